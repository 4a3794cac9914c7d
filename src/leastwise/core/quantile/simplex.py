"""The exact minimiser for rows in memory: Barrodale and Roberts's simplex, from a near start.

A vertex is a plane through as many rows as it has terms. An edge lets go of one of them, upward or
downward. If the loss falls along no edge, the vertex is optimal.
"""

from __future__ import annotations

import numpy as np

from leastwise.core import precise
from leastwise.core.dd import DD, Array
from leastwise.core.quantile.interior import approach
from leastwise.core.quantile.points import (
    SLACK,
    Axes,
    Observations,
    Plane,
    lengths,
    too_nearly_dependent,
)

_EPSILON = 2.0**-52
#: The size of the nudges for the interior-point method, beside a typical residual.
_NUDGE = 1e-6
#: A row that moves by less than this along an edge, for its length, is parallel to the edge.
_PARALLEL = 1e-10
_MOST_AMPLIFICATION = 1e3
_MOST_WALKS = 5


def solve_directly(points: Observations, axes: Axes, quantile: float, start: Array) -> Plane:
    """The best plane. Of several that are equally good, it is the one that is lowest on average."""
    coordinates = axes.coordinates(points)
    rows = coordinates * points.weights
    residuals = points.target - start @ points.terms
    typical = _typical(residuals)
    nudged = residuals + _NUDGE * typical * points.nudges
    move = approach(rows, nudged * points.weights, quantile, typical * _typical(points.weights))
    near, misses = start + move @ axes.matrix, nudged - move @ coordinates
    for _ in range(_MOST_WALKS):
        walk = _Walk(points, axes, coordinates, quantile)
        walk.start(near, misses)
        while walk.improve():
            pass
        plane = walk.plane()
        # The walk's residuals are running sums, which a long way can leave off the true ones.
        near, misses = plane.coefficients, plane.residuals(points)
        off = np.where(walk.above, -misses, misses) / walk.lengths
        if (off <= SLACK * axes.rounding(near)).all():
            return plane
    raise too_nearly_dependent()


