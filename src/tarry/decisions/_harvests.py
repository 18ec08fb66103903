"""Where each of a table's patches starts and ends, and how long the subject stayed in it."""

import numpy as np
import pandas as pd

from tarry._arrays import Codes, position_since
from tarry.decisions._provenance import bin_width
from tarry.decisions._table import once_per_table


class Harvests:
    """A table's rows by subject and then by session, and the patches that they make up."""

    def __init__(self, table: pd.DataFrame) -> None:
        session = group_codes(table, ["subject", "session"])
        self.rows = np.lexsort((session, pd.factorize(table["subject"])[0]))
        self.places = np.argsort(self.rows)  # where each of the table's rows is in this order
        self.restart = np.diff(session[self.rows], prepend=-1) != 0  # a session starts here
        self.first = self.restart | (np.diff(table["patch"].to_numpy()[self.rows], prepend=0) != 0)
        self.last = np.roll(self.first, -1)
        self.patch = np.cumsum(self.first) - 1
        self.depth = position_since(self.first)  # 0 on a patch's first harvest
        self.later = np.flatnonzero(~self.first)  # so `later - 1` holds the harvests before these
        self.reward = table["reward"].to_numpy(float)[self.rows]
        self.next_reward = table["next_reward"].to_numpy(float)[self.rows]
        # The rest have an entry for each patch.
        self.first_rows, self.last_rows = self.rows[self.first], self.rows[self.last]
        self.length = np.bincount(self.patch)
        self.starts_session = self.restart[self.first]
        self.ends_session = np.roll(self.starts_session, -1)

    def is_per_patch(self, column: pd.Series) -> bool:
        """Whether one of the table's columns keeps a single value through every patch."""
        # As text, even cells that hold lists, such as spike times, can be compared.
        codes = pd.factorize(column.astype(str) if column.dtype == object else column)[0][self.rows]
        return np.array_equal(codes[self.later], codes[self.later - 1])


@once_per_table
def harvests_of(table: pd.DataFrame) -> Harvests:
    return Harvests(table)


@once_per_table
def observed_stays(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each patch, indexed by the position of its first harvest in the table.

    ``stay`` is in the unit that :func:`stay_unit` names. ``left`` says whether it ended in a leave,
    and ``censored`` whether the session ended first. ``averaged`` marks the stays that enter a
    mean: all but the censored ones, unless such a stay is the only one of its session.
    """
    harvests, width = harvests_of(table), bin_width(table)
    stay = harvests.length * (width or 1.0)
    if width and "residence_time" in table:  # exact, whatever the bins' width
        stay = table["residence_time"].iloc[harvests.first_rows].to_numpy(float)
    left = table["choice"].isin(["leave"]).to_numpy()[harvests.last_rows]
    censored = harvests.ends_session & ~left
    averaged = ~censored | harvests.starts_session
    columns = {"stay": stay, "left": left, "censored": censored, "averaged": averaged}
    return pd.DataFrame(columns, harvests.first_rows)


def stay_unit(table: pd.DataFrame) -> str:
    return "seconds" if bin_width(table) else "harvests"


def group_codes(table: pd.DataFrame, columns: list[str]) -> Codes:
    return table.groupby(columns, sort=False, dropna=False, observed=True).ngroup().to_numpy()
