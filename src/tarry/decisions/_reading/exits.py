"""Files in which a row is a choice and then its pay, so that a leave is a row of its own."""

import numpy as np
import pandas as pd

from tarry._phrases import counted, mapping, option
from tarry.decisions._raw_table import LEAVE, STAY, RawTable, Sessions
from tarry.decisions._reading.options import Options

_SEPARATE = (
    f"If leaves are rows of their own that harvest nothing, pass {option('exits', 'separate')}."
)
_HARVEST = f"If each leave follows the harvest in its row, pass {option('exits', 'harvest')}."
_EXCEPTIONS = 0.1  # the share of leaves that may be paid, and of stays that may be unpaid


def exits_are_separate(
    raw: RawTable, sessions: Sessions, choices: np.ndarray, options: Options
) -> bool:
    """What the user says; or else whether leaves pay nothing, though harvests pay something."""
    reward, leaves, stays = raw["reward"], choices == LEAVE, choices == STAY
    if not (leaves.any() and stays.any()):
        return False
    if options.exits:
        return options.exits == "separate"
    unpaid = np.nan_to_num(reward) == 0
    if unpaid[leaves].mean() < 1 - _EXCEPTIONS:
        return False
    if np.isnan(reward[leaves]).all():
        return True
    # A forager who drains every patch also leaves on nothing, but only after its smallest rewards.
    before_leaving = reward[sessions.previous[leaves & unpaid]]
    before_more = reward[stays & ~unpaid & ~unpaid[sessions.next]]
    depleting = (
        len(np.unique(before_more)) > 1 and np.fmax.reduce(before_leaving) >= before_more.min()
    )
    if depleting and leaves.sum() >= 3 and unpaid[stays].mean() < _EXCEPTIONS:
        cause = f"this leave pays {{cell}}, but most pay nothing. {_SEPARATE} {_HARVEST}"
        raw.refuse(leaves & ~unpaid, "reward", cause)
        return True
    if unpaid[leaves].all():
        raw.note(f"Every leave follows a reward of 0, which is read as a harvest. {_SEPARATE}")
    return False


def fold_exits(raw: RawTable, sessions: Sessions, choices: np.ndarray) -> np.ndarray:
    """Drop the rows that harvest nothing, and move each leave to the harvest before it."""
    exits = choices == LEAVE
    if "next_reward" in raw:
        cause = f"beside unpaid rows for leaves it is unclear. Pass {mapping('next_reward', None)}."
        raw.refuse(exits, "next_reward", cause)
    if "travel_time" in raw:
        travel = raw["travel_time"]
        arrives = exits[sessions.previous] & (np.nan_to_num(travel) == 0)
        raw["travel_time"] = np.where(arrives, travel[sessions.previous], travel)
    paid = ~exits & ((choices == STAY) | (np.nan_to_num(raw["reward"]) != 0))
    events = pd.Series(np.where(paid | exits, choices, np.nan)).groupby(sessions.session)
    following = events.shift(-1).groupby(sessions.session).bfill()
    raw.take(np.flatnonzero(paid))
    raw.note(
        f"A row is a choice and then its pay, so {counted(int((~paid).sum()), 'unpaid row')} are "
        "dropped. The harvest before each exit is a leave, and every other harvest is a stay. "
        + _HARVEST
    )
    return np.where(following == LEAVE, LEAVE, choices)[paid]
