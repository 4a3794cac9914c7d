"""Ridge from the products of the rows with each other, when there are fewer rows than columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from leastwise.core import precise
from leastwise.core.dd import DD, Array
from leastwise.core.few_rows import FewRows
from leastwise.core.solution import Solution
from leastwise.core.threads import one_blas_thread

# One step of refinement in float64 leaves an error of about ε times the root of this.
_MILD_CONDITION = 1e6
_WORST_CONDITION, _MOST_STEPS = 1e15, 30
# A mean within ten standard deviations of zero can be projected out, which spares a copy.
_NEAR = 0.99


class CentredRows(NamedTuple):
    """Rows less `means`, times their weights' roots. `offsets` are their means now."""

    values: Array
    means: Array
    offsets: Array
    #: The ones, weighted likewise and of unit length; zeros with no intercept.
    ones: Array

    def projected(self, vectors: Array) -> Array:
        """Less any part along the ones."""
        rest: Array = vectors - np.multiply.outer(self.ones, self.ones @ vectors)
        return rest

    def kernel(self) -> tuple[Array, float]:
        """The rows' products with each other, and the norm to which their rounding is relative.

        Nothing lies along the ones, so their eigenvalue may as well be a harmless one.
        """
        predictors = self.values[:, :-1]
        kernel = predictors @ predictors.T
        along, norm = kernel @ self.ones, float(np.abs(kernel).sum(axis=0).max())
        along -= self.ones * (self.ones @ along + kernel.diagonal().mean()) / 2
        kernel -= np.array([self.ones, along]).T @ np.array([along, self.ones])
        return kernel, norm


def centred(rows: FewRows, intercept: bool, only_if_far: bool = False) -> CentredRows:
    weights = np.ones(len(rows.values)) if rows.weights is None else rows.weights
    shares = weights / weights.sum() * intercept
    means = shares @ rows.values
    if only_if_far and rows.weights is None:
        squares = rows.squares()[0, 1:] / len(weights)
        if (means**2 <= _NEAR * squares).all():
            return CentredRows(rows.values, np.zeros_like(means), means, np.sqrt(shares))
    values = rows.values - means
    offsets = shares @ values
    if rows.weights is not None:
        values *= np.sqrt(weights)[:, None]
    return CentredRows(values, means, offsets, np.sqrt(shares))


def solve_dual(
    rows: FewRows, intercept: bool, penalty: float, in_full: Callable[[], Solution]
) -> Solution | None:
    """None if the condition is beyond it. `in_full` is called only if needed."""
    from scipy.linalg import lapack

    about = centred(rows, intercept, only_if_far=True)
    predictors, target = about.values[:, :-1], about.projected(about.values[:, -1])
    kernel, norm = about.kernel()
    kernel[np.diag_indices(len(kernel))] += penalty
    with one_blas_thread():
        root, failed = lapack.dpotrf(kernel.T, clean=False, overwrite_a=True)
        ease = 0.0 if failed else lapack.dpocon(root, norm + penalty)[0]
        if not ease * _WORST_CONDITION > 1:
            return None

        def step(misfit: Array) -> Array:
            return about.projected(lapack.dpotrs(root, about.projected(misfit))[0])

        if ease * _MILD_CONDITION > 1:
            duals = step(target)
            slopes = duals @ predictors
            change = step(target - predictors @ slopes - penalty * duals)
            duals, slopes = duals + change, slopes + change @ predictors
        elif found := _refined(rows, intercept, penalty, step):
            duals, slopes = found
        else:
            return None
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


def _refined(
    rows: FewRows, intercept: bool, penalty: float, step: Callable[[Array], Array]
) -> tuple[Array, Array] | None:
    """The duals and slopes, from residuals in double-double; None if they do not settle."""
    weights = np.ones(len(rows.values)) if rows.weights is None else rows.weights
    roots, total = np.sqrt(weights), DD(weights).sum()
    predictors, target = DD(rows.values[:, :-1]), DD(rows.values[:, -1])
    spreads, columns = np.ptp(predictors.hi, axis=0), predictors.apply(np.transpose)
    spreads = spreads if intercept else np.abs(predictors.hi).max(axis=0)
    # Each row's residual over the penalty.
    scaled, slopes = DD(np.zeros(len(weights))), DD(np.zeros(len(spreads)))

    def about_mean(values: DD) -> DD:
        return values - (values * weights).sum() / total if intercept else values

    for _ in range(_MOST_STEPS):
        fitted = precise.product(predictors, slopes[None])[:, 0]
        misfit = about_mean(target - fitted - scaled * np.array(penalty)).hi
        scaled = about_mean(scaled + DD(step(misfit * roots) / roots))
        before, slopes = slopes, precise.product(columns, (scaled * weights)[None])[:, 0]
        if (
            np.abs((slopes - before).hi * spreads).max()
            <= 1e-15 * np.abs(slopes.hi * spreads).max()
        ):
            return scaled.hi * roots, slopes.hi
    return None


class _Unfactored(Solution):
    """The triangular factor costs far more than the coefficients, and only leverage needs it."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("factor", "centre_row"):
            raise AttributeError(name)
        full = vars(self)["in_full"]()
        row = full.centre_row + (self.centre - full.centre)[1:] @ full.factor[1:]
        vars(self).update(factor=full.factor, centre_row=row)
        return vars(self)[name]
