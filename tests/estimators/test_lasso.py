import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leastwise as lw
from leastwise.core.folds import deal

FIXTURES = Path(__file__).parents[1] / "fixtures" / "estimators"
NETS = json.loads((FIXTURES / "answers.json").read_text())["nets"]
FORMULA = "y ~ a + b + c + d + e + g"


def values(fit):
    return np.array(list(fit.coefficients.values()))


@pytest.mark.parametrize("net", NETS, ids=lambda net: "-".join(map(str, [*net.values()][:-1])))
def test_it_equals_glmnet_run_to_convergence(net):
    formula = FORMULA if net["intercept"] else "y ~ a + b + c + d + e - 1"
    fit = lw.fit(
        FIXTURES / f"{net['file']}.csv",
        formula if net["file"] == "rows" else None,
        weights="w" if net["weighted"] else None,
        **{name: net[name] for name in ("lasso", "l1_ratio", "standardize")},
    )
    expected = np.array(net["coefficients"][not net["intercept"] :])
    assert values(fit) == pytest.approx(expected, rel=1e-9, abs=1e-11)
    assert ((values(fit) == 0) == (expected == 0)).all()


def test_cross_validation_is_that_of_refitting_without_each_fold(rows):
    fit = lw.fit(rows, FORMULA, lasso="cv", weights="w")
    path, folds = fit.path, deal(0, len(rows), 10, 0)
    for at in (5, 40):
        squares = 0
        for fold in range(10):
            test, train = rows.filter(folds == fold), rows.filter(folds != fold)
            refit = lw.fit(train, FORMULA, lasso=path.penalties[at], weights="w")
            errors = test["y"] - refit.predict(test, level=None)["estimate"]
            squares += (test["w"] * errors**2).sum()
        assert path.held_out_mse[at] == pytest.approx(squares / rows["w"].sum(), rel=1e-10)
    assert fit.lasso == path.penalties[np.argmin(path.held_out_mse)]
    assert values(fit) == pytest.approx(values(lw.fit(rows, FORMULA, lasso=fit.lasso, weights="w")))


def test_each_point_of_the_path_is_the_fit_at_that_penalty(rows):
    path = lw.fit(rows, FORMULA, lasso=0.2, l1_ratio=0.5).path
    assert (path.kept[0], path.held_out_mse, 0.2 in path.penalties) == (0, None, True)
    other = lw.fit(rows, FORMULA, lasso=path.penalties[30], l1_ratio=0.5)
    assert dict(zip(path.terms, path.coefficients[30], strict=True)) == pytest.approx(
        other.coefficients
    )
    assert path.mse[30] == pytest.approx(other.mse)


@settings(max_examples=10)
@given(st.integers(0, 99), st.floats(1e-6, 1e6), st.floats(-1e3, 1e3), st.integers(1, 149))
def test_units_shifts_order_and_chunks_change_nothing(rows, seed, unit, shift, cut):
    changed = rows.sample(fraction=1, shuffle=True, seed=seed)
    changed = changed.with_columns(a=(pl.col("a") + shift) * unit)
    fit = lw.fit(iter([changed[:cut], changed[cut:]]), FORMULA, lasso=0.1)
    slopes = values(fit)[1:] * np.append(unit, np.ones(7))
    assert slopes == pytest.approx(values(lw.fit(rows, FORMULA, lasso=0.1))[1:], rel=1e-9)


def test_the_fast_kernel_meets_the_optimality_conditions():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 40)) + rng.normal(size=(30_000, 1)) + 100
    y = X[:, :10] @ rng.normal(size=10) + rng.normal(size=len(X))
    fit = lw.fit_arrays(X, y, lasso="cv")
    slopes, X, y = values(fit)[1:], X - X.mean(axis=0), y - y.mean()
    pulls = (y - X @ slopes) @ X / len(y) / X.std(axis=0) / fit.lasso
    assert pulls[slopes != 0] == pytest.approx(np.sign(slopes[slopes != 0]), abs=1e-9)
    assert np.abs(pulls).max() < 1 + 1e-9


def test_the_output_names_what_was_kept_and_gives_no_errors(rows):
    fit = lw.fit(rows, FORMULA, lasso=0.2)
    assert "kept 5 of 8 terms: a, b, c, d and g[q]" in " ".join(n.message for n in fit.notes)
    assert "g[p]" not in str(fit)
    assert set(fit.standard_errors.values()) == {None}
    assert (fit.sigma, fit.aic, fit.df_residual, fit.f_statistic) == (None,) * 4


@pytest.mark.parametrize("options", [{"lasso": "cv"}, {"ridge": 30, "standardize": True}])
def test_it_is_saved_whole(rows, tmp_path, options):
    fit = lw.fit(rows, FORMULA, **options)
    fit.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert loaded.to_dict() == fit.to_dict()
    assert loaded.predict(rows).equals(fit.predict(rows))
    assert fit.path is None or loaded.path.to_dict() == fit.path.to_dict()


@pytest.mark.parametrize("options", [{"lasso": 0.2}, {"ridge": 30, "standardize": True}])
def test_updates_merges_and_groups_are_exact(rows, options):
    whole, first, second = (lw.fit(p, FORMULA, **options) for p in (rows, rows[:60], rows[60:]))
    assert values(first.update(rows[60:])) == pytest.approx(values(whole))
    assert values(lw.merge([first, second])) == pytest.approx(values(whole))
    halves = rows.with_columns(half=np.arange(150) // 60)
    assert values(lw.fit_by(halves, FORMULA, by="half", **options)[0]) == pytest.approx(
        values(first)
    )
    with pytest.raises(lw.LeastwiseError, match="different models"):
        lw.merge([first, lw.fit(rows, FORMULA, **options | {"standardize": False})])


@pytest.mark.parametrize("options", [{}, {"solver": "gd"}, {"ridge": "cv"}])
def test_standardised_ridge_is_ridge_on_standardised_columns(rows, options):
    X, y = rows["a", "b", "e"].to_numpy(), rows["y"].to_numpy()
    fit = lw.fit_arrays(X, y, **{"ridge": 30, "standardize": True} | options)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = np.linalg.solve(Z.T @ Z + fit.ridge * np.eye(3), Z.T @ y) / X.std(axis=0)
    assert values(fit)[1:] == pytest.approx(expected, rel=1e-7)


def test_a_constant_target_or_no_predictor_keeps_nothing(rows):
    assert values(lw.fit(rows.with_columns(y=2.5), "y ~ a", lasso="cv")).tolist() == [2.5, 0]
    assert values(lw.fit(rows, "y ~ 1", lasso="cv")) == pytest.approx([rows["y"].mean()])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"lasso": -1}, "0 or more"),
        ({"lasso": 1, "l1_ratio": 2}, "from 0 to 1"),
        ({"l1_ratio": 0.5}, "there is none"),
        ({"standardize": True}, "there is none"),
        ({"lasso": 1, "standardize": "False"}, "True or False"),
        ({"lasso": 1, "ridge": 1}, "cannot be used with ridge="),
        ({"lasso": 1, "solver": "gd"}, "cannot be used with solver="),
        ({"lasso": 1, "se": "HC3"}, "do not apply to the lasso"),
        ({"lasso": 1, "cluster": "g"}, "do not apply to the lasso"),
    ],
)
def test_what_it_cannot_honour_is_refused(rows, options, words):
    with pytest.raises(lw.LeastwiseError, match=words):
        lw.fit(rows, "y ~ a", **options)
