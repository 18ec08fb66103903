"""From one file to a raw table, with each column named and of the right type."""

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_integer_dtype

from tarry._errors import InputError
from tarry._phrases import listed, quoted
from tarry.decisions._names import LABELS, TIMES, TRACE, standard_name
from tarry.decisions._raw_table import FRAME, RawTable
from tarry.decisions._reading import cells
from tarry.decisions._reading.headers import FILE_NAME, find_columns, seconds_per_unit
from tarry.decisions._reading.options import Options
from tarry.decisions._reading.schema import Source
from tarry.decisions._reading.workbooks import UNSAVED

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")
# A column that is mapped to one of these also keeps its own header, by which a formula may name it.
_ALSO_KEPT = ("trial", "session", "condition", "group", "patch_type")


def read_columns(source: Source, options: Options) -> RawTable:
    schema, headers = options.schema, source.headers
    positions = find_columns(source, options)
    if source.frame.empty:
        raise InputError(f"{source.name}: it has a header but no rows of data.")
    columns = [pd.Series(column.array, dtype=column.dtype) for _, column in source.frame.items()]
    raw = RawTable(_trace(source), notes=list(source.notes))
    for name, position in positions.items():
        raw.columns[name], raw.headers[name] = columns[position], headers[position]
        if columns[position].dtype == object:
            cause = "this formula has no saved value. Open the file in a spreadsheet and save it."
            raw.refuse(columns[position].isin([UNSAVED]).to_numpy(), name, cause)
        if name not in schema.required and cells.is_empty(columns[position]):
            raw.note(f"Column {quoted(headers[position])} is empty, so is left out.")
            del raw.columns[name]

    used = {
        position
        for name, position in positions.items()
        if name not in _ALSO_KEPT or standard_name(headers[position], schema.reserved)
    }
    for position, (header, column) in enumerate(zip(headers, columns, strict=True)):
        is_trace = source.already_read and header in TRACE and header in schema.reserved
        if position in used or is_trace or (not header and cells.is_empty(column)):
            continue
        if header in schema.reserved:
            header = f"input_{header}"
        raw.keep_aside(header or f"column_{position + 1}", column)

    skipped = schema.other_rows(raw)
    if skipped.any() and not skipped.all():
        raw.note(
            f"Rows with neither a reward nor a choice are not trials, so {skipped.sum():,} are "
            f"skipped in {source.name}: {listed(raw['source_row'][skipped], quote=str)}."
        )
        raw.take(np.flatnonzero(~skipped))
    _convert(raw, source, options)
    renamed = [
        f"{quoted(header)} as {name}"
        for name, header in raw.headers.items()
        if name not in (header, "trial")
    ]
    if renamed:
        raw.note(f"Columns are read as follows: {', '.join(renamed)}.")
    return raw


def _trace(source: Source) -> dict[str, pd.Series]:
    """Where each row came from. A DataFrame that was read from files still points to them."""
    rows = pd.Series(source.frame.index)
    if source.name == FRAME and set(TRACE) <= set(source.headers):
        files, lines = (source.frame.iloc[:, source.headers.index(name)] for name in TRACE)
        if is_integer_dtype(lines) and not lines.hasnans and not files.hasnans:
            files = cells.from_codes(*cells.distinct(files))
            return {"source": files, "source_row": lines.astype(np.int64)}
    return {"source": pd.Series(source.name, rows.index), "source_row": rows}


def _convert(raw: RawTable, source: Source, options: Options) -> None:
    numbers = [name for name in options.schema.numbers if name in raw]
    mark = cells.read_numbers(raw, numbers, options.decimal, source.separator)
    if mark == ",":
        raw.note("Numbers are read with a decimal comma.")
    for name in TIMES:
        if name in raw and (unit := seconds_per_unit(raw.headers[name])) != 1:
            header = quoted(raw.headers[name])
            if np.isnan(unit):
                raise raw.refusal(f"the unit of {header} is not known. Use ms, s, min or h.")
            raw[name] = raw[name] * unit
            raw.note(f"Column {header} is multiplied by {unit:g} to give seconds.")
    for name in LABELS:
        if name in raw:
            cells.read_labels(raw, name)
        elif options.columns.get(name) == FILE_NAME:
            raw[name] = source.label
            raw.note(f"Each {name} is named after its file or sheet.")

    marks = mark or ("." if source.separator == "," else ".,")
    if source.separator and marks == ".," and any(map(cells.shows_comma, raw.others.values())):
        marks = ","  # beside 12,5 in another column, 1.500 is not one and a half
    if source.separator is None:
        marks += "."  # a sheet stores numbers with a point, whatever its text shows
    is_sheet = source.name != FRAME and (source.frame.dtypes == "object").all()
    for name, values in raw.others.items():
        holds_numbers = values.dtype == object and infer_dtype(values) in _NUMERIC
        if source.separator or is_sheet or holds_numbers:
            raw.others[name] = cells.numbers_or_text(values, marks)
    if "trial" in raw and raw.columns["trial"].dtype.kind not in "iuf":
        raw["trial"] = cells.numbers_or_text(raw.columns["trial"], marks)
    if "synthetic" in raw.others:
        codes, texts = cells.distinct(raw.others["synthetic"])
        texts = [text.lower() for text in texts]
        if set(texts) <= {"true", "false", ""}:
            raw.others["synthetic"] = pd.Series(np.equal(texts, "true")[codes])
