"""Empirical Bayes for subjects whose coordinates are normal around a linear prediction.

Each subject's likelihood is replaced by a Gaussian around its current estimate. The population is
fitted to those Gaussians, each subject moves towards its posterior mode, and the two alternate.
Throughout, ``between`` is the variance of each coordinate between subjects.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarry._arrays import Floats, Mask
from tarry.inference._estimation.coordinates import Gaussian, SubjectLoss
from tarry.inference._parallel import run_all

_WARM_UP = 4
_MOST_ROUNDS = 150
_STEP = 0.01  # of the spread between subjects
_SETTLED = 5e-3  # standard errors, and up to ten times that in a slow fit


class Population(NamedTuple):
    """What is assumed of the subjects: each is centred on ``design[subject] @ coefficients``."""

    design: Floats  # subjects × coordinates × coefficients
    included: Mask  # the others are estimated, but tell the population nothing
    prior_precision: Floats  # of each coefficient, around zero
    max_variance: Floats


class Posterior(NamedTuple):
    mode: Floats  # subjects × coordinates
    variance: Floats
    coefficients: Floats
    covariance: Floats
    population_variance: Floats  # the variance between subjects
    information: Floats  # on the coefficients, from each subject
    scores: Floats  # each subject's share of the gradient in them
    gaussians: Sequence[Gaussian] = ()  # each subject's likelihood near its mode
    converged: bool = True


def empirical_bayes(
    subjects: Sequence[SubjectLoss],
    population: Population,
    centre: Floats,
    scale: Floats,
    n_jobs: int | None,
) -> Posterior:
    """Start everyone at ``centre`` ± ``scale``."""
    points = np.tile(centre, (len(subjects), 1))
    means, between = points.copy(), scale**2
    coefficients = np.zeros(population.design.shape[2])
    local = run_all(SubjectLoss.gaussian, list(zip(subjects, points, strict=True)), n_jobs)
    for round_ in range(_MOST_ROUNDS):
        _, precision, shift = map(np.array, zip(*local, strict=True))
        # Later rounds take shorter steps, which settles subjects who swing between two modes.
        damping = min(1.0, 15 / (round_ + 1))
        if round_ >= _WARM_UP:
            for _ in range(10):
                posterior = _fit_population(precision, shift, population, between)
                between = between + damping * (posterior.population_variance - between)
            errors = np.sqrt(np.diag(posterior.covariance))
            moved = np.abs(posterior.coefficients - coefficients) / errors
            unsettled = np.abs(posterior.mode - points) / np.sqrt(posterior.variance)
            if max(moved.max(), np.median(unsettled.max(axis=1))) < _SETTLED / damping:
                return posterior._replace(mode=points, population_variance=between, gaussians=local)
            coefficients = coefficients + damping * (posterior.coefficients - coefficients)
            means = population.design @ coefficients
        weighted_means = (shift + means / between)[..., None]
        modes = np.linalg.solve(precision + np.diag(1 / between), weighted_means)[..., 0]
        steps = damping * (modes - points)
        steps /= np.maximum(1, np.abs(steps / scale).max(axis=1, keepdims=True) / 2)
        jobs = [(*job, between) for job in zip(subjects, points, steps, local, means, strict=True)]
        moved_to, local = zip(*run_all(_line_search, jobs, n_jobs), strict=True)  # type: ignore[assignment]
        points = np.array(moved_to)
    return posterior._replace(
        mode=points, population_variance=between, gaussians=local, converged=False
    )


def curvature(
    subjects: Sequence[SubjectLoss],
    population: Population,
    posterior: Posterior,
    n_jobs: int | None,
) -> Floats:
    """The real curvature of the fit in its coefficients.

    It is flatter than the Gaussians' where a parameter is barely pinned down.
    """
    sd = np.sqrt(posterior.population_variance)
    jobs = [(*job, sd) for job in zip(subjects, posterior.mode, posterior.gaussians, strict=True)]
    design = population.design / sd[:, None]
    each = design.swapaxes(1, 2) @ np.array(run_all(_reliability, jobs, n_jobs)) @ design
    return each[population.included].sum(axis=0) + np.diag(population.prior_precision)


def marginal_loss(population: Population, posterior: Posterior) -> float:
    """The negative log likelihood with each subject integrated out, by Laplace's method."""
    losses, precision, _ = map(np.array, zip(*posterior.gaussians, strict=True))
    residuals = posterior.mode - population.design @ posterior.coefficients
    between = posterior.population_variance
    log_determinant = np.linalg.slogdet(np.eye(len(between)) + between * precision)[1]
    by_subject = losses + ((residuals**2 / between).sum(axis=1) + log_determinant) / 2
    return by_subject[population.included].sum()


def _reliability(subject: SubjectLoss, mode: Floats, at_mode: Gaussian, sd: Floats) -> Floats:
    """The share of a move of the population's mean that a subject's mode would not follow."""
    points = mode + np.vstack([np.zeros_like(sd), np.diag(_STEP * sd)])
    near = [at_mode, *map(subject.gaussian, points[1:])]
    gradients = [local.precision @ at - local.shift for local, at in zip(near, points, strict=True)]
    slopes = np.array(gradients) * sd
    hessian = (slopes[1:] - slopes[0]) / _STEP
    sizes, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    sizes = sizes.clip(-0.5)  # a subject between two modes must not outweigh all the others
    return axes * (sizes / (1 + sizes)) @ axes.T


def _fit_population(
    precision: Floats, shift: Floats, population: Population, between: Floats
) -> Posterior:
    """The coefficients given the spread, and one EM step for the spread (restricted likelihood)."""
    design, included = population.design, population.included
    covariance = np.linalg.inv(precision + np.diag(1 / between))
    from_choices = np.einsum("sij,sj->si", covariance, shift)
    shrunk = covariance / between @ design
    unshrunk = design - shrunk
    weighted = (design / between[:, None] * included[:, None, None]).swapaxes(1, 2)
    information = weighted @ unshrunk
    uncertainty = np.linalg.inv(information.sum(axis=0) + np.diag(population.prior_precision))
    coefficients = uncertainty @ np.einsum("ski,si->k", weighted, from_choices)
    mode = from_choices + shrunk @ coefficients
    residuals = mode - design @ coefficients

    def variance_with_mean(weights: Floats) -> Floats:
        return np.einsum("sii->si", covariance) + (weights @ uncertainty * weights).sum(axis=2)

    # Dividing by one subject fewer is a weak prior that keeps the spread from collapsing to zero.
    squares = included @ (residuals**2 + variance_with_mean(unshrunk))
    return Posterior(
        mode=mode,
        variance=variance_with_mean(shrunk),
        coefficients=coefficients,
        covariance=uncertainty,
        population_variance=np.minimum(squares / (included.sum() - 1), population.max_variance),
        information=information,
        scores=np.einsum("ski,si->sk", weighted, residuals),
    )


def _line_search(
    subject: SubjectLoss,
    point: Floats,
    step: Floats,
    before: Gaussian,
    mean: Floats,
    between: Floats,
) -> tuple[Floats, Gaussian]:
    def penalty(at: Floats) -> float:
        return ((at - mean) ** 2 / between).sum() / 2

    for trial in point + np.outer(0.5 ** np.arange(8), step):
        if subject.loss(trial) + penalty(trial) <= before.loss + penalty(point):
            return trial, subject.gaussian(trial)
    return point, before
