"""The fast kernel: float64 cross-products of shifted columns, at the speed of memory.

Shifting each column to near its middle keeps the products' rounding small beside the column's
spread. The shift is undone in double-double, so nothing more is lost.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.compiled import BLOCK, accumulate
from leastwise.core.dd import DD, Array
from leastwise.core.simd import LANES
from leastwise.core.threads import ordered_map, thread_count

_NO_WEIGHTS, _NO_ROWS = np.empty(0), np.empty(0, np.intp)
_READABLE = (np.dtype(np.float64), np.dtype(np.float32))
_BLAS_WIDTH = 160
_BLAS_TILE_CELLS = 1 << 20
_CONVERTED_CELLS = 1 << 17
# Bounds the wait after Ctrl-C.
_MOST_SPAN_ROWS = 1 << 21


@dataclass(frozen=True)
class _Shifted:
    """Sums over some rows of the shifted columns, without the column of ones."""

    products: Array
    sums: Array
    low: Array
    high: Array

    def merged(self, other: "_Shifted") -> "_Shifted":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return _Shifted(self.products + other.products, self.sums + other.sums, low, high)


def _aligned(*shape: int) -> Array:
    """Zeros that start on a cache line."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + size].reshape(shape)


def _sources(panels: list[Array], tile_rows: int) -> Array:
    """Each column's address, stride and item size, and how far on the next tile's data lies."""
    described = []
    for panel in panels:
        (stride, across), size, address = panel.strides, panel.itemsize, panel.ctypes.data
        # In a row-major matrix the columns share out the next tile's bytes between them.
        share = (tile_rows - 1) * size if across == size < stride else 0
        described += [
            (address + column * across, stride, size, tile_rows * stride + column * share)
            for column in range(panel.shape[1])
        ]
    return np.array(described, np.intp)


