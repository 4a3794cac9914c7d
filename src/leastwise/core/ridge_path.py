"""Choosing ridge's penalty by its held-out error, found at every penalty for the price of a few.

All in plain float64: the choice needs few digits.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from leastwise.core.centred import Centred, pooled
from leastwise.core.dd import Array
from leastwise.core.dual import centred
from leastwise.core.few_rows import FewRows
from leastwise.core.gram import ROUNDING
from leastwise.core.threads import one_blas_thread, ordered_map

_STEPS_IN_A_DECADE = 8
_TOLERANCE = 1e-9
_THREADED_FROM_COLUMNS = 100


def costs(rows: Centred, standardize: bool) -> Array:
    """What the penalty is multiplied by for each slope."""
    return rows.deviations[:-1] ** 2 if standardize else np.ones(len(rows.noise) - 1)


def best_penalty(folds: list[Centred], rows: int, standardize: bool) -> float:
    whole = pooled(folds)
    squares = whole.squares.diagonal()[:-1] / costs(whole, standardize)
    penalties = _grid(squares[whole.varies[:-1] if whole.intercept else squares > 0], rows)

    def errors_by(solver: Callable[[Array, Array, Array], Array], tried: Array) -> Array:
        def held_out(at: int) -> Array:
            train = pooled(folds[:at] + folds[at + 1 :])
            slopes = solver(train.squares, costs(train, standardize), tried)
            return folds[at].squared_errors(slopes, train)

        each = ordered_map if len(whole.noise) >= _THREADED_FROM_COLUMNS else map
        with one_blas_thread():
            return np.asarray(sum(each(held_out, range(len(folds)))))

    return _search(penalties, errors_by(_together, penalties), partial(errors_by, _one_by_one))


def best_penalty_of_rows(rows: FewRows, intercept: bool) -> float:
    """The same choice, with the groups as the folds, and the columns as they are."""
    about = centred(rows, intercept)
    squares = np.einsum("ij,ij->j", about.values, about.values)[:-1]
    varies = squares > ROUNDING**2 * rows.squares().sum(axis=0)[1:-1]
    penalties = _grid(squares[varies], len(rows.values))
    # Turning the columns changes no estimate, and leaves only as many as there are rows.
    values = rows.values - about.means
    triangle = np.asarray(np.linalg.qr(values[:, np.argsort(-squares, kind="stable")].T, "r"))
    turned = np.column_stack([triangle.T, values[:, -1]])
    weights = np.ones(len(turned)) if rows.weights is None else rows.weights

    def held_out(group: int) -> Array:
        own = rows.groups == group
        train = centred(FewRows(turned[~own], weights[~own]), intercept)
        left, sizes, right = np.linalg.svd(train.values[:, :-1], full_matrices=False)
        shrunk = (sizes * (train.values[:, -1] @ left))[:, None] / np.add.outer(sizes**2, penalties)
        test = turned[own] - train.means
        return np.asarray(weights[own] @ (test[:, :-1] @ right.T @ shrunk - test[:, -1:]) ** 2)

    errors = np.sum(list(ordered_map(held_out, np.unique(np.asarray(rows.groups)))), axis=0)
    return _search(penalties, errors, partial(np.full_like, fill_value=np.inf))


def _grid(squares: Array, rows: int) -> Array:
    """Every decade that matters to columns with these sums of squares, and one more at each end."""
    scales = np.log10(squares) if len(squares) else np.zeros(1)
    lowest, highest = np.floor(scales.min() - np.log10(rows)) - 4, np.ceil(scales.max()) + 3
    return 10 ** np.arange(lowest, highest, 1 / _STEPS_IN_A_DECADE)


def _search(penalties: Array, errors: Array, find: Callable[[Array], Array]) -> float:
    """The best decade, and then finer steps. `find` supplies those of `errors` that are NaN."""

    def best_of(places: Array) -> int:
        if (unknown := places[np.isnan(errors[places])]).size:
            errors[unknown] = np.nan_to_num(find(penalties[unknown]), nan=np.inf)
        return int(places[np.argmin(errors[places])])

    step = _STEPS_IN_A_DECADE
    best = best_of(np.arange(step, len(penalties), step))
    while step := step // 2:
        best = best_of(np.array([best - step, best, best + step]))
    return float(penalties[best])


def _together(products: Array, costs: Array, penalties: Array) -> Array:
    """A row of slopes for each penalty, from one eigendecomposition.

    They are NaN where the columns differ too much in scale for that to serve. With the largest
    first, the small eigenvalues mostly keep their digits.
    """
    scales = np.sqrt(costs)
    squares, pulls = products[:-1, :-1] / scales / scales[:, None], products[-1, :-1] / scales
    order = np.argsort(-squares.diagonal(), kind="stable")
    values, vectors = np.linalg.eigh(squares[np.ix_(order, order)])
    vectors = vectors[np.argsort(order)]
    slopes = pulls @ vectors / np.add.outer(penalties, np.maximum(values, 0)) @ vectors.T
    norms = np.sqrt(np.add.outer(penalties, np.maximum(squares.diagonal(), 0)))
    misfit = np.abs(slopes @ squares + penalties[:, None] * slopes - pulls) / norms
    solved = misfit.max(axis=1, initial=0) <= _TOLERANCE * np.sqrt(abs(products[-1, -1]))
    return np.where(solved[:, None], slopes / scales, np.nan)


def _one_by_one(products: Array, costs: Array, penalties: Array) -> Array:
    slopes = np.full((len(penalties), len(costs)), np.nan)
    for found, penalty in zip(slopes, penalties, strict=True):
        squares = products[:-1, :-1] + np.diag(costs * penalty)
        norms = np.sqrt(squares.diagonal())
        with suppress(np.linalg.LinAlgError):
            scaled = np.linalg.solve(squares / norms / norms[:, None], products[:-1, -1] / norms)
            found[:] = scaled / norms
    return slopes
