"""The search for the best plane, a pass at a time: sample, narrow to a slab, solve, and check."""

from __future__ import annotations

from dataclasses import replace
from math import inf, sqrt

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.quantile.points import Axes, Observations, Plane, check_loss, joined, lengths
from leastwise.core.quantile.reduction import Reduced, Reducer, Slab, offsets
from leastwise.core.quantile.simplex import solve_directly

#: A slab reaches this many standard errors to each side of a sample's plane.
_MARGIN = 4
_HELD_CELLS = 1 << 22
_FEW_ROWS = 5_000
_MOST_GUESSES = 3
#: In memory a sample, its slab and the sifting cost about this many samples solved directly.
_LEAST_SAVING = 3.5


def sample_size(rows: int, terms: int) -> int:
    """The size at which a sample and its slab are about equal. It is all the rows if they are few.

    Memory bounds it, and then the slab is narrowed over several passes.
    """
    least = 9 * _MARGIN**2 * terms
    if rows <= max(_FEW_ROWS, 3 * least):
        return rows
    return max(
        least, min(int((_MARGIN * sqrt(terms) * rows) ** (2 / 3)), _HELD_CELLS // terms // 2)
    )


class Search:
    """Put every row through `reducer`, and `advance` with that, until there is an `answer`."""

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
        self.reducer, length = Reducer(axes, size, seed), sqrt(len(start))
        if weight and size < rows:
            self.reducer = replace(self.reducer, floor=weight * length / size, ceiling=2 * length)
        self.capacity, self.margin = min(3 * self.reducer.capacity, rows // 2), _MARGIN
        self.answer: Plane | None = None
        #: The check loss of the last plane that was solved for exactly.
        self.loss = inf
        self._sample: tuple[Plane, Observations] | None = None
        self._guesses_left = _MOST_GUESSES

    def advance(self, reduced: Reduced) -> None:
        reducer = self.reducer
        if reducer.tried and not reduced.wrong:
            self.answer = reducer.tried[-1]
        elif not reduced.threshold:
            self._try(reduced)
        elif reducer.floor and len(reduced.near) < reducer.capacity / 2:
            self.reducer = replace(
                reducer, floor=0.0, ceiling=inf
            )  # A few rows have most of the mass.
        elif reducer.tried and self._sample:
            self.capacity, self.margin = 2 * self.capacity, 2 * self.margin
            self._narrow(*self._sample)
        else:
            plane = self._solve(points := reduced.problem())
            self._sample = self._sample or (plane, points)
            self._narrow(plane, reduced.near)

    def _solve(self, points: Observations) -> Plane:
        start = self.reducer.slabs[-1].plane.coefficients if self.reducer.slabs else self.start
        return solve_held(points, self.axes, self.quantile, start, self.reducer.seed * 64)

    def _narrow(self, plane: Plane, sample: Observations) -> None:
        slab = self._slab(plane, sample)
        capacity = self.rows if slab.low == -slab.high == -inf else self.capacity
        self.reducer = Reducer(self.axes, capacity, self.reducer.seed + 1, (slab,))

    def _slab(self, plane: Plane, sample: Observations) -> Slab:
        """Around a plane that is as uncertain as the sample's. It is all the rows, if half are."""
        found = offsets(plane, sample, lengths(self.axes.coordinates(sample)))
        count = int(self.margin * sqrt(len(self.start) * len(found)) / 2)
        if count > len(found) / 4:
            return Slab(plane, -inf, inf)
        return Slab(plane, -_reach(-found[found < 0], count), _reach(found[found > 0], count))

    def _try(self, reduced: Reduced) -> None:
        plane, reducer = self._solve(points := reduced.problem()), self.reducer
        self.loss = check_loss(plane.residuals(points), points.weights, self.quantile)
        self.reducer = replace(reducer, tried=(*reducer.tried, plane))
        if not self._sample or any(self._stays_in(slab, plane) for slab in reducer.slabs):
            self.answer = plane
        elif self._guesses_left and self.reducer.sides(sample := self._sample[1])[1]:
            # The sample shows that it is wrong, so the next pass is better spent elsewhere.
            self._guesses_left -= 1
            guess = self._solve(_with_far_rows(reduced, sample, reducer, self.quantile))
            self.reducer = Reducer(
                self.axes,
                reducer.capacity,
                reducer.seed,
                (*reducer.slabs, self._slab(guess, sample)),
            )

    def _stays_in(self, slab: Slab, plane: Plane) -> bool:
        """At every row, in which case no pass is needed to check it."""
        moved = self.axes.distance(plane.coefficients, slab.plane.coefficients)
        return moved <= min(-slab.low, slab.high)


def _with_far_rows(
    reduced: Reduced, sample: Observations, reducer: Reducer, quantile: float
) -> Observations:
    """The rows that were kept, a sample of the others, and a high row for what that sample misses.

    The loss then has its exact slope inside the slab, and about its true shape outside. With tied
    targets a small error in a sample moves its plane by a whole step, which a slab cannot span.
    """
    sides, _ = reducer.sides(sample)
    below, above = reduced.sums[:, :-3] - (sides * sample.weights) @ sample.terms.T
    terms, plane = above - (1 - quantile) / quantile * below, reducer.slabs[0].plane
    furthest = np.abs(offsets(plane, sample, lengths(reducer.axes.coordinates(sample)))).max()
    height = plane.coefficients @ terms + 2 * furthest * np.linalg.norm(reducer.axes.matrix @ terms)
    high = Observations(np.append(terms, [height, 0.5])[:, None], np.ones(1))
    return joined([reduced.near, sample.take(np.flatnonzero(sides.any(axis=0))), high])


def _reach(distances: Array, count: int) -> float:
    return float(np.partition(distances, count)[count]) if count < len(distances) else inf


def solve_held(
    points: Observations, axes: Axes, quantile: float, start: Array, seed: int = 1
) -> Plane:
    """The best plane for rows in memory. The same search is the quickest way there too."""
    search = Search(axes, quantile, len(points), start, seed=seed)
    if search.reducer.capacity < len(points) / _LEAST_SAVING:
        sizes = lengths(axes.coordinates(points))
        while search.answer is None and (reducer := search.reducer).capacity < 0.75 * len(points):
            search.advance(reducer.merge([reducer(points, sizes)]))
    return search.answer or solve_directly(points, axes, quantile, start)
