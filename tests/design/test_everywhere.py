"""New kinds of term mean the same through every door, and beside the other options."""

import numpy as np
import polars as pl
import pytest
from oracles import FIXTURES, assert_close, estimates, staff

import leastwise as lw

STAFF, ROW = staff(), pl.int_range(pl.len())
RICH = "log(y/w) ~ ns(x, 3) + C(g, Sum) + I(h == 'yes') + offset(-log(w))"


@pytest.mark.parametrize(
    "options", [{"ridge": 2.0}, {"lasso": 0.05}, {"quantile": 0.5}, {"se": "HC3", "weights": "w"}]
)
def test_an_offset_equals_subtracting_it_under_any_estimator(options):
    fit = lw.fit(STAFF, "y ~ x + g + offset(3 * z)", **options)
    plain = lw.fit(STAFF, "I(y - 3 * z) ~ x + g", **options)
    assert_close(estimates(fit), estimates(plain))
    assert_close(fit.predict(STAFF)["estimate"], plain.predict(STAFF)["estimate"] + 3 * STAFF["z"])


@pytest.mark.parametrize(
    ("side", "plain"),
    [
        ("x * C(g, Sum) + h", "x * g + h"),
        ("C(g, Sum) * C(h, Sum)", "g * h"),
        ("bs(x) * h + z", "poly(x, 3) * h + z"),
        ("ns(x, 1) + scale(z)", "x + z"),
    ],
)
def test_tests_and_validation_do_not_depend_on_how_a_term_is_coded(side, plain):
    fits = [lw.fit(STAFF, f"y ~ {each}") for each in (side, plain)]
    assert_close(*([test["p_value"] for test in lw.anova(fit).to_dict()] for fit in fits))
    assert_close(*(lw.cross_validate(fit, STAFF).rmse for fit in fits))
    assert_close(*(lw.leave_one_out(fit, STAFF).rmse for fit in fits))


def served(fit, case):
    client = pytest.importorskip("fastapi.testclient").TestClient
    from leastwise.web import create_app

    page = client(create_app(fit), base_url="http://127.0.0.1:8000")
    return page.post("/predict", json={name: str(value) for name, value in case.items()}).json()


@pytest.mark.parametrize(("typed", "cell"), [("(other)", 119), ("77", 119), ("(missing)", None)])
def test_the_page_takes_the_pool_and_the_blank_of_a_category_of_numbers(typed, cell):
    data = STAFF.with_columns(k=pl.when(ROW < 100).then(ROW % 3).when(ROW >= 110).then(ROW))
    fit = lw.fit(data, "y ~ C(k, min_rows=5)", impute="mean")
    rows = data[100:110] if cell is None else data[110:]
    assert_close(served(fit, {"k": typed})["estimate"], rows["y"].mean())


def test_under_sum_coding_a_small_level_withholds_every_coefficient():
    from leastwise.analysis.disclosure import Disclosure
    from leastwise.api.fit import result_of

    data = STAFF.with_columns(g=pl.when(ROW > 0).then("g").otherwise(pl.lit("lone")))
    fit = lw.fit(data, "y ~ x * C(g, Sum)")
    assert Disclosure(result_of(fit)).withheld_terms == set(fit.coefficients)


def test_a_splines_columns_have_no_effect_in_percent():
    percents = [term.percent for term in lw.fit(STAFF, "log(y) ~ ns(x, 2) + z").terms]
    assert [each is None for each in percents] == [True, True, True, False]


def test_a_category_is_not_nested_in_its_pooled_self():
    full, pooled = (lw.fit(STAFF, f) for f in ("y ~ g + x", "y ~ C(g, min_rows=43)"))
    assert lw.f_test(pooled, full).df == full.rank - pooled.rank == 2
    with pytest.raises(lw.LeastwiseError, match="is not part of"):
        lw.f_test(lw.fit(STAFF, "y ~ g"), lw.fit(STAFF, "y ~ C(g, min_rows=43) + x + z"))


def test_the_page_gives_what_predict_gives():
    fit, case = lw.fit(STAFF, RICH), {"x": 9.5, "g": "C", "h": "Yes", "w": 1.5}
    reply = served(fit, case)
    (expected,) = fit.predict({name: [value] for name, value in case.items()}).to_dicts()
    assert {name: reply[name] for name in expected} == pytest.approx(expected)
    assert expected["extrapolated"]


def test_the_report_quotes_no_condition_and_no_difference_that_the_formula_fixes(tmp_path):
    data = STAFF.with_columns(Name=pl.format("Person {}", ROW))
    fit = lw.fit(data, "y ~ x + I(z > 0) + I(g == 'b') + offset(w)", where="Name != 'Person 7'")
    lw.report(fit, data, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "condition on Name" in page
    assert "Person" not in page
    assert "0 higher to 0 higher" not in page


def test_residuals_of_a_log_target_are_also_in_its_units_and_in_percent():
    data = {"Salary": [30e3, 10e3, 45e3, 80e3], "FTE": [1, 0.5, 1, 1], "Grade": list("aabb")}
    table = lw.residuals(lw.fit(data, "log(Salary/FTE) ~ Grade"), data)
    expected = np.sqrt([6e8, 6e8, 36e8, 36e8])
    assert_close(table["expected"], expected)
    assert_close(table["percent"], 100 * (np.array([30e3, 20e3, 45e3, 80e3]) / expected - 1))


def test_a_model_in_format_1_keeps_the_log_of_a_ratio_on_the_log_scale():
    old, rows = (
        lw.load(FIXTURES / "models" / "version-1-log-ratio.json"),
        FIXTURES / "r" / "rows.csv",
    )
    new = lw.fit(rows, old.formula)
    assert_close(np.exp(old.predict(rows)["estimate"]), new.predict(rows)["estimate"])
    assert_close(old.update(rows).predict(rows)["estimate"], old.predict(rows)["estimate"])
    with pytest.raises(lw.LeastwiseError, match="on the log scale"):
        lw.merge(old, new)
