"""One target's coefficients under scikit-learn's penalties, any of which may be zero."""

from leastwise.core.dd import Array
from leastwise.core.lasso import Penalty
from leastwise.core.nonnegative import solve_nonnegative
from leastwise.estimators.base import Evidence
from leastwise.estimators.lasso import proven
from leastwise.estimators.least_squares import LeastSquares
from leastwise.estimators.ridge import Ridge


def ridge(alpha: float, positive: bool, evidence: Evidence) -> Array | None:
    """None, here and below, if the moments cannot vouch for the digits."""
    if alpha and positive:
        weight = float(evidence.gram.matrix.hi[0, 0])
        return elastic_net(alpha / weight, Penalty(0.0, False, True), evidence)
    if (found := (Ridge(alpha) if alpha else LeastSquares()).estimate(evidence)) is None:
        return None
    return solve_nonnegative(evidence.gram) if positive else found[1].coefficients


def elastic_net(alpha: float, shape: Penalty, evidence: Evidence) -> Array | None:
    if not alpha:
        return ridge(0.0, shape.positive, evidence)
    solution = proven(shape, evidence.gram, alpha)
    return solution.coefficients if evidence.final or solution.vouched else None
