"""One model's likelihood for one subject, as a function of its bounded parameters.

Those are searched. In a model with a margin, the log odds are then linear in alpha and in alpha
times each linear parameter. That is a logistic regression, so the rest need no search.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tarry._arrays import Codes, Floats
from tarry._compiling import compiled
from tarry._errors import InputError
from tarry.inference._estimation import search
from tarry.inference._logistic import newton, solve
from tarry.inference._models.base import AnyModel, Subject
from tarry.inference._models.parameters import Bounded, Positive, Weight

MOST_PARAMETERS = 100
_LEAST_LOG_CHANCE = -700.0  # in place of a chance that rounds to zero


class Optimum(NamedTuple):
    nll: float
    position: Floats  # of the bounded parameters, in the unit box
    weights: Floats  # alpha, then alpha times each linear parameter; or 1, then each Weight
    tried: Sequence[search.Evaluation] = ()


class Likelihood:
    def __init__(self, model: AnyModel, subject: Subject) -> None:
        self.model, self.subject = model, subject
        kinds = model._kinds(subject.conditions)
        if len(kinds) > MOST_PARAMETERS:
            raise InputError(
                f"{model.name} would have {len(kinds):,} parameters for subject "
                f"{subject.subject!r}, and the limit is {MOST_PARAMETERS}. Merge some conditions."
            )
        self.names = list(kinds)
        self.bounded = {
            name: kind
            for name, kind in kinds.items()
            if isinstance(kind, Bounded) and not isinstance(kind, Weight)
        }
        self.has_alpha = Positive() in kinds.values()
        others = [name for name in kinds if name not in self.bounded]
        #: Where each of the other parameters is among the regression's weights.
        self.solved = {name: index for index, name in enumerate(others, 0 if self.has_alpha else 1)}
        ranges = [
            (kind.low, kind.high) if isinstance(kind, Weight) else (-np.inf, np.inf)
            for kind in map(kinds.get, self.solved)
        ]
        if self.solved and not self.has_alpha:
            ranges.insert(0, (1, 1))  # the margin is then the log odds as it stands
        self.low, self.high = np.array(ranges, dtype=float).reshape(-1, 2).T.copy()
        self.smooth = np.array(
            [name not in model._discontinuous for name in self.bounded], dtype=bool
        )
        self._mask = subject.counted if subject.known is None else subject.counted & subject.known
        self._scored = np.flatnonzero(self._mask)
        self.outcome = model._outcomes(subject)[self._scored]
        self.no_offset = np.zeros(len(self.outcome))
        self._latest = np.zeros(len(self.low))

    def log_likelihoods(self, values: dict[str, float]) -> Floats:
        """The log-probability of each choice that is fitted."""
        each = self.model._log_likelihoods(self.subject, values)
        return np.fmax(each[self._scored], _LEAST_LOG_CHANCE)

    def regressors(self, searched: dict[str, float]) -> Floats:
        """The margin with every linear parameter at zero, then what each of them multiplies."""
        margins = self.model._margins(self.subject, searched)
        rows = np.empty((len(margins), len(self._scored)))
        if not _fill_regressors(rows, margins, self._scored):
            raise InputError(
                f"The margin of {self.model.name} is not finite for subject "
                f"{self.subject.subject!r} at {searched}."
            )
        return rows

    def solve(self, position: Floats, start: Floats) -> tuple[float, Floats]:
        """The least negative log likelihood at this position, and its weights.

        ``start`` is moved to the best weights with no lapse. With one, the likelihood is flat far
        from its peak, so only those are a safe place to start from.
        """
        searched = self.searched(position)
        if not self.solved:
            return -float(self.log_likelihoods(searched).sum()), start
        regressors = self.regressors(searched)
        nll, weights = self.regress(regressors, start, 0.0), start.copy()
        if lapse := self.model._lapse(searched):
            nll = self.regress(regressors, weights, lapse)
        return nll, weights

    def regress(self, regressors: Floats, weights: Floats, lapse: float, without: int = 0) -> float:
        """Move the weights to their best. ``without`` is the index of one that is left out."""
        if self.has_alpha:
            return solve(regressors, self.outcome, weights, lapse)
        bounds = self.low, self.high
        if without:
            bounds = np.delete(self.low, without), np.delete(self.high, without)
        return newton(regressors, self.outcome, self.no_offset, weights, *bounds, lapse)

    def profile(self, position: Floats) -> float:
        return self.solve(position, self._latest)[0]

    def optimum(self) -> Optimum:
        tried = self._search()
        position = search.lowest(tried).point
        nll, weights = self.solve(position, np.zeros(len(self.low)))
        self._confirm(nll, self.values(position, weights))
        return Optimum(nll, position, weights, tried)

    def values(self, position: Floats, weights: Floats) -> dict[str, float]:
        """The parameters by name."""
        by_name = {name: parameter(weights, index) for name, index in self.solved.items()}
        by_name |= self.searched(position)
        return {name: float(by_name[name]) for name in self.names}

    def searched(self, position: Floats) -> dict[str, float]:
        pairs = zip(self.bounded.items(), position.tolist(), strict=True)
        return {name: kind._value(place) for (name, kind), place in pairs}

    def _search(self) -> list[search.Evaluation]:
        sides, tried = len(self.bounded), []

        def probe(values: Mapping[str, float]) -> float:
            point = np.array([kind._position(values[name]) for name, kind in self.bounded.items()])
            tried.append(search.Evaluation(round(self.profile(point), 7), point))
            return tried[-1].value

        if sides:
            self.model._explore(self.subject, self._mask, probe)
        if tried:
            return search.descend(self.profile, tried, self.smooth, 3)
        if sides <= 1 or (self.solved and sides in search.GRID_POINTS):
            return search.from_grid(self.profile, sides)
        tried = [search.Evaluation(self.profile(point), point) for point in search.scattered(sides)]
        return search.descend(self.profile, tried, self.smooth, sides + 2)

    def _confirm(self, nll: float, values: dict[str, float]) -> None:
        """Refuse a fit that the model itself does not give, on these data and at these values."""
        each = self.model._log_likelihoods(self.subject, values)[self._scored]
        if not np.isfinite(each).all():
            raise InputError(
                f"The likelihood of {self.model.name} is not finite for subject "
                f"{self.subject.subject!r}, even at the best values found: {values}."
            )
        if self.solved and abs(nll + each.sum()) > 1e-3 + 1e-6 * nll:
            raise InputError(
                f"The margin of {self.model.name} is not linear in its Linear parameters for "
                f"subject {self.subject.subject!r}. Declare those that multiply each other, or sit "
                "inside a function such as a maximum, as Bounded."
            )


@compiled
def _fill_regressors(rows: Floats, margins: Floats, scored: Codes) -> bool:
    """Copy the scored margins, less the first from each later one. True if all are finite."""
    finite = True
    for i in range(len(rows)):
        for t, choice in enumerate(scored):
            rows[i, t] = margins[i, choice] - (rows[0, t] if i else 0.0)
            finite &= np.isfinite(rows[i, t])
    return finite


def parameter(weights: Floats, index: int) -> float:
    return float(weights[index] / weights[0] if index else weights[0])


def best_values(model: AnyModel, subject: Subject) -> dict[str, float]:
    likelihood = Likelihood(model, subject)
    best = likelihood.optimum()
    return likelihood.values(best.position, best.weights)
