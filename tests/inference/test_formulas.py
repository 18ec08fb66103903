"""Formulas against Formulaic and against columns worked out by hand, and those that are refused."""

import builtins

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

from benchmarks.effects_calibration import DESIGNS, experiment
from tarry.decisions import InputError
from tarry.inference import contrasts, effects
from tarry.inference._estimation.designs import Design
from tarry.inference._estimation.expressions import Evaluator
from tarry.inference._estimation.formulas import parse, terms_of
from tarry.inference._estimation.variables import Variable


@pytest.fixture(scope="module")
def table():
    return experiment(DESIGNS["a drug raises the threshold"], seed=0)


@pytest.fixture(scope="module")
def cells():
    """Twelve subjects, each with every level of a, b and c, and with covariates that span zero."""
    levels = [range(12), ["off", "on"], ["u", "v", "w"], [1, 2, 5]]
    cells = pd.MultiIndex.from_product(levels, names=["subject", "a", "b", "c"]).to_frame(False)
    x, y = np.random.default_rng(0).normal(size=(2, len(cells)))
    return cells.assign(session=cells.a, x=x, y=y, age=20 + 3 * cells.subject)


def matrix(cells, right):
    terms, evaluator = terms_of(parse(f"~ {right}", cells), ["p"])["p"], Evaluator(cells)
    variables = {x: Variable(x.tree, evaluator) for term in terms for x in term}
    design = Design([tuple(map(variables.get, term)) for term in terms], evaluator.subject)
    return pd.DataFrame(design.matrix(slice(None)), columns=design.names)


def estimates(table, formula):
    return effects(table, "mvt", formula).set_index(["parameter", "term"]).estimate


@pytest.mark.parametrize(
    "right",
    [
        *("a * b * C(c)", "b:C(c)", "a:b:C(c)", "a + a:b:C(c)", "a / b", "(a + b) / x", "b:x"),
        *("a * b:x", "x:y + b * x", "(a + b + x)**2", "(a + b + x)^3 - a:b:x", "a + 1 + I(x * y)"),
        *("a:b + b:C(c)", "b + a:b:C(c)", "a:b:x", "a:C(c) + a:b:C(c)", "a / b / C(c)"),
        *("+a + b", "a %in% b", "a * b %in% C(c)", "(a + b)**2:x", "a + {x * y}"),
    ],
)
def test_terms_and_columns_are_formulaics(cells, right):
    expected = model_matrix(right, cells).rename(columns=lambda x: x.replace("C(c)", "c"))
    pd.testing.assert_frame_equal(matrix(cells, right), expected, check_dtype=False)


@pytest.mark.parametrize(
    "right",
    [
        *("{x * y}", "I(+x)", "C(b, Treatment())", "scale(x, scale=False)", "scale(x, 1, 2)"),
        *("scale(x + 3, center=False)", "scale(x, center=-2)", "center(x)"),
        *("scale(age, ddof=0)", "I(~(x > 0))", "I((x > 0) & flag)", "I(rank > 'mid')"),
    ],
)
def test_every_form_that_a_release_took_has_formulaics_values(cells, right):
    rank = pd.Categorical.from_codes(cells.c % 5, ["low", "mid", "high"], ordered=True)
    cells = cells.assign(flag=(cells.y > 0).astype(int), rank=rank).iloc[::5]
    one_row_each = cells.assign(subject=np.arange(len(cells)))
    expected = model_matrix(right, cells).to_numpy()[:, 1:]
    found = matrix(one_row_each, right).to_numpy()[:, 1:]
    assert found - found[0] == pytest.approx(expected - expected[0])


def test_levels_from_whole_numbers_are_named_as_whole_numbers(cells):
    assert list(matrix(cells, "C(c % 2) + C(age // 40)"))[1:] == ["c % 2[T.1]", "age // 40[T.1]"]


