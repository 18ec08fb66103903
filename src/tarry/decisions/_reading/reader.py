"""What every task shares: from files to rows in order, each with a subject and a session."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_any_real_numeric_dtype, is_numeric_dtype

from tarry._errors import InputError
from tarry._phrases import check_size, counted, listed, mapping, quoted
from tarry.decisions._names import letters
from tarry.decisions._raw_table import FRAME, RawTable, Sessions
from tarry.decisions._reading import cells
from tarry.decisions._reading.columns import read_columns
from tarry.decisions._reading.headers import FILE_NAME, looks_like
from tarry.decisions._reading.options import Options
from tarry.decisions._reading.participants import Participants
from tarry.decisions._reading.sources import open_sources
from tarry.decisions._reading.workbooks import UNSAVED

_MOST_NOTES = 30


def read_rows(given: Any, options: Options) -> tuple[RawTable, bool]:
    """All that the user gave as one table, and whether it has been read before."""
    participants = None
    if options.participants is not None:
        participants = Participants(options)
        not_in_trials = dict.fromkeys(participants.mapped)
        options = replace(options, columns={**options.columns, **not_in_trials})
    parts: dict[str, RawTable] = {}
    already_read = True
    for source in open_sources(given, options):
        parts[source.name] = raw = read_columns(source, options)
        check_size(f"The files up to {source.name}", rows=sum(map(len, parts.values())))
        already_read &= source.already_read
        is_subject = (
            options.schema.subject_from_file and options.columns.get("session") != FILE_NAME
        )
        if is_subject and "subject" not in raw and source.name != FRAME:
            raw["subject"] = source.label
            raw.note("With no subject column, each file or sheet is one subject.")
    if len(parts) > 1:
        raw = _join(parts, options)
    for name, rows in (("subject", "all rows"), ("session", "each subject's rows")):
        if name not in raw:
            raw[name] = "1"
            raw.note(f"With no {name} column, {rows} are one {name}, called '1'.")
    _check_lookalikes(raw, options)
    subjects = pd.Series(raw.columns["subject"].unique())
    alike = subjects.str.lower().str.replace(r"[\s_-]|^0+", "", regex=True).duplicated(keep=False)
    if alike.any():
        raw.note(f"These are different subjects: {listed(sorted(subjects[alike]))}.")
    if participants:
        participants.join(raw)
    if "reading" not in attrs_of(given):
        _open_account(raw)
    if not already_read and (options.schema.sorts_by_lookalike or names_the_trial(raw, options)):
        _sort_by_trial(raw)
    return raw, already_read


def attrs_of(given: Any) -> dict[Any, Any]:
    return given.attrs if isinstance(given, pd.DataFrame) else {}


def _open_account(raw: RawTable) -> None:
    files = raw.columns["source"].unique().tolist()
    origin = "a DataFrame" if files == [FRAME] else listed(files)
    raw.notes.insert(0, f"Read {counted(len(raw), 'row')} from {origin}.")
    if kept := [name for name in raw.others if name != "synthetic"]:
        sentence = f"Also kept, for formulas and models: {listed(kept, 20)}."
        if texts := [name for name in kept if not is_numeric_dtype(raw.others[name])]:
            sentence += f" Text, not numbers, is in {listed(texts, 20)}."
        raw.note(sentence)


def _join(parts: Mapping[str, RawTable], options: Options) -> RawTable:
    (first_name, first), *_ = parts.items()
    for name, part in parts.items():
        if unshared := sorted((set(part.columns) ^ set(first.columns)) - {"trial"}):
            has, lacks = (name, first_name) if unshared[0] in part else (first_name, name)
            raise InputError(
                f"{has} has a {unshared[0]} column, but {lacks} has none, or an empty one. Give "
                f"the files the same columns, or leave it unread with {mapping(unshared[0], None)}."
            )
    if "subject" not in first and not {"subject", "session"} & set(options.columns):
        raise InputError(
            f"{listed(parts)} have no subject column. If each is a subject, pass "
            f"{mapping('subject', FILE_NAME)}. If each is a session of one subject, pass "
            f"{mapping('session', FILE_NAME)}. To name another column, {mapping('subject')}."
        )
    columns = pd.concat([pd.DataFrame(part.columns) for part in parts.values()], ignore_index=True)
    # One session in two files may be two sessions, a copy, or one that was saved in parts.
    places = columns.reindex(columns=["subject", "session", "source"], fill_value="1")
    for (subject, session), files in places.drop_duplicates().groupby(["subject", "session"]):
        if len(files) > 1 and not options.unread("session"):
            which = f", session {quoted(session)}," if "session" in columns else ""
            raise InputError(
                f"Subject {quoted(subject)}{which} is in both {' and '.join(files['source'][:2])}. "
                f"If each file is one session, pass {mapping('session', FILE_NAME)}. To join a "
                f"subject's rows into one session, pass {mapping('session', None)}."
            )
    notes = list(dict.fromkeys(note for part in parts.values() for note in part.notes))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more such notes are left out."]
    joined = RawTable(dict(columns.items()), first.headers, notes)
    others = pd.concat([pd.DataFrame(part.others, range(len(part))) for part in parts.values()])
    for header, values in others.reset_index(drop=True).items():
        if infer_dtype(values).startswith("mixed"):  # one file's 0 beside another's "high"
            values = cells.numbers_or_text(values, ".")
        joined.others[str(header)] = values
    return joined


def _check_lookalikes(raw: RawTable, options: Options) -> None:
    """Refuse to merge subjects or sessions that a column under another header tells apart."""
    for kind, name in (("subject", "subject"), ("session", "session"), ("block", "session")):
        if name in raw.headers or name in options.columns:
            continue
        for header in raw.others:
            if not looks_like(kind, header) or header in raw.headers.values():
                continue
            codes, texts = cells.distinct(raw.others[header])
            labels = set(texts) - {""}
            pairs = pd.DataFrame({"subject": raw.columns["subject"], "code": codes})
            pairs = pairs[np.not_equal(texts, "")[codes]].drop_duplicates()
            splits = pairs["subject"].duplicated().any()
            merges = kind == "subject" and pairs["code"].duplicated().any()
            # A different value on every row only numbers the rows.
            if UNSAVED not in labels and not (1 < len(labels) < len(raw) and (splits or merges)):
                continue
            if kind != "block":
                raise raw.refusal(
                    f"there is no {name} column, but {quoted(header)} has {len(labels):,} different"
                    f" values. If they are {name}s, pass {mapping(name, header)}; to read the rows "
                    f"as one {name}, {mapping(name, None)}."
                )
            raw.note(
                f"Memory runs on from one {quoted(header)} to the next; "
                f"{mapping(name, header)} would restart it."
            )


def names_the_trial(raw: RawTable, options: Options) -> bool:
    """Whether the user says which column is the trial, so that it was not guessed."""
    return "trial" in options.columns or letters(raw.headers.get("trial", "")) == "trial"


def trial_numbers(raw: RawTable) -> np.ndarray:
    """Each row's trial number, or NaN where it has none."""
    if "trial" not in raw or not is_any_real_numeric_dtype(raw.columns["trial"]):
        return np.full(len(raw), np.nan)
    return raw.columns["trial"].to_numpy(dtype=float, na_value=np.nan)


def _sort_by_trial(raw: RawTable) -> None:
    """Put rows in the order of their trial numbers, if those are all different in a session."""
    trial = trial_numbers(raw)
    if np.isnan(trial).any():
        return
    sessions = Sessions(raw)
    if (trial >= trial[sessions.previous]).all() or sessions.repeats(trial).any():
        return
    keys = [trial]
    for name in ("session", "subject"):
        codes, texts = cells.distinct(raw.columns[name])
        # Padding the numbers puts rat2 before rat10.
        padded = [(re.sub(r"\d+", lambda n: n[0].zfill(20), text), text) for text in texts]
        keys.append(pd.factorize(pd.Series(padded), sort=True)[0][codes])
    raw.take(np.lexsort(keys))
    raw.others["trial"] = raw.columns["trial"]  # later checks of the order look for this name
    raw.note(f"The rows are sorted by session and {quoted(raw.headers['trial'])}.")
