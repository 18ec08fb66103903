"""A formula's variables: factors with their levels, and covariates."""

import ast
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tarry._errors import InputError
from tarry._phrases import listed, quoted
from tarry.inference._estimation.expressions import Evaluator
from tarry.inference._estimation.formulas import check_terms

FEWEST_SUBJECTS = 4
_HEADINGS = {"outcome", "subject", "value", "along", "estimate", "se", "df", "low", "high"}
_FACTORS = ("C", "factor", "as.factor")
_TREATMENTS = ("Treatment", "contr.treatment")


class Variable:
    """An expression's ``values`` on each row of a table. A factor's are its levels' positions."""

    def __init__(self, tree: ast.expr, evaluator: Evaluator) -> None:
        baseline = None
        if is_factor := isinstance(tree, ast.Call) and ast.unparse(tree.func) in _FACTORS:
            tree, baseline = _factor_arguments(tree)
        self.name = name = ast.unparse(tree)
        #: Its column in a table of results, which must not be one of that table's own.
        self.heading = f"`{name}`" if name in _HEADINGS else name
        #: The text of each expression inside this one.
        self.inner = set(map(ast.unparse, ast.walk(tree))) - {name}
        #: Its value from those of other variables, by name; an array if they do not settle it.
        self.given = partial(evaluator.value, tree, as_written=is_factor)
        values = self._on_each_row()
        self.categories: list[str] = []  # of a factor, with the baseline first
        if is_factor or isinstance(values, pd.Categorical):
            factor = _baseline_first(name, pd.Categorical(values), baseline)
            self.categories, values = list(map(str, factor.categories)), factor.codes
        self.values = values.astype(float)
        self.mean, self.sd = evaluator.mean_and_sd(self.values)
        self.within = bool(pd.Series(self.values).groupby(evaluator.subject).nunique().max() > 1)
        self.distinct, codes = np.unique(self.values, return_inverse=True)
        self.low, self.high = self.distinct[[0, -1]]
        #: A factor's, or those of a number with only two values. A covariate has none.
        self.levels = self.categories
        if not self.categories and len(self.distinct) <= 2:
            self.levels = [f"{value:.15g}" for value in self.distinct]
        self.labels = np.array(self.levels, object)[codes] if self.levels else self.values
        counts = pd.Series(evaluator.subject).groupby(codes).nunique()
        self.subjects = dict(zip(self.levels, counts, strict=False))  # who have each level
        self._check_levels()

    def _on_each_row(self) -> Any:
        name = quoted(self.name)
        try:
            with np.errstate(all="ignore"):
                values = self.given({})
        except InputError:
            raise
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(
                f"{name} cannot be worked out: {error}. Arithmetic needs numbers, and number(...) "
                "makes them from labels such as '1' and '2'."
            ) from error
        if np.ndim(values) == 0:
            raise InputError(f"{name} uses no column, so it cannot vary.")
        if not isinstance(values, pd.Categorical) and not np.isfinite(values).all():
            raise InputError(f"{name} is not a finite number on every row.")
        return values

    def _check_levels(self) -> None:
        name, levels = quoted(self.name), pd.Index(self.levels, dtype=object)
        if len(levels) == 1:
            raise InputError(f"{name} is always {quoted(levels[0])}: nothing to compare.")
        words, hint = levels[pd.to_numeric(levels, errors="coerce").isna()], ""
        if 0 < len(words) < len(levels) / 2:
            hint = f" If it is a number, correct {listed(words)}."
        advice = f"Merge some of its values, or make it a covariate, without C(...).{hint}"
        check_terms(len(levels), f"As a factor, {name}", advice)
        for level, subjects in self.subjects.items():
            if subjects < FEWEST_SUBJECTS:
                raise InputError(
                    f"Too few subjects: each value of {name} needs at least {FEWEST_SUBJECTS}, but "
                    f"{quoted(level)} has {subjects}. Merge that value with another, or leave it "
                    f"out.{hint}"
                )


def _factor_arguments(call: ast.Call) -> tuple[ast.expr, object]:
    """The column and the baseline, or None, of ``C(drug, Treatment('saline'))``."""
    match _arguments(call):
        case [column]:
            return column, None
        case [column, ast.Call(function) as coding] if ast.unparse(function) in _TREATMENTS:
            match _arguments(coding):
                case []:
                    return column, None
                case [ast.Constant(level)]:
                    return column, level
                case [ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as level))]:
                    return column, -level
    raise InputError(
        f"{quoted(ast.unparse(call))} asks for a coding that is not offered. Write C(drug), or "
        "C(drug, Treatment('saline')) to name the baseline. No other is needed, as the contrasts "
        "compare every pair of levels, averaged over the other factors."
    )


def _arguments(call: ast.Call) -> list[ast.expr]:
    return call.args + [keyword.value for keyword in call.keywords]


def _baseline_first(name: str, factor: pd.Categorical, baseline: object) -> pd.Categorical:
    if baseline is None:
        return factor
    for level in factor.categories:
        if level == baseline or str(level) == str(baseline):
            return factor.reorder_categories([level, *factor.categories.drop(level)])
    raise InputError(
        f"{quoted(name)} has no level {quoted(baseline)}, only {listed(factor.categories)}."
    )
