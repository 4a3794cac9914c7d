"""Errors, tests, means and slopes agree with R. fixtures/inference/answers.R made the answers."""

import json

import numpy as np
import polars as pl
import pytest
from oracles import FIXTURES, assert_close

import leastwise as lw

ANSWERS = json.loads((FIXTURES / "inference" / "answers.json").read_text())
ROWS = pl.read_csv(FIXTURES / "inference" / "rows.csv")


@pytest.fixture(
    scope="module", params=ANSWERS, ids=lambda r: f"{r['file']}: {r['formula']} {r['options']}"
)
def case(request):
    r = request.param
    if r["file"] == "rows":
        data = [ROWS[:5], ROWS[5:7], ROWS[7:]]
    else:
        data = request.getfixturevalue("shared") / "studies" / f"{r['file']}.csv"
    return r, data, lw.fit(data, r["formula"], ranges="textbook", **(r["options"] or {}))


def figures(rows):
    return [(row.estimate, row.std_error, row.df, row.p_value) for row in rows]


def assert_same_tests(found, expected):
    """Each row ends with p, and one of 1e-100 has fewer digits than its statistic."""
    found, expected = np.array(found, float), np.array(expected, float)
    assert_close(found[..., :-1], expected[..., :-1], 1e-8)
    assert_close(found[..., -1], expected[..., -1], 1e-8, atol=1e-20)


def test_coefficients_and_their_covariance(case):
    r, _, fit = case
    kept = [term.estimate is not None for term in fit.terms]
    assert fit.se == r["se"]
    assert_same_tests(figures(np.array(fit.terms)[kept]), r["terms"])
    assert_close(fit.covariance[np.ix_(kept, kept)], r["covariance"], 1e-8, atol=1e-15)
    assert np.isnan(fit.covariance[np.logical_not(kept)]).all()
    assert_same_tests([fit.f_statistic, fit.f_p_value], r["f"][::2])
    assert fit.p_values == {term.name: term.p_value for term in fit.terms}


def test_hypotheses(case):
    r, _, fit = case
    a, b, c = list(fit.coefficients)[:-4:-1]
    for found, expected in [
        (lw.test(fit, f"{a} - 2 * {b} = 0.5"), r["one"]),
        (lw.test(fit, f"{a} = {b}", f"{c} = 1"), r["two"]),
    ]:
        assert_same_tests([found.statistic, found.df_residual, found.p_value], expected)


def test_type_3(case):
    r, _, fit = case
    tests = lw.anova(fit, type=3).tests.values()
    if r["type3"] is None:
        assert [test.df for test in tests] == [0, 0, 1, 2]
    else:
        assert_same_tests([(t.f_statistic, t.df_residual, t.p_value) for t in tests], r["type3"])


def test_means_and_slopes(case):
    r, data, fit = case
    for each in r["means"]:
        found = lw.means(fit, data, each["of"], by=each["by"], pairwise=True)
        assert_same_tests(figures(found.means), each["means"])
        pairs, expected = np.array(figures(found.pairs)), np.array(each["pairs"])
        assert_close(pairs[:, :3], expected[:, :3], 1e-8)
        # R's ptukey is itself good to about 1e-8, and to less on few degrees of freedom.
        assert_close(pairs[:, 3], expected[:, 3], atol=1e-8 if pairs[:, 2].min() > 10 else 1e-5)
    for name, expected in (r["slopes"] or {}).items():
        assert_same_tests(figures(lw.slopes(fit, data, name).slopes), expected)
