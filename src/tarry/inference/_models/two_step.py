"""Four models of the two-step task. They learn differently, and all choose alike.

Each stage has its own softmax slope, and perseveration favours the last first action. Given what
has been learned, the log odds are linear in those three, so only learning needs a search.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import product
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_expit

from tarry._arguments import number
from tarry._arrays import Floats, Mask
from tarry._compiling import compiled
from tarry._errors import InputError, read_first
from tarry.habits import Parameters, _two_step
from tarry.habits._supplement import TIE
from tarry.inference._logistic import newton
from tarry.inference._models.base import Caution, Probe
from tarry.inference._models.general import GeneralModel, Trials
from tarry.inference._models.parameters import Bounded, Weight
from tarry.inference._models.two_step_table import (
    COLUMNS,
    FIRST_CODES,
    read_two_step,
    too_few_common,
)

_SLOPES, _PERSEVERATION = (0, 1000), (-5, 5)
_CHOOSING = {
    "start_softmax": Weight(*_SLOPES),
    "softmax": Weight(*_SLOPES),
    "perseveration": Weight(*_PERSEVERATION),
}
_FORGETTING = (1 - np.geomspace(0.002, 0.7, 97)).tolist()
_PENALTIES = 257
_RATES = {"rate_1": np.geomspace(0.005, 1, 9), "rate_2": np.linspace(0.07, 1, 14) ** 2}
_PLAUSIBLE = 2.0  # a little more than the fall in log likelihood that ends a 95% interval


class Session:
    def __init__(self, columns: Mapping[str, Any]) -> None:
        trials = np.column_stack([columns[name] for name in COLUMNS]) - FIRST_CODES
        if not np.isin(trials, (0, 1)).all():
            raise InputError("Give trials as read_two_step codes them, without the missed ones.")
        self.trials = trials.astype(int)
        #: 1 where the first action was repeated, and −1 where it was changed.
        self.repeats = np.append(0.0, 1 - 2 * np.abs(np.diff(self.trials[:, 0])))


@dataclass(frozen=True, eq=False)
class TwoStepModel(GeneralModel):
    """``learner`` gives a session's values, laid out as in ``tarry.habits._two_step``."""

    learner: Callable[..., Floats] = field(kw_only=True, repr=False)

    def starting_at(self, value: float) -> Self:
        """The hybrid with its values starting here, not at 0."""
        if self.learner is not _hybrid:
            raise InputError(f"{self.name} starts from its priors. Only the hybrid has a start.")
        held = {**self._held, "start": number("value", value, 0, 1)}
        return replace(self, name=f"{self.name}, from {value:g}", _held=held)

    @property
    def _format(self) -> object:
        return Session

    @property
    def _discontinuous(self) -> Sequence[str]:
        return ("forgetting", "step_penalty") if self.learner is _arbitrator else ()

    def _checked(self, table: pd.DataFrame) -> pd.DataFrame:
        return read_first(read_two_step, table)

    def _session(self, columns: dict[str, Any]) -> Session:
        return Session(columns)

    def _choices(self, session: Session, length: int) -> int:
        return 2

    def _values(self, trials: Trials, parameters: Mapping[str, float]) -> list[Floats]:
        learning = {**self._held, **parameters}
        for name in _CHOOSING:
            learning.pop(name, None)
        return [self.learner(session, **learning) for session in trials.sessions]

    def _terms(self, trials: Trials, parameters: Mapping[str, float]) -> Floats:
        pairs = zip(self._values(trials, parameters), trials.sessions, strict=True)
        terms = [_terms(values, session.repeats) for values, session in pairs]
        return terms[0] if len(terms) == 1 else np.hstack(terms)

    def _log_odds(self, trials: Trials, values: Mapping[str, float]) -> Floats:
        parameters = {**self._held, **values}
        return np.dot([parameters[name] for name in _CHOOSING], self._terms(trials, values))

    def _margins(self, trials: Trials, searched: Mapping[str, float]) -> Floats:
        return self._unit_weights.dot(self._terms(trials, searched))

    @cached_property
    def _unit_weights(self) -> Floats:
        """The slopes and perseveration: with those not held at 0, then with each in turn at 1."""
        held = [self._held.get(name, 0.0) for name in _CHOOSING]
        free = [name in self.parameters for name in _CHOOSING]
        return held + np.vstack([np.zeros(3), np.eye(3)[free]])

    def _explore(self, trials: Trials, scored: Mask, probe: Probe) -> None:
        if self.learner is _hybrid:
            _explore_hybrid(trials.sessions, self._held, scored, probe)
        elif self.learner is _arbitrator:
            _explore_arbitration(trials.sessions, self._held, scored, probe)

    def _cautions(self, trials: Trials) -> list[Caution]:
        changes = any((session.repeats < 0).any() for session in trials.sessions)
        if len(trials.rows) > 2 and not changes:
            sentence = "never changes the first choice, so the parameters mean nothing"
            return [Caution("never_varies", sentence)]
        played = np.vstack([np.empty((0, 4)), *(session.trials for session in trials.sessions)])
        common = np.count_nonzero(played[:, 0] == played[:, 1])
        if too_few_common(common, len(played)):
            sentence = f"only {common / len(played):.0%} of transitions are common, not about 70%"
            return [Caution("other_transitions", sentence)]
        return super()._cautions(trials)


