"""What a drug, a group or any other column does to a model's parameters, term by term."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from tarry._errors import InputError
from tarry._phrases import listed
from tarry.inference._estimation.designs import step
from tarry.inference._estimation.formulas import Formula
from tarry.inference._estimation.hierarchy import LOGIT_MEAN_SD
from tarry.inference._estimation.model_choice import FittedModel, fit_candidates
from tarry.inference._estimation.model_frame import ModelFrame
from tarry.inference._models.lookup import Models


def effects(
    table: pd.DataFrame,
    model: Models,
    formulas: str | Sequence[str],
    *,
    window: int | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Fit all subjects together, with parameters that vary with the table's columns.

    Each subject has its own parameters, and its own slope for whatever varies within it. The result
    lists the coefficients, as a regression table does. For comparisons between every pair of
    levels, use :func:`contrasts`. See :doc:`/book/guide/effects`.

    Parameters
    ----------
    table
        A decision table, or the table of trials that the model takes.
    model
        A model or its name, which is used as it is. From a list of them, the best is chosen as in
        :func:`contrasts`.
    formulas
        One or several, such as ``"alpha ~ drug"``, ``"alpha + kappa ~ drug * age"``, or
        ``"~ drug"`` for every parameter.
    window
        The number of rewards that a running average spans, as in :func:`fit`.
    n_jobs
        The number of processes, as in joblib.

    Returns
    -------
    pandas.DataFrame
        A row for each ``parameter`` of the ``model`` and each ``term``, which ``label`` puts in
        words. The ``estimate``, its 95% interval (``low``, ``high``) and its ``p_value`` are for
        the change from the ``Intercept``, in the parameter's own units unless ``scale`` says
        otherwise. ``comparison`` says whether that is within or between subjects, and ``subjects``
        counts those used. The ``warning`` is empty when all is well. It tells when a parameter
        that was held also seems to vary, as it can then pass its effect to another.
        ``attrs["columns"]`` lists the table's columns that the formulas use.

    Examples
    --------
    >>> from tarry.inference import simulate
    >>> truth = pd.DataFrame({"alpha": 1, "threshold": [4, 6]})
    >>> table = simulate("mvt", truth, subjects=6, decisions=400, seed=0)
    >>> table["lesion"] = np.repeat(["no", "yes"], 6 * 400)
    >>> effects(table, "mvt", "threshold ~ lesion")[["parameter", "term", "estimate"]].round()
       parameter           term  estimate
    0      alpha      Intercept       1.0
    1  threshold      Intercept       4.0
    2  threshold  lesion[T.yes]       2.0
    """
    frame = ModelFrame(table, formulas, model, window)
    best, *_ = fit_candidates(frame, model, n_jobs)
    return effects_table(coefficient_table(best), frame)


def effects_table(coefficients: pd.DataFrame, frame: ModelFrame) -> pd.DataFrame:
    """The coefficients, with who was left out and which columns were used."""
    result = coefficients.copy()
    if frame.left_out:
        sentence = f" Left out, as their choices hardly vary: subjects {listed(frame.left_out)}."
        result["warning"] = (result["warning"] + sentence).str.strip()
    variables = frame.variables.values()
    used = {name for variable in variables for name in (variable.name, *variable.inner)}
    result.attrs["columns"] = [column for column in frame.table if str(column) in used]
    return result


def coefficient_table(fitted: FittedModel) -> pd.DataFrame:
    frame, result = fitted.frame, _coefficients(fitted)
    if any(len(design.terms) < len(frame.terms) for design in fitted.designs.values()):
        with suppress(InputError):  # the design or the model may not allow the wider fit
            wider = FittedModel(frame, fitted.model, [Formula([], frame.terms)], fitted.n_jobs)
            _warn_of_held(result, _coefficients(wider))
    return result.assign(warning=result["warning"].map(" ".join))


def _coefficients(fitted: FittedModel) -> pd.DataFrame:
    hierarchy, rows = fitted.hierarchy, []
    for name, regression in fitted.regressions.items():
        design, scale = fitted.designs[name], regression.scale.name
        unit = np.eye(len(design.columns))
        baseline = regression.linear(unit[0])
        for i, column in enumerate(design.columns):
            if len(column) > 1:  # an interaction has no single size in own units
                estimate = regression.linear(unit[i])
            elif column:
                estimate = regression.change(unit[0], unit[i], step(column[0].variable))
            else:
                estimate = regression.mean(unit[0])
            warnings = []
            if not hierarchy.posterior.converged:
                warnings.append("The fit did not converge.")
            if scale == "logit" and max(-baseline.low, baseline.high) > LOGIT_MEAN_SD:
                warnings.append(f"{name} may be close to its bound, so this interval is rough.")
            if regression.errors.from_prior(regression.back_transform[i]) > 0.5:
                warnings.append("The choices say little or nothing about this.")
            within = i in hierarchy.random_effects[name].within
            comparison = "within subjects" if within else "between subjects"
            rows.append(
                {
                    "model": fitted.model.name,
                    "parameter": name,
                    "term": design.names[i],
                    "estimate": estimate.estimate,
                    "low": estimate.low,
                    "high": estimate.high,
                    "p_value": estimate.p_value,
                    "label": design.label(column),
                    "scale": scale if len(column) > 1 else "own units",
                    "comparison": comparison if column else "",
                    "subjects": len(hierarchy.subjects),
                    "warning": warnings,
                }
            )
    return pd.DataFrame(rows)


def _warn_of_held(asked: pd.DataFrame, wider: pd.DataFrame) -> None:
    wider = wider.set_index(["parameter", "term"])
    held = wider.drop(list(zip(asked["parameter"], asked["term"], strict=True)), errors="ignore")
    varying = held[held["p_value"] < 0.05 / max(len(held), 1)].reset_index()
    for row in asked.itertuples():
        also_changed = varying.loc[varying["term"] == row.term, "parameter"]
        if len(also_changed) and (row.parameter, row.term) in wider.index:
            freed = wider.loc[(row.parameter, row.term)]
            row.warning.append(
                f"What seems to change {row.parameter} also changes {' and '.join(also_changed)}, "
                "which the formulas hold still, and one can pass for the other. With every "
                f"parameter free to vary, the change of {row.parameter} is {freed.estimate:.3g} "
                f"({freed.low:.3g} to {freed.high:.3g})."
            )
