"""The moments of several targets, from one pass over the predictors."""

from typing import Any

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import Array
from leastwise.core.moments import FAST_FROM_CELLS, Moments, accumulate
from leastwise.tables.formats.arrays import ArrayTable

# The targets' products with each other are wasted, so very many are taken in batches.
_BATCH = 128


class Targets:
    """Holds the latest batch's moments, so ask for the targets in order."""

    def __init__(self, X: Any, y: Array, weights: Any) -> None:
        self.X, self.y, self.weights = X, y, weights
        self._batches: dict[bool, tuple[int, Moments]] = {}

    def moments(self, index: int, precise: bool) -> Moments | None:
        """One target's. None if it needs a pass of its own, which looks at every value."""
        height, width = self.X.shape
        if height <= width:
            return None
        size = max(_BATCH, width)
        first = index // size * size
        fast = not precise and height * (width + 1) > FAST_FROM_CELLS
        if self._batches.get(fast, (None,))[0] != first:
            self._batches[fast] = first, self._gathered(self.y[:, first : first + size], fast)
        if not (batch := self._batches[fast][1]).finite:
            return None
        return batch.at_columns(np.append(np.arange(width + 1), width + 1 + index - first))

    def _gathered(self, y: Array, fast: bool) -> Moments:
        table = ArrayTable(self.X, None, self.weights)
        weights = np.ascontiguousarray(table.vectors[0], np.float64) if table.vectors else None
        return accumulate(Columns([table.matrix, y], len(y)), weights, fast=fast)
