"""Least squares with no negative slope, by Lawson and Hanson's active-set method on the moments."""

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.solve import solve_submodel


def solve_nonnegative(gram: Gram) -> Array:
    """The coefficients, the intercept's place first. The intercept is free."""
    free = np.zeros(gram.size, bool)
    norms = gram.spread_norms
    current = solve_submodel(gram, np.flatnonzero(free)).coefficients
    for _ in range(3 * gram.size):
        pull = gram.misfit(current)[1]
        pull -= gram.intercept * gram.means.hi[:-1] * pull[0]
        gains = np.where(free | (norms[:-1] == 0), 0, -pull / np.maximum(norms[:-1], 1e-300))
        best = 1 + int(np.argmax(gains[1:]))
        if gains[best] <= 1e-12 * norms[-1]:
            break
        free[best] = True
        current = _best_feasible(gram, current, free)
    return current


def _best_feasible(gram: Gram, current: Array, free: Array) -> Array:
    """Move toward the fit on the free slopes, fixing at zero each that would cross it."""
    while True:
        trial = solve_submodel(gram, np.flatnonzero(free)).coefficients
        if not (crossing := np.flatnonzero(free & (trial < 0))).size:
            return trial
        shares = current[crossing] / (current[crossing] - trial[crossing])
        current = current + shares.min() * (trial - current)
        free[crossing[np.argmin(shares)]] = False
