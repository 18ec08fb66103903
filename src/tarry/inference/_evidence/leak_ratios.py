"""The likelihood ratio of the Leaky MVT to the MVT, for the bootstrap's many thousands of runs.

The regressions are those of any fit, and only the search for κ differs. A least-squares step from
the MVT's fit estimates the gain at each κ of a grid, so that few of them need a regression.
"""

from functools import cache

import numpy as np

from tarry._arrays import Floats, Mask
from tarry._compiling import compiled
from tarry.inference._logistic import solve
from tarry.inference._models.memory import leak, quick_mean
from tarry.inference._models.rules import MODELS

_GRID = 21
_BETWEEN = 128  # the values of κ from each point of the grid to the next
_WORTH = 1.0  # a valley is searched if it may come this close to the best
_CLOSE_ENOUGH = 1e-3


def leak_ratios(
    reward: Floats, next_reward: Floats, first: Floats, stay: Floats, restart: Mask, start: Floats
) -> Floats:
    """Twice the gain in log likelihood for each run. ``start`` is near the MVT's weights."""
    return 2 * _gains(*np.atleast_2d(reward, next_reward, first, stay), restart, start, _kappas())


@cache
def _kappas() -> Floats:
    kind = MODELS["leaky"]._bounded["kappa"]
    return np.array([kind._value(at) for at in np.linspace(0, 1, (_GRID - 1) * _BETWEEN + 1)])


# Plain loops and inlining each spare Numba seconds of compiling.


@compiled
def _gains(
    reward: Floats,
    next_reward: Floats,
    first: Floats,
    stay: Floats,
    restart: Mask,
    start: Floats,
    kappas: Floats,
) -> Floats:
    gains, choices, known = np.zeros(len(stay)), np.zeros(len(restart)), np.empty_like(restart)
    for i in range(len(stay)):
        n = 0
        for t in range(len(restart)):
            known[t], choices[n] = not np.isnan(stay[i, t]), stay[i, t]
            n += known[t]
        means = quick_mean(reward[i]), quick_mean(first[i])
        run = reward[i], next_reward[i], first[i], restart, means, known, choices[:n]
        # At κ = 1 the Leaky MVT is the MVT, with a threshold of mean reward less mean cost.
        regressors, weights = _regressors(run, 1.0), start.copy()
        weights[1] = (start[0] * means[0] - start[1]) / means[1]
        null = solve(regressors, choices[:n], weights, 0.0)
        if null > 1e-6:
            guesses, starts = _screen(run, weights, kappas[::_BETWEEN])
            gains[i] = null - _search(run, kappas, null, guesses, starts)
    return gains


@compiled
def _regressors(run: tuple, kappa: float) -> Floats:
    """The leaky margin with no switch cost, and what the cost multiplies."""
    reward, next_reward, first, restart, means, known, stay = run
    regressors = np.empty((2, len(stay)))
    (rewards, switches), n = means, 0
    for t in range(len(known)):
        if restart[t]:
            rewards, switches = means
        rewards, switches = leak(rewards, reward[t], kappa), leak(switches, first[t], kappa)
        if known[t]:
            regressors[0, n], regressors[1, n] = next_reward[t] - rewards, switches
            n += 1
    return regressors


@compiled(fastmath={"contract"})
def _screen(run: tuple, weights: Floats, grid: Floats) -> tuple[Floats, Floats]:
    """At each point of the grid, the change in loss and the weights after one Newton step."""
    reward, next_reward, first, restart, means, known, stay = run
    # One array for all that the inner loop touches lets it take several values of κ at once.
    room, n, origin = np.zeros((8, _GRID - 1)), 0, 0.0
    for k in range(_GRID - 1):
        room[7, k] = grid[k]
    for t in range(len(known)):
        if restart[t]:
            for k in range(_GRID - 1):
                room[5, k], room[6, k] = means
        paid, expected, switch, variance, target = reward[t], next_reward[t], first[t], 0.0, 0.0
        if known[t]:
            z = weights[0] * (expected - means[0]) + weights[1] * means[1]
            p = 1 / (1 + np.exp(-z))
            variance = p * (1 - p)
            target = variance * z + stay[n] - p
            origin += z * (target - variance * z / 2)
            n += 1
        for k in range(_GRID - 1):
            room[5, k] = average = leak(room[5, k], paid, room[7, k])
            room[6, k] = y = leak(room[6, k], switch, room[7, k])
            x = expected - average
            room[0, k] += variance * x * x
            room[1, k] += variance * x * y
            room[2, k] += variance * y * y
            room[3, k] += target * x
            room[4, k] += target * y
    changes, starts = np.zeros(_GRID), np.zeros((_GRID, 2))
    for k in range(_GRID - 1):
        xx, xy, yy, xt, yt = room[0, k], room[1, k], room[2, k], room[3, k], room[4, k]
        determinant = xx * yy - xy * xy
        if determinant > 1e-12 * xx * yy:
            starts[k, 0] = (yy * xt - xy * yt) / determinant
            starts[k, 1] = (xx * yt - xy * xt) / determinant
            changes[k] = origin - (starts[k, 0] * xt + starts[k, 1] * yt) / 2
    return changes, starts


@compiled(inline="always")
def _search(run: tuple, kappas: Floats, null: float, guesses: Floats, starts: Floats) -> float:
    """The least loss, found by going downhill from each valley of the guesses."""
    profile, best = np.full(_GRID, np.nan), null
    profile[-1] = null
    for valley in range(_GRID - 2, -1, -1):  # beside κ = 1, a guess is as good as exact
        sides = min(guesses[max(valley - 1, 0)], guesses[valley + 1])
        if guesses[valley] > min(sides, best - null + _WORTH):
            continue
        point, before = valley, -1
        while point != before:
            before = point
            for near in (before, max(before - 1, 0), min(before + 1, _GRID - 1)):
                if np.isnan(profile[near]):
                    regressors = _regressors(run, kappas[near * _BETWEEN])
                    profile[near] = solve(regressors, run[-1], starts[near], 0.0)
                if profile[near] < profile[point] - 1e-7:
                    point = near
        best = min(best, profile[point])
        if 0 < point < _GRID - 1 and profile[point] < best + _WORTH:
            best = min(best, _refine(run, kappas, profile, point, starts[point]))
    return best


@compiled(inline="always")
def _refine(run: tuple, kappas: Floats, profile: Floats, point: int, start: Floats) -> float:
    """The least of the profile between a point's two neighbours, by successive parabolas."""
    low, middle, high = (point - 1) * _BETWEEN, point * _BETWEEN, (point + 1) * _BETWEEN
    at_low, least, at_high = profile[point - 1], profile[point], profile[point + 1]
    for _ in range(8):
        down, up = (least - at_low) / (middle - low), (at_high - least) / (high - middle)
        bend = (up - down) / (high - low)
        if bend <= 0:
            break
        new = round((low + middle - down / bend) / 2)
        if bend * (new - middle) ** 2 < _CLOSE_ENOUGH:
            # A parabola through distant points can be wrong, so look nearby before trusting it.
            if min(middle - low, high - middle) <= _BETWEEN // 4:
                break
            new = middle + _BETWEEN // (8 if new > middle else -8)
        nll = solve(_regressors(run, kappas[new]), run[-1], start, 0.0)
        if nll < least:
            middle, least, new, nll = new, nll, middle, least
        if new < middle:
            low, at_low = new, nll
        else:
            high, at_high = new, nll
    return least
