"""Cross-products of fewer rows than columns, which are formed only if something reads them.

The rows are then the smaller thing to keep, and ridge can be solved from them alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from leastwise.core import precise
from leastwise.core.columns import Columns
from leastwise.core.dd import DD, Array


class FewRows(DD):
    """ZᵀWZ for Z = [1, `values`]. Given `groups`, each row's, it has a leading axis of `count`."""

    __slots__ = ("_squares", "count", "groups", "values", "weights", "whole")

    def __init__(
        self, values: Array, weights: Array | None, groups: Array | None = None, count: int = 1
    ) -> None:
        self.values, self.weights, self.groups, self.count = values, weights, groups, count
        #: Products of the same rows in another shape, which need not be formed twice.
        self.whole: FewRows | None = None
        self._squares: Array | None = None

    def __getattr__(self, name: str) -> Array:
        """Reached only while `hi` and `lo` are unset."""
        if name not in ("hi", "lo"):
            raise AttributeError(name)
        formed = self._formed()
        self.hi, self.lo = formed.hi, formed.lo
        return self.hi if name == "hi" else self.lo

    def __reduce__(self) -> tuple[Any, ...]:
        """What is handed on holds sums, never rows."""
        return DD, (self.hi, self.lo)

    @property
    def shape(self) -> tuple[int, ...]:
        width = self.values.shape[1] + 1
        return (width, width) if self.groups is None else (self.count, width, width)

    def __getitem__(self, index: Any) -> DD:
        if self.groups is None or not isinstance(index, int):
            return super().__getitem__(index)
        if self.count > 1:
            return self.pooled(np.arange(self.count) == index)[0]
        only = FewRows(self.values, self.weights)
        only.whole, only._squares = self, self._squares
        return only

    def pooled(self, chosen: Array) -> FewRows:
        """The groups that are flagged, as one."""
        rows = chosen[self.groups]
        weights = None if self.weights is None else self.weights[rows]
        return FewRows(self.values[rows], weights, np.zeros(np.count_nonzero(rows), np.intp))

    def summaries(self) -> tuple[Array, Array]:
        """Each group's minima and maxima."""
        parts = [values for values, _ in self._parts()]
        low = [np.append(1.0, values.min(axis=0, initial=np.inf)) for values in parts]
        high = [np.append(1.0, values.max(axis=0, initial=-np.inf)) for values in parts]
        return np.array(low), np.array(high)

    def squares(self) -> Array:
        """Each group's diagonal, in float64."""
        if self._squares is not None:
            return self._squares
        squares = []
        for values, weights in self._parts():
            weighted = values if weights is None else values * weights[:, None]
            total = len(values) if weights is None else weights.sum()
            squares.append(np.append(total, np.einsum("ij,ij->j", weighted, values)))
        self._squares = np.array(squares)
        return self._squares

    def _parts(self) -> list[tuple[Array, Array | None]]:
        if self.count == 1:
            return [(self.values, self.weights)]
        members = [self.groups == group for group in range(self.count)]
        return [
            (self.values[m], None if self.weights is None else self.weights[m]) for m in members
        ]

    def _formed(self) -> DD:
        if self.whole is not None:
            return DD(self.whole.hi[0], self.whole.lo[0])
        if self.count == 1 and len(self.values):
            products = _products(self.values, self.weights)
            return products if self.groups is None else products[None]
        tables = DD(np.zeros((self.count, *self.shape[-2:])))
        for group, (values, weights) in enumerate(self._parts()):
            if len(values):
                tables[group] = _products(values, weights)
        return tables if self.groups is not None else tables[0]


def _products(values: Array, weights: Array | None) -> DD:
    return precise.cross_products(Columns([values], len(values)), weights)[0]
