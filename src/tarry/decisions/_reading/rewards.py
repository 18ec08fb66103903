"""The reward expected on staying."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tarry._errors import InputError
from tarry._phrases import counted, mapping
from tarry.decisions._integrity import SUSPECT_RATIO, check_same_unit
from tarry.decisions._patches import describe_patches
from tarry.decisions._provenance import Depletion
from tarry.decisions._raw_table import LEAVE, NO_CHOICE, RawTable, Sessions
from tarry.decisions._reading.options import SCHEDULE_OPTIONS, Options

_DERIVE = f"To derive it instead, pass {mapping('next_reward', None)}, with {SCHEDULE_OPTIONS}."
_WRONG_RATIO = 4  # a lab's own next_reward may be a rough guess, but not this rough


def settle_next_reward(
    raw: RawTable,
    sessions: Sessions,
    choices: np.ndarray,
    starts: np.ndarray,
    options: Options,
    attrs: Mapping[Any, Any],
) -> tuple[Depletion | None, str]:
    """The user's column if there is one, else the option, else an estimate; and which it was."""
    given, origin = options.rule, attrs.get("next_reward_origin", "")
    earlier = Depletion(*attrs["next_reward_rule"]) if attrs.get("next_reward_rule") else None
    if "next_reward" not in raw:
        return _derive(raw, sessions, sessions.continues(starts), given)
    if earlier and earlier.explains(raw["reward"], raw["next_reward"]):  # derived when last read
        if given in (None, earlier) or options.bin_width:
            return earlier, origin
        return _derive(raw, sessions, sessions.continues(starts), given)
    _check_column(raw, sessions, choices, attrs)
    sentence = "next_reward is taken from its column."
    if given:
        unread = mapping("next_reward", None)
        return None, f"{sentence} The depletion given is not used without {unread}."
    if earlier:  # the column has been edited since that rule made it
        return None, sentence
    return None, origin or sentence


def _check_column(
    raw: RawTable, sessions: Sessions, choices: np.ndarray, attrs: Mapping[Any, Any]
) -> None:
    """Hold the user's own ``next_reward`` against the rewards that followed."""
    expected, reward = raw["next_reward"], raw["reward"]
    gaps, leaves = np.isnan(expected), (choices == LEAVE) & ~sessions.last
    cause = f"every choice, a leave too, needs the reward expected on staying. {_DERIVE}"
    raw.refuse(gaps & (choices != NO_CHOICE), "next_reward", cause)
    if leaves.sum() >= 3 and np.array_equal(expected[leaves], reward[sessions.next[leaves]]):
        cause = "on a leave it holds the next patch's first reward, not what staying would pay."
        if expected[leaves].mean() > reward[leaves].mean():
            raw.refuse(leaves, "next_reward", f"{cause} {_DERIVE}")
    if gaps.any():
        factor = expected[~gaps].sum() / (reward[~gaps].sum() or 1)
        raw["next_reward"] = np.where(gaps, factor * reward, expected)
        raw.note(f"With no choice, a missing next_reward is {factor:.3g} times the reward.")
    read_before = "totals" in attrs
    check_same_unit(raw, sessions, choices, attrs, SUSPECT_RATIO if read_before else _WRONG_RATIO)
    try:
        check_same_unit(raw, sessions, choices, attrs, SUSPECT_RATIO)
    except InputError as suspicion:
        raw.note(f"Please check {suspicion}")


def _derive(
    raw: RawTable, sessions: Sessions, continues: np.ndarray, given: Depletion | None
) -> tuple[Depletion | None, str]:
    """Make ``next_reward`` from the description of the patches, and say how."""
    before, after = raw["reward"][continues], raw["reward"][sessions.next[continues]]
    if given is None and before.sum() <= 0:
        raise raw.refusal(f"no patch shows a reward's depletion. Give {SCHEDULE_OPTIONS}.")
    pairs = counted(len(before), "pair")
    origin = "given" if given else f"estimated from {pairs} of consecutive rewards"
    # One rule for all patches is the starting point. Rounding undoes the order of summing.
    rule = given or Depletion(factor=float(f"{after.sum() / before.sum():.10g}"))
    raw["next_reward"] = rule(raw["reward"])
    table = pd.DataFrame(raw.others | raw.columns).assign(choice="stay")  # limits play no part here
    patches = describe_patches(table)
    harvests, line = patches.harvests, patches.depletion
    if patches.noise == "chance":
        raw["next_reward"] = patches.expected_next[harvests.places]
        return None, "next_reward is the mean reward at the next harvest in that kind of patch."
    if not 0 < rule.factor <= 1:
        raise raw.refusal(
            f"within a patch each reward is on average {rule.factor:.3g} "
            "times the one before, which is not depletion. Check that the rows are in the order of "
            f"time and the rewards are not running totals, or give {SCHEDULE_OPTIONS}."
        )
    # A patch's own line is fitted to its later rewards, which the subject could not know.
    if given or line.shared_by == "patch":
        return rule, rule.describe(origin)
    raw["next_reward"] = line(harvests.reward, harvests.patch)[harvests.places]
    rule = Depletion(*np.round([line.slope[0], -line.intercept[0]], 12).tolist())
    if not rule.explains(raw["reward"], raw["next_reward"]):
        return None, f"next_reward is the reward after one more depletion ({origin})."
    raw["next_reward"] = rule(raw["reward"])
    return rule, rule.describe(origin)
