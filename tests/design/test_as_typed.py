"""Formulas as R and statsmodels users type them, against R's answers."""

import json

import numpy as np
import polars as pl
import pytest
from oracles import FIXTURES, assert_close, assert_same_fit, codes, errors, estimates

import leastwise as lw

R = json.loads((FIXTURES / "formulas" / "answers.json").read_text())
ROWS, CASES = pl.read_csv(FIXTURES / "r" / "rows.csv"), pl.DataFrame(R["cases"], strict=False)
RANGE = ["estimate", "lower", "upper"]


@pytest.mark.parametrize("answer", R["fits"], ids=lambda answer: answer["formula"])
def test_a_formula_fits_and_predicts_as_in_r_also_after_saving(answer, tmp_path):
    fit = lw.fit(ROWS, answer["formula"], ranges="textbook")
    assert_close(estimates(fit), answer["coefficients"], 1e-8)
    assert_close(errors(fit), answer["errors"], 1e-8)
    expected = np.array(answer["predictions"])
    expected = np.exp(expected) if answer["formula"].startswith("log") else expected
    fit.save(tmp_path / "model.json")
    for model in (fit, lw.load(tmp_path / "model.json")):
        assert_close(model.predict(CASES).select(RANGE).to_numpy(), expected, 1e-8)
    assert_close(lw.residuals(fit, ROWS)["fitted"][:5], answer["fitted"], 1e-9)
    assert_same_fit(lw.fit(ROWS, fit.formula), fit)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("np.power(x, 2) + ln(x)", "I(x^2) + log(x)"),
        ("np.sin(np.pi * x)", "sin(3.141592653589793 * x)"),
        ("splines::ns(x, df=3)", "ns(x, 3)"),
        ("ns(scale(x), 3)", "ns(x, 3)"),
        ("center(x)", "scale(x, scale=False)"),
        ("C(g, Sum())", "C(g, contr.sum)"),
        ("C(g, Treatment)", "g"),
        ("C(g, levels=['c', 'b', 'a', 'absent'])", "factor(g, levels=c('c', 'b', 'a'))"),
        ("I(2 < x <= 6)", "I(x > 2 and not x > 6)"),
        ("I(g not in ('a', 'c'))", "I(g == 'b')"),
        ("C(k) / x", "C(k) + C(k):x"),
    ],
)
def test_two_spellings_give_one_fit(typed, plain):
    fits = [lw.fit(ROWS, f"y ~ {side}") for side in (typed, plain)]
    assert_close(*map(estimates, fits), 1e-12)


@pytest.mark.parametrize(
    ("side", "names"),
    [
        ("ns(x, 2)", ["ns(x, 2)[1]", "ns(x, 2)[2]"]),
        ("scale(x) + I(z>0)", ["scale(x)", "I(z > 0)"]),
        ("C(g, Sum)", ["g[S.a]", "g[S.b]"]),
        ("C(g, Sum(omit='a'))", ["g[S.b]", "g[S.c]"]),
        ("h/x", ["h[yes]", "h[no]:x", "h[yes]:x"]),
    ],
)
def test_terms_are_named_as_documented(side, names):
    assert list(lw.fit(ROWS, f"y ~ {side}").coefficients)[1:] == names


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x*x", r"x\*x would just be x.*poly\(x, 2\)"),
        ("y ~ x:x", r"poly\(x, 2\)"),
        ("y ~ log(x) * z * log(x)", r"I\(log\(x\)\^2\)"),
        ("y ~ x > 5", r"I\(x > 5\)"),
        ("y ~ I(g == 'bb')", 'nearest is "b"'),
        ("y ~ I(g > 'a')", "g holds text"),
        ("y ~ C(g, levels=['a', 'b'])", 'level "c", which is not among'),
        ("y ~ C(g, Helmert)", "no such coding"),
        ("y ~ C(g, 'a') + x:C(g, 'b')", "coded in two ways"),
        ("y ~ ns(k, 6)", "would coincide"),
        ("y ~ ns(x, knots=[50])", "do not all lie inside"),
        ("y ~ bs(x, 2)", "from 3 to 100"),
        ("y ~ ns(x, 3, intercept=TRUE)", "ns cannot take this"),
        ("y ~ ns(log(z), 3)", "log of zero or less"),
        ("y ~ scale(x - x)", "all the same"),
        ("y ~ x:offset(z)", "added on its own"),
        ("y ~ x + (1 | g)", "no random effects"),
        ("y ~ x | g:h", "Only columns can be absorbed"),
        ("log(y / (k - 2)) ~ x", "a division by zero"),
    ],
)
def test_a_mistake_is_named(formula, message):
    with pytest.raises(lw.LeastwiseError, match=message):
        lw.fit(ROWS, formula)


