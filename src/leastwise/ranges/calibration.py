"""Ranges from a sample's residuals: a size for each case, times a ratio for each level.

Residuals are on the fitted scale, times the root of their weight, and corrected for leverage.
"""

from __future__ import annotations

import msgspec
import numpy as np

from leastwise.core.dd import Array
from leastwise.ranges.doubts import doubted
from leastwise.ranges.ratios import PROBABILITIES, grid_of, quantiles
from leastwise.ranges.sizes import Cases, Inputs, Sizes, fit_sizes

#: Fewer rows cannot show that the textbook range is wrong, or improve on it.
FEWEST_ROWS = 50
_STRAY = 3.0


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that is kept of the sample. `spread` is the residuals' root mean square, strays apart."""

    sizes: Sizes
    ratios: tuple[float, ...]
    spread: float
    sampled: int

    def __post_init__(self) -> None:
        if len(self.ratios) != len(PROBABILITIES) or not self.spread > 0:
            raise ValueError("the ratios of the ranges are damaged")

    def offsets(self, cases: Cases, level: float) -> tuple[Array, Array]:
        """From the estimate to each end of the range, at weight 1 and leverage 0."""
        sizes = np.exp(self.sizes.logs(cases))
        low, high = quantiles(self.ratios, level)
        return low * sizes, high * sizes

    def resolves(self, level: float) -> bool:
        """Whether the sample was large enough to have rows beyond such a range."""
        return (1 - level) / 2 * (self.sampled + 1) >= 1


def calibrate(
    cases: Cases, residuals: Array, sigma: float, *, always: bool = False
) -> Calibration | None:
    """None where the textbook range will do, unless `always`; and where the rows are too few.

    `sigma` is the textbook's, from all the rows.
    """
    if len(residuals) < FEWEST_ROWS or not sigma > 0 or not residuals.any():
        return None
    inputs = Inputs(cases)
    if not (always or doubted(inputs, residuals, sigma)):
        return None
    if not (usual := _without_strays(np.abs(residuals))).all():
        inputs, residuals = Inputs(cases.take(usual)), residuals[usual]
    sizes, left_out = fit_sizes(inputs, residuals)
    ratios = grid_of(residuals * np.exp(-left_out))
    spread = float(np.sqrt(np.mean(residuals**2)))
    return Calibration(sizes, tuple(ratios.tolist()), spread, len(residuals))


def _without_strays(magnitudes: Array) -> Array:
    """False for the odd residual that is far beyond all the rest, as a typing error's is."""
    at = -1 - max(2, len(magnitudes) // 500)
    return np.asarray(magnitudes <= (_STRAY * np.partition(magnitudes, at)[at] or np.inf))
