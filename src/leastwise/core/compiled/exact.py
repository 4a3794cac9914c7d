"""The products of a tile's columns to about 30 digits, in four operations each.

A sum starts from a *pivot* so large that no partial sum can halve or double it. Then what each step
really added is an exact difference, and a fused multiply-add recovers the part that it rounded off.
"""

from typing import Any

import numpy as np

from leastwise.core.compiled.arguments import Cube, Floats, Indices, Matrix, Table
from leastwise.core.compiled.kernel import inlined, kernel
from leastwise.core.compiled.simd import (
    LANES,
    WIDTH,
    add_totals,
    fused_vectors,
    load,
    multiply_add,
    splat,
    store,
    store_one,
)
from leastwise.core.compiled.sums import plus
from leastwise.core.compiled.tiles import add_row, address_of, load_tile
from leastwise.core.dd import Array

# Products are summed in blocks of two columns by four, each held as eight highs and eight lows.
_BLOCK_CELLS = 16
_BAND = 64


@inlined
def place_of(i: int, j: int) -> tuple[Any, Any]:
    """Where the high and the low of the product of columns i ≥ j are."""
    block = ((i >> 2) + (i >> 1 & 1)) * ((i >> 2) + 1) + (j >> 2)
    at = _BLOCK_CELLS * block + 4 * (i & 1) + (j & 3)
    return np.uintp(at), np.uintp(at + 8)


def blocks_for(width: int) -> int:
    """The cells in a triangle of blocks."""
    return int(place_of(width + width % 2, 0)[0])


@inlined
def _add_product(left: Any, right: Any, total: Any, error: Any) -> Any:
    after = fused_vectors(left, right, total)
    return after, error + fused_vectors(left, right, total - after)


@inlined
def _add_products(left: Any, rights: Any, totals: Any, errors: Any) -> Any:
    a, e = _add_product(left, rights[0], totals[0], errors[0])
    b, f = _add_product(left, rights[1], totals[1], errors[1])
    c, g = _add_product(left, rights[2], totals[2], errors[2])
    d, h = _add_product(left, rights[3], totals[3], errors[3])
    return (a, b, c, d), (e, f, g, h)


@inlined
def _pivots(norms: Array, i: int, j: int) -> Any:
    """No partial sum exceeds the product of the two norms (Cauchy and Schwarz)."""
    left, right = 4 * norms[1, i], norms[0]
    return (
        splat(left * right[j]),
        splat(left * right[j + 1]),
        splat(left * right[j + 2]),
        splat(left * right[j + 3]),
    )


@inlined
def _less(a: Any, b: Any) -> Any:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]


@inlined
def _block_sums(tile: Any, norms: Array, i: int, j: int) -> Any:
    (columns, lefts, lows, pitch, count), zero = tile, splat(0.0)
    first, second = _pivots(norms, i, j), _pivots(norms, i + 1, j)
    first_errors = second_errors = (zero, zero, zero, zero)
    for offset in range(0, 8 * count, WIDTH):
        at = columns + j * pitch + offset
        rights = load(at), load(at + pitch), load(at + 2 * pitch), load(at + 3 * pitch)
        at = lefts + i * pitch + offset
        first, first_errors = _add_products(load(at), rights, first, first_errors)
        second, second_errors = _add_products(load(at + pitch), rights, second, second_errors)
        if lows:
            at = lows + i * pitch + offset
            first_errors = add_row(load(at), rights, first_errors)
            second_errors = add_row(load(at + pitch), rights, second_errors)
    highs = _less(first, _pivots(norms, i, j)) + _less(second, _pivots(norms, i + 1, j))
    return highs + first_errors + second_errors


@inlined
def _multiply_tile(tile: Any, width: int, norms: Array, scratch: int, out: int) -> None:
    for band in range(0, width, _BAND):
        for i in range(band, width, 2):
            for j in range(band, min(band + _BAND, i + 1), 4):
                for at in range(0, 8 * _BLOCK_CELLS, WIDTH):
                    store(scratch + at, splat(0.0))
                # The lanes' highs are on the pivot's grid, so even their total is exact.
                add_totals(scratch, _block_sums(tile, norms, i, j))
                block = out + 8 * np.intp(place_of(i, j)[0])
                for at in range(0, 64, WIDTH):
                    more, more_low = load(scratch + at), load(scratch + at + 64)
                    high, low = plus(load(block + at), load(block + at + 64), more, more_low)
                    store(block + at, high)
                    store(block + at + 64, low)


@inlined
def _norm(column: int, count: int, lanes: Array) -> Any:
    squares = splat(0.0)
    for at in range(column, column + 8 * count, WIDTH):
        squares = multiply_add(load(at), load(at), squares)
    store(address_of(lanes), squares)
    total = 0.0
    for lane in range(LANES):
        total += lanes[lane]
    return np.sqrt(total)


@inlined
def _weigh(tile: Any, width: int, weights: int) -> None:
    """Write each column times the weights, exactly, as highs and lows."""
    columns, lefts, lows, pitch, count = tile
    for column in range(width):
        for offset in range(0, 8 * count, WIDTH):
            at, weight = column * pitch + offset, load(weights + offset)
            high = load(columns + at) * weight
            store(lefts + at, high)
            store(lows + at, fused_vectors(load(columns + at), weight, splat(0.0) - high))


@kernel
def accumulate_exactly(
    sources: Table,
    plan: Table,
    shifts: Floats,
    weights: Floats,
    height: int,
    numbers: Indices,
    tiles: Cube,
    norms: Matrix,
    summaries: Cube,
    products: Floats,
) -> None:
    """As `products.accumulate`, for the ones and the shifted columns.

    With weights there are three `tiles`: the columns, and the highs and lows of their weighted
    copies. Each ends in a spare column. `norms` is two rows of scratch.
    """
    width, pitch, weighted = len(sources) + 1, tiles.strides[1], len(weights) > 0
    columns, spare = address_of(tiles), tiles[0, -1]
    lefts, lows = (address_of(tiles[1]), address_of(tiles[2])) if weighted else (columns, 0)
    for first in range(0, height, len(numbers)):
        count = min(len(numbers), height - first)
        padded = -(-count // LANES) * LANES
        for row in range(padded):
            numbers[row] = first + min(row, count - 1)
            store_one(columns + 8 * row, 1.0 if row < count else 0.0)
        reading, tile = (first, count < padded, plan), (columns, lefts, lows, pitch, padded)
        load_tile(
            sources, shifts, numbers, reading, (columns, pitch, padded), address_of(summaries)
        )
        if weighted:
            for row in range(padded):
                spare[row] = weights[np.uintp(numbers[row])]
            _weigh(tile, width, address_of(spare))
        for at in range(width):
            norms[0, at] = _norm(columns + at * pitch, padded, spare)
            norms[1, at] = _norm(lefts + at * pitch, padded, spare) if weighted else norms[0, at]
        _multiply_tile(tile, width, norms, address_of(spare), address_of(products))


@kernel
def add_blocks(products: Floats, high: Matrix, low: Matrix) -> None:
    """Add a triangle of blocks to a symmetric double-double matrix."""
    for band in range(0, len(high), 16):
        for i in range(band, len(high)):
            for j in range(band, min(band + 16, i + 1)):
                at, at_low = place_of(i, j)
                total, rest = plus(high[i, j], low[i, j], products[at], products[at_low])
                high[i, j] = high[j, i] = total
                low[i, j] = low[j, i] = rest
