"""``report.html``: one file, with no scripts and nothing to fetch."""

import platform
from base64 import b64encode
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from tarry import __version__
from tarry.decisions._harvests import stay_unit
from tarry.decisions._provenance import bin_width, is_synthetic
from tarry.report import _summary, _tables, _words
from tarry.report._figures import cells_file
from tarry.report._findings import Findings

_PACKAGES = ("numpy", "scipy", "pandas", "numba")


def page(findings: Findings, figures: dict[str, str], notes: list[str]) -> str:
    """The page, with these SVG files inside it and these notes on its folder at the top."""
    loader = PackageLoader("tarry.report", ".")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.filters.update(table=_tables.as_html)
    versions = {"tarry": __version__, "Python": platform.python_version()}
    return pages.get_template("report.html.jinja").render(
        findings=findings,
        notes=notes,
        figures={name: b64encode(svg.encode()).decode() for name, svg in figures.items()},
        cells_file=cells_file,
        synthetic=is_synthetic(findings.table),
        bin_width=bin_width(findings.table),
        unit=stay_unit(findings.table),
        unranked=list(findings.comparison.query("delta_bic.isna()").index),
        sentences=_summary,
        tables=_tables,
        words=_words,
        versions=versions | {name: version(name) for name in _PACKAGES},
    )
