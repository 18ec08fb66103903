"""tarry replaces its own files, and no one else's."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from tarry.cli import _commands
from tarry.decisions import InputError, read_decisions
from tarry.report import _folder, analyse
from tarry.report._results import file_names

MINE = "subject,note\nrat 1,ten years of work\n"
QUICK_FIT = "fit demo.csv --models mvt --out out"
QUICK_DESIGN = "design --decisions 20 --simulations 20 --out out"
RELEASED = Path(__file__).parents[1] / "released"
OUT = Path("out")


def contents(folder=OUT):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def matches_its_manifest(folder=OUT):
    files = contents(folder)
    manifest = json.loads(files.pop("tarry-manifest.json"))
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return manifest["format"] == 3 and manifest["sha256"] == hashes


def forbid_work(monkeypatch):
    monkeypatch.setattr(_commands, "read_decisions", lambda *_, **__: pytest.fail("work began"))
    monkeypatch.setattr(_commands, "_task", lambda *_, **__: pytest.fail("work began"))


def real_rows_added(path):
    path.write_text(Path("demo.csv").read_text() + "rat 1,1,1,5,stay,4,5,1,3,False\n")


def a_column_added(path):
    path.write_text(Path("demo.csv").read_text().replace("\n", ",note\n"))


@pytest.mark.parametrize(
    "make", [lambda path: path.write_text(MINE), real_rows_added, a_column_added]
)
def test_simulate_spares_a_users_file_unless_forced(tarry, make):
    make(mice := Path("mice.csv"))
    before = mice.read_bytes()
    assert "--force" in tarry("simulate --decisions 10 --out mice.csv", status=2)
    assert mice.read_bytes() == before
    tarry("simulate --decisions 10 --out mice.csv --force")
    assert len(mice.read_text().splitlines()) == 41


def test_simulate_replaces_its_own_file_and_the_releases(tarry):
    stored = Path(__file__).with_name("stored") / "synthetic-decisions.csv"
    Path("old.csv").write_bytes(stored.read_bytes())
    for name in ("demo.csv", "old.csv", "demo.csv"):
        tarry(f"simulate --model mvt_condition --decisions 10 --out {name}")
        assert len(Path(name).read_text().splitlines()) == 41


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (QUICK_FIT, "comparison.csv"),
        (QUICK_FIT, "report.html"),
        (QUICK_FIT, "overharvesting.csv"),
        (QUICK_FIT, "figures/cells_stay.svg"),
        (QUICK_FIT + " --pool", "pooled_groups.csv"),
        (QUICK_DESIGN, "power.csv"),
    ],
)
def test_a_users_file_stops_the_run_before_any_work(tarry, monkeypatch, command, name):
    forbid_work(monkeypatch)
    (OUT / name).parent.mkdir(parents=True)
    (OUT / name).write_bytes(MINE.encode())
    assert f"will not replace {name}" in tarry(command, status=2)
    assert contents() == {name: MINE.encode()}


def test_an_edited_result_stops_the_run_and_the_advice_works(tarry, monkeypatch):
    tarry(QUICK_FIT)
    pd.read_csv(OUT / "overharvesting.csv").assign(weight=20).to_csv(OUT / "overharvesting.csv")
    with (OUT / "fits.csv").open("a") as file:
        file.write("a row of my own\n")
    before = contents()
    with monkeypatch.context() as patch:
        forbid_work(patch)
        assert "will not replace fits.csv, overharvesting.csv" in tarry(QUICK_FIT, status=2)
    with pytest.raises(InputError, match="will not replace"):
        analyse(read_decisions("demo.csv"), "mvt").save("out")
    assert contents() == before
    (OUT / "fits.csv").rename("mine.csv")
    (OUT / "overharvesting.csv").unlink()
    tarry(QUICK_FIT)
    assert matches_its_manifest()


def test_a_stale_result_is_removed_or_if_it_was_saved_again_named(tarry):
    for edited in (False, True):
        tarry("fit demo.csv --bootstrap 1 --out out")
        if edited:
            pd.read_csv(OUT / "leak_test.csv").to_csv(OUT / "leak_test.csv", sep=";")
        said = tarry(QUICK_FIT)
        assert (OUT / "leak_test.csv").exists() == edited
        for text in (said, (OUT / "report.html").read_text("utf-8")):
            assert ("not from this run" in text and "leak_test.csv" in text) == edited


def test_an_edited_copy_of_a_figure_is_no_concern_of_a_rerun(tarry):
    tarry(QUICK_FIT)
    (copy := OUT / "figures/cells_stay_for_paper.svg").write_text(MINE)
    assert copy.name not in tarry(QUICK_FIT)
    assert copy.read_text() == MINE


def test_an_edited_figure_of_an_effect_stops_only_a_run_that_has_effects(tarry):
    _folder.publish(OUT, {"figures/cells_alpha.svg": "", "figures/cells_kappa.svg": ""})
    (OUT / "figures/cells_alpha.svg").write_text(MINE)
    assert "will not replace figures/cells_alpha.svg" in tarry(QUICK_FIT + " --vary ~x", status=2)
    assert "edited them: figures/cells_alpha.svg." in tarry(QUICK_FIT)
    assert not (OUT / "figures/cells_kappa.svg").exists()


def test_an_edit_made_during_the_run_costs_neither_the_edit_nor_the_run(tarry, monkeypatch):
    def edit_and_analyse(*arguments, **options):
        (OUT / "fits.csv").write_text(MINE)
        return analyse(*arguments, **options)

    tarry(QUICK_FIT)
    monkeypatch.setattr(_commands, "analyse", edit_and_analyse)
    assert "earlier-results-1, in case you had edited them: fits.csv" in tarry(QUICK_FIT)
    assert (OUT / "earlier-results-1/fits.csv").read_text() == MINE
    assert "nll" in pd.read_csv(OUT / "fits.csv")


@pytest.mark.parametrize("release", ["fa2a1fd", "8bdccbc"])
def test_a_released_folder_is_set_aside_whole(tarry, release):
    shutil.copytree(RELEASED / release / "results", OUT)
    (OUT / "power.csv").write_text("decisions,subjects,power,power_se,kappa_rmse\n20,1,1,0,0\n")
    before = contents()
    assert "earlier-results-1" in tarry(QUICK_FIT)
    assert "earlier-results-2" in tarry(QUICK_DESIGN)
    assert "earlier-results" not in tarry(QUICK_FIT)
    for aside in sorted(OUT.glob("earlier-results-*")):
        shutil.copytree(aside, "kept", dirs_exist_ok=True)
        shutil.rmtree(aside)
    assert contents(Path("kept")) == before and matches_its_manifest()


@pytest.mark.parametrize("release", ["fa2a1fd", "8bdccbc"])
def test_a_released_folder_is_recognised_without_its_report(tarry, release):
    shutil.copytree(RELEASED / release / "results", OUT)
    (OUT / "report.html").unlink()
    assert "earlier-results-1" in tarry(QUICK_FIT)


def test_every_file_can_be_written_again_even_with_a_line_break_in_a_header(tarry):
    tarry("simulate --subjects 8 --decisions 100 --out demo.csv")
    table = pd.read_csv("demo.csv")
    table["group"] = ["a"] * 400 + ["b"] * 400
    table["condition"] = ["near\nby", "far"] * 400
    table["condition"] = table.groupby(["subject", "patch"]).condition.transform("first")
    table.to_csv("two.csv", index=False)
    for _ in range(2):
        tarry("fit two.csv --models mvt leaky mvt_condition --pool --bootstrap 1 --out out")
        tarry(QUICK_DESIGN)
    assert "threshold[near\nby]" in pd.read_csv(OUT / "fits.csv")
    assert set(contents()) == {"power.csv", "tarry-manifest.json", *file_names(OUT)} - {
        "interactions.csv"
    }
    assert matches_its_manifest()


def test_runs_at_once_leave_one_runs_files(tmp_path):
    def run(number):
        files = {f"{name}.csv": str(number) if name <= number else None for name in range(30)}
        _folder.publish(tmp_path, files)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(24, 30)))
    [winner] = {path.read_text() for path in tmp_path.glob("*.csv")}
    assert len(contents(tmp_path)) == int(winner) + 2 and matches_its_manifest(tmp_path)


def test_a_run_that_was_killed_while_writing_is_named(tarry, monkeypatch):
    monkeypatch.setattr(_folder, "LONGEST_WAIT", 0)
    forbid_work(monkeypatch)
    (OUT / ".tarry-writing").mkdir(parents=True)
    assert "may have left a mixture" in tarry(QUICK_FIT, status=2)


@pytest.mark.parametrize("text", ["", "[1]", '{"format": 4, "sha256": {}}', '{"format": 3}'])
def test_a_manifest_that_cannot_be_trusted_stops_the_run(tarry, monkeypatch, text):
    forbid_work(monkeypatch)
    OUT.mkdir()
    (OUT / "tarry-manifest.json").write_text(text)
    assert "is damaged, or is from a later version" in tarry(QUICK_FIT, status=2)


@pytest.mark.parametrize(
    ("owner", "step", "calls"), [(_folder, "write_csv", 2), (Path, "rename", 9)]
)
def test_a_failure_while_writing_leaves_the_earlier_run(tarry, monkeypatch, owner, step, calls):
    tarry(QUICK_FIT)
    before, real, countdown = contents(), getattr(owner, step), iter(range(calls, -99, -1))

    def fill_the_disk(*arguments):
        if next(countdown) == 0:
            raise OSError("No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, step, fill_the_disk)
    assert "No space left" in tarry("fit demo.csv --models counting --out out", status=2)
    assert contents() == before
