"""A model of any task, given by the log-probability of each of its choices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tarry._arguments import instance
from tarry._arrays import Codes, Floats, Mask
from tarry._errors import InputError
from tarry.inference._models.base import FEWEST_CHOICES, AnyModel, Caution
from tarry.inference._models.parameters import Bounded, Kind


@dataclass(frozen=True, eq=False)
class Trials:
    """One subject's sessions, each in the form that its model takes."""

    subject: str
    sessions: Sequence[Any]
    rows: Codes  # each choice's position in the table
    session: Codes
    known: Mask | None = None
    conditions: tuple[str, ...] = ("",)

    @property
    def counted(self) -> Mask:
        return np.ones(len(self.rows), dtype=bool)

    def holding_out(self, held: Mask) -> Self:
        return replace(self, known=~held)


@dataclass(frozen=True, eq=False)
class GeneralModel(AnyModel):
    """A model of any task whose table has a row for each trial, in order.

    The table may have ``subject`` and ``session`` columns. The functions see one session at a time.
    See :doc:`/book/guide/models`.

    Parameters
    ----------
    name
        What tables call the model.
    log_likelihood
        ``log_likelihood(trials, **parameters)`` gives the log-probability of each trial's choice,
        or a row of them if a trial has several. ``trials`` maps each column to an array, of
        integers if its numbers are all whole.
    parameters
        Each parameter's name, as :class:`Bounded`.
    needs
        The columns that ``trials`` holds. A row with one of them empty is a missed trial, and is
        left out.
    simulate
        ``simulate(rng, length, **parameters)`` gives those columns for a session of that length.
        Only simulation and recovery need it.

    Examples
    --------
    >>> def coin(trials, heads):
    ...     return np.log(np.where(trials["side"] == "H", heads, 1 - heads))
    >>> model = GeneralModel("coin", coin, {"heads": Bounded(0.01, 0.99)}, ["side"])
    >>> from tarry.inference import fit
    >>> fit(pd.DataFrame({"side": list("HHHT" * 5)}), model)["heads"].round(2).item()
    0.75
    """

    name: str
    log_likelihood: Callable[..., Any] = field(repr=False)
    parameters: Mapping[str, Bounded]
    needs: Sequence[str]
    simulate: Callable[..., Any] | None = field(default=None, repr=False)
    _held: Mapping[str, float] = field(default_factory=dict, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        self._check_names()
        if isinstance(self.needs, str) or not self.needs:
            raise InputError(f"needs must be a list of the table's columns, not {self.needs!r}.")
        for name, kind in self.parameters.items():
            if not isinstance(kind, Bounded):
                raise InputError(f"Parameter {name} of a GeneralModel must be Bounded(low, high).")

    def _checked(self, table: pd.DataFrame) -> pd.DataFrame:
        instance("table", table, pd.DataFrame)
        if missing := [name for name in self.needs if name not in table]:
            raise InputError(f"The model {self.name} needs a column called {missing[0]}.")
        return labelled(table)

    def _subjects(self, table: pd.DataFrame, window: int | None = None) -> list[Trials]:
        if window is not None:
            raise InputError(f"window is for models of staying and leaving, not for {self.name}.")
        complete = table[list(self.needs)].notna().all(axis=1).to_numpy()
        columns = {name: _array(table[name], complete) for name in self.needs}
        subjects = []
        for name, sessions in rows_by_session(table).items():
            places = [rows[complete[rows]] for rows in sessions if complete[rows].any()]
            subjects.append(self._subject(name, places, columns))
        return subjects

    def _subject(self, name: str, places: list[Codes], columns: dict) -> Trials:
        sessions, rows = [], []
        for place in places:
            sessions.append(self._session({key: values[place] for key, values in columns.items()}))
            rows.append(place.repeat(self._choices(sessions[-1], len(place))))
        session = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return Trials(name, sessions, np.concatenate([session[:0], *rows]), session)

    def _sessions(self, trials: Trials, kept: Mask) -> Trials:
        numbers, session = np.unique(trials.session[kept], return_inverse=True)
        sessions = [trials.sessions[number] for number in numbers]
        return replace(trials, sessions=sessions, rows=trials.rows[kept], session=session)

    def _choices(self, session: Any, length: int) -> int:
        """How many choices a trial has, from a trial run that also catches mistakes."""
        values = {name: kind._value(0.3) for name, kind in self.parameters.items()}
        scores = self._score(session, values)
        if scores.shape[:1] != (length,):
            raise InputError(
                f"{self.name} must give a log-likelihood for each of a session's {length} trials, "
                f"not {f'an array of shape {scores.shape}' if scores.ndim else 'one number'}."
            )
        if (scores > 1e-9).any():
            raise InputError(f"{self.name} gives a log-probability above 0. Is its sign right?")
        return scores.size // length

    def _session(self, columns: dict[str, Any]) -> Any:
        return columns

    def _score(self, session: Any, values: Mapping[str, float]) -> Floats:
        with np.errstate(all="ignore"):  # a search tries values at which a chance rounds to 0
            return np.asarray(self.log_likelihood(session, **self._held, **values), dtype=float)

    def _kinds(self, conditions: Sequence[str]) -> dict[str, Kind]:
        return dict(self.parameters)

    def _log_likelihoods(self, trials: Trials, values: Mapping[str, float]) -> Floats:
        each = [self._score(session, values).ravel() for session in trials.sessions]
        return each[0] if len(each) == 1 else np.concatenate([np.empty(0), *each])

    def _log_odds(self, trials: Trials, values: Mapping[str, float]) -> Floats:
        """The log odds of each choice that was made, against all the others."""
        log_chance = np.fmax(self._log_likelihoods(trials, values), -700).clip(max=-1e-300)
        return log_chance - np.log(-np.expm1(log_chance))

    def _outcomes(self, trials: Trials) -> Floats:
        return np.ones(len(trials.rows))

    def _folds(self, trials: Trials, folds: int) -> Codes | None:
        if len(trials.sessions) > 1:
            return trials.session % folds
        trial = np.unique(trials.rows, return_inverse=True)[1]
        return trial * folds // (trial[-1] + 1) if trial[-1] else None

    def _cautions(self, trials: Trials) -> list[Caution]:
        count = len(trials.rows)
        few = count < FEWEST_CHOICES * len(self.parameters)
        return [Caution("few_choices", f"too few choices ({count})")] if few else []

    def _play(self, rng: np.random.Generator, length: int, values: Mapping[str, float]) -> Any:
        """One synthetic session."""
        if self.simulate is None:
            raise InputError(f"To simulate {self.name}, give its GeneralModel a simulate function.")
        session = pd.DataFrame(self.simulate(rng, length, **self._held, **values))
        if len(session) != length or not set(self.needs) <= set(session):
            raise InputError(
                f"The simulate function of {self.name} must give {length} rows, with the columns "
                f"{', '.join(self.needs)}."
            )
        return session


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """The table indexed from 0, with a ``subject`` and a ``session`` as text on every row."""
    if table.empty:
        raise InputError("The table has no trials.")
    table = table.reset_index(drop=True)
    for name in ("subject", "session"):
        if name in table and table[name].isna().any():
            raise InputError(f"Row {table[name].isna().argmax()} of the table has no {name}.")
        table[name] = table[name].astype(str) if name in table else "1"
    return table


def rows_by_session(table: pd.DataFrame) -> dict[str, list[Codes]]:
    """For each subject, the positions of each session's rows, all in order of first appearance."""
    places = table.groupby(["subject", "session"], sort=False).indices
    by_subject: dict[str, list[Codes]] = {}
    for (subject, _), rows in sorted(places.items(), key=lambda item: item[1][0]):
        by_subject.setdefault(subject, []).append(rows)
    return by_subject


def _array(column: pd.Series, complete: Mask) -> np.ndarray:
    """Whole numbers come as integers, so that they can index, even if gaps made them floats."""
    if not pd.api.types.is_numeric_dtype(column) or column.dtype == bool:
        return column.to_numpy()
    numbers = np.where(complete, column.to_numpy(float, na_value=np.nan), 0)
    whole = (np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all()
    return numbers.astype(int) if whole else numbers
