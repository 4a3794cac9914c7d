"""The search for the best plane, a pass at a time: sample, narrow to a band, solve, and check."""

from __future__ import annotations

from dataclasses import replace
from math import inf, sqrt

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.quantile.points import Axes, Plane, Points, check_loss, lengths
from leastwise.core.quantile.sieve import Band, Sieve, Sifted, offsets
from leastwise.core.quantile.simplex import solve_directly

#: A band reaches this many standard errors to each side of a sample's plane.
_MARGIN = 4
_HELD_CELLS = 1 << 22
_FEW_ROWS = 5_000


def sample_size(rows: int, terms: int) -> int:
    """The size at which a sample and its band are about equal. It is all the rows if they are few.

    Memory bounds it, and then the band is narrowed over several passes.
    """
    least = 9 * _MARGIN**2 * terms
    if rows <= max(_FEW_ROWS, 3 * least):
        return rows
    return max(
        least, min(int((_MARGIN * sqrt(terms) * rows) ** (2 / 3)), _HELD_CELLS // terms // 2)
    )


class Search:
    """Put every row through `sieve`, and `advance` with the result, until there is an `answer`."""

    def __init__(
        self,
        axes: Axes,
        quantile: float,
        rows: int,
        start: Array,
        weight: float = 0,
        seed: int = 1,
    ) -> None:
        """Give the total `weight` if the mean squared length is the number of terms."""
        self.axes, self.quantile, self.rows, self.start = axes, quantile, rows, start
        size = sample_size(rows, len(start))
        self.sieve, length = Sieve(axes, size, seed), sqrt(len(start))
        if weight and size < rows:
            self.sieve = replace(self.sieve, floor=weight * length / size, ceiling=2 * length)
        self.capacity, self.margin = min(3 * self.sieve.capacity, rows // 2), _MARGIN
        self.answer: Plane | None = None
        #: The check loss of the last plane that was solved for exactly.
        self.loss = inf
        self._first: tuple[Plane, Array] | None = None

    def advance(self, sifted: Sifted) -> None:
        sieve = self.sieve
        if sieve.tried and not sifted.wrong:
            self.answer = sieve.tried[-1]
        elif not sifted.threshold:
            self._try(sifted.problem())
        elif sieve.floor and len(sifted.near) < sieve.capacity / 2:
            self.sieve = replace(sieve, floor=0.0, ceiling=inf)  # A few rows have most of the mass.
        elif sieve.tried and self._first:
            self.capacity, self.margin = 2 * self.capacity, 2 * self.margin
            self._narrow(*self._first)
        else:
            plane = self._solve(sifted.problem())
            found = offsets(plane, sifted.near, lengths(self.axes.coordinates(sifted.near)))
            self._first = self._first or (plane, found)
            self._narrow(plane, found)

    def _solve(self, points: Points) -> Plane:
        start = self.sieve.band.plane.coefficients if self.sieve.band else self.start
        return solve_held(points, self.axes, self.quantile, start, self.sieve.seed * 64)

    def _try(self, points: Points) -> None:
        plane, band = self._solve(points), self.sieve.band
        self.loss = check_loss(plane.residuals(points), points.weights, self.quantile)
        # A plane that stays inside the band everywhere needs no pass to check it.
        if band is None or self._moved(band, plane) <= min(-band.low, band.high):
            self.answer = plane
        self.sieve = replace(self.sieve, tried=(*self.sieve.tried, plane))

    def _moved(self, band: Band, plane: Plane) -> float:
        return self.axes.distance(plane.coefficients, band.plane.coefficients)

    def _narrow(self, plane: Plane, found: Array) -> None:
        """Aim the next pass at the rows nearest to a sample's plane, given the sample's offsets."""
        count = int(self.margin * sqrt(len(self.start) * len(found)) / 2)
        low, high = (_reach(side[side > 0], count) for side in (-found, found))
        capacity = self.capacity if 2 * count < len(found) / 2 else self.rows
        self.sieve = Sieve(self.axes, capacity, self.sieve.seed + 1, Band(plane, -low, high))


def _reach(distances: Array, count: int) -> float:
    return float(np.partition(distances, count)[count]) if count < len(distances) else inf


def solve_held(points: Points, axes: Axes, quantile: float, start: Array, seed: int = 1) -> Plane:
    """The best plane for rows in memory. The same search is the quickest way there too."""
    search = Search(axes, quantile, len(points), start, seed=seed)
    sizes = lengths(axes.coordinates(points))
    while search.answer is None:
        if (sieve := search.sieve).capacity > 0.75 * len(points):
            return solve_directly(points, axes, quantile, start)
        search.advance(sieve.merge([sieve(points, sizes)]))
    return search.answer
