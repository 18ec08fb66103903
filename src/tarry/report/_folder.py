"""The results folder: all of a run's files or none, and never at the cost of a user's edit.

A manifest in the folder holds the hash of each file that tarry wrote. Only a file that still has
that hash is ever deleted.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import pandas as pd

from tarry import __version__
from tarry._errors import InputError
from tarry.decisions import write_csv

FORMAT = 3
MANIFEST = "tarry-manifest.json"
DRAFTS = ".tarry-writing"  # only one run at a time can make this folder, so it is also the lock
LONGEST_WAIT = 60  # seconds, for another run to finish writing

# Formats 1 and 2 had no manifest. These words show that such a run used the folder, but not whether
# its files were edited since, so they are set aside and not deleted.
_MARKS_OF_EARLY_FORMATS = {
    "report.html": b"<title>Stay-or-leave analysis",
    "fits.csv": b"subject,model,n_decisions,nll,aic,bic,cv_nll,warning,",
    "power.csv": b"decisions,subjects,power,power_se,",
}


def check_folder(folder: Path, names: Collection[str] = ()) -> None:
    """Refuse a folder that cannot take these files, before any work is spent on them."""
    for target in {folder, *((folder / name).parent for name in names)}:
        path = target.absolute()
        nearest = next(place for place in [path, *path.parents] if os.path.lexists(place))
        if not nearest.is_dir():
            raise InputError(f"Cannot write to the folder {target}: {nearest.name} is a file.")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write to the folder {target}: permission denied.")
    if not names:
        return
    _wait_for_other_runs(folder)
    if in_the_way := sorted(users_files(folder, names)):
        raise InputError(
            f"In {folder}, tarry will not replace {', '.join(in_the_way)}, which it did not write "
            "or which changed afterwards. Rename or move what you want to keep and delete the "
            "rest, or choose another folder for the results."
        )
    for name in names:
        if (folder / name).is_file():
            (folder / name).open("ab").close()  # fails if a spreadsheet has locked it


def users_files(folder: Path, names: Collection[str]) -> list[str]:
    """Those of these files that a user wrote or edited."""
    hashes = read_manifest(folder)
    return [] if _has_early_format(folder, names, hashes) else _unrecognised(folder, names, hashes)


def publish(folder: Path, files: Mapping[str, pd.DataFrame | str | None]) -> list[str]:
    """Put these files in place of an earlier run's, and return what the user should be told.

    A file's content is ``None`` if this run has no such result, so that an earlier one is stale.
    """
    new = {name: content for name, content in files.items() if content is not None}
    with _only_writer(folder) as drafts:
        for name, content in new.items():
            _write(content, drafts / "new" / name)
        hashes = read_manifest(folder)
        unrecognised = _unrecognised(folder, files, hashes)
        early = _has_early_format(folder, files, hashes)
        set_aside = [name for name in unrecognised if early or name in new]
        outdated = [name for name in files if name not in unrecognised]

        hashes = {name: value for name, value in hashes.items() if name not in outdated}
        hashes |= {name: _hash(drafts / "new" / name) for name in new}
        manifest = {"format": FORMAT, "tarry": __version__, "sha256": dict(sorted(hashes.items()))}
        _write(json.dumps(manifest, indent=2) + "\n", drafts / "new" / MANIFEST)

        candidates = (folder / f"earlier-results-{number}" for number in count(1))
        aside = next(path for path in candidates if not os.path.lexists(path))
        _move_all_or_none(
            [(folder / name, aside / name) for name in set_aside]
            + [(folder / name, drafts / "old" / name) for name in [*outdated, MANIFEST]]
            + [(drafts / "new" / name, folder / name) for name in [*new, MANIFEST]]
        )
    if not set_aside:
        return []
    return [f"Moved to {aside}, in case you had edited them: {', '.join(set_aside)}."]


def read_manifest(folder: Path) -> dict[str, str]:
    """The hash of each file that tarry wrote, by its name."""
    if not os.path.lexists(folder / MANIFEST):
        return {}
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] == FORMAT:
            return dict(manifest["sha256"])
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(
        f"{folder / MANIFEST} is damaged, or is from a later version of tarry. Move it away, or "
        "choose another folder for the results."
    )


def _unrecognised(folder: Path, names: Collection[str], hashes: Mapping[str, str]) -> list[str]:
    return [
        name
        for name in names
        if os.path.lexists(folder / name)
        and not ((folder / name).is_file() and _hash(folder / name) == hashes.get(name))
    ]


def _has_early_format(folder: Path, names: Collection[str], hashes: Mapping[str, str]) -> bool:
    return any(
        name in names
        and name not in hashes
        and (folder / name).is_file()
        and mark in (folder / name).read_bytes()
        for name, mark in _MARKS_OF_EARLY_FORMATS.items()
    )


def _hash(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _write(content: pd.DataFrame | str, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        file.write_text(content, encoding="utf-8")
    else:
        write_csv(content, file)


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    with ExitStack() as undo:
        for source, target in moves:
            if os.path.lexists(source):
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target)
                undo.callback(target.rename, source)
        undo.pop_all()


def _wait_for_other_runs(folder: Path) -> None:
    deadline = time.monotonic() + LONGEST_WAIT
    while os.path.lexists(folder / DRAFTS):
        if time.monotonic() > deadline:
            raise InputError(
                f"Another run is writing to {folder}, or was killed while it did so and may have "
                f"left a mixture of results. If none is running, delete {folder / DRAFTS}."
            )
        time.sleep(0.1)


@contextmanager
def _only_writer(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        try:
            (folder / DRAFTS).mkdir()
            break
        except FileExistsError:
            _wait_for_other_runs(folder)
    try:
        yield folder / DRAFTS
    finally:
        shutil.rmtree(folder / DRAFTS)
