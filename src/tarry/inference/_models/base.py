"""All that estimation asks of a model, whatever its task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from tarry._arguments import number
from tarry._arrays import Codes, Floats, Mask
from tarry._errors import InputError
from tarry.inference._models.parameters import Bounded, Kind, Linear

FEWEST_CHOICES = 10
#: From values of the searched parameters to the least negative log likelihood there.
Probe = Callable[[Mapping[str, float]], float]
_COLUMNS_OF_FITS = {"subject", "model", "n_decisions", "nll", "aic", "bic", "window"}
_COLUMNS_OF_FITS |= {"warning", "warning_codes"}


class Caution(NamedTuple):
    """Why a fit should not be trusted: a code for programs, and a sentence for people."""

    code: str
    sentence: str


class Subject(Protocol):
    """One subject's record, as its model needs it. Each array has an entry for each choice."""

    subject: str
    conditions: tuple[str, ...]
    known: Mask | None  # the choices outside a held-out fold

    @property
    def counted(self) -> Mask:
        """The choices that a likelihood may count."""

    def holding_out(self, held: Mask) -> Self: ...


class AnyModel(ABC):
    """Parameters, a way to split a table into subjects, and the likelihood of each choice."""

    name: str
    parameters: Mapping[str, Linear | Bounded]
    needs: Sequence[str]
    _held: Mapping[str, float]  # what `fixed` took out of the parameters

    def fixed(self, **values: float) -> Self:
        """The same model with some parameters held, and its name changed to say so.

        Parameters
        ----------
        **values
            The value at which to hold each parameter, by its name.

        Returns
        -------
        Model or GeneralModel
            A new model, which lacks those parameters.

        Examples
        --------
        >>> from tarry.inference import MODELS
        >>> MODELS["leaky"].fixed(kappa=0.9).name
        'leaky, kappa=0.9'
        """
        if unknown := sorted(values.keys() - self.parameters.keys()):
            raise InputError(f"{self.name} has no parameter {unknown[0]} that can be fixed.")
        largest = np.finfo(float).max
        for name, value in values.items():
            kind = self.parameters[name]
            number(name, value, getattr(kind, "low", -largest), getattr(kind, "high", largest))
        return replace(  # type: ignore[type-var]
            self,
            name=", ".join([self.name, *(f"{name}={value:g}" for name, value in values.items())]),
            parameters={name: kind for name, kind in self.parameters.items() if name not in values},
            _held={**self._held, **{name: float(value) for name, value in values.items()}},
        )

    @abstractmethod
    def _checked(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table as this kind of model takes it. Checking it again changes nothing."""

    @abstractmethod
    def _subjects(self, table: pd.DataFrame, window: int | None = None) -> Sequence[Any]:
        """A :class:`Subject` for each, in order of first appearance."""

    @abstractmethod
    def _sessions(self, subject: Any, kept: Mask) -> Any:
        """The record of only some of a subject's sessions. ``kept`` marks their choices."""

    @abstractmethod
    def _kinds(self, conditions: Sequence[str]) -> dict[str, Kind]:
        """Each column of parameters in a table of fits, and its kind."""

    @abstractmethod
    def _log_likelihoods(self, subject: Any, values: Mapping[str, float]) -> Floats:
        """The log-probability of each choice. Those that are not counted may be anything."""

    @abstractmethod
    def _log_odds(self, subject: Any, values: Mapping[str, float]) -> Floats:
        """The log odds that each choice's outcome is 1."""

    @abstractmethod
    def _outcomes(self, subject: Any) -> Floats: ...

    @abstractmethod
    def _folds(self, subject: Any, folds: int) -> Codes | None:
        """The fold of each choice, or ``None`` if some fold could not be predicted."""

    @abstractmethod
    def _cautions(self, subject: Any) -> list[Caution]:
        """What is wrong with these choices, before any fit."""

    def _margins(self, subject: Any, searched: Mapping[str, float]) -> Floats:
        """For a model with parameters that regression can find: alpha, linear ones and weights.

        Rows: the margin with each but alpha at zero, then with each of those in turn at one.
        """
        raise NotImplementedError

    def _lapse(self, values: Mapping[str, float]) -> float:
        """The share of choices that ignore that margin."""
        return 0.0

    def _explore(self, subject: Any, scored: Mask, probe: Probe) -> None:
        """Try values through ``probe``, if the model knows better than a grid where to look."""
        return

    @property
    def _format(self) -> object:
        """Models with the same format check and split a table alike, so one can do it for all."""
        return self

    @property
    def _discontinuous(self) -> Sequence[str]:
        """The parameters in which the likelihood jumps, so that only ``_explore`` places them."""
        return ()

    @property
    def _columns(self) -> list[str]:
        """The columns that must have a value on every row."""
        return []

    @property
    def _bounded(self) -> dict[str, Bounded]:
        return {name: kind for name, kind in self.parameters.items() if isinstance(kind, Bounded)}

    def _names(self, conditions: Sequence[str]) -> list[str]:
        return list(self._kinds(conditions))

    def _missing_columns(self, table: pd.DataFrame) -> list[str]:
        return [name for name in self._columns if name not in table or table[name].isna().any()]

    def _check_names(self) -> None:
        for name in self.parameters:
            if name in _COLUMNS_OF_FITS or name.endswith(("_low", "_high")):
                raise InputError(f"A parameter cannot be called {name}: a table of fits uses it.")
