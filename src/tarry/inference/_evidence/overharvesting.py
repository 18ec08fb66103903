"""Real stays beside those that the marginal value theorem prescribes for the same patches."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tarry._arrays import Codes, Floats, Mask, mean_by
from tarry._errors import InputError
from tarry._phrases import listed, mapping, quoted
from tarry.decisions._harvests import Harvests, group_codes, observed_stays, stay_unit
from tarry.decisions._patches import Patches, describe_patches
from tarry.decisions._provenance import bin_width
from tarry.decisions._table import checked, once_per_table
from tarry.inference._estimation.regression import t_test
from tarry.inference._evidence.optimal_stays import (
    NO_BEST_TIME,
    ContinuousFlow,
    DiscreteHarvests,
    best_visits,
)

MEASURES = ("harvests", "seconds", "leaving_rate", "reward_rate")
SHORTEST_BLOCKS = 10  # patches for each change within a session


def overharvesting(
    table: pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    environment: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Each subject's mean visit to a patch, beside the one that earns most per second.

    The optimal forager meets the same patches, takes the same time to harvest and to travel, and
    knows how the patches deplete and how noisy they are, but not what luck will bring. See
    :doc:`/book/guide/models`.

    Parameters
    ----------
    table
        A decision table with ``duration`` and ``travel_time``.
    by
        Columns by which to split the rows further, such as ``"patch_type"``.
    environment
        The columns that tell environments apart. The patches of one environment share one optimal
        reward rate. By default they are those of ``condition`` and ``by`` that come in blocks.

    Returns
    -------
    DataFrame
        A row for each ``subject``, ``condition`` and value of ``by``. It has the number of
        ``patches``, and how many were ``cut_short`` with no leave. ``harvests``, ``seconds`` and
        ``leaving_rate`` (the reward per second on leaving) are means over patches, and
        ``reward_rate`` includes travel. ``optimal_harvests`` and so on give the same four for the
        optimal forager. ``attrs["notes"]`` says what was assumed.

    Examples
    --------
    >>> from tarry.inference import simulate
    >>> table = simulate("mvt", {"alpha": 3, "threshold": 3}, seed=0)
    >>> overharvesting(table)[["harvests", "optimal_harvests"]].round()
       harvests  optimal_harvests
    0       6.0               4.0
    """
    table = checked(table)
    visits = patch_visits(table, _columns(table, by), environment)
    keys = [name for name in ("subject", "group") if name in table]
    keys = list(dict.fromkeys([*keys, "condition", *_columns(table, by)]))
    openings = _with_condition(table.iloc[visits.index]).set_axis(visits.index)
    cells = visits.groupby([openings[name] for name in keys], dropna=False, observed=True)
    means = cells.mean()
    for prefix in ("", "optimal_"):
        seconds = means[prefix + "seconds"] + means["travel"]
        means[prefix + "reward_rate"] = means[prefix + "gain"] / seconds
    means["patches"], means["cut_short"] = cells.size(), cells["cut_short"].sum()
    pairs = [prefix + name for name in MEASURES for prefix in ("", "optimal_")]
    result = means[["patches", "cut_short", *pairs]].reset_index()
    order = pd.Index(table["subject"].unique()).get_indexer(pd.Index(result["subject"]))
    result = result.iloc[order.argsort(kind="stable")].reset_index(drop=True)
    result.attrs["notes"] = list(visits.attrs["notes"])
    return result


def patch_visits(
    table: pd.DataFrame, by: Sequence[str] = (), environment: str | Sequence[str] | None = None
) -> pd.DataFrame:
    """A row for each patch of a checked table, with the subject's visit and the optimal one.

    The index is that of ``observed_stays``. The columns are ``cut_short``, ``travel``, and the
    fields of ``Visits``, each also with ``optimal_`` in front.
    """
    split = tuple(dict.fromkeys(["condition", *_columns(table, by)]))
    named = None if environment is None else tuple(_columns(table, environment))
    return _patch_visits(table, split, named)


def stays_and_optima(table: pd.DataFrame, by: Sequence[str] = ()) -> tuple[pd.DataFrame, str]:
    """Each patch's ``stay``, ``leaving_rate`` and ``optimal`` stay; or the first alone, and why."""
    try:
        visits, unit = patch_visits(table, by), stay_unit(table)
    except InputError as error:
        return observed_stays(table).query("averaged")[["stay"]], str(error)
    names = {unit: "stay", "leaving_rate": "leaving_rate", f"optimal_{unit}": "optimal"}
    return visits[list(names)].rename(columns=names), ""


