"""The active-set solver, judged by the optimality conditions worked out from the rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leastwise.core.centred import Centred, pooled
from leastwise.core.columns import Columns
from leastwise.core.gram import ROUNDING, assemble
from leastwise.core.lasso import Penalty
from leastwise.core.moments import accumulate


def gram_of(X, y, intercept=True):
    moments, size = accumulate(Columns([X, y], len(y)), fast=False), X.shape[1] + 2
    return assemble(moments, [np.arange(size)], intercept, np.full(size, ROUNDING)).group(0)


def rows(seed, count, width, correlation=0.5):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(count, width))
    X += np.sqrt(correlation) * rng.normal(size=(count, 1))
    y = X @ rng.normal(size=width) + rng.normal(size=count)
    return (X + rng.uniform(-5, 5, width)) * rng.uniform(0.1, 20, width), y


def violation(X, y, coefficients, size, penalty):
    """In correlations with the target."""
    slopes, spreads = coefficients[1:], np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    costs = spreads if penalty.standardize else 1
    pulls = (y - coefficients[0] - X @ slopes) @ (X - X.mean(axis=0)) / len(y)
    pulls -= size * (1 - penalty.l1_ratio) * costs**2 * slopes
    bound = size * penalty.l1_ratio * costs
    idle = np.maximum((pulls if penalty.positive else np.abs(pulls)) - bound, 0)
    misses = np.where(slopes == 0, idle, np.abs(pulls - bound * np.sign(slopes)))
    return (misses / spreads).max() / y.std()


@given(
    st.integers(0, 1000),
    st.sampled_from([(40, 6), (15, 60), (8, 8), (200, 30)]),
    st.sampled_from([0, 0.5, 0.99999]),
    st.builds(Penalty, st.sampled_from([1, 0.9, 0.1]), st.booleans(), st.booleans()),
)
def test_every_answer_and_every_point_of_a_path_is_optimal(seed, shape, correlation, penalty):
    X, y = rows(seed, *shape, correlation)
    X = np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2], np.full(len(y), 3.0)])
    gram = gram_of(X, y)
    grid = penalty.grid(Centred.of(gram), 12, 1e-5)
    for size, slopes in zip(grid, penalty.path(Centred.of(gram), grid), strict=True):
        intercept = y.mean() - X.mean(axis=0) @ slopes
        assert violation(X, y, np.append(intercept, slopes), size, penalty) < 1e-10
    best, claimed = penalty.solve(gram, grid[7])
    assert max(claimed, violation(X, y, best.coefficients, grid[7], penalty)) < 1e-12
    assert best.rss == pytest.approx(
        np.sum((y - best.coefficients[0] - X @ best.coefficients[1:]) ** 2)
    )


def test_a_path_starts_at_the_least_penalty_that_keeps_nothing():
    centred = Centred.of(gram_of(*rows(1, 50, 5)))
    path = Penalty().path(centred, Penalty().grid(centred, 2, 1 - 1e-9))
    assert np.count_nonzero(path, axis=1).tolist() == [0, 1]


def test_of_two_equal_columns_the_first_is_kept():
    X, y = rows(2, 50, 3)
    slopes = Penalty().solve(gram_of(np.column_stack([X, 3 * X + 1]), y), 1e-3)[0].coefficients[1:]
    assert (slopes != 0).tolist() == [True] * 3 + [False] * 3


def test_columns_far_from_zero_lose_nothing():
    X, y = rows(3, 50, 4)
    X = np.round(X * 1024) / 1024
    near, far = (Penalty().solve(gram_of(X + shift, y), 0.01)[0] for shift in (0, 2.0**30))
    assert far.coefficients[1:] == pytest.approx(near.coefficients[1:], rel=1e-11)


@pytest.mark.parametrize("intercept", [True, False])
def test_held_out_errors_are_those_of_refitting(intercept):
    X, y = rows(4, 60, 4)
    X[20:, 0] = 7
    parts = [Centred.of(gram_of(X[at : at + 20], y[at : at + 20], intercept)) for at in (0, 20, 40)]
    refit = Penalty().solve(gram_of(X[20:], y[20:], intercept), 0.05)[0].coefficients
    expected = np.sum((y[:20] - refit[0] - X[:20] @ refit[1:]) ** 2)
    assert Penalty().held_out([(parts[1:], parts[0])], np.array([0.05])) == pytest.approx(expected)
    assert pooled(parts[1:]).varies.tolist() == [False, True, True, True, True]
