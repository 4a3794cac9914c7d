"""The distribution of a residual over its size, kept as a short grid of quantiles."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from leastwise.core.dd import Array

_TAILS = (1e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.16, 0.25, 0.375)
#: The probabilities of the grid, and their normal scores, between which quantiles are straight.
PROBABILITIES = np.array([*_TAILS, 0.5, *(1 - tail for tail in reversed(_TAILS))])
SCORES = np.array([NormalDist().inv_cdf(p) for p in PROBABILITIES])
_TAIL_ROWS = 8
_STRAY = 2.0


def grid_of(ratios: Array) -> Array:
    """Quantiles that a new ratio falls below with the grid's probabilities.

    The last few rows of each end give way to an exponential tail fitted to them. That is steadier
    than they are, reaches beyond them, and records no one row.
    """
    ordered, count = np.sort(ratios), len(ratios)
    grid: Array = np.interp(PROBABILITIES * (count + 1), np.arange(1, count + 1), ordered)
    if count <= 2 * _TAIL_ROWS:
        return grid
    rarity = (_TAIL_ROWS + 1) / (count + 1) / PROBABILITIES
    far = rarity > 1
    # The predictive quantile, which allows for the tail's scale being an estimate.
    reach = _TAIL_ROWS * (rarity[far] ** (1 / _TAIL_ROWS) - 1)
    grid[far] = -_tail(-ordered[::-1], reach)
    grid[far[::-1]] = _tail(ordered, reach)[::-1]
    return grid


def _tail(ordered: Array, reach: Array) -> Array:
    start, last = ordered[-_TAIL_ROWS - 1], ordered[-_TAIL_ROWS:]
    # A ratio far beyond the next is more likely a typing error than a sign of what is to come.
    middle = ordered[len(ordered) // 2]
    last = np.minimum(last, middle + _STRAY * (last[-3] - middle))
    return np.asarray(start + (last - start).mean() * reach)


def quantiles(grid: Sequence[float], level: float) -> tuple[float, float]:
    """The ratios at the two ends of the central range. Zero is always between them."""
    score = -NormalDist().inv_cdf((1 - level) / 2)
    low, high = np.interp([-score, score], SCORES, grid) * max(1.0, score / SCORES[-1])
    return min(float(low), 0.0), max(float(high), 0.0)


def mixture(grids: Sequence[Array], shares: Sequence[float]) -> Array:
    """The grid of a ratio that comes from each of `grids` with the given probability."""
    points = np.unique(np.concatenate(grids))
    below = np.zeros(len(points))
    for grid, share in zip(grids, shares, strict=True):
        scores = np.interp(points, grid, SCORES, left=-8, right=8)
        below += share * np.array([NormalDist().cdf(score) for score in scores])
    scores = np.array([NormalDist().inv_cdf(p) for p in np.clip(below, 1e-9, 1 - 1e-9)])
    return np.asarray(np.interp(SCORES, scores, points))
