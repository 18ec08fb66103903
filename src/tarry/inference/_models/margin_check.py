"""A run on a few made-up harvests, which catches mistakes in a user's own margin."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from tarry._errors import InputError
from tarry.inference._models.history import Recorded, histories
from tarry.inference._models.model import Model
from tarry.inference._models.parameters import Linear
from tarry.inference._models.running import stepped


def check_margin(model: Model) -> None:
    """Refuse a model whose fit would be wrong, or that would simulate other than it scores."""
    history = _harvests()
    users_column = 0.1 + 0.8 * (history.reward * 0.618 % 1)
    history = replace(history, columns=dict.fromkeys(model.needs, users_column))
    kinds = model._kinds(history.conditions)
    linear = [name for name, kind in kinds.items() if isinstance(kind, Linear)]
    weights = 1.7 + 0.6 * np.arange(len(linear))
    searched = {name: kind._value(0.4) for name, kind in model._bounded.items()}
    values = {"alpha": 1.0, **searched, **dict(zip(linear, weights, strict=True))}
    margins = model._margins(history, searched)
    if not np.isfinite(margins).all():
        raise InputError(f"The margin of {model.name} is not finite in a trial run at {searched}.")
    whole = model._margin_at(history, model._by_harvest(history, values))
    if not np.allclose(whole, margins[0] + weights @ (margins[1:] - margins[0])):
        raise InputError(
            f"The margin of {model.name} is not linear in its Linear parameters taken together. "
            "Declare those that multiply each other, or sit inside a function, as Bounded."
        )
    if not np.allclose(model._log_odds(history, values), stepped(model, values, history)):
        raise InputError(
            f"The margin of {model.name} changes when it is run one harvest at a time. Reach other "
            "harvests only through history.average, previous, scan and mean."
        )


@cache
def _harvests() -> Recorded:
    patch = np.repeat([1, 2, 3], [4, 3, 5])
    table = pd.DataFrame(
        {
            "subject": "1",
            "session": "1",
            "patch": patch,
            "choice": "stay",
            "reward": [9.0, 7.5, 5.5, 4.0, 13.0, 10.0, 8.5, 17.0, 14.0, 11.0, 8.0, 6.5],
            "condition": np.where(patch < 3, "a", "b"),
            "duration": 2.0,
            "travel_time": 5.0,
        }
    )
    return histories(table.assign(next_reward=0.8 * table["reward"]))[0]
