"""The files that an analysis writes, and reading its fits back."""

import os
import re
from dataclasses import fields
from pathlib import Path

import pandas as pd

from tarry._errors import InputError
from tarry.decisions._write import unescape
from tarry.report._figures import svg_files
from tarry.report._findings import Findings
from tarry.report._folder import publish, read_manifest, users_files
from tarry.report._page import page

_USUAL_FILES = [
    "report.html",
    "cells.csv",
    "cells_by_subject.csv",
    "overharvesting.csv",
    "carry_over.csv",
    "carry_over_lags.csv",
    "fits.csv",
    "comparison.csv",
    "regressors.csv",
    "stay_lengths.csv",
    "checks_hazard.csv",
    "checks_leaving_reward.csv",
    "figures/cells_stay.svg",
    "figures/carry_over_lags.svg",
    "figures/stay_lengths.svg",
    "figures/checks.svg",
]


def file_names(
    folder: Path, *, vary: bool = True, bootstrap: bool = True, pool: bool = True
) -> list[str]:
    """The files in this folder that a run with these options may write or replace."""
    names = _USUAL_FILES.copy()
    if vary:
        earlier = filter(re.compile(r"figures/cells_\w+\.svg").fullmatch, read_manifest(folder))
        names += ["contrasts.csv", "interactions.csv", "effects.csv"]
        names += [name for name in earlier if name not in _USUAL_FILES]
    if bootstrap:
        names += ["leak_test.csv"]
    if pool:
        names += ["pooled_subjects.csv", "pooled_groups.csv", "pooled_contrasts.csv"]
    return names


def write_results(findings: Findings, folder: Path) -> list[str]:
    """Write the folder, and return what the user should be told about other files in it."""
    figures = svg_files(findings)
    files: dict[str, pd.DataFrame | str | None] = dict.fromkeys(file_names(folder))
    files |= {f"{name}.csv": table for name, table in _tables(findings).items()}
    files |= {**figures, "report.html": ""}
    notes = []
    if stale := [name for name in users_files(folder, files) if files[name] is None]:
        notes.append(
            "These files in the folder are not from this run, and were left alone as you wrote or "
            f"edited them: {', '.join(stale)}."
        )
    files["report.html"] = page(findings, figures, notes)
    return notes + publish(folder, files)


def _tables(findings: Findings) -> dict[str, pd.DataFrame | None]:
    test, lengths = findings.carry_over, findings._stay_lengths
    summary = {field.name: getattr(test, field.name) for field in fields(test)}
    del summary["kernel"]
    pooled = findings.pooled._asdict() if findings.pooled else {}
    layouts = [findings._stays] if findings._stays else findings._studies
    return {
        "contrasts": findings.contrasts,
        "interactions": stacked([study.interactions for study in findings._studies]),
        "cells": stacked([layout.cells for layout in layouts]),
        "cells_by_subject": stacked([layout.by_subject for layout in layouts]),
        "effects": findings.effects,
        "overharvesting": findings.overharvesting,
        "carry_over": pd.DataFrame([summary]),
        "carry_over_lags": stacked([test.kernel]),
        "fits": findings.fits,
        "comparison": findings.comparison.reset_index(),
        "regressors": findings.regressors,
        "stay_lengths": None if lengths is None else lengths.reset_index(),
        "leak_test": findings.leak_test,
        **{f"checks_{name}": table for name, table in findings.checks._asdict().items()},
        **{f"pooled_{name}": table for name, table in pooled.items()},
    }


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame | None:
    """One table without repeated rows, or None if there are no rows."""
    tables = [table for table in tables if not table.empty]
    return pd.concat(tables).drop_duplicates(ignore_index=True) if tables else None


def read_fits(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a ``fits.csv`` back, with subjects' names intact. See :doc:`/book/guide/commands`.

    Parameters
    ----------
    path
        The file, from this release or an earlier one.

    Returns
    -------
    DataFrame
        A row for each subject and model, with the columns of :func:`tarry.inference.fit`.
    """
    text = dict.fromkeys(["subject", "model", "warning", "warning_codes"], str)
    fits = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    if missing := [name for name in ["subject", "model", "warning", "nll"] if name not in fits]:
        raise InputError(f"{path} is not a table of fits: it has no {missing[0]} column.")
    present = [name for name in text if name in fits]
    fits[present] = unescape(fits[present].fillna(""))
    return fits
