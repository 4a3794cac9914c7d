"""The quantile search, judged by a linear-programming solver and by sorting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from leastwise.core.quantile import search
from leastwise.core.quantile.points import Axes, Observations, check_loss, uniform
from leastwise.core.quantile.simplex import solve_directly

TARGETS = {
    "smooth": lambda rng, X: X.sum(axis=1) + rng.normal(size=len(X)),
    "uneven": lambda rng, X: rng.standard_cauchy(len(X)) * np.exp(X[:, 0]),
    "counts": lambda rng, X: rng.poisson(2, len(X)) * 1.0,
    "mostly zero": lambda rng, X: np.maximum(rng.normal(size=len(X)) - 0.5, 0),
    "coin": lambda rng, X: rng.integers(0, 2, len(X)) * 1.0,
    "perfect": lambda rng, X: 0.3 + 0.1 * X.sum(axis=1),
}


def problem(X, y, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    terms = np.vstack([np.ones(len(y)), X.T])
    axes = Axes(np.linalg.inv(np.linalg.cholesky(terms * weights @ terms.T)))
    start = axes.matrix.T @ axes.matrix @ terms @ (weights * y)
    return Observations(np.vstack([terms, y, uniform(np.arange(len(y)))]), weights), axes, start


def streamed(points, axes, start, quantile, block=4000):
    """The plane, and the rows that each pass kept."""
    finder, kept = search.Search(axes, quantile, len(points), start), []
    while finder.answer is None:
        reducer = finder.reducer
        reduced = reducer.merge(
            [reducer(points.run(at, block)) for at in range(0, len(points), block)]
        )
        kept.append(len(reduced.near))
        finder.advance(reduced)
    return finder.answer, kept


def loss(plane, points, quantile):
    return check_loss(plane.residuals(points), points.weights, quantile)


@given(
    st.integers(0, 1000),
    st.sampled_from(list(TARGETS)),
    st.sampled_from([0.02, 0.25, 0.5, 0.999]),
    st.booleans(),
    st.booleans(),
)
def test_the_loss_is_the_least_that_a_linear_program_finds(seed, kind, quantile, whole, weighted):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (80, 3)) * 1.0 if whole else rng.normal(size=(80, 3))
    weights = np.exp(3 * rng.normal(size=80)) if weighted else None
    points, axes, start = problem(X, TARGETS[kind](rng, X), weights)
    gains, rows = points.weights * points.target, points.weights * points.terms
    least = -linprog(-gains, A_eq=rows, b_eq=np.zeros(4), bounds=(quantile - 1, quantile)).fun
    plane = solve_directly(points, axes, quantile, start)
    assert loss(plane, points, quantile) == pytest.approx(least, rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("kind", TARGETS)
def test_sifting_many_rows_gives_the_plane_of_solving_them_all(kind):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(20_000, 3))
    X[:, 2] = np.arange(len(X)) % 7000 == 5  # three rows that a plain sample would miss
    points, axes, start = problem(X, TARGETS[kind](rng, X))
    plane, kept = streamed(points, axes, start, 0.5)
    whole = solve_directly(points, axes, 0.5, start)
    assert plane.coefficients == pytest.approx(whole.coefficients, rel=1e-13, abs=1e-15)
    assert max(kept) < len(X) / 2


def test_with_little_memory_the_band_narrows_over_more_passes(monkeypatch):
    monkeypatch.setattr(search, "_HELD_CELLS", 4000)
    y = np.random.default_rng(2).normal(size=100_001)
    plane, kept = streamed(*problem(np.empty((len(y), 0)), y), 0.5, block=30_000)
    assert plane.coefficients == np.median(y)
    assert max(kept) <= 6000


def test_a_band_that_is_too_narrow_is_mended(monkeypatch):
    monkeypatch.setattr(search, "_MARGIN", 1)
    rng = np.random.default_rng(3)
    X = rng.normal(size=(12_000, 4))
    points, axes, start = problem(X, TARGETS["uneven"](rng, X))
    expected = solve_directly(points, axes, 0.8, start).coefficients
    assert streamed(points, axes, start, 0.8)[0].coefficients == pytest.approx(expected, rel=1e-13)


@given(st.permutations(range(8)))
def test_of_equally_good_planes_the_lowest_is_chosen_in_any_order(order):
    group, y = np.repeat([0.0, 1], 4)[order], np.array([1.0, 2, 5, 9, 10, 20, 30, 40])[order]
    points, axes, start = problem(group[:, None], y)
    plane = solve_directly(points, axes, 0.5, start)
    assert (plane.coefficients.tolist(), plane.unique) == ([2, 18], False)


def test_groups_whose_quantile_lies_between_two_tied_values_take_few_passes():
    rng = np.random.default_rng(4)
    groups = rng.integers(0, 12, 30_000)
    y = np.round(groups + 0.5 + rng.normal(size=len(groups)))
    points, axes, start = problem(np.eye(12)[groups, 1:], y)
    plane, kept = streamed(points, axes, start, 0.5)
    medians = [np.quantile(y[groups == each], 0.5, method="inverted_cdf") for each in range(12)]
    assert (plane.coefficients[0] + np.append(0, plane.coefficients[1:])).tolist() == medians
    assert len(kept) <= 4
