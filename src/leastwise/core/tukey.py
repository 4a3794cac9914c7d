"""The studentised range, which corrects for comparing every pair of several means.

SciPy integrates it afresh for each value, which takes minutes for a table of pairs. Here the range
of normal values is tabulated once, and averaged over the estimated spread by the trapezoid rule,
which converges geometrically on such smooth, bell-shaped integrands.
"""

from functools import lru_cache
from math import sqrt
from typing import Any

import numpy as np

from leastwise.core.dd import Array

_WIDEST = 40.0
# The spread's density is followed until it has fallen by e to this power.
_FALL = 60.0


def tukey_p_value(t: float, means: int, df: float) -> float:
    """The chance that the largest |t| among all pairs of `means` equal means is above this one."""
    reach = sqrt(_FALL / df)
    logs = np.linspace(-reach - _FALL / df, reach, 2048)
    density = np.exp(df * (logs - np.expm1(2 * logs) / 2))
    ranges = np.minimum(sqrt(2) * abs(t) * np.exp(logs), _WIDEST)
    return min(1.0, float(np.exp(_log_tail(means)(ranges)) @ density / density.sum()))


@lru_cache(maxsize=16)
def tukey_quantile(level: float, means: int, df: float) -> float:
    """The multiplier of intervals that all hold together with chance `level`."""
    from scipy.optimize import brentq

    def excess(log_t: float) -> float:
        return tukey_p_value(np.exp(log_t), means, df) - (1 - level)

    return float(np.exp(brentq(excess, -40, 60, xtol=1e-13)))


@lru_cache(maxsize=4)
def _log_tail(means: int) -> Any:
    """The log of the chance that so many standard normal values have a range above its argument."""
    from scipy.interpolate import make_interp_spline
    from scipy.special import ndtr

    ranges = _WIDEST * np.linspace(0, 1, 1200) ** 2
    offsets, step = np.linspace(-10, 9, 240, retstep=True)
    top = ranges[:, None] / 2 + offsets
    below, far_below = ndtr(top), ndtr(top - ranges[:, None])
    with np.errstate(divide="ignore"):
        some_far = -np.expm1((means - 1) * np.log1p(-np.minimum(far_below / below, 1)))
    terms: Array = np.exp(-(top**2) / 2) * below ** (means - 1) * some_far
    return make_interp_spline(ranges, np.log(means * step / sqrt(2 * np.pi) * terms.sum(1)), k=5)
