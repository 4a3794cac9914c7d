"""Gauss–Jordan elimination in double-double, left to right, with the rank rule.

When its turn comes, a column holds its coefficients on the columns kept so far above the diagonal,
and its residual sum of squares on it. That is all the rank rule needs, and the target, which is the
last column, ends up holding the fit.
"""

import numpy as np

from leastwise.core import precise
from leastwise.core.dd import DD, Array
from leastwise.core.gram import Gram

_NARROW = 8
_PLAIN_UP_TO = 32


def eliminate(gram: Gram) -> tuple[Array, Array, Array]:
    """Each column's direction (itself less its fit on those kept), its pivot, and if it is kept.

    A column goes when the root of its pivot is no more than the rounding in the columns that
    explain it. A threshold on its own norm could not both drop a duration beside its start and end
    times and keep the square of a timestamp.
    """
    state = _Elimination(gram)
    size = gram.size + 1
    if size <= _PLAIN_UP_TO or len(state.matrix.shape) > 2:
        state.one_by_one(0, size)
    else:
        state.by_halves(0, size)
    scales = gram.scales
    directions = np.eye(size) - np.triu(state.matrix.hi, 1)
    directions *= scales[..., :, None] / scales[..., None, :]
    return directions, state.matrix.hi.diagonal(0, -2, -1) / scales / scales, state.kept


class _Elimination:
    def __init__(self, gram: Gram) -> None:
        self.matrix = gram.scaled()
        self.noise = gram.noise * gram.scales
        self.kept = np.ones(self.noise.shape, bool)
        self.kept[..., 0] = gram.intercept

    def one_by_one(self, start: int, stop: int) -> None:
        """Eliminate these columns from each other."""
        matrix = self.matrix
        for j in range(start, stop):
            pivot = matrix[..., j, j, None]
            borrowed = (np.abs(matrix.hi[..., :j, j]) * self.noise[..., :j]).sum(axis=-1)
            self.kept[..., j] &= pivot.hi[..., 0] > (self.noise[..., j] + borrowed) ** 2
            if not self.kept[..., j].any():
                matrix[..., j, j + 1 : stop] = DD(np.zeros(()))
                continue
            later = slice(j + 1, stop)
            ratios = _ratios(matrix[..., later, j], pivot, self.kept[..., j, None])
            change = matrix[..., :, j, None] * ratios[..., None, :]
            matrix[..., later] = matrix[..., later] - change
            matrix[..., j, later] = ratios

    def by_halves(self, start: int, stop: int) -> None:
        """The same, with the left half's effect on the right half as one matrix product."""
        if stop - start <= _NARROW:
            return self.one_by_one(start, stop)
        middle = (start + stop) // 2
        self.by_halves(start, middle)
        self.matrix[start:middle, middle:stop] = DD(np.zeros(()))
        if (kept := start + np.flatnonzero(self.kept[start:middle])).size:
            self._apply(kept, slice(middle, stop))
        return self.by_halves(middle, stop)

    def _apply(self, done: Array, later: slice) -> None:
        """Eliminate the columns `done` from those that come directly after them."""
        pivots, panel = self.matrix[done, done], self.matrix[:, done]
        ratios = panel[later] / pivots
        below = np.greater.outer(np.arange(later.start), done)
        panel[: later.start] = panel[: later.start].apply(lambda half: np.where(below, 0, half))
        panel[done, np.arange(len(done))] = DD(np.array(-1.0))
        # The product is exact relative to each row's largest entry, so even the two sides out.
        balance = np.ldexp(1.0, np.frexp(pivots.hi)[1] // 2)
        panel = panel.apply(lambda half: half / balance)
        ratios = ratios.apply(lambda half: half * balance)
        self.matrix[:, later] = self.matrix[:, later] - precise.product(panel, ratios)


def _ratios(numerators: DD, pivots: DD, kept: Array) -> DD:
    """numerators / pivots, or zero for a column that was dropped."""
    divisors = DD(np.where(kept, pivots.hi, 1.0), pivots.lo * kept)
    return (numerators / divisors).apply(lambda half: half * kept)
