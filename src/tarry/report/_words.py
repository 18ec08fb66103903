"""Numbers and names as a person would write them."""

from typing import NamedTuple

import numpy as np

from tarry.inference import MODELS
from tarry.inference._estimation.study import Study

NONE = "–"
BEHAVIOUR = ("stay", "leaving_rate", "excess")
_RULES = {
    "mvt": "Stay while the next reward beats a fixed threshold.",
    "leaky": "Stay while the next reward beats a running average of rewards net of a switch cost.",
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Outcome(NamedTuple):
    """How to speak of something that was measured or fitted."""

    name: str
    meaning: str = ""
    unit: str = ""
    more: str = "higher"
    less: str = "lower"


def outcome_named(outcome: str, stay_unit: str = "") -> Outcome:
    known = {
        "stay": Outcome(
            "the mean stay", "how long a visit to a patch lasts", stay_unit, "longer", "shorter"
        ),
        "leaving_rate": Outcome(
            "the leaving rate", "what a patch pays when the subject leaves it", "reward per second"
        ),
        "excess": Outcome(
            "the excess over the optimal stay",
            "the observed stay minus the one that earns most reward per second; above zero, "
            "subjects overharvest",
            stay_unit,
        ),
        "alpha": Outcome(
            "choice consistency (alpha)", "how closely choices follow the rule; lower is noisier"
        ),
        "threshold": Outcome(
            "the threshold",
            "the expected reward at which staying and leaving are equally likely; a higher one "
            "means earlier leaving",
        ),
        "lapse": Outcome("the share of random choices (lapse)", "how often the rule is ignored"),
        "kappa": Outcome("the memory (kappa)", "the share of an average that survives each step"),
        "switch_cost": Outcome("the switch cost", "what leaving is felt to cost"),
    }
    return known.get(outcome, Outcome(f"the parameter {outcome}"))


def rule_of(model: str) -> str:
    """A built-in model's rule, and nothing for a user's own."""
    rules = {name: MODELS[name].margin.__doc__ or "" for name in MODELS} | _RULES
    rule = rules.get(model.removesuffix("_lapse"))
    lapses = " Some choices, the lapses, are coin tosses." if model.endswith("_lapse") else ""
    return f"Its rule: {rule}{lapses}" if rule else ""


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def at_levels(at: str, study: Study) -> str:
    """From ``group=lesion`` to ``group lesion``."""
    for variable in study.variables:
        at = at.replace(f"{variable.name}=", f"{variable.name} ")
    return at


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, but never fewer than the whole part has."""
    if np.isnan(value):
        return NONE
    if np.isinf(value):
        text = "∞"
    elif value == 0 or 10 ** (digits - 1) <= abs(value) < 1e7:
        text = f"{abs(value):,.0f}"
    elif 1e-4 <= abs(value) < 1e7:
        text = f"{abs(value):#.{digits}g}".rstrip(".")
    else:
        mantissa, power = f"{abs(value):.1e}".split("e")
        text = f"{mantissa} × 10{str(int(power)).translate(_SUPERSCRIPTS)}"
    return f"−{text}" if value < 0 else text


def label(value: object) -> str:
    """A level of a user's column."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def probability(value: float) -> str:
    if value < 0.001 or value > 0.999:
        return "< 0.001" if value < 0.5 else "> 0.999"
    return NONE if np.isnan(value) else f"{value:.3f}"


def p_equals(value: float) -> str:
    text = probability(value)
    return f"p {text}" if text[0] in "<>" else f"p = {text}"


def interval(low: float, high: float) -> str:
    return f"95% CI {number(low, 2)} to {number(high, 2)}"


def with_interval(value: float, low: float, high: float, digits: int = 3) -> str:
    if np.isnan([value, low, high]).any():
        return number(value, digits)
    return f"{number(value, digits)} ({number(low, digits)} to {number(high, digits)})"
