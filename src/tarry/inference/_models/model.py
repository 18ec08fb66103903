"""A rule for staying or leaving: the case in which most parameters need no search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

from tarry._arrays import Codes, Floats, Mask
from tarry._errors import InputError
from tarry.decisions._table import checked
from tarry.inference._models.base import FEWEST_CHOICES, AnyModel, Caution
from tarry.inference._models.history import History, Recorded, histories
from tarry.inference._models.parameters import Bounded, Kind, Linear, Positive


@dataclass(frozen=True, eq=False)
class Model(AnyModel):
    """A rule for staying: P(stay) = σ(alpha · margin), where alpha > 0 is always fitted.

    See :doc:`/book/guide/models`.

    Parameters
    ----------
    name
        What tables and plots call the model.
    margin
        A function of a :class:`History` and the parameters, positive where staying looks better.
    parameters
        Each parameter's name, as :class:`Linear` or :class:`Bounded`. If the function needs
        ``alpha`` itself, as a learner does that weighs its own choices, name it here too. Then all
        must be :class:`Bounded`.
    needs
        Optional columns of the decision table that the function relies on.
    lapse
        Whether to add the parameter ``lapse``: the share of choices, up to a half, that are tosses
        of a coin.

    Examples
    --------
    >>> def last_two(history, threshold, weight):
    ...     return history.next_reward + weight * history.previous(history.reward) - threshold
    >>> Model("last_two", last_two, {"threshold": Linear(), "weight": Linear()}).name
    'last_two'
    """

    name: str
    margin: Callable[..., Floats] = field(repr=False)
    parameters: Mapping[str, Linear | Bounded]
    needs: Sequence[str] = ()
    lapse: bool = field(default=False, kw_only=True)
    _held: Mapping[str, float] = field(default_factory=dict, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        self._check_names()
        if self.lapse and "lapse" not in {*self.parameters, *self._held}:
            object.__setattr__(self, "parameters", {**self.parameters, "lapse": Bounded(0, 0.5)})
        for name, kind in self.parameters.items():
            if not isinstance(kind, Linear | Bounded):
                raise InputError(f"Parameter {name} must be Linear() or Bounded(low, high).")
            if self._reads_alpha and isinstance(kind, Linear):
                raise InputError(f"Where alpha is among the parameters, {name} must be Bounded.")

    def with_lapse(self) -> Self:
        """The same model with a lapse rate.

        Returns
        -------
        Model
            A new model with the parameter ``lapse``, and with ``_lapse`` added to its name.

        Examples
        --------
        >>> from tarry.inference import MODELS
        >>> list(MODELS["mvt"].with_lapse().parameters)
        ['threshold', 'lapse']
        """
        if "lapse" in {*self.parameters, *self._held}:
            raise InputError(f"{self.name} already has a parameter called lapse.")
        return replace(self, name=f"{self.name}_lapse", lapse=True)

    def fixed(self, **values: float) -> Self:
        return replace(
            super().fixed(**values), margin=partial(self.margin, **self._for_margin(values))
        )

    @cached_property
    def _reads_alpha(self) -> bool:
        return "alpha" in self.parameters or "alpha" in self._held

    @cached_property
    def _outside_margin(self) -> set[str]:
        outside = {"alpha": not self._reads_alpha, "lapse": self.lapse}
        return {name for name, is_outside in outside.items() if is_outside}

    @cached_property
    def _linear(self) -> dict[str, Linear]:
        return {name: kind for name, kind in self.parameters.items() if isinstance(kind, Linear)}

    @property
    def _columns(self) -> list[str]:
        by_condition = Linear(per_condition=True) in self.parameters.values()
        return [*self.needs, "condition"] if by_condition else list(self.needs)

    @property
    def _format(self) -> object:
        return Recorded

    def _checked(self, table: pd.DataFrame) -> pd.DataFrame:
        return checked(table)

    def _subjects(self, table: pd.DataFrame, window: int | None = None) -> list[Recorded]:
        return histories(table, window)

    def _sessions(self, history: Recorded, kept: Mask) -> Recorded:
        arrays: dict = {
            field.name: values[kept]
            for field in fields(history)
            if isinstance(values := getattr(history, field.name), np.ndarray)
        }
        columns = {name: values[kept] for name, values in history.columns.items()}
        return replace(history, columns=columns, **arrays)

    def _labels(self, conditions: Sequence[str]) -> dict[str, list[str]]:
        """Each parameter's columns in a table of fits."""
        return ({} if "alpha" in self._held else {"alpha": ["alpha"]}) | {
            name: [f"{name}[{condition}]" for condition in conditions]
            if getattr(kind, "per_condition", False)
            else [name]
            for name, kind in self.parameters.items()
        }

    def _kinds(self, conditions: Sequence[str]) -> dict[str, Kind]:
        return {
            label: self.parameters.get(name, Positive())
            for name, labels in self._labels(conditions).items()
            for label in labels
        }

    def _by_condition(self, values: Mapping[str, float], conditions: Sequence[str]) -> dict:
        """Gather each parameter into one number, or an array with one for each condition."""
        return {
            name: values[name] if labels == [name] else np.array([values[key] for key in labels])
            for name, labels in self._labels(conditions).items()
        }

    def _for_margin(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        if self._outside_margin.isdisjoint(values):
            return values
        return {name: values[name] for name in values.keys() - self._outside_margin}

    def _lapse(self, values: Mapping[str, Any]) -> Any:
        return {**self._held, **values}["lapse"] if self.lapse else 0.0

    def _margin_at(self, history: History, values: Mapping[str, Any]) -> Floats:
        margin, shape = self.margin(history, **self._for_margin(values)), history.reward.shape
        if getattr(margin, "shape", None) == shape:
            return margin
        if np.shape(margin) != () or np.asarray(margin).dtype.kind not in "fiub":
            given = f"shape {np.shape(margin)}" if np.ndim(margin) else repr(margin)
            raise InputError(
                f"The margin of {self.name} must be a number for each harvest, not {given}."
            )
        return np.full(shape, margin, dtype=float)

    def _log_odds_at(self, history: History, values: Mapping[str, Any]) -> Floats:
        """The log odds of staying, from a number or an array like ``history.reward`` for each."""
        log_odds = {**self._held, **values}["alpha"] * self._margin_at(history, values)
        if not self.lapse:
            return log_odds
        lapse = self._lapse(values)
        chances = lapse / 2 + (1 - lapse) * expit([log_odds, -log_odds])
        return np.subtract(*np.log(chances.clip(1e-300)))

    def _log_odds(self, history: Recorded, values: Mapping[str, float]) -> Floats:
        return self._log_odds_at(history, self._by_harvest(history, values))

    def _by_harvest(self, history: Recorded, values: Mapping[str, float]) -> dict[str, Any]:
        return {
            name: values[name]
            if labels == [name]
            else np.array([values[label] for label in labels])[history._condition]
            for name, labels in self._labels(history.conditions).items()
        }

    def _outcomes(self, history: Recorded) -> Floats:
        return history.stay

    def _log_likelihoods(self, history: Recorded, values: Mapping[str, float]) -> Floats:
        return log_expit((2 * history.stay - 1) * self._log_odds(history, values))

    def _margins(self, history: Recorded, searched: Mapping[str, float]) -> Floats:
        zeros = dict.fromkeys(self._linear, 0.0)
        zeros.update(searched)
        margins = [self._margin_at(history, zeros)]
        for name, kind in self._linear.items():
            units: Any = [1.0]
            if kind.per_condition:
                units = (1.0 * (history._condition == c) for c in range(len(history.conditions)))
            margins += [self._margin_at(history, zeros | {name: unit}) for unit in units]
        return np.array(margins, dtype=float)

    def _folds(self, history: Recorded, folds: int) -> Codes | None:
        fold = history.session % folds
        needed = len(history.conditions) if "condition" in self._columns else 1
        for number in np.unique(fold[history.counted]):
            if len(np.unique(history._condition[history.counted & (fold != number)])) < needed:
                return None
        return fold

    def _cautions(self, history: Recorded) -> list[Caution]:
        stay = history.stay[history.counted]
        counts = {"leaves": int((stay == 0).sum()), "stays": int(stay.sum())}
        for kind, count in counts.items():
            if count == 0:
                return [Caution(f"never_{kind}", f"never {kind}, so the parameters mean nothing")]
        few = {kind: count for kind, count in counts.items() if count < FEWEST_CHOICES}
        return [Caution(f"few_{kind}", f"too few {kind} ({count})") for kind, count in few.items()]
