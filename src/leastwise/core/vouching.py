"""Whether moments from the fast kernel carry the digits that are promised."""

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.solution import Solution

# The relative error of a product from the fast kernel. The bounds built on it leave room to spare.
_FAST_ERROR = 4 * 2.0**-52
_COEFFICIENT_TOLERANCE = 1e-10
_RESIDUAL_TOLERANCE = 1e-8


def inverse_norm(gram: Gram, factor: Array) -> Array:
    """About the norm of the inverse of the predictors' correlation matrix."""
    norms = gram.spread_norms[..., :-1].copy()
    norms[..., 0] = 0
    inflations = np.einsum("...ij,...ij->...i", factor, factor) * norms**2
    if factor.ndim > 2 or len(factor) <= 20:
        return np.asarray(inflations.sum(axis=-1))
    # The trace is an upper bound, but a loose one for many columns: use power iteration.
    probe = np.sqrt(inflations) * (1 + np.sin(np.arange(len(factor)) ** 2))
    for _ in range(4):
        probe = norms * (factor @ (norms * probe / np.linalg.norm(probe) @ factor))
    return np.asarray(2 * max(np.linalg.norm(probe), inflations.max()))


def vouches(gram: Gram, solution: Solution, amplification: Array) -> Array:
    """Whether the fast kernel's rounding leaves ten digits of coefficients and eight of RSS.

    `amplification` is `inverse_norm`.
    """
    norms = gram.spread_norms
    uncertain = np.maximum(norms, np.sqrt(gram.roughness))
    inflation = np.where(solution.kept, uncertain[..., :-1] / norms[..., :-1], 1)[..., 1:]
    slopes = np.abs(solution.coefficients[..., 1:])
    reach = uncertain[..., -1] + np.linalg.norm(slopes * uncertain[..., 1:-1], axis=-1)
    error = _FAST_ERROR * amplification * inflation.max(axis=-1, initial=1) * reach
    largest = (slopes * norms[..., 1:-1]).max(axis=-1, initial=0)
    residual_holds = 4 * _FAST_ERROR * reach**2 <= _RESIDUAL_TOLERANCE * solution.rss
    return np.asarray(residual_holds & (error <= _COEFFICIENT_TOLERANCE * largest))
