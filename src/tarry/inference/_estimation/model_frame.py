"""The rows and variables that some formulas use, which R calls a model frame."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from tarry.inference._estimation.designs import Design
from tarry.inference._estimation.expressions import Evaluator
from tarry.inference._estimation.formulas import Term, every_term, parse
from tarry.inference._estimation.hierarchy import Sample
from tarry.inference._estimation.variables import Variable
from tarry.inference._models.lookup import Models, prepare


class ModelFrame:
    """It settles who is left out, so every model and every outcome has the same subjects."""

    def __init__(
        self, table: pd.DataFrame, formulas: str | Sequence[str], models: Models, window: int | None
    ) -> None:
        table, [model, *_] = prepare(table, models)
        self.formulas, self.window = parse(formulas, table), window
        self.terms = every_term(self.formulas)

        sample = Sample(table, model, window)
        self.subjects = list(sample.subjects[sample.included])
        used = table["subject"].isin(self.subjects)
        self.left_out = list(table["subject"][~used].unique())
        self.rows = np.flatnonzero(used)  # in the table that was given
        self.table = model._checked(table[used]) if self.left_out else table

        evaluator = Evaluator(self.table)
        self.subject = evaluator.subject
        self.variables = {
            expression: Variable(expression.tree, evaluator)
            for expression in dict.fromkeys(chain(*self.terms))
        }
        #: For each row, which group of subjects it is from, by the factors between subjects.
        self.groups = np.zeros_like(self.subject)
        factors = [variable for variable in self.variables.values() if variable.levels]
        if between := [factor.values for factor in factors if not factor.within]:
            self.groups = self.table.groupby(between).ngroup().to_numpy()

    def design(self, terms: list[Term]) -> Design:
        variables = [tuple(self.variables[expression] for expression in term) for term in terms]
        return Design(variables, self.subject)
