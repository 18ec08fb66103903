"""The report on one seeded study of each kind, against the truth that was planted in it."""

import cProfile
import pstats
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import style
from matplotlib.text import Text
from scipy.special import expit
from scipy.stats import ttest_rel

from tarry import inference
from tarry.decisions import InputError, read_decisions
from tarry.inference import compare, contrasts, effects
from tarry.plots import STYLE
from tarry.report import _figures, analyse
from tests.report.battery import STUDIES, Study, where

SALINE = "with drug saline than with drug ketamine"
# What each summary must say, with N for a number.
SAYS = {
    "within": [f"stay was N harvests longer {SALINE}", f"threshold was N lower {SALINE}"],
    "between": [
        "stay was N harvests shorter for group sham than for group lesion",
        "stay was not clearly longer or shorter for group sham than for group control",
        "threshold may have been N higher for group sham than for group lesion",
    ],
    "mixed": [
        f"For group lesion, the mean stay was N harvests shorter {SALINE}",
        f"For group control, the mean stay was not clearly longer or shorter {SALINE}",
        f"For group lesion, the threshold was N higher {SALINE}",
        "The effect of drug on the threshold depended on group",
    ],
    "dose": [
        "stay was N harvests shorter with dose 3 than with dose 0",
        "threshold was not clearly higher or lower with dose 1 than with dose 0",
    ],
    "covariate": [
        "stay was N harvests longer for each unit increase in age",
        "threshold was N lower for each unit increase in age",
        "threshold did not clearly differ by sex",
    ],
    "unequal": [
        "control (n = 12), patient (n = 5)",
        "stay was not clearly longer or shorter",
        "so on average subjects overharvest",
    ],
    "drift": [f"stay was not clearly longer or shorter {SALINE}", "fails a correction for 2"],
    "lapses": ["mvt_lapse", "coin tosses", f"random choices (lapse) was N lower {SALINE}"],
    "noise": [f"(alpha) was N higher {SALINE}", "threshold did not clearly differ by drug"],
    "patch mix": [
        "stay was N harvests shorter with environment rich than with environment poor",
        "so on average subjects leave early.\nThe optimal stay is not the same",
        "optimal stay was N harvests higher with environment rich",
    ],
    "residence": [f"stay was N seconds longer {SALINE}"],
}


def table_of(study, edit=lambda patches: patches):
    return read_decisions(edit(study.simulate(0)), **study.reading)


def quickly(table, vary, **options):
    """With one model, and none of the slow extras."""
    return analyse(table, "mvt", vary=vary, folds=2, **options)


@cache
def analysed(name):
    return quickly(table_of(STUDIES[name]), STUDIES[name].formula)


@pytest.mark.parametrize("name", STUDIES)
def test_the_summary_states_the_planted_truth_and_nothing_else(name):
    analysis = analysed(name)
    for phrase in SAYS[name]:
        assert re.search(re.escape(phrase).replace("N", r"[\d.]+"), repr(analysis)), phrase
    # Each difference that is stated without reserve is a row of contrasts.csv, and is real.
    firm = [x for x in analysis.verdict if re.search(r" was \d.*\)\.$", x)]
    for sentence in firm:
        p_value = float(re.findall(r"[\d.]*\d", sentence)[-1])
        size = float(re.search(r" was ([\d.]+)", sentence)[1])
        rows = analysis.contrasts[analysis.contrasts.p_value < p_value + 0.0005]
        rows = rows[np.isclose(rows.estimate.abs(), size, rtol=0.05)]
        keys = rows[["outcome", "column", "level", "versus", "at"]].to_numpy()
        assert any(STUDIES[name].true_contrast(*key) != 0 for key in keys), sentence
    assert bool(firm) == (name not in ("unequal", "drift"))
    assert sum("carry-over" in x.lower() for x in analysis.verdict) == 1
    assert analysis.leak == "not found"


def test_the_quoted_stay_is_a_paired_t_test():
    patches = STUDIES["within"].simulate(0)
    means = patches.groupby(["drug", "subject"]).harvests.mean()
    test = ttest_rel(means["saline"], means["ketamine"])
    low, high = test.confidence_interval()
    size = (low + high) / 2
    assert f"{size:.2f} harvests longer {SALINE} (95% CI {low:.2f} to {high:.1f}" in repr(
        analysed("within")
    )


def test_the_model_is_chosen_with_the_effect_and_python_agrees(monkeypatch):
    # Fits that ignore the drug can favour leaky, whose moving threshold mimics it.
    monkeypatch.setattr(inference, "compare", lambda fits: compare(fits).loc[["leaky", "mvt"]])
    table = table_of(replace(STUDIES["within"], sizes=(8,)))
    analysis = analyse(table, vary="~ drug", bootstrap=0, folds=2)
    assert "those of the model mvt," in repr(analysis) and "switch cost" not in repr(analysis)
    pd.testing.assert_frame_equal(analysis.contrasts, contrasts(table, "~ drug"))
    pd.testing.assert_frame_equal(analysis.effects, effects(table, ["mvt", "leaky"], "~ drug"))


