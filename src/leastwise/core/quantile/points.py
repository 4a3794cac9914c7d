"""Rows as the quantile solvers hold them, and planes through them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.folds import scrambled
from leastwise.errors import LeastwiseError

#: More than any plane's fuzz, in roundings, so that a row which was taken as a tie is never wrong.
SLACK = 4096


def too_nearly_dependent() -> LeastwiseError:
    return LeastwiseError(
        "The predictors overlap too nearly for their quantile to be found in float64. "
        "Use fewer of them, or a spline such as ns(x, 8) in place of high powers.",
        code="not_optimal",
    )


def uniform(numbers: Array) -> Array:
    """A fixed draw in (0, 1) for each whole number."""
    draws: Array = (scrambled(numbers) >> np.uint64(12)).view(np.int64) + 0.5
    draws *= 2.0**-52
    return draws


@dataclass(frozen=True, eq=False)
class Observations:
    """One row to a column: its terms, its target, and a random nudge.

    Ties are broken as if each target had been moved by an infinitely small multiple of its nudge.
    That leaves the least loss as it is, and puts no more rows on a plane than it has terms.
    """

    values: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def terms(self) -> Array:
        return self.values[:-2]

    @property
    def target(self) -> Array:
        return self.values[-2, :]

    @property
    def nudges(self) -> Array:
        return self.values[-1, :]

    def take(self, rows: Array) -> Observations:
        return Observations(self.values.take(rows, axis=1), self.weights[rows])

    def run(self, start: int, count: int) -> Observations:
        return Observations(
            self.values[:, start : start + count], self.weights[start : start + count]
        )


def joined(parts: Sequence[Observations]) -> Observations:
    values = np.concatenate([part.values for part in parts], axis=1)
    return Observations(values, np.concatenate([part.weights for part in parts]))


@dataclass(frozen=True, eq=False)
class Axes:
    """`matrix` takes a row's terms to coordinates in which the whole data is about orthonormal."""

    matrix: Array

    @cached_property
    def inverse(self) -> Array:
        return np.linalg.inv(self.matrix)

    @cached_property
    def spans(self) -> Array:
        """The most that each term can be in a row of length 1."""
        spans: Array = np.linalg.norm(self.inverse, axis=1)
        return spans

    @property
    def condition(self) -> float:
        """About how much a row's coordinates magnify the rounding of its terms."""
        return float(np.abs(self.matrix * self.spans).max())

    def coordinates(self, points: Observations) -> Array:
        coordinates: Array = self.matrix @ points.terms
        return coordinates

    def distance(self, first: Array, second: Array) -> float:
        """The most by which two planes differ at a row of length 1."""
        return float(np.linalg.norm((first - second) @ self.inverse))

    def rounding(self, coefficients: Array) -> float:
        """A bound on the rounding of a plane's height at a row of length 1."""
        return float(2.0**-51 * np.abs(coefficients) @ self.spans)


def lengths(coordinates: Array) -> Array:
    """Never zero, so that they can divide."""
    found: Array = np.sqrt(np.einsum("ij,ij->j", coordinates, coordinates) + 1e-60)
    return found


@dataclass(frozen=True, eq=False)
class Plane:
    """A vertex of the loss. `drift` is how the nudges move its coefficients.

    A row is on the plane if its residual is within `fuzz` times its length. `unique` is False if
    another plane was seen to have the same loss.
    """

    coefficients: Array
    drift: Array
    fuzz: float
    unique: bool = True

    def residuals(self, points: Observations) -> Array:
        residuals: Array = points.target - self.coefficients @ points.terms
        return residuals


def check_loss(residuals: Array, weights: Array, quantile: float) -> float:
    return float((weights * residuals) @ (quantile - (residuals < 0)))
