"""Precise products and sums by compiled code, for jobs large enough to repay loading it."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from leastwise.core.columns import Columns, unbuffered
from leastwise.core.compiled.exact import accumulate_exactly, add_blocks, blocks_for
from leastwise.core.compiled.simd import LANES
from leastwise.core.compiled.sparse import accumulate_sparse
from leastwise.core.compiled.sums import add_into, add_rows
from leastwise.core.compiled.tiles import aligned, as_floats, describe
from leastwise.core.dd import DD, Array
from leastwise.core.fast import unshift
from leastwise.core.threads import ordered_map

# Longer tiles are a little quicker, but their rounding piles up where values repeat.
_TILE_ROWS = 16 * LANES
_SPAN_CELLS = 1 << 20
_NO_WEIGHTS, _NO_PLAN = np.empty(0), np.empty((0, 2), np.intp)

#: A triangle of blocks, and each column's minimum and maximum.
_Sums = tuple[Array, Array, Array]


@unbuffered()
def cross_products(columns: Columns, weights: Array | None) -> tuple[DD, Array, Array]:
    """ZᵀWZ for Z = [1, columns], and each column's minimum and maximum. Residues are not read."""
    height, width = columns.height, columns.width
    if columns.is_sparse:
        if not (sparse := columns.panels[0]).has_canonical_format:
            (sparse := sparse.copy()).sum_duplicates()
            columns = Columns([sparse, *columns.panels[1:]], height)
        # Each span fills a whole triangle, which costs as much as this many pairs.
        count = min(8, columns.sparse_pairs // (width**2 + _SPAN_CELLS))
        return _over_spans(_sparse_sums, columns, weights, count)
    count = height // max(_SPAN_CELLS // width, min(4 * width, 4096)) + 2 * (height > width)
    # The kernel is good to 30 digits, and the two more that a column far from zero needs come from
    # shifting it. That is exact while it stays within a factor of two of the shift (Sterbenz).
    sample = columns.tile(np.arange(15) * (height - 1) // 14)[0]
    is_far = np.ptp(sample, axis=1) < np.abs(sample[:, 0]) / 64
    shifts = np.where(is_far & (np.arange(width) > 0), sample[:, 0], 0.0)
    while True:
        matrix, low, high = _over_spans(partial(_dense_sums, shifts), columns, weights, count)
        ends = np.array([low, high]) / np.where(shifts == 0, np.nan, shifts)
        if not (strays := ((ends <= 0.5) | (ends >= 2)).any(axis=0)).any():
            break
        shifts[strays] = 0
    if shifts.any():
        unshift(matrix, shifts)
    return matrix, low, high


def _over_spans(
    sums: Callable[[Columns, slice, Array], _Sums],
    columns: Columns,
    weights: Array | None,
    count: int,
) -> tuple[DD, Array, Array]:
    """The spans do not depend on the number of threads, and so neither do the bits."""
    size = -(-columns.height // max(1, count - count % 2))

    def over_span(start: int) -> _Sums:
        span = slice(start, start + size)
        return sums(columns, span, _NO_WEIGHTS if weights is None else weights[span])

    matrix, lows, highs = DD(np.zeros((columns.width, columns.width))), [], []
    for products, low, high in ordered_map(over_span, range(0, columns.height, size)):
        add_blocks(products, matrix.hi, matrix.lo)
        lows.append(low)
        highs.append(high)
    return matrix, reduce(np.minimum, lows), reduce(np.maximum, highs)


def _dense_sums(shifts: Array, columns: Columns, span: slice, weights: Array) -> _Sums:
    columns = columns.take(span)
    width, panels = columns.width, as_floats(columns.panels)
    tiles = aligned(3 if len(weights) else 1, width + 4, _TILE_ROWS + 8)
    summaries, products = aligned(width - 1, 4, LANES), aligned(blocks_for(width))
    summaries[:, 1], summaries[:, 2] = np.inf, -np.inf
    scratch = np.empty(_TILE_ROWS, np.intp), tiles, np.zeros((2, width + 4)), summaries, products
    sources = describe(panels, _TILE_ROWS)
    accumulate_exactly(sources, _NO_PLAN, shifts[1:], weights, columns.height, *scratch)
    low, high = summaries[:, 1].min(axis=1), summaries[:, 2].max(axis=1)
    return products, np.append(1.0, low), np.append(1.0, high)


def _sparse_sums(columns: Columns, span: slice, weights: Array) -> _Sums:
    width, (matrix, *others) = columns.width, columns.panels
    starts = matrix.indptr[span.start : span.stop + 1].astype(np.intp)
    own, height = slice(starts[0], starts[-1]), len(starts) - 1
    indices = np.ascontiguousarray(matrix.indices[own], np.intp)
    entries = np.ascontiguousarray(matrix.data[own], np.float64)
    dense = np.hstack([np.empty((height, 0)), *(each[span] for each in others)], dtype=np.float64)
    summaries, products = np.tile([np.inf, -np.inf, 0], (width, 1)), aligned(blocks_for(width))
    scratch = np.empty(width, np.intp), np.empty(width), summaries, products
    accumulate_sparse(starts - starts[0], indices, entries, dense, weights, *scratch)
    low, high, counts = summaries.T
    has_zero = counts < height
    return (
        products,
        np.where(has_zero, low.clip(max=0), low),
        np.where(has_zero, high.clip(0), high),
    )


def total(terms: Sequence[DD]) -> DD:
    """The sum of arrays of one shape."""
    sums = terms[0].apply(lambda half: np.array(half, order="C"))
    for term in terms[1:]:
        add_into(sums.hi.ravel(), sums.lo.ravel(), term.hi.ravel(), term.lo.ravel())
    return sums


def combination(matrix: DD, factors: Array) -> Array:
    """factors·matrix, rounded only at the end."""
    sums = np.zeros((2, matrix.shape[1]))
    dense = matrix.apply(np.ascontiguousarray)
    add_rows(dense.hi, dense.lo, np.ascontiguousarray(factors), sums)
    return np.asarray(sums[0])
