"""The one hierarchical fit: any model, with a linear design for each of its parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from tarry._arrays import Codes, Floats, Mask
from tarry._errors import InputError
from tarry.inference._estimation.coordinates import Parameter, Part, Scale, SubjectLoss, scale_of
from tarry.inference._estimation.empirical_bayes import (
    Population,
    curvature,
    empirical_bayes,
    marginal_loss,
)
from tarry.inference._estimation.likelihood import best_values
from tarry.inference._estimation.regression import CR2Covariance, Regression
from tarry.inference._estimation.variables import FEWEST_SUBJECTS
from tarry.inference._estimation.warnings import TOO_FEW, UNVARYING
from tarry.inference._models.base import AnyModel
from tarry.inference._parallel import run_all

# Subjects at a bound have infinite logits, which would drag the mean and the spread with them. So
# a logit's coefficients have a normal prior around zero, and its spread has a ceiling.
LOGIT_MEAN_SD = 5.0
_MOST_LOGIT_SD = 2.5


class Sample:
    """A table's subjects, as a model sees them."""

    def __init__(self, table: pd.DataFrame, model: AnyModel, window: int | None) -> None:
        everyone = model._subjects(table, window)
        conditions = tuple(sorted({name for history in everyone for name in history.conditions}))
        if any(history.conditions != conditions for history in everyone):
            everyone = [history.with_conditions(conditions) for history in everyone]
        self.model = model
        self.histories = [history for history in everyone if history.counted.any()]
        self.first_rows = [history.rows[0] for history in self.histories]
        self.subjects = np.array([history.subject for history in self.histories], object)
        #: False where choices hardly vary, and so fix no parameter.
        self.included = _choices_vary(model, self.histories)
        if self.included.sum() < FEWEST_SUBJECTS:
            raise InputError(
                f"Too few subjects: fitting them together needs at least {FEWEST_SUBJECTS} "
                f"subjects whose choices vary, but the table has {self.included.sum()}."
            )
        kinds = model._kinds(conditions)
        self.scales = {
            name: scale_of(kinds[name]) for name in kinds if name not in model._discontinuous
        }


def _choices_vary(model: AnyModel, histories: list[Any]) -> Mask:
    """False if a choice is never made, or a few times at a tenth of the usual subject's rate."""
    codes = [{caution.code for caution in model._cautions(history)} for history in histories]
    never = np.array([bool(raised & UNVARYING) for raised in codes], bool)
    few = np.array([bool(raised & TOO_FEW) for raised in codes], bool)
    shares = [model._outcomes(history)[history.counted].mean() for history in histories]
    rarer_share = 0.5 - (pd.Series(shares, dtype=float) - 0.5).abs()
    seldom = (rarer_share < rarer_share.median() / 10).to_numpy()
    return ~(never | (few & seldom))


