"""Rows times a matrix with a row for each coefficient, with no indicator column ever made."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy

import numpy as np

from leastwise.core.columns import unbuffered
from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.design.coding import Coding
from leastwise.design.effects import summed
from leastwise.design.rows import Rows

_CHUNK_CELLS = 1 << 16


class Projection:
    """x ↦ at_centre + (x − centre)·matrix, for x a row of the model's columns.

    Absorbed effects are taken from x, and those on the target are added in the shares `of_target`.
    """

    def __init__(
        self,
        coding: Coding,
        centre: Array,
        matrix: Array,
        at_centre: Array,
        of_target: Array | float = 0.0,
    ) -> None:
        self.coding, self._of_target = coding, np.broadcast_to(of_target, len(at_centre))
        self._by_level: list[Array] | None = None
        # Two spare columns of zeros: for the target's place, and for −1, a column left out.
        self.matrix = np.zeros((matrix.shape[1], len(matrix) + 2))
        self.matrix[:, 0], self.matrix[:, 1:-2] = at_centre, matrix[1:].T
        self.plain = self.matrix[:, coding.places[0]]
        self.centre = np.append(centre, [0.0, 0.0])[coding.places[0], None]
        self.centre[0] = 0

    def chunks(
        self, rows: Rows, window: slice = slice(None)
    ) -> Iterator[tuple[slice, Array, Array]]:
        """Runs of rows that fit in cache: each one's slice, numeric columns and image.

        Both arrays have one of our rows to a column.
        """
        width, places = rows.columns.width, self.places(rows, window)
        step = max(256, _CHUNK_CELLS // max(width, len(self.matrix)))
        first, stop, _ = window.indices(rows.columns.height)
        levels = [] if self.coding.effects is None else self.coding.effects.levels_of(rows)
        for start in range(first, stop, step):
            run = slice(start, min(start + step, stop))
            with unbuffered():
                tile, _ = rows.columns.tile(run)
                image = self.plain[:, :width] @ (tile - self.centre[:width])
                for column, place in places:
                    picked = self.matrix.take(place[start - first :][:step], axis=1)
                    image += picked * tile[column] if column else picked
                if levels:
                    image += summed(self._effects(), levels, run).T
            yield run, tile, image

    def _effects(self) -> list[Array]:
        """For each absorbed factor, what each level adds to the image."""
        assert self.coding.effects is not None
        if self._by_level is None:
            shares = np.vstack([-self.matrix[:, :-2].T, self._of_target])
            self._by_level = [factor.effects @ shares for factor in self.coding.effects.factors]
        return self._by_level

    def of(self, rows: Rows) -> Array:
        """The whole image, one row to a column."""
        parts = [image for _, _, image in self.chunks(rows)]
        return np.hstack([np.empty((len(self.matrix), 0)), *parts])

    def sums(self, rows: Rows, pulls: Array) -> Array:
        """A column of Σ pull × image for each row of `pulls`."""
        columns, size = rows.columns, self.matrix.shape[1]
        sums = np.zeros((len(self.matrix), len(pulls)))
        if self.coding.effects is not None:
            return sum((image @ pulls[:, run].T for run, _, image in self.chunks(rows)), sums)
        for start in range(0, columns.height, step := max(256, _CHUNK_CELLS // columns.width)):
            run = slice(start, start + step)
            sums += self.plain @ ((columns.tile(run)[0] - self.centre) @ pulls[:, run].T)
        for column, place in self.places(rows):
            at, terms = place % size, pulls * columns.column(column) if column else pulls
            sums += self.matrix @ np.array([np.bincount(at, each, size) for each in terms]).T
        return sums

    def turned(self, turn: Array) -> Projection:
        """This projection, and then the matrix `turn`."""
        turned = copy(self)
        turned.matrix, turned.plain = turn @ self.matrix, turn @ self.plain
        turned._of_target, turned._by_level = turn @ self._of_target, None
        return turned

    def places(self, rows: Rows, window: slice = slice(None)) -> list[tuple[int, Array]]:
        """For each numeric column of each factor part, the coefficient that each row meets."""
        levels = {
            name: self.coding.level_indices(name, keys.labels)[keys.codes[window]]
            for name, keys in rows.factors.items()
        }
        parts = zip(self.coding.design.layout.parts[1:], self.coding.places[1:], strict=True)
        return [
            (column, places[..., slot][tuple(levels[name] for name in part.factors)])
            for part, places in parts
            for slot, column in enumerate(part.columns)
        ]


def estimates(coding: Coding, solution: Solution, basis: bool = False) -> Projection:
    """To the estimate and, with `basis`, the row in the orthonormal basis after it."""
    matrix, at_centre = solution.coefficients[:, None], solution.centre_value[None]
    if basis:
        matrix = np.hstack([matrix, solution.factor])
        at_centre = np.append(at_centre, solution.centre_row)
    return Projection(coding, solution.centre, matrix, at_centre, np.arange(len(at_centre)) == 0)


def orthonormal(coding: Coding, solution: Solution) -> Projection:
    """To the row in the orthonormal basis."""
    return Projection(coding, solution.centre, solution.factor, solution.centre_row)


class Span:
    """The one rule for whether the data settle a combination of the coefficients.

    They do if it keeps every relation that held in all the fitted rows. Otherwise its value would
    depend on which of the columns that repeat each other was dropped.
    """

    def __init__(self, coding: Coding, solution: Solution, gram: Gram) -> None:
        relations = solution.relations
        self.image = Projection(coding, solution.centre, relations, solution.centre @ relations)
        self._relations = relations
        self._spreads = gram.spread_norms[:-1] / gram.norms[0]
        slack = 1e-6 * self._spreads + 16 * gram.noise[:-1] / gram.norms[0]
        self._tolerance = (slack @ np.abs(relations))[:, None]

    def settles(self, image: Array) -> Array:
        """For each column of `image`, that of a row or of a mean or difference of rows."""
        settled: Array = ~(np.abs(image) > self._tolerance).any(axis=0)
        return settled

    def settles_weights(self, weights: Array) -> Array:
        """For each row of weights on the coefficients. It is first scaled to the size of a row."""
        sizes = np.abs(weights / np.where(self._spreads > 0, self._spreads, 1)).max(axis=1)
        return self.settles((weights @ self._relations).T / np.where(sizes > 0, sizes, 1))

    def outside(self, rows: Rows) -> Array:
        """The rows whose estimates are not settled."""
        return ~self.settles(self.image.of(rows))
