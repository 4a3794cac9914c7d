"""`QuantileRegressor`."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn import linear_model

from leastwise.core.dd import Array
from leastwise.core.quantile.points import Observations, uniform
from leastwise.core.solve import solve
from leastwise.estimators.base import Evidence
from leastwise.passes.estimate import Estimate
from leastwise.passes.quantiles import Terms, planes
from leastwise.sklearn.base import Exact


class QuantileRegressor(Exact, linear_model.QuantileRegressor):  # type: ignore[misc]
    """The exact quantile with an L1 penalty, which `alpha=0` turns off.

    `solver` and `solver_options` have no effect.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data = self._checked(X, y, sample_weight, several=False)
        self._adopt([data.solved(self._coefficients)], data.y)
        self.n_iter_ = 1
        return self

    def _coefficients(self, evidence: Evidence) -> Array | None:
        gram, alpha, quantile = evidence.gram, float(self.alpha), float(self.quantile)
        near = solve(gram, 2 * alpha * gram.matrix.hi[0, 0])
        if not (near.vouched or evidence.final):
            return None
        if not near.kept.any():
            return near.coefficients
        fit = Estimate(evidence.coding, evidence.moments, near, evidence.provenance)
        terms = Terms(fit)
        extra = _penalty_rows(fit, terms, alpha, quantile) if alpha else None
        search = terms.search(quantile, fit.n + len(extra or ()))
        assert evidence.passes is not None
        (plane,) = evidence.passes.ask(planes(fit, terms, [search], extra))
        return terms.solution(fit, plane).coefficients


def _penalty_rows(fit: Estimate, terms: Terms, alpha: float, quantile: float) -> Observations:
    """Rows whose check loss is the L1 penalty, but for a constant.

    A row for each slope β costs |β| − (2τ − 1)·β. One more, too high for any plane with a lesser
    loss than zero's to reach, gives the second part back.
    """
    is_slope = terms.kept > 0
    height = 2 * fit.gram.norms[-1] / np.sqrt(terms.weight) / alpha + 1
    values = np.zeros((len(is_slope) + 2, is_slope.sum() + 1))
    values[:-2, :-1] = np.eye(len(is_slope))[:, is_slope]
    values[:-2, -1], values[-2, -1] = (1 - 2 * quantile) * is_slope, height
    values[-1] = uniform(-2 - np.arange(values.shape[1]))
    weights = np.append(np.full(is_slope.sum(), 2.0), 1 / quantile)
    return Observations(values, alpha * terms.weight * weights)
