"""A row for each patch: how rich the experimenter made it, and how long the subject stayed."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tarry._arrays import Codes, Floats
from tarry._errors import InputError
from tarry.decisions._harvests import observed_stays
from tarry.decisions._provenance import bin_width
from tarry.inference._models.history import Recorded, joined

_MOST_KINDS = 8  # richness with more values than this is a quantity, not a label


class Untestable(Exception):
    """The design cannot show carry-over. The message says why."""


class Series(NamedTuple):
    """Patches in the order met, session after session."""

    subject: Codes
    session: Codes
    cell: Codes  # the same for patches of one session, condition and kind
    richness: Floats
    stay: Floats  # NaN where the session's end cut the patch off
    elapsed: Floats  # time spent in the session before this patch

    @classmethod
    def of(
        cls,
        subject: Codes,
        session: Codes,
        condition: Codes,
        richness: Floats,
        stay: Floats,
        spent: Floats,
    ) -> Self:
        if not _varies(richness, session):
            raise Untestable(
                "there is only one kind of patch in each session. If patches differ in more than "
                "their first reward, name the column that says so with --richness (richness=)"
            )
        level = pd.factorize(richness)[0] if _has_kinds(richness) else np.zeros_like(session)
        cell = _pair(_pair(session, condition), level)
        before = np.cumsum(spent) - spent
        elapsed = before - before[np.searchsorted(session, session)]
        return cls(subject, session, cell, richness, stay, elapsed)


def series_of(table: pd.DataFrame, subjects: Sequence[Recorded], column: str | None) -> Series:
    """``column`` says how rich each patch is. By default it is looked for."""
    first = joined(subjects, "first") > 0
    patch, last = np.cumsum(first) - 1, np.roll(first, -1)
    first_rows = joined(subjects, "rows")[first]
    stays = observed_stays(table).loc[first_rows]
    openings = table.iloc[first_rows]
    openings = openings.assign(initial_reward=joined(subjects, "initial_reward")[first])
    session = np.cumsum(joined(subjects, "restart"))[first] - 1
    if bin_width(table):
        spent = stays["stay"].to_numpy()
    else:
        spent = np.bincount(patch, np.nan_to_num(joined(subjects, "duration"), nan=1.0))
    column = column or _richness_column(openings, session)
    second_rewards = np.where(last, np.nan, np.roll(joined(subjects, "reward"), -1))[first]
    richness = _richness(openings, column, second_rewards)
    if column == "initial_reward" and column not in table:
        _check_first_rewards(richness, session)
    return Series.of(
        pd.factorize(openings["subject"])[0],
        session,
        joined(subjects, "_condition")[first],
        richness,
        np.where(stays["censored"], np.nan, stays["stay"]),
        spent + np.nan_to_num(joined(subjects, "travel_time")[first]),
    )


def _pair(one: Codes, other: Codes) -> Codes:
    return pd.factorize(one * (other.max() + 1) + other)[0]


def _has_kinds(values: np.ndarray) -> bool:
    return len(pd.unique(values)) <= _MOST_KINDS


def _varies(values: np.ndarray, session: Codes) -> bool:
    return bool(((values[1:] != values[:-1]) & (session[1:] == session[:-1])).any())


def _richness_column(openings: pd.DataFrame, session: Codes) -> str:
    """Named kinds of patch come before first rewards that are all different, or all the same."""
    initial = openings["initial_reward"].to_numpy()
    if "richness" in openings:
        return "richness"
    if "patch_type" not in openings or (_has_kinds(initial) and _varies(initial, session)):
        return "initial_reward"
    typed = _varies(pd.factorize(openings["patch_type"])[0], session)
    return "patch_type" if typed else "initial_reward"


def _richness(openings: pd.DataFrame, column: str, second_rewards: Floats) -> Floats:
    """A kind is worth what its patches pay in two harvests, whatever its label or rank.

    A quantity is taken as it is, but turned so that more of it pays more.
    """
    named = {str(name).lower(): name for name in openings} | {name: name for name in openings}
    if (header := named.get(column, named.get(column.lower()))) is None:
        raise InputError(f"There is no column {column!r} to take each patch's richness from.")
    values = openings[header]
    if values.isna().any():
        raise Untestable(f"{column} is missing for {values.isna().sum():,} of the patches")
    if header == "initial_reward":
        return values.to_numpy(float)
    paid = pd.DataFrame({"first": openings["reward"].to_numpy(), "second": second_rewards})
    if _has_kinds(values.to_numpy()) or not pd.api.types.is_numeric_dtype(values):
        return paid.groupby(values.to_numpy()).transform("mean").mean(axis=1).to_numpy()
    amount = values.to_numpy(float)
    return amount if (amount - amount.mean()) @ (paid - paid.mean()).sum(axis=1) >= 0 else -amount


def _check_first_rewards(first_rewards: Floats, session: Codes) -> None:
    """A noisy first reward may stand in for richness only where patches come in a random order.

    Otherwise the earlier patches tell something about this one that its own first reward missed,
    and would predict the stay of a forager with no memory. All-or-none rewards miss too much.
    """
    centred = first_rewards - first_rewards.mean()
    products = (centred[1:] * centred[:-1])[session[1:] == session[:-1]]
    patterned = abs(products.sum()) > 3 * np.sqrt(products @ products)
    if first_rewards.min() == 0 or (patterned and not _has_kinds(first_rewards)):
        raise Untestable(
            "the first rewards vary by chance, and cannot stand in for the kind of patch here. "
            "The test needs the richness that was set: name its column with --richness (richness=)"
        )
