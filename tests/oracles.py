"""Right answers that owe nothing to Leastwise: exact arithmetic, and what R said."""

import json
from dataclasses import dataclass
from fractions import Fraction
from math import log10, sqrt
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).parent / "fixtures"
R_ROWS, R_NEW_ROWS = FIXTURES / "r" / "rows.csv", FIXTURES / "r" / "new_rows.csv"
R_ANSWERS = json.loads((FIXTURES / "r" / "answers.json").read_text())


def r_answer(formula, weights=None):
    return next(a for a in R_ANSWERS if (a["formula"], a.get("weights")) == (formula, weights))


def rational(values):
    """An object array of fractions, from floats or from a double-double."""
    if hasattr(values, "hi"):
        return rational(values.hi) + rational(values.lo)
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(values).astype(object))


def _whole(matrix):
    """Integers over one denominator, which multiply far quicker than fractions."""
    fractions = rational(matrix)
    denominator = max(value.denominator for value in fractions.flat)
    return np.frompyfunc(lambda value: int(value * denominator), 1, 1)(fractions), denominator


def exact_products(columns, weights=None):
    """ZᵀWZ for Z = [1, columns]."""
    z, scale = _whole(np.column_stack([np.ones(len(columns)), columns]))
    w, weight_scale = _whole(np.ones(len(z)) if weights is None else weights)
    return (z.T * w) @ z * Fraction(1, scale * scale * weight_scale)


def _inverse(matrix):
    size = len(matrix)
    work = np.hstack([matrix, rational(np.eye(size))])
    for j in range(size):
        work[j] = work[j] / work[j, j]
        others = np.arange(size) != j
        work[others] -= np.outer(work[others, j], work[j])
    return work[:, size:]


@dataclass(frozen=True)
class ExactFit:
    coefficients: np.ndarray
    errors: np.ndarray
    rss: float
    r_squared: float


def exact_fit(X, y, weights=None, intercept=True, ridge=0, copies=1):
    """Least squares in fractions, on `copies` of each row."""
    products = exact_products(np.column_stack([X, y]), weights) * copies
    first = 0 if intercept else 1
    gram, pull = products[first:-1, first:-1], products[first:-1, -1]
    penalty = np.diag([0, *[ridge] * (len(products) - 2)][first:])
    inverse = _inverse(gram + rational(penalty))
    b = inverse @ pull
    rss = products[-1, -1] - 2 * b @ pull + b @ gram @ b
    tss = products[-1, -1] - intercept * products[0, -1] ** 2 / products[0, 0]
    df = max(len(y) * copies - len(b), 1)
    errors = np.array([sqrt(value * rss / df) for value in inverse.diagonal()])
    return ExactFit(b.astype(float), errors, float(rss), float(1 - rss / tss) if tss else np.nan)


def digits(found, certified):
    """NIST's log relative error, at its worst; the absolute error where the truth is zero."""
    pairs = zip(map(Fraction, found), map(Fraction, certified), strict=True)
    return min(-log10(max(abs(ours - true) / (abs(true) or 1), 1e-16)) for ours, true in pairs)


def estimates(fit):
    return np.array(list(fit.coefficients.values()), float)


def errors(fit):
    return np.array(list(fit.standard_errors.values()), float)


def codes(result):
    return {note.code for note in result.notes}


def assert_close(found, expected, rtol=1e-9, atol=0.0):
    """None and NaN stand for undefined, and must be in the same places."""
    found, expected = np.array(found, float), np.array(expected, float)
    np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=rtol, atol=atol, strict=True)


def assert_same_fit(found, expected, rtol=1e-11):
    assert (found.n, list(found.coefficients)) == (expected.n, list(expected.coefficients))
    assert_close(estimates(found), estimates(expected), rtol)
    assert_close(errors(found), errors(expected), rtol)
    for name in ("r_squared", "rmse", "f_statistic", "aic"):
        assert_close(getattr(found, name), getattr(expected, name), rtol)


def linear_rows(count, width=2, seed=0):
    """Well-behaved X and y."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, width))
    return X, 3 + X @ np.arange(1.0, width + 1) + rng.normal(size=count)


def staff(count=120, seed=0):
    """A well-behaved table with two numbers, two categories and weights."""
    import polars as pl

    rng = np.random.default_rng(seed)
    x, z = rng.uniform(1, 9, count), rng.normal(size=count)
    g, h = rng.choice(["a", "b", "c"], count), rng.choice(["no", "yes"], count)
    y = 30 + 2 * x - z + 3 * (g == "b") + 1.5 * (h == "yes") + rng.normal(size=count)
    return pl.DataFrame({"x": x, "z": z, "g": g, "h": h, "w": rng.uniform(0.5, 2, count), "y": y})
