"""Weighted sums of rows by key, such as clusters' scores, that keep only their non-zero terms.

They stay in the model's own columns, about the centre, until the pass is over. A key's sum is then
projected once, where otherwise each of its rows would be.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.coding import Coding
from leastwise.design.rows import Rows
from leastwise.passes.projection import Projection

_CHUNK_CELLS = 1 << 18
_LOOSE_ENTRIES = 1 << 21


class _Entries(NamedTuple):
    keys: Array
    places: Array
    values: Array


def _dense_places(coding: Coding) -> list[int]:
    """The numeric columns' places; and the others' too, if absorbed effects fill in their zeros."""
    numeric: list[int] = coding.places[0][:-1].tolist()
    others = set(range(len(coding.columns))).difference(numeric) if coding.effects else ()
    return numeric + sorted(others)


@dataclass(frozen=True, eq=False)
class KeyedSums:
    """`plain` has a row for each numeric predictor and a column for each key.

    The terms with a factor are lists of entries, in which a key and place may come again.
    """

    plain: Array
    entries: tuple[_Entries, ...]
    places: int

    @classmethod
    def of(cls, image: Projection, rows: Rows, keys: Array, count: int, pulls: Array) -> KeyedSums:
        """The sum of pull × row for each of `count` keys. `image` gives the centre and coding."""
        columns, keys = rows.columns, keys.astype(np.intp, copy=False)
        effects, places = image.coding.effects, _dense_places(image.coding)
        absorbed = [*zip(effects.factors, effects.levels_of(rows), strict=True)] if effects else []
        plain = np.zeros((len(places), count))
        plain[0] = np.bincount(keys, pulls, count)
        for index, place in enumerate(places[1:], 1):
            is_numeric = index < len(image.centre) - 1
            terms = (
                columns.column(index) - image.centre[index] if is_numeric else np.zeros(len(keys))
            )
            for factor, levels in absorbed if place > 0 else ():
                terms -= factor.by_column[place].take(levels)
            plain[index] = np.bincount(keys, np.multiply(terms, pulls, out=terms), count)
        entries = tuple(
            _Entries(keys, place, pulls * columns.column(column) if column else pulls)
            for column, place in image.places(rows)
        )
        return cls(plain, entries, image.matrix.shape[1])

    def plus(self, other: KeyedSums, keys: Array, count: int) -> KeyedSums:
        """The sums of both, where `keys` gives the other's keys among `count`, ours first."""
        plain = np.zeros((len(self.plain), count))
        plain[:, : self.plain.shape[1]] = self.plain
        for mine, theirs in zip(plain, other.plain, strict=True):
            mine[keys] += theirs
        moved = (each._replace(keys=keys[each.keys]) for each in other.entries)
        both = KeyedSums(plain, (*self.entries, *moved), self.places)
        sizes = [len(each.keys) for each in both.entries]
        if not sizes or sum(sizes[1:]) < max(sizes[0], _LOOSE_ENTRIES):
            return both
        summed = both.table().tocoo()
        return KeyedSums(plain, (_Entries(summed.row, summed.col, summed.data),), self.places)

    def images(self, image: Projection) -> Iterator[tuple[slice, Array]]:
        """Runs of keys, and their sums' images, one key to a column."""
        step, plain = (
            max(256, _CHUNK_CELLS // len(image.matrix)),
            image.matrix[:, _dense_places(image.coding)].T,
        )
        table, matrix = self.table() if self.entries else None, image.matrix.T.copy()
        for start in range(0, self.plain.shape[1], step):
            run = slice(start, start + step)
            sums = self.plain[:, run].T @ plain
            if table is not None:
                sums += table[run] @ matrix
            yield run, sums.T

    def table(self) -> Any:
        """The terms with a factor, as a sparse matrix with a row for each key."""
        from scipy.sparse import csr_array

        keys, places, values = map(np.concatenate, zip(*self.entries, strict=True))
        # A place of −1, for a column left out, is the last, which is zeros.
        return csr_array((values, (keys, places % self.places)), (self.plain.shape[1], self.places))
