"""Which of the user's columns is which."""

import re
from collections.abc import Iterable

from tarry._errors import InputError
from tarry._phrases import listed, mapping, option, quoted
from tarry.decisions._names import UNIT, letters, standard_name, words
from tarry.decisions._reading.cells import as_text
from tarry.decisions._reading.options import Options
from tarry.decisions._reading.schema import Source

NOT_A_TABLE = (
    f"Give a text file's encoding with {option('encoding', 'NAME')}. If the file is old Excel, "
    "MATLAB, compressed or damaged, save it as CSV, .xlsx or Parquet."
)
FILE_NAME = "source"  # the header that stands for the name of the file
_SUBJECT = (
    "(subject|subj|sub|sbj|participant|ppt|ptp|pp|vp|animal|rat|mouse|monkey|bird|fish|individual"
    "|agent|person|child|patient|player|worker|user|respondent|volunteer|prolific|mturk)s?"
)
_ID = " ?(p?id|name|code|label|number|num|no|nr|n|index|idx)?"
_LOOKALIKES = {
    "subject": f"{_SUBJECT}{_ID}|[ps]?id|name|(.+ )?{_SUBJECT} (.+ )?(p?id|name|code)",
    "session": f"(sessions?|sess|ses|(test|session)?(day|date)|visit){_ID}",
    "block": f"(block|run){_ID}",
    "trial": f"trial{_ID}",
}
_SECONDS = {
    "[uμ]s|[uμ]sec|microseconds?": 1e-6,
    "(time|travel|duration)?(ms|msecs?)|millis|milliseconds?": 1e-3,
    "s|secs?|seconds?": 1.0,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
}


def looks_like(kind: str, header: str) -> bool:
    """Whether a header suggests a subject, session, block or trial, as ``Rat ID`` or ``day`` do."""
    return any(re.fullmatch(_LOOKALIKES[kind], text) for text in (letters(header), words(header)))


def count_known(cells: Iterable[str], options: Options) -> int:
    """How many different headers in a row are standard names, or were mapped to one."""
    wanted = options.columns.values()
    mapped = {letters(str(header)) for header in wanted if header} - {""}
    known = set()
    for cell in cells:
        is_number = not cell.strip("+-.,0123456789") and cell not in wanted
        if not is_number and (standard_name(cell, options.schema.names) or letters(cell) in mapped):
            known.add(letters(cell))
    return len(known)


def matching(headers: list[str], wanted: str) -> list[int]:
    """The positions of a header as it is spelt, or failing that in any case and spacing."""
    exact = [i for i, header in enumerate(headers) if header == wanted]
    return exact or [
        i for i, other in enumerate(headers) if letters(other) == letters(wanted) != ""
    ]


def find_columns(source: Source, options: Options) -> dict[str, int]:
    """The position of the column to read under each standard name."""
    headers, names = source.headers, options.schema.names
    candidates = _mapped_columns(source, options)
    # A column can name the condition and still be itself, as travel_time often does.
    shared = ("session", "condition", "group")
    taken = {positions[0] for name, positions in candidates.items() if name not in shared}
    for position, header in enumerate(headers):
        name = standard_name(header, names)
        outranked = options.schema.exact_header_wins and name != header and name in headers
        if name and name not in options.columns and position not in taken and not outranked:
            candidates.setdefault(name, []).append(position)
    for name, (first, *others) in candidates.items():
        for other in others:
            if not _same_cells(source, first, other):
                raise InputError(
                    f"{source.name}: columns {first + 1} and {other + 1} "
                    f"({listed([headers[first], headers[other]])}) could both be {name}. Rename "
                    f"one, or if they are spelt differently choose with {mapping(name)}."
                )
    positions = {name: first for name, (first, *_) in candidates.items()}
    if "trial" in names and "trial" not in options.columns:
        for position, header in enumerate(headers):
            if looks_like("trial", header) and position not in positions.values():
                positions.setdefault("trial", position)
    options.schema.choose_columns(source, positions, options)
    return positions


def _mapped_columns(source: Source, options: Options) -> dict[str, list[int]]:
    headers, candidates = source.headers, {}
    for name, wanted in options.columns.items():
        if wanted is None or wanted == "":
            continue
        matches = matching(headers, str(wanted))
        if source.already_read and name in headers:  # the first reading may have mapped it
            renamed = headers.index(name)
            if not matches or _same_cells(source, renamed, matches[0]):
                matches = [renamed]
        if matches:
            candidates[name] = matches
        elif wanted != FILE_NAME or name not in ("subject", "session", "condition", "group"):
            raise InputError(
                f"{source.name}: there is no column {quoted(wanted)} for "
                f"{mapping(name, str(wanted))}. The columns found are {listed(headers, 40)}."
            )
    return candidates


def _same_cells(source: Source, first: int, second: int) -> bool:
    return (
        source.frame.iloc[:, first].map(as_text).equals(source.frame.iloc[:, second].map(as_text))
    )


def seconds_per_unit(header: str) -> float:
    """The unit of time that ends a header, as in ``travelMs``. NaN if a bracket holds another."""
    last_word = words(header).rpartition(" ")[2]
    for unit, seconds in _SECONDS.items():
        if re.fullmatch(unit, last_word):
            return seconds
    return float("nan") if UNIT.search(header) else 1.0