@once_per_table
def _patch_visits(
    table: pd.DataFrame, split: tuple[str, ...], named: tuple[str, ...] | None
) -> pd.DataFrame:
    _check_times(table)
    patches, stays = describe_patches(table), observed_stays(table)
    harvests, table = patches.harvests, _with_condition(table)
    openings = table.iloc[harvests.first_rows].reset_index(drop=True)
    for name in [*split, *(named or ())]:
        if not harvests.is_per_patch(table[name]):
            raise InputError(
                f"The column {quoted(name)} changes within a patch, so it cannot sort patches. "
                "Use one that has a single value for each."
            )
    notes = [patches.account, "A session's last patch is left out if it was cut off."]
    if patches.by_depth:
        notes.append("Rates of reward are those to be expected, not those paid.")
    if named is None:
        named = tuple(name for name in split if _comes_in_blocks(openings[name], harvests))
    differing = openings.filter(dict.fromkeys([*split, "patch_type"])).nunique() > 1
    if mixed := [name for name in differing.index[differing] if name not in named]:
        notes.append(f"Patches that differ in {listed(mixed)} are taken as one environment.")
    environment = group_codes(openings, ["subject", *named])

    has_no_other = np.bincount(environment, stays["averaged"])[environment] == 0
    kept = stays["averaged"].to_numpy() | has_no_other
    if unfinished := (kept & ~stays["left"]).sum():
        notes.append(
            f"{unfinished:,} other patches ended without a leave. They count at the "
            "length that they reached, so the real stays are, if anything, too short."
        )
    travel = _travel(openings["travel_time"], harvests.starts_session, environment)
    payoffs = _payoffs(table, openings, patches, stays["stay"].to_numpy())
    optimal = pd.DataFrame(best_visits(payoffs, environment, kept, travel)._asdict())
    visits = pd.DataFrame(payoffs.actual()._asdict()).join(optimal.add_prefix("optimal_"))
    visits = visits.set_axis(stays.index).assign(cut_short=~stays["left"], travel=travel)[kept]
    visits.attrs["notes"] = notes
    return visits


def _payoffs(
    table: pd.DataFrame, openings: pd.DataFrame, patches: Patches, stay: Floats
) -> DiscreteHarvests | ContinuousFlow:
    harvests, line = patches.harvests, patches.depletion
    if ((line.slope >= 1) & (line.intercept >= 0) & np.isinf(patches.limit)).any():
        raise InputError(NO_BEST_TIME)
    if width := bin_width(table):
        return ContinuousFlow(line, harvests.reward[harvests.first], stay, width)
    # Every harvest of a kind of patch takes the subject's mean time there.
    pace = group_codes(openings.assign(kind=patches.kind), ["subject", "kind"])[harvests.patch]
    duration = mean_by(pace, table["duration"].to_numpy(float)[harvests.rows])
    return DiscreteHarvests(patches, duration[harvests.first])


def _with_condition(table: pd.DataFrame) -> pd.DataFrame:
    return table if "condition" in table else table.assign(condition="all")


def summarise_overharvesting(stays: pd.DataFrame) -> pd.DataFrame:
    """Average the subjects' stays and the optimal ones, with 95% t intervals over subjects.

    See :doc:`/book/guide/models`.

    Parameters
    ----------
    stays
        The result of :func:`overharvesting`.

    Returns
    -------
    DataFrame
        A row for each group, condition and ``measure``, with the number of ``subjects``. ``actual``
        has the interval ``actual_low`` to ``actual_high``. ``excess`` is ``actual`` minus
        ``optimal``, and ``low``, ``high`` and ``p_value`` are for it.
    """
    if not {"subject", "patches", "optimal_harvests"} <= set(stays.columns):
        raise InputError("Give the table that overharvesting(table) returns.")
    keys = [name for name in stays.columns[: list(stays).index("patches")] if name != "subject"]
    rows = []
    for labels, cell in stays.groupby(keys, dropna=False, observed=True):
        for measure in MEASURES:
            actual, optimal = cell[measure], cell[f"optimal_{measure}"]
            observed, excess = t_test(actual), t_test(actual - optimal)
            rows.append(
                dict(zip(keys, labels, strict=True))
                | {
                    "measure": measure,
                    "subjects": len(cell),
                    "actual": observed.estimate,
                    "actual_low": observed.low,
                    "actual_high": observed.high,
                    "optimal": optimal.mean(),
                    "excess": excess.estimate,
                    "low": excess.low,
                    "high": excess.high,
                    "p_value": excess.p_value,
                }
            )
    return pd.DataFrame(rows)


def _check_times(table: pd.DataFrame) -> None:
    meanings = {"duration": "a harvest takes", "travel_time": "the trip to each patch took"}
    for name, meaning in meanings.items():
        if name not in table or table[name].isna().any():
            raise InputError(
                f"The optimal stay needs a {name} on every row: the seconds that {meaning}. Add "
                f"a column called {name} to your data, or name yours with {mapping(name)}."
            )


def _columns(table: pd.DataFrame, given: str | Sequence[str] | None) -> list[str]:
    names = [given] if isinstance(given, str) else list(given or [])
    for name in names:
        if name not in _with_condition(table):
            raise InputError(f"There is no column {quoted(name)}, only {listed(table, 30)}.")
        if name in MEASURES:
            raise InputError(f"Patches cannot be sorted by {name}, which is being measured.")
    return names


def _comes_in_blocks(by_patch: pd.Series, harvests: Harvests) -> bool:
    changes = (np.diff(pd.factorize(by_patch)[0]) != 0) & ~harvests.starts_session[1:]
    return changes.sum() * SHORTEST_BLOCKS <= len(by_patch)


def _travel(seconds: pd.Series, starts_session: Mask, environment: Codes) -> Floats:
    """No trip leads to a session's first patch, which is then charged the usual one."""
    known = seconds.mask(starts_session & (seconds == 0))
    usual = known.groupby(environment).transform("mean")
    if not (usual > 0).all():
        raise InputError(
            "For some subject or condition every travel_time is 0, so it would never pay to stay. "
            "Give the seconds from leaving a patch to reaching the next."
        )
    return known.fillna(usual).to_numpy()