def _typical(values: Array) -> float:
    sizes = np.abs(values[values != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


class _Walk:
    """`through[k]` is the row that holds the plane at `anchors[k]`, or −1 if no row does yet."""

    def __init__(
        self, points: Observations, axes: Axes, coordinates: Array, quantile: float
    ) -> None:
        self.points, self.axes, self.quantile = points, axes, quantile
        self.coordinates, self.lengths = coordinates, lengths(coordinates)
        self.slack = 16 * _EPSILON * (points.weights @ self.lengths)
        # The first coordinate is the plane's average height. The others settle what that does not.
        self.tilt = np.append(1.0, 1e-3 / np.sqrt(np.arange(1, len(coordinates)) + np.pi))
        self.seen: set[bytes] = set()

    def start(self, coefficients: Array, misses: Array) -> None:
        """At the vertex through the nearest rows that are independent."""
        size, distances = len(self.coordinates), np.abs(misses) / self.lengths
        nearest = np.argsort(distances)[: 2 * size]
        chosen = nearest[_independent(self.coordinates[:, nearest] / self.lengths[nearest])]
        held = self.coordinates[:, chosen]
        free = np.linalg.qr(held, mode="complete").Q[:, len(chosen) :]
        self.anchors = np.hstack([held, free]).T
        self.through = np.append(chosen, np.full(size - len(chosen), -1))
        self.edges = np.linalg.inv(self.anchors).T
        self.coefficients = self._passing(coefficients)
        self.residuals = self.points.target - self.coefficients @ self.points.terms
        self._settle(self.coefficients)

    def _passing(self, near: Array) -> Array:
        """The plane through the rows that hold it, to the last digit, from one `near` to it."""
        held = self.through >= 0
        rows, edges = self.through[held], self.edges[held] @ self.axes.matrix
        scales = np.ldexp(1.0, np.frexp(self.axes.spans)[1])
        terms = DD(self.points.terms[:, rows].T / scales)
        if len(rows) == len(near) and not self.points.target[rows].any():
            return np.zeros(len(near))
        for _ in range(3 if len(rows) else 0):
            reached = precise.product(terms, DD((near * scales)[None]))[:, 0]
            near = near + (DD(self.points.target[rows]) - reached).hi @ edges
        sizes = np.abs(near * scales)
        return np.where(sizes > 1e-22 * sizes.max(), near, 0.0)

    def _fuzz(self, coefficients: Array) -> float:
        amplification = np.linalg.norm(self.edges.T * np.linalg.norm(self.anchors, axis=1))
        return self.axes.rounding(coefficients) * (
            2 + min(float(amplification), _MOST_AMPLIFICATION)
        )

    def _settle(self, magnitudes: Array) -> None:
        """Put on the plane the rows that only rounding keeps off it."""
        self.residuals[np.abs(self.residuals) <= self._fuzz(magnitudes) * self.lengths] = 0
        self.residuals[self.through[self.through >= 0]] = 0

    def improve(self) -> bool:
        """Move to a better vertex, if there is one. Only rounding could lead back to an old one."""
        held = self.through >= 0
        self.drift = np.where(held, self.points.nudges[self.through], 0) @ self.edges
        self.nudges = self.points.nudges - self.drift @ self.coordinates
        self.above = np.where(self.residuals == 0, self.nudges, self.residuals) > 0
        slopes, slack = self._slopes()
        self.flat = np.abs(slopes) <= slack
        if (key := np.sort(self.through).tobytes()) in self.seen:
            return False
        self.seen.add(key)
        sinks = np.array([[1], [-1]]) * (self.edges @ self.tilt) < 0
        wanted = np.argwhere((slopes < -slack) | (self.flat & (sinks | ~held)))
        steepest = np.argsort((slopes / slack)[tuple(wanted.T)])
        return any(
            self._follow(edge, 1 - 2 * down, slopes[down, edge] + slack[edge])
            for down, edge in wanted[steepest]
        )

    def _slopes(self) -> tuple[Array, Array]:
        """The loss's slope up and down each edge, and how much of it may be rounding."""
        held, weights = self.through >= 0, self.points.weights
        pulls = weights * (self.above - (1 - self.quantile))
        pulls[self.through[held]] = 0
        gain, own = self.edges @ (self.coordinates @ pulls), weights[self.through] * held
        slopes = np.array([own * (1 - self.quantile) - gain, own * self.quantile + gain])
        return slopes, self.slack * np.linalg.norm(self.edges, axis=1)

    def _crossed(self, direction: Array) -> tuple[Array, Array]:
        """How fast the plane rises at each row, and the rows that it meets, in order."""
        rises = direction @ self.coordinates
        rises[np.abs(rises) < _PARALLEL * np.linalg.norm(direction) * self.lengths] = 0
        ahead = (rises != 0) & (self.above == (rises > 0))
        ahead[self.through[self.through >= 0]] = False
        rows = np.flatnonzero(ahead)
        times = self.residuals[rows] / rises[rows]
        # Rows on the plane come first, in the order of their nudges.
        tied = times == 0
        times[tied] = -1 / (1e-300 + np.abs(self.nudges[rows[tied]] / rises[rows[tied]]))
        return rises, rows[np.argsort(times)]

    def _follow(self, edge: int, sign: int, slope: float) -> bool:
        """Go along an edge for as long as the loss falls."""
        direction = sign * self.edges[edge]
        rises, rows = self._crossed(direction)
        if not len(rows):
            return False
        slopes = slope + np.cumsum(self.points.weights[rows] * np.abs(rises[rows]))
        row = rows[min(int(np.searchsorted(slopes, 0)), len(rows) - 1)]
        self.through[edge], self.anchors[edge] = row, self.coordinates[:, row]
        self.edges = np.linalg.inv(self.anchors).T
        if distance := self.residuals[row] / rises[row]:
            self.coefficients += (move := distance * direction @ self.axes.matrix)
            self.residuals -= distance * rises
            self._settle(np.abs(self.coefficients) + np.abs(move))
        return True

    def plane(self) -> Plane:
        coefficients = self._passing(self.coefficients)
        ends = (self._crossed((1 - 2 * d) * self.edges[k])[1] for d, k in np.argwhere(self.flat))
        unique = not any(len(rows) and self.residuals[rows[0]] for rows in ends)
        return Plane(coefficients, self.drift @ self.axes.matrix, self._fuzz(coefficients), unique)


def _independent(columns: Array) -> list[int]:
    """Of columns of length 1, those that are not near the span of the ones before."""
    basis, chosen = np.empty((len(columns), len(columns))), []  # type: ignore[var-annotated]
    for index, column in enumerate(columns.T):
        known = basis[: len(chosen)]
        rest = column - (known @ column) @ known
        if (length := np.linalg.norm(rest)) > 1e-4 and len(chosen) < len(basis):
            basis[len(chosen)] = rest / length
            chosen.append(index)
    return chosen
