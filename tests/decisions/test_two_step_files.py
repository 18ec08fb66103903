"""The two-step task's files get the same reading as the foraging task's."""

import numpy as np
import pandas as pd
import pytest

from tarry.cli import main
from tarry.decisions import InputError
from tarry.inference import fit, read_two_step, stay_probabilities
from tarry.report import analyse
from tests.decisions.samples import account, harvests, save

COLUMNS = ["first_action", "second_state", "second_action", "reward"]


def trials(subjects=3, sessions=2, length=100, seed=0):
    """Synthetic trials in the standard coding, with choices made at random."""
    index = pd.MultiIndex.from_product(
        [
            [f"p{i + 1}" for i in range(subjects)],
            [f"{i + 1}" for i in range(sessions)],
            range(length),
        ],
        names=["subject", "session", "trial"],
    )
    rng = np.random.default_rng(seed)
    first, second, reward = rng.integers(2, size=(3, len(index)))
    state = first ^ (rng.random(len(index)) > 0.7)
    values = np.column_stack([first + 1, state + 2, second + 1, reward])
    table = pd.DataFrame(values, index, COLUMNS).reset_index()
    return table.assign(trial=table["trial"] + 1)


CLEAN = trials()
BARE = CLEAN.drop(columns="trial")


def assert_same(table, expected=CLEAN):
    pd.testing.assert_frame_equal(
        table[list(expected)], expected.reset_index(drop=True), check_dtype=False
    )


def refusal(source, **options):
    with pytest.raises(InputError) as raised:
        read_two_step(source, **options)
    return str(raised.value)


@pytest.mark.parametrize("spell", [str.title, str.upper, lambda x: f" {x.replace('_', ' ')} "])
def test_headers_in_any_case_and_spacing(tmp_path, spell):
    frame = BARE.rename(columns=spell)
    for source in (frame, save(tmp_path, "A title||" + frame.to_csv(index=False, sep=";"))):
        table = read_two_step(source)
        assert_same(table)
        assert "3 subjects, 6 sessions and 600 trials, 0 of them missed" in account(table)
        assert read_two_step(table).attrs == table.attrs


@pytest.mark.parametrize(
    ("name", "header"),
    [("subject", x) for x in ("participant", "subjID", "subject_id", "ID", "subjs", "child")]
    + [("session", "day")],
)
def test_subjects_and_sessions_under_another_header_are_asked_about(tmp_path, name, header):
    frame = BARE.rename(columns={name: header})
    for source in (frame, save(tmp_path, frame)):
        assert f"columns={{'{name}': '{header}'}}" in refusal(source)
        assert_same(read_two_step(source, columns={name: header}))
    with pytest.raises(InputError, match="Give such options to read_two_step"):
        stay_probabilities(frame)


def test_a_column_that_splits_no_subject_raises_no_question():
    one = BARE.query("session == '1'").drop(columns="session")
    assert_same(read_two_step(one.assign(date=one["subject"], Subject=one["subject"])), one)


def test_other_columns_with_similar_headers_are_only_kept():
    frame = BARE.assign(**{"Reward (points)": 5 * BARE["reward"], "Trial": "standard"})
    assert_same(read_two_step(frame), frame)


def daily_files(folder, frame):
    days = CLEAN.groupby(["subject", "session"]).groups
    return [save(folder, frame.loc[rows], "{}_day{}.csv".format(*x)) for x, rows in days.items()]


def test_a_file_for_each_day_is_not_run_together(tmp_path):
    paths = daily_files(tmp_path, BARE.drop(columns="session"))
    assert "columns={'session': 'source'}" in refusal(paths)
    table = read_two_step(tmp_path / "*.csv", columns={"session": "source"})
    assert_same(table, CLEAN.assign(session=CLEAN["subject"] + "_day" + CLEAN["session"]))
    assert read_two_step(paths, columns={"session": None})["trial"].max() == 200


