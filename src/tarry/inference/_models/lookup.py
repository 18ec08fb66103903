"""From names to models, and from a table to the subjects that they score."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from tarry._errors import InputError
from tarry._phrases import TWO_STEP_ADVICE
from tarry.inference._models.base import AnyModel, Subject
from tarry.inference._models.margin_check import check_margin
from tarry.inference._models.model import Model
from tarry.inference._models.rules import MODELS
from tarry.inference._models.two_step import TWO_STEP_MODELS

Models = str | AnyModel | Iterable[str | AnyModel]
_BUILT_IN: dict[str, AnyModel] = {**MODELS, **TWO_STEP_MODELS}
_BY_NAME = _BUILT_IN | {f"{name}_lapse": model.with_lapse() for name, model in MODELS.items()}
_MAPPED_COLUMNS = ("condition", "duration", "travel_time", "initial_reward", "patch_type", "group")


def look_up(models: Models) -> list[AnyModel]:
    """Models of any task, by name or as they are."""
    given = [models] if isinstance(models, str | AnyModel) else list(models)
    resolved = [_look_up(model) for model in given]
    names = [model.name for model in resolved]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give at least one model, each with its own name, not {names}.")
    return resolved


def prepare(table: pd.DataFrame, models: Models) -> tuple[pd.DataFrame, list[AnyModel]]:
    """The table, checked as these models take it, and the models."""
    resolved = look_up(models)
    for model in _one_of_each_format(resolved).values():
        table = model._checked(table)
    _require_columns(resolved, table)
    return table, resolved


def by_subject(
    table: pd.DataFrame, models: Models, window: int | None
) -> list[list[tuple[AnyModel, Subject]]]:
    """For each subject, each model with that subject's record."""
    table, resolved = prepare(table, models)
    split = {
        key: model._subjects(table, window) for key, model in _one_of_each_format(resolved).items()
    }
    by_model = [split[model._format] for model in resolved]
    return [list(zip(resolved, records, strict=True)) for records in zip(*by_model, strict=True)]


def _one_of_each_format(models: list[AnyModel]) -> dict[object, AnyModel]:
    """A user's own come last, so that they see the table as the others have read it."""
    built_in = [model for model in models if model._format is not model]
    users = [model for model in models if model._format is model]  # each is a format of its own
    return {model._format: model for model in built_in + users}


def resolve(models: Models, table: pd.DataFrame | None = None) -> list[Model]:
    """Models of staying and leaving only, for a decision table with the columns that they need."""
    resolved = []
    for model in look_up(models):
        if not isinstance(model, Model):
            cause = f"This is for models of staying and leaving, not for {model.name}."
            raise InputError(f"{cause} {TWO_STEP_ADVICE}")
        resolved.append(model)
    if table is not None:
        _require_columns(resolved, table)
    return resolved


def _require_columns(models: Iterable[AnyModel], table: pd.DataFrame) -> None:
    for model in models:
        for name in model._missing_columns(table):
            mapping = f"map it with --column {name}=HEADER (columns= in Python)"
            raise InputError(
                f"The model {model.name} needs a {name} on every row. If the column has another "
                f"name, {mapping if name in _MAPPED_COLUMNS else 'rename it'}."
            )


def fitted_models(fits: pd.DataFrame, models: Models | None) -> list[AnyModel]:
    """These models, or else all that are in the table of fits."""
    _check_fits(fits)
    return look_up(fits["model"].unique() if models is None else models)


def stored_fits(
    fits: pd.DataFrame, models: Models | None, table: pd.DataFrame
) -> tuple[list[Model], dict[tuple[str, str], Mapping[str, float]], int | None]:
    """A table of fits as its models, its values by subject and model, and its window."""
    resolved = resolve(fitted_models(fits, models), table)
    values = fitted_values(fits, resolved, table)
    windows = fits["window"].unique() if "window" in fits else [np.nan]
    if len(windows) > 1:
        raise InputError("These fits used different windows; take one window at a time.")
    return resolved, values, None if pd.isna(windows[0]) else int(windows[0])


def fitted_values(
    fits: pd.DataFrame, models: Iterable[AnyModel], table: pd.DataFrame
) -> dict[tuple[str, str], Mapping[str, float]]:
    """Each row of the fits by subject and model, once every subject is known to have one."""
    _check_fits(fits)
    values = {(row["subject"], row["model"]): row for row in fits.to_dict("records")}
    for model in models:
        for subject in table["subject"].unique():
            if (subject, model.name) not in values:
                raise InputError(f"There is no fit of {model.name} for subject {subject!r}.")
    return values


def _check_fits(fits: pd.DataFrame) -> None:
    if missing := sorted({"subject", "model", "nll"} - set(fits.columns)):
        raise InputError(f"The table of fits has no {missing[0]} column; make it with fit().")


def _look_up(model: str | AnyModel) -> AnyModel:
    if isinstance(model, Model) and _BY_NAME.get(model.name) is not model:
        check_margin(model)
    if isinstance(model, AnyModel):
        return model
    if not isinstance(model, str) or model.lower() not in _BY_NAME:
        raise InputError(
            f"There is no model {model!r}. The built-in ones are {', '.join(_BUILT_IN)}. "
            "Pass your own as a Model, not by name."
        )
    return _BY_NAME[model.lower()]
