"""The levels of several factors, and how often each pair of levels meets in a row.

With D the factors' indicator columns, this is DᵀWD, held sparsely.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.threads import ordered_map

#: A SciPy compressed row array. One factor alone needs none, and then SciPy is not imported.
Sparse = Any

_COMPILED_FROM_PAIRS = 20_000


@dataclass(frozen=True, eq=False)
class Network:
    """`totals` has each level's weight, by factor, and `pairs[i, j]` each pair's, for i < j."""

    totals: Sequence[Array]
    pairs: Mapping[tuple[int, int], Sparse]

    @staticmethod
    def of_rows(codes: Sequence[Array], sizes: Sequence[int], weights: Array | None) -> Network:
        def table(pair: tuple[int, int]) -> Sparse:
            i, j = pair
            return _sparse(codes[i], codes[j], weights, (sizes[i], sizes[j]))

        totals = [
            np.bincount(each, weights, size).astype(np.float64)
            for each, size in zip(codes, sizes, strict=True)
        ]
        pairs = list(combinations(range(len(sizes)), 2))
        return Network(totals, dict(zip(pairs, ordered_map(table, pairs), strict=True)))

    @property
    def sizes(self) -> list[int]:
        return [len(each) for each in self.totals]

    def table(self, i: int, j: int) -> Sparse:
        """With i's levels as rows, for any two factors."""
        if i == j:
            levels = np.arange(self.sizes[i])
            return _sparse(levels, levels, self.totals[i], (len(levels), len(levels)))
        return self.pairs[i, j] if i < j else self.pairs[j, i].T.tocsr()

    def widened(self, places: Sequence[Array], sizes: Sequence[int]) -> Network:
        """With each factor's levels at `places` among more."""
        totals = [
            np.bincount(place, each, size)
            for place, each, size in zip(places, self.totals, sizes, strict=True)
        ]
        pairs = {
            (i, j): _sparse(places[i][t.row], places[j][t.col], t.data, (sizes[i], sizes[j]))
            for (i, j), t in ((pair, table.tocoo()) for pair, table in self.pairs.items())
        }
        return Network(totals, pairs)

    def __add__(self, other: Network) -> Network:
        totals = [a + b for a, b in zip(self.totals, other.totals, strict=True)]
        return Network(totals, {pair: t + other.pairs[pair] for pair, t in self.pairs.items()})

    def is_nested(self, inner: int, outer: int) -> bool:
        """Whether each level of `inner` meets only one of `outer`."""
        pair = min(inner, outer), max(inner, outer)
        return inner == outer or bool(self.pairs[pair].nnz == self.sizes[inner])

    def islands(self, i: int, j: int) -> tuple[Array, Array] | None:
        """The sets of levels that no row links to each other: a number for each of i's levels and
        j's, i < j. None if all are linked."""
        from leastwise.core.compiled.links import link_columns as link

        table = self.pairs[i, j]
        run = link if table.nnz > _COMPILED_FROM_PAIRS else link.interpreted
        starts, columns = table.indptr.astype(np.intp), table.indices.astype(np.int32, copy=False)
        if run(starts, columns, roots := np.arange(table.shape[1])) == 1:
            return None
        numbers = np.unique(roots, return_inverse=True)[1]
        return numbers[columns[starts[:-1]]], numbers

    def singletons(self, factors: int) -> Array:
        """Of a network of counts: the levels of each row that is alone in one, a row to a column.

        Only the first `factors` make a row alone, and removing one can leave another so. The sum of
        a level's partners' numbers is its one partner once it has a single row, so no row is kept.
        """
        removed = [np.empty((len(self.totals), 0), np.int64)]
        counts = [each.astype(np.int64) for each in self.totals]
        alone = [np.flatnonzero(each == 1) for each in counts[:factors]]
        if not any(map(len, alone)):
            return removed[0]
        everyone = range(len(counts))
        partners = [
            [self.table(i, j).astype(np.int64) @ np.arange(self.sizes[j]) for j in everyone]
            if len(counts) > 1
            else [np.arange(self.sizes[i])]
            for i in range(factors)
        ]
        while any(map(len, alone)):
            for factor in range(factors):
                levels = np.unique(alone[factor][counts[factor][alone[factor]] == 1])
                rows, alone[factor] = [sums[levels] for sums in partners[factor]], levels[:0]
                removed.append(np.array(rows))
                for i in everyone:
                    np.subtract.at(counts[i], rows[i], 1)
                for i in range(factors):
                    for j in everyone:
                        np.subtract.at(partners[i][j], rows[i], rows[j])
                    alone[i] = np.append(alone[i], rows[i][counts[i][rows[i]] == 1])
        return np.hstack(removed)

    def emptied(self, removed: Array, factors: Sequence[int]) -> int:
        """Of a network of counts: the levels of a factor, or cells of two, that lose every row."""
        if not removed.size:
            return 0
        cells, lost = np.unique(removed[list(factors)], axis=1, return_counts=True)
        rows = self.totals[factors[0]] if len(factors) == 1 else self.table(*factors)
        return int(np.count_nonzero(rows[tuple(cells)] == lost))


def _sparse(rows: Array, columns: Array, values: Array | None, shape: tuple[int, int]) -> Sparse:
    """The sum of the values, or of ones, in each cell."""
    from scipy.sparse import csr_array

    values = np.ones(len(rows)) if values is None else values
    return csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape)
