"""What a study found: first in the subjects' behaviour, then in the parameters of a model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from tarry._errors import InputError
from tarry._phrases import listed, quoted
from tarry.decisions._harvests import stay_unit
from tarry.inference._estimation.behaviour import Behaviour
from tarry.inference._estimation.effects import coefficient_table, effects_table
from tarry.inference._estimation.model_choice import FittedModel, fit_candidates
from tarry.inference._estimation.model_frame import ModelFrame
from tarry.inference._estimation.reference_grid import (
    INTERACTION_COLUMNS,
    ReferenceGrid,
    contrasts_table,
)
from tarry.inference._models.base import AnyModel
from tarry.inference._models.lookup import Models, look_up
from tarry.inference._models.model import Model

DEFAULT_MODELS = ("mvt", "leaky")
_CLOSE_BIC = 6  # a larger gap is strong evidence, on Kass and Raftery's scale
_FEW_VALUES = 6
_CELL_COLUMNS = ["along", "estimate", "se", "df", "low", "high"]


def contrasts(
    table: pd.DataFrame,
    formulas: str | Sequence[str],
    model: Models | None = DEFAULT_MODELS,
    *,
    window: int | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Compare every pair of levels, in the subjects' behaviour and in a model's parameters.

    Subjects are the independent units, and kinds of patch have the same weights in every cell. See
    :doc:`/book/guide/effects`.

    Parameters
    ----------
    table
        A decision table, or the table of trials that the model takes.
    formulas
        One or several, such as ``"~ drug * group"``. Parameters on the left of the tilde, as in
        ``"threshold ~ drug"``, are the only ones that may vary.
    model
        A model or its name, which is used as it is. From a list of them, the best is chosen with
        the effects included, with or without lapses. ``None`` compares only behaviour.
    window
        The number of rewards that a running average spans, as in :func:`fit`.
    n_jobs
        The number of processes, as in joblib.

    Returns
    -------
    pandas.DataFrame
        A row for each comparison. The ``outcome`` is ``stay``, ``leaving_rate``, ``excess`` or a
        parameter. The ``estimate`` is that of a ``column``'s ``level`` minus that of ``versus``, or
        a covariate's slope, with ``se``, ``df``, a 95% interval (``low``, ``high``) and
        ``p_value``. ``at`` is empty for the average over the other columns; under an interaction
        there are also rows such as ``group=lesion``. ``attrs["model"]`` names the model, and
        ``attrs["notes"]`` says how the design was read.

    Examples
    --------
    >>> from tarry.inference import simulate
    >>> truth = pd.DataFrame({"alpha": 1, "threshold": [4, 6]})
    >>> table = simulate("mvt", truth, subjects=6, decisions=400, seed=0)
    >>> table["lesion"] = np.repeat(["no", "yes"], 6 * 400)
    >>> result = contrasts(table, "~ lesion", "mvt").set_index("outcome")
    >>> result.loc[["stay", "threshold"], ["level", "versus", "estimate"]].round()
              level versus  estimate
    outcome
    stay        yes     no      -1.0
    threshold   yes     no       2.0
    """
    return Study(ModelFrame(table, formulas, model or "mvt", window), model, None, n_jobs).contrasts


