"""A model fitted with the effects that some formulas ask for, and the choice between models."""

from collections.abc import Sequence
from functools import cached_property
from math import inf

from tarry._errors import InputError
from tarry.inference._estimation.formulas import Formula, matching, parse, terms_of
from tarry.inference._estimation.hierarchy import Hierarchy, Sample
from tarry.inference._estimation.model_frame import ModelFrame
from tarry.inference._estimation.regression import Regression
from tarry.inference._models.base import AnyModel
from tarry.inference._models.lookup import Models, look_up
from tarry.inference._models.model import Model


class FittedModel:
    def __init__(
        self, frame: ModelFrame, model: AnyModel, formulas: list[Formula], n_jobs: int | None
    ) -> None:
        self.frame, self.model, self.n_jobs = frame, model, n_jobs
        sample = Sample(frame.table, model, frame.window)
        by_parameter = terms_of(formulas, list(sample.scales))
        self.designs = {name: frame.design(terms) for name, terms in by_parameter.items()}
        matrices = {name: design.matrix(slice(None)) for name, design in self.designs.items()}
        self.hierarchy = Hierarchy(sample, matrices, n_jobs)
        self.bic = self.hierarchy.bic

    @cached_property
    def regressions(self) -> dict[str, Regression]:
        return self.hierarchy.regressions(self.frame.groups, self.n_jobs)


def fit_candidates(frame: ModelFrame, given: Models, n_jobs: int | None) -> list[FittedModel]:
    """One model as it is, or a list of them with and without lapses, best first."""
    models, formulas = look_up(given), frame.formulas
    if isinstance(given, str | AnyModel):
        return [FittedModel(frame, models[0], formulas, n_jobs)]
    fits: list[FittedModel] = []
    failures = []

    def attempt(candidate: AnyModel, *added: Formula) -> None:
        try:
            fits.append(FittedModel(frame, candidate, [*formulas, *added], n_jobs))
            fits.sort(key=lambda fit: fit.bic)
        except InputError as error:  # it lacks a parameter, or cannot separate the design
            failures.append((candidate, error))

    for model in models:
        attempt(model)
    bic_without_lapses = {fit.model.name: fit.bic for fit in fits}
    for model in sorted(models, key=lambda model: bic_without_lapses.get(model.name, inf)):
        if not isinstance(model, Model) or "lapse" in {*model.parameters, *model._held}:
            continue
        if (lapsing := model.with_lapse()).name not in bic_without_lapses:
            attempt(lapsing, Formula(["lapse"], frame.terms))
            if fits and fits[0].model.name in bic_without_lapses:
                break  # lapses do not help the best model, and each further fit is slow
    if not fits:
        # A model that has the parameters gives the more useful reason.
        useful = [error for model, error in failures if _has_parameters(model, formulas)]
        raise useful[0] if useful else failures[0][1]
    return fits


def models_with(models: Models, formulas: Sequence[str]) -> list[AnyModel]:
    """The models that have every parameter named, if need be by adding lapses."""
    left_sides = parse([f"{formula.partition('~')[0]} ~ 1" for formula in formulas], [])
    return [model for model in look_up(models) if _has_parameters(model, left_sides, "lapse")]


def _has_parameters(model: AnyModel, formulas: list[Formula], *added: str) -> bool:
    named = [typed.split("[")[0] for formula in formulas for typed in formula.left]
    return all(matching(typed, [*model._names([""]), *added]) for typed in named)
