"""Hypotheses, type III tests, means and slopes: how they are written, and what they refuse."""

import numpy as np
import polars as pl
import pytest
from oracles import FIXTURES, assert_close
from scipy import stats

import leastwise as lw
from leastwise.core.tukey import tukey_p_value, tukey_quantile

ROWS = pl.read_csv(FIXTURES / "inference" / "rows.csv")
NO_CELL = ROWS.filter((pl.col("g") != "c") | (pl.col("h") != "yes"))
ODD = ROWS.rename({"x": "Years (2020)", "z": "a-b", "w": "a", "flag": "7"})


@pytest.fixture(scope="module")
def odd():
    return lw.fit(ODD, "y ~ `Years (2020)` + `a-b` + a + I(a^2) + `7` + g")


@pytest.mark.parametrize(
    ("text", "weights", "value"),
    [
        ("Years (2020) - a-b", {"Years (2020)": 1, "a-b": -1}, 0),
        ("a-b-a == 2", {"a-b": 1, "a": -1}, 2),
        ("(g[b] + G[C]) / 2 = -1e-1 + I(a ^ 2)", {"g[b]": 0.5, "g[c]": 0.5, "I(a^2)": -1}, -0.1),
        ("`7` * 7 + 1 = 7", {"7": 7}, 6),
        ("intercept − a", {"Intercept": 1, "a": -1}, 0),
    ],
)
def test_equations_are_read_with_any_names(odd, text, weights, value):
    found = lw.test(odd, text)
    row = np.array([weights.get(name, 0) for name in odd.coefficients])
    estimate, error = row @ [*odd.coefficients.values()], np.sqrt(row @ odd.covariance @ row)
    assert_close([found.estimate, found.std_error, found.value], [estimate, error, value])
    assert_close(found.statistic, ((estimate - value) / error) ** 2)


@pytest.mark.parametrize(
    "texts",
    [["g"], ["g = 0"], ["g[b] = g[c] = 0"], ["g[b], g[c]"], [["g[b]", "g[c]", "g[b] = g[c]"]]],
    ids=str,
)
def test_ways_to_say_that_a_category_has_no_effect(odd, texts):
    found, expected = lw.test(odd, *texts), lw.anova(odd)["g"]
    assert (found.df, found.estimate) == (2, None)
    assert_close(found.p_value, expected.p_value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Yeers (2020) = 0", "nearest is Years"),
        ("g[a] = g[b]", "baseline"),
        ("a * g[b] = 0", "not linear"),
        ("a > 0", "equation"),
        ("a = ", "lacks"),
        ("2 a = 1", "no sign"),
        ("(a = 1", "not closed"),
        ("a / 0 = 1", "zero"),
        ("a = a", "says nothing"),
        ("a = 1 = 2", "says nothing"),
        ("a = 1, 2 * a = 1", "contradict"),
        ("(" * 99 + "a", "nested"),
        ("__import__('os')", "no term"),
        (np.eye(2), "text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_equations(odd, text, words):
    with pytest.raises(lw.LeastwiseError, match=words):
        lw.test(odd, text)


def test_only_what_the_data_settle_is_tested():
    fit, reduced = lw.fit(ROWS, "y ~ x + twice + z"), lw.fit(ROWS, "y ~ x + z")
    for text in ("x = 0", "twice = 0"):
        with pytest.raises(lw.LeastwiseError, match="cannot settle"):
            lw.test(fit, text)
    assert_close(lw.test(fit, "x + 2 * twice").p_value, reduced.p_values["x"])
    with pytest.raises(lw.LeastwiseError, match="cannot settle"):
        lw.slopes(fit, ROWS, "x")
    with pytest.raises(lw.LeastwiseError, match="no standard errors"):
        lw.test(lw.fit(ROWS, "y ~ x", ridge=1), "x = 0")


def test_a_quantile_is_tested_with_its_own_errors():
    fit = lw.fit(ROWS, "y ~ x + g", quantile=0.5)
    assert_close(lw.test(fit, "x = 0").p_value, fit.p_values["x"])
    assert_close(lw.slopes(fit, ROWS, "x").slopes[0].std_error, fit.standard_errors["x"])


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}], ids=str)
@pytest.mark.parametrize(
    "coded", ["C(g, baseline='c') * h", "C(g, Sum) * h", "C(g, Sum) * C(h, Sum)"]
)
def test_no_answer_depends_on_the_coding(coded, options):
    def answers(terms):
        fit = lw.fit(ROWS, f"y ~ {terms} + x * h", **options)
        tests = [test for kind in (2, 3) for test in lw.anova(fit, kind).tests.values()]
        rows = lw.means(fit, ROWS, "h", pairwise=True).pairs + lw.slopes(fit, ROWS, "x").slopes
        return [each.p_value for each in tests + rows]

    assert_close(answers(coded), answers("g * h"), 1e-8)


