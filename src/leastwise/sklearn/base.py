"""What the classes share: checking input, reading it into moments, and predicting.

Each class extends scikit-learn's own, for its arguments, their validation, and the meta-estimators
that ask `isinstance`. None of scikit-learn's solvers is run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from leastwise.core.dd import Array
from leastwise.core.moments import Moments
from leastwise.design.rows import DroppedRows
from leastwise.design.specify import array_design
from leastwise.engines.dataset import Dataset
from leastwise.estimators.base import Evidence
from leastwise.model.fitting import array_encoder
from leastwise.model.result import Result
from leastwise.model.solving import coded, need_rows
from leastwise.passes.gather import Gathered, check_magnitudes, with_moments
from leastwise.passes.passes import Passes
from leastwise.passes.provenance import Provenance
from leastwise.passes.steps import Answer
from leastwise.sklearn.targets import Targets
from leastwise.tables import CleaningLog
from leastwise.tables.formats.arrays import ArrayTable, unmasked

# The kernels notice NaN and infinity, so validation need not read every value for them.
_SHAPE_ONLY = {"accept_sparse": "csr", "ensure_all_finite": False}


@dataclass(frozen=True)
class Data:
    """Checked input. `y` has a column for each target if it was given so."""

    X: Any
    y: Array
    weights: Any
    names: Sequence[str] | None
    intercept: bool
    #: For one target of several, its moments from their common pass, given whether to be precise.
    shared: Callable[[bool], Moments | None] | None = None

    def targets(self) -> list[Data]:
        if self.y.ndim == 1:
            return [self]
        moments = Targets(self.X, self.y, self.weights).moments
        return [replace(self, y=y, shared=partial(moments, at)) for at, y in enumerate(self.y.T)]

    def take(self, rows: Array) -> Data:
        """A run of neighbours is not copied."""
        is_run = len(rows) and (np.diff(rows) == 1).all()
        picked = slice(rows[0], rows[-1] + 1) if is_run else rows
        weights = None if self.weights is None else np.asarray(self.weights)[picked]
        return Data(self.X[picked], self.y[picked], weights, self.names, self.intercept)

    def solved(
        self,
        solve: Callable[[Evidence], Answer | None],
        earlier: Result | None = None,
        precise: bool = False,
    ) -> Answer:
        """`solve` on one target's moments and any `earlier` ones; again, precisely, if it declines.

        Unlike `fit_arrays`, this is content with fewer rows than terms.
        """
        table = ArrayTable(self.X, self.y, self.weights, self.names)
        passes = Passes(Dataset(table))
        own = design = array_design(table.columns, self.intercept, table.weights)
        if earlier and earlier.design.layout.rounding.max() > design.layout.rounding.max():
            design = earlier.design  # float32 in any chunk limits the whole

        def use(gathered: Gathered) -> Answer | None:
            moments, dropped = gathered.moments, gathered.dropped
            if earlier is not None:
                moments, dropped = earlier.moments + moments, earlier.provenance.dropped + dropped
            provenance = Provenance(dropped=dropped)
            need_rows(moments.rows, provenance)
            coding, moments = coded(design, moments, {}, False)
            return solve(Evidence(coding, moments, provenance, gathered.final, passes=passes))

        for final in (precise, True):
            if self.shared is None or (moments := self.shared(final)) is None:
                break
            check_magnitudes(array_encoder(own), moments)
            if (answer := use(Gathered(moments, DroppedRows(), CleaningLog(), final))) is not None:
                return answer
        return passes.ask(with_moments(passes.dataset, array_encoder(own), use, precise=precise))


class Exact(BaseEstimator):  # type: ignore[misc]
    """Comes before scikit-learn's class among the bases."""

    fit_intercept: bool

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, unmasked(X), reset=False, **_SHAPE_ONLY)
        with np.errstate(all="ignore"):
            estimates: Array = X @ self.coef_.T
            estimates += self.intercept_
        if not np.isfinite(estimates).all():
            assert_all_finite(X, input_name="X")
        return estimates

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """R² of the predictions."""
        return super().score(X, unmasked(y), sample_weight=unmasked(sample_weight))

    def _checked(self, X: Any, y: Any, weights: Any, several: bool, reset: bool = True) -> Data:
        """`several` says whether there may be several targets."""
        self._validate_params()
        checks = _SHAPE_ONLY, {"ensure_2d": False, "ensure_all_finite": False}
        X, y = validate_data(
            self, unmasked(X), unmasked(y), reset=reset, validate_separately=checks
        )
        y = y if several else column_or_1d(y, warn=True)
        weights = np.full(len(y), weights) if np.isscalar(weights) else unmasked(weights)
        if weights is not None and not several:
            check_consistent_length(y, weights := np.asarray(weights))
        names = list(getattr(self, "feature_names_in_", ()))
        are_usable = len({*names, "Intercept"}) == len(names) + 1 > 1
        return Data(X, y, weights, names if are_usable else None, bool(self.fit_intercept))

    def _adopt(self, coefficients: Sequence[Array], y: Array, flatten: bool = True) -> None:
        """From each target's coefficients. With `flatten`, one column of y gives one vector."""
        found = np.array(coefficients)
        self.coef_: Array = (
            found[0, 1:] if y.ndim == 1 or (flatten and len(found) == 1) else found[:, 1:]
        )
        self.intercept_ = found[0, 0] if y.ndim == 1 else found[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.array_api_support = True, False
        return tags
