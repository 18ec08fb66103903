"""Cells into labels and numbers."""

import datetime
import re
import unicodedata
from decimal import Decimal
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype

from tarry._phrases import mapping, option, quoted
from tarry.decisions._raw_table import LARGEST, RawTable

TEXT = pd.StringDtype("pyarrow")
PADDING = " \t\r\n\0\x1a\xa0\u200b\u202f\u3000\ufeff"
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "-", ".")
_GROUPING = " '’\xa0\u202f"
_OTHER_MARK = {".": ",", ",": "."}
_MOST_LEVELS = 8
_SYNTAX = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_GROUPING}][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_IDENTIFIER = re.compile(r"[-+]?0\d|[-+]?\d{16}")  # a cage 007, or more digits than a float holds


def as_text(value: Any) -> str:
    """A cell as the user would write it: 7.0 is 7, a date has no midnight, and a gap is empty."""
    if not isinstance(value, str):
        if pd.isna(value) is True:
            return ""
        if isinstance(value, float | np.floating) and float(value).is_integer():
            value = int(value)
        elif isinstance(value, datetime.datetime) and value.time() == datetime.time():
            value = value.date()
        elif isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
    text = str(value).strip(PADDING)
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).encode(errors="backslashreplace").decode()


def as_code(value: Any) -> str:
    """One spelling for each code, so that 1, 1.0 and True agree, as do Left and left."""
    text = as_text(value).casefold().replace("−", "-")
    try:
        return f"{float(text.replace(',', '.')):.15g}"
    except ValueError:
        return {"true": "1", "false": "0"}.get(text, text)


