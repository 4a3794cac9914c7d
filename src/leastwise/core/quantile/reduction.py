"""One pass of Portnoy and Koenker's method: keep the rows near a plane, and sum the rest into two.

The loss of a sum of rows is at most the sum of their losses, and equal to it if they lie on one
side of the plane. So a plane that is best for what is kept, and leaves every summed row on its
side, is best for all the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.quantile.points import (
    SLACK,
    Axes,
    Observations,
    Plane,
    joined,
    lengths,
    uniform,
)

_INFINITELY_SMALL = 1e-200


def offsets(plane: Plane, points: Observations, sizes: Array) -> Array:
    """How far above the plane each row is, for its length. Its nudge places a row that is on it."""
    found: Array = plane.residuals(points) / sizes
    if (tied := np.flatnonzero(np.abs(found) <= plane.fuzz)).size:
        on = points.take(tied)
        found[tied] = _INFINITELY_SMALL * (on.nudges - plane.drift @ on.terms) / sizes[tied]
    return found


@dataclass(frozen=True, eq=False)
class Slab:
    """The rows whose offset from `plane` is between `low` and `high`."""

    plane: Plane
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Reduced:
    """What a reducer kept. `sums` has the rows below and those above: their values, then weight.

    If there were too many rows to keep, they are a sample in which a row's chance is its mass
    (weight × length) over `threshold`, so that no row that matters much is missed.
    """

    near: Observations
    masses: Array
    priorities: Array
    threshold: float
    sums: Array
    #: Rows that were summed until the last plane was tried, and are on the wrong side of it.
    wrong: int

    def problem(self) -> Observations:
        """Rows that stand for all the rows."""
        near = Observations(self.near.values, self.near.weights * self.stands_for)
        sums = self.sums[self.sums[:, -1] > 0]
        return joined([near, Observations((sums[:, :-1] / sums[:, -1:]).T, sums[:, -1])])

    @property
    def stands_for(self) -> Array:
        return np.maximum(1, self.threshold / self.masses)


@dataclass(frozen=True, eq=False)
class Reducer:
    """Keeps the rows in or between its `slabs`, if any, and those that cross a plane `tried`.

    It keeps at most `capacity` rows, and none whose priority is under `floor`. A length counts for
    no more than `ceiling`, so that `may_keep` can rule out most rows without a look at them.
    """

    axes: Axes
    capacity: int
    seed: int
    slabs: tuple[Slab, ...] = ()
    tried: tuple[Plane, ...] = ()
    floor: float = 0.0
    ceiling: float = inf

    def may_keep(self, nudges: Array, weights: Array) -> Array:
        hopeful: Array = weights * self.ceiling > self.floor * self._draws(nudges)
        return hopeful

    def _draws(self, nudges: Array) -> Array:
        return uniform(nudges.view(np.int64) + self.seed)

    def __call__(self, points: Observations, sizes: Array | None = None) -> Reduced:
        """`sizes` is the rows' lengths, if they are known. Pass the results to `merge`."""
        sizes = lengths(self.axes.coordinates(points)) if sizes is None else sizes
        sums, wrong, rows = np.zeros((2, len(points.values) + 1)), 0, np.arange(len(points))
        if self.slabs:
            sides, wrong = self.sides(points, sizes)
            weights = sides.astype(np.float64)
            weights *= points.weights
            sums[:, :-1], sums[:, -1] = (points.values @ weights.T).T, weights.sum(axis=1)
            rows = np.flatnonzero(sides[0] == sides[1])
        masses = points.weights[rows] * np.minimum(sizes[rows], self.ceiling)
        priorities = masses / self._draws(points.nudges[rows])
        kept = np.flatnonzero(priorities > self.floor)
        near = points.take(rows[kept])
        return Reduced(near, masses[kept], priorities[kept], self.floor, sums, wrong)

    def sides(self, points: Observations, sizes: Array | None = None) -> tuple[Array, int]:
        """Which rows are summed below and which above, and how many the last plane took back."""
        sizes = lengths(self.axes.coordinates(points)) if sizes is None else sizes
        sides, wrong = np.ones((2, len(points)), bool), 0
        for slab in self.slabs:
            found = offsets(slab.plane, points, sizes)
            sides &= [found < slab.low, found > slab.high]
        for plane in self.tried:
            found, before = plane.residuals(points) / sizes, np.count_nonzero(sides)
            slack = SLACK * self.axes.rounding(plane.coefficients)
            sides &= [found <= slack, found >= -slack]
            wrong = int(before - np.count_nonzero(sides))
        return sides, wrong

    def merge(self, parts: Sequence[Reduced]) -> Reduced:
        """What is kept does not depend on how the rows were cut into parts."""
        near = joined([part.near for part in parts])
        masses = np.concatenate([part.masses for part in parts])
        priorities = np.concatenate([part.priorities for part in parts])
        threshold = max(part.threshold for part in parts)
        if (excess := len(near) - self.capacity) > 0:
            threshold = max(threshold, np.partition(priorities, excess - 1)[excess - 1])
        if len(kept := np.flatnonzero(priorities > threshold)) < len(near):
            near, masses, priorities = near.take(kept), masses[kept], priorities[kept]
        sums = np.stack([part.sums for part in parts], axis=-1).sum(axis=-1)
        return Reduced(near, masses, priorities, threshold, sums, sum(p.wrong for p in parts))
