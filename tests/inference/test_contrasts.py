"""Contrasts against emmeans, t-tests and planted truths. The benchmark measures error rates."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t, ttest_ind, ttest_rel

from benchmarks.effects_battery import MODELS, repeat
from tarry.decisions import read_decisions
from tarry.inference import cell_means, contrasts, effects, fit, pool, simulate
from tarry.inference._estimation.model_frame import ModelFrame
from tarry.inference._estimation.study import Study
from tests.report.battery import STUDIES

NAMES = ["outcome", "column", "at"]
NUMBERS = ["estimate", "low", "high", "p_value"]


def synthetic(name):
    return read_decisions(STUDIES[name].simulate(0), **STUDIES[name].reading)


def mixed_design(sizes):
    """A row for each patch. The drug lengthens stays, and brings more of the richer patches."""
    rng, rows = np.random.default_rng(0), []
    for subject, group in enumerate(np.repeat(["control", "lesion"], sizes)):
        usual = 6 + rng.normal(0, 1 if group == "control" else 2)
        for drug, mix in {"off": (6, 2), "on": (2, 6)}.items():
            for start in np.repeat([10, 20], mix):
                mean = usual + start / 4 + (drug == "on") * (2 if group == "lesion" else 0.5)
                rows.append((subject, group, drug, drug, start, round(rng.normal(mean, 1))))
    names = ["subject", "group", "drug", "session", "initial_reward", "harvests"]
    return pd.DataFrame(rows, columns=names).assign(choice="leave")


def subject_means(patches):
    kinds = patches.groupby(["group", "subject", "drug", "initial_reward"]).harvests.mean()
    return kinds.groupby(["group", "subject", "drug"]).mean().unstack()


def test_a_mixed_design_matches_emmeans():
    """The values are from emmeans 2.0.4, with ``w = subject_means(mixed_design((8, 8)))``:

    e <- emmeans(lm(cbind(off, on) ~ group, w), ~ drug * group, mult.name = "drug")
    pairs(emmeans(e, ~ drug), reverse = TRUE), and so for ~ group and ~ group | drug

    It pools the groups' variances, which with equal groups changes only the degrees of freedom.
    """
    table = read_decisions(mixed_design((8, 8)), depletion=0.9)
    result = contrasts(table, "~ drug * group", None).set_index(["column", "at"])
    emmeans = {
        ("drug", ""): [1.2864583, 0.1633197],
        ("group", ""): [0.4427083, 1.2227990],
        ("group", "drug=off"): [-0.2812500, 1.2725825],
        ("group", "drug=on"): [1.1666667, 1.1934635],
    }
    for key, expected in emmeans.items():
        assert result.loc[key, ["estimate", "se"]].tolist() == pytest.approx(expected, abs=1e-6)
    cells = cell_means(table, "~ drug * group", None).sort_values(["group", "drug"])
    assert cells.estimate.tolist() == pytest.approx(
        [9.895833, 10.458333, 9.614583, 11.625], abs=1e-5
    )


def study(table, formula, named=None):
    return Study(ModelFrame(table, formula, "mvt", None), ["mvt"], named)


def test_unequal_groups_get_paired_and_welch_t_tests():
    patches = mixed_design((12, 4))
    means = subject_means(patches)
    control, lesion = means.loc["control"], means.loc["lesion"]
    found = study(read_decisions(patches, depletion=0.9), "~ drug * group")
    rows = found.contrasts.set_index(NAMES)
    changes = lesion.on - lesion.off, control.on - control.off
    for row, test in [
        (rows.loc["stay", "drug", "group=lesion"], ttest_rel(lesion.on, lesion.off)),
        (rows.loc["stay", "group", "drug=on"], ttest_ind(lesion.on, control.on, equal_var=False)),
        (found.interactions.iloc[0], ttest_ind(*changes, equal_var=False)),
    ]:
        expected = [test.df, test.pvalue, *test.confidence_interval()]
        assert row[["df", "p_value", "low", "high"]].tolist() == pytest.approx(expected, rel=1e-5)
    stays = found.by_subject.query("outcome == 'stay'").astype({"subject": int})
    shown = stays.pivot(index="subject", columns="drug", values="value")
    assert shown.to_numpy(float) == pytest.approx(means.to_numpy())
    assert "same order for every subject ('off', 'on')" in found.notes[0]
    assert [(x.name, x.within, x.subjects) for x in found.variables] == [
        ("drug", True, {"off": 16, "on": 16}),
        ("group", False, {"control": 12, "lesion": 4}),
    ]


def test_pool_and_effects_allow_for_unequal_spreads():
    thresholds = 5 + np.random.default_rng(0).normal(size=16) * np.repeat([0.3, 1.2], [12, 4])
    table = simulate("mvt", pd.DataFrame({"alpha": 1, "threshold": thresholds}), seed=0)
    table["group"] = np.repeat(["a", "b"], [12 * 2000, 4 * 2000])
    separate = fit(table, "mvt", intervals=False).threshold
    welch = ttest_ind(separate[12:], separate[:12], equal_var=False)
    pooled = pool(table, "mvt").contrasts.iloc[-1]
    assert [pooled.t, pooled.p_value] == pytest.approx([welch.statistic, welch.pvalue], rel=0.05)
    assert contrasts(table, "~ group", "mvt").df.iloc[-1] == pytest.approx(welch.df, rel=0.02)


@pytest.mark.parametrize("name", STUDIES)
def test_each_study_of_the_battery_gives_its_planted_truth(name):
    rows = repeat(name, 0, MODELS[name])
    # The battery has over a hundred contrasts, so each is held to its 99.9% interval.
    assert ((rows.estimate - rows.truth).abs() < t.isf(0.0005, rows.df) * rows.se).all()
    planted = rows[rows.truth != 0]
    assert (planted.p_value < 0.01).any() == (name not in ("drift", "unequal"))


@pytest.mark.parametrize(
    ("name", "formula", "model", "changed"),
    [
        ("lapses", "~ drug", "mvt_lapse", "lapse"),
        ("lapses", "threshold ~ drug", "mvt_lapse", "lapse"),
        ("within", "~ drug", "mvt", "threshold"),
    ],
)
def test_the_model_is_chosen_with_the_effect_and_with_lapses(name, formula, model, changed):
    result = contrasts(synthetic(name), formula)
    assert result.attrs["model"] == model
    assert list(result.outcome[3:][result.p_value[3:] < 0.01]) == [changed]


def test_a_leaky_forager_gets_the_leaky_model():
    truth = pd.DataFrame({"alpha": 1, "kappa": 0.8, "switch_cost": [14, 22]})
    table = simulate("leaky", truth, subjects=4, decisions=500, seed=0)
    result = effects(table.assign(lesion=table.index >= 2000), ["mvt", "leaky"], "~ lesion")
    assert set(result.model) == {"leaky"}


def test_a_named_model_is_used_and_a_better_one_that_disagrees_is_given():
    table = synthetic("lapses")
    found = study(table, "~ drug", named="mvt")
    assert (found.model.name, list(found.alternatives)) == ("mvt", ["mvt_lapse"])
    pd.testing.assert_frame_equal(found.effects, effects(table, "mvt", "~ drug"))
    coefficients = found.effects.dropna(subset="p_value")[NUMBERS].to_numpy()
    assert found.contrasts[NUMBERS][3:].to_numpy() == pytest.approx(coefficients)


def test_a_noisy_subject_stays_in_and_fitted_values_keep_their_rows():
    truth = pd.DataFrame({"alpha": [1, 0.01] + [1] * 8, "threshold": np.repeat([4, 6], 5)})
    table = simulate("mvt", truth, decisions=300, seed=0).assign(old=lambda x: x.index >= 1500)
    table.loc[:299, ["choice", "patch"]] = "stay", 1
    found = study(table, "~ old", named="mvt")
    assert (len(found.left_out), len(found.subjects)) == (1, 9)
    for _, history, values in found.fitted[1:]:
        assert set(table.subject[history.rows]) == {history.subject}
        assert values["threshold"] == pytest.approx(4 + 2 * table.old[history.rows[0]], abs=0.7)


def test_a_curve_gives_slopes_on_both_sides_of_the_mean():
    ages = np.arange(20, 70, 5).repeat(4)
    stays = 3 + (ages - 40) ** 2 // 25
    patches = {"subject": ages, "age": ages, "initial_reward": 10, "harvests": stays}
    table = read_decisions(pd.DataFrame(patches).assign(choice="leave"), depletion=0.9)
    result = contrasts(table, "~ age + I(age^2)", None)
    assert list(result["at"]) == ["", "age=27", "age=58", ""]
    slopes = 2 * (np.array([42.5, 27, 58]) - 40) / 25
    assert result.estimate.tolist() == pytest.approx([*slopes, 1 / 25])


def test_stays_that_the_drug_never_changes_give_no_effect():
    patches = mixed_design((4, 4))
    by_subject, constant = (
        contrasts(read_decisions(patches.assign(harvests=x), depletion=0.9), "~ drug", None)
        for x in (3 + patches.subject, 3)
    )
    assert by_subject.p_value.item() > 0.99
    assert constant.empty
    assert "never varies" in constant.attrs["notes"][-1]


def test_patches_of_any_richness_are_held_equal():
    rng = np.random.default_rng(0)
    patches = pd.DataFrame({"subject": np.arange(8).repeat(60), "session": ["poor", "rich"] * 240})
    patches["initial_reward"] = rng.normal(np.where(patches.session == "rich", 25, 20), 4)
    patches["harvests"] = rng.normal(patches.initial_reward / 2, 0.5).round()
    patches = patches.sort_values(["subject", "session"]).assign(choice="leave")
    stay = contrasts(read_decisions(patches, depletion=0.9), "~ session", None).iloc[0]
    assert -0.3 < stay.low < 0 < stay.high < 0.3  # the plain means differ by 2.5


def test_residence_times_are_compared_exactly_even_within_one_bin():
    rng = np.random.default_rng(0)
    patches = mixed_design((4, 4)).drop(columns="harvests").assign(initial_reward=10)
    noise = rng.uniform(-0.1, 0.1, len(patches))
    patches["residence_time"] = np.where(patches.drug == "on", 5.3, 4.7) + noise
    means = patches.groupby(["drug", "subject"]).residence_time.mean()
    for given in (patches, patches.assign(travel_time=3)):
        table = read_decisions(given, depletion=0.9, bin_width=1)
        stay = contrasts(table, "~ drug", None).iloc[0]
        assert stay.estimate == pytest.approx((means["on"] - means["off"]).mean())
