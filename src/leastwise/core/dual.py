"""Ridge from the products of the rows with each other, when there are fewer rows than columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.few_rows import FewRows
from leastwise.core.solution import Solution
from leastwise.core.threads import one_blas_thread

# One step of refinement leaves an error of about ε times the root of this.
_WORST_CONDITION = 1e6


class Centred(NamedTuple):
    """Rows less their means, times their weights' roots. The means' rounding is in `offsets`."""

    values: Array
    means: Array
    offsets: Array
    #: The ones, weighted likewise and of unit length; zeros with no intercept.
    ones: Array

    def projected(self, vectors: Array) -> Array:
        """Less any part along the ones."""
        rest: Array = vectors - np.multiply.outer(self.ones, self.ones @ vectors)
        return rest

    def kernel(self) -> Array:
        predictors = self.values[:, :-1]
        return self.projected(self.projected(predictors @ predictors.T).T)


def centred(rows: FewRows, intercept: bool) -> Centred:
    weights = np.ones(len(rows.values)) if rows.weights is None else rows.weights
    shares = weights / weights.sum() * intercept
    values = rows.values - (means := shares @ rows.values)
    offsets = shares @ values
    if rows.weights is not None:
        values *= np.sqrt(weights)[:, None]
    return Centred(values, means, offsets, np.sqrt(shares))


def solve_dual(
    rows: FewRows, intercept: bool, penalty: float, in_full: Callable[[], Solution]
) -> Solution | None:
    """None where float64 would not give the promised digits. `in_full` is called only if needed."""
    from scipy.linalg import lapack

    with one_blas_thread():
        about = centred(rows, intercept)
        predictors, target = about.values[:, :-1], about.projected(about.values[:, -1])
        kernel = about.kernel()
        # Nothing lies along the ones, so their eigenvalue may as well be a harmless one.
        kernel += np.multiply.outer(about.ones * kernel.diagonal().mean(), about.ones)
        kernel[np.diag_indices(len(kernel))] += penalty
        root, failed = lapack.dpotrf(kernel.T)
        norm = np.abs(kernel).sum(axis=0).max()
        if failed or not lapack.dpocon(root, norm)[0] * _WORST_CONDITION > 1:
            return None
        duals, slopes, misfit = np.zeros(len(target)), np.zeros(predictors.shape[1]), target
        for _ in range(2):
            step = about.projected(lapack.dpotrs(root, misfit)[0])
            duals, slopes = duals + step, slopes + step @ predictors
            misfit = about.projected(target - predictors @ slopes - penalty * duals)
    value = about.means[-1] + (about.offsets[-1] - about.offsets[:-1] @ slopes)
    size = len(slopes) + 1
    solution = _Unfactored(
        coefficients=np.append(value - about.means[:-1] @ slopes, slopes),
        kept=np.append(intercept, np.ones(size - 1, bool)),
        factor=np.empty(0),
        relations=np.zeros((size, 0)),
        centre=np.append(float(intercept), about.means[:-1]),
        centre_value=np.array(value),
        centre_row=np.empty(0),
        rss=np.array(np.sum((penalty * duals) ** 2)),
        tss=np.array(target @ target),
        vouched=np.array(True),
    )
    del vars(solution)["factor"], vars(solution)["centre_row"]
    vars(solution)["in_full"] = in_full
    return solution


class _Unfactored(Solution):
    """The triangular factor costs far more than the coefficients, and only leverage needs it."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("factor", "centre_row"):
            raise AttributeError(name)
        full = vars(self)["in_full"]()
        row = full.centre_row + (self.centre - full.centre)[1:] @ full.factor[1:]
        vars(self).update(factor=full.factor, centre_row=row)
        return vars(self)[name]
