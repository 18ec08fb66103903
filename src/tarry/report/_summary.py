"""An analysis in a few sentences, on the question that was asked."""

import shlex
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from tarry._phrases import counted, listed
from tarry.decisions._harvests import stay_unit
from tarry.decisions._provenance import is_synthetic
from tarry.inference._estimation.regression import t_test
from tarry.inference._estimation.study import Study, significant
from tarry.inference._evidence.carry_over.result import FOUND, LEVEL, UNTESTABLE
from tarry.report._findings import Findings
from tarry.report._stays import is_patch_factor, never_left
from tarry.report._words import (
    BEHAVIOUR,
    at_levels,
    capitalised,
    interval,
    number,
    outcome_named,
    p_equals,
    rule_of,
)

_MOST_SENTENCES = 4  # on one outcome and one column
_CRITERIA = {"delta_bic": "BIC", "delta_aic": "AIC", "delta_cv_nll": "cross-validation"}
_NOT_MANIPULATIONS = {
    *("subject", "session", "patch", "reward", "choice", "next_reward", "duration", "trial"),
    *("initial_reward", "patch_type", "richness", "harvests", "residence_time", "source"),
}


def summary(findings: Findings) -> dict[str, list[str]]:
    """Sentences under their headings."""
    studies = findings._studies
    sections = {"The study": list(dict.fromkeys(_design(findings)))}
    if not studies:
        return sections | {
            "What the subjects did": list(_overharvesting(findings)),
            "Carry-over": list(carry_over(findings)),
            "Models": [ranking(findings)],
        }
    observed = (sentence for study in studies for sentence in _behaviour(study, findings))
    sections["What the subjects did"] = list(dict.fromkeys(observed))
    fitted = (sentence for study in studies for sentence in _parameters(study))
    sections["Which parameter explains it"] = list(fitted)
    return sections | {"Carry-over": [next(carry_over(findings))]}


def _design(findings: Findings) -> Iterator[str]:
    if is_synthetic(findings.table):
        yield "These data are synthetic."
    yield f"The study has {counted(findings.table['subject'].nunique(), 'subject')}."
    for study in findings._studies:
        for variable in study.variables:
            sizes = [f"{level} (n = {n})" for level, n in variable.subjects.items()]
            values = ", ".join(sizes) or f"a number from {variable.low:.4g} to {variable.high:.4g}"
            where = "within" if variable.within else "between"
            yield f"The column {variable.name} varies {where} subjects: {values}."
        yield from study.notes
        if study.left_out:
            yield f"Left out, as their choices hardly vary: {listed(study.left_out)}."
    if not findings._studies:
        table = findings.table
        if idle := never_left(table):
            yield f"Left out of the stays, as they never left a patch: {listed(idle)}."
        others = (name for name in table if name not in _NOT_MANIPULATIONS)
        given = (name for name in others if not name.startswith("input_"))
        name = next((name for name in given if is_patch_factor(table, name)), "COLUMN")
        yield (
            "No groups or conditions were compared. To compare them, add --vary "
            f"{shlex.quote(f'~ {name}')} (vary= in Python)."
        )


def _behaviour(study: Study, findings: Findings) -> Iterator[str]:
    """The stays, and the excess where it does not follow them, as when the optimum moves."""
    stays, excess = (_comparisons(study, [name]) for name in ("stay", "excess"))
    yield from _interactions(study, "stay")
    yield from _sentences(study, stays, len(stays))
    if findings.overharvesting is not None:
        yield from _overharvesting(findings, study.left_out)
    if not excess.empty and significant(excess.assign(outcome="stay")) != significant(stays):
        yield "The optimal stay is not the same in every cell of the design."
        yield from _sentences(study, excess, len(excess))


