"""A history that unfolds one harvest at a time, in many sessions at once."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tarry._arrays import Codes, Floats
from tarry.inference._models.history import (
    TASK_COLUMNS,
    History,
    Origin,
    Recorded,
    Traced,
)
from tarry.inference._models.memory import Update, is_compiled, scan_rows, window_weights
from tarry.inference._models.model import Model


class Harvest(NamedTuple):
    """What each session is given on one step. The last two fields are those of ``Origin``."""

    reward: Floats
    next_reward: Floats
    first: Floats
    count: Floats  # type: ignore[assignment]
    initial_reward: Floats
    duration: Floats
    travel_time: Floats
    condition: Floats
    row: Floats
    resampled_row: Floats


class Running(History):
    """Runs a model's function forwards.

    The function makes the same calls in the same order on every harvest, so the nth call finds its
    memory in the nth slot. Means cannot come from the future, so they come from each forager's
    reference history. ``owner`` gives the forager of each session. Sessions that have ended drop
    off the end.
    """

    def __init__(
        self,
        model: Model,
        foragers: Sequence[tuple[Mapping[str, float], Recorded]],
        owner: Codes,
    ) -> None:
        self._model, self._owner, self._reference = model, owner, foragers[0][1]
        self._window = self._reference._window
        self._slots: dict[int, Any] = {}
        traces = [traced(model, *forager) for forager in foragers]
        tables = [model._by_condition(values, history.conditions) for values, history in foragers]
        self._values = {name: _shared([table[name] for table in tables]) for name in tables[0]}
        self._means = [_shared(means) for means in zip(*(t.means for t in traces), strict=True)]
        self._vectors = traces[0].vectors

    def log_odds(self, harvest: Harvest) -> Floats:
        """Take in one harvest, and give the log odds of staying."""
        if (live := len(harvest.reward)) < len(self._owner):
            self._owner = self._owner[:live]
            self._slots = {slot: _narrowed(state, live) for slot, state in self._slots.items()}
        self.reward, self.next_reward, self.first, self.count = harvest[:4]
        self.duration, self.travel_time = harvest.duration, harvest.travel_time
        self._harvest, self._slot = harvest, 0
        self._unused_means, self._unused_vectors = iter(self._means), iter(self._vectors)
        values = {name: self._by_session(table) for name, table in self._values.items()}
        return self._model._log_odds_at(self, values)

    @property
    def _condition(self) -> Codes:  # type: ignore[override]
        return self._harvest.condition.astype(np.intp)

    def _by_session(self, table: Any) -> Any:
        """Each session's entry in a table by forager, or by forager and condition."""
        if table.ndim == 0:
            return table
        return table[self._owner] if table.ndim == 1 else table[self._owner, self._condition]

    def column(self, name: str) -> Floats:
        if name in TASK_COLUMNS:
            return getattr(self._harvest, name)
        row, resampled_row = (
            self._harvest.row.astype(np.intp),
            self._harvest.resampled_row.astype(np.intp),
        )
        return Origin(self._reference, row, resampled_row).column(name)

    def mean(self, value: Floats, *, by_condition: bool = False) -> Any:
        return self._by_session(next(self._unused_means))

    def previous(self, value: Floats) -> Floats:
        blank = np.zeros_like(value)
        return self._remember(lambda pair, new: (pair[1], new), value, (blank, blank))[0]

    def total(self, value: NDArray, since: NDArray) -> Floats:
        return self._remember(lambda old, new: np.where(since, 0.0, old) + new, value, 0.0)

    def scan(self, update: Update, value: Any, start: Any) -> Any:
        vector = next(self._unused_vectors)
        if not vector and not is_compiled(update):
            return self._remember(update, value, start)

        def each_alone(old: Any, new: Any) -> Any:
            return scan_rows(update, new, list(old) if vector else old, np.ones(sessions, bool))

        sessions = len(self._owner)
        return self._remember(each_alone, value, start)

    def _remember(self, update: Update, value: Any, start: Any) -> Any:
        self._slot += 1
        self._slots[self._slot] = state = update(self._slots.get(self._slot, start), value)
        return state

    def _leaky(self, value: Floats, keep: Any, keep_up: Any, start: Any) -> Floats:
        def update(x: Floats, new: Floats) -> Floats:
            kept = keep if keep is keep_up else np.where(new > x, keep_up, keep)
            return new + kept * (x - new)

        return self._remember(update, value, start)

    def _windowed(self, value: Floats, memory: Any, start: Any) -> Floats:
        blank = np.add.outer(np.zeros(self._window or 0), start + np.zeros_like(value))
        latest = self._remember(lambda old, new: np.vstack([new, old[:-1]]), value, blank)
        return (latest.T * window_weights(memory, self._window)).sum(axis=1)


def traced(model: Model, values: Mapping[str, float], history: Recorded) -> Traced:
    trace = Traced.of(history)
    model._log_odds(trace, values)
    return trace


def stepped(model: Model, values: Mapping[str, float], history: Recorded) -> Floats:
    """The log odds of a history of one session, taken a harvest at a time as a free run would."""
    running = Running(model, [(values, history)], np.zeros(1, dtype=np.intp))
    rows = np.arange(len(history.stay))
    columns = [getattr(history, name) for name in Harvest._fields[:-3]]
    log = np.array([*columns, history._condition, rows, rows])
    return np.ravel([running.log_odds(Harvest(*log[:, [t]])) for t in rows])


def _shared(entries: Sequence[Any]) -> Any:
    """A row for each forager, or just a number if they all have it."""
    table = np.array(entries, dtype=float)
    return table.flat[0] if (table == table.flat[0]).all() else table


def _narrowed(state: Any, sessions: int) -> Any:
    if isinstance(state, tuple):
        return tuple(_narrowed(part, sessions) for part in state)
    return state[..., :sessions] if np.ndim(state) else state
