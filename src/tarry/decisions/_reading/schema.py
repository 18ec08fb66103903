"""What the reader needs to know of a task, and the form in which it holds a file."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tarry.decisions._names import TRACE
from tarry.decisions._raw_table import RawTable


class Source(NamedTuple):
    """One file, sheet or DataFrame, under the user's own headers and row numbers."""

    name: str
    label: str  # stands for the source as a subject or a session
    frame: pd.DataFrame
    separator: str | None = None  # set for text files, whose cells are all text
    notes: tuple[str, ...] = ()
    has_account: bool = False  # a DataFrame whose attrs say how it was read

    @property
    def headers(self) -> list[str]:
        return [str(header) for header in self.frame.columns]

    @property
    def already_read(self) -> bool:
        """Whether the table came from this reader. It may have been edited since."""
        return self.has_account or set(TRACE) <= set(self.headers)


class Schema(NamedTuple):
    """The columns of one kind of table."""

    names: tuple[str, ...] = ()  # all that are recognised, or can be mapped
    numbers: tuple[str, ...] = ()  # those of them that hold amounts, not labels or codes
    required: tuple[str, ...] = ()  # those that are not dropped for being empty
    reserved: tuple[str, ...] = ()  # a user's other column of such a name is renamed input_NAME
    subject_from_file: bool = False  # whether a file with no subject column is one subject
    exact_header_wins: bool = False  # whether reward is read, unasked, beside Reward (points)
    sorts_by_lookalike: bool = True  # whether a column such as trial_id may reorder the rows
    #: Given the position of each name's column, refuses a source that lacks one, or amends them.
    choose_columns: Callable[[Source, dict[str, int], Any], None] = lambda *_: None
    #: Marks the rows that are not trials, such as the instructions that a task program logs.
    other_rows: Callable[[RawTable], np.ndarray] = lambda raw: np.zeros(len(raw), dtype=bool)
