"""What must not change a fit."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_close, assert_same_fit, errors, estimates, exact_fit, linear_rows, staff

import leastwise as lw

SEEDS = st.integers(0, 10_000)
FORMULAS = st.sampled_from(["y ~ x + z", "y ~ x * g + h", "log(y) ~ 0 + poly(x, 2) + g"])


@given(SEEDS, st.lists(st.integers(-40, 40), min_size=3, max_size=3))
def test_units_only_rescale_the_coefficients(seed, exponents):
    (X, y), units = linear_rows(30, 2, seed), 10.0 ** np.array(exponents)
    fit, exact = lw.fit_arrays(X * units[:2], y * units[2]), exact_fit(X, y)
    back = np.append(1, units[:2]) / units[2]
    assert_close(estimates(fit) * back, exact.coefficients, 1e-12)
    assert_close(errors(fit) * back, exact.errors, 1e-12)


@given(SEEDS, st.lists(st.integers(-(10**12), 10**12), min_size=3, max_size=3))
def test_shifts_leave_the_slopes_alone(seed, shifts):
    X, y = (np.round(values * 1000) for values in linear_rows(30, 2, seed))
    fit, exact = lw.fit_arrays(X + shifts[:2], y + shifts[2]), exact_fit(X, y)
    assert_close(estimates(fit)[1:], exact.coefficients[1:], 1e-13)
    assert_close(errors(fit)[1:], exact.errors[1:], 1e-13)


@given(SEEDS, FORMULAS, st.integers(7, 60), st.sampled_from([None, "HC3"]))
def test_order_and_chunking_change_nothing(seed, formula, size, se):
    rows = staff(80, seed)
    chunks = list(rows.sort("g", "x", descending=True).iter_slices(size))
    assert_same_fit(lw.fit(chunks, formula, se=se), lw.fit(rows, formula, se=se), 1e-9)


@given(SEEDS, FORMULAS)
def test_weights_equal_repeated_rows(seed, formula):
    rows, times = staff(80, seed), np.random.default_rng(seed).integers(0, 4, 80)
    weighted = lw.fit(rows.with_columns(w=pl.Series(times)), formula, weights="w")
    repeated = lw.fit(rows[np.repeat(np.arange(80), times)], formula)
    assert_close(estimates(weighted), estimates(repeated), 1e-11)
    assert_close([weighted.rss, weighted.r_squared], [repeated.rss, repeated.r_squared], 1e-11)


@given(SEEDS, FORMULAS, st.integers(25, 55), st.sampled_from([None, "w"]))
def test_merged_halves_equal_the_whole(seed, formula, cut, weights):
    rows = staff(80, seed).sort("g")
    first, second, whole = (
        lw.fit(part, formula, weights=weights) for part in (rows[:cut], rows[cut:], rows)
    )
    assert_same_fit(lw.merge(second, first), whole)
    assert_same_fit(first.update(rows[cut:]), whole)


@given(SEEDS, st.integers(1, 300), st.floats(0.01, 0.98), st.booleans(), st.booleans())
def test_textbook_descent_is_the_plain_loop(seed, steps, pace, intercept, half):
    X, y = linear_rows(25, 2, seed)
    X += 2
    Z, factor = np.c_[np.ones(25), X] if intercept else X, 1 if half else 2
    rate = pace * 2 / np.linalg.eigvalsh(factor * Z.T @ Z / 25)[-1]
    path = [np.random.default_rng(seed).normal(size=Z.shape[1])]
    for _ in range(steps):
        path.append(path[-1] - rate * factor / 25 * Z.T @ (Z @ path[-1] - y))
    solver = lw.GradientDescent(rate, steps, path[0], "half-mse" if half else "mse")
    run = lw.fit_arrays(X, y, intercept=intercept, solver=solver).descent
    assert_close(run.coefficients, path, 1e-9, 1e-12)
    assert_close(run.losses, [factor / 2 * np.mean((Z @ b - y) ** 2) for b in path])
