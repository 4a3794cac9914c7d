"""The grouped primitive: precise cross-products by integer key.

It serves categories, one fit per group, and folds, with no column of indicators ever made.
"""

from collections.abc import Sequence

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import DD, Array, two_sum
from leastwise.core.precise import cut, weighted

_CACHED_CELLS = 32_000


def sorted_runs(keys: Array) -> tuple[Array, Array]:
    """The order that sorts `keys`, and where each run of one key starts in that order."""
    narrow = keys.astype(np.uint16) if keys.max(initial=0) < 1 << 16 else keys  # sorts by radix
    order = np.argsort(narrow, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def products_by_key(
    columns: Columns,
    left: Sequence[int],
    right: Sequence[int],
    weights: Array | None,
    keys: Array,
    key_count: int,
    compiled: bool,
) -> DD:
    """Σ w·left·rightᵀ over the rows of each key, shaped (key, left, right)."""
    if weights is None and not any(left) and not any(right):
        return DD(np.bincount(keys, minlength=key_count).astype(np.float64)[:, None, None])
    by_key = _compiled_sums if compiled or columns.is_bulky else _sliced_sums
    sums = by_key(columns, list(left), list(right), weights, keys, key_count)
    if left == right:
        above, beside = np.triu_indices(len(left), 1)
        sums[:, beside, above] = sums[:, above, beside]
    return sums


def _compiled_sums(
    columns: Columns,
    left: list[int],
    right: list[int],
    weights: Array | None,
    keys: Array,
    key_count: int,
) -> DD:
    from leastwise.core.compiled.sums import add_by_key

    ones = np.empty(0)
    vectors = {index: columns.column(index) if index else ones for index in {*left, *right}}
    weights = ones if weights is None else weights
    sums = np.zeros((len(left), len(right), key_count, 2))
    for i, j in np.ndindex(len(left), len(right)):
        if left != right or i <= j:
            add_by_key(vectors[left[i]], vectors[right[j]], weights, keys, sums[i, j])
    return DD(*sums.transpose(3, 2, 0, 1))


def _sliced_sums(
    columns: Columns,
    left: list[int],
    right: list[int],
    weights: Array | None,
    keys: Array,
    key_count: int,
) -> DD:
    sums = DD(np.zeros((key_count, len(left), len(right))))
    order, _ = sorted_runs(keys)
    step = max(1024, _CACHED_CELLS // columns.width)
    for start in range(0, len(order), step):
        rows = order[start : start + step]
        starts = np.flatnonzero(np.diff(keys[rows], prepend=-1))
        tile = DD(*columns.tile(rows))
        factors = tile[right]
        if weights is not None:
            factors = weighted(factors.hi, factors.lo, weights[rows])
        for i, index in enumerate(left):
            first = i if left == right else 0
            terms = factors[first:] * tile[index] if index else factors[first:]
            cells = np.s_[keys[rows[starts]], i, first:]
            sums[cells] = sums[cells] + _run_sums(terms, starts).apply(np.transpose)
    return sums


def _run_sums(terms: DD, starts: Array) -> DD:
    """Sums over runs along the last axis, each cut on its own grid: groups differ in scale."""
    bounds = np.maximum.reduceat(np.abs(terms.hi), starts, axis=1)
    bounds = np.repeat(bounds, np.diff(starts, append=terms.shape[1]), axis=1)
    pieces = np.add.reduceat(cut(terms.hi, terms.lo, bounds)[:4], starts, axis=2)
    first, rest, third, second = pieces
    return two_sum(first, second) + two_sum(third, rest)
