"""The grouped primitive: precise cross-products by integer key.

It serves categories, one fit per group, and folds, with no column of indicators ever made.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import DD, Array, two_sum
from leastwise.core.precise import cut, weighted

_CACHED_CELLS = 32_000
_ONES = np.empty(0)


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
    vectors = {index: columns.column(index) for index in {*filter(None, left), *right}}
    sums = DD(np.zeros((len(left), len(right), key_count)))
    for i, index in enumerate(left):
        first = i if left == right else 0
        rights = [vectors[each] for each in right[first:]]
        factors = vectors[index] if index else _ONES, _ONES if weights is None else weights
        for at, high, low in _sums_with_each(*factors, rights, keys, key_count):
            sums[i, first + at] = DD(high, low)
    return sums.apply(lambda half: half.transpose(2, 0, 1))


def _sums_with_each(
    left: Array, weights: Array, rights: list[Array], keys: Array, key_count: int
) -> Iterator[tuple[int, Array, Array]]:
    """Each right column's place, highs and lows. Enough of them go a vector at a time."""
    from leastwise.core.compiled.simd import LANES
    from leastwise.core.compiled.sums import add_by_key, add_rows_by_key
    from leastwise.core.compiled.tiles import aligned

    for start in range(0, len(rights), LANES):
        some = rights[start : start + LANES]
        if 2 * len(some) < LANES or len(keys) < key_count:
            for at, right in enumerate(some, start):
                add_by_key(left, right, weights, keys, pairs := np.zeros((key_count, 2)))
                yield at, pairs[:, 0], pairs[:, 1]
            continue
        addresses = np.resize(np.array([right.ctypes.data for right in some], np.intp), LANES)
        sums = aligned(key_count, 2, LANES)
        add_rows_by_key(left, addresses, weights, keys, aligned(LANES, LANES), sums)
        yield from zip(range(start, start + len(some)), *sums.transpose(1, 2, 0), strict=False)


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
