"""What a kind of standard error owns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar, Self

import msgspec
import numpy as np

from leastwise.core.dd import Array
from leastwise.errors import Problem
from leastwise.passes.estimate import Estimate
from leastwise.passes.steps import Question, known
from leastwise.spec.request import Spec


class Covariance(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True, tag="none"):
    """A kind of standard error, with what it has measured. This one itself gives no errors.

    Directions are columns, in the basis where the model's columns are orthonormal. The fields are
    saved with the model.
    """

    #: Whether it must see every residual, so that it takes a pass and cannot be merged.
    reads_rows: ClassVar[bool] = False

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        return None

    @property
    def name(self) -> str:
        return "none"

    def measured(self, fit: Estimate) -> Question[Self]:
        return known(self)

    def scale(self, fit: Estimate) -> float | None:
        """The unit of the errors; None if they are undefined."""
        return None

    def variances(self, directions: Array) -> Array:
        """In units of `scale` squared."""
        lengths: Array = np.einsum("ij,ij->j", directions, directions)
        return lengths

    def whitening(self, basis: Array) -> Array:
        """Combines orthonormal directions so that each is freed of those before, at unit variance.

        It is lower triangular, and NaN if their covariance is singular.
        """
        return np.eye(basis.shape[1])

    def matrix(self, directions: Array) -> Array:
        """The covariances between directions, in units of `scale` squared."""
        return directions.T @ directions

    def df(self, fit: Estimate, directions: Array) -> Array | float:
        """The degrees of freedom of a test along each direction."""
        return max(fit.df_residual, 1)

    def joint(self, fit: Estimate, directions: Array, wald: float) -> tuple[float, float]:
        """The F statistic and its denominator's df, for Wald's F along these directions."""
        return wald, fit.df_residual

    def turned(self, turn: Array) -> Self:
        """The same covariance in another orthonormal basis, to which `turn` leads."""
        return self

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        return iter(())

    def errors(self, fit: Estimate, directions: Array) -> Array:
        if (scale := self.scale(fit)) is None:
            return np.full(directions.shape[1], np.nan)
        if not scale:
            return np.zeros(directions.shape[1])
        errors: Array = scale * np.sqrt(self.variances(directions))
        return errors

    def f_test(
        self, fit: Estimate, directions: Array, estimates: Array, given: int = 0
    ) -> tuple[float, float]:
        """Wald's F for the estimates after the first `given`, and its denominator's df.

        Working from a QR of the directions avoids forming their covariance, whose condition is the
        square.
        """
        if not (scale := self.scale(fit)):
            return np.nan, fit.df_residual
        lengths = np.linalg.norm(directions, axis=0)
        basis, triangle = np.linalg.qr(directions / lengths)
        whitening = self.whitening(basis)[given:]
        effects = whitening @ np.linalg.solve(triangle.T, estimates / scale / lengths)
        return self.joint(fit, basis @ whitening.T, float(np.mean(effects**2)))
