"""Everything that a results section needs, in one call."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tarry import inference
from tarry._arguments import random_seed, whole_number
from tarry._errors import InputError
from tarry.decisions._provenance import bin_width
from tarry.decisions._table import checked
from tarry.inference import MODELS, Checks, Model, Pooled
from tarry.inference._estimation.model_choice import models_with
from tarry.inference._estimation.model_frame import ModelFrame
from tarry.inference._estimation.study import Study
from tarry.inference._evidence.leak_test import MOST_DRAWS, bootstrap_fits
from tarry.inference._evidence.predictive import check_fits
from tarry.inference._evidence.regressors import signals
from tarry.inference._models.base import AnyModel
from tarry.inference._models.lookup import Models, resolve
from tarry.inference._models.rules import suited
from tarry.report import _stays
from tarry.report._findings import Findings
from tarry.report._folder import check_folder
from tarry.report._results import file_names, stacked, write_results
from tarry.report._summary import summary

DEFAULT_DRAWS = 199
MOST_ROWS_BOOTSTRAPPED = 200_000
_CHECKED_ROWS = 2_000_000
_ROWS_WORTH_PROCESSES = 10_000  # and ten times that for the two quick models
# The columns by which overharvesting.csv cannot be split: they are its own, or it is already.
_SUMMARY_COLUMNS = {
    *("group", "condition", "session", "patches", "cut_short", "harvests", "seconds", "measure"),
    *("leaving_rate", "reward_rate", "subjects", "actual", "optimal", "excess", "low", "high"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Findings):
    """What :func:`analyse` found. Printing it shows the summary.

    See :doc:`/book/guide/your-data`.

    Attributes
    ----------
    table
        The decision table that was analysed.
    contrasts, effects
        From :func:`~tarry.inference.contrasts` and :func:`~tarry.inference.effects`, or ``None``
        if no formula was given.
    overharvesting
        From :func:`~tarry.inference.overharvesting`, or ``None`` if the table has no times.
    carry_over
        From :func:`~tarry.inference.carry_over`.
    fits, comparison, regressors, checks
        From :func:`~tarry.inference.fit`, :func:`~tarry.inference.compare`,
        :func:`~tarry.inference.regressors` and :func:`~tarry.inference.predictive_checks`.
    leak_test, pooled
        From :func:`~tarry.inference.leak_test` and :func:`~tarry.inference.pool`, or ``None`` if
        they were not run.
    settings
        The options that were used, which the report prints.
    """

    @property
    def leak(self) -> str:
        """``"found"``, ``"not found"`` or ``"cannot be tested"``: the verdict on net carry-over."""
        return self.carry_over.verdict

    @property
    def verdict(self) -> list[str]:
        """The report's summary, a sentence or two at a time."""
        return [sentence for sentences in summary(self).values() for sentence in sentences]

    def __repr__(self) -> str:
        return "\n".join(self.verdict)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``report.html``, the tables and the figures, in place of an earlier run's.

        A file that you wrote or edited is never lost. If anything fails, the earlier run's files
        stay as they were. See :doc:`/book/guide/commands`.

        Parameters
        ----------
        folder
            Where to write. It is made if need be.
        """
        names = file_names(
            Path(folder),
            vary=self.effects is not None,
            bootstrap=self.leak_test is not None,
            pool=self.pooled is not None,
        )
        check_folder(Path(folder), names)
        for note in write_results(self, Path(folder)):
            print(note)


def analyse(
    table: pd.DataFrame,
    models: Models = ("mvt", "leaky"),
    *,
    window: int | None = None,
    bootstrap: int | None = None,
    folds: int = 5,
    pool: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    vary: str | Sequence[str] = (),
    richness: str | None = None,
    effects_model: str | Model | None = None,
) -> Analysis:
    """Describe the stays, compare conditions, test for carry-over, and fit and check the models.

    This is all that ``tarry fit`` does. See :doc:`/book/guide/your-data`.

    Parameters
    ----------
    table
        A decision table, or a DataFrame that :func:`~tarry.decisions.read_decisions` can read.
    models
        The models to fit, or ``"all"`` for every built-in one that suits the table.
    window
        Average only this many rewards, and drop as many choices at the start of each session.
    bootstrap
        Draws for :func:`~tarry.inference.leak_test`, which runs if both ``mvt`` and ``leaky`` are
        fitted. The default is 199, or none on a table of more than 200,000 rows.
    folds
        For cross-validation, which holds out whole sessions.
    pool
        Whether to add :func:`~tarry.inference.pool` for each model. With no ``vary``, this also
        compares the groups of a ``group`` column.
    seed
        For every random draw.
    n_jobs
        The number of workers, as in joblib.
    progress
        Whether to show progress bars.
    vary
        One formula or several, such as ``"~ drug * group"``; see :doc:`/book/guide/effects`.
    richness
        The column that says how rich each patch was made, for :func:`~tarry.inference.carry_over`.
    effects_model
        The model in which to fit the formulas, such as ``"mvt"`` or ``"mvt_lapse"``. By default it
        is chosen, with the effects included, among ``mvt``, ``leaky`` and the best of ``models``,
        each with and without lapses.

    Returns
    -------
    Analysis
        The tables and their summary, which ``save`` writes to a folder.

    Examples
    --------
    >>> from tarry.inference import simulate
    >>> forager = {"alpha": 1, "kappa": 0.9, "switch_cost": 18}
    >>> analysis = analyse(simulate("leaky", forager, seed=0), bootstrap=0)
    >>> analysis.leak, analysis.comparison.index[0]
    ('found', 'leaky')
    """
    table = checked(table)
    rules = resolve(suited(table) if models in ("all", ["all"]) else models, table)
    by_name = {model.name: model for model in rules}
    if bootstrap is None:
        bootstrap = DEFAULT_DRAWS if len(table) <= MOST_ROWS_BOOTSTRAPPED else 0
    # These are used late, and a slip should not cost the minutes before.
    whole_number("bootstrap", bootstrap, 0, MOST_DRAWS)
    random_seed(seed)
    formulas = [vary] if isinstance(vary, str) else list(vary)
    if pool and not formulas and "group" in table and table["group"].nunique() > 1:
        formulas = ["~ group"]
    if effects_model and not formulas:
        raise InputError("A model for the effects needs a formula: add --vary (vary= in Python).")
    if effects_model:
        resolve(effects_model, table)
    formula_sets = _formula_sets(formulas, rules, effects_model)
    frames = [ModelFrame(table, asked, "mvt", window) for asked in formula_sets]
    factors = _factors(table, frames)
    # A process takes seconds to start, which short work never earns back. Threads take none.
    threads, rows_worth_processes = n_jobs, _ROWS_WORTH_PROCESSES
    if set(by_name) <= {"mvt", "leaky"} and window is None:
        rows_worth_processes *= 10
    if n_jobs == -1 and len(table) <= rows_worth_processes:
        n_jobs = 1
    work: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress}

    carry_over = inference.carry_over(_in_blocks(table, factors), richness=richness, seed=seed)
    pooled = _pool_all(table, rules, window, n_jobs) if pool else None
    fits = inference.fit(table, rules, window=window, **work)
    if fits["nll"].isna().all():
        skipped = f" once each session's first {window} are left out" if window else ""
        raise InputError(f"There are no choices to fit{skipped}.")
    held_out = inference.cross_validate(table, rules, folds=folds, window=window, **work)
    fits.insert(fits.columns.get_loc("warning"), "cv_nll", held_out["cv_nll"])
    comparison = inference.compare(fits)
    ranked = [by_name[name] for name in comparison.index]
    studies = [
        Study(frame, _candidates(ranked, asked), effects_model, n_jobs)
        for frame, asked in zip(frames, formula_sets, strict=True)
    ]
    leak_test = None
    if bootstrap and {"mvt", "leaky"} <= set(by_name):
        pair, pair_fits = [MODELS["mvt"], MODELS["leaky"]], fits
        if any(by_name[model.name] is not model for model in pair):  # a user's own, by that name
            pair_fits = inference.fit(table, pair, window=window, intervals=False)
        workers = n_jobs if window else threads
        leak_test = bootstrap_fits(
            table, pair_fits, pair, bootstrap, window, seed, workers, progress
        )
    checks, stay_lengths = _check(table, fits, ranked, window, seed, work)
    settings = {
        "models": ", ".join(by_name),
        "vary": "; ".join(formulas) or "nothing",
        "window": window or "none",
        "bootstrap": 0 if leak_test is None else bootstrap,
        "folds": folds,
        "pool": pool,
        "seed": seed,
    }
    if richness:
        settings["richness"] = richness
    regressors = [inference.regressors(table, fits, rules)]
    for study in studies:
        regressors.append(signals(study.fitted, len(table)).add_prefix(f"{study.model.name}_vary_"))
    foragers = _stays.without_those_who_never_left(table)
    return Analysis(
        table=table.copy(deep=False),
        fits=fits,
        comparison=comparison,
        regressors=pd.concat(regressors, axis="columns"),
        checks=checks,
        leak_test=leak_test,
        pooled=pooled,
        settings=settings,
        carry_over=carry_over,
        effects=stacked([study.effects for study in studies]),
        overharvesting=_stays.overharvesting(foragers, factors),
        contrasts=stacked([study.contrasts for study in studies]),
        _stays=None if studies else _stays.by_kind_of_patch(foragers),
        _stay_lengths=stay_lengths,
        _studies=tuple(studies),
    )


def _formula_sets(
    formulas: list[str], models: list[Model], named: str | Model | None
) -> list[list[str]]:
    """The formulas are fitted together, unless no model has every parameter that they name."""
    if formulas and (named or models_with(models, formulas)):
        return [formulas]
    return [[formula] for formula in formulas]


def _factors(table: pd.DataFrame, frames: list[ModelFrame]) -> list[str]:
    """The formulas' columns that divide patches into a few sets."""
    asked = {variable.name for frame in frames for variable in frame.variables.values()}
    asked -= _SUMMARY_COLUMNS
    return [name for name in table if name in asked and _stays.is_patch_factor(table, name)]


