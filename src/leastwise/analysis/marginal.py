"""Type III hypotheses: a term's effect, averaged equally over the levels that it interacts with.

That is what its coefficients would be under sum coding, so the answer holds under any coding.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.coding import Coding
from leastwise.design.expressions import Deviation
from leastwise.design.layout import Piece
from leastwise.design.terms import categories


class Marginal:
    def __init__(self, coding: Coding) -> None:
        self.coding, self.columns = coding, coding.term_columns()
        each = enumerate(map(categories, coding.design.terms))
        self._categories = {index: {*names} for index, names in each if names}

    def others(self, index: int) -> list[int]:
        """The terms with further categories that bear on this one's average.

        Any that lacks a category of which this term has only differences cancels out.
        """
        design, numbers = self.coding.design, self._numbers
        own, contrasted = {*categories(design.terms[index])}, {*design.contrasted(index)}
        return [
            other
            for other, theirs in self._categories.items()
            if contrasted <= theirs
            and not theirs <= own
            and np.isin(numbers[self.columns[other]], numbers[self.columns[index]]).any()
        ]

    def weights(self, index: int, others: Sequence[int]) -> Array:
        """A row for each column of the term `index`."""
        design, own = self.coding.design, self.columns[index]
        tested = {name: self._tested(index, name) for name in categories(design.terms[index])}
        weights = np.zeros((len(own), len(self.coding.columns)))
        for other in (index, *others):
            theirs = self.columns[other]
            block = np.equal.outer(self._numbers[own], self._numbers[theirs]).astype(float)
            for name in categories(design.terms[other]):
                coded = self._coded(theirs, name)
                block *= tested[name] @ coded.T if name in tested else coded.mean(axis=1)
            weights[:, theirs] = block
        return weights

    def _tested(self, index: int, name: str) -> Array:
        """Each column's level, less the levels' mean if the term only has their differences."""
        chosen = (self._coded(self.columns[index], name) > 0).astype(float)
        is_contrasted = name in self.coding.design.contrasted(index)
        tested: Array = chosen - is_contrasted / chosen.shape[1]
        return tested

    def _coded(self, positions: Sequence[int], name: str) -> Array:
        """What each of these columns makes of each level of a category."""
        keys = [level.key for level in self.coding.levels[name]]
        coded = np.zeros((len(positions), len(keys)))
        for row, position in zip(coded, positions, strict=True):
            row[dict(self.coding.columns[position].levels)[name]] = 1
            for expression, _ in self._pieces[position]:
                if isinstance(expression, Deviation) and expression.column == name:
                    row[keys.index(expression.omitted)] = -1
        return coded

    @cached_property
    def _pieces(self) -> dict[int, Sequence[Piece]]:
        layout = self.coding.design.layout
        return {
            position: layout.monomials[column]
            for part, places in zip(layout.parts, self.coding.places, strict=True)
            for slot, column in enumerate(part.columns)
            for position in places[..., slot].ravel().tolist()
        }

    @cached_property
    def _numbers(self) -> Array:
        """For each column, a number that it shares with those that differ only in their levels."""
        seen: dict[frozenset[Piece], int] = {}
        products = (
            frozenset(piece for piece in self._pieces[at] if not isinstance(piece[0], Deviation))
            for at in range(len(self.coding.columns))
        )
        return np.array([seen.setdefault(each, len(seen)) for each in products])
