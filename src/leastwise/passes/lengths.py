"""Squared lengths and outer products of rows' images, at a cost of only their non-zero terms.

A quadratic form in the model's own columns would lose their condition twice. So an image is split
into its part among the numeric columns, which is short and is formed, and the part beyond them,
which only levels reach, and whose products are looked up.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.rows import Rows
from leastwise.passes.keyed import KeyedSums
from leastwise.passes.projection import Projection

_WORTH_A_SPLIT = 1_000
# A row whose terms cancel by more than this is worked out in full.
_MOST_CANCELLATION = 1e3

#: Each row's value and place in one of the terms that have a factor.
_Terms = list[tuple[Any, Array]]


class Lengths:
    def __init__(self, image: Projection) -> None:
        self.image = image

    def of(self, rows: Rows, window: slice = slice(None)) -> Array:
        """One for each row in the window."""
        first, stop, _ = window.indices(rows.columns.height)
        if not self._repays(stop - first):
            return _formed(self.image, rows, window)
        lengths, doubtful = self._completed(_formed(self._near, rows, window), rows, window)
        if doubtful.size:
            lengths[doubtful] = _formed(self.image, rows.take(first + doubtful), slice(None))
        return lengths

    def outer(self, rows: Rows, pulls: Array) -> Array:
        """Σ (pull × image)(pull × image)ᵀ."""
        if not self._repays(rows.columns.height):
            return _formed_outer(self.image, rows, pulls)
        near, everything = self._near.of(rows), slice(None)
        doubtful = self._completed(np.einsum("ij,ij->j", near, near), rows, everything)[1]
        weights, size = pulls * pulls, self._beyond.shape[1]
        weights[doubtful] = 0
        terms = [(value, at % size) for value, at in self._terms(rows, everything)]
        across = sum(
            np.array([np.bincount(at, weights * value * each, size) for each in near])
            for value, at in terms
        )
        within = np.zeros(size * size)
        for (a, at), (b, other) in product(terms, terms):
            np.add.at(within, at * size + other, weights * a * b)
        joined = self._joined(near * weights @ near.T, across, within.reshape(size, size))
        exceptions = _formed_outer(self.image, rows.take(doubtful), pulls[doubtful])
        return np.asarray(joined + exceptions)

    def outer_by_length(self, rows: Rows, pulls: Callable[[slice, Array], Array]) -> Array:
        """`outer`, for pulls that follow from a run's lengths. No image is formed twice."""
        if self._repays(rows.columns.height):
            return self.outer(rows, pulls(slice(None), self.of(rows)))
        return _pulled_outer(
            self.image, rows, lambda run, z: pulls(run, np.einsum("ij,ij->j", z, z))
        )

    def outer_of_sums(self, sums: KeyedSums) -> Array:
        """Σ image × imageᵀ over the keys' sums."""
        if self._repays(sums.plain.shape[1]):
            table = sums.table()
            # A sparse product takes some fifty times as long for each pair of terms.
            if 50 * np.mean(np.diff(table.indptr) ** 2.0) < len(self.image.matrix) ** 2:
                near = self._near.plain[:, :-1] @ sums.plain + (table @ self._near.matrix.T).T
                within = (table.T @ table).toarray()
                outer = self._joined(near @ near.T, (table.T @ near.T).T, within)
                if self._squares @ within.diagonal() <= _MOST_CANCELLATION * outer.trace():
                    return outer
        total = np.zeros((len(self.image.matrix), len(self.image.matrix)))
        for _, images in sums.images(self.image):
            total += images @ images.T
        return total

    def _joined(self, near: Array, across: Any, within: Array) -> Array:
        """Outer products of images, from those of their near parts and their terms."""
        both = np.hstack([self._among, self._beyond])
        return np.asarray(both @ np.block([[near, across], [across.T, within]]) @ both.T)

    def _repays(self, height: int) -> bool:
        slots = sum(len(part.columns) for part in self.image.coding.design.layout.parts[1:])
        is_long = len(self.image.matrix) > 2 * self.image.plain.shape[1] + slots**2 // 2
        return is_long and slots > 0 and not self.image.coding.effects and height >= _WORTH_A_SPLIT

    def _terms(self, rows: Rows, window: slice) -> _Terms:
        columns, places = rows.columns.take(window), self.image.places(rows, window)
        return [(columns.column(column) if column else 1.0, at) for column, at in places]

    def _completed(self, near: Array, rows: Rows, window: slice) -> tuple[Array, Array]:
        """Whole squared lengths from those of the near parts, and the rows in doubt."""
        terms = self._terms(rows, window)
        uncancelled = lengths = sum((value**2 * self._squares[at] for value, at in terms), near)
        for (a, at), (b, other) in combinations(terms, 2):
            lengths = lengths + 2 * a * b * self._products[at, other]
        return lengths, np.flatnonzero(uncancelled > _MOST_CANCELLATION * lengths)

    @cached_property
    def _among(self) -> Array:
        """An orthonormal basis of the numeric columns' images."""
        return np.asarray(np.linalg.qr(self.image.plain)[0])

    @cached_property
    def _near(self) -> Projection:
        return self.image.turned(self._among.T)

    @cached_property
    def _beyond(self) -> Array:
        return np.asarray(self.image.matrix - self._among @ self._near.matrix)

    @cached_property
    def _squares(self) -> Array:
        return np.asarray(np.einsum("ij,ij->j", self._beyond, self._beyond))

    @cached_property
    def _products(self) -> Array:
        return np.asarray(self._beyond.T @ self._beyond)


def _formed(image: Projection, rows: Rows, window: slice) -> Array:
    parts = [np.einsum("ij,ij->j", z, z) for _, _, z in image.chunks(rows, window)]
    return np.concatenate([np.empty(0), *parts])


def _formed_outer(image: Projection, rows: Rows, pulls: Array) -> Array:
    return _pulled_outer(image, rows, lambda run, _: pulls[run])


def _pulled_outer(image: Projection, rows: Rows, pulls: Callable[[slice, Array], Array]) -> Array:
    """`pulls` is given each run and its images."""
    total = np.zeros((len(image.matrix), len(image.matrix)))
    for run, _, z in image.chunks(rows):
        z *= pulls(run, z)
        total += z @ z.T
    return total
