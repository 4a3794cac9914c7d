"""Sums in double-double, where a fused multiply-add makes a product exact in two operations."""

from typing import Any

import numpy as np

from leastwise.core.compiled.arguments import Cube, Floats, Indices, Matrix
from leastwise.core.compiled.kernel import inlined, kernel
from leastwise.core.compiled.simd import (
    LANES,
    WIDTH,
    copy_square,
    fused,
    fused_vectors,
    load,
    load_one,
    splat,
    store,
)
from leastwise.core.compiled.tiles import address_of


@inlined
def plus(high: Any, low: Any, more_high: Any, more_low: Any) -> tuple[Any, Any]:
    """The sum of two double-doubles, or of two vectors of them."""
    total = high + more_high
    added = total - high
    error = (high - (total - added)) + (more_high - added) + (low + more_low)
    return total + error, error - ((total + error) - total)


@inlined
def times(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    return a * b, fused(a, b, -a * b) + (a * b_low + a_low * b)


@kernel
def add_into(high: Floats, low: Floats, more_high: Floats, more_low: Floats) -> None:
    for i in range(len(high)):
        high[i], low[i] = plus(high[i], low[i], more_high[i], more_low[i])


@kernel
def add_rows(high: Matrix, low: Matrix, factors: Floats, out: Matrix) -> None:
    """Add each row of a double-double matrix, times its factor, to `out`'s highs and lows."""
    for i in range(len(high)):
        factor = factors[i]
        for j in range(high.shape[1]):
            more, more_low = times(high[i, j], low[i, j], factor, 0.0)
            out[0, j], out[1, j] = plus(out[0, j], out[1, j], more, more_low)


@kernel
def add_outers(high: Matrix, low: Matrix, lefts: Cube, rights: Cube) -> None:
    """Add outer products to a double-double matrix. The factors are (high or low, which, entry)."""
    for i in range(len(high)):
        for k in range(lefts.shape[1]):
            left, left_low = lefts[0, k, i], lefts[1, k, i]
            for j in range(high.shape[1]):
                more, more_low = times(left, left_low, rights[0, k, j], rights[1, k, j])
                high[i, j], low[i, j] = plus(high[i, j], low[i, j], more, more_low)


@kernel
def add_by_key(left: Floats, right: Floats, weights: Floats, keys: Indices, sums: Matrix) -> None:
    """Add left × right × weight to `sums[key]`, in double-double. Empty ones are 1."""
    for row in range(len(keys)):
        high, low = right[row], 0.0
        if len(left):
            high, low = times(high, low, left[row], 0.0)
        if len(weights):
            high, low = times(high, low, weights[row], 0.0)
        key = np.uintp(keys[row])
        sums[key, 0], sums[key, 1] = plus(sums[key, 0], sums[key, 1], high, low)


@kernel
def add_rows_by_key(
    left: Floats, rights: Indices, weights: Floats, keys: Indices, square: Matrix, sums: Cube
) -> None:
    """`add_by_key` for a vector's width of columns at once, whose addresses are `rights`.

    `square` is scratch, and `sums` is shaped (key, high or low, column).
    """
    scratch, out, is_scaled = address_of(square), address_of(sums), len(left) + len(weights) > 0
    for first in range(0, len(keys), LANES):
        count = min(LANES, len(keys) - first)
        if count == LANES:
            copy_square(8 * first, 1, address_of(rights), scratch, WIDTH)
        else:
            for row, column in np.ndindex(count, LANES):
                square[row, column] = load_one(rights[column] + 8 * (first + row))
        for row in range(count):
            more, more_low, at = load(scratch + WIDTH * row), splat(0.0), np.uintp(first + row)
            if is_scaled:
                weight = weights[at] if len(weights) else 1.0
                factor, rest = times(left[at] if len(left) else 1.0, 0.0, weight, 0.0)
                values, more = more, more * splat(factor)
                error = fused_vectors(values, splat(factor), more_low - more)
                more_low = error + values * splat(rest)
            cell = out + 2 * WIDTH * keys[at]
            high, low = plus(load(cell), load(cell + WIDTH), more, more_low)
            store(cell, high)
            store(cell + WIDTH, low)
