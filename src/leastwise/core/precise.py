"""The precise kernel: cross-products to about 32 digits, from float64 BLAS.

Normal equations lose κ² digits, so the products must carry twice the usual number. Ozaki's scheme
cuts each column into slices of a few bits on a common grid; products of slices, and their sums,
are then exact in float64, and only the last, tiny remainder is rounded.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add

import numpy as np

from leastwise.core.columns import COMPILED_FROM_CELLS, Columns, unbuffered
from leastwise.core.dd import DD, Array, two_product
from leastwise.core.threads import ordered_map

# 2 × 19 bits of product and 14 of row count leave one bit for adding slices of equal weight.
_BITS = 19
_MOST_ROWS = 1 << 14
_CACHED_CELLS = 32_000
_SPAN_CELLS = 1 << 20


def cut(values: Array, residues: Array | None, bound: Array, out: Array | None = None) -> Array:
    """Three slices below `bound`, and the rest, as (first, rest, third, second, third + rest).

    That order makes neighbours of the pieces that are multiplied together.
    """
    pieces = np.empty((5, *values.shape)) if out is None else out
    first, rest, third, second, past_second = pieces
    # Adding this pushes the unwanted bits off the end of a float64.
    pivot = np.ldexp(1.5, np.frexp(bound)[1] + 52 - _BITS)
    for piece, left in ((first, rest), (second, past_second), (third, rest)):
        # A residue is too small to show in the first two slices.
        whole = values + residues if residues is not None and piece is third else values
        np.subtract(np.add(whole, pivot, out=piece), pivot, out=piece)
        values = np.subtract(values, piece, out=left)
        pivot = pivot * 2.0**-_BITS
    if residues is not None:
        rest += residues
        past_second += residues
    return pieces


def _bounds(values: Array) -> Array:
    bounds: Array = np.abs(values).max(axis=1, keepdims=True)
    return bounds


def _levels(a: Array, a_low: Array | None, b: Array, b_low: Array | None) -> Array:
    """Four matrices that add up to a·bᵀ; all but the last, smallest one are exact."""
    a0, a_rest, a2, a1, a_past1 = cut(a, a_low, _bounds(a))
    b0, b_rest, b2, b1, b_past1 = cut(b, b_low, _bounds(b)).mT
    tail = a0 @ b_rest + a1 @ b_past1 + a_past1 @ (b1 + b_past1) + a_rest @ b0
    return np.array([a0 @ b0, a0 @ b1 + a1 @ b0, a0 @ b2 + a1 @ b1 + a2 @ b0, tail])


def _symmetric_levels(values: Array, residues: Array | None, bound: Array) -> Array:
    """The same for a·aᵀ, where a's first row is ones, in two calls to BLAS and half the work."""
    width, height = len(values) - 1, values.shape[1]
    stack = np.empty((1 + 5 * width, height))
    stack[0] = 1
    low = None if residues is None else residues[1:]
    cut(values[1:], low, bound[1:, None], stack[1:].reshape(5, width, height))
    leading, trailing = stack[: 1 + width] @ stack[: 1 + 4 * width].T, stack[1 + 3 * width :]
    small = trailing @ trailing.T
    halves = np.zeros((4, 1 + width, 1 + width))
    halves[0] = leading[:, : 1 + width] / 2
    halves[1:, :, 1:] = leading[:, 1 + width :].reshape(1 + width, 3, width).swapaxes(0, 1)
    halves[1, 1:, 1:] += small[:width, width:] + small[width:, width:] / 2
    halves[2, 1:, 1:] += small[:width, :width] / 2
    levels: Array = halves + halves.mT
    return levels


def _added(levels: Iterator[Array]) -> DD:
    """The sum of all the matrices, a batch at a time since each addition has a fixed cost."""
    total: list[DD] = []
    waiting: list[Array] = []
    for matrices in levels:
        waiting.append(matrices)
        if len(waiting) * matrices.size > _CACHED_CELLS:
            total = [reduce(add, total, DD(np.concatenate(waiting)).sum())]
            waiting = []
    return reduce(add, total + ([DD(np.concatenate(waiting)).sum()] if waiting else []))


def product(a: DD, b: DD) -> DD:
    """a·bᵀ, to 32 digits of (the largest in a's row) × (the largest in b's row)."""
    runs = [np.s_[:, at : at + _MOST_ROWS] for at in range(0, a.shape[1], _MOST_ROWS)]
    return _added(_levels(a.hi[run], a.lo[run], b.hi[run], b.lo[run]) for run in runs)


def total(terms: Sequence[DD]) -> DD:
    """The sum of arrays of one shape."""
    if terms[0].hi.size < COMPILED_FROM_CELLS:
        with np.errstate(all="ignore"):
            return reduce(add, terms)
    from leastwise.core import bulk

    return bulk.total(terms)


def weighted(values: Array, residues: Array | None, weights: Array) -> DD:
    """Values times weights, exactly; the usual root of the weight would round."""
    return two_product(values, weights) if residues is None else DD(values, residues) * weights


def cross_products(columns: Columns, weights: Array | None) -> tuple[DD, Array, Array]:
    """ZᵀWZ for Z = [1, columns], and each column's minimum and maximum."""
    if columns.is_bulky:
        from leastwise.core import bulk
        from leastwise.core.compiled import machine

        if machine.FUSES or columns.is_sparse:
            return bulk.cross_products(columns, weights)
    step = max(_CACHED_CELLS // columns.width, min(4096, 512 + 8 * columns.width))
    span = step * max(1, _SPAN_CELLS // (step * columns.width))

    def over_span(start: int) -> tuple[DD, Array, Array]:
        lows, highs = [], []

        def levels() -> Iterator[Array]:
            for at in range(start, min(start + span, columns.height), step):
                values, residues = columns.tile(slice(at, at + step))
                lows.append(values.min(axis=1))
                highs.append(values.max(axis=1))
                if weights is None:
                    yield _symmetric_levels(values, residues, np.maximum(-lows[-1], highs[-1]))
                else:
                    left = weighted(values, residues, weights[at : at + step])
                    yield _levels(left.hi, left.lo, values, residues)

        with unbuffered():
            return _added(levels()), reduce(np.minimum, lows), reduce(np.maximum, highs)

    spans = ordered_map(over_span, range(0, columns.height, span))
    return reduce(lambda a, b: (a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2])), spans)
