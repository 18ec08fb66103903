"""The foraging task: its columns, and the steps from its rows to the decision table."""

from typing import Any

import numpy as np
import pandas as pd

from tarry._errors import InputError
from tarry._phrases import TWO_STEP_ADVICE, listed, mapping, option, quoted
from tarry.decisions import _integrity
from tarry.decisions._names import CORE, NAMES, NUMBERS, PER_PATCH, REWARDS, TRACE
from tarry.decisions._patches import describe_patches
from tarry.decisions._provenance import totals, updated_account
from tarry.decisions._raw_table import RawTable, Sessions
from tarry.decisions._reading import per_patch, rewards, stays
from tarry.decisions._reading.cells import from_codes, is_blank
from tarry.decisions._reading.headers import NOT_A_TABLE, matching
from tarry.decisions._reading.options import Options
from tarry.decisions._reading.reader import attrs_of, read_rows
from tarry.decisions._reading.schema import Schema, Source

_ORDER = (*CORE, "condition", "group", "duration", "travel_time", "initial_reward", "patch_type")
_REMEDY = "Write what the harvest paid (0 for nothing), or delete the row."


def _choose_columns(source: Source, positions: dict[str, int], options: Options) -> None:
    """Leave exactly one of reward, harvests and residence_time, which says what a row is."""
    columns_found = f"The columns found are {listed(source.headers, 40)}."
    if matching(source.headers, "first_action") and not {"choice", "patch"} & set(positions):
        raise InputError(
            f"{source.name}: this is not a table of stays and leaves. {TWO_STEP_ADVICE}"
        )
    measure = _measure(source, positions, options)
    if measure is None:
        raise InputError(
            f"{source.name}: there is no reward column. {columns_found} Name it with "
            f"{mapping('reward')}, or if each row is a patch use {mapping('harvests')} or "
            f"{mapping('residence_time')}. {TWO_STEP_ADVICE if positions else NOT_A_TABLE}"
        )
    for name in {"reward", *PER_PATCH} - {measure}:
        positions.pop(name, None)
    if measure == "reward" and not {"choice", "patch"} & set(positions):
        raise InputError(
            f"{source.name}: there is neither a choice nor a patch column. {columns_found} "
            f"Name one with {mapping('choice')} or {mapping('patch')}. {TWO_STEP_ADVICE}"
        )
    if measure != "residence_time" and options.bin_width is not None and not source.already_read:
        raise InputError(
            f"{source.name}: {option('bin_width')} needs a row per patch with a residence time. "
            f"{columns_found} Name it with {mapping('residence_time')}."
        )


def _measure(source: Source, positions: dict[str, int], options: Options) -> str | None:
    preferred = PER_PATCH[::-1] if options.bin_width else PER_PATCH
    present = [name for name in (*preferred, "reward") if name in positions]
    if source.already_read and "reward" in present:
        return "reward"
    if mapped := [name for name in present if name in options.columns]:
        return mapped[0]
    has_schedule = options.initial_reward is not None or options.bin_width is not None
    if len(present) < 2 or has_schedule or "reward" not in present:
        return present[0] if present else None
    if "choice" in positions:
        return "reward"
    header = source.headers[positions[present[0]]]
    raise InputError(
        f"{source.name}: with both a reward and {quoted(header)}, a row could be a harvest or "
        f"a patch. If a patch, pass {mapping(present[0], header)}; if a harvest, "
        f"{mapping(present[0], None)}."
    )


def _other_rows(raw: RawTable) -> np.ndarray:
    """The rows with no reward and no choice; or, if no choices are recorded, no patch."""
    measure = next(name for name in ("reward", *PER_PATCH) if name in raw)
    blank = is_blank(raw.columns[measure])
    if blank.any():
        if stays.has_choices(raw):
            return blank & is_blank(raw.columns["choice"])
        if "patch" in raw:
            return blank & is_blank(raw.columns["patch"])
        cells = pd.DataFrame(raw.columns | raw.others).drop(columns=list(TRACE))
        return cells.isna().all(axis=1).to_numpy()
    return blank


FORAGING = Schema(
    names=NAMES,
    numbers=NUMBERS,
    required=("reward", "choice", *PER_PATCH),
    reserved=tuple(name for name in (*NAMES, *TRACE) if name not in ("trial", *PER_PATCH)),
    choose_columns=_choose_columns,
    other_rows=_other_rows,
)