def cell_means(
    table: pd.DataFrame,
    formulas: str | Sequence[str],
    model: Models | None = DEFAULT_MODELS,
    *,
    window: int | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Estimate each cell of a design, which :func:`contrasts` compares.

    See :doc:`/book/guide/effects`.

    Parameters
    ----------
    table, formulas, model, window, n_jobs
        As for :func:`contrasts`.

    Returns
    -------
    pandas.DataFrame
        A row for each ``outcome`` and cell, with a column for each factor and covariate, and the
        ``estimate`` with ``se``, ``df`` and a 95% interval (``low``, ``high``). Covariates are at
        their means, except the one named in ``along``, which takes nine values across its range.
    """
    return Study(ModelFrame(table, formulas, model or "mvt", window), model, None, n_jobs).cells


class Study:
    """All that a report shows of a design. It uses the ``named`` model, or the best of ``models``.

    The tables are those of the public functions.
    """

    def __init__(
        self,
        frame: ModelFrame,
        models: Models | None,
        named: str | AnyModel | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._frame, self.subjects, self.left_out = frame, frame.subjects, frame.left_out
        self.variables, self.notes = list(frame.variables.values()), _notes(frame)
        self.chosen, self.stay_unit = not named, stay_unit(frame.table)

        asked = named or models
        self._fits = fits = fit_candidates(frame, asked, n_jobs) if asked else []
        if named and models:
            with suppress(InputError):  # no rival can be fitted
                rivals = fit_candidates(frame, look_up(models), n_jobs)
                fits += [rival for rival in rivals if rival.model.name != self.model.name]

        self._grids = []
        if not fits or isinstance(self.model, Model):  # other tasks have no patches
            try:
                behaviour = Behaviour(frame)
                self._grids += behaviour.grids
                self.notes += behaviour.notes
            except InputError as error:
                if not fits:
                    raise
                self.notes.append(f"Behaviour is not compared. {error}")
        if fits:
            self._grids += _parameter_grids(fits[0])
        self.contrasts = contrasts_table(self._grids)
        self.contrasts.attrs = {"model": self.model.name if fits else None, "notes": self.notes}

    @property
    def model(self) -> AnyModel:
        return self._fits[0].model

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        return coefficient_table(self._fits[0])

    @property
    def effects(self) -> pd.DataFrame:
        return effects_table(self.coefficients, self._frame)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """Whether a contrast differs ``by`` another column."""
        rows = [row for grid in self._grids for row in grid.interactions()]
        return pd.DataFrame(rows, columns=INTERACTION_COLUMNS)

    @cached_property
    def cells(self) -> pd.DataFrame:
        cells = pd.DataFrame([row for grid in self._grids for row in grid.cells()])
        places = [variable.heading for variable in self.variables if variable.heading in cells]
        cells = cells.reindex(columns=["outcome", *dict.fromkeys(places), *_CELL_COLUMNS])
        cells.attrs = self.contrasts.attrs
        return cells

    @cached_property
    def by_subject(self) -> pd.DataFrame:
        """Each subject's ``value`` of each outcome in each of its cells."""
        tables = [pd.DataFrame(columns=["outcome", "subject"])]
        for grid in self._grids:
            rows = grid.values.index
            keys = {"outcome": grid.outcome, "subject": self._frame.table["subject"].array[rows]}
            keys |= {variable.heading: variable.labels[rows] for variable in grid.design.variables}
            values = pd.DataFrame(keys).assign(value=grid.values.to_numpy())
            tables.append(values.groupby(list(keys), sort=False, as_index=False).mean())
        return pd.concat(tables, ignore_index=True)

    @property
    def ranking(self) -> pd.DataFrame:
        """The ``bic`` of each ``model`` that was fitted, best first."""
        scores = pd.DataFrame([{"model": fit.model.name, "bic": fit.bic} for fit in self._fits])
        return scores.sort_values("bic", ignore_index=True)

    @cached_property
    def alternatives(self) -> dict[str, pd.DataFrame]:
        """The contrasts of close rivals that conclude otherwise."""
        limit = self.ranking["bic"].min() + _CLOSE_BIC
        close = [fit for fit in self._fits if fit.bic < limit or fit.model is self.model]
        tables = {fit.model.name: contrasts_table(_parameter_grids(fit)) for fit in close}
        conclusion = significant(tables[self.model.name])
        return {name: table for name, table in tables.items() if significant(table) != conclusion}

    @property
    def fitted(self) -> list[tuple]:
        """A model, some of a subject's sessions by their rows in the given table, and values."""
        return [
            (model, replace(history, rows=self._frame.rows[history.rows]), values)
            for model, history, values in self._fits[0].hierarchy.fitted()
        ]


def _parameter_grids(fitted: FittedModel) -> list[ReferenceGrid]:
    grids, parts = [], fitted.hierarchy.fitted()
    for name, design in fitted.designs.items():
        if design.variables:
            by_part = [pd.Series(values[name], history.rows) for _, history, values in parts]
            grids.append(ReferenceGrid(name, design, fitted.regressions[name], pd.concat(by_part)))
    return grids


def significant(contrasts: pd.DataFrame) -> set[tuple]:
    """The contrasts with p < 0.05, each as its outcome, its labels, and whether it is positive."""
    return {
        (row.outcome, row.column, row.level, row.versus, row["at"], row.estimate > 0)
        for _, row in contrasts[contrasts["p_value"] < 0.05].iterrows()
    }


def _notes(frame: ModelFrame) -> list[str]:
    """What a user should know of how the design was read."""
    notes, table = [], frame.table
    # Sessions that are numbered are taken in that order, and others as they come in the table.
    session = pd.to_numeric(table["session"], errors="coerce")
    order = np.argsort(session.to_numpy() if session.notna().all() else table.index, kind="stable")
    for variable in frame.variables.values():
        name, distinct = variable.name, variable.distinct
        if name in table and not variable.levels and len(distinct) <= _FEW_VALUES:
            notes.append(
                f"{quoted(name)} was taken as a number, with the values "
                f"{', '.join(f'{value:g}' for value in distinct)}, so its effect is a slope. "
                f"If those numbers are codes for categories, write C({name})."
            )
        if variable.levels and variable.within:
            labels = pd.Series(variable.labels[order]).groupby(frame.subject[order])
            orders = {tuple(met[met != met.shift()]) for _, met in labels if met.nunique() > 1}
            if len(orders) == 1 and len(sequence := orders.pop()) == len(variable.levels):
                notes.append(
                    f"{quoted(name)} comes in the same order for every subject ({listed(sequence)})"
                    ", so its effect cannot be told from that of practice or fatigue."
                )
    return notes
