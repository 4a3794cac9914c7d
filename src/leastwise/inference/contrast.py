"""Linear combinations of a fit's coefficients. Tests, gaps and findings are all made of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.distributions import t_p_values, t_quantile
from leastwise.design.rows import Rows
from leastwise.model.result import Result
from leastwise.passes import projection


@dataclass(frozen=True, eq=False)
class Contrast:
    """Several at once, on the model's scale. An estimate that the data cannot settle is NaN.

    `directions` has a column for each, in the basis where the model's columns are orthonormal.
    """

    fit: Result
    estimates: Array
    directions: Array

    @staticmethod
    def of_weights(fit: Result, weights: Array) -> Contrast:
        """From a row of weights on the coefficients for each, the intercept's place first."""
        solution = fit.solution
        settled = _span(fit).settles_weights(weights)
        estimates = np.where(settled, weights @ solution.coefficients, np.nan)
        return Contrast(fit, estimates, (weights @ solution.factor).T)

    @staticmethod
    def between(fit: Result, start: Rows, end: Rows) -> Contrast:
        """The estimate at each row of `end`, less that at the same row of `start`."""
        image, span = projection.estimates(fit.coding, fit.solution, basis=True), _span(fit)
        with np.errstate(all="ignore"):
            change = image.of(end) - image.of(start)
            change[0] += end.offset - start.offset
            settled = span.settles(span.image.of(end) - span.image.of(start))
        return Contrast(fit, np.where(settled, change[0], np.nan), change[1:])

    @cached_property
    def errors(self) -> Array:
        return np.where(np.isnan(self.estimates), np.nan, self.fit.errors_along(self.directions))

    @cached_property
    def df(self) -> Array | float:
        return self.fit.covariance.df(self.fit, self.directions)

    @property
    def t(self) -> Array:
        t: Array = self.estimates / np.where(self.errors > 0, self.errors, np.nan)
        return t

    @property
    def p_values(self) -> Array:
        return t_p_values(self.t, self.df)

    def with_interval(self, level: float) -> Array:
        """Three rows: the estimates, and the lower and upper ends."""
        reach = t_quantile(level, self.df) * self.errors
        return np.array([self.estimates, self.estimates - reach, self.estimates + reach])


def _span(fit: Result) -> projection.Span:
    return projection.Span(fit.coding, fit.solution, fit.gram)
