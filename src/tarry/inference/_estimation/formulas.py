"""From a formula such as ``alpha ~ drug * age`` to its parameters and terms.

Python's parser reads the right side, and the operators then get the meanings that they have in R.
None of the text is ever run as code.
"""

import ast
import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from tarry._errors import InputError
from tarry._phrases import listed, quoted

MOST_TERMS = 24
_MOST_NODES = 400
# Python has no operator that binds as tightly as R's colon, so a:b is parsed as a ** ~b.
_IN_PYTHON = {":": "**~", "%in%": "@", "^": "**", "\n": " "}


@dataclass(frozen=True)
class Expression:
    """A column, or a function of columns such as ``log(dose)``. Its tree holds headers as names."""

    text: str
    tree: ast.expr = field(compare=False)


#: The expressions that interact. A main effect has one, and the intercept has none.
Term = tuple[Expression, ...]


class Formula(NamedTuple):
    left: list[str]  # the parameters as they were typed, or none for all
    terms: list[Term]  # without the intercept


def parse(formulas: str | Sequence[str], headers: Iterable[object]) -> list[Formula]:
    names, parsed = list(map(str, headers)), []
    for formula in formulas if isinstance(formulas, list | tuple) else [formulas]:
        if not isinstance(formula, str) or "~" not in formula:
            raise InputError(
                f"{quoted(formula)} is not a formula. Write a parameter, a tilde and a column, as "
                "in 'alpha ~ drug', or '~ drug' to let every parameter vary."
            )
        left, right = (side.strip() for side in formula.split("~", 1))
        terms = [term for term in _expand(_tree(right, names)) if term]
        for expression in chain(*terms):
            if isinstance(expression.tree, ast.Name):
                check_column(expression.text, names)  # a misspelling is named before other faults
        parameters = [name.strip() for name in left.split("+")] if left else []
        parsed.append(Formula(parameters, terms))
    return parsed


def terms_of(formulas: Sequence[Formula], parameters: Sequence[str]) -> dict[str, list[Term]]:
    """Each parameter's terms, main effects first."""
    asked: dict[str, list[Formula]] = {name: [] for name in parameters}
    for formula in formulas:
        for typed in formula.left or parameters:
            if not (names := matching(typed, parameters)):
                raise InputError(
                    f"No parameter {quoted(typed)} can vary in this model, only "
                    f"{listed(parameters, 20)}. Columns go on the right of the tilde."
                )
            for name in names:
                asked[name].append(formula)
    return {name: every_term(asked[name]) for name in asked}


def every_term(formulas: Sequence[Formula]) -> list[Term]:
    return sorted(_distinct([term for formula in formulas for term in formula.terms]), key=len)


def matching(typed: str, parameters: Iterable[str]) -> list[str]:
    """A name stands for its parameter in any letter case, and for each of ``name[condition]``."""
    keys = {typed.lower(), typed.lower().replace(" ", "_")}
    return [name for name in parameters if keys & {name.lower(), name.lower().split("[")[0]}]


def _tree(text: str, headers: list[str]) -> ast.expr:
    """Headers may hold any character, so the parser sees a placeholder for each."""
    spellings = {name.lower(): name for name in headers} | {name: name for name in headers}
    # A header with a letter in it needs no backticks. The longest that matches is taken.
    bare = sorted(filter(re.compile(r"[^\W\d]").search, spellings), key=len, reverse=True)
    header = rf"`([^`]+)`|(?<![\w.])({'|'.join(map(re.escape, bare))})(?![\w.(])"
    placeholders: dict[str, str] = {}

    def translated(token: re.Match) -> str:
        if (typed := token[1] or token[2]) is None:
            return _IN_PYTHON.get(token[0], token[0])
        placeholder = f"_column{len(placeholders)}_"
        placeholders[placeholder] = spellings.get(typed) or spellings.get(typed.lower(), typed)
        return placeholder

    tokens = rf"{header}|'[^']*'|\"[^\"]*\"|%in%|[:^\n]"
    try:
        tree = ast.parse(re.sub(tokens, translated, text, flags=re.IGNORECASE), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"{quoted(text)} cannot be read. Join columns with + or *, as in 'drug * age'. "
            f"The columns are {listed(headers, 30)}."
        ) from None
    nodes = list(ast.walk(tree))
    if len(nodes) > _MOST_NODES:
        raise InputError(f"{quoted(text)} is too long. Work out its parts in columns of their own.")
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = placeholders.get(node.id, node.id)
    return tree


