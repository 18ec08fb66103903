"""The straight line that leads from one reward to the next, and how to estimate it."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tarry._arrays import Codes, Floats

_EXACT = 1e-9
_DECISIVE = np.log(4)  # a line that leaves a quarter of the variance is worth any parameters


class Line(NamedTuple):
    """next = max(slope · reward + intercept, floor), with a slope and an intercept for each patch.

    Depletion by a factor has no intercept, and depletion by a step has a slope of 1.
    """

    slope: Floats
    intercept: Floats
    floor: float
    shared_by: str  # the grouping of patches within which the line is the same

    def __call__(self, reward: Floats, patch: Codes | slice = slice(None)) -> Floats:
        return np.maximum(self.slope[patch] * reward + self.intercept[patch], self.floor)

    def describe(self) -> str:
        if not self.intercept.any():
            return f"by a factor of {value_range(self.slope)}"
        if (self.slope == 1).all():
            return f"by a step of {value_range(-self.intercept)}"
        return f"to {value_range(self.slope)} times the reward plus {value_range(self.intercept)}"


def value_range(values: Floats) -> str:
    """The values in words: each of a few, or the range of many."""
    distinct = list(dict.fromkeys(f"{value:.3g}" for value in np.unique(values)))
    return " or ".join(distinct) if len(distinct) <= 4 else f"{distinct[0]} to {distinct[-1]}"


def fit_line(
    x: Floats,
    y: Floats,
    patch: Codes,
    groupings: Mapping[str, Codes],
    *,
    given: Line | None = None,
    predict: Callable[[Line], Floats] | None = None,
) -> Line:
    """The line from ``x`` to ``y`` with the lowest BIC, or the simplest that is exact.

    ``groupings`` are ways to let patches share a line, each of which subdivides the one before. A
    ``given`` line costs no parameters, so it stands unless the data contradict it. With
    ``predict``, only factors and steps are tried, and each is judged by what that says of ``y``.
    """
    best, best_score, exact = given, np.inf, (_EXACT * np.abs(y).max(initial=0)) ** 2
    factor_or_step = predict is not None
    for line, parameters in _candidates(x, y, patch, groupings, given, factor_or_step):
        if best is not None and parameters >= len(y):
            continue
        errors = y - (predict(line) if predict else line(x, patch))
        variance = np.sum(errors**2) / max(len(y) - parameters, 1)
        if variance <= exact:
            return line
        score = np.log(variance) + min(parameters * np.log(len(y)) / len(y), _DECISIVE)
        if score < best_score:
            best, best_score = line, score
    assert best is not None
    return best


def _candidates(
    x: Floats,
    y: Floats,
    patch: Codes,
    groupings: Mapping[str, Codes],
    given: Line | None,
    factor_or_step: bool,
) -> Iterator[tuple[Line, int]]:
    """Lines and their numbers of parameters, the simplest first."""
    if given is not None:
        yield given, 0
    lowest = y.min(initial=np.inf)
    # The lowest rewards may lie on a floor, and would then bend a line that was fitted to them.
    for floors in (0, 1):  # the number of them that are fitted
        if floors:
            floor, used = lowest, y > lowest
        else:
            floor, used = 0.0 if lowest >= 0 else -np.inf, np.ones(len(y), bool)
        terms = np.array([np.ones(len(x)), x, y, x * x, x * y])[:, used]
        sums = np.ones((5, 1))
        for name, group in groupings.items():
            codes = group[patch[used]]
            in_group = np.array([np.bincount(codes, term, group.max() + 1) for term in terms])
            lines = int(np.count_nonzero(in_group[0]))
            sums = np.where(in_group[0, group] > 0, in_group[:, group], sums)  # else the coarser
            n, sum_x, sum_y, sum_xx, sum_xy = sums
            # A ratio of sums is not thrown by noise in small rewards.
            factor = np.divide(sum_y, sum_x, out=np.ones(len(n)), where=sum_x != 0).clip(0)
            yield Line(factor, np.zeros(len(n)), floor, name), lines + floors
            yield Line(np.ones(len(n)), (sum_y - sum_x) / n, floor, name), lines + floors
            if not factor_or_step:
                spread, varies = n * sum_xx - sum_x**2, n * sum_xx > sum_x**2 * (1 + _EXACT)
                slope = np.divide(n * sum_xy - sum_x * sum_y, spread, factor.copy(), where=varies)
                yield Line(slope, (sum_y - slope * sum_x) / n, floor, name), 2 * lines + floors