def test_an_empty_cell_leaves_undefined_only_what_needs_it():
    fit = lw.fit(NO_CELL, "y ~ g * h")
    third, found = lw.anova(fit, type=3), lw.means(fit, NO_CELL, "g", pairwise=True)
    assert [test.p_value is None for test in third.tests.values()] == [True, True, False]
    assert "cannot test g and h" in str(third)
    cells = NO_CELL.group_by("g", "h").agg(pl.mean("y")).group_by("g").agg(pl.mean("y")).sort("g")
    assert_close([mean.estimate for mean in found.means], [*cells["y"][:2], None])
    assert [pair.p_value is None for pair in found.pairs] == [False, True, True]
    assert "cannot settle c" in str(found)


@pytest.mark.parametrize("formula", ["y ~ g * h", "y ~ x + twice + z"])
def test_robust_tests_have_the_degrees_of_freedom_of_refits(formula):
    robust, plain = (lw.anova(lw.fit(NO_CELL, formula, se=se)) for se in ("HC1", None))
    assert [t.df for t in robust.tests.values()] == [t.df for t in plain.tests.values()]


def test_the_residual_row():
    fit = lw.fit(ROWS, "y ~ g")
    within = ROWS.select(((pl.col("y") - pl.mean("y").over("g")) ** 2).sum()).item()
    row = lw.anova(fit)["Residuals"]
    assert_close([row.df, row.sum_of_squares], [237, within])
    assert str(lw.anova(fit)).splitlines()[-1].split() == ["Residuals", "237", f"{within:,.2f}"]


@pytest.mark.parametrize(("means", "df"), [(3, 1.5), (4, 9), (12, 200), (150, 30)])
def test_tukey(means, df):
    for t in (0.3, 2.5, 6):
        expected = stats.studentized_range.sf(t * 2**0.5, means, df)
        assert_close(tukey_p_value(t, means, df), expected, atol=1e-10)
    reach = tukey_quantile(0.9, means, df)
    assert_close(stats.studentized_range.cdf(reach * 2**0.5, means, df), 0.9)


def test_the_range_of_two_means_is_students_t_far_into_the_tail():
    for t, df in ((9, 1e7), (40, 12), (1e4, 1)):
        assert_close(tukey_p_value(t, 2, df), 2 * stats.t.sf(t, df), 1e-8)


def test_means_need_no_grid_of_categories_that_do_not_interact():
    random = np.random.default_rng(0)
    rows = {f"c{at}": random.choice([*"abcde"], 300) for at in range(12)}
    fit = lw.fit(rows := rows | {"y": random.normal(size=300)}, target="y")
    b = np.array([*fit.coefficients.values()])
    assert_close(lw.means(fit, rows, "c0").means[0].estimate, b[0] + b[5:].sum() / 5)


