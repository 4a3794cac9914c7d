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
    weights: Array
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

    def ends(self, spreads: Spreads) -> tuple[Array, Array, Array, Array]:
        """The reach to one case's lower and upper end and to the mean's upper; and its error."""
        leverage, errors, t = self._of_the_mean(spreads)
        if spreads.absorbed is not None:  # Robust errors are of the slopes, and not of the effects.
            leverage = leverage + spreads.absorbed
            errors = np.sqrt(leverage) * (np.nan if self.needs_directions else self.fit.sigma or 0)
        calibration = self.calibration
        if calibration is None or spreads.log_sizes is None:
            reach = self._textbook(leverage, spreads.weights)
            return -reach, reach, t * errors, errors
        sizes = np.exp(spreads.log_sizes) * np.sqrt(1 / spreads.weights + leverage)
        low, high = (ratio * sizes for ratio in calibration.ends(self.level))
        if not calibration.resolves(self.level):
            reach = self._textbook(leverage, spreads.weights)
            low, high = np.fmin(low, -reach), np.fmax(high, reach)
        return low, high, t * errors, errors

    def _of_the_mean(self, spreads: Spreads) -> tuple[Array, Array, Array | float]:
        """The estimate's variance over a case's of weight 1, its error, and its interval's t."""
        fit, directions = self.fit, spreads.directions
        if directions is None:
            scale = np.nan if self._scale is None else self._scale
            return spreads.leverage, scale * np.sqrt(spreads.leverage), self._t
        errors = fit.errors_along(directions)
        t = t_quantile(self.level, fit.covariance.df(fit, directions))
        if not fit.sigma:
            return spreads.leverage, errors, t
        return np.where(np.isnan(errors), spreads.leverage, (errors / fit.sigma) ** 2), errors, t

    def _textbook(self, leverage: Array, weights: Array | float) -> Array:
        """On n − p degrees of freedom, even where the mean has fewer. NaN if there is no σ."""
        return np.asarray(self._t * (self.fit.sigma or 0.0) * np.sqrt(leverage + 1 / weights))
