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
    copy32_square,
    copy_square,
    add_totals,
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
_BLOCK_BYTES = 8 * BLOCK * BLOCK
_BAND = 32
_WIDTH = 8 * LANES
_TILES_BETWEEN_BANKINGS = 16

_FLOATS = numba.types.Array(numba.float64, 1, "C", readonly=True)
_INDICES = numba.types.Array(numba.intp, 1, "C", readonly=True)
_TABLE, _MATRIX, _CUBE = numba.intp[:, ::1], numba.float64[:, ::1], numba.float64[:, :, ::1]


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
def _shift_column(source: Any, ahead: Any, shift: float, tile: Any, summary: int) -> None:
    """Write (x − shift)·√w into the tile, and update the column's sum, minimum and maximum."""
    (address, stride, size), (fetch, step), (roots, out, count) = source, ahead, tile
    origin, total = splat(shift), splat(0.0)
    low, high = load(summary + _WIDTH), load(summary + 2 * _WIDTH)
    for row in range(0, count, LANES):
        prefetch(fetch + row * step)
        at = address + row * stride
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
def _block_sums(left: int, right: int, pitch: int, count: int, ahead: Any) -> Any:
    """The sixteen products of four tile columns with four others, summed in registers."""
    zero, (fetch, step) = splat(0.0), ahead
    first = second = third = fourth = (zero, zero, zero, zero)
    for offset in range(0, 8 * count, _WIDTH):
        prefetch(fetch)
        fetch += step
        at = right + offset
        others = load(at), load(at + pitch), load(at + 2 * pitch), load(at + 3 * pitch)
        at = left + offset
        first = _add_row(load(at), others, first)
        second = _add_row(load(at + pitch), others, second)
        third = _add_row(load(at + 2 * pitch), others, third)
        fourth = _add_row(load(at + 3 * pitch), others, fourth)
    return first, second, third, fourth


@inlined
def _multiply_block(left: int, right: int, tile: Any, width: int, ahead: Any, out: int) -> None:
    """On the diagonal and at the edge some sums go unused, and the compiler then leaves them out."""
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


@inlined
def _write_roots(weights: Array, numbers: Array, count: int, padded: int, out: int) -> None:
    for row in range(padded):
        weight = weights[np.uintp(numbers[row])] if len(weights) else 1.0
        store_one(out + 8 * row, weight if row < count else 0.0)
    for row in range(0, padded, LANES):
        store(out + 8 * row, square_root(load(out + 8 * row)))


@inlined
def _copy_columns(
    address: int, stride: int, size: int, numbers: int, count: int, out: int, pitch: int
) -> None:
    """Copy a vector's width of neighbouring columns out of a row-major matrix."""
    for offset in range(0, 8 * count, _WIDTH):
        if size == 8:
            copy_square(address, stride, numbers + offset, out + offset, pitch)
        else:
            copy32_square(address, stride, numbers + offset, out + offset, pitch)


@inlined
def _load_tile(
    sources: Array, shifts: Array, numbers: Array, rows: Any, tile: Any, summaries: int
) -> None:
    (first, gathered, fetching), (roots, pitch, count) = rows, tile
    for column in range(len(sources)):
        address, stride, size = sources[column, 0], sources[column, 1], sources[column, 2]
        out, place = roots + (column + 1) * pitch, sources[column, 4]
        ahead = (address + first * stride + sources[column, 3], size) if fetching else (out, 0)
        if place == 0:
            _copy_columns(address, stride, size, numbers.ctypes.data, count, out, pitch)
        elif place < 0 and gathered:
            for row in range(count):
                at = address + numbers[row] * stride
                store_one(out + 8 * row, load_one(at) if size == 8 else load32_one(at))
        source = (out, 8, 8) if place >= 0 or gathered else (address + first * stride, stride, size)
        summary = summaries + 4 * _WIDTH * column
        _shift_column(source, ahead, shifts[column], (roots, out, count), summary)


