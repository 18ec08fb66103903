"""Which model is better, for each subject and across a group."""

import numpy as np
import pandas as pd
from scipy.special import digamma, entr, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax

from tarry._arrays import Floats
from tarry._errors import InputError
from tarry.inference._estimation.warnings import meaningless


def compare(fits: pd.DataFrame, criterion: str = "bic") -> pd.DataFrame:
    """Rank the models in a table of fits.

    A subject is left out only if no model describes it (it never leaves, say, or alpha is at zero
    in every fit). A model that fails for most of the others is not ranked, and comes last with NaN.
    See :doc:`/book/guide/models`.

    Parameters
    ----------
    fits
        The result of :func:`fit`, with any ``cv_nll`` from :func:`cross_validate`.
    criterion
        ``"bic"``, ``"aic"`` or ``"cv_nll"``. It sets the order, and is the evidence for
        :func:`exceedance`.

    Returns
    -------
    DataFrame
        A row for each model, the best first. ``delta_aic``, ``delta_bic`` and any ``delta_cv_nll``
        are totals above the best model's, over the subjects who have a value for every model.
        ``best_for`` counts the subjects that a model wins. The columns of :func:`exceedance`
        follow. ``attrs["left_out"]`` names the subjects who were left out.

    Examples
    --------
    >>> from tarry.inference import fit, simulate
    >>> table = simulate("mvt", {"alpha": 1, "threshold": 4}, subjects=6, decisions=500, seed=0)
    >>> compare(fit(table, ["mvt", "counting"], intervals=False))["best_for"].to_dict()
    {'mvt': 6, 'counting': 0}
    """
    scales = {"aic": -0.5, "bic": -0.5, "cv_nll": -1.0}
    totals = {
        name: fits.pivot(index="subject", columns="model", values=name).dropna()
        for name in scales
        if name in fits
    }
    if criterion not in totals or totals[criterion].empty:
        raise InputError(f"No subject has a value of {criterion!r} for every model.")
    subjects, models = _left_out(fits)
    for name, scores in totals.items():
        totals[name] = scores.drop(subjects, errors="ignore").drop(columns=models)
    scores = totals[criterion]
    summary = pd.DataFrame(
        {f"delta_{name}": scores.sum(min_count=1) for name, scores in totals.items()}
    )
    summary = (summary - summary.min()).reindex(summary.index.union(models)).rename_axis("model")
    summary["best_for"] = scores.idxmin(axis=1).value_counts().reindex(summary.index, fill_value=0)
    if scores.empty:
        summary = summary.assign(frequency=np.nan, exceedance=np.nan, protected_exceedance=np.nan)
    else:
        summary = summary.join(exceedance(scales[criterion] * scores))
    summary.attrs["left_out"] = subjects
    return summary.sort_values(f"delta_{criterion}")


def _left_out(fits: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The subjects whom no model describes, and the models that fail for most of the others.

    A failed fit's likelihood is still that model's best, so one failure never drops a subject.
    """
    if "warning" not in fits:
        return [], []
    failed = meaningless(fits)
    undescribed = failed.groupby(fits["subject"].to_numpy()).transform("all").to_numpy()
    failing = failed[~undescribed].groupby(fits["model"].to_numpy()[~undescribed]).mean() > 0.5
    models = [] if failing.all() else list(failing.index[failing])
    return list(fits.loc[undescribed, "subject"].unique()), models


def exceedance(log_evidence: pd.DataFrame) -> pd.DataFrame:
    """Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014).

    See :doc:`/book/guide/models`.

    Parameters
    ----------
    log_evidence
        A row for each subject and a column for each model, such as minus half the BIC.

    Returns
    -------
    DataFrame
        For each model: its expected ``frequency`` in the population, the probability that it is the
        commonest (``exceedance``), and that probability once the chance that all are equally common
        is allowed for (``protected_exceedance``).

    Examples
    --------
    >>> evidence = pd.DataFrame({"a": [0.0] * 10, "b": [-9.0] * 10})
    >>> exceedance(evidence)["protected_exceedance"].round(2).to_dict()
    {'a': 0.99, 'b': 0.01}
    """
    evidence = log_evidence.to_numpy(float)
    if not evidence.size or not np.isfinite(evidence).all():
        raise InputError("Every subject needs a finite log evidence for every model.")
    size = evidence.shape[1]
    counts = np.ones(size)
    for _ in range(10_000):
        membership = softmax(evidence + digamma(counts), axis=1)
        counts, before = 1 + membership.sum(axis=0), counts
        if np.abs(counts - before).max() < 1e-10:
            break
    free_energy = (
        (membership * evidence + entr(membership)).sum()
        + gammaln(counts).sum()
        - gammaln(counts.sum())
        + gammaln(size)
    )
    all_equal = (logsumexp(evidence, axis=1) - np.log(size)).sum()
    risk = expit(all_equal - free_energy)
    commonest = np.array([_commonest(counts, model) for model in range(size)])
    return pd.DataFrame(
        {
            "frequency": counts / counts.sum(),
            "exceedance": commonest,
            "protected_exceedance": (1 - risk) * commonest + risk / size,
        },
        index=log_evidence.columns,
    )


def _commonest(counts: Floats, model: int) -> float:
    # A Dirichlet draw is a set of scaled gamma draws, so average over this model's quantiles. The
    # chance of beating the others only rises with the quantile, so the error is under 1/8,000.
    draws = gammaincinv(counts[model], (np.arange(4000) + 0.5) / 4000)
    return gammainc(np.delete(counts, model), draws[:, None]).prod(axis=1).mean()