def distinct(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each cell and the text of each code, so that each text is examined once."""
    if values.dtype == object:
        values = values.map(as_text)
    codes, uniques = pd.factorize(values, use_na_sentinel=False)
    return codes, list(map(as_text, uniques.tolist()))


def from_codes(codes: np.ndarray, texts: list[Any]) -> pd.Series:
    return pd.Series(texts).take(codes).reset_index(drop=True)


def is_blank(values: pd.Series) -> np.ndarray:
    if not is_any_real_numeric_dtype(values):
        values = values.mask(values.astype(TEXT).str.strip(PADDING).str.lower().isin(MISSING))
    return values.isna().to_numpy(copy=True)


def is_empty(values: pd.Series) -> bool:
    return not as_text(values.iloc[0]) and not any(distinct(values)[1])


def read_labels(raw: RawTable, name: str) -> None:
    """Make a column text, with no gaps."""
    codes, texts = distinct(raw.columns[name])
    if name in ("session", "patch"):  # but NA is a fine name for a subject, and None for a drug
        texts = ["" if text.casefold() in MISSING else text for text in texts]
    present = set(texts)
    for code, text in enumerate(texts):
        if text.endswith("0") and (whole := re.sub(r"^(\d+)\.0+$", r"\1", text)) != text:
            if name == "subject" and whole in present:
                cause = f"{{cell}} and {whole!r} both occur. Spell each subject one way."
                raw.refuse(codes == code, name, cause)
            texts[code] = whole if name == "patch" or whole in present else text
    if "" in present:
        codes = _fill_down(raw, name, codes, np.array([not text for text in texts])[codes])
    raw.columns[name] = from_codes(codes, texts)


def _fill_down(raw: RawTable, name: str, codes: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """Merged cells leave a label at the top of each run and nowhere else. Other gaps are faults."""
    repeated = ~blank[1:] & (codes[1:] == codes[:-1])
    if blank[0] or repeated.any() or blank.mean() < 0.5:
        remedy = f"Fill it in, or leave the column unread with {mapping(name, None)}."
        if name == "subject":
            remedy = "Fill it in. (pandas blanks the name NA unless keep_default_na=False.)"
        raw.refuse(blank, name, f"the {name} is missing. {remedy}")
    raw.note(f"Each {name} is written once, as in merged cells, and is filled down.")
    return codes[np.maximum.accumulate(np.where(blank, 0, np.arange(len(codes))))]


def read_numbers(
    raw: RawTable, names: list[str], decimal: str | None, separator: str | None
) -> str:
    """Make columns float, with NaN for gaps. Return the decimal mark, if their text shows one."""
    written, stored = {}, {}
    for name in names:
        values = raw.columns[name]
        if is_any_real_numeric_dtype(values):
            stored[name] = values.to_numpy(dtype=float, na_value=np.nan)
            continue
        stored[name] = np.full(len(raw), np.nan)
        if not isinstance(values.dtype, pd.StringDtype):  # a sheet mixes numbers with text
            values = values.astype(object)
            stored_as_number = values.map(_is_number).to_numpy(dtype=bool)
            stored[name][stored_as_number] = values[stored_as_number].astype(float)
            values = values.mask(stored_as_number).map(as_text)
        written[name] = values.astype(TEXT).fillna("").str.strip(PADDING).str.replace("−", "-")
    valid = {
        name: {mark: text.str.fullmatch(_SYNTAX[mark].pattern).to_numpy(bool) for mark in ".,"}
        for name, text in written.items()
    }
    shown = decimal or _decimal_mark(raw, written, valid, separator)
    mark = shown or "."
    other = _OTHER_MARK[mark]
    for name, text in written.items():
        good = valid[name][mark]
        cause = f"{{cell}} is not a number under {option('decimal', mark)}."
        raw.refuse(~good & valid[name][other], name, cause)
        unread = ~good & ~is_blank(text)
        raw.refuse(unread, name, "{cell} is not a number. Correct the cell or delete the row.")
        plain = text[good].str.replace(f"[{_GROUPING}{other}]", "", regex=True)
        stored[name][good] = plain.str.replace(",", ".").astype("float64[pyarrow]")
    for name, numbers in stored.items():
        cause = "{cell} is infinite or absurdly large. Correct the cell."
        raw.refuse(np.abs(numbers) > LARGEST, name, cause)
        raw[name] = numbers
    return shown


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def _decimal_mark(
    raw: RawTable, written: dict[str, pd.Series], valid: dict[str, Any], separator: str | None
) -> str:
    """Values such as 0,5 or 12.25 settle the mark for a whole file. Values such as 1,250 do not."""
    witnesses: dict[str, tuple[str, np.ndarray]] = {}
    for name, fits in valid.items():
        for mark, other in _OTHER_MARK.items():
            if (only := fits[mark] & ~fits[other]).any():
                witnesses.setdefault(mark, (name, only))
    if len(witnesses) == 2:
        name, only = witnesses["."]
        point = f"{quoted(written[name][only].iloc[0])} (row {raw['source_row'][only][0]})"
        cause = f"{{cell}} has a decimal comma, but {point} has a point. Use one mark throughout."
        raw.refuse(witnesses[","][1], witnesses[","][0], cause)
    if witnesses:
        return next(iter(witnesses))
    marks = set()
    for name, mark in product(written, ".,"):
        marked = written[name].str.contains(mark, regex=False).to_numpy(bool) & valid[name][mark]
        if marked.any():
            marks.add(mark)
        # Three decimals on every value is a format; on only some, it may mark thousands.
        fixed = marked.sum() == valid[name][mark].sum()
        if mark == ".":
            is_decimal = fixed or separator in (",", None)
        else:
            is_decimal = fixed and separator == ";"
        if is_decimal and len(marks) <= 1:
            continue
        raw.refuse(
            marked,
            name,
            f"in {{cell}} the {mark!r} could mark decimals or thousands. Give the decimal mark "
            f"with {option('decimal', '.')} or {option('decimal', ',')}.",
        )
    return "".join(marks)


def shows_comma(texts: pd.Series) -> bool:
    """Whether a cell can only be a number with a decimal comma, as 12,5 is."""
    return bool(texts.str.fullmatch(r"-?[\d.]+,(\d\d?|\d{4,})").any())


def numbers_or_text(values: pd.Series, marks: str) -> pd.Series:
    """A column that is only carried: numbers if all its cells plainly are, and otherwise text."""
    codes, texts = distinct(values)
    # Among a few doses None is one of them. Among many measurements it is how Python logs a gap.
    gaps = set(MISSING) - {"none"} if len(texts) <= _MOST_LEVELS else set(MISSING)
    digits = ["" if text.casefold() in gaps else text.replace("−", "-") for text in texts]
    given, lines = list(filter(None, digits)), "\n".join(digits)
    if given and not any(map(_IDENTIFIER.match, given)):
        for mark in marks:
            other = _OTHER_MARK[mark]
            if (mark in lines or other not in lines) and all(map(_SYNTAX[mark].fullmatch, given)):
                plain = re.sub(f"[{other}{_GROUPING}]", "", lines).replace(",", ".").split("\n")
                numbers = np.array([text or "nan" for text in plain], dtype=float)
                whole = all(digits) and not re.search(f"[{mark}eE]", lines)
                return pd.Series(numbers.astype(np.int64 if whole else float)[codes])
    return from_codes(codes, [text or np.nan for text in texts])