def test_a_file_is_a_subject_unless_a_column_says_otherwise(tmp_path):
    assert read_two_step(daily_files(tmp_path, BARE[COLUMNS]))["subject"].nunique() == 6
    paths = daily_files(tmp_path, BARE.rename(columns={"subject": "participant"}))
    assert "'participant' has 3 different values" in refusal(paths)


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("code", [-1, "timeout"])
def test_a_missed_trial_may_be_marked_in_any_column(column, code):
    missed = CLEAN.index.isin([5, 70, 599])
    frame = CLEAN.assign(**{column: CLEAN[column].astype(object).mask(missed, code)})
    assert f"{str(code)!r} is among" in refusal(frame) and "missed=" in refusal(frame)
    table = read_two_step(frame, missed=code)
    assert_same(table, CLEAN[COLUMNS].mask(pd.Series(missed), axis=0))
    assert "3 of them missed" in account(table)


def test_the_mark_of_a_missed_action_may_be_a_real_state_or_reward():
    assert_same(read_two_step(CLEAN.assign(second_state=CLEAN["second_state"] - 2), missed=0))


@pytest.mark.parametrize(
    "codes", [[1, 2, 3, 4], [0, 1, 2, 3], ["blue a", "blue b", "red a", "red b"]]
)
@pytest.mark.parametrize("state", [{}, {"second_state": "level2"}])
def test_four_codes_for_the_second_action_give_the_state(tmp_path, codes, state):
    level2 = np.take(codes, 2 * (CLEAN["second_state"] - 2) + CLEAN["second_action"] - 1)
    frame = CLEAN.drop(columns=["second_state", "second_action"]).assign(level2=level2)
    assert_same(read_two_step(save(tmp_path, frame), columns={"second_action": "level2", **state}))


def test_subjects_whose_transitions_reverse_are_named():
    frame = trials(subjects=6, sessions=1, length=200)
    late = frame["subject"].isin(["p2", "p5"]) & (frame["trial"] > 100)
    assert "predicts" not in account(read_two_step(frame))
    frame["second_state"] = frame["second_state"].mask(late, 5 - frame["second_state"])
    assert "For 'p2', 'p5', the first action predicts" in account(read_two_step(frame))
    fits = fit(frame.query("subject <= 'p2'"), "hybrid", intervals=False)
    assert fits["warning_codes"].str.contains("other_transitions").tolist() == [False, True]


@pytest.mark.parametrize("common", [28, 32, 35, 42])
def test_fifty_trials_are_read_whichever_state_is_the_common_one(common):
    frame = trials(subjects=1, sessions=1, length=50)
    frame["second_state"] = 2 + ((frame["first_action"] == 2) ^ (frame["trial"] > common))
    assert_same(read_two_step(frame), frame)
    assert_same(read_two_step(frame.assign(second_state=5 - frame["second_state"])), frame)


def test_trial_numbers_give_the_order_and_show_up_instructions():
    screens = pd.DataFrame({"screen": ["welcome"]})
    shuffled = pd.concat([screens, CLEAN.sample(frac=1, random_state=0)])
    assert_same(read_two_step(shuffled))
    assert_same(read_two_step(BARE.assign(trial_nr=CLEAN["trial"] % 20)))


def test_a_column_that_only_looks_like_the_trial_does_not_reorder_the_rows():
    frame = BARE.assign(trial_id=101 - CLEAN["trial"])
    table = read_two_step(frame)
    assert_same(table)
    assert "--column trial=trial_id" in account(table)
    assert read_two_step(frame, columns={"trial": "trial_id"})["trial_id"].iloc[0] == 1


@pytest.mark.parametrize(
    ("frame", "model"),
    [
        (CLEAN, "mvt"),
        (CLEAN, "hybrid"),
        (CLEAN.set_axis(["subject", "session", "trial", "c1", "s", "c2", "reward"], axis=1), "mvt"),
        (harvests(), "hybrid"),
    ],
)
def test_the_foraging_report_points_to_the_two_step_notebook(tmp_path, capsys, frame, model):
    with pytest.raises(InputError, match="guide/two-step.ipynb"):
        analyse(frame, model)
    command = ["fit", str(save(tmp_path, frame)), "--models", model, "--out", str(tmp_path / "out")]
    assert main(command) == 2
    assert "guide/two-step.ipynb" in capsys.readouterr().err
