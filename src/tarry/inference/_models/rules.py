"""The two decision rules of Shuvaev et al. 2020, appendix A.5, and their rivals."""

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np
import pandas as pd

from tarry._arrays import Floats
from tarry._compiling import compiled
from tarry.decisions._patches import describe_patches
from tarry.inference._models.history import History
from tarry.inference._models.model import Model
from tarry.inference._models.parameters import Bounded, Linear


def mvt(history: History, threshold: float) -> Floats:
    """Eq. 11: stay while the next reward beats a fixed threshold."""
    return history.next_reward - threshold


def leaky(history: History, kappa: float, switch_cost: float) -> Floats:
    """Eq. 21: stay while the next reward beats a running average of effective rewards."""
    effective = history.reward - switch_cost * history.first
    return history.next_reward - history.average(effective, kappa)


def leaky_condition(history: History, kappa: float, switch_cost: Floats) -> Floats:
    """A cost for each condition. Sessions start at their condition's mean effective reward."""
    effective = history.reward - switch_cost * history.first
    start = history.mean(effective, by_condition=True)
    return history.next_reward - history.average(effective, kappa, start=start)


def leaky_bias(history: History, kappa: float, switch_cost: float, bias: float) -> Floats:
    """A bias towards staying, so that the cost need not also serve as the intercept."""
    return leaky(history, kappa, switch_cost) + bias


def rate_learner(history: History, eta: float, bias: float) -> Floats:
    """After Constantino and Daw 2015: learn reward per second, and charge for a harvest's time."""
    seconds, overall = _pace(history)
    rate = history.average(history.reward / seconds, 1 - eta, start=overall, duration=seconds)
    return history.next_reward - rate * history.duration + bias


def asymmetric(history: History, kappa_up: float, kappa_down: float, bias: float) -> Floats:
    """One memory for rises in the average reward, one for falls."""
    average = history.average(history.reward, kappa_down, memory_up=kappa_up)
    return history.next_reward - average + bias


def two_timescales(
    history: History,
    kappa_fast: float,
    kappa_slow: float,
    weight_fast: float,
    weight_slow: float,
    threshold: float,
) -> Floats:
    """After Wittmann et al. 2016: a fast and a slow average both move the threshold."""
    slow = history.average(history.reward, kappa_slow)
    fast = history.average(history.reward, kappa_fast)
    return history.next_reward - threshold - weight_fast * fast - weight_slow * slow


def counting(history: History, harvests: float) -> Floats:
    """Take a set number of harvests, whatever they pay."""
    return harvests - history.count


def garrett_daw(history: History, eta_reward: float, eta_wait: float, bias: float) -> Floats:
    """Garrett and Daw 2020: learn reward per second, at different rates from pay and from waits."""
    seconds, overall = _pace(history)
    kept = (1 - eta_reward) * (1 - eta_wait) ** seconds
    target = eta_reward * history.reward / (1 - kept)  # so that ρ ← kept · ρ + eta_reward · r
    rate = history.average(target, kept, start=overall, memory_up=kept)
    return history.next_reward - rate * history.duration + bias


def integrator(history: History, harvests: float, step: float) -> Floats:
    """Each harvest in a patch makes leaving likelier, and each reward offsets that by a step."""
    rewards = history.total(history.reward > 0, since=history.first)
    return harvests - history.count + step * rewards


def reset_timer(history: History, harvests: float) -> Floats:
    """Leave after a set number of harvests in a row that pay nothing."""
    paid = history.reward > 0
    return harvests - history.total(~paid, since=paid + history.first)


def td_learner(history: History, alpha: float, eta: float, gamma: float, bias: float) -> Floats:
    """Learn by temporal differences the value of leaving, and of staying after each reward."""
    seconds, _ = _pace(history)
    unit = history.mean(np.abs(history.reward)) + _TINY
    bin_ = np.clip(_size(history.reward) - _size(unit) + _BINS_A_DECADE, 0, _BINS - 1)
    reward, discount = history.reward / unit, gamma**seconds
    for_ever = reward / (1 - discount + _TINY)  # the value of this reward, repeated without end
    start = [for_ever] * (_BINS + 1) + [0.0, 0.0]
    step = reward, bin_, history.first, discount, alpha, eta, bias
    return history.scan(_learn_values, step, start)[_ADVANTAGE] + bias / alpha


@compiled
def _learn_values(state: Floats, step: Floats) -> Floats:
    """Update the value of the last action: leaving, or staying after a reward in the last bin."""
    reward, bin_, left, discount, alpha, eta, bias = step
    stay = int(bin_)
    taken = _LEAVE if left else int(state[_LAST_BIN])
    p_stay = 1 / (1 + np.exp(-bias - alpha * (state[stay] - state[_LEAVE])))
    future = p_stay * state[stay] + (1 - p_stay) * state[_LEAVE]
    state[taken] += eta * (reward + discount * future - state[taken])
    state[_LAST_BIN] = bin_
    state[_ADVANTAGE] = state[stay] - state[_LEAVE]
    return state


