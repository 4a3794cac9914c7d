"""The lasso and the elastic net, at a given penalty or at the one that cross-validation favours."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from leastwise.core.centred import Centred
from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.lasso import TOLERANCE, Penalty, with_intercept
from leastwise.core.solution import Solution
from leastwise.core.threads import one_blas_thread
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.estimators.base import Estimator, Evidence, centred_folds
from leastwise.passes.estimate import Estimate
from leastwise.passes.gather import Folds
from leastwise.spec.request import Spec
from leastwise.spec.values import checked_penalty, checked_share
from leastwise.wording import counted, listing

_PATH_LENGTH = 100
_MOST_NAMED = 20


@dataclass(frozen=True, eq=False)
class Path:
    """The fit at each of `penalties`, which fall. `coefficients` has a column for each of `terms`.

    `mse` is on the fitted rows. If the penalty was cross-validated, `held_out_mse` is what chose
    it, and `held_out_std_error` is the standard error of that over the folds.
    """

    terms: list[str]
    penalties: Array
    coefficients: Array
    #: The number of slopes that are not zero.
    kept: Array
    mse: Array
    held_out_mse: Array | None
    held_out_std_error: Array | None

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(values).tolist() for name, values in vars(self).items()}


class Lasso(Estimator, frozen=True, tag="lasso"):
    """Minimises RSS/2n + penalty × (l1_ratio·|β|₁ + (1 − l1_ratio)·|β|²/2).

    A penalty that is yet to be chosen is zero. `trials` has a row of the penalties that were tried,
    one of their held-out errors, and one of those errors' standard errors.
    """

    penalty: float
    l1_ratio: float = 1.0
    standardize: bool = True
    trials: Array | None = None

    is_penalised = selects = estimates_the_mean = True

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        penalty = checked_penalty("lasso", spec.lasso)
        ratio = checked_share("l1_ratio", spec.l1_ratio, ends=True)
        if not penalty:
            return None
        spec.refuse_beside("lasso", "ridge", "solver")
        return cls(0.0 if penalty == "cv" else penalty, ratio, spec.standardize is not False)

    @property
    def name(self) -> str:
        kind = "lasso" if self.l1_ratio == 1 else "elastic net"
        return f"the {kind}" if self.merges else f"the cross-validated {kind}"

    @property
    def objective(self) -> str:
        scale = "standardised" if self.standardize else "unstandardised"
        return f"lasso {self.penalty}, l1_ratio {self.l1_ratio}, {scale}"

    @property
    def folds(self) -> Folds | None:
        return None if self.penalty else Folds()

    @property
    def merges(self) -> bool:
        return bool(self.penalty) and self.trials is None

    @property
    def shape(self) -> Penalty:
        return Penalty(self.l1_ratio, self.standardize)

    def estimate(self, evidence: Evidence) -> tuple[Self, Solution] | None:
        tuned = self if self.penalty else self._tuned(evidence)
        solution = tuned.refit(evidence.gram)
        return (tuned, solution) if evidence.final or solution.vouched else None

    def _grid(self, gram: Gram, rows: int) -> Array:
        """With more terms than rows, the smallest penalties only pass through every row."""
        return self.shape.grid(Centred.of(gram), _PATH_LENGTH, 1e-4 if rows > gram.size else 1e-3)

    def _tuned(self, evidence: Evidence) -> Self:
        assert evidence.by_fold is not None
        grid = self._grid(evidence.gram, evidence.moments.rows)
        folds = centred_folds(evidence.coding, evidence.by_fold)
        splits = [(folds[:at] + folds[at + 1 :], fold) for at, fold in enumerate(folds)]
        weights = np.array([fold.weight for fold in folds])
        errors = self.shape.held_out(splits, grid) / weights[:, None]
        mean = np.average(errors, 0, weights)
        # Norms by hypot, since the square of a squared error may overflow.
        scatter = np.hypot.reduce((errors - mean) * np.sqrt(weights / weights.sum())[:, None])
        trials = np.array([grid, mean, scatter / np.sqrt(len(folds) - 1)])
        return replace(self, penalty=float(grid[np.argmin(mean)]), trials=trials)

    def refit(self, gram: Gram) -> Solution:
        return proven(self.shape, gram, self.penalty)

    def path(self, fit: Estimate) -> Path:
        """Worked out from the moments, so a saved model need not hold it."""
        rows = Centred.of(fit.gram)
        if self.trials is None:
            grid = np.union1d(self._grid(fit.gram, fit.n), [self.penalty])[::-1]
            held_out = scatter = None
        else:
            grid, held_out, scatter = self.trials
        slopes = self.shape.path(rows, grid)
        slopes[grid == self.penalty] = fit.solution.coefficients[1:]
        coefficients = with_intercept(rows, slopes)[:, fit.coding.first :]
        mse, kept = rows.squared_errors(slopes, rows) / rows.weight, (slopes != 0).sum(axis=1)
        return Path(fit.coding.names, grid, coefficients, kept, mse, held_out, scatter)

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        kind = "the lasso" if self.l1_ratio == 1 else f"the elastic net ({self.l1_ratio:.0%} lasso)"
        how = "" if self.trials is None else ", chosen by 10-fold cross-validation"
        scale = "standardised predictors" if self.standardize else "predictors in their own units"
        yield Problem(
            "lasso",
            f"This is {kind} on {scale}, with a penalty of {self.penalty:.4g}{how}. It picks and "
            "shrinks the coefficients, so standard errors, tests and likelihood do not apply and "
            "are undefined.",
        )
        yield _what_was_kept(fit)

    def to_dict(self) -> dict[str, Any]:
        return {"lasso": self.penalty, "l1_ratio": self.l1_ratio, "standardize": self.standardize}


def as_lasso(estimator: Estimator) -> Lasso:
    if not isinstance(estimator, Lasso):
        raise LeastwiseError(
            f"Only the lasso has a path, and this is {estimator.name}. Fit it with ",
            Option("lasso", "cv"),
            ".",
        )
    return estimator


def proven(shape: Penalty, gram: Gram, penalty: float) -> Solution:
    """The optimum, or a refusal if it cannot be shown to be one."""
    with one_blas_thread():
        solution, violation = shape.solve(gram, penalty)
    if not violation <= TOLERANCE:
        raise LeastwiseError(
            f"The predictors overlap too nearly for a penalty as small as {penalty:.3g} to settle "
            "them in float64. Use a larger penalty, ",
            Option("lasso", "cv"),
            ", or none.",
            code="not_optimal",
        )
    return solution


def _what_was_kept(fit: Estimate) -> Problem:
    slopes = list(zip(fit.coding.columns[1:], fit.solution.coefficients[1:], strict=True))
    kept, total = [column.name for column, slope in slopes if slope], counted(len(slopes), "term")
    if len(kept) == len(slopes):
        return Problem("kept_all", "The penalty kept every term.")
    if not kept:
        message = f"The penalty kept none of {total}, so every case gets the same estimate."
        return Problem("kept_none", message)
    return Problem(
        "kept_terms",
        f"The penalty kept {len(kept):,} of {total}: {listing(kept, _MOST_NAMED)}. The rest are "
        "zero, which does not show that they have no effect.",
    )
