"""How often a planned experiment would find carry-over, in foragers whose thresholds drift."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from tarry._arguments import number
from tarry.foraging._task import Task, harvest, random_draws
from tarry.inference._evidence.carry_over.lags import Lags
from tarry.inference._evidence.carry_over.result import FOUND, slopes, verdict_of
from tarry.inference._evidence.carry_over.series import Series, Untestable
from tarry.inference._parallel import generator, run_all
from tarry.inference._simulation.power import check_effort, check_leaving_pays, design_sizes
from tarry.inference._simulation.simulate import session_lengths

_PAPERS_MEAN_START = 12.0
_WANDER_KEPT = 0.97  # from one harvest to the next
_HALVES = 499
_ROWS_AT_ONCE = 500_000


class _Forager(NamedTuple):
    weight: float
    alpha: float
    kappa: float
    drift: float


def carry_over_power(
    task: Task,
    *,
    weight: float = 0.37,
    alpha: float | None = None,
    kappa: float = 0.9,
    drift: float | None = None,
    decisions: int | Iterable[int],
    subjects: int | Iterable[int] = 1,
    simulations: int = 400,
    session_length: int = 100,
    seed: int,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """How often :func:`carry_over` would find the carry-over of a leak in a planned experiment.

    The supposed forager's threshold is the task's best one, plus ``weight`` times the running
    average's excess over it. See :doc:`/book/inference/design`.

    Parameters
    ----------
    task
        The planned task.
    weight
        The leak weight λ: 0 is the MVT, and 1 is the Leaky MVT.
    alpha
        How sharply choices follow the threshold. By default it is 0.35 in the paper's task, and in
        others it is scaled to the mean initial reward.
    kappa
        The memory of the running average.
    drift
        The SD with which the threshold differs between sessions, and also wanders within them. By
        default it is 1 in the paper's task, and is scaled likewise.
    decisions, subjects
        The decisions for each subject, and the number of subjects. Each may list several values.
    simulations
        The number of simulated experiments behind each rate.
    session_length
        The decisions in a session.
    seed, n_jobs, progress
        The random seed, the number of processes (-1 for all cores), and whether to show a bar.

    Returns
    -------
    DataFrame
        A row for each number of ``decisions`` and of ``subjects``. ``power`` is the share of
        experiments that find carry-over, and ``false_positive`` is that share with no leak. Their
        Monte Carlo errors are ``power_se`` and ``false_positive_se``. ``untestable`` is the share
        that cannot be tested, as with too few sessions or one kind of patch.

    Examples
    --------
    >>> plan = carry_over_power(Task(), decisions=[100, 9000], simulations=20, seed=0)
    >>> plan["untestable"].tolist(), bool(plan["power"][1] > 0.7)
    ([1.0, 0.0], True)
    """
    sizes, groups = design_sizes(decisions, subjects, simulations)
    check_effort(2 * simulations * sum(sizes) * sum(groups))
    check_leaving_pays(task)
    unit = float(np.mean(task.initial_rewards)) / _PAPERS_MEAN_START
    forager = _Forager(
        number("weight", weight, 0, 1),
        number("alpha", 0.35 / unit if alpha is None else alpha, 1e-9, 1e9),
        number("kappa", kappa, 0.01, 1),
        number("drift", unit if drift is None else drift, 0, 1e9),
    )
    designs = list(product(sizes, groups))
    jobs = [
        (task, supposed, session_lengths(size, session_length, group), group, simulations, seed)
        for (size, group), supposed in product(designs, [forager, forager._replace(weight=0)])
    ]
    rates = np.array(run_all(_rates, jobs, n_jobs, "Simulating" if progress else None))
    plan = pd.DataFrame(designs, columns=["decisions", "subjects"])
    for name, rate in {"power": rates[::2, 0], "false_positive": rates[1::2, 0]}.items():
        error = np.sqrt(rate * (1 - rate) / simulations)
        plan[name], plan[f"{name}_se"] = rate, error.clip(1 / simulations)
    return plan.assign(untestable=rates[::2, 1])


def _rates(
    task: Task, forager: _Forager, lengths: np.ndarray, group: int, simulations: int, seed: int
) -> tuple[float, float]:
    """The shares of experiments that find carry-over, and that cannot test for it."""
    rng = generator(seed, lengths.sum(), group, forager.weight)
    batch = max(1, _ROWS_AT_ONCE // (group * lengths.sum()))
    detected = untestable = 0
    for done in range(0, simulations, batch):
        shape = (min(batch, simulations - done), group * len(lengths), lengths.max())
        for starts, stays in zip(*_forage(task, forager, shape, rng), strict=True):
            try:
                lags = Lags(_series(starts, stays, lengths), rng, _HALVES)
                detected += verdict_of(*slopes(lags)) == FOUND
            except Untestable:
                untestable += 1
    return detected / simulations, untestable / simulations


def _forage(
    task: Task, forager: _Forager, shape: tuple[int, int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each harvest's initial reward and choice, by experiment, session and step."""
    size, best = shape[0] * shape[1], _best_rate(task)
    session_offset, wander = forager.drift * rng.standard_normal((2, size))
    average, level, left = np.full(size, best), np.zeros(size), np.ones(size, bool)
    starts, stays = np.zeros((size, shape[2])), np.empty((size, shape[2]), bool)
    for t in range(shape[2]):
        draws = random_draws(task, rng, (size,))
        level, reward = harvest(level, left, draws)
        starts[:, t] = np.where(left, draws.initial_reward, starts[:, t - 1])
        average += (1 - forager.kappa) * (reward - task.switch_cost * left - average)
        shock = forager.drift * np.sqrt(1 - _WANDER_KEPT**2) * rng.standard_normal(size)
        wander = _WANDER_KEPT * wander + shock
        threshold = best + session_offset + wander + forager.weight * (average - best)
        left = draws.choice_draw < expit(forager.alpha * (threshold - task.depletion * reward))
        stays[:, t] = ~left
    return starts.reshape(shape), stays.reshape(shape)


def _best_rate(task: Task) -> float:
    """The MVT's threshold, above which an average patch pays just what leaving costs."""
    from scipy.optimize import brentq  # slow to import, and fitting does not need it

    rewards = np.outer(task.initial_rewards, task.depletion ** np.arange(10_000))

    def surplus(rate: float) -> float:
        return (rewards - rate).clip(0).sum(axis=1).mean() - task.switch_cost

    return brentq(surplus, 0, rewards.max())


def _series(starts: np.ndarray, stays: np.ndarray, lengths: np.ndarray) -> Series:
    ends = np.resize(lengths, len(stays))[:, None] - 1
    step = np.arange(stays.shape[1])
    session, last = np.nonzero((~stays & (step < ends)) | (step == ends))
    harvests = np.where(np.diff(session, prepend=-1), last + 1.0, np.diff(last, prepend=0))
    stay = np.where(stays[session, last], np.nan, harvests)
    return Series.of(
        subject=session // len(lengths),
        session=session,
        condition=np.zeros_like(session),
        richness=starts[session, last],
        stay=stay,
        spent=harvests,
    )
