"""The page's tables, as text, and never wider than a phone or a sheet of A4."""

import re

import pandas as pd
from markupsafe import Markup

from tarry._phrases import listed
from tarry.inference import summarise_overharvesting
from tarry.inference._estimation.study import Study
from tarry.report._words import at_levels, label, number, probability, with_interval

_INTERVAL = re.compile(r"(\([^()<]* to [^()<]*\))(?=</td>)")


def as_html(frame: pd.DataFrame) -> Markup:
    html = frame.reset_index(allow_duplicates=True).to_html(index=False, border=0, escape=True)
    return Markup(_INTERVAL.sub(r"<small>\1</small>", html))


def _intervals(rows: pd.DataFrame, columns: list[str], digits: int = 3) -> list[str]:
    triples = rows[columns].to_numpy()
    return [with_interval(value, low, high, digits) for value, low, high in triples]


def _named_cells(rows: pd.DataFrame, columns: list[str]) -> pd.Index:
    names = [", ".join(map(label, cell)) for cell in rows[columns].to_numpy(object)]
    return pd.Index(names, name=", ".join(columns))


def cells(study: Study, outcome: str) -> pd.DataFrame:
    """The mean of each cell, with any covariates at their means."""
    rows = study.cells[(study.cells["outcome"] == outcome) & (study.cells["along"] == "")]
    columns = list(rows.loc[:, "outcome":"along"].dropna(axis="columns"))[1:-1]
    means = {"mean (95% CI)": _intervals(rows, ["estimate", "low", "high"])}
    return pd.DataFrame(means, _named_cells(rows, list(map(str, columns))))


def contrasts(study: Study, outcome: str) -> pd.DataFrame:
    rows = study.contrasts[study.contrasts["outcome"] == outcome]
    names = []
    for row in rows.itertuples():
        name = f"slope on {row.column}"
        if row.level:
            name = f"{row.column}: {row.level} minus {row.versus}"
        names.append(f"{name}, for {at_levels(str(row.at), study)}" if row.at else name)
    shown = {
        "estimate (95% CI)": _intervals(rows, ["estimate", "low", "high"], digits=2),
        "p": rows["p_value"].map(probability).to_numpy(),
    }
    return pd.DataFrame(shown, pd.Index(names, name="contrast"))


def candidates(study: Study) -> pd.DataFrame:
    bic = study.ranking.set_index("model")["bic"]
    return (bic - bic.min()).map(number).to_frame("ΔBIC")


def overharvesting(stays: pd.DataFrame, measure: str) -> pd.DataFrame:
    summary = summarise_overharvesting(stays)
    rows = summary[summary["measure"] == measure]
    keys = [key for key in summary.loc[:, :"measure"] if rows[key].nunique() > 1] or ["condition"]
    shown = {
        "subjects": rows["subjects"].to_numpy(),
        "observed": _intervals(rows, ["actual", "actual_low", "actual_high"]),
        "optimal": rows["optimal"].map(number).to_numpy(),
        "observed minus optimal": _intervals(rows, ["excess", "low", "high"], digits=2),
    }
    return pd.DataFrame(shown, _named_cells(rows, list(map(str, keys))))


def comparison(scores: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "ΔBIC": scores["delta_bic"].map(number),
            "ΔAIC": scores["delta_aic"].map(number),
            "Δ held-out loss": scores["delta_cv_nll"].map(number),
            "subjects won": scores["best_for"],
        }
    )


def warnings(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each warning, with the subjects that it is for."""
    warned = fits[fits["warning"] != ""].groupby(["model", "warning"], sort=False)
    return warned["subject"].agg(listed).to_frame("subjects")


def pooled(groups: pd.DataFrame) -> pd.DataFrame:
    spread = groups["spread_low"].map(number) + " to " + groups["spread_high"].map(number)
    means = _intervals(groups, ["mean", "low", "high"])
    notes = groups["warning"].map(lambda text: text and f", {text}")
    shown = groups.assign(mean=means + notes, **{"middle 68%": spread})
    return shown.set_index(["model", "group", "parameter"])[["mean", "middle 68%"]]