def read_foraging(given: Any, options: Options) -> pd.DataFrame:
    attrs = attrs_of(given)
    raw, already_read = read_rows(given, options)
    if not (already_read and "initial_reward" in raw):
        per_patch.fill_initial_rewards(raw, options)
    for name, value in {
        "reward_noise": options.noise,
        "harvest_limit": options.harvest_limit,
    }.items():
        if value is not None:  # a column outlasts slicing, joining and a CSV file
            raw.others[name] = pd.Series(value, index=range(len(raw)))
    if "reward" in raw:
        # Rows may have been removed from a table since it was read, so nothing is guessed again.
        if already_read and "patch" in raw and "choice" in raw:
            sessions, choices, starts = stays.restore_patches(raw, options)
        else:
            sessions, choices, starts = stays.find_patches(raw, options)
            _check_for_codes(raw)
        _check_rewards(raw)
        rule, origin = rewards.settle_next_reward(raw, sessions, choices, starts, options, attrs)
    else:
        rule, choices = per_patch.expand_patches(raw, options)
        origin = rule.describe("given, and scaled to a bin" if options.bin_width else "given")
        sessions = Sessions(raw)
        starts = sessions.changes(raw.columns["patch"])
    per_patch.fill_patch_values(raw, sessions, starts)
    _integrity.check_columns(raw, sessions)
    raw["choice"] = from_codes(choices, ["stay", "leave", np.nan])
    _mark_tables_of_first_release(raw, starts, already_read)

    columns = {name: raw.columns[name] for name in _ORDER if name in raw}
    table = pd.DataFrame(columns | raw.others | {name: raw.columns[name] for name in TRACE})
    counts = _integrity.count(sessions, choices, starts)
    patches = describe_patches(table)
    longest = patches.harvests.length.max()
    if options.harvest_limit and longest > options.harvest_limit:
        raise raw.refusal(
            f"a patch has {longest:,} harvests, but no patch may be longer than "
            f"{option('harvest_limit')}."
        )
    table.attrs = updated_account(
        attrs, raw.notes, next_reward_origin=origin, patches=patches.account, counts=counts
    )
    table.attrs["next_reward_rule"] = list(rule) if rule else None
    table.attrs["totals"] = totals(raw["reward"], raw["next_reward"])
    return table


def _check_rewards(raw: RawTable) -> None:
    reward = raw["reward"]
    raw.refuse(np.isnan(reward), "reward", f"the reward is missing. {_REMEDY}")
    rest, last = reward[:-1], reward[-1]
    if len(rest) > 3 and last > 2 * rest.max() and np.isclose(last, rest.sum(), rtol=1e-3, atol=0):
        cause = "{cell} is the total of the rewards above it. Delete the row."
        raw.refuse(np.arange(len(raw)) == len(rest), "reward", cause)


def _check_for_codes(raw: RawTable) -> None:
    for name in REWARDS:
        if name in raw:
            cause = f"{{cell}} looks like a code for a missing value. {_REMEDY}"
            raw.refuse(_integrity.missing_value_codes(raw[name]), name, cause)
    negative = np.unique(raw["reward"][raw["reward"] < 0])
    if len(negative) == 1 and negative[0] % 1 == 0:  # many small ones are real in a noisy task
        raw.note(f"{negative[0]:g} is read as a reward, not as a code for a missing one.")


def _mark_tables_of_first_release(raw: RawTable, starts: np.ndarray, already_read: bool) -> None:
    """It wrote no ``synthetic`` or ``bin_width`` column, so go by its tables' form."""
    if all(raw.headers.get(name) == name for name in (*CORE, "initial_reward")):
        subjects = pd.Series(raw.columns["subject"].unique())
        if subjects.str.fullmatch(r"synthetic-\d+( like .+)?").all():
            raw.others.setdefault("synthetic", pd.Series(True, index=range(len(raw))))
    if already_read and "duration" in raw and "residence_time" in raw.others:
        seconds = pd.to_numeric(raw.others["residence_time"], errors="coerce")
        lengths = raw.columns["duration"].groupby(starts.cumsum()).transform("sum")
        if ((seconds - lengths).abs() < raw["duration"]).all() and "harvests" not in raw.others:
            raw.others.setdefault("bin_width", raw.columns["duration"])
