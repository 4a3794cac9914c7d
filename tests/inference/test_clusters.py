"""Clustered and Newey–West errors: their size, what they leave undefined, and their limits."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import FIXTURES, R_NEW_ROWS, assert_close, codes, errors, r_answer
from scipy import stats

import leastwise as lw
from leastwise.covariances import few_clusters

ROWS = pl.read_csv(FIXTURES / "inference" / "rows.csv")
KINDS = [{"cluster": "site"}, {"cluster": "team"}, {"cluster": ["team", "year"]}, {"se": "HAC"}]


def test_grunfeld(shared):
    def capital(**options):
        path = shared / "studies" / "grunfeld.csv"
        return lw.fit(path, "invest ~ value + capital", cluster="firm", **options).terms[2]

    assert (round(capital().std_error, 4), round(capital().p_value, 6)) == (0.1107, 0.135579)
    plain = capital(se="HC1")
    assert (round(plain.std_error, 6), round(plain.p_value, 5)) == (0.085478, 0.02383)


@pytest.mark.parametrize(
    "sizes", [[10] * 6, [*range(2, 18), 40, 60, 100, 200]], ids=["6 clusters", "20 unequal"]
)
def test_a_true_null_is_seldom_rejected(sizes):
    random, site, runs = np.random.default_rng(1), np.repeat(range(len(sizes)), sizes), 400
    rejected = 0
    for _ in range(runs):
        x, y = random.normal(size=(2, len(sizes)))[:, site] + random.normal(size=(2, len(site)))
        fit = lw.fit({"x": x, "y": y, "site": site}, "y ~ x", cluster="site", ranges="textbook")
        rejected += fit.p_values["x"] < 0.05
    assert 0.02 <= rejected / runs <= 0.075


@pytest.mark.parametrize(("count", "kind"), [(49, "CR2"), (50, "HC1")])
def test_the_number_of_clusters_chooses_and_the_note_names_the_choice(count, kind):
    rows = ROWS.with_columns(c=pl.int_range(pl.len()) * count // pl.len())
    fit = lw.fit(list(rows.iter_slices(100)), "y ~ x", cluster="c")
    assert fit.se == kind
    assert f"({count} clusters): {kind}" in str(fit.notes[-1].message)


@pytest.mark.parametrize("se", [None, "HC1"])
def test_a_treatment_that_is_the_cluster_has_no_error(se):
    fit = lw.fit(ROWS, "y ~ h", cluster="h", se=se)
    assert_close(errors(fit), [None, None])
    assert {*fit.p_values.values(), fit.f_statistic} == {None}
    assert "single_cluster" in codes(fit)
    with pytest.raises(lw.LeastwiseError, match="too few clusters"):
        lw.test(fit, "h[yes] = 0")


@pytest.mark.parametrize(
    "options",
    [{"cluster": "site"}, {"cluster": "site", "se": "HC1"}, {"cluster": ["year", "site"]}],
    ids=str,
)
def test_dummies_for_the_clusters_lose_only_their_own_errors(options):
    fit = lw.fit(ROWS, "y ~ x + z + site", weights="w", ranges="textbook", **options)
    assert [name for name, error in fit.standard_errors.items() if error] == ["x", "z"]
    assert "single_cluster" in codes(fit)
    one = fit.predict(ROWS[:1]).row(0, named=True)
    assert one["mean_lower"] is None
    assert one["lower"] < one["estimate"] < one["upper"]


def test_cr2_with_dummies_equals_cr2_within_the_clusters():
    within = ROWS.with_columns(pl.col("x", "y") - pl.col("x", "y").mean().over("site"))
    expected = lw.fit(within, "y ~ 0 + x", cluster="site").terms[0]
    found = lw.fit(ROWS, "y ~ x + site", cluster="site").terms[1]
    assert_close([found.std_error, found.df], [expected.std_error, expected.df])


def test_one_treated_cluster_among_many_has_no_error_but_two_have():
    rows = ROWS.with_columns(one=1.0 * (pl.col("team") == 7), two=1.0 * (pl.col("team") < 3))
    found = lw.fit(rows, "y ~ x + one + two", cluster="team").standard_errors
    assert [name for name, error in found.items() if error is None] == ["one"]


def test_a_predictor_that_is_constant_within_a_category_is_named():
    rows = ROWS.with_columns(size=pl.col("x").mean().over("team").round(2))
    fit = lw.fit(rows, "y ~ size + z + C(team)", cluster="team")
    assert fit.notes[0].message.startswith("size cannot be told from team")
    assert [name for name, error in fit.standard_errors.items() if error] == ["z"]


def test_a_negative_two_way_variance_is_undefined():
    rows = {"a": [1, 1, 2, 2], "b": [1, 2, 1, 2], "y": [1.0, 3, 3, 1]}
    fit = lw.fit(rows, "y ~ 1", cluster=["a", "b"])
    assert (fit.standard_errors, fit.p_values) == ({"Intercept": None}, {"Intercept": None})
    assert "single_cluster" in codes(fit)


def test_a_case_keeps_the_residual_df_and_a_mean_takes_the_clusters():
    fit = lw.fit(ROWS, "y ~ x", cluster="site", se="HC1", ranges="textbook")
    one, error = fit.predict({"x": [0]}).row(0, named=True), fit.standard_errors["Intercept"]
    assert_close(one["mean_upper"] - one["estimate"], stats.t.ppf(0.975, 10) * error)
    assert_close(one["std_error"], error)
    of_a_case = stats.t.ppf(0.975, 238) * np.hypot(error, fit.sigma)
    assert_close(one["upper"] - one["estimate"], of_a_case)


@settings(max_examples=12)
@given(st.sampled_from(KINDS), st.integers(20, 240), st.integers(-6, 6), st.integers(0, 99))
def test_units_shifts_chunks_and_order_change_no_test(options, chunk, power, seed):
    rows = ROWS.with_columns(x=(pl.col("x") + 1e4) * 10.0**power, w=pl.col("w") * 10.0**power)
    rows = rows.sample(fraction=1, shuffle=True, seed=seed) if "cluster" in options else rows
    found, expected = (
        lw.fit(data, "y ~ x + g", weights="w", ranges="textbook", **options)
        for data in (list(rows.iter_slices(chunk)), ROWS)
    )
    for ours, theirs in zip(found.terms[1:], expected.terms[1:], strict=True):
        assert_close([ours.t, ours.df], [theirs.t, theirs.df], 1e-8)


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_saving_groups_and_dask_keep_every_test(options, tmp_path):
    import dask.dataframe as dd

    part = ROWS.filter(h="no")
    fit = lw.fit(part, "y ~ x + g", **options)
    fit.save(tmp_path / "model.json")
    for other in (
        lw.load(tmp_path / "model.json"),
        lw.fit_by(ROWS, "y ~ x + g", by="h", **options)["no"],
        lw.fit(dd.from_pandas(part.to_pandas(), 3), "y ~ x + g", **options),
    ):
        assert other.se == fit.se
        assert_close([*other.p_values.values()], [*fit.p_values.values()])
        assert_close(lw.test(other, "g").p_value, lw.test(fit, "g").p_value)


def test_cr2_past_its_limit_gives_way_or_is_refused(monkeypatch):
    monkeypatch.setattr(few_clusters, "MOST_CELLS", 40)
    fit = lw.fit(ROWS, "y ~ x", cluster="site")
    assert (fit.se, "few_clusters" in codes(fit)) == ("HC1", True)
    with pytest.raises(lw.LeastwiseError, match="CR2 can take 10 clusters"):
        lw.fit(ROWS, "y ~ x", cluster="site", se="CR2")


def test_no_lags_is_hc1():
    found, expected = lw.fit(ROWS, "y ~ x", se="HAC", lags=0), lw.fit(ROWS, "y ~ x", se="HC1")
    assert_close(errors(found), errors(expected))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"se": "CR2"}, "cluster="),
        ({"se": "CR2", "cluster": []}, "cluster="),
        ({"cluster": "site", "se": "HAC"}, "CR2, HC1 or HC0"),
        ({"cluster": ["site", "year"], "se": "CR2"}, "one column"),
        ({"lags": 3}, 'se="HAC"'),
        ({"se": "HAC", "lags": -1}, "whole number"),
        ({"se": "HAC", "lags": 240}, "240 rows"),
        ({"se": "HAC", "ridge": 1}, "do not apply"),
        ({"se": "HAC", "quantile": 0.5}, "quantile"),
    ],
    ids=str,
)
def test_options_that_do_not_go_together(options, words):
    with pytest.raises(lw.LeastwiseError, match=words):
        lw.fit(ROWS, "y ~ x", **options)


def test_cr2_keeps_no_pay_of_a_lone_cluster_unasked(tmp_path):
    rows = ROWS.with_columns(Salary=pl.col("y") * 1000, site=pl.col("site").shift(fill_value="x"))
    with pytest.raises(lw.LeastwiseError, match="smallest cluster"):
        lw.fit(rows, "Salary ~ x", cluster="site").save(tmp_path / "model.json")
    lw.fit(rows, "Salary ~ x", cluster="site", se="HC1").save(tmp_path / "model.json")


def test_a_model_in_format_1_keeps_its_errors_on_the_clusters_degrees_of_freedom():
    fit = lw.load(FIXTURES / "models" / "version-1-clustered.json")
    r = r_answer("y ~ x + z + g")["errors"]["clustered"]
    assert fit.se == "HC1"
    assert_close([*fit.p_values.values()], r["p_value"])
    found = fit.predict(R_NEW_ROWS)
    for name, values in r["predictions"].items():
        assert_close(found[name], values)


def test_many_levels_and_clusters_give_the_textbook_sandwich():
    random, n = np.random.default_rng(2), 6000
    x, y = random.normal(size=(2, n))
    g, firm, year = (random.integers(0, count, n) for count in (80, 1500, 30))
    X = np.column_stack([np.ones(n), x, *(g == level for level in range(1, 80))])
    scores = np.linalg.pinv(X).T * (y - X @ np.linalg.lstsq(X, y)[0])[:, None]

    def variances(keys):
        labels, codes = np.unique(keys, return_inverse=True)
        squares = [(np.bincount(codes, each) ** 2).sum() for each in scores.T]
        return np.array(squares) * len(labels) / (len(labels) - 1) * (n - 1) / (n - 81)

    rows = pl.DataFrame({"x": x, "g": g, "firm": firm, "year": year, "y": y})
    fit = lw.fit([rows[:2500], rows[2500:]], "y ~ x + C(g)", cluster=["firm", "year"])
    assert_close(errors(fit) ** 2, variances(firm) + variances(year) - variances(firm * 30 + year))
