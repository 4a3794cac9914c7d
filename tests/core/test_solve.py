import mpmath
import numpy as np
import pytest
from oracles import assert_close, exact_fit, exact_products

from leastwise.core.columns import Columns
from leastwise.core.eliminate import eliminate
from leastwise.core.gram import ROUNDING, assemble
from leastwise.core.moments import accumulate
from leastwise.core.solve import solve, solve_if_vouched


def products(X, y, fast=False, weights=None, intercept=True):
    columns = Columns([X, y], len(y))
    moments = accumulate(columns, weights, fast=fast)
    rounding = np.full(columns.width, ROUNDING)
    return assemble(moments, [np.arange(columns.width)], intercept, rounding).group(0)


def correlated(count, width, spread, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 1)) + spread * rng.normal(size=(count, width)) + 5
    return X, X @ rng.uniform(1, 2, width) + noise * rng.normal(size=count)


@pytest.mark.parametrize("width", [12, 45])
def test_elimination_keeps_its_digits_and_drops_the_later_column(width):
    X, y = correlated(90, width, 1e-7)
    X[:, 9] = X[:, 2] - X[:, 5]
    X[:, -1] = 3 * X[:, 10] + 1
    directions, pivots, kept = eliminate(products(X, y))
    assert np.flatnonzero(~kept).tolist() == [10, width]
    exact = exact_products(np.column_stack([X, y]))[np.ix_(kept, kept)]
    with mpmath.workdps(60):
        gram = mpmath.matrix([[mpmath.mpf(v.numerator) / v.denominator for v in r] for r in exact])
        last = gram.rows - 1
        b = mpmath.lu_solve(gram[:last, :last], gram[:last, last])
        rss = gram[last, last] - (gram[last, :last] * b)[0]
    expected = np.array(list(b), float)
    assert_close(-directions[kept, -1][:-1], expected, 0, 1e-13 * abs(expected).max())
    assert_close(pivots[-1], float(rss), 1e-13)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("spread", [1, 0.3, 1e-2, 1e-6])
def test_precise_moments_give_thirteen_digits(spread, intercept):
    X, y = correlated(60, 4, spread)
    solution, exact = solve(products(X, y, intercept=intercept)), exact_fit(X, y, None, intercept)
    found = solution.coefficients[0 if intercept else 1 :]
    assert_close(found, exact.coefficients, 0, 1e-13 * abs(exact.coefficients).max())
    assert_close(solution.rss, exact.rss, 1e-13)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("copies", [1, 10_000], ids=["few rows", "rounding that does not average"])
def test_fast_moments_vouch_only_for_digits_that_they_hold(copies, weighted):
    vouched = []
    for seed, spread in enumerate(np.geomspace(1, 1e-4, 17)):
        for noise in (1, 1e-2, 1e-3, 3e-4, 1e-5):
            X, y = correlated(64, 3, spread, seed, noise)
            weights = np.random.default_rng(seed).uniform(0.1, 9, 64) if weighted else None
            many = np.tile(weights, copies) if weighted else None
            solution = solve_if_vouched(
                products(np.tile(X, (copies, 1)), np.tile(y, copies), True, many)
            )
            vouched.append(solution is not None)
            if solution is not None:
                exact = exact_fit(X, y, weights, copies=copies)
                slopes = exact.coefficients[1:]
                assert_close(solution.coefficients[1:], slopes, 0, 1e-10 * abs(slopes).max())
                assert_close(solution.rss, exact.rss, 1e-8)
    assert vouched[0]
    assert not vouched[-1]


def test_fast_moments_may_drop_only_a_constant_column():
    X, y = correlated(500, 3, 1)
    X[:, 1] = 0.1
    assert solve_if_vouched(products(X, y, fast=True)).kept.tolist() == [True, True, False, True]
    X[:, 1] = 2 * X[:, 0]
    assert solve_if_vouched(products(X, y, fast=True)) is None
