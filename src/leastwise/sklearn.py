"""A drop-in for scikit-learn's `LinearRegression`."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, Self

import numpy as np

from leastwise.api.fit import Fit
from leastwise.core.dd import Array
from leastwise.core.nonnegative import solve_nonnegative
from leastwise.design.rows import Encoder
from leastwise.design.specify import array_design
from leastwise.engines.dataset import Dataset
from leastwise.errors import LeastwiseError
from leastwise.estimators import choose_estimator
from leastwise.estimators.base import Evidence
from leastwise.model.result import Result
from leastwise.model.solving import coded, need_rows, solved
from leastwise.passes.gather import Gathered, with_moments
from leastwise.passes.passes import Passes
from leastwise.passes.provenance import Provenance
from leastwise.spec.request import Solver, Spec
from leastwise.tables.formats.arrays import ArrayTable
from leastwise.wording import counted

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import assert_all_finite
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("leastwise.sklearn needs scikit-learn: pip install scikit-learn") from error

# The kernels notice NaN and infinity, so validation need not read every value for them.
_SHAPE_ONLY = {"accept_sparse": "csr", "ensure_all_finite": False}


class LinearRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Ordinary least squares, with an exact `partial_fit`.

    `solver` is "exact", "gd" or a `GradientDescent`. `copy_X`, `tol` and `n_jobs` are accepted and
    have no effect: X is never changed, and the rank rule needs no tolerance.

    `coef_` is 0 for a column that repeats earlier ones. `fit_` is the full `Fit`, with standard
    errors and ranges; a list of them if there are several targets.
    """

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

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_SHAPE_ONLY)
        with np.errstate(all="ignore"):
            estimates: Array = X @ self.coef_.T
            estimates += self.intercept_
        if not np.isfinite(estimates).all():
            assert_all_finite(X, input_name="X")
        return estimates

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
        checks = _SHAPE_ONLY, {"ensure_2d": False, "ensure_all_finite": False}
        X, y = validate_data(self, X, y, reset=not earlier, validate_separately=checks)
        targets = [y] if y.ndim == 1 else list(y.T)
        if earlier and len(earlier) != len(targets):
            raise LeastwiseError(f"y had {counted(len(earlier), 'target')}, and must keep them.")
        if np.isscalar(weights):
            weights = np.full(len(y), weights)
        table = partial(ArrayTable, X, weights=weights, names=self._names())
        self._fits: list[Result] = [
            self._fitted(table(target), earlier[index] if earlier else None, precise)
            for index, target in enumerate(targets)
        ]
        found = np.array(
            [
                solve_nonnegative(fit.gram) if self.positive else fit.solution.coefficients
                for fit in self._fits
            ]
        )
        self.coef_: Array = found[0, 1:] if y.ndim == 1 else found[:, 1:]
        self.intercept_ = found[0, 0] if y.ndim == 1 else found[:, 0]
        self._warn()
        return self

    def _names(self) -> list[str] | None:
        names = list(getattr(self, "feature_names_in_", ()))
        return names if len({*names, "Intercept"}) == len(names) + 1 > 1 else None

    def _fitted(self, table: ArrayTable, earlier: Result | None, precise: bool) -> Result:
        """As `fit_arrays`, but adding to earlier rows, and content with fewer rows than terms."""
        spec = Spec(solver=self.solver)
        estimator, dataset = choose_estimator(spec), Dataset(table)
        own = design = array_design(table.columns, bool(self.fit_intercept), table.weights)
        if earlier and earlier.design.layout.rounding.max() > design.layout.rounding.max():
            design = earlier.design  # float32 in any chunk limits the whole

        def fitted(gathered: Gathered) -> Result | None:
            moments, dropped = gathered.moments, gathered.dropped
            if earlier is not None:
                moments, dropped = earlier.moments + moments, earlier.provenance.dropped + dropped
            provenance = Provenance(dropped=dropped)
            need_rows(moments.rows, provenance)
            evidence = Evidence(*coded(design, moments, {}, False), provenance, gathered.final)
            return solved(evidence, estimator, estimator.covariance(spec))

        return Passes(dataset).ask(with_moments(dataset, Encoder(own), fitted, precise=precise))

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
