"""A model's rows through the quantile search. Several searches share each read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.quantile.points import (
    Axes,
    Observations,
    Plane,
    lengths,
    too_nearly_dependent,
    uniform,
)
from leastwise.core.quantile.reduction import Reduced, Reducer
from leastwise.core.quantile.search import Search
from leastwise.core.solution import Solution
from leastwise.core.threads import one_blas_thread
from leastwise.design.rows import Rows
from leastwise.errors import LeastwiseError
from leastwise.passes.estimate import Estimate
from leastwise.passes.projection import Projection
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step

#: A column this many standard deviations from zero is shifted to its mean, which rounds nothing.
_FAR = 8
_MOST_CONDITION = 1e11
# The rows near the plane are held whole, and there are some hundreds of them for each term.
MOST_TERMS, MOST_CELLS = 500, 20_000_000


class Terms:
    """The columns that a fit kept, as the search takes them. Its solution gives the axes."""

    def __init__(self, fit: Estimate) -> None:
        if fit.rank > MOST_TERMS and fit.rank * fit.n > MOST_CELLS:
            raise LeastwiseError(
                f"A quantile of {fit.rank:,} terms on {fit.n:,} rows is too large: past "
                f"{MOST_TERMS} terms, the limit is {MOST_CELLS:,} rows × terms. Use fewer terms."
            )
        gram, self.near = fit.gram, fit.solution
        self.kept, self.weight = np.flatnonzero(self.near.kept), float(gram.matrix.hi[0, 0])
        far = gram.plain & (gram.norms > _FAR * gram.spread_norms) & gram.intercept
        self.shifts = np.append(0, np.where(far, gram.means.hi, 0)[1:])
        picks = np.eye(gram.size)[:, self.kept]
        self._image = Projection(fit.coding, self.shifts[:-1], picks, picks[0])
        factor = self._shifted(self.near.factor, self.near.centre_row)
        self.axes = Axes(sqrt(self.weight) * factor[:, self.kept].T)
        if self.axes.condition > _MOST_CONDITION:
            raise too_nearly_dependent()
        self.start = self._shifted(self.near.coefficients, self.near.centre_value - self.shifts[-1])

    def _shifted(self, matrix: Array, at_centre: Array) -> Array:
        first = at_centre + (self.shifts[:-1] - self.near.centre)[1:] @ matrix[1:]
        shifted: Array = np.concatenate([first[None], matrix[1:]])[self.kept]
        return shifted

    def points(self, rows: Rows) -> Iterator[Observations]:
        """In runs that fit in cache."""
        nudges = _nudges(rows)
        weights = np.ones(len(nudges)) if rows.weights is None else rows.weights
        for run, tile, image in self._image.chunks(rows):
            yield Observations(
                np.vstack([image, tile[-1] - self.shifts[-1], nudges[run]]), weights[run]
            )

    def solution(self, fit: Estimate, plane: Plane) -> Solution:
        coefficients = np.zeros(len(self.near.kept))
        coefficients[self.kept] = plane.coefficients
        height = coefficients[0] + self.shifts[-1]
        coefficients[0] = height - self.shifts[:-1] @ coefficients
        value = height + (self.near.centre - self.shifts[:-1])[1:] @ coefficients[1:]
        rss = np.array(fit.gram.misfit(coefficients)[0] if self.near.rss else 0.0)
        return replace(self.near, coefficients=coefficients, centre_value=np.array(value), rss=rss)

    def search(self, quantile: float, rows: int) -> Search:
        return Search(self.axes, quantile, rows, self.start, self.weight)

    def level_search(self, quantile: float, rows: int) -> Search:
        """For the model with only an intercept."""
        return Search(Axes(np.ones((1, 1))), quantile, rows, self.start[:1], self.weight)


def _nudges(rows: Rows) -> Array:
    return uniform(rows.block.start + rows.positions)


@dataclass(frozen=True)
class _Reducing:
    terms: Terms
    reducers: Sequence[Reducer]

    def __call__(self, scored: Scored) -> list[Reduced]:
        rows = scored.rows
        if all(reducer.floor for reducer in self.reducers):
            nudges = _nudges(rows)
            hopeful = [reducer.may_keep(nudges, scored.weights) for reducer in self.reducers]
            rows = rows.take(np.flatnonzero(np.any(hopeful, axis=0)))
        nothing = Observations(np.empty((len(self.terms.kept) + 2, 0)), np.empty(0))
        runs = list(map(self.sift, self.terms.points(rows))) or [self.sift(nothing)]
        return self.merge(*runs)

    def sift(self, points: Observations) -> list[Reduced]:
        sizes = lengths(self.terms.axes.coordinates(points))
        return [
            reducer(points, sizes)
            if reducer.axes is self.terms.axes
            else reducer(
                Observations(points.values[[0, -2, -1]], points.weights), np.ones(len(points))
            )
            for reducer in self.reducers
        ]

    def merge(self, *shares: list[Reduced]) -> list[Reduced]:
        return [
            reducer.merge(parts) for reducer, *parts in zip(self.reducers, *shares, strict=True)
        ]


def planes(
    fit: Estimate, terms: Terms, searches: Sequence[Search], extra: Observations | None = None
) -> Question[list[Plane]]:
    """Each search's answer, on the fit's rows and any `extra` ones."""
    while going := [search for search in searches if search.answer is None]:
        work = _Reducing(terms, [search.reducer for search in going])
        shares = yield from Step(fit, work, work.merge)
        shares = shares if extra is None else work.merge(shares, work.sift(extra))
        with one_blas_thread():
            for search, reduced in zip(going, shares, strict=True):
                search.advance(reduced)
    return [search.answer for search in searches if search.answer is not None]
