"""The decision table, as every analysis takes it."""

import inspect
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tarry._errors import read_first
from tarry._phrases import check_size
from tarry.decisions import _integrity
from tarry.decisions._names import CORE, LABELS, REWARDS, TRACE, standard_name
from tarry.decisions._provenance import is_synthetic, totals, updated_account
from tarry.decisions._raw_table import FRAME, LARGEST, LEAVE, NO_CHOICE, STAY, RawTable, Sessions
from tarry.decisions._read import read_decisions

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class CheckedTable(pd.DataFrame):
    """A table that has passed its checks, which an analysis hands from step to step unedited.

    pandas makes every slice or copy of it a plain DataFrame, which is checked afresh. Users get
    such a copy, since they may edit it.
    """

    @classmethod
    def of(cls, table: pd.DataFrame) -> "CheckedTable":
        marked = cls(table)
        marked.attrs = table.attrs
        return marked

    @cached_property
    def _remembered(self) -> dict[tuple[Any, ...], Any]:
        return {}


def once_per_table(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function remember its results, whenever its first argument is a ``CheckedTable``."""
    signature = inspect.signature(function)

    @wraps(function)
    def remembering(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        call = signature.bind(*args, **keywords)
        call.apply_defaults()
        table, *others = call.arguments.values()
        results = table._remembered if isinstance(table, CheckedTable) else {}
        key = (function, *others)
        if key not in results:
            results[key] = function(*args, **keywords)
        return results[key]

    return remembering


def checked(table: pd.DataFrame) -> CheckedTable:
    """The decision table that an analysis was given, or an error.

    Nothing is guessed about a table that was read or simulated. Anything else is read first.
    """
    if isinstance(table, CheckedTable):
        return table
    if not _is_decision_table(table):
        return CheckedTable.of(read_first(read_decisions, table))
    check_size(FRAME, rows=len(table))
    plain = pd.DataFrame(table).reset_index(drop=True)  # pandas copies attrs at every step
    if simulated := "source" not in plain:
        plain = plain.assign(source=FRAME, source_row=np.arange(len(plain)))
    raw = RawTable(dict(plain.items()))
    sessions, patch = Sessions(raw), raw["patch"]
    if simulated and (patch < patch[sessions.previous]).any():  # so it has been rearranged
        return CheckedTable.of(read_first(read_decisions, table))
    starts, choice = sessions.changes(plain["patch"]), plain["choice"]
    choices = np.select([choice.isna(), choice.isin(["stay"])], [NO_CHOICE, STAY], LEAVE)
    _integrity.check_order(raw, sessions)
    _integrity.check_leaves(raw, sessions, choices, starts)
    _integrity.check_columns(raw, sessions)
    _integrity.check_same_unit(raw, sessions, choices, table.attrs, _integrity.SUSPECT_RATIO)

    counts = _integrity.count(sessions, choices, starts)
    plain.attrs = updated_account(table.attrs, [], counts=counts)
    plain.attrs["totals"] = totals(raw["reward"], raw["next_reward"])
    return CheckedTable.of(plain)


def _is_decision_table(table: object) -> bool:
    """Whether a frame was read or simulated, and still has its columns, types and no gaps."""
    if not isinstance(table, pd.DataFrame) or table.empty or not table.columns.is_unique:
        return False
    trace = set(TRACE) & set(table)
    return (
        set(CORE) <= set(table)
        and (len(trace) == 2 or not trace and is_synthetic(table))
        and all(level is None or level in table for level in table.index.names)
        and all(isinstance(name, str) and _conforms(name, table) for name in table)
    )


def _conforms(name: str, table: pd.DataFrame) -> bool:
    if name in (*LABELS, "source"):
        labels = table[name]
        is_text = infer_dtype(labels, skipna=False) == "string" and not labels.hasnans
        return is_text and all(label == label.strip() != "" for label in labels.unique())
    if name in (*REWARDS, "duration", "travel_time"):
        return table[name].dtype == np.float64 and np.abs(table[name].to_numpy()).max() <= LARGEST
    if name in ("patch", "source_row"):
        return table[name].dtype == np.int64
    if name == "choice":
        return bool((table[name].isin(["stay", "leave"]) | table[name].isna()).all())
    return standard_name(name) in (None, name)
