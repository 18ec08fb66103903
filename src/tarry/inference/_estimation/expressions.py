"""The arithmetic inside a formula. It is worked out here, node by node, and never run as code."""

import ast
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tarry._arrays import Floats, Mask
from tarry._errors import InputError
from tarry._phrases import counted, listed, quoted
from tarry.decisions._integrity import USUAL_CODES, missing_value_codes
from tarry.inference._estimation.formulas import check_column

_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def _arithmetic(operation: np.ufunc, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """In floats, which do not overflow. Whole numbers stay whole, as they may name levels."""
    result = operation(left, right, dtype=float)
    of_integers = np.result_type(left, right).kind == "i" and operation is not np.divide
    exact = np.all((np.abs(result) < 2**53) & (result % 1 == 0))
    return result.astype(int) if of_integers and exact else result


def _literal(option: ast.expr) -> float:
    """A number, or a truth value as Python or R writes it."""
    return ast.literal_eval(ast.unparse(option).title())


def _scale_options(name: str, call: ast.Call) -> dict[str, float]:
    """R's options, each a number to use or whether to use the data's own; and Formulaic's ddof."""
    options = dict(zip(("center", "scale", "ddof"), call.args[1:], strict=False))
    options |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    defaults = {"center": True, "scale": name == "scale", "ddof": 1}
    if unknown := options.keys() - defaults.keys():
        raise TypeError(f"{name} has no option {listed(unknown)}")
    return defaults | {option: _literal(value) for option, value in options.items()}


class Evaluator:
    """The values of expressions on each row of one table."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table.rename(columns=str)
        self.subject = pd.factorize(table["subject"])[0]
        # Subjects count equally, and so do the sessions of a subject.
        session = table.groupby(["subject", "session"]).ngroup().to_numpy()
        weights = 1 / np.bincount(session)[session]
        self._weights = weights / np.bincount(self.subject, weights)[self.subject]
        self._moments: dict[ast.expr, tuple[float, float]] = {}

    def mean_and_sd(self, values: Floats, ddof: float = 1) -> tuple[float, float]:
        """For a value that each subject keeps, these are the usual ones over subjects."""
        means = np.bincount(self.subject, self._weights * values)
        within = np.average((values - means[self.subject]) ** 2, weights=self._weights)
        return means.mean(), np.sqrt(means.var(ddof=ddof) + within)

    def value(self, node: ast.expr, known: Mapping[str, float], as_written: bool = False) -> Any:
        """``known`` gives values to use in place of the table's, by an expression's text.

        A column that is taken ``as_written`` may hold a number such as 99 that is no missing value.
        """
        if (text := ast.unparse(node)) in known:
            return known[text]

        def number(operand: ast.expr) -> Floats:
            values = self.value(operand, known)
            if isinstance(values, pd.Categorical):
                raise TypeError(f"{quoted(ast.unparse(operand))} holds labels")
            return np.asarray(values, int if np.asarray(values).dtype.kind == "i" else float)

        def truth(operand: ast.expr) -> Floats:
            # Python reads x > 1 & y as x > (1 & y), which is never what was meant.
            if isinstance(operand, ast.Constant) or not np.isin(number(operand), (0, 1)).all():
                raise InputError(
                    f"{quoted(text)} is not understood: & and ~ take conditions, each in its own "
                    "brackets, as in I((dose > 1) & (age < 30))."
                )
            return number(operand)

        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(header):
                return self._column(header, as_written)
            case ast.UnaryOp(ast.USub(), operand):
                return -number(operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return number(operand)
            case ast.UnaryOp(ast.Invert(), operand):
                return 1 - truth(operand)
            case ast.BinOp(left, ast.BitAnd(), right):
                return truth(left) * truth(right)
            case ast.BinOp(_, ast.Pow(), ast.UnaryOp(ast.Invert())):
                pass  # a colon, which joins terms and is not arithmetic
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _arithmetic(_OPERATORS[type(operator)], number(left), number(right))
            case ast.Compare(left, [operator], [right]) if type(operator) in _OPERATORS:
                compare = _OPERATORS[type(operator)]
                sides = self.value(left, known), self.value(right, known)
                if isinstance(operator, ast.Eq | ast.NotEq):  # takes labels too
                    return compare(*map(np.asarray, sides))
                if any(isinstance(side, pd.Categorical) and side.ordered for side in sides):
                    return compare(*sides)
                return compare(number(left), number(right))
            case ast.Call(ast.Name("center" | "scale" as name), [argument, *_]):
                return self._scaled(node, number(argument), **_scale_options(name, node))
            case ast.Call(function, [argument], []):
                match ast.unparse(function):
                    case "I":
                        return self.value(argument, known)
                    case "number":
                        return np.asarray(self.value(argument, known, as_written=True), float)
                    case "log" | "np.log":
                        return np.log(number(argument))
        raise InputError(
            f"{quoted(text)} is not understood. A formula may use columns, arithmetic and the "
            "functions C, I, center, scale, log and number. Work out anything else "
            "in a column of its own."
        )

    def _scaled(
        self, node: ast.expr, values: Floats, center: float, scale: float, ddof: float
    ) -> Floats:
        if node not in self._moments:  # the table's are kept, for when one value is asked for
            self._moments[node] = self.mean_and_sd(values, ddof)
        mean, sd = self._moments[node]
        origin = mean if center is True else center
        if scale is True:  # the root mean square about the origin
            subjects = self.subject.max() + 1
            scale = np.sqrt(sd**2 + (mean - origin) ** 2 * subjects / (subjects - ddof))
        return (values - origin) / (scale or 1)

    def _column(self, header: str, as_written: bool) -> Any:
        check_column(header, list(self._table))
        column = self._table[header]
        fill = "Fill the gaps, with a label such as 'control' if they mean no treatment"
        self._refuse(header, column.isna().to_numpy(), "missing", fill)
        if isinstance(column.dtype, pd.CategoricalDtype):
            return pd.Categorical(column).remove_unused_categories()
        if not pd.api.types.is_numeric_dtype(column):
            return pd.Categorical(column.astype(str))
        numbers = column.to_numpy(float)
        if not as_written:
            coded = missing_value_codes(numbers) & np.isin(np.abs(numbers), USUAL_CODES)
            code = f"{numbers[coded.argmax()]:g}, which looks like a code for a missing value,"
            remedy = f"If it is a real value, write number({header}). If not, correct it"
            self._refuse(header, coded, code, remedy)
        return column.to_numpy(int) if pd.api.types.is_integer_dtype(column) else numbers

    def _refuse(self, header: str, rows: Mask, fault: str, remedy: str) -> None:
        if rows.any():
            raise InputError(
                f"The column {quoted(header)} is {fault} on {counted(rows.sum(), 'row')}, of "
                f"subjects {listed(self._table.loc[rows, 'subject'].unique())}. {remedy}, or leave "
                "out those subjects or sessions. Single rows cannot be dropped, as that would "
                "change the history."
            )
