"""A quantile's errors where the spread may be uneven: Hendricks and Koenker's, quantreg's `nid`.

How dense the target is at each row is judged from the gap there between two nearby quantiles.
"""

from collections.abc import Iterator
from functools import partial
from math import sqrt
from statistics import NormalDist
from typing import Self

import numpy as np
from msgspec.structs import replace

from leastwise.core.dd import Array
from leastwise.core.quantile.points import Plane, lengths
from leastwise.covariances.sandwich import Sandwich
from leastwise.errors import Problem
from leastwise.passes.estimate import Estimate
from leastwise.passes.quantiles import Terms, planes
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step

_NEGLIGIBLE = 1e-12


class Nid(Sandwich, frozen=True, tag="nid"):
    """`meat` is the whole covariance, in units of `unit` squared.

    `crossed` counts the rows at which the two nearby quantiles meet or cross.
    """

    quantile: float
    unit: float = 1.0
    crossed: int = 0

    @property
    def name(self) -> str:
        return "nid"

    def scale(self, fit: Estimate) -> float | None:
        return None if self.meat is None else self.unit

    def measured(self, fit: Estimate) -> Question[Self]:
        if not (fit.df_residual and fit.rank and fit.rss):
            return self
        terms, reach = Terms(fit), bandwidth(self.quantile, fit.n)
        searches = [terms.search(self.quantile + side, fit.n) for side in (-reach, reach)]
        low, high = yield from planes(fit, terms, searches)
        unit = terms.axes.distance(high.coefficients, low.coefficients)
        if not unit:
            return replace(self, crossed=fit.n)
        work = partial(_sums, terms, low, high, unit, terms.weight / fit.n)
        bread, squares, crossed = yield from Step(fit, work, _added)
        sizes, turn = np.linalg.eigh(bread)
        seen = sizes > _NEGLIGIBLE * sizes[-1]
        if not seen.any():
            return replace(self, crossed=crossed)
        inverse = turn[:, seen] / sizes[seen] @ turn[:, seen].T
        meat, blind = np.zeros((2, *fit.solution.factor.shape))
        place = np.ix_(terms.kept, terms.kept)
        meat[place], blind[place] = inverse @ squares @ inverse, turn[:, ~seen] @ turn[:, ~seen].T
        unit *= sqrt(self.quantile * (1 - self.quantile) * terms.weight) / (2 * reach)
        return replace(
            self, meat=meat, blind=None if seen.all() else blind, unit=unit, crossed=crossed
        )

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        if self.meat is None:
            yield Problem(
                "no_density",
                "The quantiles just above and below this one give the same fit, because the rows "
                "are few or many are tied. Errors and tests are undefined.",
            )
            return
        yield Problem("robust_errors", "Standard errors and tests allow uneven spread (nid).")
        if self.blind is not None or self.crossed > 0.05 * fit.n:
            lost = ", and some are undefined" * (self.blind is not None)
            yield Problem(
                "quantiles_cross",
                f"The quantiles just above and below this one meet or cross at {self.crossed:,} of "
                f"{fit.n:,} rows, because the rows are few or many are tied. The errors are "
                f"rough{lost}.",
            )


def bandwidth(quantile: float, rows: int) -> float:
    """Hall and Sheather's, halved until it fits between 0 and 1."""
    normal = NormalDist()
    at = normal.inv_cdf(quantile)
    cube = normal.inv_cdf(0.975) ** 2 * 1.5 * normal.pdf(at) ** 2 / (2 * at**2 + 1) / rows
    reach = float(cube ** (1 / 3))
    while reach >= min(quantile, 1 - quantile):
        reach /= 2
    return reach


Sums = tuple[Array, Array, int]


def _sums(
    terms: Terms, low: Plane, high: Plane, unit: float, mean_weight: float, scored: Scored
) -> Sums:
    """Σ w·zzᵀ/gap and Σ w²·zzᵀ, and the count of rows with no gap."""
    (bread, squares), crossed = np.zeros((2, len(terms.kept), len(terms.kept))), 0
    for points in terms.points(scored.rows):
        z, weights = terms.axes.coordinates(points), points.weights / mean_weight
        gaps = (high.coefficients - low.coefficients) @ points.terms
        apart = gaps > (high.fuzz + low.fuzz) * lengths(z)
        crossed += len(points) - int(np.count_nonzero(apart))
        bread += (z * (weights * unit / np.where(apart, gaps, np.inf))) @ z.T
        z *= weights
        squares += z @ z.T
    return bread, squares, crossed


def _added(first: Sums, second: Sums) -> Sums:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]
