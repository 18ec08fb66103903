"""One description of a study's patches: their depletion, their noise, and any limit on harvests.

It comes from the table's columns alone. The reader derives ``next_reward`` from it, a simulated
forager is paid by it, and the optimal forager knows it. The guide to the models gives the method.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from tarry._arrays import Codes, Floats, mean_by
from tarry.decisions._depletion import Line, fit_line, value_range
from tarry.decisions._harvests import Harvests, group_codes, harvests_of
from tarry.decisions._table import once_per_table

NOISES = {
    "none": "with no noise",
    "compounding": "with noise that carries on into a patch's later rewards",
    "independent": "with noise that is independent from harvest to harvest",
    "chance": "on average, as rewards come by chance",
}
_BY_DEPTH = ("independent", "chance")
_SETTINGS = ["condition", "patch_type", "initial_reward", "next_reward"]  # which mark a kind
_MOST_SETTINGS = 10  # first rewards with more values than this are not kinds of patch
_ROUNDING = 0.01  # as a share of the mean reward
_FEWEST_AT_LIMIT = 3  # fewer could be missed choices


@dataclass(frozen=True, eq=False)
class Patches:
    """Arrays have an entry for each patch or for each harvest, in the order of ``harvests``."""

    harvests: Harvests
    kind: Codes  # of each patch
    limit: Floats  # the most harvests that each patch allows
    noise: str  # a key of NOISES
    depletion: Line
    expected: Floats  # what each harvest was expected to pay, before it was taken
    expected_next: Floats  # what staying after it is expected to pay
    # How the table's own next_reward goes on: from the reward, or else from the last next_reward.
    next_reward_line: Line
    next_reward_by_depth: bool
    remarks: list[str]  # sentences for the account

    @property
    def by_depth(self) -> bool:
        """Whether the next reward depends on the harvest's number, and not on the last reward."""
        return self.noise in _BY_DEPTH

    @cached_property
    def can_rise(self) -> bool:
        """Whether a reward is ever above the last one. If not, any noise must shrink with it."""
        reward, later = self.harvests.reward, self.harvests.later
        return self.by_depth or bool((reward[later] > reward[later - 1]).any())

    @cached_property
    def noise_offset(self) -> float:
        """The noise's SD is proportional to the patch's level plus this, by maximum likelihood.

        So a small offset means proportional noise, and a large one means constant noise. The level
        is the expected reward if rewards go by depth, and otherwise the last reward.
        """
        later = self.harvests.later
        errors, level = (self.harvests.reward - self.expected)[later], self._level[later]
        offsets = (np.abs(self.harvests.reward).mean() or 1) * np.geomspace(0.01, 100, 9)

        def loss(offset: float) -> float:
            scale = level + offset
            return np.log(scale).mean() + np.log(np.mean((errors / scale) ** 2)) / 2

        return min(offsets, key=loss) if self.can_rise and errors.any() else offsets[0]

    @cached_property
    def scaled_noise(self) -> Floats:
        """Each later harvest's departure from what was expected, over the level plus the offset."""
        errors = np.where(self.harvests.first, 0, self.harvests.reward - self.expected)
        return errors / (self._level + self.noise_offset)

    @property
    def _level(self) -> Floats:
        return np.abs(self.expected if self.by_depth else np.roll(self.harvests.reward, 1))

    @property
    def account(self) -> str:
        sharing = self.depletion.shared_by
        depending = "" if sharing == "study" else f", depending on the {sharing}"
        text = f"Patches deplete {self.depletion.describe()} from one row to the next{depending}, "
        text += f"{NOISES[self.noise]}."
        if len(limits := self.limit[np.isfinite(self.limit)]):
            text += f" A limit of {value_range(limits)} harvests ends a patch."
        return " ".join([text, *self.remarks])


