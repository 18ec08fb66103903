"""From a change in stays to the leak weight λ, which is 0 for the MVT and 1 for the Leaky MVT.

A forager whose threshold follows a share λ of its running average would change each stay by λ
times a predicted change: how far the average stood from usual on arrival, times how much a stay
yields to the threshold. So λ is the effect of earlier richness on the stay, over its effect on that
predicted change.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from tarry._arrays import Floats, mean_by
from tarry.inference._evidence.carry_over.series import Series
from tarry.inference._models.history import Recorded

_MOST_STEPS = 25
_LINEAR_ERROR = 0.1  # the prediction is linear, and in simulations errs by up to this share


def widened(weight: float, low: float, high: float) -> tuple[float, float, float]:
    """λ's interval, allowing for error in the predicted changes. Neither end changes its sign."""
    return weight, low - _LINEAR_ERROR * abs(low), high + _LINEAR_ERROR * abs(high)


def predicted_changes(
    subjects: Sequence[Recorded], patches: Series, kappa: float, width: float | None
) -> Floats:
    """Each patch's change of stay for each unit of λ: in seconds, if rows are bins of ``width``."""
    by_subject = [_by_patch(history, kappa, bool(width)) for history in subjects]
    rows, on_arrival, score = np.hstack(by_subject)
    longer = (width or 1) * (rows - mean_by(patches.cell, rows))
    # A mean's derivative is its covariance with the score.
    covariance = np.bincount(patches.cell, longer * score) / (np.bincount(patches.cell) - 1).clip(1)
    return on_arrival * covariance[patches.cell]


def _by_patch(history: Recorded, kappa: float, binned: bool) -> Floats:
    """Each patch's length, the average on arrival, and the score of its choices for that."""

    def average_around(threshold: float) -> Floats:
        cost = (history.reward.mean() - threshold) / history.first.mean()
        return history.average(history.reward - cost * history.first, kappa) - threshold

    average = average_around(history.next_reward[history.stay == 0].mean())
    alpha, threshold, log_odds = _fit(history, average)
    # Noise makes subjects leave above their threshold, but one fitted to bins follows their width.
    if not binned and history.next_reward.min() < threshold < history.reward.mean():
        alpha, _, log_odds = _fit(history, average := average_around(threshold))
    patch = np.cumsum(history.first, dtype=int) - 1
    surprise = np.nan_to_num(history.stay - expit(log_odds))
    score = np.bincount(patch, -alpha * kappa**history.count * surprise)
    return np.array([np.bincount(patch), history.previous(average)[history.first > 0], score])


def _fit(history: Recorded, average: Floats) -> tuple[float, float, Floats]:
    """Alpha, the typical threshold and the log odds, given the next reward and the average.

    Each session has its own threshold, or the average would stand in for the differences between
    them. Centring within sessions lets Newton's method fit any number of them at no extra cost.
    """
    rows, session = np.array([history.next_reward, average]), history.session
    log_odds, known = np.zeros(len(average)), ~np.isnan(history.stay)
    for _ in range(_MOST_STEPS):
        p_stay = expit(log_odds)
        weight = known * p_stay * (1 - p_stay) + 1e-9
        target = log_odds + np.nan_to_num(history.stay - p_stay) / weight
        totals = np.array([np.bincount(session, weight * row) for row in (*rows, target)])
        means = totals / np.bincount(session, weight)
        centred = rows - means[:2, session]
        slopes = np.linalg.pinv(weight * centred @ centred.T) @ (weight * centred @ target)
        biases = means[2] - slopes @ means[:2]
        log_odds, before = slopes @ rows + biases[session], log_odds
        if weight @ (log_odds - before) ** 2 < 1e-2:
            break
    return slopes[0], -np.median(biases) / slopes[0] if slopes[0] > 0 else np.nan, log_odds