def test_real_values_are_not_taken_for_missing_value_codes(cells):
    cells = cells.assign(day=cells.c.map({1: -14, 2: 0, 5: 1}), dose=cells.c.replace(5, 99))
    assert list(matrix(cells, "day")) == ["Intercept", "day"]
    assert list(matrix(cells, "C(dose)"))[1:] == ["dose[T.2]", "dose[T.99]"]
    with pytest.raises(InputError, match=r"write number\(dose\)"):
        matrix(cells, "dose")
    assert np.ptp(matrix(cells, "number(dose)").iloc[:, 1]) == pytest.approx(98)


def test_the_result_lists_the_columns_that_were_used(table):
    result = effects(table, "mvt", "threshold ~ C(drug) + log(age)")
    assert set(result.attrs["columns"]) == {"drug", "age"}


def test_a_caret_is_a_power_and_whole_numbers_do_not_overflow(cells):
    for right, power in {"I(age^2)": 2, "I(age**2)": 2, "I(age^20)": 20}.items():
        column = cells.age.astype(float) ** power
        assert matrix(cells, right).iloc[:, 1].tolist() == pytest.approx(column - column.mean())


def test_covariates_are_centred_only_if_that_leaves_the_model_as_it_is(cells):
    assert matrix(cells, "c:age")["c:age"].tolist() == pytest.approx(cells.c * cells.age)
    centred = (cells.c - 8 / 3) * (cells.age - cells.age.mean())
    assert matrix(cells, "c * age")["c:age"].tolist() == pytest.approx(centred)


def test_means_and_spreads_do_not_move_when_a_term_is_added(cells):
    uneven = cells[(cells.subject < 6) | (cells.b == "u")]
    for term in ("c", "scale(c)", "scale(age)"):
        alone, with_others = (matrix(uneven, x)[term] for x in (term, f"{term} + b + x"))
        assert with_others.tolist() == alone.tolist()
    ages = 20 + 3 * np.arange(12)
    assert alone.unique() == pytest.approx((ages - ages.mean()) / ages.std(ddof=1))


def test_no_part_of_a_formula_is_run_as_code(cells, monkeypatch):
    cells = cells.assign(a=cells.a.replace("on", "`on` + 1"))
    with monkeypatch.context() as patched:
        for name in ("eval", "exec"):
            patched.setattr(builtins, name, None)
        result = matrix(cells, "I(a == '`on` + 1') + log(age) + C(b, Treatment('v'))")
    assert result.iloc[:, 1].tolist() == (cells.a != "off").tolist()


def test_codes_that_were_taken_as_numbers_are_pointed_out(table):
    coded = table.assign(diet=table.subject.astype(int) % 3 + 1)
    slope, pairs = (contrasts(coded, f"~ {x}", None) for x in ("diet", "C(diet)"))
    assert "write C(diet)" in slope.attrs["notes"][0]
    assert "number" not in " ".join(pairs.attrs["notes"])
    assert list(pairs.level + pairs.versus)[:3] == ["21", "31", "32"]


