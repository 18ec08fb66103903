"""A hierarchical fit of any model: subjects borrow strength from their group."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from tarry._arrays import Floats
from tarry._errors import InputError
from tarry.inference._estimation.hierarchy import LOGIT_MEAN_SD, Hierarchy, Sample
from tarry.inference._estimation.regression import Regression
from tarry.inference._estimation.variables import FEWEST_SUBJECTS
from tarry.inference._models.base import AnyModel
from tarry.inference._models.lookup import prepare


class Pooled(NamedTuple):
    """The tables of a hierarchical fit, each with a ``model`` column.

    See :doc:`/book/guide/effects`.

    Attributes
    ----------
    subjects
        Each subject's parameters, with 95% intervals.
    groups
        The ``mean`` of each ``group`` and ``parameter`` with its interval (``low``, ``high``), the
        range that holds the middle 68% of subjects (``spread_low``, ``spread_high``) and a
        ``warning``. These assume that the groups share one spread.
    contrasts
        For each pair of groups (``group``, ``minus``) and each ``parameter``, the ``difference`` of
        the means, ``t`` and ``p_value``. These allow the groups' spreads to differ.
    """

    subjects: pd.DataFrame
    groups: pd.DataFrame
    contrasts: pd.DataFrame


def pool(
    table: pd.DataFrame,
    model: str | AnyModel = "leaky",
    *,
    window: int | None = None,
    n_jobs: int | None = None,
) -> Pooled:
    """Fit all subjects together by empirical Bayes, by ``group`` if the table has that column.

    Log alpha, the logit of each bounded parameter and the linear parameters are independent and
    normal across subjects, with a mean for each group and a spread that the groups share. Means and
    tests are taken on those scales, and means are reported in the parameters' own units. A subject
    whose choices hardly vary is estimated, but does not count towards its group. See
    :doc:`/book/guide/effects`.

    Parameters
    ----------
    table, window, n_jobs
        As for :func:`fit`.
    model
        A model, or the name of a built-in one.

    Returns
    -------
    Pooled
        Tables of the subjects, the groups and the contrasts between groups.

    Examples
    --------
    >>> from tarry.inference import simulate
    >>> table = simulate("mvt", {"alpha": 1, "threshold": 4}, subjects=12, decisions=100, seed=0)
    >>> pool(table, "mvt").groups.set_index("parameter")["mean"].round().to_dict()
    {'alpha': 1.0, 'threshold': 4.0}
    """
    table, [rule] = prepare(table, [model])
    sample = Sample(table, rule, window)
    labels = table["group"] if "group" in table else pd.Series("all", index=table.index)
    group, names = pd.factorize(labels.iloc[sample.first_rows], sort=True)
    _check_groups(sample, group, names)
    coding = np.column_stack([np.ones(len(names)), np.eye(len(names))[:, 1:]])
    code = names.get_indexer(pd.Index(labels))
    fitted = Hierarchy(sample, dict.fromkeys(sample.scales, coding[code]), n_jobs)
    tables = (
        _subjects(fitted, names[group]),
        _groups(fitted, coding, names),
        _contrasts(fitted.regressions(code, n_jobs) if len(names) > 1 else {}, coding, names),
    )
    for frame in tables:
        frame.insert(0, "model", rule.name)
    return Pooled(*tables)


def _check_groups(sample: Sample, group: np.ndarray, names: pd.Index) -> None:
    sizes = np.bincount(group, sample.included).astype(int)
    if sizes.min() < FEWEST_SUBJECTS:
        raise InputError(
            f"Pooling needs at least {FEWEST_SUBJECTS} subjects with choices in every group, but "
            f"group {names[sizes.argmin()]!r} has {sizes.min()}."
        )
    if "condition" in sample.model._columns:
        met = np.zeros((len(names), len(sample.histories[0].conditions)))
        for code, history in zip(group, sample.histories, strict=True):
            met[code, np.unique(history._condition[history.counted])] += 1
        if met.min() < FEWEST_SUBJECTS:
            raise InputError(
                f"Pooling {sample.model.name} needs at least {FEWEST_SUBJECTS} subjects of every "
                "group in every condition."
            )


def _subjects(fitted: Hierarchy, groups: pd.Index) -> pd.DataFrame:
    result = pd.DataFrame({"subject": fitted.sample.subjects, "group": groups})
    modes = fitted.posterior.mode.T
    half_widths = ndtri(0.975) * np.sqrt(fitted.posterior.variance).T
    for i, (name, scale) in enumerate(fitted.sample.scales.items()):
        for suffix, sign in {"": 0, "_low": -1, "_high": 1}.items():
            result[name + suffix] = scale.value(modes[i] + sign * half_widths[i])
    return result


def _groups(fitted: Hierarchy, coding: Floats, names: pd.Index) -> pd.DataFrame:
    posterior, rows = fitted.posterior, []
    critical = stdtrit(fitted.sample.included.sum() - len(names), 0.975)
    for group, code in zip(names, coding, strict=True):
        for i, (name, scale) in enumerate(fitted.sample.scales.items()):
            weights = code @ fitted.back_transforms[i]
            mean, sd = weights @ posterior.coefficients, np.sqrt(posterior.population_variance[i])
            half_width = critical * np.sqrt(weights @ posterior.covariance @ weights)
            warning = "" if posterior.converged else "did not converge"
            if not warning and scale.name == "logit" and abs(mean) > LOGIT_MEAN_SD:
                warning = "close to its bound, so the interval is rough"
            values = scale.value(mean + np.array([0, -half_width, half_width, -sd, sd]))
            rows.append((group, name, *values, warning))
    numbers = ["mean", "low", "high", "spread_low", "spread_high"]
    return pd.DataFrame(rows, columns=["group", "parameter", *numbers, "warning"])


def _contrasts(regressions: dict[str, Regression], coding: Floats, names: pd.Index) -> pd.DataFrame:
    rows = []
    for a, b in combinations(range(len(names)), 2):
        for parameter, regression in regressions.items():
            difference = regression.change(coding[a], coding[b] - coding[a], 1).estimate
            test = regression.linear(coding[b] - coding[a])
            t = test.estimate / test.se
            rows.append((names[b], names[a], parameter, difference, t, test.p_value))
    return pd.DataFrame(rows, columns=["group", "minus", "parameter", "difference", "t", "p_value"])