@once_per_table
def describe_patches(table: pd.DataFrame) -> Patches:
    """The columns ``reward_noise`` and ``harvest_limit`` say what would otherwise be estimated."""
    harvests = harvests_of(table)
    reward, next_reward = harvests.reward, harvests.next_reward
    patch, later = harvests.patch, harvests.later
    openings = _openings(table, harvests)
    kind = group_codes(openings, _SETTINGS)
    rounding, remarks = _ROUNDING * np.abs(reward).mean(), []

    def goes_by_depth(values: Floats, kind: Codes) -> bool:
        return np.abs(values - mean_by(_cells(harvests, kind), values)).max() <= 1e-7 * rounding

    fixed = goes_by_depth(reward, kind)
    paid_as_stated = np.abs(next_reward[later - 1] - reward[later]).max(initial=0) <= rounding
    noise = _given_noise(table) or _estimate_noise(harvests, kind, fixed or paid_as_stated)
    if noise in _BY_DEPTH and not goes_by_depth(next_reward, kind):
        settings = _settings_that_matter(harvests, openings, "initial_reward" in table)
        kind = group_codes(openings, settings)
        for name in sorted({"group", "subject"}.intersection(settings)):
            remarks.append(f"They are described for each {name} apart, as the rewards differ.")
    groupings = {
        "study": np.zeros_like(kind),
        "kind of patch": kind,
        "subject": group_codes(openings.assign(kind=kind), ["subject", "kind"]),
        "patch": np.arange(len(kind)),
    }
    next_reward_by_depth = not fixed and goes_by_depth(next_reward, kind)
    if next_reward_by_depth:
        stated = fit_line(next_reward[later - 1], next_reward[later], patch[later], groupings)
    else:
        stated = fit_line(reward, next_reward, patch, groupings)

    cell = _cells(harvests, kind)
    if noise in _BY_DEPTH and next_reward_by_depth:
        depletion, expected_next = stated, next_reward
    elif noise in _BY_DEPTH:
        depletion, expected_next = _mean_curves(harvests, cell, groupings, stated, noise)
        if noise == "chance":
            remarks.append("Check next_reward: it should then depend only on the harvest's number.")
        elif not goes_by_depth(expected_next, kind):
            remarks.append(
                "They also differ in richness, which is only roughly known without patch_type."
            )
    elif paid_as_stated:
        depletion, expected_next = stated, next_reward
    else:
        pairs = reward[later - 1], reward[later], patch[later]
        depletion = fit_line(*pairs, groupings, given=stated)
        expected_next = depletion(reward, patch)
        if fixed:  # the schedule need not be a line
            following = pd.Series(np.roll(reward, -1)).mask(harvests.last).groupby(cell)
            expected_next = following.transform("mean").fillna(pd.Series(expected_next)).to_numpy()
        if np.abs(expected_next[later - 1] - reward[later]).max() <= rounding:
            noise = "none"
    limit = _given_limits(table, harvests)
    if (harvests.length > limit).any():
        remarks.append("The column harvest_limit is not used, as some patches are longer than it.")
        limit = np.full_like(limit, np.inf)
    return Patches(
        harvests=harvests,
        kind=kind,
        limit=_estimate_limits(table, harvests, openings) if np.isinf(limit).all() else limit,
        noise=noise,
        depletion=depletion,
        expected=np.where(harvests.first, mean_by(cell, reward), np.roll(expected_next, 1)),
        expected_next=expected_next,
        next_reward_line=stated,
        next_reward_by_depth=next_reward_by_depth,
        remarks=remarks,
    )


def _openings(table: pd.DataFrame, harvests: Harvests) -> pd.DataFrame:
    """For each patch, the settings that mark its kind. One that does not apply is 0 throughout."""
    first_rows = table.iloc[harvests.first_rows]
    labels = ["subject", "group", "condition", "patch_type"]
    openings = first_rows.reindex(columns=labels, fill_value=0)
    most = min(_MOST_SETTINGS, 1 + np.sqrt(len(openings)))
    for name in ("initial_reward", "next_reward"):
        values = first_rows[name if name in table else "reward"]
        openings[name] = values if values.nunique() <= most else 0
    return openings


def _cells(harvests: Harvests, kind: Codes) -> Codes:
    """A number shared by the harvests at the same depth in the same kind of patch."""
    return pd.factorize(kind[harvests.patch] * len(harvests.depth) + harvests.depth)[0]


def _settings_that_matter(
    harvests: Harvests, openings: pd.DataFrame, has_initial_reward: bool
) -> list[str]:
    """The user's labels, and whatever else makes a clear difference to a patch's later rewards.

    A first reward may be only noise, and groups or subjects may have met different patches. A sum
    of residuals averages zero whenever the subject leaves. The exception is richness with no label,
    where choosier subjects stay in richer patches; describing them apart then does no harm.
    """
    settings = ["condition", "patch_type"]
    if has_initial_reward:
        settings.append("initial_reward")
    candidates = [name for name in (*_SETTINGS, "group", "subject") if name not in settings]
    for name in candidates:
        cell = _cells(harvests, group_codes(openings, settings))
        residuals = np.where(harvests.first, 0, harvests.reward - mean_by(cell, harvests.reward))
        by_patch, level = np.bincount(harvests.patch, residuals), group_codes(openings, [name])
        variances = np.bincount(level, by_patch**2).clip(1e-300)
        chi_squared = np.sum(np.bincount(level, by_patch) ** 2 / variances)
        if level.any() and chdtrc(level.max(), chi_squared) < 0.001:
            settings.append(name)
    return settings


def _given_noise(table: pd.DataFrame) -> str | None:
    """A column of that name that holds anything else is the user's own."""
    given = table["reward_noise"].astype(str).unique() if "reward_noise" in table else []
    return given[0] if len(given) == 1 and given[0] in NOISES else None


