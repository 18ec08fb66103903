"""The test itself, and its verdict."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tarry._arguments import number
from tarry.decisions._harvests import stay_unit
from tarry.decisions._provenance import bin_width
from tarry.decisions._table import checked
from tarry.inference._evidence.carry_over.lags import (
    FADING,
    LAGS,
    Lags,
    Slope,
    faded,
    ratio_with_interval,
)
from tarry.inference._evidence.carry_over.series import Untestable, series_of
from tarry.inference._evidence.carry_over.weight import predicted_changes, widened
from tarry.inference._models.history import histories
from tarry.inference._parallel import generator

LEVEL = 0.05
PLACEBO_LEVEL = 0.01
PAPERS_KAPPA = 0.9
FOUND, NOT_FOUND, UNTESTABLE = "found", "not found", "cannot be tested"
_KERNEL = ["lag", "effect", "low", "high"]


@dataclass(frozen=True, eq=False)
class CarryOver:
    """What :func:`carry_over` found. Where the design cannot test it, the numbers are NaN.

    Every number is of *net* carry-over: the sum of all the ways in which earlier patches affect a
    stay. See :doc:`/book/inference/carry-over`.

    Attributes
    ----------
    verdict, reason
        ``"found"``, ``"not found"`` or ``"cannot be tested"``, and why, if it is the last.
    p_value
        One-sided, for shorter stays after a rich patch, which is what a leak predicts.
    weight, weight_low, weight_high
        The carry-over as a leak weight λ, with its 95% interval: 0 is the MVT, and 1 is the Leaky
        MVT. It measures the leak only if nothing else carries over from one patch to the next.
    effect, effect_low, effect_high
        The change in a stay when the last patch was the richest and not the poorest, with its 95%
        interval.
    placebo, placebo_low, placebo_high, placebo_p_value
        The same for the patches still to come, which is a negative control, with a two-sided p.
        If that is 0.01 or less, the verdict is ``"cannot be tested"``.
    unit
        The unit of those changes: ``"harvests"``, or ``"seconds"`` for residence times.
    kappa
        The memory κ that was assumed for ``weight``.
    orders
        The number of different orders of patches, which are the independent units of the test.
    kernel
        A table of the ``effect`` of each neighbouring patch alone, with its interval from ``low``
        to ``high``. A ``lag`` of 1 is the patch before, and negative lags are the future. Each
        holds the ten patches before and the four after fixed. In balanced blocks their errors go
        together, so they are not separate tests.
    """

    verdict: str
    reason: str = ""
    p_value: float = np.nan
    weight: float = np.nan
    weight_low: float = np.nan
    weight_high: float = np.nan
    effect: float = np.nan
    effect_low: float = np.nan
    effect_high: float = np.nan
    placebo: float = np.nan
    placebo_low: float = np.nan
    placebo_high: float = np.nan
    placebo_p_value: float = np.nan
    unit: str = "harvests"
    kappa: float = np.nan
    orders: int = 0
    kernel: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_KERNEL), repr=False)


def carry_over(
    table: pd.DataFrame, *, richness: str | None = None, kappa: float | None = None, seed: int = 0
) -> CarryOver:
    """Test for net carry-over: does a rich patch shorten the stays in the next few?

    A forager who remembers nothing between patches shows no such effect, whatever its rule, noise
    or drift. A leak produces it, but so does satiety that fades. An expectation that a patch will
    be like the last one works the other way, and can hide a leak. The test measures their sum.

    Stays are compared within a session and kind of patch, at equal time spent. The test needs at
    least six sessions with different orders of patches. See :doc:`/book/inference/carry-over`.

    Parameters
    ----------
    table
        A decision table.
    richness
        The column that says how rich the experimenter made each patch, as a number or a label. By
        default it is ``richness``, ``initial_reward`` or ``patch_type``, or else the first reward.
    kappa
        The memory per row that is assumed in turning the effect into a leak weight. By default it
        is the paper's 0.9, or for residence times one that fades as much over a stay. The p-value
        does not depend on it.
    seed
        The seed of the resampling that gives the p-values and intervals.

    Returns
    -------
    CarryOver
        The verdict, with the effect and the leak weight.

    Examples
    --------
    >>> from tarry.inference import simulate
    >>> forager = {"alpha": 1, "kappa": 0.9, "switch_cost": 18}
    >>> result = carry_over(simulate("leaky", forager, seed=0), seed=0)
    >>> result.verdict, round(result.weight)
    ('found', 1)
    """
    table, rng = checked(table), generator(seed)
    if kappa is not None:
        number("kappa", kappa, 0.01, 0.9999)
    subjects = [history for history in histories(table) if 0 in history.stay and 1 in history.stay]
    try:
        if not subjects:
            raise Untestable("no subject both stays and leaves")
        patches = series_of(table, subjects, richness)
        lags = Lags(patches, rng)
    except Untestable as why:
        return CarryOver(UNTESTABLE, str(why))

    width = bin_width(table)
    rows_a_patch = sum(len(history.stay) for history in subjects) / len(patches.stay)
    kappa = kappa or (FADING ** (1 / rows_a_patch) if width else PAPERS_KAPPA)
    past, future = slopes(lags)
    estimates = {
        **_named("effect", ratio_with_interval(past.covariance, past.variance)),
        **_named("placebo", ratio_with_interval(future.covariance, future.variance)),
        "placebo_p_value": future.p_either_side,
        "unit": stay_unit(table),
        "kappa": kappa,
        "orders": lags.orders,
        "kernel": _kernel(lags),
    }
    if (verdict := verdict_of(past, future)) == UNTESTABLE:
        reason = "the negative control failed, as stays also depend on the patches still to come"
        return CarryOver(verdict, reason, **estimates)

    predicted = lags.within(predicted_changes(subjects, patches, kappa, width))
    on_predicted = lags.by_half(past.regressor * lags.without((faded(lags.future),), predicted))
    weights = _named("weight", widened(*ratio_with_interval(-past.covariance, -on_predicted)))
    return CarryOver(verdict, p_value=past.p_below_zero, **weights, **estimates)


def slopes(lags: Lags) -> tuple[Slope, Slope]:
    """Of the past and of the future. Each allows for the other, as balanced blocks link the two."""
    return (
        lags.slope(faded(lags.past), faded(lags.future)),
        lags.slope(faded(lags.future), lags.past, lags.distant),
    )


def verdict_of(past: Slope, future: Slope) -> str:
    if future.p_either_side <= PLACEBO_LEVEL:
        return UNTESTABLE
    return FOUND if past.p_below_zero <= LEVEL else NOT_FOUND


def _named(name: str, values: tuple[float, float, float]) -> dict:
    return dict(zip([name, f"{name}_low", f"{name}_high"], values, strict=True))


def _kernel(lags: Lags) -> pd.DataFrame:
    neighbours, rows = np.vstack([lags.future[::-1], lags.past]), []
    for index, lag in enumerate([*-LAGS[::-1], *LAGS]):
        slope = lags.slope(neighbours[index], np.delete(neighbours, index, axis=0), lags.distant)
        rows.append((lag, *ratio_with_interval(slope.covariance, slope.variance)))
    return pd.DataFrame(rows, columns=_KERNEL)
