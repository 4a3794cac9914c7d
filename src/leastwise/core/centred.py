"""Products about the means in plain float64, which is enough for choosing a penalty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leastwise.core.dd import DD, Array
from leastwise.core.gram import ROUNDING, Gram


@dataclass(frozen=True, eq=False)
class Centred:
    """Some rows' products about their means, for the slopes' columns and then the target.

    `noise` is the norm of each column's own rounding.
    """

    weight: float
    means: DD
    spread: Array
    noise: Array
    intercept: bool

    @classmethod
    def of(cls, gram: Gram) -> Centred:
        spread = (gram if gram.intercept else replace(gram, intercept=True)).spread[1:, 1:]
        noise = (np.maximum(gram.rounding, ROUNDING) * gram.norms)[1:]
        return cls(float(gram.matrix.hi[0, 0]), gram.means[1:], spread, noise, gram.intercept)

    @property
    def varies(self) -> Array:
        varies: Array = self.spread.diagonal() > self.noise**2
        return varies

    @property
    def squares(self) -> Array:
        """The products that the slopes are fitted to: about zero, if there is no intercept."""
        if self.intercept:
            return self.spread
        return np.asarray(self.spread + self.weight * np.outer(self.means.hi, self.means.hi))

    @property
    def deviations(self) -> Array:
        """Each column's standard deviation, with divisor n. A constant has its own size, or 1."""
        deviations = np.sqrt(np.maximum(self.spread.diagonal(), 0) / self.weight)
        deviations = np.where(self.varies, deviations, np.abs(self.means.hi))
        return np.where(deviations > 0, deviations, 1.0)

    def squared_errors(self, slopes: Array, fitted: Centred) -> Array:
        """These rows' weighted RSS for each row of `slopes`, which were fitted to other rows."""
        directions = np.column_stack([slopes, np.full(len(slopes), -1.0)])
        offsets = directions @ (self.means - fitted.means if self.intercept else self.means).hi
        about_means = np.einsum("ij,ij->i", directions @ self.spread, directions)
        errors: Array = np.maximum(about_means, 0) + self.weight * offsets**2
        return errors


def pooled(parts: Sequence[Centred]) -> Centred:
    """All the parts' rows. Only squares are added, so a column that never varies stays at zero."""
    weights, first = np.array([part.weight for part in parts]), parts[0]
    offsets = np.array([(part.means - first.means).hi for part in parts])
    middle = weights @ offsets / weights.sum()
    between = (offsets - middle) * np.sqrt(weights)[:, None]
    spread = between.T @ between
    for part in parts:
        spread += part.spread
    noise = np.linalg.norm([part.noise for part in parts], axis=0)
    return Centred(float(weights.sum()), first.means + DD(middle), spread, noise, first.intercept)
