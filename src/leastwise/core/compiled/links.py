"""Walks over a sparse table of pairs, given as the three arrays of a compressed row matrix."""

from typing import Annotated, Any

import numpy as np

from leastwise.core.compiled.arguments import ArrayKind, Floats, Indices
from leastwise.core.compiled.kernel import inlined, kernel
from leastwise.core.compiled.simd import LANES, WIDTH, load, multiply_add, splat, store
from leastwise.core.dd import Array

Columns = Annotated[Array, ArrayKind(np.int32, 1)]


@inlined
def _root(parents: Indices, node: Any) -> Any:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def link_columns(starts: Indices, columns: Columns, parents: Indices) -> int:
    """Count the sets of columns that rows link together, by union-find.

    `parents` starts as a range and, if there are several sets, ends as each column's root.
    """
    count = len(parents)
    for row in range(len(starts) - 1):
        first = _root(parents, np.intp(columns[starts[row]]))
        for at in range(starts[row] + 1, starts[row + 1]):
            other = _root(parents, np.intp(columns[at]))
            if other != first:
                parents[other] = first
                count -= 1
        if count == 1:
            return count
    for node in range(len(parents)):
        parents[node] = _root(parents, node)
    return count


@kernel
def through_rows(
    starts: Indices,
    columns: Columns,
    links: Floats,
    totals: Floats,
    given: int,
    out: int,
    width: int,
) -> None:
    """Add Cᵀ·diag(1/totals)·C·V to `out`, reading C once. V and `out` are given by address.

    Each has a row for each of C's columns, of `width` numbers, a whole number of vectors.
    """
    for lane in range(0, width // LANES * WIDTH, WIDTH):
        for row in range(len(totals)):
            mean = splat(0.0)
            for at in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                value = load(given + lane + 8 * width * np.intp(columns[at]))
                mean = multiply_add(splat(links[at]), value, mean)
            mean = mean * splat(1 / totals[row])
            for at in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                address = out + lane + 8 * width * np.intp(columns[at])
                store(address, multiply_add(splat(links[at]), mean, load(address)))
