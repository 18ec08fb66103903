"""The two-step task: its columns, and the steps from a lab's codes to the models' codes."""

from typing import Any

import numpy as np
import pandas as pd

from tarry._errors import InputError
from tarry._phrases import counted, listed, mapping
from tarry.decisions._provenance import updated_account
from tarry.decisions._raw_table import RawTable, Sessions
from tarry.decisions._reading.cells import MISSING, as_code, distinct, is_blank
from tarry.decisions._reading.options import Options
from tarry.decisions._reading.reader import attrs_of, names_the_trial, read_rows, trial_numbers
from tarry.decisions._reading.schema import Schema, Source
from tarry.inference._models.two_step_table import COLUMNS, COMMON, FIRST_CODES, too_few_common

_NAMES = ("subject", "session", "trial", *COLUMNS)
# With this many more rare transitions than common ones, the opposite numbering of the states is
# (0.7 / 0.3) ** 6 = 160 times as likely, however many trials there are.
_CLEAR_LEAD = 6


def _choose_columns(source: Source, positions: dict[str, int], options: Options) -> None:
    if "second_state" not in positions and "second_action" in positions:
        codes = set(distinct(source.frame.iloc[:, positions["second_action"]])[1]) - {""}
        if len(codes) > 3:  # the code of the second action may give the state too
            positions["second_state"] = positions["second_action"]
    if "trial" in positions and "trial" not in (*options.columns, *source.headers):
        numbers = pd.to_numeric(source.frame.iloc[:, positions["trial"]], errors="coerce")
        if numbers.isna().all():  # a column such as Trial may hold the kind of trial
            del positions["trial"]
    for name in COLUMNS:
        if name not in positions:
            raise InputError(
                f"{source.name}: there is no column {name!r}. Name it with {mapping(name)}. The "
                f"columns found are {listed(source.headers, 40)}."
            )


def _other_rows(raw: RawTable) -> np.ndarray:
    """An empty row is a missed trial, unless the trials are numbered and it has no number."""
    blank = is_blank(raw.columns["trial"]) if "trial" in raw else np.zeros(len(raw), dtype=bool)
    if blank.any():
        for name in COLUMNS:
            blank &= is_blank(raw.columns[name])
    return blank


TWO_STEP = Schema(
    names=_NAMES,
    required=COLUMNS,
    reserved=_NAMES,
    subject_from_file=True,
    exact_header_wins=True,
    sorts_by_lookalike=False,
    choose_columns=_choose_columns,
    other_rows=_other_rows,
)


def read_trials(given: Any, options: Options, missed: Any, win: Any) -> pd.DataFrame:
    raw, _ = read_rows(given, options)
    sessions = Sessions(raw)
    _number_trials(raw, sessions, options)
    codes = _complete_trials(raw, missed)

    # Each of these says, for each complete trial, whether it has the second of two values.
    first_action = _is_second(raw, codes["first_action"])
    if raw.headers["second_state"] == raw.headers["second_action"]:
        state = _state_from_action(raw, codes["second_action"])
    else:
        state = _is_second(raw, codes["second_state"])
    if codes["second_action"].nunique() > 2:  # each state has codes of its own
        by_state = codes["second_action"].groupby(state)
        second_action = pd.concat([_is_second(raw, actions) for _, actions in by_state])
    else:
        second_action = _is_second(raw, codes["second_action"])
    state = _common_state_first(raw, first_action, state)
    won = _is_win(raw, codes["reward"], win)

    table = pd.DataFrame({name: raw.columns[name] for name in ("subject", "session", "trial")})
    recoded = (first_action, state, second_action, won)
    for name, is_second, lowest in zip(COLUMNS, recoded, FIRST_CODES, strict=True):
        table[name] = is_second.astype(int) + lowest
    others = {name: _with_booleans(raw.others[name]) for name in raw.others if name != "trial"}
    table = pd.concat([table, pd.DataFrame(others, table.index)], axis=1)
    counts = (
        f"The table has {counted(len(sessions.subjects), 'subject')}, "
        f"{counted(int(sessions.first.sum()), 'session')} and {counted(len(table), 'trial')}, "
        f"{len(table) - len(codes):,} of them missed."
    )
    table.attrs = updated_account(attrs_of(given), raw.notes, counts=counts)
    return table


def _number_trials(raw: RawTable, sessions: Sessions, options: Options) -> None:
    if "trial" in raw:
        raw["trial"] = pd.to_numeric(raw.columns["trial"], errors="coerce")
        trial = trial_numbers(raw)
        faulty = np.isnan(trial) | (~sessions.first & (trial <= trial[sessions.previous]))
        if not faulty.any():
            return
        if names_the_trial(raw, options):
            raw.refuse(
                faulty,
                "trial",
                "the trial must be a number above the one before. Sort the rows, or if a session "
                f"starts here, pass {mapping('session')}. If the count restarts while learning "
                f"goes on, leave it unread with {mapping('trial', None)}.",
            )
        header = raw.headers["trial"]
        raw.note(
            f"Column {header!r} does not rise within each session, so it is not the trial. To "
            f"sort the rows by it, pass {mapping('trial', header)}."
        )
    raw["trial"] = raw.columns["subject"].groupby(sessions.session).cumcount() + 1