class Hierarchy:
    """A mixed model of the parameters, each with a design matrix whose first column is all ones.

    A subject's *coordinates* are its own intercept and slopes for every parameter, end to end. They
    are normal around a linear function of the population's *coefficients*, the fixed effects.
    """

    def __init__(self, sample: Sample, designs: Mapping[str, Floats], n_jobs: int | None) -> None:
        self.sample, model, histories = sample, sample.model, sample.histories
        self.random_effects = {
            name: _RandomEffects(matrix, histories) for name, matrix in designs.items()
        }
        blocks = self.random_effects.values()
        n_coordinates, n_coefficients = np.array([block.design.shape[1:] for block in blocks]).T

        # Start from separate fits. Subjects lend different parts in turn, to cover the design.
        columns = np.hstack(list(designs.values()))
        parts = [_split(model, history, columns[history.rows]) for history in histories]
        jobs = [(model, of_subject[i % len(of_subject)]) for i, of_subject in enumerate(parts)]
        separate = pd.DataFrame(run_all(best_values, jobs, n_jobs))
        centre, sd = _starting_population(sample.scales, separate[sample.included])
        ends = n_coordinates.cumsum()
        start = np.zeros(ends[-1])
        start[ends - n_coordinates] = centre  # the intercepts; every slope starts at zero

        parameters = [
            Parameter(name, sample.scales[name], slice(end - size, end), 1e-6 * typical)
            for name, size, end, typical in zip(designs, n_coordinates, ends, sd, strict=True)
        ]
        self.subjects = [
            self._subject_loss(of_subject, separate.iloc[number], parameters, start)
            for number, of_subject in enumerate(parts)
        ]
        is_logit = np.array([scale.name == "logit" for scale in sample.scales.values()])
        precision = np.where(is_logit, LOGIT_MEAN_SD**-2, 1e-10 / sd**2)
        self.population = population = Population(
            design=np.array(list(map(block_diag, *(block.design for block in blocks)))),
            included=sample.included,
            prior_precision=precision.repeat(n_coefficients),
            max_variance=np.where(is_logit, _MOST_LOGIT_SD**2, np.inf).repeat(n_coordinates),
        )
        owners = np.repeat(list(designs), n_coefficients)
        _check_identified(self.subjects, population, start, owners)
        self.posterior = empirical_bayes(
            self.subjects, population, start, sd.repeat(n_coordinates), n_jobs
        )

        whitening = block_diag(*(block.whitening for block in blocks))
        #: For each parameter, from the posterior's coefficients to those of its design.
        self.back_transforms = np.split(whitening, n_coefficients.cumsum()[:-1])
        # The BIC's parameters are the population's means and variances, and its units are subjects.
        penalty = (n_coefficients.sum() + n_coordinates.sum()) * np.log(sample.included.sum())
        self.bic = 2 * marginal_loss(population, self.posterior) + penalty

    def _subject_loss(
        self, histories: list[Any], separate: pd.Series, parameters: list[Parameter], start: Floats
    ) -> SubjectLoss:
        # A parameter in which the likelihood jumps has no slope, so each subject keeps its own.
        model = self.sample.model
        model = model.fixed(**{name: separate[name] for name in model._discontinuous})
        parts = []
        for history in histories:
            rows = [block.rows[history.rows] for block in self.random_effects.values()]
            parts.append(Part(model, history, parameters, rows))
            parts[-1].check(start)
        return SubjectLoss(parts)

    def fitted(self) -> list[tuple]:
        """A model, some of a subject's sessions, and the values of the parameters in them."""
        return [
            (part.model, part.history, part.values(mode))
            for subject, mode in zip(self.subjects, self.posterior.mode, strict=True)
            for part in subject.parts
        ]

    def regressions(self, groups: Codes, n_jobs: int | None) -> dict[str, Regression]:
        """Each parameter's, with robust errors. ``groups`` has a number for each row."""
        posterior = self.posterior
        errors = CR2Covariance(
            posterior.information,
            posterior.scores,
            posterior.covariance,
            curvature(self.subjects, self.population, posterior, n_jobs),
            groups[self.sample.first_rows],
        )
        return {
            name: Regression(scale, self.back_transforms[i], posterior.coefficients, errors)
            for i, (name, scale) in enumerate(self.sample.scales.items())
        }


def _check_identified(
    subjects: list[SubjectLoss], population: Population, point: Floats, owners: np.ndarray
) -> None:
    """Refuse a design whose effects the model can mimic with its other parameters."""
    intercepts = np.unique(owners, return_index=True)[1]
    if len(intercepts) == len(owners):
        return
    precision = np.array([subject.gaussian(point).precision for subject in subjects])
    total = (population.design.swapaxes(1, 2) @ precision @ population.design).sum(axis=0)
    sizes = np.sqrt(np.diag(total)).clip(1e-100)
    total /= np.outer(sizes, sizes)
    shares, directions = np.linalg.eigh(total)
    if shares[0] < 1e-9 < np.linalg.eigvalsh(total[np.ix_(intercepts, intercepts)])[0]:
        involved = dict.fromkeys(owners[np.abs(directions[:, 0]) > 0.01])
        raise InputError(
            f"The formulas are confounded with the model: some change of {' and '.join(involved)} "
            "alters no choice. Leave out any column that the model already uses, or that differs "
            "only where the parameter has no say."
        )


