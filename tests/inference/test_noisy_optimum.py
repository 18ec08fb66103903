"""With noisy rewards, the optimum is that of brute force, and who follows it shows no excess."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from tarry.decisions import InputError, read_decisions
from tarry.inference import overharvesting

DEPTH = np.arange(40)
TRAVEL = 6.0
FACTOR = np.outer([8, 14, 22], 0.88**DEPTH)
STEP = np.maximum(np.c_[[12, 18, 24]] - 1.5 * DEPTH, 0)


def table_of(rewards, kinds, stays, **options):
    """Six subjects, each of whom takes so many of each patch's rewards."""
    patch, depth = np.nonzero(stays[:, None] > DEPTH)
    harvests = {
        "subject": patch * 6 // len(stays),
        "patch_type": kinds[patch],
        "reward": rewards[patch, depth],
        "choice": np.where(depth + 1 == stays[patch], "leave", "stay"),
    }
    frame = pd.DataFrame(harvests).assign(duration=1.0, travel_time=TRAVEL)
    return read_decisions(frame, **options)


def best_counts(means, longest=20):
    """The best rate, and a stay for each kind of patch that earns it, from every combination."""
    stays = np.array(list(product(range(1, longest + 1), repeat=len(means))))
    rates = means.cumsum(1)[range(len(means)), stays - 1].sum(1) / (stays + TRAVEL).sum(1)
    return rates.max(), stays[rates.argmax()]


def stays_at(rewards, threshold, longest=30):
    """Leave after the first reward below the threshold."""
    return ((rewards < threshold) | (longest == DEPTH + 1)).argmax(axis=1) + 1


def rate_of(rewards, stays):
    return rewards[stays[:, None] > DEPTH].sum() / (stays + TRAVEL).sum()


def kinds_of(rng, patches):
    return rng.permutation(np.arange(patches) % 3)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("forager", ["optimal", "leaves early", "leaves after a poor reward"])
@pytest.mark.parametrize("means", [FACTOR, STEP], ids=["factor", "step"])
def test_independent_noise(means, forager, labelled):
    rng = np.random.default_rng(0)
    kinds = kinds_of(rng, 1800)
    rewards = means[kinds] * rng.normal(1, 0.2, (1800, len(DEPTH)))
    rate, best = best_counts(means)
    stays = {"optimal": best[kinds], "leaves early": (best[kinds] - 2).clip(2)}
    table = table_of(rewards, kinds * labelled, stays.get(forager, stays_at(rewards, 6)))
    found = overharvesting(table)
    assert "independent" in found.attrs["notes"][0]
    assert ("only roughly known" in found.attrs["notes"][0]) != labelled
    # Richness with no label is estimated as a factor, which suits a step less well.
    harvests, share = (0.25, 0.02) if labelled or means is FACTOR else (1, 0.03)
    assert found.optimal_harvests.mean() == pytest.approx(best.mean(), abs=harvests)
    assert found.optimal_reward_rate.mean() == pytest.approx(rate, rel=share)
    assert (found.reward_rate <= found.optimal_reward_rate * (1 + 1e-9)).all()


def compounding(rng, kinds, background):
    """Eq. 2 of Shuvaev et al. (2020)."""
    rewards = np.empty((len(kinds), len(DEPTH)))
    weber, noise = rng.normal(0, 0.1, rewards.shape), rng.normal(0, background, rewards.shape)
    rewards[:, 0] = np.array([6, 12, 18])[kinds] * (1 + weber[:, 0]) + noise[:, 0]
    for n in DEPTH[1:]:
        rewards[:, n] = (0.8 + 0.2 * weber[:, n]) * rewards[:, n - 1] + noise[:, n]
    return rewards


@pytest.mark.parametrize("longest", [30, 4])
@pytest.mark.parametrize("background", [1, 2])
def test_noise_that_compounds_as_in_the_paper(background, longest):
    rng = np.random.default_rng(1)
    many = compounding(rng, kinds_of(rng, 30_000), background)
    best = max(np.arange(3, 7, 0.1), key=lambda x: rate_of(many, stays_at(many, x, longest)))
    kinds = kinds_of(rng, 3000)
    rewards = compounding(rng, kinds, background)
    optimal = stays_at(rewards, best, longest)
    for threshold in (best, best + 3, best - 2):
        table = table_of(rewards, kinds, stays_at(rewards, threshold, longest))
        found = overharvesting(table.assign(harvest_limit=longest))
        assert "carries on" in found.attrs["notes"][0]
        assert found.optimal_harvests.mean() == pytest.approx(optimal.mean(), abs=0.1 * background)
        assert found.optimal_reward_rate.mean() == pytest.approx(rate_of(rewards, optimal), 0.01)


@pytest.mark.parametrize("options", [{}, {"depletion": 0.88}])
def test_chance_rewards_and_their_next_reward(options):
    rng = np.random.default_rng(2)
    chances = np.where(DEPTH == 0, 1, np.outer([0.3, 0.55, 0.9], 0.88**DEPTH))
    kinds = kinds_of(rng, 6000)
    rewards = 2.0 * (rng.random((6000, len(DEPTH))) < chances[kinds])
    rate, best = best_counts(2 * chances)
    after_a_reward = 3 + 3 * (rewards[:, 2] > 0) + rng.integers(3, size=6000)
    for stays in (best[kinds].clip(2), after_a_reward):
        table = table_of(rewards, kinds, stays, **options)
        depth = table.groupby(["subject", "patch"]).cumcount()
        truth = 2 * chances[table.patch_type.astype(int), depth + 1]
        assert table.next_reward.to_numpy() == pytest.approx(truth, rel=0.07)
        found = overharvesting(table)
        assert found.optimal_harvests.mean() == pytest.approx(best.mean(), abs=0.35)
        assert found.optimal_reward_rate.mean() == pytest.approx(rate, rel=0.02)
        assert read_decisions(table).equals(table)


