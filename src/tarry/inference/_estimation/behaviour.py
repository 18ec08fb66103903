"""What subjects did in each cell of a design, with no model of their choices.

Each subject gives one mean for each cell and kind of patch. The kind is a further factor in the
regression of those means, and is averaged out, so no cell gains from having had richer patches.
"""

import numpy as np
import pandas as pd

from tarry._arrays import Codes, Floats
from tarry._phrases import listed
from tarry.decisions._harvests import harvests_of
from tarry.inference._estimation.coordinates import Scale
from tarry.inference._estimation.designs import Design
from tarry.inference._estimation.formulas import MOST_TERMS
from tarry.inference._estimation.model_frame import ModelFrame
from tarry.inference._estimation.reference_grid import ReferenceGrid
from tarry.inference._estimation.regression import CR2Covariance, Regression
from tarry.inference._evidence.overharvesting import stays_and_optima

_MOST_KINDS, _RICHNESS_BINS = 10, 5
# The correlation that is assumed between a subject's means. It only sets their weights, and only
# where subjects have different cells; the errors do not rely on it.
_CORRELATION = 0.9


class Behaviour:
    """``grids`` has each outcome that could be tested, and ``notes`` says what was done and why."""

    def __init__(self, frame: ModelFrame) -> None:
        self.notes: list[str] = []
        self.design = self._design_by_patch(frame)
        visits = self._visits(frame.table)
        rows = visits.index.to_numpy()
        kind, richness = _kinds(frame.table.iloc[rows])
        settings = [variable.values[rows] for variable in self.design.variables]
        cells = visits.assign(row=rows, kind=kind, richness=richness)
        by_cell = cells.groupby([frame.subject[rows], kind, *settings])
        rows, means = by_cell["row"].first().to_numpy(), by_cell.mean()
        matrix = self.design.matrix(rows)
        mix = self._mix(matrix, means["kind"], means["richness"])

        self.grids = []
        for outcome in visits:
            values = means[outcome].set_axis(rows)
            if values.std() <= 1e-9 * values.abs().max():
                self.notes.append(f"The {outcome} never varies, so there is nothing to compare.")
                continue
            fitted = _regress(np.hstack([matrix, mix]), values, frame)
            of_design, of_mix = np.split(fitted.back_transform, [matrix.shape[1]])
            adjusted = values - mix @ of_mix @ fitted.coefficients  # less what their kinds add
            regression = fitted._replace(back_transform=of_design)
            self.grids.append(ReferenceGrid(str(outcome), self.design, regression, adjusted))

    def _design_by_patch(self, frame: ModelFrame) -> Design:
        """The formula's terms, less any that has no single value for a patch."""
        harvests = harvests_of(frame.table)
        changing = {
            expression
            for expression, variable in frame.variables.items()
            if not harvests.is_per_patch(pd.Series(variable.values))
        }
        if changing:
            names = listed(sorted(expression.text for expression in changing))
            self.notes.append(f"Stays are not compared by {names}, which changes within a patch.")
        return frame.design([term for term in frame.terms if changing.isdisjoint(term)])

    def _visits(self, table: pd.DataFrame) -> pd.DataFrame:
        names = [variable.name for variable in self.design.variables]
        by = [name for name in names if name in table and table[name].nunique() <= MOST_TERMS]
        visits, why_no_optimum = stays_and_optima(table, by)
        if why_no_optimum:
            self.notes.append(f"The leaving rate and the excess are not given. {why_no_optimum}")
            return visits
        return visits.assign(excess=visits["stay"] - visits["optimal"]).drop(columns="optimal")

    def _mix(self, matrix: Floats, kind: pd.Series, richness: pd.Series) -> Floats:
        """Columns for the kinds of patch, which are zero for an equal mix of them."""
        dummies = pd.get_dummies(kind).to_numpy(float)
        mix = dummies[:, 1:] - 1 / dummies.shape[1]
        if richness.any():
            mix = np.column_stack([mix, richness])
        both = np.hstack([matrix, mix])
        if np.linalg.matrix_rank(both / np.linalg.norm(both, axis=0), 1e-7) < both.shape[1]:
            names = {variable.name for variable in self.design.variables}
            if names.isdisjoint({"patch_type", "initial_reward"}):
                self.notes.append(
                    "The kind of patch goes together with the formula's columns, so it cannot be "
                    "held equal, and the comparisons of behaviour include its effect."
                )
            return mix[:, :0]
        if dummies.shape[1] > 1:
            self.notes.append(
                f"Behaviour is averaged over {dummies.shape[1]} kinds of patch, which count "
                "equally in every cell."
            )
        return mix


def _kinds(patches: pd.DataFrame) -> tuple[Codes, Floats]:
    """Each patch's kind, and how much richer it is than its kind's average."""
    keys = []
    if "patch_type" in patches and patches["patch_type"].nunique() <= _MOST_KINDS:
        keys.append(pd.factorize(patches["patch_type"], use_na_sentinel=False)[0])
    if "initial_reward" in patches:
        start = patches["initial_reward"].fillna(patches["reward"])
    elif keys:  # the type says all that was set, and a first reward only adds noise
        start = pd.Series(0.0, patches.index)
    else:
        start = patches["reward"]
    if start.nunique() <= _MOST_KINDS:
        keys.append(start.to_numpy())
    elif not keys:
        keys.append(pd.qcut(start, _RICHNESS_BINS, labels=False, duplicates="drop").to_numpy())
    kinds = start.groupby(keys)
    richness = (start - kinds.transform("mean")).where(kinds.transform("nunique") > 1, 0.0)
    return kinds.ngroup().to_numpy(), richness.to_numpy()


def _regress(matrix: Floats, values: pd.Series, frame: ModelFrame) -> Regression:
    """Generalised least squares, with a random intercept for each subject."""
    subject = frame.subject[values.index]  # each value has a row of the table that it stands for
    both = pd.DataFrame(np.column_stack([matrix, values]))
    sizes = np.bincount(subject)[subject, None]
    removed = 1 - np.sqrt((1 - _CORRELATION) / (1 - _CORRELATION + sizes * _CORRELATION))
    whitened = (both - removed * both.groupby(subject).transform("mean")).to_numpy()
    whitened = whitened / values.std()
    basis, triangle = np.linalg.qr(whitened[:, :-1])
    coefficients = basis.T @ whitened[:, -1]
    residuals = whitened[:, -1] - basis @ coefficients
    rows_by_subject = both.groupby(subject).indices.values()
    information = np.array([basis[rows].T @ basis[rows] for rows in rows_by_subject])
    scores = np.array([residuals[rows] @ basis[rows] for rows in rows_by_subject])
    groups = frame.groups[values.index[[rows[0] for rows in rows_by_subject]]]
    # A trace of a prior keeps rounding from passing for an effect where all subjects agree exactly.
    unit = np.eye(len(coefficients))
    errors = CR2Covariance(information, scores, (1 - 1e-12) * unit, unit, groups)
    return Regression(Scale(), np.linalg.inv(triangle), coefficients, errors)
