"""How long subjects stayed, beside the optimal stays where the table has the times for them."""

from typing import NamedTuple

import pandas as pd

from tarry import inference
from tarry._errors import InputError
from tarry.decisions._harvests import harvests_of
from tarry.decisions._table import checked
from tarry.inference._estimation.regression import t_test
from tarry.inference._evidence.overharvesting import stays_and_optima

_MOST_LEVELS = 6
_MOST_CELLS = 24


class Stays(NamedTuple):
    """Mean stays, in the layout of a study's cells."""

    columns: list[str]
    cells: pd.DataFrame
    by_subject: pd.DataFrame
    why_no_optimum: str


def is_patch_factor(table: pd.DataFrame, name: str) -> bool:
    """Whether a column divides whole patches into a few sets."""
    if name not in table or table[name].hasnans:
        return False
    return (
        harvests_of(table).is_per_patch(table[name]) and 1 < table[name].nunique() <= _MOST_LEVELS
    )


def never_left(table: pd.DataFrame) -> list[str]:
    left = table["choice"].isin(["leave"]).groupby(table["subject"], sort=False).any()
    return list(left.index[~left])


def without_those_who_never_left(table: pd.DataFrame) -> pd.DataFrame:
    idle = table["subject"].isin(never_left(table))
    return checked(table[~idle]) if idle.any() and not idle.all() else table


def overharvesting(table: pd.DataFrame, by: list[str]) -> pd.DataFrame | None:
    try:
        return inference.overharvesting(table, by)
    except InputError:  # the report gives the reason beside the observed stays
        return None


def by_kind_of_patch(table: pd.DataFrame) -> Stays:
    """Split by group, condition and kind of patch, as far as one figure can show them."""
    kinds = [name for name in ("patch_type", "initial_reward") if is_patch_factor(table, name)]
    columns = [name for name in ("group", "condition") if is_patch_factor(table, name)] + kinds[:1]
    while columns and table.groupby(columns, observed=True).ngroups > _MOST_CELLS:
        columns = columns[1:]
    visits, why_no_optimum = stays_and_optima(table)
    visits = visits.rename(columns={"stay": "value"}).filter(["value", "optimal"])
    labelled = visits.join(table[[*columns, "subject"]]).assign(outcome="stay")

    keys = ["outcome", *columns]
    by_subject = labelled.groupby([*keys, "subject"], observed=True).mean().reset_index()
    in_cell = by_subject.groupby(keys, observed=True)
    cells = in_cell[list(visits)].mean().rename(columns={"value": "estimate"})
    tests = [t_test(values) for _, values in in_cell["value"]]
    cells = cells.assign(low=[test.low for test in tests], high=[test.high for test in tests])
    return Stays(columns, cells.reset_index(), by_subject, why_no_optimum)
