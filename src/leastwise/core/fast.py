"""The fast kernel: float64 cross-products of shifted columns, at the speed of memory.

Shifting each column to near its middle keeps the products' rounding small beside the column's
spread. The shift is undone in double-double, so nothing more is lost.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.compiled.products import BLOCK, accumulate, unpack
from leastwise.core.compiled.simd import LANES
from leastwise.core.compiled.sums import add_outers
from leastwise.core.compiled.tiles import aligned, as_floats, describe, fetch_plan, is_readable
from leastwise.core.dd import DD, Array
from leastwise.core.threads import ordered_map, thread_count

_NO_WEIGHTS, _NO_ROWS, _NO_PLAN = np.empty(0), np.empty(0, np.intp), np.empty((0, 2), np.intp)
_WIDE = 24
# Short spans even out the threads' loads, but each has a matrix to fill and add.
_SPAN_CELLS = 1 << 23
_SPAN_ROWS_PER_COLUMN = 400
_CONVERTED_CELLS = 1 << 17
_THREADED_CELLS = 200_000


@dataclass
class _Shifted:
    """Sums over some rows of the shifted columns. `products` is a triangle of blocks."""

    products: Array
    sums: Array
    low: Array
    high: Array

    def absorb(self, other: "_Shifted") -> "_Shifted":
        self.products += other.products
        self.sums += other.sums
        self.low, self.high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return self


def _tile_rows(width: int) -> int:
    return 128 if width < 32 else 256 if width < 400 else 384


class _Accumulator:
    """One thread's scratch space and running sums."""

    def __init__(self, shifts: Array) -> None:
        self.shifts, width = shifts, len(shifts)
        blocks = -(-width // BLOCK)
        self.numbers = np.empty(_tile_rows(width), np.intp)
        # The extra cache line keeps the columns of a tile out of each other's cache sets.
        self.tile = aligned(1 + blocks * BLOCK, len(self.numbers) + 8)
        self.summaries = aligned(width, 4, LANES)
        self.summaries[:, 1], self.summaries[:, 2] = np.inf, -np.inf
        self.products = aligned(2, blocks * (blocks + 1) // 2 * BLOCK * BLOCK)

    def add(self, sources: Array, weights: Array, rows: Array, span: range) -> None:
        scratch = self.numbers, self.tile, self.summaries, self.products
        # Memory is read during the longer job: loading a narrow tile, or multiplying a wide one.
        is_narrow = len(sources) < _WIDE and not len(rows)
        plan = fetch_plan(sources, len(self.numbers)) if is_narrow else _NO_PLAN
        accumulate(sources, plan, self.shifts, weights, rows, span.start, span.stop, *scratch)

    def result(self) -> _Shifted:
        running, low, high, banked = self.summaries.swapaxes(0, 1)
        products = np.add(self.products[0], self.products[1], out=self.products[0])
        return _Shifted(products, (running + banked).sum(axis=1), low.min(axis=1), high.max(axis=1))


def plus_outers(matrix: DD, lefts: DD, rights: DD) -> None:
    """Add left·rightᵀ for each row of `lefts` and `rights`, in place and in double-double."""
    add_outers(
        matrix.hi, matrix.lo, np.array([lefts.hi, lefts.lo]), np.array([rights.hi, rights.lo])
    )


def unshift(matrix: DD, shifts: Array) -> None:
    """Σw(d + s)(d + s)ᵀ = Σw·ddᵀ + s·hᵀ + h·sᵀ, where h = Σw·d + s·Σw/2. The ones' s is 0."""
    half = matrix[0] + matrix[0, :1] * (shifts / 2)
    pair = DD(np.array([shifts, half.hi]), np.array([np.zeros_like(shifts), half.lo]))
    plus_outers(matrix, pair, pair[::-1])


def _shifts(columns: Columns, rows: Array | None) -> Array:
    """The median of a few rows."""
    count = columns.height if rows is None else len(rows)
    picks = np.arange(31) * (count - 1) // 30
    sample = columns.tile(picks if rows is None else rows[picks])[0][1:]
    return np.sort(sample, axis=1)[:, 15].copy()


def _spans(count: int, width: int) -> list[range]:
    """Fixed runs of rows, a few for each thread."""
    threads = 1 if count * width < _THREADED_CELLS else thread_count()
    most = max(_SPAN_CELLS // width, min(_SPAN_ROWS_PER_COLUMN * width, 1 << 16))
    pieces = threads * -(-count // (threads * most))
    size = -(-count // (pieces * 512)) * 512
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def cross_products(
    columns: Columns, weights: Array | None, rows: Array | None, total_weight: float
) -> tuple[DD, Array, Array, Array]:
    """ZᵀWZ for Z = [1, columns] over `rows`, and each column's minimum, maximum and roughness."""
    count, width = columns.height if rows is None else len(rows), columns.width - 1
    shifts, in_place = _shifts(columns, rows), all(is_readable(p) for p in columns.panels)
    sources = describe(columns.panels, _tile_rows(width), rows is not None) if in_place else None

    def over_span(span: range) -> _Shifted:
        sums = _Accumulator(shifts)
        with np.errstate(all="ignore"):
            if sources is None:
                _add_converted(sums, columns, weights, rows, span)
            else:
                given = _NO_WEIGHTS if weights is None else weights
                sums.add(sources, given, _NO_ROWS if rows is None else rows, span)
            return sums.result()

    shifted = reduce(_Shifted.absorb, ordered_map(over_span, _spans(count, width)))
    matrix = DD(np.zeros((width + 1, width + 1)))
    unpack(shifted.products, matrix.hi)
    roughness = matrix.hi.diagonal().copy()
    matrix.hi[0] = matrix.hi[:, 0] = np.append(total_weight, shifted.sums)
    unshift(matrix, np.append(0.0, shifts))
    return matrix, np.append(1.0, shifted.low), np.append(1.0, shifted.high), roughness


def _add_converted(
    sums: _Accumulator, columns: Columns, weights: Array | None, rows: Array | None, span: range
) -> None:
    """The kernel reads only floats, so other types are converted, a few rows at a time."""
    step = max(1024, _CONVERTED_CELLS // columns.width)
    for start in span[::step]:
        run = slice(start, min(start + step, span.stop))
        part = columns.take(picked := run if rows is None else rows[run])
        panels = as_floats(part.panels)
        sources = describe(panels, len(sums.numbers))
        given = _NO_WEIGHTS if weights is None else weights[picked]
        sums.add(sources, given, _NO_ROWS, range(part.height))
