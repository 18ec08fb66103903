"""What each patch that a subject met would pay a forager who left it at the best time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tarry._arrays import Codes, Floats, Mask
from tarry._errors import InputError
from tarry.decisions._depletion import Line
from tarry.decisions._harvests import group_codes
from tarry.decisions._patches import Patches
from tarry.foraging._optimal_policy import onto_grid

NO_BEST_TIME = (
    "Some patches do not deplete, or too few were harvested twice to tell, so there is no "
    "best time to leave them. Check the next_reward column, or leave those patches out."
)
_MOST_FURTHER = 2000  # harvests beyond the subject's own
_GRID_POINTS = 150


class Visits(NamedTuple):
    """One visit to each patch."""

    harvests: Floats
    seconds: Floats
    leaving_rate: Floats  # the reward per second, midway between the last harvest and the next
    gain: Floats


class DiscreteHarvests:
    """Patches that pay what they paid the subject, and then go on as they are described.

    Where luck says nothing of the rewards to come, each harvest counts at its expected reward.
    """

    def __init__(self, patches: Patches, duration: Floats) -> None:
        self._patches, self._duration = patches, duration
        self._paid = patches.expected if patches.by_depth else patches.harvests.reward

    def actual(self) -> Visits:
        return self._visits(self._patches.harvests.length)

    def leaving_at(self, rate: Floats) -> Visits:
        """The visits that earn the most, if each second costs this much reward."""
        harvests, cost = self._patches.harvests, rate * self._duration
        room = (self._patches.limit[harvests.patch] - harvests.depth - 1).clip(0, _MOST_FURTHER)
        plan = self._plan_by_value if self._patches.noise == "compounding" else self._plan_by_line
        worth_staying, (further, further_gain, edge) = plan(cost, room)
        leaves = np.flatnonzero(~worth_staying | harvests.last)
        leaving_row = leaves[leaves.searchsorted(np.flatnonzero(harvests.first))]
        recorded = self._visits(harvests.depth[leaving_row] + 1)
        goes_on = worth_staying[leaving_row]
        total = recorded.harvests + goes_on * further
        return Visits(
            harvests=total,
            seconds=total * self._duration,
            leaving_rate=np.where(goes_on, edge / self._duration, recorded.leaving_rate),
            gain=recorded.gain + goes_on * further_gain,
        )

    def _visits(self, length: Codes) -> Visits:
        """Take this many of each patch's recorded harvests."""
        harvests = self._patches.harvests
        last = np.flatnonzero(harvests.first) + length - 1
        edge = (self._paid[last] + self._patches.expected_next[last]) / 2
        taken = harvests.depth < length[harvests.patch]
        gain = np.bincount(harvests.patch, self._paid * taken).astype(float)
        return Visits(length.astype(float), length * self._duration, edge / self._duration, gain)

    # A plan takes each patch's cost of a harvest's time, and the harvests that the limit leaves
    # after each recorded one. It says whether to stay after each of those. For a forager who stays
    # after a patch's last, it gives the further harvests, their gain, and the reward on leaving.

    def _plan_by_line(self, cost: Floats, room: Floats) -> tuple[Mask, Floats]:
        """The marginal value theorem: stay while the next reward is above the cost of its time."""
        patches, harvests = self._patches, self._patches.harvests
        taken, expected = self._paid[harvests.last], patches.expected_next[harvests.last]
        further, gain = np.zeros((2, len(cost)))
        while (staying := (expected > cost) & (further < room[harvests.last])).any():
            further, gain = further + staying, gain + staying * expected
            taken = np.where(staying, expected, taken)
            expected = np.where(staying, patches.depletion(expected), expected)
        worth_staying = patches.expected_next > cost[harvests.patch]
        return worth_staying, np.array([further, gain, (taken + expected) / 2])

    def _plan_by_value(self, cost: Floats, room: Floats) -> tuple[Mask, Floats]:
        """Where a lucky reward lifts the later ones, it pays to stay a little longer than that."""
        patches, harvests = self._patches, self._patches.harvests
        line, reward = patches.depletion, harvests.reward
        grid = np.linspace(min(reward.min(), 0), reward.max(), _GRID_POINTS)
        place = (reward - grid[0]) / (grid[1] - grid[0])
        below = place.astype(int).clip(max=_GRID_POINTS - 2)
        lines = pd.DataFrame({"slope": line.slope, "intercept": line.intercept / np.ptp(grid)})
        similar = group_codes(lines.round(2), list(lines))  # patches that share one solution
        worth_staying, beyond = np.empty(len(reward), bool), np.empty((3, len(cost)))
        for group in range(similar.max() + 1):
            rows = np.flatnonzero(similar[harvests.patch] == group)
            patch, last = harvests.patch[rows], harvests.last[rows]
            noise = patches.scaled_noise[rows[~harvests.first[rows]]]
            spread = np.sqrt(noise @ noise / max(len(noise), 1)) * (
                abs(grid) + patches.noise_offset
            )
            settings = pd.DataFrame({"cost": cost[patch], "room": room[rows]})
            outcomes = _value_iteration(
                grid, line(grid, patch[:1]), spread, settings.drop_duplicates()
            )
            point, setting = below[rows], group_codes(settings, list(settings))
            lower, upper = outcomes[:, point, setting], outcomes[:, point + 1, setting]
            at_rows = lower + (place[rows] - point) * (upper - lower)
            worth_staying[rows] = at_rows[1] > cost[patch] * at_rows[0]
            beyond[:, patch[last]] = at_rows[:, last]
        return worth_staying, beyond


