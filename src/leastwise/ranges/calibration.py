"""Ranges from a sample's residuals: a size for each case, times a ratio for each level.

Residuals are on the fitted scale, times the root of their weight, and corrected for leverage.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from math import log, pi, sqrt

import msgspec
import numpy as np
from msgspec.structs import replace

from leastwise.core.dd import Array
from leastwise.ranges.doubts import doubted
from leastwise.ranges.ratios import PROBABILITIES, grid_of, quantiles
from leastwise.ranges.sizes import Cases, SizeColumns, Sizes, fit_sizes, floats

#: Fewer rows cannot show that the textbook range is wrong, or improve on it.
FEWEST_ROWS = 50
_STRAY = 3.0
#: The mean size of a normal error, in standard deviations.
_NORMAL_SIZE = sqrt(2 / pi)


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that is kept of the sample. `spread` is the residuals' root mean square, strays apart."""

    sizes: Sizes
    ratios: tuple[float, ...]
    spread: float
    sampled: int

    def __post_init__(self) -> None:
        if len(self.ratios) != len(PROBABILITIES) or not self.spread > 0:
            raise ValueError("the ratios of the ranges are damaged")

    def ends(self, level: float) -> tuple[float, float]:
        """From the estimate to each end of the range, in units of the case's size."""
        return quantiles(self.ratios, level)

    def with_levels_renamed(self, keys: Mapping[str, Mapping[str, str]]) -> Calibration:
        effects = {
            name: {keys[name][key]: effect for key, effect in own.items()}
            for name, own in self.sizes.effects.items()
        }
        return replace(self, sizes=replace(self.sizes, effects=effects))

    def suits(self, width: int, names: Collection[str]) -> bool:
        """Whether it is for cases with this many numbers, and levels of these columns."""
        return len(self.sizes.slopes) == width and all(name in names for name in self.sizes.effects)

    def resolves(self, level: float) -> bool:
        """Whether the sample was large enough to have rows beyond such a range."""
        return (1 - level) / 2 * (self.sampled + 1) >= 1


def flat(spread: float, quantiles: Array, width: int, sampled: int) -> Calibration:
    """One size for every case. The grid's `quantiles` are in units of `spread`."""
    size, zeros = log(_NORMAL_SIZE * spread), (0.0,) * width
    sizes = Sizes((0.0,), (size,), zeros, zeros, {}, (size, size))
    return Calibration(sizes, floats(quantiles / _NORMAL_SIZE), spread, sampled)


def calibrate(cases: Cases, residuals: Array, sigma: float | None) -> Calibration | None:
    """None where the textbook range will do, or the rows are too few.

    `sigma` is the textbook's, from all the rows; None for a model that has no such range.
    """
    if len(residuals) < FEWEST_ROWS or sigma == 0 or not residuals.any():
        return None
    if sigma is not None and not doubted(cases, residuals, sigma):
        return None
    centres = cases.numbers.mean(axis=1)
    if not (usual := _without_strays(np.abs(residuals))).all():
        cases, residuals = cases.take(usual), residuals[usual]
    inputs = SizeColumns(cases)
    sizes, left_out = fit_sizes(inputs, residuals if usual.all() else _unbent(inputs, residuals))
    ratios = grid_of(residuals * np.exp(-left_out))
    spread = float(np.sqrt(np.mean(residuals**2)))
    # Means without a stray, set against the fit's own sums, would give away that row.
    return Calibration(sizes.about(centres), floats(ratios), spread, len(residuals))


def _unbent(inputs: SizeColumns, residuals: Array) -> Array:
    """Without the pull of the strays on the fit, which would pass for a pattern in the spread.

    Only the sizes are spared it. The ratios keep it, since new cases meet the same bent estimates.
    """
    centred = residuals - residuals.mean()
    pull = np.linalg.lstsq(inputs.squares, inputs.matrix @ centred)[0] @ inputs.matrix
    return np.asarray(centred - pull)


def _without_strays(magnitudes: Array) -> Array:
    """False for the odd residual that is far beyond all the rest, as a typing error's is."""
    at = -1 - max(2, len(magnitudes) // 500)
    return np.asarray(magnitudes <= (_STRAY * np.partition(magnitudes, at)[at] or np.inf))