def _in_blocks(table: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """Make conditions of factors that change within sessions, lest they pass for carry-over."""
    if table.groupby(["subject", "session"])[factors].nunique().le(1).all(axis=None):
        return table
    names = [name for name in ("condition", *factors) if name in table]
    blocks = table.groupby(names, dropna=False)
    return table.assign(condition=blocks.ngroup().astype(str))


def _candidates(ranked: list[Model], formulas: list[str]) -> list[AnyModel]:
    """Each candidate costs a hierarchical fit, so of the paper's rivals only the best is one."""
    best, *others = models_with(ranked, formulas) or ranked
    return [best, *(model for model in others if model.name in ("mvt", "leaky"))]


def _pool_all(
    table: pd.DataFrame, models: list[Model], window: int | None, n_jobs: int | None
) -> Pooled:
    each = [inference.pool(table, model, window=window, n_jobs=n_jobs) for model in models]
    return Pooled(*(pd.concat(frames, ignore_index=True) for frames in zip(*each, strict=True)))


def _check(
    table: pd.DataFrame,
    fits: pd.DataFrame,
    ranked: list[Model],
    window: int | None,
    seed: int,
    work: dict[str, Any],
) -> tuple[Checks, pd.DataFrame]:
    """Check the MVT, which is the reference, the Leaky MVT if it was fitted, and the winner."""
    by_name = {model.name: model for model in ranked}
    if "mvt" not in by_name:
        by_name["mvt"] = MODELS["mvt"]
        fits = pd.concat([fits, inference.fit(table, "mvt", window=window, intervals=False)])
    names = dict.fromkeys(["mvt", "leaky", ranked[0].name])
    shown = [by_name[name] for name in names if name in by_name]
    copies = min(20, _CHECKED_ROWS // len(table) + 1)
    checks, shares = check_fits(table, fits, shown, copies, seed, **work)
    return checks, shares.set_axis(shares.index * (bin_width(table) or 1)).rename_axis("stay")