def test_a_column_that_a_spline_or_a_centring_repeats_is_dropped():
    for side in ("x + ns(x, 3)", "x + bs(x, 5)", "x + scale(x)"):
        assert "dropped_column" in codes(lw.fit(ROWS, f"y ~ {side}"))


def test_words_of_the_grammar_can_still_name_columns():
    data = ROWS.rename({"x": "in", "z": "OR", "w": "not", "k": "pi"})
    fit = lw.fit(data, "y ~ in + log(in) + I(OR * pi) + not")
    assert_close(estimates(fit), estimates(lw.fit(ROWS, "y ~ x + log(x) + I(z * k) + w")))
    assert_same_fit(lw.fit(data, fit.formula), fit)


@pytest.mark.parametrize("side", ["C(g, Sum)", "I(g == 'b')", "C(g, min_rows=2)"])
def test_a_level_typed_in_another_case_is_the_same_level(side):
    found = lw.fit(ROWS, f"y ~ {side}").predict({"g": ["b", " B"]})["estimate"]
    assert_close(found, [ROWS.filter(g="b")["y"].mean()] * 2)


@pytest.mark.parametrize(
    "formula", ["y ~ ns(x, 3) + C(g, Sum) * z", "log(y) ~ I(g == 'a') + offset(log(w)) + scale(x)"]
)
def test_made_up_cases_agree_with_predictions(formula):
    from leastwise.analysis.cases import Surface
    from leastwise.api.fit import result_of

    fit = lw.fit(ROWS, formula)
    cases = {name: CASES[name].to_numpy() for name in "xzw"} | {"g": np.array([0, 1, 2, 1])}
    expected, surface = fit.predict(CASES)["estimate"].to_numpy(), Surface(result_of(fit))
    assert_close(surface.estimates(cases), expected)
    assert_close(surface.band(cases).estimate, expected)
    first = {name: np.full(4, values[0]) for name, values in cases.items()}
    change = expected / expected[0] - 1 if "log" in formula else expected - expected[0]
    assert_close(surface.differences(first, cases)[0], change, atol=1e-12)


def test_the_log_of_a_ratio_is_estimated_in_money(tmp_path):
    path = tmp_path / "pay.csv"
    pay = [(30_000, 1, "a"), (16_000, 0.5, "a"), (50_000, 1, "b"), (36_000, 0.8, "b")] * 2
    path.write_text("Salary,FTE,Grade\n" + "".join(f"£{s},{f},{g}\n" for s, f, g in pay))
    fit = lw.fit(path, "log(Salary/FTE) ~ Grade")
    low, high = (30_000 * 32_000) ** 0.5, (50_000 * 45_000) ** 0.5
    assert_close(fit.predict({"Grade": ["a", "b"]})["estimate"], [low, high])
    assert_close(fit.terms[1].percent, 100 * (high / low - 1))


@pytest.mark.parametrize(
    ("target", "shown"),
    [
        ("log(pay/fte)", ("pay/fte", "£")),
        ("log(I((pay + bonus) * 12))", ("(pay + bonus) * 12", "£")),
        ("log(bonus/pay)", ("bonus/pay", "")),
        ("log(fte/pay)", ("fte/pay", "")),
        ("sqrt(pay)", ("sqrt(pay)", "")),
    ],
)
def test_the_response_keeps_a_currency_only_where_the_arithmetic_does(target, shown):
    from leastwise.design.specify import specify
    from leastwise.tables import open_table

    table = open_table({"pay": ["£5"], "bonus": ["£1"], "fte": [1.0], "x": [2.0]})
    response = specify(table, f"{target} ~ x")[0].response
    assert (response.name, response.unit) == shown


def test_absorbed_columns_are_keyed_but_are_no_part_of_the_layout():
    from leastwise.design.rows import Encoder
    from leastwise.design.specify import specify
    from leastwise.tables import open_table

    data = {"y": [1, 2, 3], "x": [1, 5, 2], "firm": ["a", None, "b"], "year": [2020, 2020, 2021]}
    table = open_table(data)
    design, _ = specify(table, "y ~ . | firm + C(year)")
    assert (design.formula, design.factors) == ("y ~ x | firm + year", [])
    for encoder in (Encoder(design), Encoder(design, fitting=False)):
        rows = encoder(next(open_table(data).blocks(encoder.columns)))
        assert {name: list(keys.labels) for name, keys in rows.labels.items()} == {
            "firm": ["a", "b"],
            "year": ["2020", "2021"],
        }
        assert rows.dropped.missing == {"firm": 1}
