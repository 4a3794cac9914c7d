"""Ridge, at a given penalty or at the one that cross-validation favours."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from leastwise.core.gram import Gram
from leastwise.core.moments import Moments
from leastwise.core.solution import Solution
from leastwise.core.solve import solve, solve_if_vouched
from leastwise.core.threads import one_blas_thread
from leastwise.covariances.base import Covariance
from leastwise.covariances.classical import Classical
from leastwise.design.coding import Coding
from leastwise.errors import LeastwiseError, Problem
from leastwise.estimators.base import Estimator, Evidence, splits
from leastwise.passes.estimate import Estimate, gram_of
from leastwise.passes.gather import Folds
from leastwise.spec.request import Spec

_FINEST_STEP = 1 / 8


class Ridge(Estimator, frozen=True, tag="ridge"):
    """Minimises RSS + penalty·‖slopes‖². A penalty that is yet to be chosen is zero."""

    penalty: float = 0.0
    cross_validated: bool = False

    is_linear = is_penalised = True

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        given = spec.ridge
        if isinstance(given, str) and given.lower() == "cv":
            return cls(cross_validated=True)
        if given is not None and not (isinstance(given, Real) and 0 <= float(given) < 1e250):
            raise LeastwiseError(
                f'The ridge penalty is a number, 0 or more, or "cv"; not {given!r}.'
            )
        return cls(float(given)) if given else None

    @property
    def name(self) -> str:
        return "cross-validated ridge" if self.cross_validated else "ridge"

    @property
    def objective(self) -> str:
        return f"ridge {self.penalty}"

    @property
    def folds(self) -> Folds | None:
        return None if self.penalty else Folds()

    @property
    def merges(self) -> bool:
        return not self.cross_validated

    def estimate(self, evidence: Evidence) -> tuple[Self, Solution] | None:
        tuned = self
        if evidence.by_fold is not None:
            tuned = replace(self, penalty=best_penalty(evidence.coding, evidence.by_fold))
        solution = (solve if evidence.final else solve_if_vouched)(evidence.gram, tuned.penalty)
        return None if solution is None else (tuned, solution)

    def covariance(self, spec: Spec) -> Covariance:
        """Ridge's `se` is documented as "classical". With no σ, those are undefined."""
        super().covariance(spec)
        return Classical()

    def refit(self, gram: Gram) -> Solution:
        return solve(gram, self.penalty)

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        how = ", chosen by 10-fold cross-validation" if self.cross_validated else ""
        yield Problem(
            "ridge",
            f"This is ridge, with a penalty of {self.penalty:.4g}{how}. It shrinks the "
            "coefficients, so standard errors, tests, likelihood and ranges do not apply and are "
            "undefined.",
        )

    def to_dict(self) -> dict[str, Any]:
        return {"ridge": self.penalty}


def best_penalty(coding: Coding, by_fold: Moments) -> float:
    """The penalty with the least held-out error: every decade that matters, then finer steps."""

    def best_of(exponents: list[float]) -> float:
        errors = np.zeros(len(exponents))
        with one_blas_thread():
            for _, train, test in splits(coding, by_fold):
                errors += [_held_out_error(train, test, 10**exponent) for exponent in exponents]
        return exponents[int(np.argmin(errors))]

    squares = gram_of(coding, by_fold.pooled()).group(0).spread.diagonal()[1:-1]
    scales = np.log10(squares[squares > 0]) if (squares > 0).any() else np.zeros(1)
    lowest = np.floor(scales.min() - np.log10(by_fold.rows)) - 3
    best, step = best_of(np.arange(lowest, scales.max() + 3).tolist()), 1.0
    while (step := step / 2) >= _FINEST_STEP:
        best = best_of([best - step, best, best + step])
    return float(10**best)


def _held_out_error(train: Gram, test: Gram, penalty: float) -> float:
    """In plain float64: it runs hundreds of times, and choosing a penalty needs few digits."""
    squares = train.spread[1:-1, 1:-1] + penalty * np.eye(train.size - 1)
    norms = np.sqrt(squares.diagonal())
    try:
        scaled = np.linalg.solve(squares / norms / norms[:, None], train.spread[1:-1, -1] / norms)
    except np.linalg.LinAlgError:
        return np.inf
    direction = np.append(scaled / norms, -1.0)
    offset = (test.means - train.means).hi[1:] @ direction * train.intercept
    return float(direction @ test.spread[1:, 1:] @ direction + test.matrix.hi[0, 0] * offset**2)
