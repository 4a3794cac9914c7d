"""Leverage and sums by key that skip a row's zero terms, against the whole design matrix."""

import numpy as np
import polars as pl
import pytest

import leastwise as lw
from leastwise.engines.dataset import Request
from leastwise.model.opening import open_fitted_rows
from leastwise.passes import keyed
from leastwise.passes.scored import Scorer

N = 1_500
RNG = np.random.default_rng(0)
G, H, X = np.append(np.arange(N - 1) % 59, 59), RNG.integers(0, 4, N), RNG.normal(size=N)
Y, W = X + G / 9 + RNG.normal(size=N), RNG.uniform(0.5, 2, N)
BY_G, BY_H = np.eye(60)[G], np.eye(4)[H]
DESIGNS = {
    "x": np.column_stack([np.ones(N), X]),
    "x + C(g)": np.column_stack([BY_G, X]),
    "0 + C(g) + C(h)": np.column_stack([BY_G, BY_H[:, 1:]]),
    "C(g) + x * C(h)": np.column_stack([BY_G, BY_H[:, 1:], BY_H * X[:, None]]),
}


def scored(formula, shift):
    frame = pl.DataFrame({"y": Y, "x": X + shift, "g": G, "h": H, "w": W})
    fit = lw.fit(frame, f"y ~ {formula}", weights="w")._result
    dataset = open_fitted_rows(fit, frame)
    (block,) = dataset.map(Request(fit.encoder.columns), lambda block: block)
    return Scorer(fit)(fit.encoder(block))


def orthonormal(formula):
    return np.linalg.qr(DESIGNS[formula] * np.sqrt(W)[:, None])[0]


@pytest.mark.parametrize(("shift", "tolerance"), [(0, 1e-11), (1e6, 1e-7)])
@pytest.mark.parametrize("formula", DESIGNS)
def test_leverage_is_the_hat_matrix_diagonal(formula, shift, tolerance):
    expected = (orthonormal(formula) ** 2).sum(axis=1)
    np.testing.assert_allclose(scored(formula, shift).leverage, expected, rtol=tolerance)


@pytest.mark.parametrize("loose", [0, np.inf])
@pytest.mark.parametrize("formula", DESIGNS)
def test_merged_sums_by_key_are_those_of_the_whole_rows(formula, loose, monkeypatch):
    monkeypatch.setattr(keyed, "_LOOSE_ENTRIES", loose)
    rows, keys = scored(formula, 1e3), np.arange(N) * 7 % 11
    first = rows.take(own := np.flatnonzero(keys < 6)[::2]).sums_by(keys[own], 6, Y[own])
    rest = np.setdiff1d(np.arange(N), own)
    sums = first.plus(rows.take(rest).sums_by(10 - keys[rest], 11, Y[rest]), 10 - np.arange(11), 11)
    found = np.hstack([image for _, image in sums.images(Scorer(rows.fit).basis)])
    expected = (np.eye(11)[keys].T * Y / np.sqrt(W)) @ orthonormal(formula)
    np.testing.assert_allclose(found.T @ found, expected @ expected.T, rtol=1e-8)


@pytest.mark.parametrize(("shift", "tolerance"), [(0, 1e-11), (1e6, 1e-7)])
@pytest.mark.parametrize("formula", DESIGNS)
def test_sums_and_products_are_those_of_the_rows_in_the_basis(formula, shift, tolerance):
    rows = scored(formula, shift)
    z, pulls = np.hstack([z for _, z in rows.bases()]), np.array([X, Y])
    direction = np.sin(np.arange(len(z)))
    np.testing.assert_allclose(rows.along(direction), direction @ z, atol=tolerance)
    np.testing.assert_allclose(rows.sums(pulls), z @ pulls.T, atol=100 * tolerance)
    np.testing.assert_allclose(rows.outer(X), z * X**2 @ z.T, atol=tolerance)
