"""How much each row's error resembles that of the row before it, in sums that merge in order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leastwise.core.dd import Array
from leastwise.passes.scored import Scored

# A column with more than this share of its steps one way is taken to be sorted.
_SORTED = 0.9


@dataclass(frozen=True)
class Neighbours:
    """`first` and `last` have a column, or none, of a row's error and then its numbers.

    `sums` is Σe², Σee' and Σ(ee')², with e' the error before. `steps` counts each number's rises,
    and its falls.
    """

    first: Array
    last: Array
    sums: Array
    steps: Array

    @classmethod
    def of(cls, scored: Scored) -> Neighbours:
        fit, columns = scored.fit, scored.rows.columns
        scale = np.sqrt(fit.rss / fit.n) or 1.0
        numbers = map(columns.column, list(fit.design.layout.raw.values())[:50])
        errors = scored.residual * np.sqrt(scored.weights) / scale
        return cls._along([errors, scored.actual, *numbers], float(errors @ errors))

    @classmethod
    def _along(cls, series: list[Array], squares: float) -> Neighbours:
        products = series[0][1:] * series[0][:-1]
        steps = [
            [np.count_nonzero(each[1:] > each[:-1]), np.count_nonzero(each[1:] < each[:-1])]
            for each in series[1:]
        ]
        first, last = (np.array([each[end] for each in series]) for end in (np.s_[:1], np.s_[-1:]))
        sums = np.array([squares, products.sum(), products @ products])
        return cls(first, last, sums, np.array(steps))

    def __add__(self, later: Neighbours) -> Neighbours:
        if not (self.first.size and later.first.size):
            return self if self.first.size else later
        seam = self._along(list(np.hstack([self.last, later.first])), 0.0)
        sums, steps = self.sums + seam.sums + later.sums, self.steps + seam.steps + later.steps
        return Neighbours(self.first, later.last, sums, steps)

    @property
    def correlation(self) -> float:
        return float(self.sums[1] / (self.sums[0] or 1))

    @property
    def z(self) -> float:
        """Scaled by the products themselves, so that two large errors side by side are no trend."""
        return float(self.sums[1] / (np.sqrt(self.sums[2]) or 1))

    @property
    def sorted_by_target(self) -> bool:
        """Then errors follow each other by construction. In a trend, a predictor would run too."""
        runs = self.steps.max(axis=1) > _SORTED * self.steps.sum(axis=1)
        return bool(runs[0] and not runs[1:].any())
