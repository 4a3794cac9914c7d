"""The products of a tile's columns, in blocks of four by four that are summed in registers."""

from typing import Any

import numpy as np

from leastwise.core.compiled.arguments import Cube, Floats, Indices, Matrix, Table
from leastwise.core.compiled.kernel import inlined, kernel
from leastwise.core.compiled.simd import (
    LANES,
    WIDTH,
    add_totals,
    load,
    prefetch,
    splat,
    store,
)
from leastwise.core.compiled.tiles import add_row, address_of, load_tile, write_roots
from leastwise.core.dd import Array

BLOCK = 4
_BLOCK_BYTES = 8 * BLOCK * BLOCK
_BAND = 32
_TILES_BETWEEN_BANKINGS = 16


@inlined
def _block_sums(left: int, right: int, pitch: int, count: int, ahead: Any) -> Any:
    """The sixteen products of four tile columns with four others, summed in registers."""
    zero, (fetch, step) = splat(0.0), ahead
    first = second = third = fourth = (zero, zero, zero, zero)
    for offset in range(0, 8 * count, WIDTH):
        prefetch(fetch)
        fetch += step
        at = right + offset
        others = load(at), load(at + pitch), load(at + 2 * pitch), load(at + 3 * pitch)
        at = left + offset
        first = add_row(load(at), others, first)
        second = add_row(load(at + pitch), others, second)
        third = add_row(load(at + 2 * pitch), others, third)
        fourth = add_row(load(at + 3 * pitch), others, fourth)
    return first, second, third, fourth


@inlined
def _multiply_block(left: int, right: int, tile: Any, width: int, ahead: Any, out: int) -> None:
    """On the diagonal and at the edge some sums go unused, and the compiler drops them."""
    (columns, pitch, count), zero = tile, splat(0.0)
    lefts, rights = columns + BLOCK * left * pitch, columns + BLOCK * right * pitch
    if left == right:
        a, b, c, d = _block_sums(lefts, lefts, pitch, count, ahead)
        sums = (a[0], zero, zero, zero, b[0], b[1], zero, zero, c[0], c[1], c[2], zero) + d  # noqa: RUF005
    elif width - BLOCK * left <= 2:
        a, b, c, d = _block_sums(lefts, rights, pitch, count, ahead)
        sums = a + b + (zero, zero, zero, zero, zero, zero, zero, zero)
    elif LANES == 4:  # AVX2 has registers for only half the sums at a time.
        a, b, _, _ = _block_sums(lefts, rights, pitch, count, ahead)
        _, _, c, d = _block_sums(lefts, rights, pitch, count, ahead)
        sums = a + b + c + d
    else:
        a, b, c, d = _block_sums(lefts, rights, pitch, count, ahead)
        sums = a + b + c + d
    add_totals(out + (left * (left + 1) // 2 + right) * _BLOCK_BYTES, sums)


@inlined
def _multiply_tile(sources: Array, first: int, tile: Any, fetching: bool, out: int) -> None:
    """Add the lower triangle of blocks, a band at a time so that the band stays in cache.

    While `fetching`, each block also prefetches its share of the next tile's input.
    """
    width, count = len(sources), tile[2]
    blocks = -(-width // BLOCK)
    share = width * count // (blocks * (blocks + 1) // 2) + 1 if fetching else 0
    pace, column, row = share * LANES * 8 // count + 1, 0, 0
    for band in range(0, blocks, _BAND):
        for left in range(band, blocks):
            for right in range(band, min(band + _BAND, left + 1)):
                size = sources[column, 2]
                fetch = sources[column, 0] + first * sources[column, 1] + sources[column, 3]
                _multiply_block(
                    left, right, tile, width, (fetch + row * size, pace * size // 8), out
                )
                row += share
                if row >= count:
                    column, row = min(column + 1, width - 1), row - count


@inlined
def _bank(running: int, banked: int) -> None:
    """Move a running sum into its total, leaving behind what the total cannot hold (Kahan).

    Rounding in one long sum does not average out when values repeat, as flags and prices do: over
    a million rows it reaches a thousand units in the last place.
    """
    value, before = load(running), load(banked)
    after = before + value
    store(banked, after)
    store(running, value - (after - before))


@kernel
def accumulate(
    sources: Table,
    plan: Table,
    shifts: Floats,
    weights: Floats,
    rows: Indices,
    start: int,
    stop: int,
    numbers: Indices,
    tile: Matrix,
    summaries: Cube,
    products: Matrix,
) -> None:
    """Add rows `start` to `stop` (of `rows`, if any are given) to `summaries` and `products`.

    `sources` is from `tiles.describe`. Input is prefetched by `plan` as a tile loads or, if that
    is empty, as it is multiplied. `numbers` has room for a tile's row numbers, and `tile` starts
    with a column for the weights' roots. A column's summary is its running sum, minimum, maximum
    and banked sum; `products` are the running ones and the banked ones.
    """
    roots, pitch, has_squares = address_of(tile), tile.strides[0], False
    summary, running = address_of(summaries), address_of(products)
    for column in range(len(sources)):
        has_squares |= sources[column, 4] == 0
    fetching = len(plan) == 0 and len(rows) == 0
    for first in range(start, stop, len(numbers)):
        if first > start and first // len(numbers) % _TILES_BETWEEN_BANKINGS == 0:
            for at in range(summary, summary + 8 * summaries.size, 4 * WIDTH):
                _bank(at, at + 3 * WIDTH)
            for at in range(running, running + products.strides[0], WIDTH):
                _bank(at, at + products.strides[0])
        count = min(len(numbers), stop - first)
        padded = -(-count // LANES) * LANES
        gathered = len(rows) > 0 or count < padded
        new_roots = len(weights) > 0 or first == start or count < padded
        if gathered or new_roots or has_squares:
            # The padding repeats the last row, at a weight of zero.
            for row in range(padded):
                at = first + min(row, count - 1)
                numbers[row] = rows[np.uintp(at)] if len(rows) else at
        if new_roots:
            write_roots(weights, numbers, count, padded, roots)
        reading = first, gathered, plan
        load_tile(sources, shifts, numbers, reading, (roots, pitch, padded), summary)
        _multiply_tile(sources, first, (roots + pitch, pitch, padded), fetching, running)


@kernel
def unpack(products: Floats, out: Matrix) -> None:
    """Mirror a lower triangle of blocks into all but the first row and column of `out`."""
    width = len(out) - 1
    for band in range(0, width, 16):
        for i in range(band, width):
            for j in range(band, min(band + 16, i + 1)):
                block = (i // BLOCK) * (i // BLOCK + 1) // 2 + j // BLOCK
                value = products[(block * BLOCK + i % BLOCK) * BLOCK + j % BLOCK]
                out[i + 1, j + 1] = out[j + 1, i + 1] = value
