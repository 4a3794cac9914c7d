"""Ridge, at a given penalty or at the one that cross-validation favours."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from leastwise.core.centred import Centred, pooled
from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.core.solve import solve, solve_if_vouched
from leastwise.core.threads import one_blas_thread
from leastwise.covariances.base import Covariance
from leastwise.covariances.classical import Classical
from leastwise.errors import Problem
from leastwise.estimators.base import Estimator, Evidence, centred_folds
from leastwise.passes.estimate import Estimate
from leastwise.passes.gather import Folds
from leastwise.spec.request import Spec
from leastwise.spec.values import checked_penalty

_FINEST_STEP = 1 / 8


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
        tuned = self
        if evidence.by_fold is not None:
            folds, rows = centred_folds(evidence.coding, evidence.by_fold), evidence.moments.rows
            tuned = replace(self, penalty=best_penalty(folds, rows, self.standardize))
        gram = evidence.gram
        solution = (solve if evidence.final else solve_if_vouched)(gram, tuned.penalties(gram))
        return None if solution is None else (tuned, solution)

    def penalties(self, gram: Gram) -> float | Array:
        """On each slope's square."""
        return self.penalty * _costs(Centred.of(gram), True) if self.standardize else self.penalty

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
            "coefficients, so standard errors, tests, likelihood and ranges do not apply and are "
            "undefined.",
        )

    def to_dict(self) -> dict[str, Any]:
        return {"ridge": self.penalty, "standardize": self.standardize}


def best_penalty(folds: list[Centred], rows: int, standardize: bool) -> float:
    """The penalty with the least held-out error: every decade that matters, then finer steps."""

    def best_of(exponents: list[float]) -> float:
        errors = np.zeros(len(exponents))
        with one_blas_thread():
            for at, test in enumerate(folds):
                train = pooled(folds[:at] + folds[at + 1 :])
                costs = _costs(train, standardize)
                errors += [_held_out_error(train, test, costs * 10**e) for e in exponents]
        return exponents[int(np.argmin(errors))]

    whole = pooled(folds)
    squares = whole.squares.diagonal()[:-1] / _costs(whole, standardize)
    squares = squares[whole.varies[:-1] if whole.intercept else squares > 0]
    scales = np.log10(squares) if len(squares) else np.zeros(1)
    lowest = np.floor(scales.min() - np.log10(rows)) - 3
    best, step = best_of(np.arange(lowest, scales.max() + 3).tolist()), 1.0
    while (step := step / 2) >= _FINEST_STEP:
        best = best_of([best - step, best, best + step])
    return float(10**best)


def _costs(rows: Centred, standardize: bool) -> Array:
    return rows.deviations[:-1] ** 2 if standardize else np.ones(len(rows.noise) - 1)


def _held_out_error(train: Centred, test: Centred, penalties: Array) -> float:
    """In plain float64: it runs hundreds of times, and choosing a penalty needs few digits."""
    products = train.squares
    squares = products[:-1, :-1] + np.diag(penalties)
    norms = np.sqrt(squares.diagonal())
    try:
        scaled = np.linalg.solve(squares / norms / norms[:, None], products[:-1, -1] / norms)
    except np.linalg.LinAlgError:
        return np.inf
    return float(test.squared_errors((scaled / norms)[None], train)[0])