def _complete_trials(raw: RawTable, missed: Any) -> pd.DataFrame:
    """The four columns' codes, on the rows of the trials that were not missed."""
    codes = pd.DataFrame({name: _codes(raw.columns[name]) for name in COLUMNS})
    marks = set(map(as_code, missed if isinstance(missed, list | tuple | set) else [missed]))
    codes = codes[~codes[["first_action", "second_action"]].isin({"", *marks}).any(axis=1)]
    for name in ("second_state", "reward"):
        real = set(codes[name]) - {""}
        if name == "reward" and len(real) == 1 and (codes[name] == "").any():
            raise raw.refusal("reward has one code and empty cells. If those are losses, write 0.")
        # The mark of a missed action, such as 0, may also be one of this column's two real codes.
        codes = codes[codes[name].isin(real - marks if len(real) > 2 else real)]
    if codes.empty:
        raise raw.refusal("no trial has both actions, a second state and a reward.")
    return codes


def _codes(column: pd.Series) -> np.ndarray:
    positions, texts = distinct(column)
    codes = ["" if code in MISSING else code for code in map(as_code, texts)]
    return np.array(codes, dtype=object)[positions]


def _check_count(raw: RawTable, codes: pd.Series, most: int) -> None:
    counts = codes.value_counts()
    if len(counts) > most:
        advice = "If it marks a missed trial, say so with missed=."
        if codes.name == "reward":
            advice += " The models know only wins and losses."
        rarest = (codes == counts.index[-1]).reindex(range(len(raw)), fill_value=False)
        cause = f"there should be {most} codes, but {{cell}} is among {listed(counts.index, 6)}."
        raw.refuse(rarest.to_numpy(), str(codes.name), f"{cause} {advice}")


def _is_second(raw: RawTable, codes: pd.Series) -> pd.Series:
    _check_count(raw, codes, 2)
    lowest = FIRST_CODES[COLUMNS.index(codes.name)]
    standard, used = [str(lowest), str(lowest + 1)], sorted(codes.unique())
    if set(used) <= set(standard):
        return codes == standard[1]
    meanings = ", ".join(f"{old!r} as {new}" for old, new in zip(used, standard, strict=False))
    raw.note(f"{codes.name} is read with {meanings}.")
    return codes != used[0]


def _state_from_action(raw: RawTable, actions: pd.Series) -> pd.Series:
    _check_count(raw, actions, 4)
    used = sorted(actions.unique())
    if len(used) < 4:
        raise raw.refusal(
            f"second_action has the codes {listed(used)}, and it takes four to show the state. "
            f"Name the state's column with {mapping('second_state')}."
        )
    raw.note(
        f"The second actions {listed(used[:2])} are in one state, {listed(used[2:])} in the other."
    )
    return actions.isin(used[2:])


def _is_win(raw: RawTable, codes: pd.Series, win: Any) -> pd.Series:
    _check_count(raw, codes, 2)
    used = sorted(codes.unique())
    if win is not None and (as_code(win) in used or len(used) == 1):
        return codes == as_code(win)
    amounts = pd.to_numeric(pd.Series(used, used), errors="coerce")
    if win is not None or amounts.isna().any() or (amounts > 0).nunique() < len(used):
        raise raw.refusal(f"reward has the codes {listed(used)}. Say which is a win with win=.")
    return codes.isin(amounts.index[amounts > 0])


def _common_state_first(raw: RawTable, action: pd.Series, state: pd.Series) -> pd.Series:
    """The states, swapped for the subjects whose first action commonly leads to the second one."""
    subject = raw.columns["subject"][action.index]
    votes = 2 * (action == state) - 1
    lead = votes.groupby(subject).transform("sum")
    # A few trials can mislead, so a subject follows the rest unless its own lead is clear.
    swapped = lead.where(lead.abs() >= _CLEAR_LEAD, votes.sum()) <= -_CLEAR_LEAD
    if swapped.any():
        names = listed(subject[swapped].unique())
        raw.note(f"So that action 1 commonly leads to state 2, the states are swapped for {names}.")
    common = action == (state ^ swapped)
    share = max(common.mean(), 1 - common.mean())
    if share < min(0.58, COMMON - 4 * np.sqrt(COMMON * (1 - COMMON) / len(common))):
        raise raw.refusal(
            f"the first action predicts the second state on only {share:.0%} of trials, not about "
            f"{COMMON:.0%}. first_action must be the option chosen, not the side that it was on, "
            "and second_state the state reached, not whether the move was common."
        )
    each = common.groupby(subject, sort=False).agg(["sum", "size"])
    if names := listed(each.index[too_few_common(each["sum"], each["size"])], 30):
        raw.note(
            f"For {names}, the first action predicts the second state on far fewer than "
            f"{COMMON:.0%} of trials. The models take the transitions to be fixed, so if they "
            "reversed, these subjects' fits will understate planning."
        )
    return state ^ swapped


def _with_booleans(column: pd.Series) -> pd.Series:
    is_boolean = column.dtype.kind == "O" and column.isin(["True", "False"]).all()
    return (column == "True").astype(bool) if is_boolean else column
