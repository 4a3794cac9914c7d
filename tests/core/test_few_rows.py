"""With fewer rows than columns, ridge is solved from the rows, and the products wait."""

import pickle

import mpmath
import numpy as np
import pytest

import leastwise as lw
from leastwise.core.columns import Columns
from leastwise.core.moments import Keys, accumulate


def wide(seed, decades=1):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(12, 450)) + rng.uniform(-5, 5, 450)) * np.logspace(0, decades, 450)
    return X, X[:, 3] + rng.normal(size=12), rng.uniform(0.2, 5, 12)


def exact_ridge(X, y, weights, penalty, intercept):
    with mpmath.workdps(60):
        z = np.vectorize(mpmath.mpf, otypes=[object])(np.column_stack([X, y]))
        w = np.array([mpmath.mpf(each) for each in weights])
        means = w @ z / w.sum() * intercept
        X, y = (z - means)[:, :-1], (z - means)[:, -1]
        duals = mpmath.lu_solve(mpmath.matrix(X @ X.T + np.diag(penalty / w)), mpmath.matrix(y))
        slopes = np.array(list(duals)) @ X
        rss = w @ (y - X @ slopes) ** 2
        return np.append(means[-1] - means[:-1] @ slopes, slopes).astype(float), float(rss)


@pytest.mark.parametrize(
    ("weighted", "intercept", "shift", "outsize"),
    [
        (0, 1, 0, 1),
        (0, 1, 1e9, 1),
        (1, 1, 1e9, 1),
        (1, 0, 0, 1),
        (0, 1, 0, 1e3),
        (1, 1, 1e9, 1e6),
        (1, 0, 0, 1e6),
        (0, 1, 0, 1e12),
    ],
)
def test_wide_ridge_has_its_thirteen_digits(weighted, intercept, shift, outsize):
    X, y, weights = wide(0)
    X[:, 0] *= outsize
    X[:, 1] += shift
    fit = lw.fit_arrays(X, y, ridge=3.0, weights=weights if weighted else None, intercept=intercept)
    exact, rss = exact_ridge(X, y, weights**weighted, 3.0, intercept)
    scales = np.append(0, X.std(axis=0))
    error = np.abs(fit._result.solution.coefficients - exact) * scales
    assert error.max() <= 1e-13 * np.abs(exact * scales).max()
    assert fit._result.solution.coefficients[0] == pytest.approx(exact[0], rel=1e-10)
    assert fit.rss == pytest.approx(rss, rel=1e-9)
    estimates = fit.predict(X)["estimate"].to_numpy()
    np.testing.assert_allclose(weights**weighted @ (y - estimates) ** 2, rss, rtol=1e-6)


def test_a_wide_fit_does_not_change_with_its_input_and_hands_on_no_rows(tmp_path):
    X, y, _ = wide(1)
    fit, z = lw.fit_arrays(X, y, ridge=2.0), np.column_stack([np.ones(12), X, y])
    cell = X[0, :2].tobytes()
    X[:] = 0
    np.testing.assert_allclose(fit._result.gram.matrix.hi, z.T @ z, atol=1e-9)
    inverse = np.linalg.inv(z[:, :-1].T @ z[:, :-1] + np.diag([0] + [2.0] * 450))
    np.testing.assert_allclose(
        fit._result.solution.factor @ fit._result.solution.factor.T, inverse, atol=1e-6
    )
    assert cell not in (pickled := pickle.dumps(fit))
    assert pickle.loads(pickled).coefficients == fit.coefficients
    fit.save(tmp_path / "model.json")
    assert lw.load(tmp_path / "model.json").coefficients == fit.coefficients


@pytest.mark.parametrize("ridge", [2.0, "cv"])
def test_a_wide_fit_is_shown_and_used_without_its_products(ridge, monkeypatch):
    monkeypatch.setattr("leastwise.core.few_rows.FewRows._formed", None)
    X, y, _ = wide(1)
    fit = lw.fit_arrays(X, y, ridge=ridge)
    assert "ridge" in str(fit)
    assert fit.to_dict()["n"] == len(fit.predict(X)) == 12


def test_few_rows_pool_and_add_as_many_do():
    z = np.random.default_rng(2).integers(-9, 9, (12, 451)).astype(float)
    z[:, 0], keys = 1, np.arange(12) % 3
    moments = accumulate(Columns([z[:, 1:]], 12), fast=False, groups=Keys(keys, "abcd"))
    for found, rows in [
        (moments.pooled(without=1), z[keys != 1]),
        (moments.group(2), z[keys == 2]),
        (moments.group(3), z[:0]),
        ((moments + moments).pooled(), np.vstack([z, z])),
    ]:
        assert (found.tables[0, 0].hi[0] == rows.T @ rows).all()
        assert (found.squares[0] == (rows**2).sum(axis=0)).all()
        assert found.rows == len(rows)
        assert (found.high[0, 1:] == rows.max(axis=0, initial=-np.inf)[1:]).all()
