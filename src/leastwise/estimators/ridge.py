"""Ridge, at a given penalty or at the one that cross-validation favours."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

from msgspec.structs import replace

from leastwise.core.centred import Centred
from leastwise.core.dd import Array
from leastwise.core.few_rows import FewRows
from leastwise.core.gram import Gram
from leastwise.core.moments import Moments
from leastwise.core.ridge_path import best_penalty, best_penalty_of_rows, costs
from leastwise.core.solution import Solution
from leastwise.core.solve import solve, solve_if_vouched
from leastwise.covariances.base import Covariance
from leastwise.covariances.classical import Classical
from leastwise.errors import Problem
from leastwise.estimators.base import Estimator, Evidence, centred_folds
from leastwise.passes.estimate import Estimate
from leastwise.passes.gather import Folds
from leastwise.spec.request import Spec
from leastwise.spec.values import checked_penalty


class Ridge(Estimator, frozen=True, tag="ridge"):
    """Minimises RSS + penalty·‖slopes‖². A penalty that is yet to be chosen is zero."""

    penalty: float = 0.0
    cross_validated: bool = False
    #: Whether slopes are measured in their columns' standard deviations.
    standardize: bool = False

    is_linear = is_penalised = True

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        penalty, standardize = checked_penalty("ridge", spec.ridge), bool(spec.standardize)
        if penalty == "cv":
            return cls(0.0, True, standardize)
        return cls(penalty, False, standardize) if penalty else None

    @property
    def name(self) -> str:
        return "cross-validated ridge" if self.cross_validated else "ridge"

    @property
    def objective(self) -> str:
        return f"ridge {self.penalty}" + ", standardised" * self.standardize

    @property
    def folds(self) -> Folds | None:
        return None if self.penalty else Folds()

    @property
    def merges(self) -> bool:
        return not self.cross_validated

    def estimate(self, evidence: Evidence) -> tuple[Self, Solution] | None:
        by_fold = evidence.by_fold
        tuned = self if by_fold is None else replace(self, penalty=self._best(evidence, by_fold))
        gram = evidence.gram
        solution = (solve if evidence.final else solve_if_vouched)(gram, tuned.penalties(gram))
        return None if solution is None else (tuned, solution)

    def _best(self, evidence: Evidence, by_fold: Moments) -> float:
        coding, rows = evidence.coding, by_fold.tables[0, 0]
        if isinstance(rows, FewRows) and not self.standardize and by_fold.rows > 1:
            return best_penalty_of_rows(rows, coding.design.intercept)
        return best_penalty(centred_folds(coding, by_fold), by_fold.rows, self.standardize)

    def penalties(self, gram: Gram) -> float | Array:
        """On each slope's square."""
        return self.penalty * costs(Centred.of(gram), True) if self.standardize else self.penalty

    def covariance(self, spec: Spec) -> Covariance:
        """Ridge's `se` is documented as "classical". With no σ, those are undefined."""
        super().covariance(spec)
        return Classical()

    def refit(self, gram: Gram) -> Solution:
        return solve(gram, self.penalties(gram))

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        how = ", chosen by 10-fold cross-validation" if self.cross_validated else ""
        on = " on standardised predictors" * self.standardize
        yield Problem(
            "ridge",
            f"This is ridge{on}, with a penalty of {self.penalty:.4g}{how}. It shrinks the "
            "coefficients, so standard errors, tests and the likelihood do not apply and are "
            "undefined.",
        )

    def to_dict(self) -> dict[str, Any]:
        return {"ridge": self.penalty, "standardize": self.standardize}
