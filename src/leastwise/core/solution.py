"""What a solver gives."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from leastwise.core.dd import Array


@dataclass(frozen=True, eq=False)
class Solution:
    """A least-squares solution. Index 0 is the intercept's place, kept or not.

    With X the model's columns, X·`factor` is orthonormal, so the unscaled covariance is
    factor·factorᵀ: a sum of squares, in which nothing cancels. Predictions start from `centre`,
    where the fit is `centre_value` and the row of X·factor is `centre_row`, which spares columns
    far from zero the cancellation against the intercept. The n-th column of `relations` is the
    combination of columns that was zero in every row, and so dropped the n-th dropped column.

    Solutions for several groups at once have a leading axis; `group` picks one.
    """

    coefficients: Array
    kept: Array
    factor: Array
    relations: Array
    centre: Array
    centre_value: Array
    centre_row: Array
    rss: Array
    tss: Array
    vouched: Array

    def group(self, index: int) -> Solution:
        one = Solution(*(getattr(self, field.name)[index] for field in fields(self)))
        return replace(one, relations=one.relations[:, 1:][:, ~one.kept[1:]])

    def moved_to(self, coefficients: Array, rss: float) -> Solution:
        """The same model at other coefficients, such as another solver's."""
        moved = coefficients - self.coefficients
        value = np.asarray(self.centre_value + moved[0] + self.centre[1:] @ moved[1:])
        return replace(self, coefficients=coefficients, rss=np.array(rss), centre_value=value)
