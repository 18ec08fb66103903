"""What each command does with its parsed arguments."""

import os
import re
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from textwrap import fill
from typing import Any

from tarry import inference
from tarry._arguments import whole_number
from tarry._errors import InputError
from tarry.decisions import read_decisions, write_csv
from tarry.foraging import Task
from tarry.inference._evidence.carry_over.lags import FEWEST_ORDERS
from tarry.inference._models.lookup import resolve
from tarry.report import analyse
from tarry.report._folder import check_folder, publish
from tarry.report._results import file_names, write_results

_SIMULATED_HEADER = (
    rb"subject,session,patch,reward,choice,next_reward,initial_reward,duration,travel_time"
    rb"(,condition)?(,synthetic)?\r?\n"
)


def fit(arguments: Namespace) -> None:
    outputs = {(arguments.out / name).resolve() for name in file_names(arguments.out)}
    inputs = filter(None, [*arguments.files, arguments.participants])
    if clash := [file for file in inputs if file.resolve() in outputs]:
        raise InputError(f"The results would overwrite {clash[0]}. Choose another --out folder.")
    names = file_names(
        arguments.out,
        vary=bool(arguments.vary) or arguments.pool,
        bootstrap=arguments.bootstrap != 0 and arguments.models != ["mvt"],
        pool=arguments.pool,
    )
    check_folder(arguments.out, names)
    table = read_decisions(
        arguments.files,
        columns=_once_each("--column", arguments.column) or None,
        depletion=arguments.depletion,
        decrement=arguments.decrement,
        noise=arguments.noise,
        harvest_limit=arguments.harvest_limit,
        initial_reward=_initial_reward(arguments.initial_reward),
        bin_width=arguments.bin_width,
        stay=arguments.stay,
        sheet=arguments.sheet,
        decimal=arguments.decimal,
        encoding=arguments.encoding,
        exits=arguments.exits,
        participants=arguments.participants,
    )
    _say(table.attrs["reading"])
    roles = {header.lower(): name for name, header in arguments.column if header}
    analysis = analyse(
        table,
        arguments.models,
        window=arguments.window,
        bootstrap=arguments.bootstrap,
        folds=arguments.folds,
        pool=arguments.pool,
        vary=arguments.vary,
        richness=roles.get(str(arguments.richness).lower(), arguments.richness),
        effects_model=arguments.effects_model,
        seed=arguments.seed,
        n_jobs=_workers(arguments.jobs, long_work=True),
        progress=True,
    )
    analysis.settings["command"] = arguments.typed
    notes = write_results(analysis, arguments.out)
    _say(["", *analysis.verdict, "", *notes])
    print(f"Wrote the tables and {arguments.out / 'report.html'}")


def simulate(arguments: Namespace) -> None:
    out: Path = arguments.out
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out must name a .csv file, such as synthetic-demo.csv, not {out}.")
    check_folder(out.parent)
    if out.is_dir():
        raise InputError(f"Cannot write {out}: there is a folder of that name.")
    if os.path.lexists(out) and not (arguments.force or _is_simulation(out)):
        raise InputError(
            f"{out} is not a table that tarry simulated, so it will not be replaced. Choose "
            "another name, or add --force to lose what it holds."
        )
    [model] = resolve([arguments.model])
    flags = [
        (name, vars(arguments)[name]) for name in ("alpha", "kappa", "switch_cost", "threshold")
    ]
    pairs = [pair for pair in flags if pair[1] is not None] + arguments.set
    typed = _once_each("The parameter", pairs)
    given = {name: _number(name, text) for name, text in typed.items()}
    values = dict(inference.EXAMPLE_VALUES[model.name])
    if any("[" in name for name in given):  # the user's conditions replace the example's
        values = {name: value for name, value in values.items() if "[" not in name}
    values |= given
    table = inference.simulate(
        model,
        values,
        _task(arguments),
        subjects=arguments.subjects,
        decisions=arguments.decisions,
        session_length=arguments.session_length,
        seed=arguments.seed,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_csv(table, out)
    settings = ", ".join(f"{name} = {value:g}" for name, value in values.items())
    print(f"Wrote {len(table):,} synthetic decisions of {model.name} ({settings}) to {out}")


def design(arguments: Namespace) -> None:
    check_folder(arguments.out, ["power.csv"])
    task = _task(arguments, switch_cost=arguments.switch_cost)
    names = ("kappa", "decisions", "subjects", "simulations", "session_length", "seed")
    shared = {name: vars(arguments)[name] for name in names}
    shared |= {"n_jobs": _workers(arguments.jobs, arguments.simulations > 100), "progress": True}
    partial = inference.carry_over_power(
        task, weight=arguments.leak_weight, alpha=arguments.alpha, drift=arguments.drift, **shared
    )
    full = inference.power(task, alpha=1 if arguments.alpha is None else arguments.alpha, **shared)
    both = full.join(partial.drop(columns=["decisions", "subjects"]).add_prefix("carry_over_"))
    _say(publish(arguments.out, {"power.csv": both}))
    _say([f"Carry-over, which gives the verdict, for λ = {arguments.leak_weight:g} with drift:"])
    print(partial.rename(columns={"power": "carry_over_power"}).round(3).to_string(index=False))
    if partial["untestable"].any():
        _say([f"It takes {FEWEST_ORDERS} sessions or more in all, and patches that differ."])
    _say(["", "Against one fixed threshold, for a full leak with no drift:"])
    print(full.round(3).to_string(index=False))
    print(f"From synthetic foragers; _se is Monte Carlo error. Wrote {arguments.out / 'power.csv'}")


def _is_simulation(file: Path) -> bool:
    """Whether ``tarry simulate`` wrote this file, and no one has added rows or columns to it."""
    with file.open("rb") as lines:
        has_header = re.fullmatch(_SIMULATED_HEADER, lines.readline(1000)) is not None
        return has_header and all(re.match(rb"synthetic-\d+,", line) for line in lines)


def _task(arguments: Namespace, **more: float) -> Task:
    return Task(
        initial_rewards=arguments.initial_rewards,
        depletion=arguments.depletion,
        weber_noise=arguments.weber_noise,
        background_noise=arguments.background_noise,
        **more,
    )


def _workers(asked: int | None, long_work: bool) -> int:
    if asked is None:
        return -1 if long_work else 1
    return whole_number("--jobs", asked, 1, 1024)


def _initial_reward(texts: list[str] | None) -> float | dict[str, float] | None:
    if not texts:
        return None
    pairs = [text.rpartition("=")[::2] for text in texts]
    rewards = _once_each("--initial-reward", pairs)
    if "" in rewards and len(rewards) > 1:
        raise InputError("Give --initial-reward once as a number, or as TYPE=X for every type.")
    numbers = {kind: _number("--initial-reward", text) for kind, text in rewards.items()}
    return numbers.get("", numbers)


def _once_each(option: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{f'{option} {twice[0]}'.strip()} is given twice.")
    return dict(pairs)


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{name} needs a number, not {text!r}.") from None


def _say(paragraphs: Iterable[str]) -> None:
    for text in paragraphs:
        print(fill(text, 100, subsequent_indent="  ", break_on_hyphens=False), flush=True)
