"""Quantiles and tail areas for tests and intervals. What is undefined is NaN here."""

from typing import Any, TypeGuard

import numpy as np

from leastwise.core import tails
from leastwise.core.dd import Array

_FEW_VALUES = 300


def t_quantile(level: float, df: Array | float) -> Any:
    """The multiplier of a two-sided interval."""
    if _is_many(df):
        return tails.t_quantile((1 - level) / 2, df)
    from scipy.special import stdtrit

    return -stdtrit(df, (1 - level) / 2)


def t_p_values(t: Array, df: Array | float) -> Array:
    if _is_many(df) and np.size(t) <= _FEW_VALUES:
        each = [tails.f_tail(value * value, 1, float(df)) for value in np.ravel(t).tolist()]
        return np.reshape(each, np.shape(t))
    from scipy.special import stdtr

    p_values: Array = 2 * stdtr(df, -np.abs(t))
    return p_values


def f_p_value(f: float, df: int, df_residual: float) -> float:
    if _is_many(df_residual):
        return tails.f_tail(float(f), df, df_residual)
    from scipy.special import fdtrc

    return float(fdtrc(df, df_residual, f))


def _is_many(df: Array | float) -> TypeGuard[float]:
    return isinstance(df, int | float) and tails.MANY_DF <= df < np.inf


def defined(value: float | Array) -> float | None:
    """A plain float, or None for NaN and infinity."""
    return float(value) if np.isfinite(value) else None