def _size(reward: Floats) -> Floats:
    """The bins' edges are fixed: a simulated forager and its fit know slightly different means."""
    return np.floor(_BINS_A_DECADE * np.log10(np.maximum(reward, _TINY)) + 1e-9)


def _pace(history: History) -> tuple[Floats, Floats]:
    """The seconds that each step took, travel included, and the subject's reward per second."""
    seconds = history.duration + history.travel_time * history.first
    return seconds, history.mean(history.reward) / history.mean(seconds)


_BINS, _BINS_A_DECADE, _TINY = 13, 8, 1e-300
# The TD learner's state holds each bin's value of staying, and then these three.
_LEAVE, _LAST_BIN, _ADVANTAGE = range(_BINS, _BINS + 3)
_TIMES = ("duration", "travel_time")
_RATE = Bounded(1e-9, 0.99, dense="low")
_RATE_OR_NONE = Bounded(0, 0.99, dense="low")
_MEMORY = Bounded(0.01, 1, dense="high")
_EACH = Linear(per_condition=True)

_models: dict[str, Model] = {}
_examples: dict[str, Mapping[str, float]] = {}
#: The built-in models of staying and leaving, by name.
MODELS = MappingProxyType(_models)
#: Values with which each of them forages sensibly in the paper's task.
EXAMPLE_VALUES = MappingProxyType(_examples)


def _add(model: Model, example: Mapping[str, float]) -> None:
    _models[model.name], _examples[model.name] = model, {"alpha": 1, **example}


_add(Model("mvt", mvt, {"threshold": Linear()}), {"threshold": 4.5})
_add(
    Model("leaky", leaky, {"kappa": _MEMORY, "switch_cost": Linear()}),
    {"kappa": 0.9, "switch_cost": 18},
)
_add(
    Model("mvt_condition", mvt, {"threshold": _EACH}),
    {"threshold[far]": 3.5, "threshold[near]": 5.5},
)
_add(
    Model("leaky_condition", leaky_condition, {"kappa": _MEMORY, "switch_cost": _EACH}),
    {"kappa": 0.9, "switch_cost[far]": 22, "switch_cost[near]": 14},
)
_add(
    Model("leaky_bias", leaky_bias, {"kappa": _MEMORY, "switch_cost": Linear(), "bias": Linear()}),
    {"kappa": 0.9, "switch_cost": 8, "bias": 2.5},
)
_add(
    Model("rate_learner", rate_learner, {"eta": _RATE_OR_NONE, "bias": Linear()}, needs=_TIMES),
    {"eta": 0.06, "bias": 0.5},
)
_add(
    Model("asymmetric", asymmetric, {"kappa_up": _MEMORY, "kappa_down": _MEMORY, "bias": Linear()}),
    {"kappa_up": 0.7, "kappa_down": 0.93, "bias": 6},
)
_add(
    Model(
        "two_timescales",
        two_timescales,
        {
            # The two ranges do not overlap, so the averages can neither merge nor swap names.
            "kappa_fast": Bounded(0.3, 0.8),
            "kappa_slow": Bounded(0.85, 0.995, dense="high"),
            "weight_fast": Linear(),
            "weight_slow": Linear(),
            "threshold": Linear(),
        },
    ),
    {
        "kappa_fast": 0.5,
        "kappa_slow": 0.93,
        "weight_fast": -0.4,
        "weight_slow": 0.9,
        "threshold": 1,
    },
)
_add(Model("counting", counting, {"harvests": Linear()}), {"harvests": 4})
_add(
    Model(
        "garrett_daw",
        garrett_daw,
        {"eta_reward": _RATE, "eta_wait": _RATE, "bias": Linear()},
        needs=_TIMES,
    ),
    {"eta_reward": 0.2, "eta_wait": 0.02, "bias": 2.5},
)
_add(
    Model("integrator", integrator, {"harvests": Linear(), "step": Linear()}),
    {"alpha": 1.5, "harvests": 4, "step": 0.8},
)
_add(Model("reset_timer", reset_timer, {"harvests": Linear()}), {"alpha": 2, "harvests": 2})
_add(
    Model(
        "td_learner",
        td_learner,
        {
            "alpha": Bounded(0.01, 50, dense="low"),
            "eta": Bounded(0.001, 0.99),
            "gamma": Bounded(0.5, 0.999, dense="high"),
            "bias": Bounded(-8, 8),
        },
        needs=_TIMES,
    ),
    {"alpha": 4, "eta": 0.3, "gamma": 0.9, "bias": 2},
)


def suited(table: pd.DataFrame) -> list[Model]:
    """The built-in models that are quick to fit, and that this table can tell from the others."""
    skipped = {"td_learner"}
    if describe_patches(table).noise != "chance":
        skipped |= {"integrator", "reset_timer"}
    return [
        model
        for model in MODELS.values()
        if model.name not in skipped and not model._missing_columns(table)
    ]
