"""The report's figures. Each is drawn once, as SVG, for both the page and its own file."""

import re
import warnings
from collections.abc import Iterator
from io import StringIO
from itertools import cycle
from textwrap import fill

import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tarry.decisions._harvests import stay_unit
from tarry.decisions._provenance import bin_width, is_synthetic
from tarry.inference._estimation.study import Study
from tarry.plots import STYLE, plot_carry_over, plot_checks
from tarry.plots._checks import colours_of
from tarry.report._findings import Findings
from tarry.report._words import BEHAVIOUR, label, outcome_named

_WIDTH = 5.6  # inches: text this size can still be read on a phone
_LINE = 0.19  # inches for each line of a label
_SETTINGS = {
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "tarry",  # the same figure gives the same file
    "text.parse_math": False,  # a name is text even if it holds dollar signs
}


def svg_files(findings: Findings) -> dict[str, str]:
    """Each figure, by its file's name in the results folder."""
    files = {}
    with style.context([STYLE, _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's own fonts draw the text
        for name, figure in _figures(findings):
            if is_synthetic(findings.table):
                figure.supxlabel("synthetic data", x=0.99, ha="right", size=8, color="0.4")
            text = StringIO()
            figure.savefig(text, format="svg", metadata={"Date": None})
            files[name] = text.getvalue()
    return files


def cells_file(outcome: str, study_number: int = 1) -> str:
    suffix = f"_{study_number}" if study_number > 1 else ""
    return "figures/cells_" + re.sub(r"\W+", "_", outcome) + f"{suffix}.svg"


def _figures(findings: Findings) -> Iterator[tuple[str, Figure]]:
    for study_number, study in enumerate(findings._studies, start=1):
        for outcome in study.cells["outcome"].unique():
            yield cells_file(outcome, study_number), _outcome(study, outcome)
    unit = stay_unit(findings.table)
    if (stays := findings._stays) and not stays.cells.empty:
        figure = _cells(stays.cells, stays.by_subject, stays.columns)
        figure.axes[0].set_xlabel(f"mean stay ({unit})")
        yield cells_file("stay"), figure
    if not findings.carry_over.kernel.empty:
        figure = Figure(figsize=(_WIDTH, 3.2))
        axes = plot_carry_over(findings.carry_over, figure.subplots())
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        yield "figures/carry_over_lags.svg", figure
    if findings._stay_lengths is not None and findings._stay_lengths["data"].notna().any():
        yield "figures/stay_lengths.svg", _stay_lengths(findings._stay_lengths, findings.table)
    figure = plot_checks(findings.checks, figure=Figure())
    figure.set_size_inches(figure.get_size_inches() * 0.85)
    yield "figures/checks.svg", figure


def _outcome(study: Study, outcome: str) -> Figure:
    cells = study.cells[study.cells["outcome"] == outcome]
    by_subject = study.by_subject[study.by_subject["outcome"] == outcome]
    words = outcome_named(outcome, study.stay_unit)
    title = words.name.removeprefix("the ") + (f" ({words.unit})" if words.unit else "")
    headings = cells.dropna(axis="columns", how="all").columns
    drawn = [variable for variable in study.variables if variable.heading in headings]
    covariates = [variable for variable in drawn if not variable.levels]
    # A factor that varies within subjects comes last, so that a subject's line joins its levels.
    drawn.sort(key=lambda variable: variable.within)
    factors = [variable.heading for variable in drawn if variable.levels]
    if not covariates:
        figure = _cells(cells, by_subject, factors)
        figure.axes[0].set_xlabel(fill(title, 36))
        if outcome == "excess":
            figure.axes[0].axvline(0, color="k", linewidth=0.8)
        return figure
    figure = Figure(figsize=(_WIDTH, 0.6 + 3 * len(covariates)))
    panels = figure.subplots(len(covariates), squeeze=False)[:, 0]
    for axes, covariate in zip(panels, covariates, strict=True):
        lines = cells[cells["along"] == covariate.name]
        _scatter(axes, lines, by_subject, factors, covariate.heading)
        axes.set(xlabel=fill(covariate.name, 50), ylabel=fill(title, 30))
        if outcome == "excess":
            axes.axhline(0, color="k", linewidth=0.8)
    if factors:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper left")
    return figure


def _labels(rows: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Each row's cell, as in ``drug saline, sex female``."""
    names = [
        ", ".join(f"{column} {label(level)}" for column, level in zip(columns, cell, strict=True))
        for cell in rows[columns].to_numpy(object)
    ]
    return pd.Series(names, rows.index, dtype=object)


def _cells(cells: pd.DataFrame, by_subject: pd.DataFrame, factors: list[str]) -> Figure:
    """A row for each level of the last factor, under a heading for each mix of the others."""
    figure = Figure()
    axes, y = figure.subplots(), 0.0
    # A model pulls subjects' changes towards the mean one, so their lines would look unanimous.
    marks = ".-" if cells["outcome"].isin(BEHAVIOUR).all() else "."

    def add_row(text: str, weight: str) -> float:
        nonlocal y
        text = fill(text, 26)
        height = text.count("\n") + 1.7
        y += height
        middle, margin = y - height / 2, axes.get_yaxis_transform()
        axes.text(-0.02, middle, text, weight=weight, ha="right", va="center", transform=margin)
        return middle

    for heading, block in cells.groupby(_labels(cells, factors[:-1]), sort=False):
        if heading:
            add_row(str(heading), "bold")
        levels = _labels(block, factors[-1:])
        places = pd.Series({level: add_row(level or "all", "normal") for level in levels})
        subjects = by_subject[_labels(by_subject, factors[:-1]) == heading]
        subjects = subjects.assign(y=_labels(subjects, factors[-1:]).map(places))
        lines = subjects.pivot_table("value", "y", "subject")
        if not lines.empty:
            below = lines.index + 0.45  # so that no interval hides a subject
            axes.plot(lines.to_numpy(), below, marks, color="0.65", linewidth=0.6, ms=7, mew=0)
        axes.hlines(places, block["low"], block["high"], "C0", linewidth=2.5, zorder=3)
        axes.plot(block["estimate"], places, "o", color="C0", markersize=7, zorder=3)
        if "optimal" in block:
            axes.plot(block["optimal"], places, "k|", markersize=14, mew=2, zorder=4)
    axes.set(ylim=(y, 0), yticks=[])
    axes.locator_params(axis="x", nbins=6)
    figure.set_size_inches(_WIDTH, 1.1 + _LINE * max(y, 5))
    return figure


def _scatter(
    axes: Axes, cells: pd.DataFrame, by_subject: pd.DataFrame, factors: list[str], covariate: str
) -> None:
    for index, (name, line) in enumerate(cells.groupby(_labels(cells, factors), sort=False)):
        colour, subjects = f"C{index}", by_subject[_labels(by_subject, factors) == name]
        axes.plot(subjects[covariate], subjects["value"], ".", color=colour, alpha=0.6, mew=0, ms=8)
        axes.plot(line[covariate], line["estimate"], color=colour, label=fill(f" {name}", 60))
        axes.fill_between(
            line[covariate], line["low"], line["high"], color=colour, alpha=0.15, lw=0
        )


def _stay_lengths(shares: pd.DataFrame, table: pd.DataFrame) -> Figure:
    unit = stay_unit(table)
    shares = shares[(shares.cumsum().shift(fill_value=0) < 0.995).any(axis=1)]
    figure = Figure(figsize=(_WIDTH, 3))
    axes = figure.subplots()
    axes.bar(shares.index, shares["data"], bin_width(table) or 1, color="0.8", label="data")
    dashes = cycle(["-", "--", ":"])
    for name, colour in list(colours_of(shares.columns).items())[1:]:
        axes.plot(shares.index, shares[name], color=colour, label=f"fitted {name}", ls=next(dashes))
    axes.set(xlabel=f"stay ({unit})", ylabel="share of stays")
    axes.xaxis.get_major_locator().set_params(integer=unit == "harvests")  # type: ignore[call-arg]
    figure.legend(loc="outside upper left", ncols=2)
    return figure
