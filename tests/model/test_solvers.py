"""Gradient descent and ridge."""

import re

import numpy as np
import pytest
from oracles import assert_close, codes, errors, estimates, exact_fit, linear_rows, staff

import leastwise as lw
from leastwise.core.descent import HISTORY_STEPS
from leastwise.core.folds import deal

X, Y = linear_rows(40)
Z = np.c_[np.ones(40), X]


def test_a_diverging_rate_is_refused_with_one_that_works():
    with pytest.raises(lw.LeastwiseError, match="diverge") as caught:
        lw.fit_arrays(X, Y, solver=lw.GradientDescent(5))
    offered = float(re.search(r"data is ([\d.]+)\.", str(caught.value))[1])
    assert_close(offered, 40 / np.linalg.eigvalsh(Z.T @ Z)[-1], 1e-3)
    assert lw.fit_arrays(X, Y, solver=lw.GradientDescent(offered, 10**7)).descent.converged


@pytest.mark.parametrize("solver", [lw.GradientDescent(0.01, 20), lw.GradientDescent(iterations=1)])
def test_a_run_that_stops_short_reports_its_own_line_and_no_inference(solver):
    fit = lw.fit_arrays(X, Y, solver=solver)
    line = Z @ estimates(fit)
    assert "not_converged" in codes(fit)
    assert_close(fit.predict(X)["estimate"], line)
    assert_close(fit.mse, np.mean((Y - line) ** 2))
    assert_close(fit.r_squared, 1 - np.mean((Y - line) ** 2) / Y.var())
    assert_close(fit.descent.final_gradient, 2 * Z.T @ (line - Y) / 40)
    assert (fit.sigma, fit.aic, fit.f_statistic, fit.terms[0].std_error) == (None,) * 4


def test_a_long_history_is_thinned_and_keeps_both_ends():
    run = lw.fit_arrays(X, Y, solver=lw.GradientDescent(1e-7, 1_000_003)).descent
    assert (run.steps[0], run.steps[-1]) == (0, 1_000_003)
    assert len(run.steps) <= HISTORY_STEPS + 2
    curvatures, axes = np.linalg.eigh(2 * Z.T @ Z / 40)
    shares = -np.expm1(1_000_003 * np.log1p(-1e-7 * curvatures))
    assert_close(run.coefficients[-1], axes @ (shares * (axes.T @ exact_fit(X, Y).coefficients)))


def test_automatic_descent_leaves_out_what_the_rank_rule_drops():
    fit, exact = lw.fit_arrays(np.c_[X, X.sum(axis=1)], Y, solver="gd"), exact_fit(X, Y)
    assert_close(estimates(fit), [*exact.coefficients, None], 1e-8)
    assert_close(errors(fit), [*exact.errors, None], 1e-8)


@pytest.mark.parametrize(
    "y", [Z @ [1, 2, 3], np.full(40, 4.0), np.zeros(40)], ids=["plane", "flat", "zero"]
)
@pytest.mark.parametrize("solver", ["gd", lw.GradientDescent(0.1, 5000, [1, 1, 1])])
def test_the_loss_of_a_perfect_fit_never_goes_negative(y, solver):
    fit = lw.fit_arrays(X, y, solver=solver)
    assert fit.descent.converged
    assert fit.descent.losses.min() >= 0
    assert_close(Z @ estimates(fit), y, 0, 1e-9)


def test_the_parts_for_learners_follow_their_definitions():
    x, y = [1, 2, 3], [[2], [4], [9]]  # The line 1 + 2x misses by 1, 1 and −2.
    assert (lw.loss(x, y, [1, 2]), lw.loss(x, y, [1, 2], loss="half-mse")) == (2, 1)
    assert lw.gradient(x, y, [1, 2]).tolist() == [0, -2]
    assert lw.gradient(x, y, [2], intercept=False, loss="half-mse").tolist() == [-3]
    scores = [score(y, [3, 5, 7]) for score in (lw.mse, lw.rmse, lw.mae, lw.r_squared)]
    assert_close(scores, [2, 2**0.5, 4 / 3, 1 - 6 / 26], 1e-15)


@pytest.mark.parametrize("solver", ["exact", "gd"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("penalty", [1e-6, 3, 1e9])
def test_ridge_keeps_every_level_and_spares_the_intercept(penalty, intercept, solver):
    rows = staff(40)
    fit = lw.fit(rows, "y ~ x + g", weights="w", ridge=penalty, intercept=intercept, solver=solver)
    columns = np.column_stack([rows["x"], *(rows["g"] == level for level in "abc")])
    exact = exact_fit(columns, rows["y"].to_numpy(), rows["w"].to_numpy(), intercept, penalty)
    if solver == "gd" and not fit.descent.converged:
        assert penalty < 1 and "not_converged" in codes(fit)
        return
    assert_close(estimates(fit), exact.coefficients, 1e-12 if solver == "exact" else 1e-6)
    assert_close([fit.rss, fit.r_squared], [exact.rss, exact.r_squared], 1e-9, 1e-13)
    assert np.isnan(errors(fit)).all()


def test_ridge_on_large_input_keeps_ten_digits():
    wide = np.c_[X + 1e6, X[:, 0] + 1e6]
    fit = lw.fit_arrays(np.tile(wide, (10_000, 1)), np.tile(Y, 10_000), ridge=0.01)
    assert_close(estimates(fit), exact_fit(wide, Y, ridge=0.01, copies=10_000).coefficients, 1e-10)


def test_a_cross_validated_penalty_is_as_good_as_any_on_a_fine_grid():
    rng = np.random.default_rng(0)
    wide, folds = rng.normal(size=(50, 20)), deal(0, 50, 10, 0)
    y = wide.sum(axis=1) * 0.3 + rng.normal(size=50)
    ones = np.c_[np.ones(50), wide]

    def ridge(rows, penalty):
        gram = ones[rows].T @ ones[rows] + penalty * np.diag([0] + [1] * 20)
        return np.linalg.solve(gram, ones[rows].T @ y[rows])

    def held_out(penalty):
        misses = [(y - ones @ ridge(folds != k, penalty))[folds == k] for k in range(10)]
        return np.square(misses).sum()

    fit = lw.fit_arrays(wide, y, ridge="cv")
    assert held_out(fit.ridge) <= 1.003 * min(map(held_out, np.geomspace(1e-3, 1e4, 80)))
    assert_close(estimates(fit), ridge(folds >= 0, fit.ridge))
