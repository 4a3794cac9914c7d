"""`LinearRegression`."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions

from leastwise.api.fit import Fit
from leastwise.core.dd import Array
from leastwise.core.nonnegative import solve_nonnegative
from leastwise.core.solve import SharedFactor
from leastwise.covariances.base import Covariance
from leastwise.errors import LeastwiseError
from leastwise.estimators import choose_estimator
from leastwise.estimators.base import Evidence
from leastwise.estimators.least_squares import LeastSquares
from leastwise.model.result import Result
from leastwise.model.solving import solved
from leastwise.sklearn.base import Exact
from leastwise.spec.descent import GradientDescent
from leastwise.spec.request import Solver, Spec
from leastwise.wording import counted


class LinearRegression(Exact, linear_model.LinearRegression):  # type: ignore[misc]
    """Ordinary least squares, with an exact `partial_fit`.

    `solver` is "exact", "gd" or a `GradientDescent`. `copy_X`, `tol` and `n_jobs` are accepted and
    have no effect: X is never changed, and the rank rule needs no tolerance.

    `coef_` is 0 for a column that repeats earlier ones. `fit_` is the full `Fit`, with standard
    errors and ranges; a list of them if there are several targets.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **linear_model.LinearRegression._parameter_constraints,
        "solver": [StrOptions({"exact", "gd"}), GradientDescent],
    }

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
        solver: Solver = "exact",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive
        self.solver = solver

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._learn(X, y, sample_weight, [], precise=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. The result is the fit on all the rows so far."""
        # A chunk cannot be read again if a later one makes the whole ill-conditioned.
        return self._learn(X, y, sample_weight, getattr(self, "_fits", []), precise=True)

    @property
    def fit_(self) -> Fit | list[Fit]:
        if self.positive:
            raise AttributeError("With positive=True there is no Fit: its errors would not apply.")
        return Fit(self._fits[0]) if self.coef_.ndim == 1 else list(map(Fit, self._fits))

    @property
    def rank_(self) -> int:
        return self._fits[0].df_model

    @property
    def singular_(self) -> Array:
        """Of the centred X. They come from its cross-products, so tiny ones are only rough."""
        squares = np.linalg.eigvalsh(self._fits[0].gram.spread[1:-1, 1:-1])
        return np.sqrt(np.maximum(squares[::-1], 0))[: self._fits[0].n]

    def _learn(self, X: Any, y: Any, weights: Any, earlier: list[Result], precise: bool) -> Self:
        data = self._checked(X, y, weights, several=True, reset=not earlier)
        targets, spec = data.targets(), Spec(solver=self.solver)
        if earlier and len(earlier) != len(targets):
            raise LeastwiseError(f"y had {counted(len(earlier), 'target')}, and must keep them.")
        estimator = choose_estimator(spec)
        solve = partial(solved, estimator=estimator, covariance=estimator.covariance(spec))
        if len(targets) > 1 and type(estimator) is LeastSquares:
            solve = partial(_by_shared_factor, SharedFactor(), estimator.covariance(spec))
        self._fits: list[Result] = [
            target.solved(solve, earlier[index] if earlier else None, precise)
            for index, target in enumerate(targets)
        ]
        found = [
            solve_nonnegative(fit.gram) if self.positive else fit.solution.coefficients
            for fit in self._fits
        ]
        self._adopt(found, data.y, flatten=False)
        self._warn()
        return self

    def _warn(self) -> None:
        rows, terms = self._fits[0].n, len(self._fits[0].coding.names)
        if rows < terms:
            warnings.warn(
                f"There are fewer rows ({rows:,}) than terms ({terms:,}), so many fits are "
                "perfect. This is the one that uses the earliest columns.",
                stacklevel=4,
            )
        if any(fit.descent and not fit.descent.converged for fit in self._fits):
            message = "Gradient descent has not converged. Take more steps, or use solver='exact'."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)


def _by_shared_factor(
    shared: SharedFactor, covariance: Covariance, evidence: Evidence
) -> Result | None:
    if (solution := shared.solve(evidence.gram, evidence.final)) is None:
        return None
    found = evidence.coding, evidence.moments, solution, evidence.provenance
    return Result(*found, LeastSquares(), covariance)
