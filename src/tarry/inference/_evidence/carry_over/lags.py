"""The regression of each stay on the richness of the patches before and after it.

Errors are correlated within a session, and between sessions that share an order of patches. So the
orders are the units, and every test and interval comes from random halves of them. A half's
estimate is as likely to fall above the truth as below it, whatever the errors' size or correlation.
"""

from typing import NamedTuple

import numpy as np

from tarry._arrays import Codes, Floats, mean_by, position_in_run
from tarry.inference._evidence.carry_over.series import Series, Untestable

LAGS = np.arange(1, 5)
_DISTANT_LAGS = np.arange(5, 11)
FADING = 0.65  # what the paper's memory of 0.9 a harvest keeps over a typical stay
HALVES = 9_999
FEWEST_ORDERS = 6  # with fewer, no half lies beyond a 95% interval
_FEWEST_EFFECTIVE_ORDERS = 4
_MOST_ORDERS = 200
_OPENING = 10  # patches by which two sessions' orders are compared
_SAME_ORDER = 0.4  # their mean squared difference, in variances; unrelated orders have 2


class Slope(NamedTuple):
    """One regressor's slope, ``covariance / variance``, in each half of the orders."""

    regressor: Floats  # what the other regressors leave of it, times each patch's weight
    covariance: Floats  # with the stay; the first entry is for all the orders together
    variance: Floats

    @property
    def p_below_zero(self) -> float:
        return float(1 + np.sum(self.covariance[1:] >= 0)) / len(self.covariance)

    @property
    def p_either_side(self) -> float:
        p_above_zero = self._replace(covariance=-self.covariance).p_below_zero
        return min(1.0, 2 * min(self.p_below_zero, p_above_zero))


def ratio_with_interval(numerator: Floats, denominator: Floats) -> tuple[float, float, float]:
    """The ratio for all orders, and the middle 95% of the halves'.

    A half whose denominator is not above zero sets no bound.
    """
    ratios = numerator / np.where(denominator > 0, denominator, np.nan)
    low = np.quantile(np.nan_to_num(ratios[1:], nan=-np.inf), 0.025, method="lower")
    high = np.quantile(np.nan_to_num(ratios[1:], nan=np.inf), 0.975, method="higher")
    return float(ratios[0]), float(low), float(high)


class Lags:
    """Stays and their neighbours' richness, as departures from comparable patches.

    Richness is in units of its whole range, so a slope is the change in a stay from the poorest
    patch to the richest.
    """

    def __init__(self, patches: Series, rng: np.random.Generator, halves: int = HALVES) -> None:
        richness = (patches.richness - patches.richness.mean()) / np.ptp(patches.richness)
        self._patches, self._kept = patches, ~np.isnan(patches.stay)
        if not self._kept.any():
            raise Untestable("no patch was seen through to its end")
        self.past = self._neighbours(richness, LAGS)
        self.future = self._neighbours(richness, -LAGS)
        # A strong leak reaches further back, and would seep into the control if it were ignored.
        self.distant = self._neighbours(richness, _DISTANT_LAGS)
        # Rich patches take longer, so tiredness follows them: hold the time spent fixed.
        time = patches.elapsed / (patches.elapsed.max() or 1)
        self._held = np.array(list(map(self.within, (time, time**2, richness, richness**2))))
        self.stay = self.within(patches.stay)
        if np.abs(self.stay).max() <= 1e-9 * np.nanmax(patches.stay):
            raise Untestable("stays never vary within a session and kind of patch")
        # A subject whose stays vary wildly would drown the others.
        variance = mean_by(patches.subject[self._kept], self.stay**2)
        self._weight = 1 / (variance + (np.median(variance) or 1))
        self._order = orders(richness, patches.session)[patches.session[self._kept]]
        self.orders = self._count_orders()
        self._halves = rng.integers(2, size=(1 + halves, self._order.max() + 1)).astype(float)
        self._halves[0] = 1

    def within(self, values: Floats) -> Floats:
        values = values[self._kept]
        return values - mean_by(self._patches.cell[self._kept], values)

    def by_half(self, terms: Floats) -> Floats:
        return self._halves @ np.bincount(self._order, terms)

    def slope(self, regressor: Floats, *others: Floats) -> Slope:
        residual, stay = self.without(others, regressor), self.without(others, self.stay)
        weighted = self._weight * residual
        return Slope(weighted, self.by_half(weighted * stay), self.by_half(weighted * residual))

    def without(self, others: tuple[Floats, ...], values: Floats) -> Floats:
        """What is left of ``values`` once the others, time and own richness are allowed for."""
        rows = np.vstack([*others, self._held])
        weighted = rows * self._weight
        return values - np.linalg.lstsq(weighted @ rows.T, weighted @ values, 1e-11)[0] @ rows

    def _neighbours(self, richness: Floats, lags: Codes) -> Floats:
        """A patch beyond the session's ends counts as an average one."""
        session, place = self._patches.session, np.arange(len(richness))
        others = place - lags[:, None]
        inside = (others >= 0) & (others < len(richness))
        inside &= session.take(others, mode="clip") == session
        return np.array([self.within(row) for row in inside * richness.take(others, mode="clip")])

    def _count_orders(self) -> int:
        information = np.bincount(self._order, self._weight * faded(self.past) ** 2)
        count = int(np.sum(information > 1e-9 * information.max()))
        if count < FEWEST_ORDERS:
            raise Untestable(
                f"that takes {FEWEST_ORDERS} sessions with different orders of patches, and here "
                f"there {'is' if count == 1 else 'are'} only {count}"
            )
        if information.sum() ** 2 / (information @ information) < _FEWEST_EFFECTIVE_ORDERS:
            raise Untestable(
                "nearly all the data come from the same few orders of patches, so a drift that "
                "everyone shares could pass for carry-over"
            )
        return count


def faded(neighbours: Floats) -> Floats:
    """Their richness in one number, with the nearest counting fully."""
    return FADING ** (LAGS - 1) @ neighbours


def orders(richness: Floats, session: Codes) -> Codes:
    """A number for each session, shared by those that open with nearly the same patches."""
    lengths = np.bincount(session)
    place = position_in_run(lengths)
    openings, early = np.full((len(lengths), _OPENING), np.nan), place < _OPENING
    openings[session[early], place[early]] = richness[early] / richness.std()
    # Past the limit, sessions are dealt out in turn: merging independent orders does no harm.
    order, unplaced = np.arange(len(lengths)) % _MOST_ORDERS, np.argsort(-lengths, kind="stable")
    for number in range(_MOST_ORDERS):
        if not len(unplaced):
            break
        same = np.nanmean((openings[unplaced] - openings[unplaced[0]]) ** 2, axis=1) < _SAME_ORDER
        order[unplaced[same]], unplaced = number, unplaced[~same]
    return order
