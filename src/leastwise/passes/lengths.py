"""The squared length of each row's image, at a cost of only the row's non-zero terms.

A quadratic form in the model's own columns would lose their condition twice. So the image is split
into its part among the numeric columns, which is short and is formed, and the part beyond them,
which only levels reach, and whose products are looked up.
"""

from functools import cached_property
from itertools import combinations

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.rows import Rows
from leastwise.passes.projection import Projection

_WORTH_A_SPLIT = 1_000
# A row whose terms cancel by more than this is worked out in full.
_MOST_CANCELLATION = 1e3


class Lengths:
    def __init__(self, image: Projection) -> None:
        self.image = image

    def of(self, rows: Rows, window: slice = slice(None)) -> Array:
        """One for each row in the window."""
        first, stop, _ = window.indices(rows.columns.height)
        slots = sum(len(part.columns) for part in self.image.coding.design.layout.parts[1:])
        is_short = len(self.image.matrix) <= 2 * self.image.plain.shape[1] + slots**2 // 2
        if is_short or not slots or stop - first < _WORTH_A_SPLIT:
            return _formed(self.image, rows, window)
        beyond, reach = self._beyond(rows, window)
        lengths: Array = _formed(self._split[0], rows, window) + beyond
        if (doubtful := np.flatnonzero(reach > _MOST_CANCELLATION * lengths)).size:
            lengths[doubtful] = _formed(self.image, rows.take(first + doubtful), slice(None))
        return lengths

    def _beyond(self, rows: Rows, window: slice) -> tuple[Array, Array]:
        """The squared length beyond the numeric columns, and what it is before any cancelling."""
        columns = rows.columns.take(window)
        terms = [
            (columns.column(column) if column else 1.0, place)
            for column, place in self.image.places(rows, window)
        ]
        reach = beyond = np.add.reduce([value**2 * self._squares[at] for value, at in terms])
        for (a, at), (b, other) in combinations(terms, 2):
            beyond = beyond + 2 * a * b * self._products[at, other]
        return beyond, reach

    @cached_property
    def _split(self) -> tuple[Projection, Array]:
        among = np.linalg.qr(self.image.plain)[0]
        near = self.image.turned(among.T)
        return near, self.image.matrix - among @ near.matrix

    @cached_property
    def _squares(self) -> Array:
        return np.asarray(np.einsum("ij,ij->j", self._split[1], self._split[1]))

    @cached_property
    def _products(self) -> Array:
        return np.asarray(self._split[1].T @ self._split[1])


def _formed(image: Projection, rows: Rows, window: slice) -> Array:
    parts = [np.einsum("ij,ij->j", z, z) for _, _, z in image.chunks(rows, window)]
    return np.concatenate([np.empty(0), *parts])
