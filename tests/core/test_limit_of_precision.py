"""The promise: 13 digits up to a condition of 1e8, and two fewer for each power of ten beyond."""

from fractions import Fraction

import numpy as np
import pytest

import leastwise as lw


def exact_slopes(X, y):
    """By Cramer's rule on two centred columns."""
    z = np.vectorize(Fraction, otypes=[object])(np.column_stack([X, y]))
    z = z - z.sum(axis=0) / len(z)
    (a, b, p), (_, d, q), _ = z.T @ z
    return np.array([(d * p - b * q) / (a * d - b * b), (a * q - b * p) / (a * d - b * b)], float)


def digits(X, y, copies):
    found = lw.fit_arrays(np.tile(X, (copies, 1)), np.tile(y, copies)).coefficients
    exact, scales = exact_slopes(X, y), X.std(axis=0)
    error = np.abs([found["x0"], found["x1"]] - exact) * scales / np.abs(exact * scales).max()
    return -np.log10(error.max() + 1e-17)


def condition(X):
    design = np.column_stack([np.ones(len(X)), X])
    return np.linalg.cond(design / np.linalg.norm(design, axis=0))


# Repeated rows are the worst case for rounding, and 4,000 copies take the compiled kernel.
@pytest.mark.parametrize("copies", [1, 4_000])
@pytest.mark.parametrize("decades", [4, 7.5, 9, 12])
@pytest.mark.parametrize("cause", ["offset", "twin"])
def test_the_promised_digits_hold_at_any_condition(cause, decades, copies):
    first, second, y = np.random.default_rng(0).normal(size=(3, 20))
    other = 10**decades + second if cause == "offset" else first + second / 10**decades
    X = np.column_stack([first, other])
    assert digits(X, y + second, copies) >= min(13, 29 - 2 * np.log10(condition(X)))


@pytest.mark.parametrize("copies", [1, 4_000])
@pytest.mark.parametrize("step", [1, 0.9])
def test_a_trillion_plus_a_few_leaves_seven_digits_and_all_once_it_is_subtracted(step, copies):
    other, noise = np.random.default_rng(1).normal(size=(2, 20))
    X = np.column_stack([1e12 + np.arange(20) % 5 * step, other])
    y = 3 * (X[:, 0] - 1e12) + noise
    assert digits(X, y, copies) >= 7
    assert digits(X - [1e12, 0], y, copies) >= 13
