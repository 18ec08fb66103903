"""The choices and the patches: each from its own column, or else from the other."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype

from tarry._errors import InputError
from tarry._phrases import counted, listed, mapping, option, quoted
from tarry.decisions._integrity import check_leaves, check_order
from tarry.decisions._raw_table import LEAVE, NO_CHOICE, STAY, RawTable, Sessions
from tarry.decisions._reading.cells import (
    MISSING,
    as_code,
    distinct,
    is_blank,
    is_empty,
    read_labels,
)
from tarry.decisions._reading.exits import exits_are_separate, fold_exits
from tarry.decisions._reading.options import Options
from tarry.decisions._reading.reader import trial_numbers

_UNKNOWN = 3
_WORDS = {
    **dict.fromkeys(["stay", "stayed", "harvest", "exploit", "remain", "continue"], STAY),
    **dict.fromkeys(["leave", "switch", "exit", "explore", "travel", "depart"], LEAVE),
    **dict.fromkeys([*MISSING, "miss", "missed", "timeout", "no response"], NO_CHOICE),
}


def read_choices(raw: RawTable, stay: Any, continues: np.ndarray | bool = False) -> np.ndarray:
    """STAY, LEAVE or NO_CHOICE for each row. ``continues`` is what the patch column implies."""
    positions, texts = distinct(raw.columns["choice"])
    merged, codes = pd.factorize(np.array([as_code(text) for text in texts], dtype=object))
    cells = merged[positions]
    meanings = np.array([_WORDS.get(code, _UNKNOWN) for code in codes], dtype=np.int8)
    stay_code = None if stay is None else as_code(stay)
    if _WORDS.get(stay_code or "stay") == LEAVE:
        raise InputError(f"{option('stay', 'CODE')} takes the code for staying, not {stay!r}.")
    meanings[codes == stay_code] = STAY
    how = ""
    if (unknown := meanings == _UNKNOWN).any():
        used = codes[meanings != NO_CHOICE]
        if len(used) > 2:
            counts = np.where(unknown, np.bincount(cells), len(cells) + 1)
            raw.refuse(
                cells == counts.argmin(),
                "choice",
                f"{{cell}} is not understood; the column holds {listed(used)}. Use one value for "
                "stay and one for leave, and an empty cell for a missed choice.",
            )
        if stay is not None and STAY in meanings:
            how = ", by the stay option"
        elif stay is None and (inside := continues & (meanings != NO_CHOICE)[cells]).any():
            if STAY not in meanings:
                commonest = np.where(unknown, np.bincount(cells[inside], minlength=len(codes)), -1)
                meanings[commonest.argmax()] = STAY
            how = ", as the patch column shows"
        else:
            absent = "" if stay is None else f" ({quoted(stay)} does not occur)"
            raw.refuse(
                unknown[cells],
                "choice",
                f"choices are coded as {listed(used)}, and nothing says which means stay{absent}. "
                f"Give its code with {option('stay', 'CODE')}.",
            )
        meanings[meanings == _UNKNOWN] = LEAVE
    if not set(codes) <= {"stay", "leave", ""}:
        words = enumerate(["stay", "leave", "no choice"])
        parts = [f"{listed(codes[meanings == k])} as {word}" for k, word in words if k in meanings]
        raw.note(f"Choices are read with {', '.join(parts)}{how}.")
    return meanings[cells]


def find_patches(raw: RawTable, options: Options) -> tuple[Sessions, np.ndarray, np.ndarray]:
    """Number the patches. Returns the sessions, the choices, and the rows that start a patch."""
    sessions = Sessions(raw)
    check_order(raw, sessions)
    by_subject = sessions.session[np.argsort(sessions.subject, kind="stable")]
    if np.count_nonzero(np.diff(by_subject)) > sessions.session.max():
        raw.note("Some sessions resume after another. A label is one session wherever it occurs.")
    if "patch" not in raw:
        choices = read_choices(raw, options.stay)
        starts = sessions.first | (choices[sessions.previous] == LEAVE)
    else:
        read_patch_labels(raw)
        starts = sessions.changes(raw.columns["patch"])
        if has_choices(raw):
            choices = read_choices(raw, options.stay, sessions.continues(starts))
        else:
            _check_patches_alone(raw, sessions, starts)
            choices = np.select(
                [sessions.continues(starts), sessions.last], [STAY, NO_CHOICE], LEAVE
            )
            raw.note("With no choice column, a patch ends in a leave, unless its session ends too.")
    check_trials(raw, sessions, starts)
    if exits_are_separate(raw, sessions, choices, options):
        choices = fold_exits(raw, sessions, choices)
        sessions = Sessions(raw)
        starts = sessions.first | (choices[sessions.previous] == LEAVE)
        if "patch" in raw:
            starts |= sessions.changes(raw.columns["patch"])
    check_leaves(raw, sessions, choices, starts)
    if "patch" not in raw:
        raw["patch"] = sessions.number(starts)
        raw.note("With no patch column, a new patch follows each leave, and no other choice.")
        return sessions, choices, starts
    choices = _allow_for_joined_sessions(raw, sessions, choices, starts, options)
    raw.refuse(
        _cut_off(sessions, choices, starts),
        "choice",
        "{cell} is read as a stay, but the session's next row is in another patch. Empty the "
        "cell if the patch was cut off or rows were removed. If a session ends here, name the "
        f"column that says so with {mapping('session')}.",
    )
    if _labels_recur(raw, sessions, starts) or not _convert_patch_numbers(raw):
        _renumber(raw, sessions, starts)
    return sessions, choices, starts


def restore_patches(raw: RawTable, options: Options) -> tuple[Sessions, np.ndarray, np.ndarray]:
    """The same for a table that has been read before, whose patches and choices are settled."""
    sessions = Sessions(raw)
    check_order(raw, sessions)
    read_patch_labels(raw)
    starts = sessions.changes(raw.columns["patch"])
    choices = read_choices(raw, options.stay, sessions.continues(starts))
    check_leaves(raw, sessions, choices, starts)
    if not _convert_patch_numbers(raw):
        _renumber(raw, sessions, starts)
    return sessions, _allow_for_joined_sessions(raw, sessions, choices, starts, options), starts


def has_choices(raw: RawTable) -> bool:
    return "choice" in raw and not is_empty(raw.columns["choice"])


def read_patch_labels(raw: RawTable) -> None:
    patch = raw.columns["patch"]
    if not is_integer_dtype(patch) or patch.hasnans:
        if "reward" in raw and "choice" in raw:  # an unpaid exit may belong to no patch
            between = is_blank(patch) & (np.nan_to_num(raw["reward"]) == 0)
            raw["patch"] = patch.mask(between, patch.shift())
        read_labels(raw, "patch")


def _cut_off(sessions: Sessions, choices: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The stays that a new patch follows."""
    return (choices == STAY) & ~sessions.continues(starts) & ~sessions.last


