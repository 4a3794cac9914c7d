"""The precise kernel: cross-products to about 32 digits, from float64 BLAS.

Normal equations lose κ² digits, so the products must carry twice the usual number. Ozaki's scheme
cuts each column into slices of a few bits on a common grid; products of slices, and their sums,
are then exact in float64, and only the last, tiny remainder is rounded.
"""

from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import DD, Array, two_product
from leastwise.core.threads import ordered_map

# 2 × 20 bits of product and 12 of row count leave one bit for adding slices of equal weight.
_BITS = 20
_MOST_ROWS = 4096
_CACHED_CELLS = 24_000
_SPAN_CELLS = 1 << 20


def cut(
    values: Array, residues: Array | None, bound: Array, bits: int, count: int
) -> tuple[list[Array], list[Array]]:
    """`count` slices of `bits` bits each below `bound`, and the remainder after each."""
    # Adding this pushes the unwanted bits off the end of a float64.
    pivot = np.ldexp(1.5, np.frexp(bound)[1] + 52 - bits)
    slices, remainders = [], []
    remainder = values
    for _ in range(count):
        piece = remainder + pivot
        piece -= pivot
        values = values - piece
        remainder = values if residues is None else values + residues
        slices.append(piece)
        remainders.append(remainder)
        pivot = pivot * 2.0**-bits
    return slices, remainders


def _levels(a: Array, a_low: Array | None, b: Array, b_low: Array | None) -> list[Array]:
    """Four matrices that add up to a·bᵀ; all but the last, smallest one are exact."""
    (a0, a1, a2), (_, a_past1, a_past2) = cut(a, a_low, _bounds(a), _BITS, 3)
    if b is a:
        first, second = a0 @ a1.T, a0 @ a2.T
        tail = a0 @ a_past2.T + (a1 + 0.5 * a_past1) @ a_past1.T
        return [a0 @ a0.T, first + first.T, second + second.T + a1 @ a1.T, tail + tail.T]
    (b0, b1, b2), (b_past0, b_past1, b_past2) = cut(b, b_low, _bounds(b), _BITS, 3)
    return [
        a0 @ b0.T,
        a0 @ b1.T + a1 @ b0.T,
        a0 @ b2.T + a1 @ b1.T + a2 @ b0.T,
        a0 @ b_past2.T + a1 @ b_past1.T + a_past1 @ b_past0.T + a_past2 @ b0.T,
    ]


def _bounds(values: Array) -> Array:
    bounds: Array = np.abs(values).max(axis=1, keepdims=True)
    return bounds


def _added(levels: Iterator[list[Array]]) -> DD:
    """The sum of all the matrices, a batch at a time since each addition has a fixed cost."""
    total: list[DD] = []
    waiting: list[Array] = []
    for matrices in levels:
        waiting += matrices
        if len(waiting) * matrices[0].size > _CACHED_CELLS:
            total = [reduce(add, total, DD(np.array(waiting)).sum())]
            waiting = []
    return reduce(add, total + ([DD(np.array(waiting)).sum()] if waiting else []))


def product(a: DD, b: DD) -> DD:
    """a·bᵀ, to 32 digits of (the largest in a's row) × (the largest in b's row)."""
    runs = [np.s_[:, at : at + _MOST_ROWS] for at in range(0, a.shape[1], _MOST_ROWS)]
    return _added(_levels(a.hi[run], a.lo[run], b.hi[run], b.lo[run]) for run in runs)


def weighted(values: Array, residues: Array | None, weights: Array) -> DD:
    """Values times weights, exactly; the usual root of the weight would round."""
    return two_product(values, weights) if residues is None else DD(values, residues) * weights


def cross_products(columns: Columns, weights: Array | None) -> tuple[DD, Array, Array]:
    """ZᵀWZ for Z = [1, columns], and each column's minimum and maximum."""
    step = min(_MOST_ROWS, max(_CACHED_CELLS // columns.width, 512 + 8 * columns.width))
    span = step * max(1, _SPAN_CELLS // (step * columns.width))

    def over_span(start: int) -> tuple[DD, Array, Array]:
        lows, highs = [], []

        def levels() -> Iterator[list[Array]]:
            for at in range(start, min(start + span, columns.height), step):
                values, residues = columns.tile(slice(at, at + step))
                lows.append(values.min(axis=1))
                highs.append(values.max(axis=1))
                if weights is None:
                    yield _levels(values, residues, values, residues)
                else:
                    left = weighted(values, residues, weights[at : at + step])
                    yield _levels(left.hi, left.lo, values, residues)

        # Infinity and NaN are caught from the result.
        with np.errstate(all="ignore"):
            return _added(levels()), reduce(np.minimum, lows), reduce(np.maximum, highs)

    spans = ordered_map(over_span, range(0, columns.height, span))
    return reduce(lambda a, b: (a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2])), spans)
