"""Profile-likelihood intervals: how far each parameter can go, with all the others refitted."""

from collections.abc import Callable
from functools import lru_cache
from math import sqrt

import numpy as np
from scipy.special import chdtri

from tarry._arrays import Floats
from tarry.inference._estimation.likelihood import Likelihood, Optimum, parameter
from tarry.inference._estimation.search import (
    Evaluation,
    along_line,
    by_gradient,
    by_simplex,
    lowest,
)
from tarry.inference._logistic import score, solve_freely

# The rise in negative log likelihood that bounds a 95% interval.
PROFILE_CUTOFF = float(chdtri(1, 0.05)) / 2
_ENDLESS = 4.0**13  # a search that has widened its first step this much has found no end
_FAR = 1e30


def profile_intervals(likelihood: Likelihood, best: Optimum) -> dict[str, tuple[float, float]]:
    """The outermost values whose profile lies within ``PROFILE_CUTOFF`` of the optimum."""
    inside = [tried for tried in best.tried if tried.value <= best.nll + PROFILE_CUTOFF]
    ends, edges = {}, []
    for axis, (name, kind) in enumerate(likelihood.bounded.items()):
        low, high = (_edge(likelihood, best, inside, axis, sign) for sign in (-1, 1))
        ends[name] = kind._value(low[axis]), kind._value(high[axis])
        edges += [low, high]
    if likelihood.solved:
        regressions = _Regressions(likelihood, best, edges, inside)
        for name, index in likelihood.solved.items():
            ends[name] = regressions.furthest(index, -1), regressions.furthest(index, +1)
    return ends


def _crossing(
    rise: Callable[[float], float], room: float, step: float, limit: float, precision: float
) -> float:
    """The distance at which ``rise``, which starts at 0, reaches ``room``; or else ``limit``."""
    inside, below, outside, above, distance = 0.0, -1.0, np.inf, np.inf, min(step, limit)
    for attempt in range(100):
        # The square root makes a parabola straight, so that a secant lands close to the answer.
        excess = sqrt(max(rise(distance), 0) / room) - 1
        if abs(excess) < 1e-3 or (excess < 0 and distance == limit):
            return distance
        if excess > 0:
            outside, above = distance, excess
        else:
            slope = (excess - below) / (distance - inside)
            inside, below = distance, excess
        if outside == np.inf:
            distance = min(inside - below / slope if slope > 0 else np.inf, 4 * inside, limit)
        elif outside - inside < precision * outside or outside < 1e-9 * step:
            break
        elif attempt % 3 == 2:  # halve the gap, in case the profile is far from a parabola
            distance = (inside + outside) / 2
        else:
            distance = inside + (outside - inside) * below / (below - above)
    return inside


def _edge(
    likelihood: Likelihood, best: Optimum, inside: list[Evaluation], axis: int, sign: int
) -> Floats:
    """The position at one end of a bounded parameter's interval."""
    others = likelihood.smooth & (np.arange(len(best.position)) != axis)

    def outwards(start: Evaluation) -> Floats:
        origin, room = start.point, best.nll + PROFILE_CUTOFF - start.value
        limit = 1 - origin[axis] if sign > 0 else origin[axis]
        if limit == 0 or room <= 0 or not likelihood.smooth[axis]:
            return origin
        path = {0.0: origin}

        def rise(distance: float) -> float:
            # The others start on the line from the origin through the nearest point of the path.
            near = min(path, key=lambda tried: abs(tried - distance))
            point = origin + others * (path[near] - origin) * (distance / near if near else 0)
            point = point.clip(0, 1)
            point[axis] = origin[axis] + sign * distance
            value, path[distance] = by_gradient(likelihood.profile, point, others, 1e-8)
            return value - start.value

        return path[_crossing(rise, room, 0.1, limit, 1e-4)]

    edge = outwards(Evaluation(best.nll, best.position))
    beyond = max(inside, key=lambda tried: (sign * tried.point[axis], -tried.value))
    return outwards(beyond) if sign * beyond.point[axis] > sign * edge[axis] else edge


