"""The loops that Numba compiles. Importing this costs about half a second, so small fits do not.

Addresses and strides are in bytes. A *tile* is a run of rows, shifted and copied so that each
column is contiguous and the whole stays in cache while its products are taken.
"""

import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from leastwise.core.dd import Array
from leastwise.core.simd import (
    LANES,
    fused,
    greatest,
    inlined,
    least,
    load,
    load32,
    load32_one,
    load32_spaced,
    load_one,
    load_spaced,
    multiply_add,
    prefetch,
    splat,
    square_root,
    store,
    store_one,
)

BLOCK = 4
_WIDTH = 8 * LANES
_TILES_BETWEEN_BANKINGS = 16

_FLOATS = numba.types.Array(numba.float64, 1, "C", readonly=True)
_INDICES = numba.types.Array(numba.intp, 1, "C", readonly=True)


def _kernel(*arguments: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Compile now, for these types alone, or load what an earlier run compiled."""

    def compile_or_load(function: Callable[..., None]) -> Any:
        options = {"nogil": True, "error_model": "numpy"}
        try:
            kernel = numba.njit(cache=True, **options)(function)
        except RuntimeError:
            # Neither the package's folder nor the user's cache may be written to.
            kernel = numba.njit(**options)(function)
        with numba.core.event.install_listener("numba:compile", _Announcer()):
            kernel.compile(arguments)
        kernel.disable_compile()
        return kernel

    return compile_or_load


class _Announcer(numba.core.event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, event: object) -> None:
        if not _Announcer.said and sys.stderr is not None and sys.stderr.isatty():
            print("Compiling Leastwise's kernels, once. This takes a few seconds.", file=sys.stderr)
        _Announcer.said = True

    def on_end(self, event: object) -> None:
        pass


@inlined
def _shift_column(
    source: int, stride: int, size: int, ahead: int, shift: float, roots: int, out: int,
    count: int, summary: int,
) -> None:  # fmt: skip
    """Write (x − shift)·√w to `out`, and update the column's sum, minimum and maximum."""
    origin, total = splat(shift), splat(0.0)
    low, high = load(summary + _WIDTH), load(summary + 2 * _WIDTH)
    for row in range(0, count, LANES):
        prefetch(ahead + row * size)
        at = source + row * stride
        if size == 8:
            values = load(at) if stride == 8 else load_spaced(at, stride)
        else:
            values = load32(at) if stride == 4 else load32_spaced(at, stride)
        low, high = least(low, values), greatest(high, values)
        root = load(roots + 8 * row)
        shifted = (values - origin) * root
        total = multiply_add(shifted, root, total)
        store(out + 8 * row, shifted)
    store(summary, load(summary) + total)
    store(summary + _WIDTH, low)
    store(summary + 2 * _WIDTH, high)


@inlined
def _add_row(left: Any, right: Any, sums: Any) -> Any:
    return (
        multiply_add(left, right[0], sums[0]),
        multiply_add(left, right[1], sums[1]),
        multiply_add(left, right[2], sums[2]),
        multiply_add(left, right[3], sums[3]),
    )


@inlined
def _store_row(out: int, sums: Any) -> None:
    store(out, load(out) + sums[0])
    store(out + _WIDTH, load(out + _WIDTH) + sums[1])
    store(out + 2 * _WIDTH, load(out + 2 * _WIDTH) + sums[2])
    store(out + 3 * _WIDTH, load(out + 3 * _WIDTH) + sums[3])


@inlined
def _multiply_block(left: int, right: int, pitch: int, count: int, out: int) -> None:
    """Add the sixteen products of four tile columns with four others, held in registers."""
    zero = splat(0.0)
    first = second = third = fourth = (zero, zero, zero, zero)
    for offset in range(0, 8 * count, _WIDTH):
        at = right + offset
        others = load(at), load(at + pitch), load(at + 2 * pitch), load(at + 3 * pitch)
        at = left + offset
        first = _add_row(load(at), others, first)
        second = _add_row(load(at + pitch), others, second)
        third = _add_row(load(at + 2 * pitch), others, third)
        fourth = _add_row(load(at + 3 * pitch), others, fourth)
    _store_row(out, first)
    _store_row(out + 4 * _WIDTH, second)
    _store_row(out + 8 * _WIDTH, third)
    _store_row(out + 12 * _WIDTH, fourth)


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


@_kernel(numba.intp[:, ::1], _FLOATS, _FLOATS, _INDICES, *[numba.intp] * 7)
def accumulate(
    sources: Array, shifts: Array, weights: Array, rows: Array, start: int, stop: int,
    tile: int, tile_rows: int, pitch: int, summaries: int, products: int,
) -> None:  # fmt: skip
    """Add rows `start` to `stop` (of `rows`, if any are given) to `summaries` and `products`.

    A row of `sources` is a column's address, stride, item size and where to prefetch. The tile
    starts with one column for the weights' roots. With no `products`, tiles are laid end to end
    for BLAS to multiply. A column's summary is its running sum, minimum, maximum and banked sum;
    the banked products follow the running ones.
    """
    width = len(sources)
    blocks = -(-width // BLOCK)
    product_bytes = blocks * (blocks + 1) // 2 * BLOCK * BLOCK * _WIDTH if products else 0
    for first in range(start, stop, tile_rows):
        if first // tile_rows % _TILES_BETWEEN_BANKINGS == 0:
            for summary in range(summaries, summaries + 4 * _WIDTH * width, 4 * _WIDTH):
                _bank(summary, summary + 3 * _WIDTH)
            for running in range(products, products + product_bytes, _WIDTH):
                _bank(running, running + product_bytes)
        count = min(tile_rows, stop - first)
        padded = -(-count // LANES) * LANES
        gathered = len(rows) > 0 or count < padded
        if len(weights) or first == start or count < padded or not products:
            for row in range(count):
                at = rows[first + row] if len(rows) else first + row
                store_one(tile + 8 * row, weights[at] if len(weights) else 1.0)
            for row in range(count, padded):
                store_one(tile + 8 * row, 0.0)
            for row in range(0, padded, LANES):
                store(tile + 8 * row, square_root(load(tile + 8 * row)))
        for column in range(width):
            address, stride, size = sources[column, 0], sources[column, 1], sources[column, 2]
            out = tile + (column + 1) * pitch
            source = address + first * stride
            ahead = source + sources[column, 3]
            if gathered:
                # The padding repeats the last row, at a weight of zero.
                for row in range(padded):
                    at = first + min(row, count - 1)
                    at = address + (rows[at] if len(rows) else at) * stride
                    store_one(out + 8 * row, load_one(at) if size == 8 else load32_one(at))
                source, stride, size, ahead = out, 8, 8, out
            summary = summaries + 4 * _WIDTH * column
            _shift_column(source, stride, size, ahead, shifts[column], tile, out, padded, summary)
        if not products:
            tile += 8 * tile_rows
            continue
        out = products
        for left in range(1, width + 1, BLOCK):
            for right in range(1, left + 1, BLOCK):
                _multiply_block(tile + left * pitch, tile + right * pitch, pitch, padded, out)
                out += BLOCK * BLOCK * _WIDTH


@_kernel(_FLOATS, _FLOATS, _FLOATS, _INDICES, numba.float64[:, ::1])
def add_by_key(left: Array, right: Array, weights: Array, keys: Array, sums: Array) -> None:
    """Add left × right × weight to `sums[key]`, in double-double. An empty factor is ones."""
    for row in range(len(keys)):
        high, low = (right[row] if len(right) else 1.0), 0.0
        if len(left):
            high, low = high * left[row], fused(high, left[row], -high * left[row])
        if len(weights):
            weight = weights[row]
            high, low = high * weight, fused(high, weight, -high * weight) + low * weight
        key = np.uintp(keys[row])
        before = sums[key, 0]
        total = before + high
        added = total - before
        low += sums[key, 1] + ((before - (total - added)) + (high - added))
        sums[key, 0] = total + low
        sums[key, 1] = low - (sums[key, 0] - total)