def _estimate_noise(harvests: Harvests, kind: Codes, predictable: bool) -> str:
    reward, later = harvests.reward, harvests.later
    before, after = reward[later - 1], reward[later]
    # Rewards come by chance if an empty harvest is often followed by a full one.
    full = after > reward.sum() / max(np.count_nonzero(reward), 1) / 2
    if np.sum(full & (before == 0)) >= max(5, 0.02 * full.sum()):
        return "chance"
    if predictable:
        return "none"
    # Independent noise reverts: after a surprisingly large reward, the next is surprisingly small.
    # The slope of one surprise on the last is then near -factor / 2, and otherwise it is zero.
    factor = after.sum() / (before.sum() or 1)
    surprise = np.where(harvests.first, 0, reward - factor * np.roll(reward, 1))
    surprise -= mean_by(_cells(harvests, kind), surprise)
    earlier = surprise[later - 1]
    reverts = earlier @ surprise[later] < -factor / 4 * (earlier @ earlier)
    return "independent" if reverts else "compounding"


def _mean_curves(
    harvests: Harvests, cell: Codes, groupings: dict[str, Codes], stated: Line, noise: str
) -> tuple[Line, Floats]:
    """The depletion of the mean reward, and what each harvest's successor pays on average.

    A forager may leave after a poor reward, which biases any ratio of consecutive rewards. The mean
    at each depth has no such bias, as the choice to stay is made before that reward is seen.
    """
    reward, patch, depth, later = harvests.reward, harvests.patch, harvests.depth, harvests.later
    kind = groupings["kind of patch"][patch]
    # The first reward is left out, as it is often certain, or has served to sort the patches.
    pairs = later[depth[later] > 1]
    # By chance, next_reward is made from these means, and so must not use a patch's later rewards.
    richness = np.ones(len(reward)) if noise == "chance" else _hidden_richness(harvests, cell)
    means = richness * mean_by(cell, reward) / mean_by(cell, richness)
    start = np.where(means > 0, means, 1)[harvests.first][patch]
    paid = mean_by(kind, np.roll(reward, -1) * ~harvests.last)

    def curve_of(line: Line) -> Floats:
        """The line followed from the first reward on, and scaled to what each kind paid."""
        slope, steps = line.slope[patch].clip(0, 1), depth + 1
        curve = np.maximum(start * slope**steps + line.intercept[patch] * steps, line.floor)
        predicted = mean_by(kind, curve * ~harvests.last)
        return curve * np.divide(paid, predicted, out=np.ones(len(paid)), where=predicted > 0)

    def predict(line: Line) -> Floats:
        """Whole curves tell lines apart in noise that hides one step's difference."""
        if (richness == 1).all():
            return curve_of(line)[pairs - 1]
        # Hidden richness is estimated as a multiple, which would favour a factor's curve.
        return line(means[pairs - 1], patch[pairs])

    by_kind = {name: groupings[name] for name in ("study", "kind of patch")}
    line = fit_line(
        means[pairs - 1], reward[pairs], patch[pairs], by_kind, given=stated, predict=predict
    )
    return line, curve_of(line)


def _hidden_richness(harvests: Harvests, cell: Codes) -> Floats:
    """How much more than its kind each patch pays, where patches differ in ways with no label.

    Each patch's own ratio is shrunk towards 1, as in a model with a random effect of the patch.
    """
    reward, patch, later = harvests.reward, harvests.patch, harvests.later
    richness, means = np.ones(len(reward)), mean_by(cell, reward)
    length = harvests.length[patch]
    for _ in range(50):  # rich patches last longer, so the means and the ratios affect each other
        residual = reward - means
        before, after = residual[later - 1], residual[later]
        correlation = after @ before / (after @ after or 1)  # the patches' share of the variance
        if correlation < 0.1:
            break
        reliability = length * correlation / (length * correlation + max(1 - correlation, 0))
        usual = mean_by(patch, means)
        ratio = np.divide(mean_by(patch, reward), usual, out=np.ones(len(usual)), where=usual > 0)
        richness = (1 + reliability * (ratio - 1)).clip(0.01)
        means = mean_by(cell, reward) / mean_by(cell, richness)
    return richness


def _given_limits(table: pd.DataFrame, harvests: Harvests) -> Floats:
    """A cell that holds no number from 1 up, such as 0 or "none", sets no limit."""
    given = table.reindex(columns=["harvest_limit"]).iloc[harvests.last_rows, 0]
    limit = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(limit >= 1, np.floor(limit), np.inf)


def _estimate_limits(table: pd.DataFrame, harvests: Harvests, openings: pd.DataFrame) -> Floats:
    """At a limit, the longest patches of a kind all end with no choice, inside their session."""
    length = harvests.length
    chose = table["choice"].notna().to_numpy()[harvests.last_rows]
    interrupted = ~chose & ~harvests.ends_session
    limit = np.full(len(length), np.inf)
    for names in (["condition"], ["patch_type", "initial_reward"], _SETTINGS):
        group = group_codes(openings, names)
        longest = pd.Series(length).groupby(group).transform("max").to_numpy()
        limited = np.bincount(group, (length == longest) & interrupted) >= _FEWEST_AT_LIMIT
        limited &= np.bincount(group, (length == longest) & chose) == 0
        limit = np.minimum(limit, np.where(limited[group], longest, np.inf))
    return limit
