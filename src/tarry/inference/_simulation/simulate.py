"""Synthetic decision tables from any model."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from tarry._arguments import whole_number
from tarry._arrays import Codes
from tarry._errors import InputError
from tarry.decisions._harvests import harvests_of
from tarry.decisions._provenance import mark_synthetic
from tarry.foraging import Task
from tarry.inference._models.base import AnyModel
from tarry.inference._models.general import GeneralModel
from tarry.inference._models.history import OUTCOMES, Recorded, joined
from tarry.inference._models.lookup import look_up, stored_fits
from tarry.inference._models.model import Model
from tarry.inference._parallel import generator
from tarry.inference._simulation.free_run import in_task, like_subject
from tarry.inference._simulation.own_task import in_own_task, like_subjects
from tarry.inference._simulation.schedule import schedules

MOST_ROWS = 5_000_000
MOST_SUBJECTS = 5_000
Parameters: TypeAlias = Mapping[str, float] | pd.DataFrame


def simulate(
    model: str | AnyModel,
    parameters: Parameters,
    task: Task | None = None,
    *,
    subjects: int = 1,
    decisions: int = 2000,
    session_length: int = 100,
    travel_time: float = 3.0,
    seed: int,
) -> pd.DataFrame:
    """Let a model forage in a task, and record its choices as synthetic data.

    See :doc:`/book/guide/models`.

    Parameters
    ----------
    model
        A built-in model's name, a :class:`Model`, or a :class:`GeneralModel`, which plays its own
        task.
    parameters
        One set of values, or a DataFrame with a set in each row. Give a parameter for each
        condition as ``"threshold[rich]"``, and sessions take the conditions in turn.
    task
        By default, the paper's random task. The forager feels only its own ``switch_cost``, not the
        task's.
    subjects
        The number of subjects for each set of values.
    decisions, session_length
        The decisions (or trials) for each subject, and in each session.
    travel_time
        The seconds of a trip, for the models that use time. A harvest takes one second.
    seed
        The random seed.

    Returns
    -------
    DataFrame
        A decision table: ``subject``, ``session``, ``patch``, ``reward``, ``choice``,
        ``next_reward``, ``initial_reward``, ``duration``, ``travel_time``, any ``condition``, and
        ``synthetic``. A :class:`GeneralModel` gives its own columns.

    Examples
    --------
    >>> table = simulate("mvt", {"alpha": 1, "threshold": 4}, subjects=2, decisions=50, seed=0)
    >>> len(table), list(table["subject"].unique())
    (100, ['synthetic-1', 'synthetic-2'])
    """
    [rule] = look_up([model])
    sets, conditions = parameter_sets(rule, parameters)
    foragers = [
        values
        for values in sets
        for _ in range(whole_number("subjects", subjects, 1, MOST_SUBJECTS))
    ]
    lengths = session_lengths(decisions, session_length, len(foragers))
    if isinstance(rule, GeneralModel):
        return in_own_task(rule, foragers, task, lengths, seed)
    assert isinstance(rule, Model)
    if not 0 <= travel_time < np.inf:
        raise InputError(f"travel_time must be zero or more seconds, not {travel_time}.")
    runs = in_task(
        rule, foragers, task or Task(), lengths, generator(seed), conditions, travel_time
    )
    names = [f"synthetic-{number + 1}" for number in range(len(runs))]
    return mark_synthetic(as_table(runs, names))


def simulate_fits(
    table: pd.DataFrame, fits: pd.DataFrame, model: str | AnyModel, *, copies: int = 1, seed: int
) -> pd.DataFrame:
    """A synthetic copy of a study, in which each subject's fitted model meets the same patches.

    See :doc:`/book/guide/models`.

    Parameters
    ----------
    table, fits
        A decision table, and the result of :func:`fit` on it.
    model
        The model whose fits are to be simulated.
    copies
        The number of synthetic subjects for each real one.
    seed
        The random seed.

    Returns
    -------
    DataFrame
        A decision table, whose column ``original`` names the subject that each synthetic one stands
        for. It also has each column that keeps one value through every patch, such as ``group`` or
        ``patch_type``, and those that the model needs.

    Examples
    --------
    >>> from tarry.inference import fit
    >>> table = simulate("mvt", {"alpha": 1, "threshold": 4}, decisions=200, seed=0)
    >>> len(simulate_fits(table, fit(table), "leaky", copies=3, seed=1))
    600
    """
    [any_model] = look_up([model])
    table = any_model._checked(table)
    whole_number("copies", copies, 1, max(1, MOST_ROWS // len(table)))
    if isinstance(any_model, GeneralModel):
        return like_subjects(any_model, table, fits, copies, seed)
    [rule], values, window = stored_fits(fits, [model], table)
    runs: list[Recorded] = []
    names: list[str] = []
    for schedule in schedules(table, window):
        subject = schedule.history.subject
        if not np.isnan((fitted := values[subject, rule.name])["nll"]):
            runs += like_subject(rule, fitted, schedule, copies, generator(seed, subject))
            names += [f"synthetic-{copy + 1} like {subject}" for copy in range(copies)]
    if not runs:
        raise InputError(f"No subject has a fit of {rule.name} to simulate.")
    synthetic = as_table(runs, names)
    rows = np.concatenate([run.origin.positions for run in runs if run.origin])
    synthetic["original"] = table["subject"].array.take(rows)
    settings = table[_settings(table, synthetic)].take(rows).reset_index(drop=True)
    synthetic = pd.concat([synthetic, settings], axis=1)
    for name in rule.needs:
        if name in schedule.history.columns and name not in synthetic:
            synthetic[name] = np.concatenate([run.column(name) for run in runs])
    return mark_synthetic(synthetic)


def _settings(table: pd.DataFrame, synthetic: pd.DataFrame) -> list[str]:
    """The columns that describe a subject, a session or a patch, and that the copy lacks."""
    harvests = harvests_of(table)
    of_the_real_subject = {*OUTCOMES, "source", "source_row", "trial", *synthetic.columns}
    names = [name for name in table if name not in of_the_real_subject]
    names = [name for name in names if not name.startswith("input_")]
    return [name for name in names if harvests.is_per_patch(table[name])]


def session_lengths(decisions: int, session_length: int, subjects: int) -> Codes:
    whole_number("The number of subjects", subjects, 1, MOST_SUBJECTS)
    whole_number("decisions", decisions, 1, MOST_ROWS // subjects)
    whole_number("session_length", session_length, 1, 100_000)
    return np.diff(np.arange(0, decisions, session_length), append=decisions)


def parameter_sets(model: AnyModel, given: Parameters) -> tuple[list[dict], tuple[str, ...]]:
    """Checked values for each forager, and the conditions that their names mention."""
    sets = given.to_dict("records") if isinstance(given, pd.DataFrame) else [dict(given)]
    if not sets:
        raise InputError("The table of parameters is empty.")
    mentioned = {match[1] for name in sets[0] if (match := re.fullmatch(r"\w+\[(.+)\]", str(name)))}
    conditions = tuple(sorted(mentioned)) or ("",)
    wanted = model._names(conditions if mentioned else ["CONDITION"])
    if set(wanted) != set(sets[0]):
        raise InputError(
            f"{model.name} takes {', '.join(wanted)}, but was given "
            f"{', '.join(map(str, sets[0])) or 'nothing'}."
        )
    for values in sets:
        for name, value in values.items():
            if not isinstance(value, Real) or not np.isfinite(float(value)):
                raise InputError(f"{name} must be a finite number, not {value!r}.")
        if "alpha" not in model._bounded and values.get("alpha", 1) <= 0:
            raise InputError(f"alpha must be above zero, not {values['alpha']:g}.")
        for name, kind in model._bounded.items():
            if not kind.low <= values[name] <= kind.high:
                raise InputError(
                    f"{name} must be from {kind.low:g} to {kind.high:g}, not {values[name]:g}."
                )
    return [{name: float(values[name]) for name in wanted} for values in sets], conditions


def as_table(runs: Sequence[Recorded], names: Sequence[str]) -> pd.DataFrame:
    def text(labels: Sequence[str | None], codes: np.ndarray) -> pd.Series:
        return pd.Series(labels, dtype="str").take(codes).reset_index(drop=True)

    session = joined(runs, "session")
    table = pd.DataFrame(
        {
            "subject": text(names, np.repeat(np.arange(len(runs)), [len(r.stay) for r in runs])),
            "session": text([str(number + 1) for number in range(session.max() + 1)], session),
            "patch": np.concatenate([np.cumsum(run.first, dtype=int) for run in runs]),
            "reward": joined(runs, "reward"),
            "choice": text(
                ["leave", "stay", None], np.nan_to_num(joined(runs, "stay"), nan=2).astype(int)
            ),
        }
    )
    for name in ["next_reward", "initial_reward", "duration", "travel_time"]:
        if not np.isnan(values := joined(runs, name)).all():
            table[name] = values
    if runs[0].conditions != ("",):
        table["condition"] = np.concatenate([np.take(r.conditions, r._condition) for r in runs])
    return table
