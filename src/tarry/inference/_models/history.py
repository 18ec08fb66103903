"""What a model may know at each harvest, and that knowledge for a subject's recorded choices."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tarry._arguments import whole_number
from tarry._arrays import Codes, Floats, Mask, position_since
from tarry._errors import InputError
from tarry.decisions._harvests import harvests_of
from tarry.decisions._table import once_per_table
from tarry.inference._models import memory as loops
from tarry.inference._models.memory import Update

LONGEST_WINDOW = 1000
TASK_COLUMNS = ("reward", "next_reward", "initial_reward", "duration", "travel_time")
OUTCOMES = ("harvests", "residence_time")  # columns that record what the subject chose


@dataclass(eq=False)
class History(ABC):
    """The argument of a model's function. Write that function as if for one harvest.

    Each attribute is an array: over a subject's harvests when choices are scored, and over parallel
    sessions when they are simulated. So use elementwise NumPy operations, and reach the past only
    through the methods. See :doc:`/book/guide/models`.

    Attributes
    ----------
    reward, next_reward
        What this harvest paid, and what staying is expected to pay.
    first, count
        1 on a patch's first harvest and 0 on the others; the harvests so far in this patch.
    duration, travel_time
        Seconds that this harvest took, and that the trip to this patch took.
    """

    reward: Floats
    next_reward: Floats
    first: Floats
    count: Floats
    duration: Floats
    travel_time: Floats
    _condition: Codes
    _window: int | None

    @abstractmethod
    def column(self, name: str) -> Floats:
        """This harvest's value in any numeric column of the table.

        A simulation on a subject's patches replays the column. Past the subject's last harvest in a
        patch it borrows a value from the same kind of patch, unless each patch has just one.

        Parameters
        ----------
        name
            The column, which must also be named in the model's ``needs``.

        Returns
        -------
        array
            The value at this harvest.
        """

    @abstractmethod
    def mean(self, value: Floats, *, by_condition: bool = False) -> Any:
        """The subject's mean over all harvests, never over held-out ones.

        Parameters
        ----------
        value
            Any quantity with a value at each harvest.
        by_condition
            Whether to average only over the harvests of this harvest's condition.

        Returns
        -------
        number or array
            The mean.
        """

    def average(
        self,
        value: Floats,
        memory: Any,
        *,
        start: Any = None,
        memory_up: Any = None,
        duration: Floats | None = None,
    ) -> Floats:
        """The running average x ← memory · x + (1 − memory) · value.

        A fit's ``window`` shortens the averages that use neither ``memory_up`` nor ``duration``.

        Parameters
        ----------
        value
            Any quantity with a value at each harvest.
        memory
            The weight that the average keeps at each harvest, from 0 to 1.
        start
            Where the average begins in each session. By default it is ``mean(value)``.
        memory_up
            Replaces ``memory`` when the value is above the average.
        duration
            The seconds that each step took. If given, the memory is per second.

        Returns
        -------
        array
            The average, this harvest included.
        """
        start = self.mean(value) if start is None else start
        if self._window and memory_up is None and duration is None:
            return self._windowed(value, memory, start)
        if duration is not None:
            memory = memory**duration
            memory_up = None if memory_up is None else memory_up**duration
        return self._leaky(value, memory, memory if memory_up is None else memory_up, start)

    @abstractmethod
    def previous(self, value: Floats) -> Floats:
        """A quantity as it was one harvest ago.

        Parameters
        ----------
        value
            Any quantity with a value at each harvest.

        Returns
        -------
        array
            Its value on the harvest before this one, or 0 at the start of a session.
        """

    @abstractmethod
    def total(self, value: NDArray, since: NDArray) -> Floats:
        """A running sum that can be restarted.

        Parameters
        ----------
        value
            Any quantity with a value at each harvest.
        since
            True on the harvests at which the sum starts again.

        Returns
        -------
        array
            The sum from the latest such harvest of this session, up to and including this one.
        """

    @abstractmethod
    def scan(self, update: Update, value: Any, start: Any) -> Any:
        """Any other memory: x ← update(x, value).

        Parameters
        ----------
        update
            A function from the state and this harvest's value to the new state. One that is
            compiled with ``numba.njit`` runs far quicker, and takes its parameters through
            ``value``.
        value
            A quantity with a value at each harvest, or a tuple of them.
        start
            The state at the start of each session: a number, a tuple, or a list for a vector.

        Returns
        -------
        array or tuple
            The state after this harvest. For a tuple or a vector, ``result[i]`` is its ith entry.
        """

    @abstractmethod
    def _leaky(self, value: Floats, keep: Any, keep_up: Any, start: Any) -> Floats: ...

    @abstractmethod
    def _windowed(self, value: Floats, memory: Any, start: Any) -> Floats: ...


class Origin(NamedTuple):
    """Which of a subject's harvests those of a free run stand for."""

    history: "Recorded"
    row: Codes  # the same harvest, or else the subject's last in that patch
    resampled_row: Codes  # the same harvest, or else one like it in another patch

    @property
    def positions(self) -> Codes:
        """Where each ``row`` is in the decision table."""
        assert self.history.rows is not None
        return self.history.rows[self.row]

    def column(self, name: str) -> Floats:
        if name in OUTCOMES:
            raise InputError(f"{name} follows from the subject's choices, so cannot be simulated.")
        values = self.history.column(name)
        return values[self.resampled_row if name in self.history.varying else self.row]


