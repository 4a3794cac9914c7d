"""Absorbing equals writing the indicators out, and counts as fixest does."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import FIXTURES, assert_close, codes, errors, estimates, exact_fit

import leastwise as lw
from leastwise.core import absorbing

PANEL = pl.read_csv(FIXTURES / "r" / "panel.csv").with_columns(
    kind=pl.Series(np.random.default_rng(0).choice(["a", "b", "c"], 260))
)
FIXEST = json.loads((FIXTURES / "r" / "absorbed.json").read_text())
# Workers above 45 have firms and years of their own, and every worker has several rows.
APART = PANEL.filter(pl.len().over("worker") > 2).with_columns(
    firm=pl.format("{}{}", "firm", pl.col("worker") > 45),
    year=pl.col("year") + 10 * (pl.col("worker") > 45),
)


def both(rows, slopes, factors, **options):
    written = " + ".join([*(f"C({name})" for name in factors), slopes])
    absorbed = lw.fit(rows, f"y ~ {slopes} | {' + '.join(factors)}", ranges="textbook", **options)
    return absorbed, lw.fit(rows, f"y ~ {written}", ranges="textbook", **options)


def assert_same_slopes(absorbed, written):
    terms = {term.name: term for term in written.terms}
    for term in absorbed.terms:
        for name in ("estimate", "std_error", "p_value"):
            assert_close(getattr(term, name), getattr(terms[term.name], name))


@pytest.mark.parametrize(
    "r", FIXEST, ids=lambda r: f"{r['formula']} {r['weighted']} {r['cluster']}"
)
def test_robust_and_clustered_errors_are_those_of_fixest(r):
    weights, cluster = "w" if r["weighted"] else None, r["cluster"] or None
    fit = lw.fit(PANEL, r["formula"], weights=weights, cluster=cluster, se="HC1")
    assert_close(estimates(fit), r["estimates"], 1e-8)
    assert_close(errors(fit), r["errors"], 1e-7)
    assert_close([term.p_value for term in fit.terms], r["p_values"], 1e-6)
    assert_close(fit.within_r_squared, r["within_r_squared"], 1e-8)
    assert "singletons" in codes(fit)


def test_the_published_panel_of_road_deaths(shared):
    data, model = (
        shared / "studies" / "fatalities.csv",
        "I(fatal/pop*10000) ~ beertax | state + year",
    )
    (term,) = lw.fit(data, model, cluster="state", se="HC1").terms
    assert (round(term.estimate, 8), round(term.std_error, 8)) == (-0.63997999, 0.35707835)
    assert round(term.p_value, 6) == 0.079528
    assert round(lw.fit(data, model, cluster="state").terms[0].p_value, 6) == 0.129399


@pytest.mark.parametrize("rows", [PANEL, APART], ids=["linked", "unlinked"])
@pytest.mark.parametrize(
    "factors", [["firm"], ["year", "worker"], ["worker", "firm", "year"]], ids=str
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_every_statistic_is_that_of_the_model_written_out(rows, factors, weights):
    absorbed, written = both(rows, "x * kind + poly(z, 2)", factors, weights=weights)
    assert_same_slopes(absorbed, written)
    for name in ("n", "df_residual", "r_squared", "adj_r_squared", "sigma", "rmse", "aic", "bic"):
        assert_close(getattr(absorbed, name), getattr(written, name))
    ours, theirs = (lw.residuals(fit, rows) for fit in (absorbed, written))
    for name in ours.columns:
        assert_close(ours[name], theirs[name], 1e-8, 1e-9)
    ours, theirs = (fit.predict(rows[:9].with_columns(z=0.5)) for fit in (absorbed, written))
    for name in ("estimate", "lower", "mean_upper"):
        assert_close(ours[name], theirs[name])
    assert_close(lw.leave_one_out(absorbed, rows).mse, lw.leave_one_out(written, rows).mse)
    assert_close(lw.anova(absorbed)["kind"].f_statistic, lw.anova(written)["kind"].f_statistic)


@pytest.mark.parametrize(
    "options",
    [
        {"se": "HC1"},
        {"se": "HC3", "weights": "w"},
        {"se": "HAC", "lags": 3},
        {"cluster": "team"},
        {"cluster": "site", "weights": "w"},
        {"cluster": "worker", "se": "CR2"},
        {"cluster": "year"},
    ],
    ids=str,
)
def test_other_errors_are_those_of_the_model_written_out(options):
    assert_same_slopes(*both(APART, "x + z", ["worker", "year"], **options))


def chain(workers, firms, seed=0):
    """A few workers move, and only to a neighbouring firm."""
    rng = np.random.default_rng(seed)
    worker = np.repeat(np.arange(workers), 4)
    firm = worker * firms // workers + (rng.random(len(worker)) < 0.15)
    x = rng.normal(size=len(worker)) + firm / 10
    return pl.DataFrame({"worker": worker, "firm": firm, "x": x, "y": rng.normal(x + np.sin(firm))})


@pytest.mark.parametrize("method", ["dense", "factored", "iterated"])
def test_a_barely_connected_panel_by_each_method(method, monkeypatch):
    monkeypatch.setattr(absorbing, "FEW_LEVELS", 1_000 if method == "dense" else 10)
    monkeypatch.setattr(absorbing, "_MOST_WORK", 0 if method == "iterated" else 1e9)
    rows = chain(600, 200)
    Z = rows.select("x", "worker", "firm").to_dummies(["worker", "firm"]).to_numpy()
    line, _, rank, _ = np.linalg.lstsq(Z, rows["y"].to_numpy(), rcond=1e-10)
    fit = lw.fit(rows, "y ~ x | worker + firm")
    assert_close(fit.coefficients["x"], line[0])
    assert fit.df_residual == len(rows) - rank
    assert_close(fit.predict(rows)["estimate"], Z @ line, 1e-9, 1e-8)


def test_an_answer_that_has_not_converged_is_never_given(monkeypatch):
    for name, value in {"FEW_LEVELS": 10, "_MOST_WORK": 0, "_MOST_STEPS": 3}.items():
        monkeypatch.setattr(absorbing, name, value)
    with pytest.raises(lw.LeastwiseError, match="did not converge"):
        lw.fit(chain(600, 200), "y ~ x | worker + firm")


def test_large_input_equals_demeaning_a_balanced_panel():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(3, 40_000, 8)) + rng.normal(size=(3, 40_000, 1))
    X[2] += 2 * X[0] - X[1] + np.arange(8)
    worker, year = np.indices(X.shape[1:]).reshape(2, -1)
    rows = pl.DataFrame(dict(zip("xzy", X.reshape(3, -1), strict=True), worker=worker, year=year))
    X -= X.mean(axis=2, keepdims=True)
    X -= X.mean(axis=1, keepdims=True)
    expected = np.linalg.lstsq(X[:2].reshape(2, -1).T, X[2].ravel())[0]
    fit = lw.fit(rows.sample(fraction=1, shuffle=True, seed=0), "y ~ x + z | worker + year")
    assert_close(estimates(fit), expected, 1e-10)


def test_digits_survive_effects_that_dwarf_the_rest():
    rows = APART.with_columns(x=(pl.col("x") * 64).round() + 1e6 * pl.col("worker") + 1e9)
    Z = rows.select("x", "worker").to_dummies("worker", drop_first=True).to_numpy()
    expected = exact_fit(Z, rows["y"].to_numpy()).coefficients[1]
    assert_close(lw.fit(rows, "y ~ x | worker").coefficients["x"], expected, 1e-9)


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(7, 130), st.sampled_from([1e-6, 1.0, 1e6]), st.booleans())
def test_order_chunks_and_units_change_nothing(seed, size, unit, once):
    model = "y ~ x + kind | firm + worker"
    expected = lw.fit(PANEL, model, weights="w")
    rows = PANEL.sample(fraction=1, shuffle=True, seed=seed).with_columns(
        x=unit * (pl.col("x") + 9)
    )
    chunks = list(rows.iter_slices(size))
    found = lw.fit(iter(chunks) if once else chunks, model, weights="w")
    assert_close(estimates(found) * [unit, 1, 1], estimates(expected))
    assert_close(errors(found) * [unit, 1, 1], errors(expected))


@pytest.mark.parametrize("once", [False, True])
def test_a_predictor_that_the_effects_explain_is_dropped_and_named(once):
    rows = PANEL.with_columns(age=pl.col("year") - 1950.3 - pl.col("worker") / 7)
    fit = lw.fit(iter([rows]) if once else rows, "y ~ age + x | worker + year")
    assert_close(estimates(fit), [None, *estimates(lw.fit(rows, "y ~ x | worker + year"))])
    (note,) = (note.message for note in fit.notes if note.code == "dropped_column")
    assert "age" in note and "effects of worker and year" in note
    older = rows[:2].with_columns(age=pl.col("age") + pl.Series([0, 5]))
    assert fit.predict(older)["extrapolated"].to_list() == [False, True]


def test_the_effects_add_up_to_the_estimates_and_survive_saving(tmp_path):
    fit = lw.fit(APART, "y ~ x | worker + firm", cluster="team")
    fit.save(tmp_path / "model.json", reveal=True)
    loaded = lw.load(tmp_path / "model.json")
    assert loaded.predict(APART).equals(fit.predict(APART))
    assert (loaded.to_dict(), loaded.absorbed) == (fit.to_dict(), fit.absorbed)
    effects, slope = fit.absorbed, fit.coefficients["x"]
    by_hand = [
        slope * x + effects["worker"][str(worker)] + effects["firm"][firm]
        for x, worker, firm in APART["x", "worker", "firm"].rows()
    ]
    assert_close(fit.predict(APART)["estimate"], by_hand)
    assert list(effects["firm"].values()).count(0) >= 2


def test_levels_that_are_unknown_or_never_linked():
    fit, row = lw.fit(APART, "y ~ x | worker + year"), APART.filter(pl.col("worker") <= 45)[0]
    with pytest.raises(lw.LeastwiseError, match='worker has no level "999"'):
        fit.predict(row.with_columns(worker=999))
    rows = pl.concat([row, row.with_columns(worker=pl.lit(999, pl.Int64))])
    assert fit.predict(rows, unseen="null")["estimate"].is_null().to_list() == [False, True]
    assert fit.predict(row.with_columns(year=2012))["extrapolated"].item()


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: lw.fit(PANEL, model, ridge=1),
        lambda model: lw.fit(PANEL, model, lasso=0.1),
        lambda model: lw.fit(PANEL, model, quantile=0.5),
        lambda model: lw.fit(PANEL, model, solver="gd"),
        lambda model: lw.fit_by(PANEL, model, by="kind"),
        lambda model: lw.fit(PANEL, model).update(PANEL),
        lambda model: lw.cross_validate(lw.fit(PANEL, model), PANEL),
        lambda model: lw.compare(PANEL, model),
    ],
)
def test_what_cannot_be_done_is_refused(ask):
    with pytest.raises(lw.LeastwiseError, match="absorbed"):
        ask("y ~ x | worker")


def test_a_report_withholds_the_estimate_for_a_level_of_one_row(tmp_path):
    fit, path = lw.fit(PANEL, "y ~ x | worker"), tmp_path / "report.html"
    for rows, is_shown in ((1, False), (4, True)):
        worker = PANEL.filter(pl.len().over("worker") == rows)["worker"][0]
        lw.report(fit, PANEL, path, predict={"x": 1, "worker": worker})
        assert (f"worker = {worker}," in path.read_text()) == is_shown


@pytest.mark.parametrize(
    ("smaller", "written"),
    [("x | firm + year", "x + C(firm) + C(year)"), ("x | firm", "x + C(firm)"), ("x", "x")],
)
def test_nested_models_are_tested_as_if_written_out(smaller, written):
    larger = both(PANEL, "x + z", ["firm", "year"])
    found, expected = (
        lw.f_test(lw.fit(PANEL, f"y ~ {terms}"), fit)
        for terms, fit in zip((smaller, written), larger, strict=True)
    )
    assert_close([found.df, found.f_statistic], [expected.df, expected.f_statistic])
