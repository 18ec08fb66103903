"""Why a fit should not be trusted: a sentence for people, and a code for programs."""

import numpy as np
import pandas as pd

from tarry.inference._estimation.intervals import PROFILE_CUTOFF
from tarry.inference._estimation.likelihood import Likelihood, Optimum
from tarry.inference._logistic import least_alpha, score, solve_freely
from tarry.inference._models.base import Caution

NO_DECISIONS = Caution("no_decisions", "no decisions to fit")
UNEQUAL_CHOICES = Caution(
    "unequal_choices", "the models count different choices, so their scores may not be comparable"
)
ROUGH_INTERVALS = Caution(
    "rough_intervals", "the likelihood jumps, so the intervals are too narrow"
)
_ALPHA_ZERO = Caution("alpha_zero", "alpha is at zero: staying does not rise with the margin")
_ALPHA_NEAR_ZERO = Caution(
    "alpha_near_zero", "alpha cannot be told from zero, so the other parameters are unreliable"
)
_SEPARATION = Caution(
    "separation", "separation: a sharp threshold explains the choices, so alpha has no limit"
)
_UNIDENTIFIED = Caution("unidentified", "the choices do not pin down every parameter")

UNVARYING = {"never_leaves", "never_stays", "never_varies"}
TOO_FEW = {"few_leaves", "few_stays", "few_choices"}
_MEANINGLESS = {"no_decisions", "alpha_zero", "alpha_near_zero", *UNVARYING}

# Fits stored by release 0.1 have no codes, only sentences with these words in them.
_STORED_WORDS = {
    "no_decisions": "no decisions to fit",
    "never_leaves": "never leaves",
    "never_stays": "never stays",
    "few_leaves": "too few leaves",
    "few_stays": "too few stays",
    "alpha_zero": "alpha is at zero",
    "alpha_near_zero": "alpha cannot be told from zero",
    "separation": "separation:",
    "unidentified": "do not pin down",
    "at_bound": "is at its bound",
}


def cautions_of_fit(likelihood: Likelihood, best: Optimum) -> list[Caution]:
    inward = np.minimum(best.position, 1 - best.position) >= 1e-3
    if likelihood.has_alpha:
        cautions = _of_regression(likelihood, best)
    else:
        cautions = [_UNIDENTIFIED] if _is_flat(likelihood, best, likelihood.smooth & inward) else []
    bounds = {
        name: kind._value(round(best.position[axis]))
        for axis, (name, kind) in enumerate(likelihood.bounded.items())
        if not inward[axis]
    }
    for name, index in likelihood.solved.items():
        if best.weights[index] in (likelihood.low[index], likelihood.high[index]):
            bounds[name] = best.weights[index]
    for name, bound in bounds.items():
        cautions.append(Caution("at_bound", f"{name} is at its bound of {bound:g}"))
    return cautions


def _of_regression(likelihood: Likelihood, best: Optimum) -> list[Caution]:
    searched = likelihood.searched(best.position)
    regressors, lapse = likelihood.regressors(searched), likelihood.model._lapse(searched)
    data = likelihood.outcome, likelihood.no_offset
    if best.weights[0] <= 10 * least_alpha(regressors):
        return [_ALPHA_ZERO]
    without_alpha = solve_freely(regressors[1:], *data, np.zeros_like(best.weights[1:]), lapse)
    if without_alpha < best.nll + PROFILE_CUTOFF:
        return [_ALPHA_NEAR_ZERO]
    if score(regressors, *data, 2 * best.weights, lapse)[0] < best.nll + 1e-3:
        return [_SEPARATION]
    hessian = score(regressors, *data, best.weights, lapse)[2]
    sizes = np.linalg.norm(regressors, axis=1).clip(1e-300)
    least_curvature = np.linalg.eigvalsh(hessian / sizes / sizes[:, None])[0]
    return [_UNIDENTIFIED] if least_curvature < 1e-8 else []


def _is_flat(likelihood: Likelihood, best: Optimum, sides: np.ndarray) -> bool:
    """Whether some move of these parameters together leaves every choice's chance as it was."""
    if not sides.any():
        return False

    def scores_at(position: np.ndarray) -> np.ndarray:
        return likelihood.log_likelihoods(likelihood.values(position, best.weights))

    steps = 1e-5 * np.eye(len(sides))[sides]
    changes = [scores_at(best.position + step) - scores_at(best.position - step) for step in steps]
    slopes = np.array(changes) / 2e-5
    return bool(np.linalg.eigvalsh(slopes @ slopes.T)[0] < 1e-8)


def warning_columns(cautions: list[Caution]) -> dict[str, str]:
    return {
        "warning": "; ".join(caution.sentence for caution in cautions),
        "warning_codes": " ".join(dict.fromkeys(caution.code for caution in cautions)),
    }


def codes(fits: pd.DataFrame) -> pd.Series:
    """The set of warning codes of each row of a table of fits."""
    if "warning_codes" in fits:
        return fits["warning_codes"].fillna("").map(lambda text: set(text.split()))
    sentences = fits["warning"].fillna("")
    return sentences.map(
        lambda text: {code for code in _STORED_WORDS if _STORED_WORDS[code] in text}
    )


def meaningless(fits: pd.DataFrame) -> pd.Series:
    """The fits whose parameters say nothing, as the choices do not follow the model at all."""
    return codes(fits).map(lambda raised: bool(raised & _MEANINGLESS)).astype(bool)
