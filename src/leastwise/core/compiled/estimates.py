"""Estimates for many rows of numbers, in one trip through memory."""

from typing import Any

import numpy as np

from leastwise.core.compiled.arguments import Flags, Matrix, Table
from leastwise.core.compiled.kernel import inlined, kernel
from leastwise.core.compiled.simd import (
    LANES,
    WIDTH,
    greatest,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
)
from leastwise.core.compiled.tiles import add_row, address_of, aligned, as_floats, describe, read
from leastwise.core.dd import Array

TILE_ROWS = 128


def estimate_rows(panels: list[Array], bounds: Array, matrix: Array) -> tuple[Array, Array, Array]:
    """Each row's estimate, its squared length in the orthonormal basis, and if it is out of bounds.

    `bounds` has a row of centres, of minima and of maxima. `matrix` has the coefficients and then
    the lower triangular basis, if that is wanted; its first column is the value at the centre.
    There must be at least a tile of rows.
    """
    panels = as_floats(panels)
    height, sources = len(panels[0]), describe(panels, TILE_ROWS)
    results, outside = np.empty((2, height)), np.empty(height, bool)
    _estimate(sources, bounds, matrix, aligned(len(sources) + 1, TILE_ROWS), results, outside)
    return results[0], results[1], outside


@inlined
def _centre_tile(sources: Array, bounds: Array, first: int, excess: int) -> None:
    """Write the centred columns after `excess`, which gets how far each row is out of bounds."""
    for row in range(0, TILE_ROWS, LANES):
        store(excess + 8 * row, splat(0.0))
    for column in range(len(sources)):
        stride, size = sources[column, 1], sources[column, 2]
        address, out = sources[column, 0] + first * stride, excess + 8 * TILE_ROWS * (column + 1)
        centre, low, high = (
            splat(bounds[0, column]),
            splat(bounds[1, column]),
            splat(bounds[2, column]),
        )
        ahead = address + sources[column, 3]
        for row in range(0, TILE_ROWS, LANES):
            prefetch(ahead + row * size)
            values = read(address + row * stride, stride, size)
            beyond = greatest(low - values, values - high)
            store(excess + 8 * row, greatest(beyond, load(excess + 8 * row)))
            store(out + 8 * row, values - centre)


@inlined
def _combination(matrix: Array, index: int, count: int, tile: int) -> Any:
    """Four vectors of the combination in one row of `matrix`, which uses `count` columns."""
    start = splat(matrix[index, 0])
    sums = start, start, start, start
    for column in range(1, count + 1):
        at = tile + 8 * TILE_ROWS * column
        values = load(at), load(at + WIDTH), load(at + 2 * WIDTH), load(at + 3 * WIDTH)
        sums = add_row(splat(matrix[index, column]), values, sums)
    return sums


@inlined
def _store_four(address: int, vectors: Any) -> None:
    store(address, vectors[0])
    store(address + WIDTH, vectors[1])
    store(address + 2 * WIDTH, vectors[2])
    store(address + 3 * WIDTH, vectors[3])


@kernel
def _estimate(
    sources: Table, bounds: Matrix, matrix: Matrix, tile: Matrix, results: Matrix, outside: Flags
) -> None:
    scratch, out, width = address_of(tile), address_of(results), len(sources)
    for start in range(0, len(outside), TILE_ROWS):
        first = min(start, len(outside) - TILE_ROWS)  # The last tile overlaps the one before.
        _centre_tile(sources, bounds, first, scratch)
        for row in range(TILE_ROWS):
            outside[np.uintp(first + row)] = tile[0, row] > 0
        for row in range(0, TILE_ROWS, 4 * LANES):
            at = out + 8 * (first + row)
            _store_four(at, _combination(matrix, 0, width, scratch + 8 * row))
            a = b = c = d = splat(0.0)
            for index in range(1, len(matrix)):
                e, f, g, h = _combination(matrix, index, index - 1, scratch + 8 * row)
                a, b = multiply_add(e, e, a), multiply_add(f, f, b)
                c, d = multiply_add(g, g, c), multiply_add(h, h, d)
            _store_four(at + results.strides[0], (a, b, c, d))
