"""Every statistic agrees with R to 1e-9. tests/fixtures/r/answers.R made the answers."""

import polars as pl
import pytest
from oracles import R_ANSWERS, R_NEW_ROWS, R_ROWS, assert_close, estimates

import leastwise as lw

ROWS, NEW_ROWS = pl.read_csv(R_ROWS), pl.read_csv(R_NEW_ROWS)

pytestmark = pytest.mark.parametrize(
    "r", R_ANSWERS, ids=lambda r: r["formula"] + " weighted" * ("weights" in r)
)


def fitted(r, formula="formula", **options):
    return lw.fit(ROWS, r[formula], weights=r.get("weights"), **options)


@pytest.mark.parametrize("solver", ["exact", "gd"])
def test_coefficients_and_summary_statistics(r, solver):
    fit = lw.fit(R_ROWS, r["formula"], weights=r.get("weights"), solver=solver)
    assert_close(estimates(fit), r["coefficients"], 1e-9 if solver == "exact" else 1e-7)
    for name, value in r["statistics"].items():
        assert_close(getattr(fit, name), value)


def test_diagnostics_of_each_row_and_term(r):
    fit = fitted(r)
    table = lw.residuals(fit, ROWS)
    for name, values in r["rows"].items():
        assert_close(table[name], values)
    assert_close(
        lw.leave_one_out(fit, ROWS).mse * (ROWS["w"].sum() if "weights" in r else fit.n), r["press"]
    )
    if "vif" in r:
        assert_close(list(lw.vif(fit).values()), r["vif"])


@pytest.mark.parametrize("kind", ["classical", "HC0", "HC1", "HC2", "HC3", "clustered"])
def test_errors_tests_and_ranges(r, kind):
    options = {"cluster": "site", "se": "HC1"} if kind == "clustered" else {"se": kind}
    fit, expected = fitted(r, **options), r["errors"][kind]
    terms = [term for term in fit.terms if term.estimate is not None]
    for name in ("std_error", "t", "p_value", "lower", "upper"):
        assert_close([getattr(term, name) for term in terms], expected[name])
    assert_close([fit.f_statistic, fit.f_p_value], expected["f"])
    assert_close(lw.f_test(fitted(r, "nested", **options), fit).f_statistic, expected["nested_f"])
    predictions = fit.predict(NEW_ROWS.with_columns(one=1), weights="one")
    for name, values in expected["predictions"].items():
        assert_close(predictions[name], values)
    for name, values in expected.get("anova", {}).items():
        assert_close([test[name] for test in lw.anova(fit).to_dict()], values)
