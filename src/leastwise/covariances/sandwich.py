"""What robust covariances share: a matrix of squared scores, the meat."""

from typing import ClassVar, Self

import numpy as np
from msgspec.structs import replace

from leastwise.core.dd import Array
from leastwise.covariances.base import Covariance
from leastwise.errors import Problem
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scored

NEGLIGIBLE = 1e-14


class Sandwich(Covariance, frozen=True, kw_only=True):
    """`meat` is in units of σ², and is None until it is measured.

    `blind` spans the directions about which the residuals can say nothing.
    """

    reads_rows: ClassVar[bool] = True

    meat: Array | None = None
    blind: Array | None = None

    def scale(self, fit: Estimate) -> float | None:
        return None if self.meat is None else fit.sigma

    def variances(self, directions: Array) -> Array:
        assert self.meat is not None
        variances: Array = np.maximum(_quadratic(self.meat, directions), 0)
        if self.blind is not None:
            lengths = super().variances(directions)
            variances[_quadratic(self.blind, directions) > NEGLIGIBLE * lengths] = np.nan
        return variances

    def matrix(self, directions: Array) -> Array:
        assert self.meat is not None
        matrix: Array = directions.T @ self.meat @ directions
        return matrix

    def whitening(self, basis: Array) -> Array:
        meat = self.matrix(basis)
        spread = np.linalg.eigvalsh(meat)
        if np.isnan(self.variances(basis)).any() or spread[0] <= NEGLIGIBLE * spread[-1]:
            return np.full_like(meat, np.nan)
        return np.linalg.inv(np.linalg.cholesky(meat))

    def why_undefined(self, fit: Estimate, terms: str) -> Problem:
        """For the listed terms, which have an estimate and no error."""
        message = f"A single row settles {terms}, so {self.name} can give no error or test there."
        return Problem("leverage_one", message)

    def turned(self, turn: Array) -> Self:
        meat, blind = (None if m is None else turn @ m @ turn.T for m in (self.meat, self.blind))
        return replace(self, meat=meat, blind=blind)


def pulls(scored: Scored) -> Array:
    """What multiplies each row's direction to give its score."""
    pulls: Array = scored.weights * scored.residual / (scored.fit.sigma or 1.0)
    return pulls


def _quadratic(matrix: Array, directions: Array) -> Array:
    values: Array = np.einsum("ij,ij->j", matrix @ directions, directions)
    return values
