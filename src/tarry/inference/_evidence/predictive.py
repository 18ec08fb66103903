"""Predictive checks: does a fitted model, left to forage by itself, behave like the subject?"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from tarry._arguments import whole_number
from tarry._arrays import Floats, position_since
from tarry._errors import InputError
from tarry.decisions._table import checked
from tarry.inference._models.history import joined
from tarry.inference._models.lookup import Models, stored_fits
from tarry.inference._models.model import Model
from tarry.inference._parallel import generator, run_all
from tarry.inference._simulation.free_run import replays
from tarry.inference._simulation.schedule import Schedule, schedules

_REWARD_BINS = 10
_MOST_LEVELS = 5
_KEYS = ["subject", "source", "initial_reward"]
_TOTALS = ["n", "rewards", "leaves", "left_at"]


class Checks(NamedTuple):
    """The behaviour of the subjects, and of their fitted models when those forage by themselves.

    Both tables have rows for each ``subject``, ``source`` (``"data"`` or a model's name) and
    ``initial_reward``. A model's ``n`` is per simulated copy. See :doc:`/book/guide/models`.

    Attributes
    ----------
    hazard
        For each ``bin`` of rewards: the number ``n`` of choices, their mean ``reward``, and the
        share ``p_leave`` that were leaves.
    leaving_reward
        The number ``n`` of leaves, and the mean last ``reward`` before them.
    """

    hazard: pd.DataFrame
    leaving_reward: pd.DataFrame


def predictive_checks(
    table: pd.DataFrame,
    fits: pd.DataFrame,
    models: Models | None = None,
    *,
    copies: int = 20,
    seed: int,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Checks:
    """Let every fitted model forage on its subject's patches, and summarise it like the data.

    Patches are grouped by initial reward, or into thirds where there are more than five such
    values. See :doc:`/book/guide/models`.

    Parameters
    ----------
    table, fits
        A decision table, and the result of :func:`fit` on it.
    models
        The models to check. By default, all in ``fits``; your own must be passed here.
    copies
        The number of simulations of each fit.
    seed, n_jobs, progress
        The random seed, the number of processes (-1 for all cores), and whether to show a bar.

    Returns
    -------
    Checks
        Two tables, which :func:`tarry.plots.plot_checks` draws.

    Examples
    --------
    >>> from tarry.inference import fit, simulate
    >>> table = simulate("mvt", {"alpha": 1, "threshold": 4}, decisions=300, seed=0)
    >>> checks = predictive_checks(table, fit(table), seed=0)
    >>> list(checks.leaving_reward["source"].unique())
    ['data', 'mvt', 'leaky']
    """
    return check_fits(checked(table), fits, models, copies, seed, n_jobs, progress)[0]


def check_fits(
    table: pd.DataFrame,
    fits: pd.DataFrame,
    models: Models | None,
    copies: int,
    seed: int,
    n_jobs: int | None,
    progress: bool,
) -> tuple[Checks, pd.DataFrame]:
    """The checks, and from the same runs the share of stays of each length, for each source."""
    whole_number("copies", copies, 1, 10_000)
    checked_models, values, window = stored_fits(fits, models, table)
    with_choices = [
        schedule for schedule in schedules(table, window) if schedule.history.counted.any()
    ]
    subjects = [schedule.history for schedule in with_choices]
    if not subjects:
        raise InputError("There are no choices to check.")
    levels = _Bins(joined(subjects, "initial_reward")[joined(subjects, "first") > 0], 3)
    rewards = _Bins(joined(subjects, "reward")[joined(subjects, "counted")], _REWARD_BINS)
    jobs = []
    for schedule in with_choices:
        fitted = [(model, values[schedule.history.subject, model.name]) for model in checked_models]
        jobs.append((schedule, fitted, levels, rewards, copies, seed))
    results = run_all(_check_subject, jobs, n_jobs, "Checking" if progress else None)
    totals, counts = np.array([totals for totals, _ in results]), [counts for _, counts in results]
    sources = ["data", *(model.name for model in checked_models)]
    names = [history.subject for history in subjects]
    index = pd.MultiIndex.from_product(
        [names, sources, levels.centres, range(len(rewards.centres))], names=[*_KEYS, "bin"]
    )
    cells = pd.DataFrame(totals.reshape(len(index), -1), index, _TOTALS).query("n > 0")
    hazard = cells[["n"]].assign(
        reward=cells["rewards"] / cells["n"], p_leave=cells["leaves"] / cells["n"]
    )
    left = cells.groupby(_KEYS, sort=False).sum().query("leaves > 0")
    leaving = pd.DataFrame({"n": left["leaves"], "reward": left["left_at"] / left["leaves"]})
    length = np.concatenate([np.arange(len(by_length)) for by_length in counts])
    stays = pd.DataFrame(np.vstack(counts), columns=sources).groupby(length).sum()
    return Checks(hazard.reset_index(), leaving.reset_index()), (stays / stays.sum()).iloc[1:]


class _Bins:
    """Bins of about equal count, or a bin for each value where there are few."""

    def __init__(self, values: Floats, count: int) -> None:
        edges = np.unique(values)
        if len(edges) > max(count, _MOST_LEVELS):
            edges = np.unique(np.quantile(values, np.arange(count) / count, method="lower"))
        self._edges = edges[1:]
        index = self.index(values)
        self.centres = np.bincount(index, values) / np.bincount(index)

    def index(self, values: Floats) -> np.ndarray:
        return np.searchsorted(self._edges, values, side="right")


def _check_subject(
    schedule: Schedule,
    fitted: list[tuple[Model, Mapping[str, float]]],
    levels: _Bins,
    rewards: _Bins,
    copies: int,
    seed: int,
) -> tuple[Floats, Floats]:
    """Totals by source, initial reward and reward; and the count of stays by length and source."""
    history = schedule.history
    sources: list[Iterable] = [[(history, history.stay)]]
    for model, values in fitted:
        sources.append(replays(model, values, schedule, copies, generator(seed, history.subject)))
    totals = np.zeros((len(sources), len(levels.centres) * len(rewards.centres), len(_TOTALS)))
    counts = np.zeros((history.session_lengths.max() + 1, len(sources)))
    scored = position_since(history.restart) >= (history._window or 0)
    for source, batches in enumerate(sources):
        for run, stay in batches:
            counted = scored & ~np.isnan(stay)
            reward, left = run.reward[counted], 1 - stay[counted]
            cell = levels.index(run.initial_reward[counted]) * len(rewards.centres)
            cell += rewards.index(reward)
            addends = None, reward, left, left * reward  # in the order of _TOTALS
            for total, addend in zip(totals[source].T, addends, strict=True):
                total += np.bincount(cell, addend, len(total))
            counts[:, source] += np.bincount(run.count[counted].astype(int), left, len(counts))
    totals[1:] /= copies
    return totals, counts