def test_a_named_model_is_used_and_a_better_one_that_disagrees_is_mentioned():
    said = repr(quickly(analysed("lapses").table, "~ drug", effects_model="mvt"))
    assert "the model mvt, which you named" in said
    assert re.search(r"depends on the model: mvt_lapse .* \(lapse\) with drug", said)


def test_a_noisy_subject_is_kept_when_noise_is_the_question():
    def one_at_random(patches):
        stays = np.random.default_rng(0).geometric(0.15, len(patches))
        return patches.assign(harvests=patches.harvests.where(patches.subject != "s01", stays))

    analysis = quickly(table_of(STUDIES["within"], one_at_random), "alpha ~ drug")
    assert "alpha" in analysis.fits.set_index("subject").warning["s01"]
    assert set(analysis.effects.subjects) == {12} and "Left out" not in repr(analysis)


@pytest.mark.parametrize(
    ("name", "edit", "formula", "words"),
    [
        ("dose", lambda x: x, "threshold ~ dose", "write C(dose)"),
        (
            "within",
            lambda x: x.assign(drug=np.where(x.session == 1, "off", "on")),
            "threshold ~ drug",
            "cannot be told from that of practice",
        ),
        (
            "between",
            lambda x: x.assign(
                subject=x.subject.str[1:].astype(int) % 8, session=x.group + x.session.astype(str)
            ).rename(columns={"group": "genotype"}),
            "threshold ~ genotype",
            "has 8 subjects. The column genotype varies within subjects",
        ),
    ],
)
def test_the_summary_opens_with_the_design_as_it_was_read(name, edit, formula, words):
    analysis = quickly(table_of(STUDIES[name], edit), formula, effects_model="mvt")
    said = " ".join(analysis.verdict)
    assert said.index(words) < said.index("The mean stay")


def test_blocks_within_a_session_do_not_pass_for_carry_over():
    table = table_of(STUDIES["patch mix"], lambda patches: patches.assign(session=1))
    assert inference.carry_over(table).verdict != "not found"  # as it knows nothing of the blocks
    analysis = quickly(table, "threshold ~ environment", effects_model="mvt")
    held = inference.carry_over(table.assign(condition=table.environment))
    assert analysis.leak == "not found"
    assert analysis.carry_over.effect == pytest.approx(held.effect)


def test_stays_that_never_vary_give_no_finding_on_behaviour():
    table = table_of(STUDIES["within"], lambda patches: patches.assign(harvests=5))
    analysis = quickly(table, "threshold ~ drug", effects_model="mvt")
    assert "The stay never varies" in repr(analysis) and "excess over" not in repr(analysis)
    assert analysis.leak == "cannot be tested" and "λ" not in repr(analysis)


def test_a_subject_who_always_leaves_is_named_once_and_has_no_regressors():
    def one_hasty(patches):
        return patches.assign(harvests=patches.harvests.where(patches.subject != "s01", 1))

    analysis = quickly(table_of(STUDIES["within"], one_hasty), "~ drug", effects_model="mvt")
    assert repr(analysis).count("Left out, as their choices hardly vary") == 1
    patches = STUDIES["within"].simulate(0).query("subject != 's01'")
    assert f"stays averaged {patches.harvests.mean():.2f} harvests" in repr(analysis)
    blank = analysis.regressors.filter(like="mvt_").isna()
    assert blank.shape[1] == 8 and blank.eq(analysis.table.subject == "s01", axis=0).all(axis=None)


@pytest.mark.parametrize("formula", ["~ durg", "~ drug + drug^2", "~ C(source_row)"])
def test_a_faulty_formula_is_refused_before_any_fit(monkeypatch, formula):
    monkeypatch.setattr(inference, "fit", lambda *_, **__: pytest.fail("work began"))
    with pytest.raises(InputError):
        quickly(table_of(STUDIES["within"]), formula)


def test_regressors_can_follow_the_fitted_effect():
    analysis = analysed("within")
    signals = analysis.regressors.join(analysis.table[["drug", "next_reward"]])
    means = signals.groupby(["subject", "drug"]).mean(numeric_only=True).unstack()
    assert (means.mvt_running_average.diff(axis=1).saline.abs() < 1e-9).all()
    assert means.mvt_vary_running_average.diff(axis=1).saline.mean() == pytest.approx(-0.8, abs=0.2)
    margin = signals.next_reward - signals.mvt_vary_running_average
    assert (np.sign(margin) == np.sign(signals.mvt_vary_decision_variable)).all()
    assert np.allclose(signals.mvt_vary_p_stay, expit(signals.mvt_vary_decision_variable))