def _value_iteration(grid: Floats, mean: Floats, spread: Floats, settings: pd.DataFrame) -> Floats:
    """The further harvests, their gain and the reward on leaving, if the forager stays now.

    Each is an expectation, with a row for each last reward and a column for each of the settings.
    """
    cost, room = settings["cost"].to_numpy(), settings["room"].to_numpy()
    moves, mean = onto_grid(grid, mean, spread), mean[:, None]
    leaving = np.zeros((3, len(grid), len(cost)))
    leaving[2] = (grid[:, None] + mean) / 2
    best, within_room = leaving, leaving.copy()
    for horizon in range(1, _MOST_FURTHER + 1):
        staying = moves @ best
        staying[0] += 1
        staying[1] += mean
        value = staying[1] - cost * staying[0]
        within_room[..., room >= horizon] = staying[..., room >= horizon]
        # A grid point stands for an interval of rewards, of which this share is worth staying in.
        share = np.clip(0.5 + value / np.gradient(value, axis=0).clip(1e-12), 0, 1)
        best, before = leaving + share * (staying - leaving), best
        if np.abs(best[0] - before[0]).max() < 1e-3:
            break
    return within_room


class ContinuousFlow:
    """Patches that pay continuously, so that no result depends on the width of a bin."""

    def __init__(self, line: Line, first_bin: Floats, seconds: Floats, width: float) -> None:
        self._seconds, self._width, self._linear = seconds, width, line.intercept.any()
        if self._linear:  # the decline is of the rate, and otherwise of its logarithm
            self._decline = -line.intercept / width**2
            self._opening_rate = (first_bin - line.intercept / 2) / width
        else:
            self._decline = -np.log(line.slope.clip(1e-12)) / width
            self._opening_rate = first_bin * self._decline / (1 - line.slope)

    def actual(self) -> Visits:
        return self._visits(self._seconds)

    def leaving_at(self, rate: Floats) -> Visits:
        fall = self._opening_rate - rate if self._linear else np.log(self._opening_rate / rate)
        return self._visits(fall.clip(0) / self._decline)

    def _visits(self, seconds: Floats) -> Visits:
        if self._linear:
            rate = np.maximum(self._opening_rate - self._decline * seconds, 0)
            gain = (self._opening_rate**2 - rate**2) / 2 / self._decline
        else:
            rate = self._opening_rate * np.exp(-self._decline * seconds)
            gain = (self._opening_rate - rate) / self._decline
        return Visits(seconds / self._width, seconds, rate, gain)


def best_visits(
    patches: DiscreteHarvests | ContinuousFlow, environment: Codes, kept: Mask, travel: Floats
) -> Visits:
    """Leave at the rate last earned, until that is also the rate that leaving then earns."""
    visits = patches.actual()
    rate = np.zeros(environment.max() + 1)
    for _ in range(20):
        seconds = np.bincount(environment, kept * (visits.seconds + travel))
        rate, before = (np.bincount(environment, kept * visits.gain) / seconds).clip(1e-300), rate
        if np.allclose(rate, before, rtol=1e-6, atol=0):
            break
        visits = patches.leaving_at(rate[environment])
    if isinstance(patches, DiscreteHarvests):
        further = visits.harvests - patches.actual().harvests
        if further.max() >= _MOST_FURTHER:
            raise InputError(NO_BEST_TIME)
    return visits
