"""Cell means and the contrasts between them, for any outcome that has been regressed on a design.

As in R's emmeans, whatever a comparison does not fix is averaged out on the outcome's fitted scale:
a factor's levels with equal weights, and a covariate at its mean.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from tarry._arrays import Floats
from tarry.inference._estimation.designs import Design
from tarry.inference._estimation.regression import Estimate, Regression
from tarry.inference._estimation.variables import Variable

CONTRAST_COLUMNS = ["outcome", "column", "level", "versus", "at", *Estimate._fields]
INTERACTION_COLUMNS = [
    *CONTRAST_COLUMNS[:4],
    "by",
    "by_level",
    "by_versus",
    *Estimate._fields,
    "scale",
]
_POINTS_ON_A_LINE, _MOST_CELLS = 9, 256

Setting = Mapping[Variable, float]
Pair = tuple[str, str]  # a level and the one that it is compared with; both are empty for a slope


class Difference(NamedTuple):
    """A comparison, as rows of the design matrix."""

    start: Floats
    direction: Floats
    step: float  # along that direction, or 0 for a slope


class ReferenceGrid:
    """``values`` are the subjects' own, each by a row of the table that it stands for."""

    def __init__(
        self, outcome: str, design: Design, regression: Regression, values: pd.Series
    ) -> None:
        self.outcome, self.design, self.regression = outcome, design, regression
        self.values = values
        numeric = [variable for variable in design.variables if not variable.categories]
        #: Where each is held while others are compared: midway if it has only two values.
        self._centres = {
            variable: (variable.low + variable.high) / 2 if variable.levels else variable.mean
            for variable in numeric
        }
        # A covariate such as I(age**2) is not free: it follows those from which it is worked out.
        self._derived_from = {}
        for variable in design.variables:
            bases = [base for base in numeric if base.name in variable.inner]
            known = {base.name: base.mean for base in bases}
            if bases and not variable.levels and np.ndim(variable.given(known)) == 0:
                self._derived_from[variable] = bases
        self._free = [variable for variable in numeric if variable not in self._derived_from]

    def _row(self, at: Setting) -> Floats:
        values = self._centres | dict(at)
        known = {variable.name: values[variable] for variable in self._free}
        for variable in self._derived_from:
            if variable not in at:
                values[variable] = variable.given(known)
        return self.design.rows(values)

    def _difference(self, variable: Variable, pair: Pair, at: Setting) -> Difference:
        if variable.levels:
            level, versus = (self._row({**at, variable: _probes(variable)[name]}) for name in pair)
            return Difference(start=versus, direction=level - versus, step=1)
        centre, delta = at.get(variable, variable.mean), 1e-4 * variable.sd
        above = self._row({**at, variable: centre + delta})
        below = self._row({**at, variable: centre - delta})
        return Difference(start=self._row(at), direction=(above - below) / (2 * delta), step=0)

    def _moderators(self, variable: Variable) -> list[tuple[Variable, ...]]:
        """Each set of variables on which its effect may depend: itself, if that is curved."""
        moderators = []
        for term in self.design.terms:
            bases = [base for part in term for base in self._derived_from.get(part, [part])]
            if variable in bases and term != (variable,):
                others = tuple(base for base in dict.fromkeys(bases) if base is not variable)
                moderators.append(others or (variable,))
        return list(dict.fromkeys(moderators))

    def contrasts(self) -> Iterator[tuple]:
        for variable in self.design.variables:
            for moderators in [(), *self._moderators(variable)]:
                for (labels, at), pair in product(_settings(moderators), _comparisons(variable)):
                    where = ", ".join(f"{fixed.name}={label}" for fixed, label in labels.items())
                    estimate = self.regression.change(*self._difference(variable, pair, at))
                    yield self.outcome, variable.name, *pair, where, *estimate

    def interactions(self) -> Iterator[tuple]:
        """How far each contrast differs between two values of a moderator, on the fitted scale."""
        for variable in self.design.variables:
            for by, *others in self._moderators(variable):
                if others:
                    continue
                for pair, by_pair in product(_comparisons(variable), _pairs(by)):
                    first, second = (
                        self._difference(variable, pair, {by: _probes(by)[name]})
                        for name in by_pair
                    )
                    names = self.outcome, variable.name, *pair, by.name, *by_pair
                    estimate = self.regression.linear(first.direction - second.direction)
                    yield *names, *estimate, self.regression.scale.name

    def cells(self) -> Iterator[dict]:
        factors = [variable for variable in self.design.variables if variable.levels]
        while prod(len(factor.levels) for factor in factors) > _MOST_CELLS:
            factors.pop()
        means = {variable: variable.mean for variable in self._free if not variable.levels}
        points = [("", means)]
        for covariate in means:
            line = np.linspace(covariate.low, covariate.high, _POINTS_ON_A_LINE)
            points += [(covariate.name, means | {covariate: value}) for value in line]
        for (along, numbers), (labels, at) in product(points, _settings(factors)):
            place = {variable.heading: value for variable, value in (labels | numbers).items()}
            estimate = self.regression.mean(self._row(numbers | at))
            yield {"outcome": self.outcome, **place, "along": along, **estimate._asdict()}


def contrasts_table(grids: list[ReferenceGrid]) -> pd.DataFrame:
    rows = [row for grid in grids for row in grid.contrasts()]
    return pd.DataFrame(rows, columns=CONTRAST_COLUMNS)


def _probes(variable: Variable) -> Mapping[str, float]:
    """Where another variable's effect is shown: at each level, or one SD from the mean."""
    if variable.levels:
        return dict(zip(variable.levels, variable.distinct, strict=True))
    values = np.clip(variable.mean + variable.sd * np.array([-1, 1]), variable.low, variable.high)
    decimals = 1 - int(np.floor(np.log10(variable.sd)))
    return {f"{value:.15g}": value for value in values.round(decimals)}


def _settings(variables: Sequence[Variable]) -> Iterator[tuple[dict, dict]]:
    """Every combination of their probes, as labels and as values."""
    for combination in product(*map(_probes, variables)):
        labels = dict(zip(variables, combination, strict=True))
        yield labels, {variable: _probes(variable)[labels[variable]] for variable in variables}


def _pairs(variable: Variable) -> list[Pair]:
    return [(level, versus) for versus, level in combinations(_probes(variable), 2)]


def _comparisons(variable: Variable) -> list[Pair]:
    return _pairs(variable) if variable.levels else [("", "")]
