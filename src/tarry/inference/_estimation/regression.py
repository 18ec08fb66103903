"""Estimates and intervals from a fitted design, with subjects as the independent units."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from tarry._arrays import Codes, Floats
from tarry.inference._estimation.coordinates import Scale

_CLOSE = 0.02  # standard errors


class CR2Covariance:
    """Errors of coefficients from how much subjects disagree, not from an assumed population.

    This is the bias-reduced sandwich of Bell and McCaffrey. When subjects give equal information
    it is the t-test on their separate estimates: paired within subjects, and Welch's between them.

    ``information`` and ``scores`` are each subject's, under the assumed population, and
    ``assumed`` is the covariance that it implies. ``groups`` sorts the subjects into sets whose
    spreads may differ. ``curvature`` is the real one of the objective that was fitted.
    """

    def __init__(
        self, information: Floats, scores: Floats, assumed: Floats, curvature: Floats, groups: Codes
    ) -> None:
        self._root = root = np.linalg.cholesky(assumed)
        self._groups = groups
        self._leverage = root.T @ information @ root
        self._prior = np.eye(len(root)) - self._leverage.sum(axis=0)
        shares, axes = np.linalg.eigh(self._leverage)
        self._inflate = axes / np.sqrt((1 - shares).clip(1e-8))[:, None] @ axes.swapaxes(1, 2)
        response = np.linalg.solve(curvature, np.linalg.inv(root).T)
        #: How far each subject has moved the coefficients.
        self._influence = np.einsum("sij,sj->si", self._inflate, scores @ root) @ response.T
        self.matrix = self._influence.T @ self._influence + response @ self._prior @ response.T

    def from_prior(self, contrast: Floats) -> float:
        """The share of what is known of a contrast that the data did not give."""
        whitened = contrast @ self._root
        return whitened @ self._prior @ whitened / (whitened @ whitened)

    def df(self, contrast: Floats) -> float:
        """Satterthwaite's degrees of freedom for each group, combined as in Welch's test."""
        weights = self._inflate @ (contrast @ self._root)
        shared = np.einsum("sij,sj->si", self._leverage, weights)
        alone, overlap = (weights * shared).sum(axis=1), (shared**2).sum(axis=1)
        variances = np.bincount(self._groups, (self._influence @ contrast) ** 2)
        reciprocal = 0.0
        for group in np.flatnonzero(variances > 1e-9 * variances.sum()):
            members = self._groups == group
            a, b, c = alone[members], overlap[members], shared[members]
            squares = a @ a - 2 * a @ b + ((c.T @ c) ** 2).sum()
            group_df = max(1.0, (a - b).sum() ** 2 / max(squares, 1e-300))
            reciprocal += (variances[group] / variances.sum()) ** 2 / group_df
        return 1 / max(reciprocal, 1 / len(self._groups))


class Estimate(NamedTuple):
    estimate: float
    se: float
    df: float
    low: float
    high: float
    p_value: float

    @classmethod
    def from_t(cls, estimate: float, se: float, df: float) -> Self:
        """With the 95% interval and the two-sided p of Student's t."""
        half_width = stdtrit(df, 0.975) * se
        with np.errstate(divide="ignore", invalid="ignore"):
            p_value = 2 * stdtr(df, -np.abs(estimate) / se)
        return cls(estimate, se, df, estimate - half_width, estimate + half_width, p_value)


def t_test(values: pd.Series) -> Estimate:
    """The mean of one value for each subject."""
    return Estimate.from_t(values.mean(), np.float64(values.sem()), len(values) - 1)


class Regression(NamedTuple):
    """An outcome that is linear, on its ``scale``, in the columns of a design.

    Its methods take rows of that design, or differences of rows, and give 95% intervals.
    """

    scale: Scale
    back_transform: Floats  # from the coefficients that were fitted to those of the design
    coefficients: Floats
    errors: CR2Covariance

    def linear(self, row: Floats) -> Estimate:
        """A combination of the coefficients, left on the scale on which they were fitted."""
        contrast = row @ self.back_transform
        se = np.sqrt(contrast @ self.errors.matrix @ contrast)
        return Estimate.from_t(float(contrast @ self.coefficients), se, self.errors.df(contrast))

    def mean(self, row: Floats) -> Estimate:
        """The outcome at one row, in its own units."""
        centre, se, df, *ends, _ = self.linear(row)
        value, near, low, high = self.scale.value(np.array([centre, centre + se / 1000, *ends]))
        return Estimate(value, 1000 * (near - value), df, low, high, np.nan)

    def change(self, baseline: Floats, direction: Floats, step: float) -> Estimate:
        """The change in own units for each unit of ``direction``, over ``step`` of them.

        With a step of 0 it is the slope at the baseline.
        """
        on_scale = self.linear(direction)
        if self.scale.name == "own units":
            return on_scale
        pair = np.array([baseline, direction]) @ self.back_transform
        centre = (pair @ self.coefficients)[:, None]
        one_se = _ellipse(pair @ self.errors.matrix @ pair.T)
        step = step or 1e-4 / max(-on_scale.low, on_scale.high)

        def effect(points: Floats) -> Floats:
            start, slope = points
            return (self.scale.value(start + step * slope) - self.scale.value(start)) / step

        # The delta method: the effect's range close to the centre is proportional to its error.
        se = max(np.ptp(effect(centre + _CLOSE * one_se)) / (2 * _CLOSE), 1e-300)
        symmetric = Estimate.from_t(effect(centre)[0], se, on_scale.df)
        values = effect(centre + stdtrit(on_scale.df, 0.975) * one_se)
        p_value = on_scale.p_value
        if self.scale.name == "logit":
            # Near a bound, a large change of the logit can be one that no choice could show. So
            # the effect must also stand out from its error in own units.
            values = np.append(values, [symmetric.low, symmetric.high])
            p_value = max(p_value, symmetric.p_value)
        return symmetric._replace(low=values.min(), high=values.max(), p_value=p_value)


def _ellipse(covariance: Floats) -> Floats:
    """Points one standard error from zero. A function's range over them gives its interval."""
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    errors = np.sqrt(np.diag(covariance))
    lean = np.arccos(np.clip(covariance[0, 1] / errors.prod(), -1, 1))
    return errors[:, None] * np.cos([angles + lean, angles])
