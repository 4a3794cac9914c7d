"""Standard errors, tests and intervals. What is undefined is NaN here."""

from dataclasses import dataclass

import numpy as np

from leastwise.core.dd import Array

_NEGLIGIBLE = 1e-14


@dataclass(frozen=True, eq=False)
class Sandwich:
    """A robust covariance, in the basis where the model's columns are orthonormal.

    `blind` spans the directions that rest on a row with leverage 1, about which HC2 and HC3 can
    say nothing.
    """

    meat: Array
    blind: Array | None = None
    clusters: int | None = None

    def variances(self, directions: Array) -> Array:
        """The variance along each column of `directions`."""
        variances: Array = np.maximum(_quadratic(self.meat, directions), 0)
        if self.blind is not None:
            lengths = np.einsum("ij,ij->j", directions, directions)
            variances[_quadratic(self.blind, directions) > _NEGLIGIBLE * lengths] = np.nan
        return variances


def _quadratic(matrix: Array, directions: Array) -> Array:
    values: Array = np.einsum("ij,ij->j", matrix @ directions, directions)
    return values


def t_quantile(level: float, df: int) -> float:
    """The multiplier of a two-sided interval."""
    from scipy.special import stdtrit

    return float(-stdtrit(df, (1 - level) / 2))


def t_p_values(t: Array, df: int) -> Array:
    from scipy.special import stdtr

    p_values: Array = 2 * stdtr(df, -np.abs(t))
    return p_values


def f_p_value(f: float, df: int, df_residual: int) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(df, df_residual, f))


def wald(factor: Array, estimates: Array, sandwich: Sandwich | None, given: int = 0) -> float:
    """βᵀV⁻¹β for the estimates after the first `given`, beyond what those account for.

    V is factor·meat·factorᵀ, with the identity as meat if there is no sandwich. Working from a QR
    of the factor avoids forming V, whose condition is the square.
    """
    lengths = np.linalg.norm(factor, axis=1)
    basis, triangle = np.linalg.qr((factor / lengths[:, None]).T)
    effects = np.linalg.solve(triangle.T, estimates / lengths)
    if sandwich is not None:
        meat = basis.T @ sandwich.meat @ basis
        spread = np.linalg.eigvalsh(meat)
        if np.isnan(sandwich.variances(basis)).any() or spread[0] <= _NEGLIGIBLE * spread[-1]:
            return np.nan
        effects = np.linalg.solve(np.linalg.cholesky(meat), effects)
    return float(effects[given:] @ effects[given:])


def defined(value: float | Array) -> float | None:
    """A plain float, or None for NaN and infinity."""
    return float(value) if np.isfinite(value) else None