@pytest.mark.parametrize(
    ("formula", "term", "sign"),
    [
        ("Threshold ~ Drug Given (mg)", "Drug Given (mg)[T.on]", 1),
        ("threshold~`drug given (mg)`", "Drug Given (mg)[T.on]", 1),
        ("alpha + threshold ~ DRUG", "drug[T.on]", 1),
        ("~ C(drug, Treatment('on'))", "drug[T.off]", -1),
        ("~ lesion + lesion:drug", "lesion[no]:drug[T.on]", 1),
        ("~ drug:lesion", "drug[T.on]:lesion[yes]", 1),
        ("~ factor(dose)", "dose[T.3]", 1),
        ("~ C(dose, contr.treatment(base=3))", "dose[T.1]", -1),
        ("~ I(drug == 'on')", "I(drug == 'on')", 1),
        ("~ I((dose > 1) & (drug != 'off'))", "I((dose > 1) & (drug != 'off'))", 1),
        ("~ log(dose)", "log(dose)", 1),
        ("~ number(code)", "number(code)", 1),
        ("~ print('ran')", "print('ran')[T.on]", 1),
    ],
)
def test_formulas_are_read_as_labs_write_them(table, formula, term, sign, capsys):
    on = table.drug == "on"
    table = table.assign(dose=1 + 2 * on, code=on.astype(int).astype(str))
    table["Drug Given (mg)"] = table["print('ran')"] = table.drug
    assert sign * estimates(table, formula)["threshold", term] > 0.4
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("threshold ~ drog", "no column 'drog'. Did you mean 'drug'"),
        ("threshold ~ drug dose", "cannot be read"),
        ("cost ~ drug", "No parameter 'cost' can vary in this model, only 'alpha', 'threshold'"),
        ("drug", "not a formula"),
        ("~ 0 + drug", "Keep the intercept"),
        ("~ drug + (1 | subject)", "with a bar"),
        ("~ lesion + cage", r"confounded: 'cage\[T.b\]' follows from 'lesion\[T.yes\]'"),
        ("threshold ~ next_reward", "confounded with the model: some change of alpha and thre"),
        ("~ species", "always 'rat'"),
        ("~ weight", "'weight' is missing on 400 rows, of subjects '3'"),
        ("~ subject", "each value of 'subject' needs at least 4"),
        ("~ log(age - 50)", "not a finite number"),
        ("~ C(drug, Treatment('saline'))", "no level 'saline', only 'off', 'on'"),
        ("~ open('written', 'w')", "may use columns, arithmetic"),
        ("~ I(age.__class__)", "may use columns, arithmetic"),
        ("~ age + age^2", r"write I\(age\*\*2\)"),
        ("~ age + age**2", r"write I\(age\*\*2\)"),
        ("~ age * age", r"write I\(age\*\*2\)"),
        ("~ (age - 50)^2", r"inside I\(...\)"),
        ("~ scale(age, center=age)", "cannot be worked out"),
        ("~ `body mass`", "no column 'body mass'"),
        ("~ I(reward > 5 & age)", "'5 & age' is not understood"),
        ("~ I((reward > 5) & age)", "take conditions"),
        ("~ I(~age)", "take conditions"),
        ("~ scale(age, df=0)", "scale has no option 'df'"),
        ("~ I(drug > 'off')", "'drug' holds labels"),
        ("~ I(age:reward)", "may use columns, arithmetic"),
        ("~ drug ~ lesion", "cannot be read"),
        ("~ drug - 1", "Keep the intercept"),
        ("~ log(drug)", "'drug' holds labels"),
        ("~ C(drug, Sum)", r"not offered. Write C\(drug\)"),
        ("~ lesion + (1|cage)", "'cage' is not modelled.*average their estimates within each cage"),
        ("~ coded_age", "'coded_age' is -999, which looks like a code .* subjects '3'"),
        ("~ C(next_reward)", "the limit is 24"),
        ("~ I(age + 9**9**9)", "not a finite number"),
        ("~ I(age + 1" + "0" * 400 + ")", "cannot be worked out"),
        ("~ " + "*".join(f"I(age + {n})" for n in range(30)), "the limit is 24"),
        ("~ " + ":".join(f"C(age > {n / 10})" for n in range(400, 430)), "the limit is 24"),
        ("~ I(" + "-" * 1500 + "age)", "too long|cannot be read"),
    ],
)
def test_a_formula_that_cannot_be_fitted_is_explained(table, formula, message):
    cage = table.lesion.map({"no": "a", "yes": "b"})
    table = table.assign(cage=cage, species="rat", weight=table.age.mask(table.subject == "3"))
    table["coded_age"] = table.weight.fillna(-999)
    with pytest.raises(InputError, match=message):
        effects(table, "mvt", formula)