def _expand(node: ast.expr) -> list[Term]:
    """R's algebra of terms, which stops as soon as there are too many."""
    match node:
        case ast.Constant(1):
            return [()]
        case ast.UnaryOp(ast.UAdd(), operand):
            return _expand(operand)
        case ast.Constant(0) | ast.UnaryOp(ast.USub()) | ast.BinOp(_, ast.Sub(), ast.Constant(1)):
            raise InputError("Keep the intercept in a formula: effects start from it.")
        case ast.BinOp(_, ast.BitOr(), ast.Name("subject")):
            raise InputError(
                "Leave out the part of the formula with a bar. Every subject already gets a value "
                "of their own, and a slope for whatever varies within them."
            )
        case ast.BinOp(_, ast.BitOr(), after_bar):
            cluster = ast.unparse(after_bar)
            raise InputError(
                f"A term with a bar cannot be fitted: {quoted(cluster)} is not modelled, as only "
                f"subjects are. If each {cluster} holds several subjects who were treated alike, "
                "just leaving the term out gives p-values that are too small. Instead, fit the "
                f"subjects with no formula, average their estimates within each {cluster}, and "
                "compare those averages with a t-test."
            )
        case ast.BinOp(left, ast.Add(), right):
            return _distinct(_expand(left) + _expand(right))
        case ast.BinOp(left, ast.Sub(), right):
            removed = set(map(frozenset, _expand(right)))
            return [term for term in _expand(left) if frozenset(term) not in removed]
        case ast.BinOp(left, ast.Mult(), right):
            first, second = _expand(left), _expand(right)
            return _distinct(first + second + _interactions(first, second))
        case ast.BinOp(left, ast.Div(), right) | ast.BinOp(right, ast.MatMult(), left):
            outer = _expand(left)
            return _distinct(outer + _interactions([sum(outer, ())], _expand(right)))
        case ast.BinOp(left, ast.Pow(), ast.UnaryOp(ast.Invert(), right)):
            return _interactions(_expand(left), _expand(right))
        case ast.BinOp(left, ast.Pow(), ast.BinOp(ast.Constant() as order, ast.Pow(), right)):
            power = ast.BinOp(left, ast.Pow(), order)  # in (a + b)^2:c the power comes first
            return _expand(ast.BinOp(power, ast.Pow(), right))
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(order))) if order > 0:
            terms = base = _expand(left)
            for _ in range(min(order - 1, len(base))):
                terms = _interactions(terms, base)
            return terms
        case ast.Name() | ast.Call():
            return [(Expression(ast.unparse(node), node),)]
        case ast.Set([inner]):  # braces mean the same as I(...)
            return [(Expression(ast.unparse(inner), inner),)]
    raise InputError(
        f"{quoted(ast.unparse(node))} is not a term. Join columns with +, * or :, and put "
        "arithmetic inside I(...), as in I(age - 50) or I(age**0.5)."
    )


def _interactions(first: list[Term], second: list[Term]) -> list[Term]:
    if first == second and [len(term) for term in first] == [1]:
        name = first[0][0].text
        raise InputError(
            f"In a formula, a power or a product means an interaction, and that of {name} with "
            f"itself is just {name}. For its square, write I({name}**2)."
        )
    terms = _distinct([tuple(dict.fromkeys(a + b)) for a in first for b in second])
    check_terms(len(terms))
    return terms


def _distinct(terms: list[Term]) -> list[Term]:
    first: dict[frozenset[Expression], Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    return list(first.values())


def check_terms(count: int, what: str = "The formula", advice: str = "Use a simpler one.") -> None:
    if count > MOST_TERMS:
        raise InputError(
            f"{what} needs {count:,} terms or more; the limit is {MOST_TERMS}. {advice}"
        )


def check_column(name: str, headers: list[str]) -> None:
    if name not in headers:
        close = difflib.get_close_matches(name, headers, n=1)
        guess = f" Did you mean {quoted(close[0])}?" if close else ""
        raise InputError(
            f"There is no column {quoted(name)}.{guess} There are {listed(headers, 30)}."
        )
