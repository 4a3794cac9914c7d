"""Quantiles and tail areas for tests and intervals. What is undefined is NaN here."""

from typing import Any

import numpy as np

from leastwise.core.dd import Array


def t_quantile(level: float, df: Array | float) -> Any:
    """The multiplier of a two-sided interval."""
    from scipy.special import stdtrit

    return -stdtrit(df, (1 - level) / 2)


def t_p_values(t: Array, df: Array | float) -> Array:
    from scipy.special import stdtr

    p_values: Array = 2 * stdtr(df, -np.abs(t))
    return p_values


def f_p_value(f: float, df: int, df_residual: float) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(df, df_residual, f))


def defined(value: float | Array) -> float | None:
    """A plain float, or None for NaN and infinity."""
    return float(value) if np.isfinite(value) else None
