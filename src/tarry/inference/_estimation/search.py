"""Global minimisation over the unit box: many points, then a descent from their best valleys."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from tarry._arrays import Floats, Mask

Objective = Callable[[Floats], float]
GRID_POINTS = {0: 1, 1: 21, 2: 10, 3: 6, 4: 5}  # along each side, by the number of sides
_GOLDEN = 0.381966


class Evaluation(NamedTuple):
    value: float
    point: Floats


@cache
def grid(sides: int) -> Floats:
    # From the high end down, so that a tie goes to the longest memory.
    return np.array(list(product(np.linspace(1, 0, GRID_POINTS[sides]), repeat=sides)))


@cache
def scattered(sides: int) -> Floats:
    """Evenly spread points, for a box with too many sides for a grid."""
    from scipy.stats import qmc  # slow to import

    return qmc.Halton(sides, rng=0).random(64 * sides)


def from_grid(function: Objective, sides: int) -> list[Evaluation]:
    """Every point tried, with the ends of descents from the best three valleys first."""
    points = grid(sides)
    tried = [Evaluation(round(function(point), 7), point) for point in points]
    if sides == 0:
        return tried
    cell, least = 1 / (GRID_POINTS[sides] - 1), min(value for value, _ in tried)
    contenders = [node for node in tried if node.value <= least + 3]
    ends = []
    for start in _valleys(contenders, 1.01 * cell)[:3]:
        if sides == 1:
            near = [node for node in tried if abs(node.point[0] - start.point[0]) < 1.01 * cell]
            ends.append(along_line(function, near, start, 1e-5))
        else:
            ends.append(by_simplex(function, start, np.full(sides, cell / 2)))
    return ends + tried


def descend(
    function: Objective, tried: list[Evaluation], free: Mask, descents: int
) -> list[Evaluation]:
    """The same from any points, for a function that is smooth along the ``free`` sides."""
    if not free.any():
        return tried
    starts = _valleys(tried, 0.25)[:descents]
    if len(free) == 1:
        return [along_line(function, tried, start, 1e-5) for start in starts] + tried
    return [by_gradient(function, start.point, free, 1e-9) for start in starts] + tried


def lowest(tried: Sequence[Evaluation]) -> Evaluation:
    """The first of the best, so that rounding does not break a tie."""
    least = min(value for value, _ in tried)
    return next(evaluation for evaluation in tried if evaluation.value <= least + 1e-7)


def _valleys(tried: list[Evaluation], radius: float) -> list[Evaluation]:
    """The points with no better one nearby, best first."""
    ranked = sorted(tried, key=lambda evaluation: evaluation.value)
    points = np.array([point for _, point in ranked])
    near = np.abs(points[:, None] - points).max(axis=2) <= radius
    return [ranked[i] for i in np.flatnonzero(near.argmax(axis=1) == np.arange(len(ranked)))]


def along_line(
    function: Objective, tried: list[Evaluation], best: Evaluation, tolerance: float
) -> Evaluation:
    """Close in from the best point's neighbours, until at most ``tolerance`` is left to gain.

    The test is on the value, not the place, so it holds however narrow the valley is. SciPy's
    ``minimize_scalar`` would do, but importing it would add a quarter of a second to each run.
    """
    b, fb = float(best.point[0]), best.value
    places = [(float(point[0]), value) for value, point in tried]
    a, fa = max((place for place in places if place[0] < b), default=(b, fb))
    c, fc = min((place for place in places if place[0] > b), default=(b, fb))
    if b in (a, c):  # at an end, look just inside
        b = b + (a + c - 2 * b) / 50
        if (fb := function(np.array([b]))) >= best.value - 1e-7:
            return best
    widths = [np.inf, np.inf]
    while c - a > 1e-10:
        left, right = b - a, c - b
        fall, rise = (fa - fb) / left, (fc - fb) / right
        if max(fall * right, rise * left) < tolerance:  # all that a convex function could gain
            break
        bend, wider = (fall + rise) / (c - a), right if right > left else -left
        step = (fall * right - rise * left) / (2 * (fall + rise))  # to the parabola's lowest point
        if c - a > widths[-2] / 2:
            step = _GOLDEN * wider
        elif abs(step) < (least := min((tolerance / bend) ** 0.5 / 2, abs(wider) / 2)):
            step = least * np.sign(wider)
        widths.append(c - a)
        x, fx = b + step, function(np.array([b + step]))
        if fx < fb:
            (b, fb), (x, fx) = (x, fx), (b, fb)
        a, fa, c, fc = (x, fx, c, fc) if x < b else (a, fa, x, fx)
    return Evaluation(fb, np.array([b])) if fb < best.value - 1e-6 else best


def by_simplex(
    function: Objective, start: Evaluation, steps: Floats, tolerance: float = 1e-3
) -> Evaluation:
    """Nelder and Mead's descent, which copes with kinks and jumps."""
    from scipy.optimize import minimize  # slow to import

    point = start.point
    simplex = np.vstack([point, point + np.diag(np.where(point + steps > 1, -steps, steps))])
    options = {"initial_simplex": simplex, "xatol": 2 * tolerance, "fatol": tolerance}
    bounds = [(0, 1)] * len(point)
    end = minimize(function, point, method="Nelder-Mead", bounds=bounds, options=options)
    return Evaluation(end.fun, end.x) if end.fun < start.value - 1e-6 else start


def by_gradient(function: Objective, start: Floats, free: Mask, tolerance: float) -> Evaluation:
    """L-BFGS-B along the free sides, until a step gains less than this share of the value."""
    point, sides = start.copy(), np.flatnonzero(free)
    if not len(sides):
        return Evaluation(function(point), point)
    from scipy.optimize import fmin_l_bfgs_b  # slow to import

    def with_slopes(x: Floats) -> tuple[float, Floats]:
        point[sides] = x
        value, slopes = function(point), np.empty(len(x))
        for i, side in enumerate(sides):
            step = 1e-7 if x[i] < 0.5 else -1e-7
            point[side] += step
            slopes[i] = (function(point) - value) / step
            point[side] = x[i]
        return value, slopes

    bounds, factr = [(0, 1)] * len(sides), tolerance / np.finfo(float).eps
    end, *_ = fmin_l_bfgs_b(with_slopes, start[sides], bounds=bounds, factr=factr, maxfun=300)
    point[sides] = end
    return Evaluation(function(point), point)
