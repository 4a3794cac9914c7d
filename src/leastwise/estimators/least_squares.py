"""Ordinary and weighted least squares."""

from typing import Self

from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.core.solve import solve, solve_if_vouched
from leastwise.covariances import choose_covariance
from leastwise.covariances.base import Covariance
from leastwise.estimators.base import Estimator, Evidence
from leastwise.spec.request import Spec


class LeastSquares(Estimator, frozen=True, tag="least squares"):
    name = "least squares"
    objective = ""
    penalty = 0.0
    is_least_squares = is_linear = merges = True

    @classmethod
    def asked_for(cls, spec: Spec) -> Self:
        return cls()

    def estimate(self, evidence: Evidence) -> tuple[Self, Solution] | None:
        solution = (solve if evidence.final else solve_if_vouched)(evidence.gram)
        return None if solution is None else (self, solution)

    def penalties(self, gram: Gram) -> float:
        return 0.0

    def covariance(self, spec: Spec) -> Covariance:
        return choose_covariance(spec)

    def refit(self, gram: Gram) -> Solution:
        return solve(gram)