@dataclass(eq=False)
class Recorded(History):
    """One subject's harvests, session after session."""

    subject: str
    conditions: tuple[str, ...]
    initial_reward: Floats
    restart: Mask
    stay: Floats  # 1, 0, or NaN where no choice is known
    rows: Codes | None = None  # positions in the decision table
    known: Mask | None = None  # the harvests outside a held-out fold
    columns: Mapping[str, Floats] = field(default_factory=dict)  # the table's other numbers
    origin: Origin | None = None

    @cached_property
    def session(self) -> Codes:
        return np.cumsum(self.restart) - 1

    @cached_property
    def session_lengths(self) -> Codes:
        return np.bincount(self.session)

    @cached_property
    def counted(self) -> Mask:
        """The choices that a likelihood may count."""
        return ~np.isnan(self.stay) & (position_since(self.restart) >= (self._window or 0))

    @cached_property
    def varying(self) -> set[str]:
        """The table's other columns that change within a patch."""
        later = self.first[1:] == 0
        return {name for name, values in self.columns.items() if np.diff(values)[later].any()}

    def column(self, name: str) -> Floats:
        if name in TASK_COLUMNS:
            return getattr(self, name)
        if name in self.columns:
            return self.columns[name]
        if self.origin:
            return self.origin.column(name)
        if self.rows is None:
            raise InputError(
                f"The column {name!r} cannot be simulated, as a Task has no such thing. To run the "
                "model on the patches of a table that has it, use simulate_fits."
            )
        raise InputError(
            f"A model reads the column {name!r}. It must hold numbers, and be named in the model's "
            f"needs, as in needs=[{name!r}]."
        )

    def holding_out(self, held: Mask) -> Self:
        return replace(self, known=~held)

    def with_conditions(self, conditions: tuple[str, ...]) -> Self:
        """The same history, numbering its conditions as in this longer list of them."""
        numbers = np.array([conditions.index(name) for name in self.conditions])
        return replace(self, conditions=conditions, _condition=numbers[self._condition])

    def mean(self, value: Floats, *, by_condition: bool = False) -> Any:
        if by_condition:
            return self.condition_means(value)[self._condition]
        known = value if self.known is None else value[self.known]
        return np.float64(loops.quick_mean(_floats(known)))

    def condition_means(self, value: Floats) -> Floats:
        """A condition with no harvests to go by takes the mean of the others' harvests."""
        weight = np.ones(len(value)) if self.known is None else self.known
        totals = np.bincount(self._condition, weight * value, len(self.conditions))
        sizes = np.bincount(self._condition, weight, len(self.conditions))
        return np.where(sizes > 0, totals / sizes.clip(1), totals.sum() / max(sizes.sum(), 1))

    def previous(self, value: Floats) -> Floats:
        return np.where(self.restart, 0.0, np.roll(value, 1))

    def total(self, value: NDArray, since: NDArray) -> Floats:
        sums = np.cumsum(value, dtype=float)
        latest = np.arange(len(sums)) - position_since(np.logical_or(since, self.restart))
        return sums - (sums - value)[latest]

    def scan(self, update: Update, value: Any, start: Any) -> Any:
        start = list(start) if self._is_vector(start) else start
        return loops.scan_rows(update, value, start, self.restart)

    def _is_vector(self, start: Any) -> bool:
        """An array as long as the history is a start for each harvest, not one vector."""
        if isinstance(start, np.ndarray):
            return start.ndim == 1 and len(start) != len(self.restart)
        return isinstance(start, list)

    def _leaky(self, value: Floats, keep: Any, keep_up: Any, start: Any) -> Floats:
        return loops.leaky_average(*map(_floats, (value, keep, keep_up, start)), self.restart)

    def _windowed(self, value: Floats, memory: Any, start: Any) -> Floats:
        weights = loops.window_weights(memory, self._window)
        return loops.windowed_average(_floats(value), weights, _floats(start), self.restart)


