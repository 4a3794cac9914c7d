"""The effects of several factors on some columns, from sums by level and the table of pairs.

The largest factor is eliminated exactly. What is left, its Schur complement, is solved by conjugate
gradients: with its own inverse as preconditioner if it is small, with its diagonal if the factors
are well connected, and with a sparse factorisation if they are not. Alternating projections, the
usual method, crawl in that last case, and stop short.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.network import Network, Sparse
from leastwise.core.threads import one_blas_thread, ordered_map, thread_count

#: The most levels that are solved densely, or written out as columns.
FEW_LEVELS = 1_000

_WRITTEN_CELLS = 10_000_000
# Errors are relative to each column's norm. A factorisation measures its own error truly.
_BY_DIAGONAL, _BY_FACTORS = 1e-12, 1e-11
_ZERO_EIGENVALUE = 1e-11
_SHIFT = 1e-8
_PATIENCE, _MOST_STEPS = 150, 20_000
_MOST_FILL, _MOST_WORK = 5e8, 2e11


class NotConverged(ArithmeticError):
    pass


class Absorber:
    """Solves DᵀWD·A = B for the indicator columns D of some of a network's factors."""

    def __init__(self, network: Network, factors: Sequence[int]) -> None:
        self.network, self.factors = network, list(factors)
        self.largest, *self.rest = sorted(factors, key=lambda at: -network.sizes[at])
        self.totals = network.totals[self.largest]
        self.ends = np.cumsum([0, *(network.sizes[at] for at in self.rest)])
        self.is_small = self.ends[-1] <= FEW_LEVELS
        if self.rest:
            self.links = _blocks(network, [self.largest], self.rest)
            self.among = _blocks(network, self.rest, self.rest)

    def rank(self, islands: Mapping[tuple[int, int], int]) -> int:
        """Exact for two factors, and for more if all but the largest have few levels.

        Otherwise it misses repeats that no pair's count of `islands` shows, and so errs safely.
        """
        if len(self.rest) > 1 and self.is_small:
            return len(self.totals) + int(self._root.shape[1])
        repeats = sum(max(islands.get((i, j), 1) for i in range(j)) for j in self.factors[1:])
        return len(self.totals) + int(self.ends[-1]) - repeats

    def solve(self, sums: Sequence[Array], norms: Array) -> list[Array]:
        """Each factor's effects, from its sums; both are (level, column), in `factors`' order.

        `norms` are those of the columns that were summed.
        """
        given = dict(zip(self.factors, sums, strict=True))
        found = {self.largest: given[self.largest] / self.totals[:, None]}
        if self.rest:
            right = np.vstack([given[at] for at in self.rest]) - self.links.T @ found[self.largest]
            with one_blas_thread():
                rest = self._solve_rest(right, norms)
            found[self.largest] -= (self.links @ rest) / self.totals[:, None]
            found.update(zip(self.rest, np.split(rest, self.ends[1:-1]), strict=True))
        return [found[at] for at in self.factors]

    def basis(self) -> list[Array] | None:
        """Tables whose rows, summed over a row's levels, place it in an orthonormal basis for what
        the other factors add to the largest. None if that would be too large."""
        if not self.rest:
            return [np.empty((len(self.totals), 0))]
        if not self.is_small or len(self.totals) * self.ends[-1] > _WRITTEN_CELLS:
            return None
        found = dict(zip(self.rest, np.split(self._root, self.ends[1:-1]), strict=True))
        found[self.largest] = -(self.links @ self._root) / self.totals[:, None]
        return [found[at] for at in self.factors]

    @cached_property
    def _root(self) -> Array:
        """R with R·Rᵀ an inverse of the Schur complement."""
        if self.links.nnz * 20 < len(self.totals) * self.ends[-1]:
            return _inverse_root(self._complement().toarray(), self.among.diagonal())
        complement, step = self.among.toarray(), max(1, (1 << 20) // self.ends[-1])
        for start in range(0, len(self.totals), step):
            rows = self.links[start : start + step].toarray()
            rows /= np.sqrt(self.totals[start : start + step, None])
            complement -= rows.T @ rows
        return _inverse_root(complement, self.among.diagonal())

    def _complement(self) -> Sparse:
        return self.among - self.links.T.tocsr() @ _rows_scaled(self.links, 1 / self.totals)

    def _solve_rest(self, right: Array, norms: Array) -> Array:
        run = _ConjugateGradients(self._times, right, norms)
        if self.is_small:
            done = run.converges(lambda r: self._root @ (self._root.T @ r), _BY_FACTORS, 50)
        else:
            done = run.converges(self._by_diagonal, _BY_DIAGONAL, _PATIENCE, hopeful=False)
            if not done and (factored := self._factored()) is not None:
                done = run.converges(factored, _BY_FACTORS, 500)
            done = done or run.converges(self._by_diagonal, _BY_DIAGONAL, _MOST_STEPS)
        if not done:
            raise NotConverged
        return run.solution

    def _times(self, values: Array) -> Array:
        """The Schur complement times some columns, without forming it."""
        if self.is_small:
            through = self.links.T @ (self.links @ values / self.totals[:, None])
        else:
            through = self._through_largest(values)
        product: Array = self.among @ values - through
        return product

    def _through_largest(self, values: Array) -> Array:
        from leastwise.core.compiled.links import through_rows
        from leastwise.core.compiled.simd import LANES
        from leastwise.core.compiled.tiles import aligned

        count, links = values.shape[1], self.links
        padded = aligned(len(values), -(-count // LANES) * LANES)
        padded[:, :count] = values

        def over_span(span: tuple[int, int]) -> Array:
            out, (a, b) = aligned(*padded.shape), span
            table = links.indptr[a : b + 1].astype(np.intp), links.indices, links.data
            through_rows(*table, self.totals[a:b], padded.ctypes.data, out.ctypes.data, len(out.T))
            return out

        shares = np.linspace(0, links.nnz, 1 + (thread_count() if links.nnz > 100_000 else 1))
        spans = pairwise(np.searchsorted(links.indptr, shares).tolist())
        total: Array = np.sum(list(ordered_map(over_span, spans)), axis=0)[:, :count]
        return total

    @cached_property
    def _inverse_diagonal(self) -> Array:
        """Zero for a level that the largest factor accounts for."""
        whole = self.among.diagonal()
        diagonal = whole - self.links.power(2).T @ (1 / self.totals)
        inverse: Array = 1 / np.where(diagonal > _ZERO_EIGENVALUE * whole, diagonal, np.inf)
        return inverse[:, None]

    def _by_diagonal(self, residual: Array) -> Array:
        scaled: Array = residual * self._inverse_diagonal
        return scaled

    def _factored(self) -> Callable[[Array], Array] | None:
        """None if it would fill in too much, judging by the second largest factor's envelope."""
        from scipy.sparse import diags_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee
        from scipy.sparse.linalg import splu

        if np.square(np.diff(self.links.indptr), dtype=np.float64).sum() > _MOST_FILL:
            return None
        shifted = (self._complement() + diags_array(_SHIFT * self.among.diagonal())).tocsr()
        second = shifted[: self.ends[1], : self.ends[1]]
        place = np.argsort(reverse_cuthill_mckee(second, symmetric_mode=True))
        reach = place - np.minimum.reduceat(place[second.indices], second.indptr[:-1])
        if np.square(reach, dtype=np.float64).sum() > _MOST_WORK:
            return None
        options = {"SymmetricMode": True}
        return splu(shifted.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve


class _ConjugateGradients:
    """Several columns at once. A run goes on from where the last one, however helped, stopped."""

    def __init__(self, times: Callable[[Array], Array], right: Array, norms: Array) -> None:
        self.times, self.norms = times, norms
        self.solution, self.residual = np.zeros_like(right), right.copy()

    def converges(
        self, precondition: Callable[[Array], Array], within: float, most: int, hopeful: bool = True
    ) -> bool:
        """Unless `hopeful`, it gives up as soon as its pace shows that `most` steps will not do."""
        goal, direction = (within * self.norms) ** 2, np.zeros_like(self.residual)
        before, distances = np.ones(len(goal)), []
        for step in range(most):
            guess = precondition(self.residual)
            size = np.einsum("ij,ij->j", guess, self.residual)
            if not (moving := (size > goal) & (goal > 0)).any():
                return bool(np.isfinite(size).all())
            distances.append(np.log(size[moving] / goal[moving]).max())
            if (
                not hopeful
                and step >= 10
                and (distances[-5] - distances[-1]) * most < 4 * distances[0]
            ):
                return False
            direction = guess + direction * (size / before * moving)
            image, before = self.times(direction), np.where(moving, size, 1)
            curvature = np.einsum("ij,ij->j", direction, image)
            length = np.where(moving, size, 0) / np.where(moving, curvature, 1)
            self.solution += direction * length
            self.residual -= image * length
        return False


def basis_beyond(
    network: Network, nested: Sequence[int], others: Sequence[int]
) -> list[Array] | None:
    """As `Absorber.basis`, by factor, for what `others` add to `nested`."""
    sizes = network.sizes
    width = sum(sizes[at] for at in others)
    if width > FEW_LEVELS or width * sum(sizes) > 5 * _WRITTEN_CELLS:
        return None
    found = {at: np.zeros((sizes[at], 0)) for at in nested}
    if others:
        squares = _blocks(network, others, others).toarray()
        totals = squares.diagonal().copy()
        sums = [_blocks(network, [at], others).toarray() for at in nested]
        effects = Absorber(network, nested).solve(sums, np.sqrt(totals)) if nested else []
        squares -= sum(s.T @ e for s, e in zip(sums, effects, strict=True))
        root = _inverse_root(squares, totals)
        found = {at: -each @ root for at, each in zip(nested, effects, strict=True)}
        found.update(
            zip(others, np.split(root, np.cumsum([sizes[at] for at in others])[:-1]), strict=True)
        )
    return [found[at] for at in sorted(found)]


def _blocks(network: Network, rows: Sequence[int], columns: Sequence[int]) -> Sparse:
    from scipy.sparse import block_array

    tables = [[network.table(i, j) for j in columns] for i in rows]
    return tables[0][0] if len(rows) == len(columns) == 1 else block_array(tables, format="csr")


def _rows_scaled(table: Sparse, scales: Array) -> Sparse:
    values = table.data * np.repeat(scales, np.diff(table.indptr))
    return type(table)((values, table.indices, table.indptr), table.shape)


def _inverse_root(squares: Array, totals: Array) -> Array:
    scales = 1 / np.sqrt(totals)
    values, vectors = np.linalg.eigh(squares * scales * scales[:, None])
    kept = values > _ZERO_EIGENVALUE
    root: Array = scales[:, None] * vectors[:, kept] / np.sqrt(values[kept])
    return root