@compiled
def _terms(values: Floats, repeats: Floats) -> Floats:
    """What each slope, and perseveration, multiplies in the log odds of each choice made."""
    terms = np.zeros((3, values.shape[1]))
    for t in range(len(repeats)):
        terms[0, 2 * t] = values[0, 2 * t] - values[1, 2 * t]
        terms[1, 2 * t + 1] = values[0, 2 * t + 1] - values[1, 2 * t + 1]
        terms[2, 2 * t] = repeats[t]
    return terms


def _log_likelihood(learner: Callable, trials: Any, **parameters: float) -> Floats:
    session = trials if isinstance(trials, Session) else Session(trials)
    weights = [parameters.pop(name) for name in _CHOOSING]
    terms = _terms(learner(session, **parameters), session.repeats)
    return log_expit(np.dot(weights, terms)).reshape(-1, 2)


def _hybrid(
    session: Session, rate_1: float, rate_2: float, trace: float, w: float, start: float = 0.0
) -> Floats:
    return _two_step.hybrid_values(session.trials, rate_1, rate_2, trace, w, start)


@lru_cache(256)
def _beliefs(session: Session, forgetting: float, step_penalty: float = 0.0) -> Floats:
    return _two_step.beliefs(session.trials, _two_step.published_priors(), forgetting, step_penalty)


def _cache(session: Session, forgetting: float) -> Floats:
    return _beliefs(session, float(forgetting))[0]


def _tree(session: Session, forgetting: float) -> Floats:
    return _beliefs(session, float(forgetting))[2]


def _arbitrator(session: Session, forgetting: float, step_penalty: float) -> Floats:
    return _in_control(_rivals(session, round(float(forgetting), 12)), step_penalty)


@lru_cache(64)
def _rivals(session: Session, forgetting: float) -> Floats:
    """The cache's values, the tree's, and the step penalty ν above which the cache controls each.

    The tree's variance is linear in ν, and nothing else depends on it.
    """
    cache_mean, cache_variance, tree_mean, tree_variance = _beliefs(session, forgetting)
    slope = _beliefs(session, forgetting, 1.0)[3] - tree_variance
    return np.array([cache_mean, tree_mean, (cache_variance / (1 - TIE) - tree_variance) / slope])


@compiled
def _in_control(rivals: Floats, step_penalty: float) -> Floats:
    values = rivals[1].copy()
    for action in range(2):
        for choice in range(values.shape[1]):
            if step_penalty > rivals[2, action, choice]:
                values[action, choice] = rivals[0, action, choice]
    return values


def _regression(bounds: Sequence[tuple], choices: int) -> tuple[Callable[[Floats], float], Floats]:
    """From terms to the least negative log likelihood; and the weights, which each call moves."""
    low, high = np.array(bounds, dtype=float).T.copy()
    weights, made, offset = np.zeros(len(bounds)), np.ones(choices), np.zeros(choices)
    return lambda terms: newton(terms, made, offset, weights, low, high, 0.0), weights


def _explore_hybrid(sessions: Sequence[Session], held: Mapping, scored: Mask, probe: Probe) -> None:
    """For each pair of learning rates, try its best trace and w.

    A first action's value mixes three: as planned, and as cached with a trace of 0 or of 1. So a
    regression of the first choices on those three gives the mix.
    """
    start, firsts = held.get("start", 0.0), 2 * np.flatnonzero(scored[0::2])
    mixed = [(0.0, 1.0), (held.get("trace", 0.0), 0.0), (held.get("trace", 1.0), 0.0)]
    repeats = np.concatenate([session.repeats for session in sessions])[scored[0::2]]
    regress, weights = _regression([_SLOPES] * 3 + [_PERSEVERATION], len(firsts))

    def lead(rate_1: float, rate_2: float, trace: float, w: float) -> Floats:
        by_session = [_hybrid(session, rate_1, rate_2, trace, w, start) for session in sessions]
        values = np.concatenate(by_session, axis=1)
        return (values[0] - values[1])[firsts]

    rates = [[held[name]] if name in held else grid for name, grid in _RATES.items()]
    for rate_1, rate_2 in product(*rates):
        regress(np.array([lead(rate_1, rate_2, trace, w) for trace, w in mixed] + [repeats]))
        planned, untraced, traced, _ = weights.tolist()
        trace, w = traced / (untraced + traced or 1), planned / (planned + untraced + traced or 1)
        probe({"rate_1": rate_1, "rate_2": rate_2, "trace": trace, "w": w})


