"""From a formula's terms to the columns of a design matrix, each with a name and a label."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tarry._arrays import Codes, Floats
from tarry._errors import InputError
from tarry._phrases import listed, quoted
from tarry.inference._estimation.formulas import check_terms
from tarry.inference._estimation.variables import Variable


class Multiplier(NamedTuple):
    """One variable's part in a column: its value, or else 1 at one of its levels."""

    variable: Variable
    level: int | None
    term: str  # as patsy and Formulaic write it
    label: str


Column = tuple[Multiplier, ...]


class Design:
    """Treatment coding, with the intercept first.

    A covariate that is never near zero is measured from its mean, where it has data, unless that
    would change the model, as it would in ``dose:weight`` without the main effects.
    """

    def __init__(self, terms: list[tuple[Variable, ...]], subject: Codes) -> None:
        self.terms, self._subject = terms, subject
        self.variables = list(dict.fromkeys(chain(*terms)))
        self.columns: list[Column] = [(), *_columns(terms)]
        check_terms(len(self.columns))
        self.names = [
            ":".join(part.term for part in column) or "Intercept" for column in self.columns
        ]
        numeric = [variable for variable in self.variables if not variable.categories]
        self._origins = {variable: self._origin(variable) for variable in numeric}

    def matrix(self, rows: Codes | slice) -> Floats:
        """For these rows of the table, which must tell each effect from the others."""
        subject = self._subject[rows]
        if not self.variables:
            return np.ones((len(subject), 1))
        matrix = self.rows({variable: variable.values[rows] for variable in self.variables})
        self._check_separable(matrix, subject)
        return matrix

    def rows(self, values: Mapping[Variable, Any]) -> Floats:
        """The matrix at these values. A factor that has none is averaged over its levels."""

        def value_of(part: Multiplier) -> Any:
            if part.level is None:
                return values[part.variable] - self._origins[part.variable]
            if part.variable in values:
                return values[part.variable] == part.level
            return 1 / len(part.variable.categories)

        products = [prod(map(value_of, column), start=1.0) for column in self.columns]
        return np.stack(np.broadcast_arrays(*products), axis=-1)

    def label(self, column: Column) -> str:
        if column:
            return " × ".join(part.label for part in column)
        baselines = []
        for variable in self.variables:
            if variable.categories:
                baselines.append(f"{variable.name} {variable.categories[0]}")
            else:
                baselines.append(f"{variable.name} {self._origins[variable]:.4g}")
        return f"baseline: {', '.join(baselines)}" if baselines else "baseline"

    def _origin(self, variable: Variable) -> float:
        present = {frozenset(term) for term in [(), *self.terms]}
        has_margins = all(term - {variable} in present for term in present)
        if not has_margins or variable.low <= 0 <= variable.high:
            return 0.0
        return variable.low if step(variable) else variable.mean

    def _check_separable(self, matrix: Floats, subject: Codes) -> None:
        matrix = matrix / np.abs(matrix).max(axis=0).clip(1e-300)
        axes, triangle = np.linalg.qr(matrix / np.linalg.norm(matrix, axis=0).clip(1e-300))
        for n, name in enumerate(self.names):
            if np.linalg.norm(triangle[n:, n]) < 1e-7:  # what earlier columns leave of this one
                weights = np.linalg.solve(triangle[:n, :n], triangle[:n, n])
                causes = [self.names[i] for i in range(1, n) if abs(weights[i]) > 1e-7]
                why = f"follows from {listed(causes)}" if causes else "never occurs"
                raise InputError(
                    f"The design is confounded: {quoted(name)} {why}, so its effect cannot be "
                    "told apart. Leave one of them out of the formula."
                )
        for rows in pd.Series(subject).groupby(subject).indices.values():
            _, shares, directions = np.linalg.svd(axes[rows], full_matrices=False)
            if shares[0] > 1 - 1e-9:
                name = self.names[1 + np.abs(np.linalg.solve(triangle, directions[0]))[1:].argmax()]
                raise InputError(
                    f"Too few subjects: {quoted(name)} rests on just one. Use a simpler formula."
                )


def step(variable: Variable) -> float:
    """The distance between the two values that its coefficient compares, or 0 for a slope."""
    if variable.categories:
        return 1.0
    return variable.high - variable.low if variable.levels and variable.low >= 0 else 0.0


def _columns(terms: Sequence[tuple[Variable, ...]]) -> Iterator[Column]:
    """Each term adds only what earlier ones lack, so that no column is redundant."""
    spanned: set[frozenset[Variable]] = {frozenset()}
    for term in terms:
        factors = [variable for variable in term if variable.categories]
        covariates = frozenset(term).difference(factors)
        check_terms(prod(len(factor.categories) for factor in factors))
        codings: list[dict[Variable, bool]] = []
        for size in range(len(factors) + 1):
            for subset in combinations(factors, size):
                if (lacking := covariates.union(subset)) not in spanned:
                    spanned.add(lacking)
                    _add_coding(codings, dict.fromkeys(lacking, True))
        for coding in codings:
            coded = [variable for variable in term if variable in coding]
            options = [_multipliers(variable, coding[variable]) for variable in coded]
            yield from (column[::-1] for column in product(*options[::-1]))  # the first is fastest


def _add_coding(codings: list[dict[Variable, bool]], new: dict[Variable, bool]) -> None:
    """A coding says, of each of its variables, whether it is measured from the baseline.

    Two that differ only by such a factor are merged into one with a column for each of its levels.
    """
    for coding in codings:
        extra = list(new.keys() - coding.keys())
        if coding.items() <= new.items() and len(extra) == 1 and new[extra[0]]:
            codings.remove(coding)
            _add_coding(codings, new | {extra[0]: False})
            return
    codings.append(new)


def _multipliers(variable: Variable, from_baseline: bool) -> list[Multiplier]:
    name, levels = variable.name, variable.levels
    if not variable.categories:
        label = f"each unit of {name}"
        if step(variable) == 1:
            label = f"{name}: {variable.high:g} minus {variable.low:g}"
        return [Multiplier(variable, None, name, label)]
    if from_baseline:
        return [
            Multiplier(variable, i, f"{name}[T.{level}]", f"{name}: {level} minus {levels[0]}")
            for i, level in enumerate(levels[1:], start=1)
        ]
    return [
        Multiplier(variable, i, f"{name}[{level}]", f"where {name} is {level}")
        for i, level in enumerate(levels)
    ]
