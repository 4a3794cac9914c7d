"""The search for the best plane, a pass at a time: sample, narrow to a band, solve, and check."""

from __future__ import annotations

from dataclasses import replace
from math import inf, sqrt

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.quantile.points import Axes, Plane, Points, check_loss, joined, lengths
from leastwise.core.quantile.sieve import Band, Sieve, Sifted, offsets
from leastwise.core.quantile.simplex import solve_directly

#: A band reaches this many standard errors to each side of a sample's plane.
_MARGIN = 4
_HELD_CELLS = 1 << 22
_FEW_ROWS = 5_000
_MOST_GUESSES = 3
#: In memory a sample, its band and the sifting cost about this many samples solved directly.
_LEAST_SAVING = 3.5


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
        self._sample: tuple[Plane, Points] | None = None
        self._guesses_left = _MOST_GUESSES

    def advance(self, sifted: Sifted) -> None:
        sieve = self.sieve
        if sieve.tried and not sifted.wrong:
            self.answer = sieve.tried[-1]
        elif not sifted.threshold:
            self._try(sifted)
        elif sieve.floor and len(sifted.near) < sieve.capacity / 2:
            self.sieve = replace(sieve, floor=0.0, ceiling=inf)  # A few rows have most of the mass.
        elif sieve.tried and self._sample:
            self.capacity, self.margin = 2 * self.capacity, 2 * self.margin
            self._narrow(*self._sample)
        else:
            plane = self._solve(points := sifted.problem())
            self._sample = self._sample or (plane, points)
            self._narrow(plane, sifted.near)

    def _solve(self, points: Points) -> Plane:
        start = self.sieve.bands[-1].plane.coefficients if self.sieve.bands else self.start
        return solve_held(points, self.axes, self.quantile, start, self.sieve.seed * 64)

    def _narrow(self, plane: Plane, sample: Points) -> None:
        band = self._band(plane, sample)
        capacity = self.rows if band.low == -band.high == -inf else self.capacity
        self.sieve = Sieve(self.axes, capacity, self.sieve.seed + 1, (band,))

    def _band(self, plane: Plane, sample: Points) -> Band:
        """Around a plane that is as uncertain as the sample's. It is all the rows, if half are."""
        found = offsets(plane, sample, lengths(self.axes.coordinates(sample)))
        count = int(self.margin * sqrt(len(self.start) * len(found)) / 2)
        if count > len(found) / 4:
            return Band(plane, -inf, inf)
        return Band(plane, -_reach(-found[found < 0], count), _reach(found[found > 0], count))

    def _try(self, sifted: Sifted) -> None:
        plane, sieve = self._solve(points := sifted.problem()), self.sieve
        self.loss = check_loss(plane.residuals(points), points.weights, self.quantile)
        self.sieve = replace(sieve, tried=(*sieve.tried, plane))
        if not self._sample or any(self._stays_in(band, plane) for band in sieve.bands):
            self.answer = plane
        elif self._guesses_left and self.sieve.sides(sample := self._sample[1])[1]:
            # The sample shows that it is wrong, so the next pass is better spent elsewhere.
            self._guesses_left -= 1
            guess = self._solve(_with_far_rows(sifted, sample, sieve, self.quantile))
            self.sieve = Sieve(
                self.axes, sieve.capacity, sieve.seed, (*sieve.bands, self._band(guess, sample))
            )

    def _stays_in(self, band: Band, plane: Plane) -> bool:
        """At every row, in which case no pass is needed to check it."""
        moved = self.axes.distance(plane.coefficients, band.plane.coefficients)
        return moved <= min(-band.low, band.high)


def _with_far_rows(sifted: Sifted, sample: Points, sieve: Sieve, quantile: float) -> Points:
    """The rows that were kept, a sample of the others, and a high row for what that sample misses.

    The loss then has its exact slope inside the band, and about its true shape outside. With tied
    targets a small error in a sample moves its plane by a whole step, which a band cannot span.
    """
    sides, _ = sieve.sides(sample)
    below, above = sifted.sums[:, :-3] - (sides * sample.weights) @ sample.terms.T
    terms, plane = above - (1 - quantile) / quantile * below, sieve.bands[0].plane
    furthest = np.abs(offsets(plane, sample, lengths(sieve.axes.coordinates(sample)))).max()
    height = plane.coefficients @ terms + 2 * furthest * np.linalg.norm(sieve.axes.matrix @ terms)
    high = Points(np.append(terms, [height, 0.5])[:, None], np.ones(1))
    return joined([sifted.near, sample.take(np.flatnonzero(sides.any(axis=0))), high])


def _reach(distances: Array, count: int) -> float:
    return float(np.partition(distances, count)[count]) if count < len(distances) else inf


def solve_held(points: Points, axes: Axes, quantile: float, start: Array, seed: int = 1) -> Plane:
    """The best plane for rows in memory. The same search is the quickest way there too."""
    search = Search(axes, quantile, len(points), start, seed=seed)
    if search.sieve.capacity < len(points) / _LEAST_SAVING:
        sizes = lengths(axes.coordinates(points))
        while search.answer is None and (sieve := search.sieve).capacity < 0.75 * len(points):
            search.advance(sieve.merge([sieve(points, sizes)]))
    return search.answer or solve_directly(points, axes, quantile, start)