def _parameters(study: Study) -> Iterator[str]:
    """What changed, then the parameters that did not, then any rival account."""
    how = "fitted best with the effects included" if study.chosen else "you named"
    model = study.model.name
    yield f"The parameters are those of the model {model}, which {how}. {rule_of(model)}".strip()
    names = [name for name in study.contrasts["outcome"].unique() if name not in BEHAVIOUR]
    rows = _comparisons(study, names)
    changes = rows[rows.groupby(["outcome", "column"])["p_value"].transform("min") < LEVEL]
    for name in changes["outcome"].unique():
        yield from _interactions(study, name)
        yield from _sentences(study, changes[changes["outcome"] == name], len(rows))
        warnings = study.coefficients.loc[study.coefficients["parameter"] == name, "warning"]
        yield from map(capitalised, filter(None, warnings.unique()))
    for name, columns in rows.drop(changes.index).groupby("outcome", sort=False)["column"]:
        parameter = outcome_named(str(name)).name
        yield capitalised(f"{parameter} did not clearly differ by {' or '.join(columns.unique())}.")
    for model, contrasts in study.alternatives.items():
        clear = contrasts[contrasts["p_value"] < LEVEL].drop_duplicates(["outcome", "column"])
        changed = zip(clear["outcome"], clear["column"], strict=True)
        pairs = [f"{outcome_named(outcome).name} with {column}" for outcome, column in changed]
        yield (
            f"The conclusion depends on the model: {model} fits about as well or better, and finds "
            f"{'a change in ' + ', and in '.join(pairs) if pairs else 'no clear change'}."
        )


def _comparisons(study: Study, outcomes: Collection[str]) -> pd.DataFrame:
    """The effect in each group, unless there are many and they are not shown to differ."""
    rows = study.contrasts[study.contrasts["outcome"].isin(outcomes)]
    tests = study.interactions.groupby(["outcome", "column"])["p_value"].agg(_bonferroni)
    chosen: list[int] = []
    for key, every in rows.groupby(["outcome", "column"]):
        in_groups, averaged = every[every["at"] != ""], every[every["at"] == ""]
        if 0 < len(in_groups) <= _MOST_SENTENCES or tests.get(key, 1) < LEVEL:
            chosen.extend(in_groups.index)
        else:
            chosen.extend(averaged.index)
    return rows[rows.index.isin(chosen)]


def _bonferroni(p_values: pd.Series) -> float:
    return min(1.0, p_values.min() * len(p_values))


def _sentences(study: Study, rows: pd.DataFrame, tests: int) -> Iterator[str]:
    for (outcome, column), every in rows.groupby(["outcome", "column"], sort=False):
        shown = every
        if len(every) > _MOST_SENTENCES:
            clear = every[every["p_value"] < LEVEL]
            shown = clear.nsmallest(2, "p_value").sort_index()
        for _, row in shown.iterrows():
            yield _sentence(study, row, tests)
        if len(shown) < len(every):
            yield (
                f"Of {len(every)} comparisons of {outcome_named(str(outcome)).name} by {column}, "
                f"{len(clear)} had p < {LEVEL}; the report's tables have them all."
            )


def _sentence(study: Study, row: pd.Series, tests: int) -> str:
    outcome, column = outcome_named(row["outcome"], study.stay_unit), row["column"]
    comparison = f"for each unit increase in {column}"
    if row["level"]:
        within = {variable.name for variable in study.variables if variable.within}
        word = "with" if column in within else "for"
        comparison = f"{word} {column} {row['level']} than {word} {column} {row['versus']}"
    estimate, low, high, p_value = row[["estimate", "low", "high", "p_value"]]
    verb, doubt = "was", ""
    if LEVEL / tests < p_value < LEVEL:
        verb, doubt = "may have been", f", but this fails a correction for {tests} comparisons"
    if p_value < LEVEL:
        direction = outcome.more if estimate > 0 else outcome.less
        change = f"{number(abs(estimate), 2)} {outcome.unit}".strip() + f" {direction}"
        evidence = interval(*sorted(np.sign(estimate) * np.array([low, high])))
    else:
        change = f"not clearly {outcome.more} or {outcome.less}"
        evidence = f"difference {number(estimate, 2)}, {interval(low, high)}"
    group = f"for {at_levels(row['at'], study)}, " if row["at"] else ""
    claim = f"{group}{outcome.name} {verb} {change} {comparison}"
    return capitalised(f"{claim} ({evidence}, {p_equals(p_value)}){doubt}.")


