"""A subject's likelihood on unbounded scales, where parameters may differ from choice to choice."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from tarry._arrays import Floats
from tarry._errors import InputError
from tarry.inference._models.base import AnyModel
from tarry.inference._models.parameters import Bounded, Kind, Linear


class Scale:
    """A linear parameter, which is taken as it is."""

    name = "own units"

    def value(self, x: Any) -> Any:
        return x

    def coordinate(self, value: Floats) -> Floats:
        return value


class _Log(Scale):
    name = "log"

    def value(self, x: Any) -> Any:
        return np.exp(np.minimum(x, 300))

    def coordinate(self, value: Floats) -> Floats:
        return np.log(value)


class _Logit(Scale):
    name = "logit"

    def __init__(self, kind: Bounded) -> None:
        self._kind, self._width = replace(kind, dense=None), kind.high - kind.low
        # A very wide range goes by orders of magnitude, as it does in a search.
        self._even = np.isclose(self._kind._position(kind.low + 0.3 * self._width), 0.3)

    def value(self, x: Any) -> Any:
        if self._even:
            return self._kind.low + self._width * expit(x)
        convert = np.vectorize(self._kind._value) if np.ndim(x) else self._kind._value
        return convert(expit(x))

    def coordinate(self, value: Floats) -> Floats:
        return logit(np.clip([self._kind._position(x) for x in value], 0.01, 0.99))


def scale_of(kind: Kind) -> Scale:
    if isinstance(kind, Bounded):
        return _Logit(kind)
    return Scale() if isinstance(kind, Linear) else _Log()


class Gaussian(NamedTuple):
    """A likelihood near a point."""

    loss: float
    precision: Floats
    shift: Floats  # precision × mean


class Parameter(NamedTuple):
    name: str
    scale: Scale
    span: slice  # of a subject's coordinates
    step: float  # for finite differences


class Part:
    """Whole sessions of one subject. A parameter is ``designs[i] @`` its coordinates."""

    def __init__(
        self, model: AnyModel, history: Any, parameters: list[Parameter], designs: list[Floats]
    ) -> None:
        self.model, self.history, self._parameters = model, history, parameters
        self._counted = np.flatnonzero(history.counted)
        self._outcomes = model._outcomes(history)[self._counted]
        # One row stands for all where a parameter holds still, which any model can take.
        self._designs = [rows if np.ptp(rows, axis=0).any() else rows[0] for rows in designs]

    def loss(self, point: Floats) -> float:
        return self._loss(self._log_odds(self.values(point)))

    def values(self, point: Floats) -> dict:
        """Each parameter in its own units: a number, or one for each choice."""
        return self._values(self._levels(point))

    def gaussian(self, point: Floats) -> Gaussian:
        levels = self._levels(point)
        values = self._values(levels)
        log_odds = self._log_odds(values)
        chance = expit(log_odds)
        errors, slopes = chance - self._outcomes, np.empty((len(point), len(log_odds)))
        logit_curvature = np.zeros((len(point), len(point)))
        for (name, scale, span, step), rows, level in zip(
            self._parameters, self._designs, levels, strict=True
        ):
            for i, column in enumerate(rows.T if rows.ndim == 2 else [1.0]):
                moved = values | {name: scale.value(level + step * column)}
                slopes[span.start + i] = (self._log_odds(moved) - log_odds) / step
            typical = rows.mean(axis=0) if rows.ndim == 2 else rows
            if scale.name == "logit":
                # Near a bound, nearly all of the curvature is that of the logit itself.
                curvature = slopes[span.start] @ errors * (1 - 2 * expit(typical @ point[span]))
                logit_curvature[span, span] = max(curvature, 0) * typical[:, None] * typical
            if rows.ndim == 1 and len(rows) > 1:
                slopes[span] = rows[:, None] * slopes[span.start]
        # Where the outcome is whichever option was chosen, there may be more than two options.
        variance = errors**2 if self._outcomes.all() else chance * (1 - chance)
        precision = (slopes * variance) @ slopes.T + logit_curvature
        return Gaussian(self._loss(log_odds), precision, precision @ point - slopes @ errors)

    def check(self, point: Floats) -> None:
        """Refuse a parameter that changes within a session, if the model cannot follow it."""
        values = self.values(point)
        fixed = {name: np.mean(value) for name, value in values.items()}
        for name in (name for name, value in values.items() if np.ndim(value)):
            try:
                each = self._log_odds(fixed | {name: np.full_like(values[name], fixed[name])})
            except Exception as error:  # whatever the model's own code makes of an array
                raise self._needs_one_value(name) from error
            if not np.allclose(each, self._log_odds(fixed)):
                raise self._needs_one_value(name)

    def _needs_one_value(self, name: str) -> InputError:
        return InputError(
            f"In this fit of {self.model.name}, {name} must keep one value through a session, "
            "but its formula has a column that changes within one. Use columns that differ between "
            "sessions or subjects, or start a new session at each change."
        )

    def _levels(self, point: Floats) -> list:
        """Each parameter on its unbounded scale."""
        pairs = zip(self._parameters, self._designs, strict=True)
        return [rows @ point[parameter.span] for parameter, rows in pairs]

    def _values(self, levels: list) -> dict:
        pairs = zip(self._parameters, levels, strict=True)
        return {parameter.name: parameter.scale.value(level) for parameter, level in pairs}

    def _log_odds(self, values: dict) -> Floats:
        return self.model._log_odds(self.history, values)[self._counted]

    def _loss(self, log_odds: Floats) -> float:
        # The same as logaddexp, at a fifth of the cost.
        softplus = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)
        return softplus.sum() - self._outcomes @ log_odds


class SubjectLoss(NamedTuple):
    """One subject's negative log likelihood, as a function of its coordinates."""

    parts: list[Part]

    def loss(self, point: Floats) -> float:
        return sum(part.loss(point) for part in self.parts)

    def gaussian(self, point: Floats) -> Gaussian:
        each = zip(*(part.gaussian(point) for part in self.parts), strict=True)
        return Gaussian._make(map(sum, each))
