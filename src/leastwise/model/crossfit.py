"""Fits on all folds but one, from per-fold moments, and the ridge penalty that they favour."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from leastwise.core.gram import Gram
from leastwise.core.moments import Moments
from leastwise.core.threads import one_blas_thread
from leastwise.design.coding import Coding
from leastwise.errors import LeastwiseError
from leastwise.model.estimate import gram_of

_FINEST_STEP = 1 / 8


def splits(coding: Coding, by_fold: Moments) -> Iterator[tuple[int, Gram, Gram]]:
    """For each fold with rows: its number, the products of all other rows, and its own."""
    filled = np.flatnonzero(by_fold.counts[0]).tolist()
    if len(filled) < 2:
        raise LeastwiseError("There are too few rows to cross-validate. Use more rows.")
    for fold in filled:
        # Adding the others, not subtracting from the total, keeps an absent level exactly zero.
        rest = by_fold.pooled(without=fold)
        yield fold, *(gram_of(coding, part).group(0) for part in (rest, by_fold.group(fold)))  # type: ignore[misc]


def best_penalty(coding: Coding, by_fold: Moments) -> float:
    """The penalty with the least held-out error: every decade that matters, then finer steps."""

    def best_of(exponents: list[float]) -> float:
        errors = np.zeros(len(exponents))
        with one_blas_thread():
            for _, train, test in splits(coding, by_fold):
                errors += [_held_out_error(train, test, 10**exponent) for exponent in exponents]
        return exponents[int(np.argmin(errors))]

    squares = gram_of(coding, by_fold.pooled()).group(0).spread.diagonal()[1:-1]
    scales = np.log10(squares[squares > 0]) if (squares > 0).any() else np.zeros(1)
    lowest = np.floor(scales.min() - np.log10(by_fold.rows)) - 3
    best, step = best_of(np.arange(lowest, scales.max() + 3).tolist()), 1.0
    while (step := step / 2) >= _FINEST_STEP:
        best = best_of([best - step, best, best + step])
    return float(10**best)


def _held_out_error(train: Gram, test: Gram, penalty: float) -> float:
    """In plain float64: it runs hundreds of times, and choosing a penalty needs few digits."""
    squares = train.spread[1:-1, 1:-1] + penalty * np.eye(train.size - 1)
    norms = np.sqrt(squares.diagonal())
    try:
        scaled = np.linalg.solve(squares / norms / norms[:, None], train.spread[1:-1, -1] / norms)
    except np.linalg.LinAlgError:
        return np.inf
    direction = np.append(scaled / norms, -1.0)
    offset = (test.means - train.means).hi[1:] @ direction * train.intercept
    return float(direction @ test.spread[1:, 1:] @ direction + test.matrix.hi[0, 0] * offset**2)