def _interactions(study: Study, outcome: str) -> Iterator[str]:
    rows = study.interactions.query("outcome == @outcome and column < by")  # each pair once
    for (column, by), p_values in rows.groupby(["column", "by"])["p_value"]:
        p_value = _bonferroni(p_values)
        yield (
            f"The effect of {column} on {outcome_named(outcome).name} "
            f"{'depended' if p_value < LEVEL else 'was not shown to depend'} on {by} "
            f"(interaction {p_equals(p_value)})."
        )


def _overharvesting(findings: Findings, omitted: Collection[str] = ()) -> Iterator[str]:
    if findings.overharvesting is None:
        why = findings._stays.why_no_optimum if findings._stays else ""
        yield f"Stays were not compared with the optimal ones. {why}".strip()
        return
    unit = stay_unit(findings.table)
    kept = findings.overharvesting[~findings.overharvesting["subject"].isin(omitted)]
    means = kept.groupby("subject")[[unit, f"optimal_{unit}"]].mean()
    actual, optimal = means.mean()
    excess = t_test(means[unit] - means[f"optimal_{unit}"])
    conclusion = "which is no clear difference"
    if excess.p_value < LEVEL:
        habit = "overharvest" if excess.estimate > 0 else "leave early"
        conclusion = f"so on average subjects {habit}"
    evidence = f" ({interval(excess.low, excess.high)}), {conclusion}" if len(means) > 1 else ""
    yield (
        f"Over all groups and conditions, stays averaged {number(actual)} {unit}, where "
        f"{number(optimal)} would earn the most reward per second. The excess, observed minus "
        f"optimal, is {number(excess.estimate, 2)}{evidence}."
    )


def carry_over(findings: Findings) -> Iterator[str]:
    """What the test found, and then what that means for a leak."""
    test = findings.carry_over
    if test.verdict == UNTESTABLE:
        yield f"Carry-over from one patch to the next cannot be tested here: {test.reason}."
        return
    yield (
        f"There is {'' if test.verdict == FOUND else 'no clear '}evidence of net carry-over, in "
        "which a rich patch shortens the next stay: after the richest kind of patch, against the "
        f"poorest, that stay changed by {number(test.effect, 2)} {test.unit} "
        f"({interval(test.effect_low, test.effect_high)}; one-sided test for a shorter stay, "
        f"{p_equals(test.p_value)})."
    )
    if np.isfinite([test.weight_low, test.weight_high]).all():
        yield (
            "A leak (a threshold that follows recent rewards) is one cause of carry-over, and "
            "satiety is another. If a leak is the only thing that links patches, its weight λ is "
            f"{number(test.weight, 2)} "
            f"({interval(test.weight_low, test.weight_high)}), where 0 is none and 1 a full leak."
        )


def ranking(findings: Findings) -> str:
    scores = findings.comparison.dropna(subset="delta_bic").dropna(axis="columns")
    if len(scores) < 2:
        return "No models were compared, as that takes usable fits of at least two."
    winners = scores.filter(like="delta_").idxmin().rename(_CRITERIA)
    by_model = winners.groupby(winners)
    claims = [f"{model} fits best by {' and '.join(won.index)}" for model, won in by_model]
    text = (
        f"Of {len(scores)} models, {', but '.join(claims)}. By BIC, {scores.index[0]} is best for "
        f"{scores['best_for'].iloc[0]} of {counted(scores['best_for'].sum(), 'subject')}."
    )
    if unused := findings.comparison.attrs.get("left_out"):
        text += f" Left out of this ranking, as no model describes them: {listed(unused)}."
    return text