class _Regressions:
    """The intervals of alpha and the linear parameters, over all plausible bounded ones."""

    def __init__(
        self, likelihood: Likelihood, best: Optimum, edges: list[Floats], inside: list[Evaluation]
    ) -> None:
        self._likelihood, self._best = likelihood, best
        ranked = [point for _, point in sorted(inside, key=lambda tried: tried.value)]
        if not likelihood.smooth.all():  # only the points that the model chose are worth a try
            towards = edges + ranked[:: 1 + len(ranked) // 24]
        else:
            shares = [1 / 3, 2 / 3, 1] if len(edges) == 2 else [0.7]
            towards = [
                (1 - share) * best.position + share * edge for edge in edges for share in shares
            ]
            towards += ranked[:: 1 + len(ranked) // 22] if len(ranked) > 6 else []
        distinct = {tuple(point.round(6)): point for point in towards}
        distinct.pop(tuple(best.position.round(6)), None)
        self._probes = list(distinct.values())
        self._steps = np.ptp([best.position, *edges], axis=0).clip(1e-3) / 6
        self._solved_at = lru_cache(len(towards) + 12)(self._solve)  # every end tries the probes

    def furthest(self, index: int, sign: int) -> float:
        best = self._best
        at_best = self._reach(index, sign, best.position)
        if at_best == self._bound(index, sign) or not self._probes:
            return at_best
        half_width = abs(at_best - parameter(best.weights, index)) or 1.0

        def shortfall(position: Floats) -> float:
            """Negative where this position lets the parameter go further, in half-widths."""
            gain = sign * (self._reach(index, sign, position) - at_best) / half_width
            return max(-gain, -_FAR) if not np.isnan(gain) else 2.0

        tried = [
            Evaluation(0.0, best.position),
            *(Evaluation(shortfall(probe), probe) for probe in self._probes),
        ]
        outermost = lowest(tried)
        can_improve = outermost.value > -_FAR and self._likelihood.smooth.all()
        if can_improve and len(best.position) == 1:
            outermost = along_line(shortfall, tried, outermost, 5e-3 * max(1, -outermost.value))
        elif can_improve:
            outermost = by_simplex(shortfall, outermost, self._steps, 1e-2)
        return self._reach(index, sign, outermost.point) if outermost.value else at_best

    def _bound(self, index: int, sign: int) -> float:
        if (index, sign) == (0, -1):  # alpha stops at zero
            return 0.0
        return (self._likelihood.high if sign > 0 else self._likelihood.low)[index]

    def _solve(self, place: tuple[float, ...]) -> tuple:
        likelihood, position = self._likelihood, np.array(place)
        nll, weights = likelihood.solve(position, self._best.weights.copy())
        searched = likelihood.searched(position)
        regressors, lapse = likelihood.regressors(searched), likelihood.model._lapse(searched)
        hessian = score(regressors, likelihood.outcome, likelihood.no_offset, weights, lapse)[2]
        curvatures = np.maximum(hessian.diagonal(), 1e-6 * (regressors**2).sum(axis=1))
        return nll, weights, regressors, lapse, np.where(curvatures > 0, curvatures, 1.0)

    def _reach(self, index: int, sign: int, position: Floats) -> float:
        """One end with the bounded parameters held; NaN if they alone reach the cutoff."""
        nll, weights, regressors, lapse, curvatures = self._solved_at(tuple(position))
        centre, outcome = parameter(weights, index), self._likelihood.outcome
        if (room := self._best.nll + PROFILE_CUTOFF - nll) <= 0:
            return np.nan
        kept = np.arange(len(weights)) != index
        rest, fitted = regressors[kept], weights[kept]

        def rise(distance: float) -> float:
            value = centre + sign * distance
            if index == 0:
                start = fitted * min(value / centre, 2)
                return solve_freely(rest, outcome, value * regressors[0], start, lapse) - nll
            rest[0] = regressors[0] + value * regressors[index]
            return self._likelihood.regress(rest, fitted.copy(), lapse, index) - nll

        # Twice the distance at which the cutoff would be reached if nothing else were refitted.
        step = 2 * sqrt(2 * room / curvatures[index]) / (weights[0] if index else 1)
        bound = self._bound(index, sign)
        limit = min(abs(bound - centre), _ENDLESS * step)
        distance = _crossing(rise, room, step, limit, 1e-9) if limit else 0.0
        return centre + sign * distance if distance < limit else bound