def _explore_arbitration(
    sessions: Sequence[Session], held: Mapping, scored: Mask, probe: Probe
) -> None:
    """The likelihood is a staircase in ν. Try a coarse grid of its steps, then near the best."""
    memories = [held["forgetting"]] if "forgetting" in held else _FORGETTING
    columns = 1 if "step_penalty" in held else _PENALTIES
    ranks = np.linspace(0, 2 * len(scored) - 1, columns).astype(int)
    bounds = [
        (held.get(name, kind.low), held.get(name, kind.high)) for name, kind in _CHOOSING.items()
    ]
    regress, _ = _regression(bounds, len(scored))
    # A choice that is not scored has its terms at 0, and so costs the same everywhere.
    repeats = np.concatenate([session.repeats for session in sessions]) * scored[0::2]

    @cache
    def rivals(row: int) -> Floats:
        forgetting = round(memories[row], 12)
        both = np.concatenate([_rivals(session, forgetting) for session in sessions], axis=2)
        both[:2] *= scored
        return both

    @cache
    def steps(row: int) -> list[float]:
        # Just past a jump, so that rounding does not decide on which side of it we stand.
        return (np.sort(rivals(row)[2], axis=None)[ranks].clip(0) + 1e-8).tolist()

    tried: dict[tuple[int, float], float] = {}

    def nll(row: int, penalty: float) -> float:
        if (row, penalty) not in tried:
            values = _in_control(rivals(row), held.get("step_penalty", min(penalty, 1.0)))
            tried[row, penalty] = round(regress(_terms(values, repeats)), 5)
        return tried[row, penalty]

    def nll_on_grid(place: tuple[int, int]) -> float:
        row, column = place
        return nll(row, steps(row)[column])

    rows = range(0, len(memories), 4 if columns > 1 else 1)
    coarse = sorted(product(rows, range(0, columns, 8)), key=nll_on_grid)
    near = {(i + a, j + b) for i, j in coarse[:4] for a in range(-3, 4) for b in range(-8, 9)}
    for row, column in sorted(near):
        if 0 <= row < len(memories) and 0 <= column < columns:
            nll_on_grid((row, column))
    for row in rows:  # the cache alone, as it is at any ν past the last step
        nll(row, 1.0)
    least = min(tried.values())
    for (row, penalty), loss in tried.items():
        if loss < least + _PLAUSIBLE:
            probe({"forgetting": memories[row], "step_penalty": penalty})


def _play_hybrid(rng: np.random.Generator, length: int, start: float = 0.0, **values: float) -> Any:
    chances, draws = _two_step.drifting_chances(rng, length), rng.random((length, 4))
    return _as_table(_two_step.play_hybrid(chances, draws, start=start, **values))


def _play_agent(control: Any, rng: np.random.Generator, length: int, **values: Any) -> Any:
    prior = tuple(_two_step.published_priors().cache[0])
    parameters = Parameters(control=control, cache_prior=prior, **values)
    chances = _two_step.drifting_chances(rng, length)
    return _as_table(_two_step.play_agent(parameters, chances, int(rng.integers(2**62))))


def _as_table(session: np.ndarray) -> dict[str, np.ndarray]:
    columns = dict(zip(COLUMNS, (session + FIRST_CODES).T, strict=True))
    return {"trial": np.arange(1, len(session) + 1), **columns}


def _model(name: str, learning: dict, learner: Callable, play: Callable) -> TwoStepModel:
    score = partial(_log_likelihood, learner)
    return TwoStepModel(name, score, learning | _CHOOSING, COLUMNS, play, learner=learner)


_RATE, _SHARE = Bounded(0.001, 1, dense="low"), Bounded(0, 1)
_MEMORY = {"forgetting": Bounded(0.3, 0.998, dense="high")}
_HYBRID = {"rate_1": _RATE, "rate_2": _RATE, "trace": _SHARE, "w": _SHARE}
_BOTH = _MEMORY | {"step_penalty": Bounded(0, 1, dense="low")}

TWO_STEP_MODELS: Mapping[str, TwoStepModel] = MappingProxyType(
    {
        "hybrid": _model("hybrid", _HYBRID, _hybrid, _play_hybrid),
        "cache": _model("cache", _MEMORY, _cache, partial(_play_agent, "cache")),
        "tree": _model("tree", _MEMORY, _tree, partial(_play_agent, "tree")),
        "arbitration": _model("arbitration", _BOTH, _arbitrator, partial(_play_agent, "both")),
    }
)
