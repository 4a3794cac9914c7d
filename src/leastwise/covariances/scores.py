"""The pass that clustered errors take: each cluster's score and, for CR2, its moments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.groups import sorted_runs
from leastwise.core.moments import Keys
from leastwise.covariances.sandwich import pulls
from leastwise.design.effects import summed
from leastwise.design.keys import joined
from leastwise.passes import projection
from leastwise.passes.estimate import Estimate
from leastwise.passes.keyed import KeyedSums
from leastwise.passes.lengths import Lengths
from leastwise.passes.scored import Scored


@dataclass(frozen=True, eq=False)
class Scores:
    """For each column of clusters, the labels and their scores.

    Two columns have a third set of scores, for the `cells` where they cross, which has a row of
    label indices for each. `moments` are in the orthonormal basis, and are None past `most` labels.
    `rows` counts those of each label of the first column.
    """

    labels: list[Sequence[str]]
    sums: list[KeyedSums]
    cells: Array | None
    moments: Array | None
    rows: Array
    most: int

    @classmethod
    def of(cls, scored: Scored, most: int) -> Scores:
        keys = [scored.rows.labels[name] for name in scored.fit.design.clusters]
        groupings, cells = [(each.codes, len(each.labels)) for each in keys], None
        if len(keys) == 2:
            width = max(len(keys[1].labels), 1)
            crossed = keys[0].codes.astype(np.int64) * width + keys[1].codes
            present, codes = np.unique(crossed, return_inverse=True)
            cells = np.array(np.divmod(present, width))
            groupings.append((codes, len(present)))
        pull = pulls(scored)
        sums = [scored.sums_by(codes, count, pull) for codes, count in groupings]
        moments = _moments(scored, keys[0]) if 0 < most >= len(keys[0].labels) else None
        rows = np.bincount(keys[0].codes, minlength=len(keys[0].labels))
        return cls([each.labels for each in keys], sums, cells, moments, rows, most)

    @property
    def counts(self) -> list[int]:
        return [*map(len, self.labels), *(() if self.cells is None else self.cells.shape[1:])]

    def meats(self, fit: Estimate) -> list[Array]:
        """For each set of scores, the sum of their outer products in the orthonormal basis."""
        lengths = Lengths(projection.orthonormal(fit.coding, fit.solution))
        return list(map(lengths.outer_of_sums, self.sums))

    def __add__(self, other: Scores) -> Scores:
        both = list(map(joined, self.labels, other.labels))
        labels, places = [each for each, _ in both], [each for _, each in both]
        counts, cells, moments = list(map(len, labels)), None, None
        if self.cells is not None and other.cells is not None:
            theirs = np.array([at[codes] for at, codes in zip(places, other.cells, strict=True)])
            cells, at = _joined_cells(self.cells, theirs, counts[1])
            places, counts = [*places, at], [*counts, cells.shape[1]]

        def added(mine: Array, theirs: Array) -> Array:
            both = np.zeros((counts[0], *mine.shape[1:]), mine.dtype)
            both[: len(mine)] = mine
            both[places[0]] += theirs
            return both

        if self.moments is not None and other.moments is not None and counts[0] <= self.most:
            moments = added(self.moments, other.moments)
        sums = list(map(KeyedSums.plus, self.sums, other.sums, places, counts))
        return Scores(labels, sums, cells, moments, added(self.rows, other.rows), self.most)


def _joined_cells(mine: Array, theirs: Array, width: int) -> tuple[Array, Array]:
    ours, others = (cells[0] * width + cells[1] for cells in (mine, theirs))
    _, at_ours, at_others = np.intersect1d(ours, others, assume_unique=True, return_indices=True)
    new = np.ones(len(others), bool)
    new[at_others] = False
    places = len(ours) - 1 + np.cumsum(new)
    places[at_others] = at_ours
    return np.hstack([mine, theirs[:, new]]), places


def basis_size(fit: Estimate) -> int:
    """That of the basis in which CR2 works."""
    effects = fit.coding.effects
    return len(fit.solution.kept) + (
        effects.unnested[0].shape[1] if effects and effects.unnested else 0
    )


def _moments(scored: Scored, keys: Keys) -> Array:
    """Absorbed effects that cross the clusters are written out after the model's own basis. The
    residual comes last, so that the last row is the score."""
    effects, (order, _) = scored.fit.coding.effects, sorted_runs(keys.codes)
    size, ordered = 1 + basis_size(scored.fit), scored.take(order)
    moments, codes = np.zeros((len(keys.labels), size, size)), keys.codes[order]
    residuals = pulls(ordered) / ordered.weights
    for run, within in ordered.bases():
        crossing = []
        if effects and effects.unnested:
            crossing = [summed(effects.unnested, effects.levels_of(ordered.rows), run).T]
        z = np.vstack([within, *crossing, residuals[run]]) * np.sqrt(ordered.weights[run])
        own = codes[run]
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(own)) + 1).tolist(), len(own)]):
            part = z[:, start:stop]
            moments[own[start]] += part @ part.T
    return moments
