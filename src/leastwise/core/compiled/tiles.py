"""Loading a *tile*: a run of rows that fits in cache, copied so that each column is contiguous."""

from itertools import chain, count, cycle, islice, repeat
from math import prod
from typing import Any

import numpy as np

from leastwise.core.compiled.kernel import inlined
from leastwise.core.compiled.simd import (
    LANES,
    WIDTH,
    copy32_square,
    copy_square,
    greatest,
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
from leastwise.core.dd import Array


def describe(panels: list[Array], tile_rows: int, gathering: bool = False) -> Array:
    """A row for each column: its address, stride and item size, how far on the next tile's bytes
    lie, and its place among a vector's width of neighbours that are copied together (or −1)."""
    described: list[tuple[int, ...]] = []
    for panel in panels:
        (stride, across), size, address = panel.strides, panel.itemsize, panel.ctypes.data
        # In a row-major matrix the columns share out the next tile's bytes between them.
        share = (tile_rows - 1) * size if across == size < stride else 0
        width = panel.shape[1]
        in_squares = width // LANES * LANES if share and (gathering or width >= 32) else 0
        places = chain(islice(cycle(range(LANES)), in_squares), repeat(-1, width - in_squares))
        ahead = count(tile_rows * stride, share)
        described += zip(count(address, across), repeat(stride), repeat(size), ahead, places)
    return np.fromiter(chain.from_iterable(described), np.intp).reshape(-1, 5)


def fetch_plan(sources: Array, tile_rows: int) -> Array:
    """What to prefetch as each vector of a tile is read: an address, and its advance for each row.

    Contiguous columns take turns, two tiles ahead: a burst from each can take twice as long.
    """
    address, stride, size, ahead, _ = sources.T
    plan = np.empty((tile_rows // LANES, len(sources), 2), np.intp)
    plan[..., 0] = address + ahead + np.arange(0, tile_rows, LANES)[:, None] * size
    plan[..., 1] = stride
    if (stride == size).all():
        plan[..., 0] += ahead
        return plan.reshape(-1, 2)
    return plan.swapaxes(0, 1).reshape(-1, 2)


def is_readable(panel: Array) -> bool:
    return panel.dtype in (np.dtype(np.float64), np.dtype(np.float32))


def as_floats(panels: list[Array]) -> list[Array]:
    return [panel if is_readable(panel) else panel.astype(np.float64) for panel in panels]


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line."""
    spare = np.zeros(prod(shape) + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + prod(shape)].reshape(shape)


@inlined
def address_of(array: Array) -> Any:
    return np.intp(array.ctypes.data)


@inlined
def read(address: int, stride: int, size: int) -> Any:
    """A vector's worth of one column."""
    if size == 8:
        return load(address) if stride == 8 else load_spaced(address, stride)
    return load32(address) if stride == 4 else load32_spaced(address, stride)


@inlined
def _shift_column(source: Any, ahead: Any, shift: float, tile: Any, summary: int) -> None:
    """Write (x − shift)·√w into the tile, and update the column's sum, minimum and maximum."""
    (address, stride, size), (plan, step, first), (roots, out, count) = source, ahead, tile
    origin, total = splat(shift), splat(0.0)
    low, high = load(summary + WIDTH), load(summary + 2 * WIDTH)
    for row in range(0, count, LANES):
        if len(plan):
            prefetch(plan[np.uintp(step), 0] + first * plan[np.uintp(step), 1])
            step += 1
        values = read(address + row * stride, stride, size)
        low, high = least(low, values), greatest(high, values)
        root = load(roots + 8 * row)
        shifted = (values - origin) * root
        total = multiply_add(shifted, root, total)
        store(out + 8 * row, shifted)
    store(summary, load(summary) + total)
    store(summary + WIDTH, low)
    store(summary + 2 * WIDTH, high)


@inlined
def write_roots(weights: Array, numbers: Array, count: int, padded: int, out: int) -> None:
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
    for offset in range(0, 8 * count, WIDTH):
        if size == 8:
            copy_square(address, stride, numbers + offset, out + offset, pitch)
        else:
            copy32_square(address, stride, numbers + offset, out + offset, pitch)


@inlined
def load_tile(
    sources: Array, shifts: Array, numbers: Array, rows: Any, tile: Any, summaries: int
) -> None:
    """`gathered` rows are found by their `numbers`; the others follow on from `first`."""
    (first, gathered, plan), (roots, pitch, count) = rows, tile
    for column in range(len(sources)):
        address, stride, size = sources[column, 0], sources[column, 1], sources[column, 2]
        out, place = roots + (column + 1) * pitch, sources[column, 4]
        ahead = plan, column * count // LANES, first
        if place == 0:
            _copy_columns(address, stride, size, numbers.ctypes.data, count, out, pitch)
        elif place < 0 and gathered:
            for row in range(count):
                at = address + numbers[row] * stride
                store_one(out + 8 * row, load_one(at) if size == 8 else load32_one(at))
        source = (out, 8, 8) if place >= 0 or gathered else (address + first * stride, stride, size)
        summary = summaries + 4 * WIDTH * column
        _shift_column(source, ahead, shifts[column], (roots, out, count), summary)


@inlined
def add_row(left: Any, right: Any, sums: Any) -> Any:
    """Four sums, each plus `left` times its own vector."""
    return (
        multiply_add(left, right[0], sums[0]),
        multiply_add(left, right[1], sums[1]),
        multiply_add(left, right[2], sums[2]),
        multiply_add(left, right[3], sums[3]),
    )