@pytest.mark.parametrize("formulas", [[], ["~ drug"]])
def test_the_data_are_prepared_once(formulas):
    table, profile = table_of(STUDIES["within"]), cProfile.Profile()
    profile.runcall(analyse, table, vary=formulas, bootstrap=1, folds=2, n_jobs=1)
    calls = Counter()
    for (file, _, function), (count, *_) in pstats.Stats(profile).stats.items():
        calls[Path(file).stem, function] += count
    assert calls["_integrity", "check_order"] == 1
    assert calls["_patches", "describe_patches"] == 1
    assert calls["history", "histories"] == 1
    assert calls["overharvesting", "_patch_visits"] == 1
    assert calls["comparison", "compare"] == 1
    assert calls["model_frame", "__init__"] == len(formulas)


def test_the_mean_stay_does_not_depend_on_whether_harvests_were_timed():
    timed = inference.simulate("mvt", {"alpha": 1, "threshold": 4}, subjects=4, seed=0)
    last = timed.groupby(["subject", "session"]).tail(1).index
    timed.loc[last, "choice"] = np.nan
    timed = timed.drop(timed.index[timed.choice == "leave"][::7])  # these patches are cut off
    ends = timed.patch != timed.patch.shift(-1)
    timed.loc[ends & (timed.choice == "stay"), "choice"] = np.nan
    with_times, without = (
        analyse(table, "mvt", folds=2)._stays.cells.estimate.tolist()
        for table in (timed, timed.drop(columns="duration"))
    )
    assert with_times == pytest.approx(without)


def test_the_folder_has_each_figure_as_text_with_its_data(tmp_path):
    analysis = analysed("mixed")
    analysis.save(tmp_path)
    header = (tmp_path / "contrasts.csv").read_text("utf-8").splitlines()[0]
    assert header == "outcome,column,level,versus,at,estimate,se,df,low,high,p_value"
    cells = pd.read_csv(tmp_path / "cells.csv")
    for outcome in ("stay", "leaving_rate", "excess", "alpha", "threshold"):
        drawing = ElementTree.parse(tmp_path / f"figures/cells_{outcome}.svg")
        texts = {x.text for x in drawing.findall(".//{*}text")}
        assert {"group lesion", "drug saline", "synthetic data"} <= texts
        assert (cells.outcome == outcome).sum() == 4
    patches = STUDIES["mixed"].simulate(0)
    subjects = pd.read_csv(tmp_path / "cells_by_subject.csv").query("outcome == 'stay'")
    assert subjects.groupby(["subject", "drug"]).value.mean().to_numpy() == pytest.approx(
        patches.groupby(["subject", "drug"]).harvests.mean().to_numpy()
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    methods = page.partition("<h2>Methods")[2]
    assert all(x in methods for x in ("empirical Bayes", "3 kinds of patch", "reward per harvest"))
    assert not any(x in methods for x in ("For leaky", "parametric", "lapse rate"))


def test_no_interval_hides_a_subject():
    [axes] = _figures._outcome(analysed("between")._studies[0], "stay").axes
    heights = {x.get_marker(): set(x.get_ydata()) for x in axes.lines}
    assert len(heights["o"]) == len(heights["."]) == 3 and not heights["o"] & heights["."]


def test_lines_join_a_subjects_observed_values_but_not_its_shrunken_estimates():
    for outcome, joined in [("stay", True), ("alpha", False)]:
        [axes] = _figures._outcome(analysed("within")._studies[0], outcome).axes
        assert any(line.get_linestyle() == "-" for line in axes.lines) == joined


def test_the_lags_in_the_figure_are_those_of_the_file():
    analysis = analysed("within")
    [axes] = dict(_figures._figures(analysis))["figures/carry_over_lags.svg"].axes
    drawn = np.vstack([line.get_xydata() for line in axes.lines[:2]])
    assert dict(drawn) == analysis.carry_over.kernel.set_index("lag").effect.to_dict()


def test_long_labels_in_a_three_by_three_design_are_whole_and_apart():
    doses = tuple(f"haloperidol {x} mg/kg, given 30 min before" for x in (0, 0.05, 0.1))
    groups = tuple(f"{x} lesion of the striatum" for x in ("dorsal", "sham", "ventral"))
    planted = where({"shift": 1.5}, drug=doses[2])
    study = Study("", "", planted, {"drug": doses}, {"group": groups}, sizes=(4, 4, 4))
    analysis = quickly(table_of(study), "threshold ~ drug * group", effects_model="mvt")
    # Nine effects that are not shown to differ between groups are told as three averages.
    assert sum(f"shorter with drug {doses[2]}" in x for x in analysis.verdict) == 2
    assert "For group" not in repr(analysis) and "not shown to depend" in repr(analysis)
    with style.context(STYLE):
        figure = _figures._outcome(analysis._studies[0], "stay")
        figure.draw_without_rendering()
    labels = [x for x in figure.findobj(Text) if x.get_text().startswith(("drug", "group"))]
    expected = [x for group in groups for x in [f"group {group}", *(f"drug {y}" for y in doses)]]
    assert [" ".join(x.get_text().split()) for x in labels] == expected
    boxes = [x.get_window_extent() for x in labels]
    assert all(box.x0 >= 0 and box.count_overlaps(boxes) == 1 for box in boxes)