def _allow_for_joined_sessions(
    raw: RawTable, sessions: Sessions, choices: np.ndarray, starts: np.ndarray, options: Options
) -> np.ndarray:
    """Whoever asks for one session joins the real ones, whose ends cut their last patches off."""
    cut_off = _cut_off(sessions, choices, starts)
    if not (options.unread("session") and cut_off.any()):
        return choices
    stays = counted(int(cut_off.sum()), "stay")
    raw.note(f"Read as one session, with no choice for {stays} that a new patch follows.")
    return np.where(cut_off, NO_CHOICE, choices)


def _labels_recur(raw: RawTable, sessions: Sessions, starts: np.ndarray) -> bool:
    return bool((sessions.repeats(raw.columns["patch"]) & starts).any())


def _convert_patch_numbers(raw: RawTable) -> bool:
    """Make the patch's labels integers, if they all are, and say whether they were."""
    labels = raw.columns["patch"]
    if numbered := is_integer_dtype(labels) or labels.str.fullmatch("0|[1-9][0-9]{0,14}").all():
        raw["patch"] = labels.astype(np.int64)
    return numbered


def _renumber(raw: RawTable, sessions: Sessions, starts: np.ndarray) -> None:
    raw.keep_aside("input_patch", raw.columns["patch"])
    raw["patch"] = sessions.number(starts)
    raw.note("Patch labels recur or are not numbers, so patches are numbered at each change.")


def _check_patches_alone(raw: RawTable, sessions: Sessions, starts: np.ndarray) -> None:
    """With no choices to hold it against, only the rewards can show a patch column to be wrong."""
    if starts.all() and len(raw) > 2:
        raise raw.refusal(
            "no patch has a second row. If each row is a whole patch, name its length with "
            f"{mapping('harvests')} or {mapping('residence_time')}."
        )
    reward, header = raw["reward"], raw.headers["patch"]
    before, initial = reward[sessions.previous], reward[sessions.latest(starts)]
    rises = ~starts & (reward > before)
    refills = rises & (before > 0) & (reward >= 0.9 * initial) & (before <= 0.85 * initial)
    if refills.sum() < rises.sum() / 2 or not _labels_recur(raw, sessions, starts):
        return  # noise can make a few rewards rise that far
    raw.refuse(
        refills,
        "patch",
        "the reward returns to its starting value while the patch stays {cell}, so this column "
        "looks like the patch's type, which hides some leaves. Number the patches, or name a "
        f"column of choices with {mapping('choice')} and {mapping('patch_type', header)}.",
    )


def check_trials(raw: RawTable, sessions: Sessions, starts: np.ndarray) -> None:
    """Trial numbers may count a session's harvests, a patch's harvests, or the patches."""
    trial = trial_numbers(raw)
    if np.isnan(trial).all():
        return
    with np.errstate(invalid="ignore"):
        step = trial - trial[sessions.previous]
    # The rows that are at fault if the numbers count each of those.
    by_session = ~sessions.first & (step <= 0)
    within_patch = np.where(starts, trial != trial[0], step <= 0)
    of_patches = np.where(starts, by_session, (step < 0) | (step > 0))
    raw.refuse(
        min(by_session, within_patch, of_patches, key=np.count_nonzero),  # the fewest faults
        "trial",
        "this trial number does not follow on from the session's row before, and numbers repeat. "
        f"Remove any duplicates; or if a session starts here, pass {mapping('session')}; or keep "
        f"the order as it is with {mapping('trial', None)}.",
    )
    if not by_session.any() and (skips := int((step > 1).sum())):
        raw.note(f"Trial numbers skip {skips:,} times; rows are taken as consecutive.")