def test_slopes_by_level_and_offsets():
    fit = lw.fit(ROWS, "y ~ x * h + offset(x^2)")
    b, at = fit.coefficients, ROWS.group_by("h").agg(pl.mean("x")).sort("h")["x"].to_numpy()
    found = lw.slopes(fit, ROWS, by="h").slopes
    assert [(one.name, one.at) for one in found] == [("x", {"h": "no"}), ("x", {"h": "yes"})]
    assert_close([one.estimate for one in found], b["x"] + np.array([0, b["x:h[yes]"]]) + 2 * at)
    expected = fit.predict({"x": [ROWS["x"].mean()] * 2, "h": ["no", "yes"]})["estimate"]
    assert_close([mean.estimate for mean in lw.means(fit, ROWS, "h").means], expected)


def test_slopes_follow_centring_and_say_that_they_miss_a_jump():
    plain, moved = lw.fit(ROWS, "y ~ x * z"), lw.fit(ROWS, "y ~ center(x) * scale(z)")
    expected, found = (lw.slopes(fit, ROWS).slopes for fit in (plain, moved))
    assert_close([(s.estimate, s.t) for s in found], [(s.estimate, s.t) for s in expected])
    assert "jump" in str(lw.slopes(lw.fit(ROWS, "y ~ x + I(x > 5)"), ROWS, "x"))


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda fit: lw.means(fit, ROWS, "k"), "not a predictor"),
        (lambda fit: lw.means(fit, ROWS, "x"), "C\\(x\\)"),
        (lambda fit: lw.means(fit, ROWS, "g", by="g"), "being compared"),
        (lambda fit: lw.means(fit, ROWS[1:], "g"), "not the rows"),
        (lambda fit: lw.slopes(fit, ROWS, "g", by="x"), "category"),
        (lambda fit: lw.slopes(fit, ROWS, "flag"), "infinite"),
        (lambda fit: lw.anova(fit, type=1), "2 or 3"),
    ],
)
def test_questions_that_cannot_be_answered(ask, words):
    with pytest.raises(lw.LeastwiseError, match=words):
        ask(lw.fit(ROWS, "y ~ x + g + sqrt(flag)"))


@pytest.mark.parametrize(
    ("terms", "shown"),
    [
        ("z + g + I(x/10) + I(w > 1)", ["z", "g[b]", "g[c]", "I(x/10)", "I(w > 1)"]),
        ("x + I(x^2) + poly(z, 2) + sqrt(w)", []),
        ("x * h + I(z * w)", ["x", "h[yes]"]),
    ],
)
def test_a_power_or_an_interaction_has_no_effect_in_percent(terms, shown):
    found = [term for term in lw.fit(ROWS, f"log(y) ~ {terms}").terms if term.percent is not None]
    assert [term.name for term in found] == shown
    assert_close([t.percent for t in found], [100 * np.expm1(t.estimate) for t in found])


@pytest.mark.parametrize("log", ["log", "log10"])
def test_an_elasticity_is_for_each_one_percent(log):
    fit = lw.fit(ROWS.with_columns(y=pl.col("x") ** 2), f"log(y) ~ {log}(x)")
    assert_close(fit.terms[1].percent, 100 * (1.01**2 - 1))
    assert "+2% per 1%" in str(fit)


@pytest.mark.parametrize("options", [{}, {"se": "HAC"}, {"cluster": "site"}], ids=str)
def test_absorbed_effects_change_no_test_or_slope(options):
    def answers(fit):
        tests = [lw.anova(fit, kind)[term] for kind in (2, 3) for term in ("g", "x", "g:x")]
        rows = lw.slopes(fit, ROWS, ["x", "g"]).slopes
        return [each.p_value for each in (*tests, *rows, lw.test(fit, "g[b] = x"))]

    absorbed, written = (lw.fit(ROWS, f"y ~ g * x {sign} site", **options) for sign in "|+")
    assert_close(answers(absorbed), answers(written), 1e-8)
    with pytest.raises(lw.LeastwiseError, match="absorbed"):
        lw.means(absorbed, ROWS, "g")