class _Accumulator:
    """One thread's scratch space and running sums."""

    def __init__(self, shifts: Array) -> None:
        self.shifts, width = shifts, len(shifts)
        self.by_blas = width >= _BLAS_WIDTH
        self.tile_rows = 128 if self.by_blas or width < 40 else 256
        self.batch_rows = max(1024, _BLAS_TILE_CELLS // width // 128 * 128)
        blocks = -(-width // BLOCK)
        # The extra cache line keeps the columns of a tile out of each other's cache sets.
        pitch = (self.batch_rows if self.by_blas else self.tile_rows) + 8
        self.tile = _aligned(1 + blocks * BLOCK, pitch)
        self.summaries = _aligned(width, 4, LANES)
        self.summaries[:, 1], self.summaries[:, 2] = np.inf, -np.inf
        shape = (2, blocks * (blocks + 1) // 2, BLOCK, BLOCK, LANES)
        self.products = np.zeros((width, width)) if self.by_blas else _aligned(*shape)

    def add(self, sources: Array, weights: Array, rows: Array, start: int, stop: int) -> None:
        step = self.batch_rows if self.by_blas else stop - start
        for first in range(start, stop, step):
            last = min(first + step, stop)
            accumulate(
                sources, self.shifts, weights, rows, first, last,
                self.tile.ctypes.data, self.tile_rows, self.tile.strides[0],
                self.summaries.ctypes.data, 0 if self.by_blas else self.products.ctypes.data,
            )  # fmt: skip
            if self.by_blas:
                filled = self.tile[1 : 1 + len(self.shifts), : last - first]
                self.products += filled @ filled.T

    def result(self) -> _Shifted:
        products, width = self.products, len(self.shifts)
        if not self.by_blas:
            blocks = -(-width // BLOCK)
            sums = (products[0] + products[1]).sum(axis=-1)
            left, right = np.nonzero(np.tri(blocks, dtype=bool))
            square = np.empty((blocks, BLOCK, blocks, BLOCK))
            square[left, :, right], square[right, :, left] = sums, sums.mT
            products = square.reshape(blocks * BLOCK, -1)[:width, :width]
        running, low, high, banked = self.summaries.transpose(1, 0, 2)
        totals = (running + banked).sum(axis=1)
        return _Shifted(products, totals, low.min(axis=1), high.max(axis=1))


def _unshifted(shifted: _Shifted, shifts: Array, total_weight: DD) -> DD:
    """Σw(d + s)(d + s)ᵀ = Σw·ddᵀ + s·hᵀ + h·sᵀ, where h = Σw·d + s·Σw/2."""
    width = len(shifts)
    raw = DD(np.empty((width + 1, width + 1)))
    raw.hi[1:, 1:] = shifted.products
    half_shift = total_weight * (shifts / 2)
    half = DD(shifted.sums) + half_shift
    raw[0, 0] = total_weight
    raw[0, 1:] = raw[1:, 0] = half + half_shift
    if shifts.any():
        for start in range(0, width, step := max(1, 16_000 // width)):
            rows, onward = np.s_[start : start + step, None], np.s_[start:]
            band = np.s_[start + 1 : start + 1 + step], np.s_[start + 1 :]
            raw[band] = raw[band] + (half[onward] * shifts[rows] + half[rows] * shifts[onward])
            raw[band[::-1]] = raw[band].apply(np.transpose)
    return raw


def _shifts(columns: Columns, rows: Array | None) -> Array:
    """The median of a few rows, or zero for a column that lies about zero already."""
    count = columns.height if rows is None else len(rows)
    picks = np.arange(31) * (count - 1) // 30
    sample = np.sort(columns.tile(picks if rows is None else rows[picks])[0][1:], axis=1)
    return np.where((sample[:, 3] < 0) & (sample[:, -4] > 0), 0.0, sample[:, 15])


def cross_products(
    columns: Columns, weights: Array | None, rows: Array | None
) -> tuple[DD, Array, Array, Array]:
    """ZᵀWZ for Z = [1, columns] over `rows`, and each column's minimum, maximum and roughness."""
    count = columns.height if rows is None else len(rows)
    shifts = _shifts(columns, rows)
    in_place = all(panel.dtype in _READABLE for panel in columns.panels)
    all_weights = _NO_WEIGHTS if weights is None else weights

    def over_span(span: range) -> _Shifted:
        sums = _Accumulator(shifts)
        with np.errstate(all="ignore"):
            if in_place:
                sources = _sources(columns.panels, sums.tile_rows)
                chosen = _NO_ROWS if rows is None else rows
                sums.add(sources, all_weights, chosen, span.start, span.stop)
                return sums.result()
            for start in span[:: (step := max(1024, _CONVERTED_CELLS // columns.width))]:
                run = slice(start, min(start + step, span.stop))
                part = columns.take(picked := run if rows is None else rows[run])
                panels = [panel.astype(np.float64, copy=False) for panel in part.panels]
                part_weights = _NO_WEIGHTS if weights is None else weights[picked]
                sums.add(_sources(panels, sums.tile_rows), part_weights, _NO_ROWS, 0, part.height)
            return sums.result()

    # Past a thousand columns a matrix for each thread is too much memory; BLAS has its own threads.
    threads = 1 if columns.width > 1024 or count * columns.width < 200_000 else thread_count()
    pieces = threads * -(-count // (threads * _MOST_SPAN_ROWS))
    size = -(-count // pieces // 256) * 256 if count >= 256 * pieces else count
    spans = [range(start, min(start + size, count)) for start in range(0, count, size)]
    shifted = reduce(_Shifted.merged, ordered_map(over_span, spans))
    total = count if weights is None else (weights if rows is None else weights[rows]).sum()
    raw = _unshifted(shifted, shifts, DD(np.array(float(total))))
    low, high = np.append(1.0, shifted.low), np.append(1.0, shifted.high)
    # BLAS's running sums are not compensated, so on values that repeat they round more.
    roughness = shifted.products.diagonal() * (4 if len(shifts) >= _BLAS_WIDTH else 1)
    return raw, low, high, np.append(0.0, roughness)
