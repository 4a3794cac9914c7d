"""How far a range reaches to each side of an estimate, on the model's scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.distributions import t_quantile
from leastwise.model.result import Result
from leastwise.spec.values import checked_level


@dataclass
class Spreads:
    """For a run of cases, what the width of their ranges depends on.

    `leverage` is that of a case of weight 1, and `log_sizes` are the calibration's. `directions`
    are the cases in the orthonormal basis, which only robust errors need.
    """

    leverage: Array
    weights: Array | float = 1.0
    log_sizes: Array | None = None
    directions: Array | None = None
    #: What absorbed effects add to the leverage.
    absorbed: Array | None = None


class Reach:
    """The ranges for one new case and for the mean of many, at one level."""

    def __init__(self, fit: Result, level: float) -> None:
        self.fit, self.level = fit, checked_level(level)
        self.calibration, self._scale = fit.ranging.calibration, fit.covariance.scale(fit)
        self.defined = any(each is not None for each in (fit.sigma, self._scale, self.calibration))
        self.needs_directions = self._scale is not None and fit.covariance.reads_rows
        self._t = np.nan if fit.sigma is None else t_quantile(level, fit.df_residual)

    def fill(self, ends: Array, errors: Array, estimate: Array, spreads: Spreads) -> None:
        """Write the ends for one case and then for the mean, and the mean's standard error.

        In place, since for a plain model this arithmetic is much of a prediction's time.
        """
        lower, upper, mean_lower, mean_upper = ends
        leverage, t = self._of_the_mean(spreads, errors)
        np.multiply(errors, t, out=mean_upper)
        np.subtract(estimate, mean_upper, out=mean_lower)
        mean_upper += estimate
        spread = np.sqrt(np.add(leverage, 1 / spreads.weights, out=upper), out=upper)
        low, high = self._ratios(spreads)
        np.multiply(spread, low, out=lower)
        upper *= high
        ends[:2] += estimate

    def _ratios(self, spreads: Spreads) -> tuple[Array | float, Array | float]:
        """The reach to each end for a case of weight 1 and no leverage.

        The textbook's is on n − p degrees of freedom, even where the mean has fewer.
        """
        textbook, calibration = self._t * (self.fit.sigma or 0.0), self.calibration
        if calibration is None or spreads.log_sizes is None:
            return -textbook, textbook
        sizes = np.exp(spreads.log_sizes)
        low, high = (ratio * sizes for ratio in calibration.ends(self.level))
        if calibration.resolves(self.level):
            return low, high
        return np.fmin(low, -textbook), np.fmax(high, textbook)

    def _of_the_mean(self, spreads: Spreads, errors: Array) -> tuple[Array, Array | float]:
        """Fills `errors`. Gives the estimate's variance over a case's of weight 1, and its t."""
        fit, directions, leverage = self.fit, spreads.directions, spreads.leverage
        if directions is None:
            leverage = leverage if spreads.absorbed is None else leverage + spreads.absorbed
            np.sqrt(leverage, out=errors)
            errors *= np.nan if self._scale is None else self._scale
            return leverage, self._t
        errors[:] = fit.errors_along(directions)
        if fit.sigma:
            leverage = np.where(np.isnan(errors), leverage, (errors / fit.sigma) ** 2)
        if spreads.absorbed is not None:  # Robust errors are of the slopes, and not of the effects.
            errors[:] = np.nan
            return leverage + spreads.absorbed, np.nan
        return leverage, t_quantile(self.level, fit.covariance.df(fit, directions))