def test_the_user_may_state_the_noise_and_the_limit():
    rng = np.random.default_rng(3)
    kinds = kinds_of(rng, 600)
    rewards = FACTOR[kinds] * rng.normal(1, 0.2, (600, len(DEPTH)))
    stays = np.full(600, 2)  # too short to show which noise this is
    table = table_of(rewards, kinds, stays, noise="independent", harvest_limit=5)
    assert "independent from harvest to harvest. A limit of 5" in " ".join(table.attrs["reading"])
    found = overharvesting(table, "patch_type")
    means = found.groupby("patch_type").optimal_harvests.mean()
    assert means.tolist() == pytest.approx(best_counts(FACTOR, longest=5)[1], abs=0.4)
    with pytest.raises(InputError, match="no patch may be longer"):
        table_of(rewards, kinds, stays, harvest_limit=1)
    with pytest.raises(InputError, match="compounding"):
        table_of(rewards, kinds, stays, noise="pink")


def two_groups(means, chance, seed=0):
    """Six subjects meet each row of means, and all take its best number of harvests."""
    rng = np.random.default_rng(seed)
    best = np.array([best_counts(row[None])[1][0] for row in means])
    group = np.arange(2400) // 1200
    noisy = means[group] * rng.normal(1, 0.2, (2400, len(DEPTH)))
    rewards = 1.0 * (rng.random(noisy.shape) < means[group]) if chance else noisy
    patch, depth = np.nonzero(best[group][:, None] > DEPTH)
    harvests = {"subject": patch // 200, "group": group[patch], "patch": patch}
    frame = pd.DataFrame(harvests).assign(reward=rewards[patch, depth], depth=depth)
    return frame.assign(duration=1.0, travel_time=TRAVEL), best


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("chance", [True, False])
@pytest.mark.parametrize(
    ("starts", "factors"), [((0.9, 0.3), (0.88, 0.88)), ((0.9, 0.9), (0.7, 0.9))], ids=str
)
def test_groups_that_met_different_patches_each_get_their_own(starts, factors, chance, labelled):
    means = np.c_[list(starts)] * np.c_[list(factors)] ** DEPTH
    frame, best = two_groups(means, chance)
    table = read_decisions(frame if labelled else frame.drop(columns="group"))
    optimal = overharvesting(table).optimal_harvests.to_numpy().reshape(2, 6).mean(axis=1)
    assert optimal == pytest.approx(best, abs=0.6)
    if chance:
        expected = table.next_reward.groupby([frame.group, frame.depth]).mean()
        assert expected[:, 0].tolist() == pytest.approx(means[:, 1], abs=0.03)
    else:
        who = "group" if labelled else "subject"
        assert f"for each {who} apart" in table.attrs["patches"]


def test_groups_that_met_the_same_patches_share_one_optimum():
    frame, _ = two_groups(0.9 * np.c_[[0.88, 0.88]] ** DEPTH, chance=False)
    table = read_decisions(frame)
    assert "apart" not in table.attrs["patches"]
    assert np.ptp(overharvesting(table).optimal_reward_rate) < 1e-9


@pytest.mark.parametrize(
    "means", [5 * 0.88**DEPTH, (6 - 0.4 * DEPTH).clip(0)], ids=["factor", "step"]
)
def test_a_noisy_first_reward_in_whole_numbers_is_not_a_kind_of_patch(means):
    frame, best = two_groups(np.array([means, means]), chance=False)
    table = read_decisions(frame.assign(reward=frame.reward.round()))
    assert "depending on" not in table.attrs["patches"]
    assert overharvesting(table).optimal_harvests.tolist() == pytest.approx([best[0]] * 12, abs=0.1)


@pytest.mark.parametrize("cell", [False, 0, "none", 2])
def test_a_users_own_column_called_harvest_limit_changes_nothing(cell):
    frame, _ = two_groups(FACTOR[:2], chance=False)
    table = read_decisions(frame.assign(harvest_limit=cell))
    assert ("harvest_limit is not used" in table.attrs["patches"]) == (cell == 2)
    assert overharvesting(table).equals(overharvesting(read_decisions(frame), "condition"))


@pytest.mark.parametrize(("factors", "share"), [((0.8, 0.93), 1.0), ((0.88, 0.88), 0.0)], ids=str)
def test_kinds_get_their_own_depletion_from_a_small_study_with_chance_rewards(factors, share):
    means = 0.8 * np.c_[list(factors)] ** DEPTH
    told_apart = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        kinds = rng.permutation(np.arange(480) % 2)
        rewards = 1.0 * (rng.random((480, len(DEPTH))) < means[kinds])
        table = table_of(rewards, kinds, rng.integers(5, 12, 480))
        told_apart.append("depending on the kind" in table.attrs["patches"])
    assert np.mean(told_apart) == pytest.approx(share, abs=0.15)