class _RandomEffects:
    """One parameter's design as two levels: each subject's own coordinates, and their means.

    A subject has a coordinate for each column that varies within subjects, unless it follows from
    earlier ones, as drug × age follows from drug. Both levels are made orthonormal, so that a fit
    depends on no column's units, and a subject's first coordinate is its average.
    """

    def __init__(self, matrix: Floats, histories: list[Any]) -> None:
        by_subject = [matrix[history.rows] for history in histories]
        triangles = [_triangle(rows) / len(rows) ** 0.5 for rows in by_subject]
        stacked = np.vstack(triangles) / len(triangles) ** 0.5
        sizes = np.linalg.norm(stacked, axis=0)
        triangles = [triangle / sizes for triangle in triangles]
        #: The columns for which each subject has a coordinate.
        self.within = [0]
        for column in range(1, matrix.shape[1]):
            if any(self._residual(triangle, column) > 1e-7 for triangle in triangles):
                self.within.append(column)
        self.whitening, within_whitening = _whitening(stacked), _whitening(stacked[:, self.within])
        #: From a subject's coordinates to the parameter, on each row of the table.
        self.rows = matrix[:, self.within] @ within_whitening
        projections = np.array([self._projection(triangle) for triangle in triangles])
        projections = projections * sizes / sizes[self.within, None]
        #: For each subject, from the coefficients to the mean of its coordinates.
        self.design = np.linalg.solve(within_whitening, projections) @ self.whitening

    def _projection(self, triangle: Floats) -> Any:
        """How one subject's columns follow from those for which it has coordinates."""
        weights = np.linalg.lstsq(triangle[:, self.within], triangle, rcond=1e-9)[0]
        weights[:, self.within] = np.eye(len(self.within))
        return weights

    def _residual(self, triangle: Floats, column: int) -> Any:
        """How much of a column that projection misses."""
        projected = triangle[:, self.within] @ self._projection(triangle)[:, column]
        return np.linalg.norm(projected - triangle[:, column])


def _triangle(matrix: Floats) -> Any:
    """A few rows with the same sums of products as the matrix's many."""
    return np.linalg.qr(matrix, mode="r")


def _whitening(matrix: Floats) -> Any:
    triangle = _triangle(matrix)
    return np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])


def _split(model: AnyModel, history: Any, columns: Floats) -> list[Any]:
    """A subject's sessions, in a history for each setting of what varies between them."""
    _, first, session = np.unique(history.session, return_index=True, return_inverse=True)
    steady = (columns == columns[first][session]).all(axis=0)
    settings = np.unique(columns[first][:, steady], axis=0, return_inverse=True)[1].ravel()
    if not settings.any():
        return [history]
    parts = [model._sessions(history, settings[session] == code) for code in pd.unique(settings)]
    return [part for part in parts if part.counted.any()]


def _starting_population(scales: dict[str, Scale], separate: pd.DataFrame) -> tuple[Floats, Floats]:
    """The median and spread of separate fits, which a few wild ones do not move."""
    starts = []
    for name, scale in scales.items():
        points = scale.coordinate(separate[name].to_numpy())
        if scale.name == "own units":
            points = points[points != 0] if points.any() else points  # 0: a condition never met
        centre = np.median(points)
        sd = max(np.median(np.abs(points - centre)), 0.1 * abs(centre)) or 1.0
        starts.append((centre, {"log": 0.5, "logit": 1.0}.get(scale.name, sd)))
    centres, sds = np.array(starts).T
    return centres, sds
