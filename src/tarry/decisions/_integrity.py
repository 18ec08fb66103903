"""What must hold in any decision table, whether it was just read or has been edited since."""

from collections.abc import Mapping
from math import isclose
from typing import Any

import numpy as np
import pandas as pd

from tarry._phrases import counted, mapping, quoted
from tarry.decisions._provenance import totals
from tarry.decisions._raw_table import LEAVE, NO_CHOICE, STAY, RawTable, Sessions

# Between next_reward and what followed: short of a doubling, but beyond any likely error.
SUSPECT_RATIO = 1.8
USUAL_CODES = (77, 88, 99, 777, 888, 997, 998, 999, 8888, 9998, 9999, 32767, 32768, 99999, 999999)
_REFRESH = (
    "Put reward, next_reward and any initial_reward in the same unit, or derive next_reward afresh "
    f"by reading with {mapping('next_reward', None)}."
)


def check_order(raw: RawTable, sessions: Sessions) -> None:
    """Rows keep the order of their source, unless their trial numbers gave another."""
    source, rows = pd.factorize(raw.columns["source"])[0], raw["source_row"]
    back = (rows < rows[sessions.previous]) & (source == source[sessions.previous])
    if back.any() and "trial" in raw:
        trial = pd.to_numeric(raw["trial"], errors="coerce")
        back &= ~(trial > trial[sessions.previous])
    raw.refuse(
        back,
        "source_row",
        "this row now comes after a later row of its session, so the table was sorted, or two with "
        "the same subject and session were joined. Restore the order or relabel them; if the order "
        "is meant, drop the column.",
    )


def check_leaves(
    raw: RawTable, sessions: Sessions, choices: np.ndarray, starts: np.ndarray
) -> None:
    patch = raw.headers.get("patch", "patch")
    raw.refuse(
        (choices == LEAVE) & sessions.continues(starts),
        "choice",
        f"{{cell}} is read as a leave, but the session's next row has the same {quoted(patch)}. If "
        f"that column is the patch's type, pass {mapping('patch_type', patch)}. Otherwise check "
        "the order of the rows, the code for staying, and that each row holds the choice made "
        "after its reward.",
    )


def check_columns(raw: RawTable, sessions: Sessions) -> None:
    if "group" in raw:
        group = raw.headers.get("group", "group")
        groups = pd.Series(pd.factorize(raw.columns["group"])[0])
        raw.refuse(
            (groups != groups.groupby(sessions.subject).transform("first")).to_numpy(),
            "group",
            "this subject is in {cell} here and in another group above. Give different subjects "
            "different names; or for something that varies within a subject, pass "
            f"{mapping('condition', group)} and {mapping('group', None)}.",
        )
    if "duration" in raw:
        require(raw, "duration", raw["duration"] > 0, "a harvest's length in seconds, above 0")
    if "travel_time" in raw:
        require(raw, "travel_time", raw["travel_time"] >= 0, "seconds of travel, 0 or more")


def require(raw: RawTable, name: str, good: np.ndarray, what: str) -> None:
    remedy = f"Correct it, or leave the column unread with {mapping(name, None)}."
    raw.refuse(~good, name, f"this must be {what}. {remedy}")


def check_same_unit(
    raw: RawTable, sessions: Sessions, choices: np.ndarray, attrs: Mapping[Any, Any], limit: float
) -> None:
    """Refuse a ``next_reward`` that was left behind when the reward was changed.

    The totals from the last check show which column was edited. Slicing or joining tables spoils
    them, and then next_reward is compared with the reward that followed each stay.
    """
    rows, rewards, expected = totals(raw["reward"], raw["next_reward"])
    if "totals" in attrs:
        old_rows, old_rewards, old_expected = attrs["totals"]
        if isclose(expected * old_rewards, rewards * old_expected):
            return  # both were rescaled, or neither
        if rows == old_rows and isclose(rewards, old_rewards, rel_tol=1e-3):
            return  # only next_reward was edited, which is the user's to set
        if rows == old_rows and isclose(expected, old_expected):
            raise raw.refusal(f"reward has been changed, but next_reward has not. {_REFRESH}")
    stays = (choices == STAY) & ~sessions.last
    predicted, paid = raw["next_reward"][stays], raw["reward"][sessions.next[stays]]
    # A subject's few rows must be very sure. The whole table, if grossly out, need be less so.
    by_subject, all_together = sessions.subject[stays], np.zeros(len(paid), dtype=int)
    for group, ratio, least_z in ((by_subject, limit, 5), (all_together, 20, 3)):
        total_predicted = np.bincount(group, np.abs(predicted))
        total_paid = np.bincount(group, np.abs(paid))
        for excess in (predicted - ratio * paid, paid - ratio * predicted):
            standard_error = np.sqrt(np.bincount(group, excess**2))
            mismatched = np.bincount(group, excess) > least_z * standard_error
            mismatched &= (total_predicted > 0) & (total_paid > 0)
            if mismatched.any():
                faulty = stays.copy()
                faulty[stays] = mismatched[group]
                times = total_predicted[mismatched][0] / total_paid[mismatched][0]
                cause = f"it is on average {times:.3g} times the reward that followed. {_REFRESH}"
                raw.refuse(faulty, "next_reward", cause)


def count(sessions: Sessions, choices: np.ndarray, starts: np.ndarray) -> str:
    stays, leaves, none = np.bincount(choices, minlength=3)
    at_end = np.count_nonzero(sessions.last & (choices == NO_CHOICE))
    patches = int(starts.sum())
    return (
        f"The table has {counted(len(sessions.subjects), 'subject')}, "
        f"{counted(int(sessions.first.sum()), 'session')}, "
        f"{patches:,} {'patch' if patches == 1 else 'patches'} and "
        f"{counted(len(choices), 'harvest')}: {counted(stays, 'stay')}, {counted(leaves, 'leave')}"
        f", {none - at_end:,} missed or cut off, and {at_end:,} with no choice at a session's end."
    )


def missing_value_codes(values: np.ndarray) -> np.ndarray:
    """Which values are whole numbers far outside the rest, as −999 is among ages or rewards."""
    usual = np.isin(np.abs(values), USUAL_CODES)
    low = np.fmin.reduce(values[~usual], initial=0)
    high = np.fmax.reduce(values[~usual], initial=0)
    if high == 0:
        return np.zeros(len(values), bool)
    far_usual_code = usual & ((values < 5 * low) | (values > 10 * high))
    far_below_zero = (values < -10 * high) & (values % 1 == 0)
    return far_usual_code | far_below_zero
