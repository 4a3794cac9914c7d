"""Sparse input is fitted exactly without being made dense, and too many groups are refused."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
import scipy.sparse

import leastwise as lw


def sparse_problem(height=6_000, width=60):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((height, width), density=0.03, format="csr", rng=rng)
    return X, X @ rng.normal(size=width) + rng.normal(size=height), rng.uniform(0.1, 3, height)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"ridge": "cv"}, {"se": "HC3"}])
def test_a_sparse_fit_is_the_dense_one(form, options):
    X, y, weights = sparse_problem()
    weights[::7] *= form != "coo"
    sparse, dense = (
        lw.fit_arrays(each, y, weights=weights, **options)
        for each in (X.asformat(form), X.toarray())
    )
    assert sparse.n == dense.n
    assert sparse.coefficients == pytest.approx(dense.coefficients, rel=1e-12)
    if "ridge" not in options:
        assert sparse.standard_errors == pytest.approx(dense.standard_errors, rel=1e-10)


def test_sparse_rows_are_not_made_dense(monkeypatch):
    X, y, _ = sparse_problem()
    monkeypatch.setattr(type(X), "toarray", None)
    assert lw.fit_arrays(X, y).n == 6_000


def test_a_gap_in_sparse_input_is_named():
    X, y, _ = sparse_problem()
    X.data[-1] = np.nan
    with pytest.raises(lw.LeastwiseError, match=f"x{X.indices[-1]} is NaN"):
        lw.fit_arrays(X, y)


def test_too_many_groups_are_refused_before_their_moments_are_made(monkeypatch):
    monkeypatch.setattr("leastwise.passes.counting.MOST_GROUPS", 20_000)
    numbers = np.random.default_rng(0).normal(size=(20_001, 12))
    frame = pl.DataFrame(numbers).with_row_index("g")
    tracemalloc.start()
    with pytest.raises(lw.LeastwiseError, match="g has more than 20,000 groups"):
        lw.fit_by(frame, by="g")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_001 * 13 * 13 * 16 / 2
