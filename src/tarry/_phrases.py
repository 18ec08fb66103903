"""The limits on input, and the phrases that messages share."""

import shlex
from collections.abc import Callable, Iterable
from typing import Any

from tarry._errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_BYTES = 1_000_000_000
TWO_STEP_ADVICE = (
    "For the two-step task, follow the worked notebook book/guide/two-step.md: run `make lab`, and "
    "open notebooks/guide/two-step.ipynb."
)


def check_size(what: str, *, rows: float = 0, columns: int = 0, size: int = 0) -> None:
    for amount, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (size / 1e6, MAX_BYTES / 1e6, "MB"),
    ):
        if amount > limit:
            raise InputError(
                f"{what}: {amount:,.0f} {unit} is over the limit of {limit:,.0f} {unit}. Remove "
                "the columns that you do not need, or read a few subjects at a time."
            )


def option(keyword: str, value: str = "X") -> str:
    """An option in both its spellings, for the shell and for Python."""
    literal = value if value.isupper() else repr(value)
    return f"--{keyword.replace('_', '-')} {shlex.quote(value)} ({keyword}={literal})"


def mapping(name: str, header: str | None = "HEADER") -> str:
    """The option that reads ``header`` as ``name``; with None, the one that reads no ``name``."""
    flag = shlex.quote(f"{name}={header or ''}")
    return f"--column {flag} (columns={ {name: header}!r})"


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def listed(values: Iterable[object], most: int = 8, quote: Callable[[Any], str] = quoted) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quote, items[:most])) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