@dataclass(eq=False)
class Traced(Recorded):
    """A recorded history that notes the means and the running averages that a model takes."""

    means: list[Floats] = field(default_factory=list)  # one value for each condition
    averages: list[tuple[Floats, Floats]] = field(default_factory=list)  # with prediction errors
    vectors: list[bool] = field(default_factory=list)  # for each scan, whether it keeps one

    @classmethod
    def of(cls, history: Recorded) -> Self:
        return cls(**{name: getattr(history, name) for name in Recorded.__dataclass_fields__})

    def mean(self, value: Floats, *, by_condition: bool = False) -> Any:
        mean = super().mean(value, by_condition=by_condition)
        everywhere = self.condition_means(value) if by_condition else [mean] * len(self.conditions)
        self.means.append(np.asarray(everywhere))
        return mean

    def average(self, value: Floats, memory: Any, *, start: Any = None, **options: Any) -> Floats:
        start = self.mean(value) if start is None else start
        average = super().average(value, memory, start=start, **options)
        self.averages.append((average, value - np.where(self.restart, start, np.roll(average, 1))))
        return average

    def scan(self, update: Update, value: Any, start: Any) -> Any:
        self.vectors.append(self._is_vector(start))
        return super().scan(update, value, start)


@once_per_table
def histories(table: pd.DataFrame, window: int | None = None) -> list[Recorded]:
    """Split a table from ``read_decisions`` by subject, in order of first appearance."""
    if window is not None:
        whole_number("window", window, 1, LONGEST_WINDOW)
    harvests = harvests_of(table)
    order, reward = harvests.rows, harvests.reward
    optional = table.reindex(columns=["initial_reward", "duration", "travel_time"])
    initial_reward, duration, travel_time = optional.to_numpy(float).T.take(order, axis=1)
    first_reward = reward[harvests.first][harvests.patch]
    choice = table["choice"]
    columns: dict[str, Any] = {
        "reward": reward,
        "next_reward": harvests.next_reward,
        "first": harvests.first.astype(float),
        "count": harvests.depth + 1.0,
        "duration": duration,
        "travel_time": travel_time,
        "initial_reward": np.where(np.isnan(initial_reward), first_reward, initial_reward),
        "restart": harvests.restart,
        "stay": np.where(choice.isna(), np.nan, choice.isin(["stay"]))[order],
        "rows": order,
    }
    labels = table["condition"] if "condition" in table else pd.Series("", index=table.index)
    condition, conditions = pd.factorize(labels, sort=True)
    numeric = [name for name, dtype in table.dtypes.items() if dtype.kind in "biuf"]
    numbers = table[[name for name in numeric if name not in TASK_COLUMNS]]
    others = numbers.to_numpy(float, na_value=np.nan).T.take(order, axis=1)
    subject, names = pd.factorize(table["subject"])
    conditions, edges = conditions.to_numpy(object), [0, *np.cumsum(np.bincount(subject))]
    result = []
    for name, start, end in zip(names.tolist(), edges, edges[1:], strict=False):
        rows = slice(start, end)
        codes = condition[order[rows]]
        seen = np.unique(codes)
        result.append(
            Recorded(
                subject=name,
                conditions=tuple(conditions[seen]),
                _condition=np.searchsorted(seen, codes),
                _window=window,
                columns=dict(zip(numbers.columns, others[:, rows], strict=True)),
                **{key: values[rows] for key, values in columns.items()},
            )
        )
    return result


def joined(records: Sequence[Recorded], name: str) -> NDArray:
    """One of the arrays, for all these histories in turn."""
    return np.concatenate([getattr(history, name) for history in records])


def _floats(value: Any) -> Floats:
    return np.ascontiguousarray(value, dtype=float)