@_kernel(
    _TABLE,
    _FLOATS,
    _FLOATS,
    _INDICES,
    numba.intp,
    numba.intp,
    numba.intp[::1],
    _MATRIX,
    _CUBE,
    _MATRIX,
)
def accumulate(
    sources: Array,
    shifts: Array,
    weights: Array,
    rows: Array,
    start: int,
    stop: int,
    numbers: Array,
    tile: Array,
    summaries: Array,
    products: Array,
) -> None:
    """Add rows `start` to `stop` (of `rows`, if any are given) to `summaries` and `products`.

    A row of `sources` is a column's address, stride, item size, where to prefetch, and its place
    among a vector's width of neighbours (or −1). `numbers` has room for a tile's row numbers, and
    `tile` starts with a column for the weights' roots. A column's summary is its running sum,
    minimum, maximum and banked sum; `products` are the running ones and the banked ones.
    """
    roots, pitch, has_squares = np.intp(tile.ctypes.data), tile.strides[0], False
    summary, running = np.intp(summaries.ctypes.data), np.intp(products.ctypes.data)
    for column in range(len(sources)):
        has_squares |= sources[column, 4] == 0
    # Memory is read during whichever takes longer: loading a narrow tile, or multiplying a wide one.
    is_wide = len(sources) >= 28
    for first in range(start, stop, len(numbers)):
        if first > start and first // len(numbers) % _TILES_BETWEEN_BANKINGS == 0:
            for at in range(summary, summary + 8 * summaries.size, 4 * _WIDTH):
                _bank(at, at + 3 * _WIDTH)
            for at in range(running, running + products.strides[0], _WIDTH):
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
            _write_roots(weights, numbers, count, padded, roots)
        reading = first, gathered, not (is_wide or gathered)
        _load_tile(sources, shifts, numbers, reading, (roots, pitch, padded), summary)
        _multiply_tile(
            sources, first, (roots + pitch, pitch, padded), is_wide and not gathered, running
        )


@_kernel(_FLOATS, _MATRIX)
def unpack(products: Array, out: Array) -> None:
    """Mirror a lower triangle of blocks into all but the first row and column of `out`."""
    width = len(out) - 1
    for band in range(0, width, 16):
        for i in range(band, width):
            for j in range(band, min(band + 16, i + 1)):
                block = (i // BLOCK) * (i // BLOCK + 1) // 2 + j // BLOCK
                value = products[(block * BLOCK + i % BLOCK) * BLOCK + j % BLOCK]
                out[i + 1, j + 1] = out[j + 1, i + 1] = value


@inlined
def _plus(high: float, low: float, more_high: float, more_low: float) -> tuple[float, float]:
    """The sum of two double-doubles."""
    total = high + more_high
    added = total - high
    error = (high - (total - added)) + (more_high - added) + (low + more_low)
    return total + error, error - ((total + error) - total)


@inlined
def _times(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    return a * b, fused(a, b, -a * b) + (a * b_low + a_low * b)


@_kernel(_MATRIX, _MATRIX, _CUBE, _CUBE)
def add_outers(high: Array, low: Array, lefts: Array, rights: Array) -> None:
    """Add outer products to a double-double matrix. The factors are (high or low, which, entry)."""
    for i in range(len(high)):
        for k in range(lefts.shape[1]):
            left, left_low = lefts[0, k, i], lefts[1, k, i]
            for j in range(high.shape[1]):
                more, more_low = _times(left, left_low, rights[0, k, j], rights[1, k, j])
                high[i, j], low[i, j] = _plus(high[i, j], low[i, j], more, more_low)


@_kernel(_FLOATS, _FLOATS, _FLOATS, _INDICES, _MATRIX)
def add_by_key(left: Array, right: Array, weights: Array, keys: Array, sums: Array) -> None:
    """Add left × right × weight to `sums[key]`, in double-double. An empty factor is ones."""
    for row in range(len(keys)):
        high, low = (right[row] if len(right) else 1.0), 0.0
        if len(left):
            high, low = _times(high, low, left[row], 0.0)
        if len(weights):
            high, low = _times(high, low, weights[row], 0.0)
        key = np.uintp(keys[row])
        sums[key, 0], sums[key, 1] = _plus(sums[key, 0], sums[key, 1], high, low)
