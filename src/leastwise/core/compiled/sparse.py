"""The products of sparse rows in double-double, at a cost of only their non-zero pairs."""

import numpy as np

from leastwise.core.compiled.arguments import Floats, Indices, Matrix, StridedMatrix
from leastwise.core.compiled.exact import place_of
from leastwise.core.compiled.kernel import inlined, kernel
from leastwise.core.compiled.simd import prefetch
from leastwise.core.compiled.sums import plus, times
from leastwise.core.compiled.tiles import address_of
from leastwise.core.dd import Array


@inlined
def _fetch_pairs(indices: Array, start: int, stop: int, products: int) -> None:
    """A short row's pairs lie all over the triangle, and each would wait for memory in turn."""
    for i in range(start, stop if stop - start < 16 else start):
        for j in range(start, i):
            high, low = place_of(indices[np.uintp(i)] + 1, indices[np.uintp(j)] + 1)
            prefetch(products + 8 * np.intp(high))
            prefetch(products + 8 * np.intp(low))


@kernel
def accumulate_sparse(
    starts: Indices,
    indices: Indices,
    entries: Floats,
    dense: StridedMatrix,
    weights: Floats,
    places: Indices,
    values: Floats,
    summaries: Matrix,
    products: Floats,
) -> None:
    """Add the rows [1, a CSR matrix with sorted indices, `dense`] to `exact`'s triangle of blocks.

    `places` and `values` have room for a row. A summary is a minimum, a maximum and a count.
    """
    first_dense = len(summaries) - dense.shape[1]
    places[0], values[0] = 0, 1.0
    for row in range(len(dense)):
        if row + 2 < len(starts):
            _fetch_pairs(indices, starts[row + 1], starts[row + 2], address_of(products))
        count = 1
        for at in range(starts[row], starts[row + 1]):
            places[count], values[count] = indices[np.uintp(at)] + 1, entries[np.uintp(at)]
            count += 1
        for column in range(dense.shape[1]):
            places[count], values[count] = first_dense + column, dense[row, column]
            count += 1
        weight = weights[row] if len(weights) else 1.0
        for i in range(count):
            place, value = places[i], values[i]
            summary = summaries[np.uintp(place)]
            summary[0], summary[1] = min(summary[0], value), max(summary[1], value)
            summary[2] += 1
            left, left_low = times(value, 0.0, weight, 0.0)
            for j in range(i + 1):
                more, more_low = times(left, left_low, values[j], 0.0)
                high, low = place_of(place, places[j])
                products[high], products[low] = plus(products[high], products[low], more, more_low)
