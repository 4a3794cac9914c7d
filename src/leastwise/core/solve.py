"""The exact solver: from cross-products to coefficients, rank and covariance."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from leastwise.core import vouching
from leastwise.core.columns import unbuffered
from leastwise.core.dd import Array
from leastwise.core.dual import solve_dual
from leastwise.core.eliminate import eliminate
from leastwise.core.few_rows import FewRows
from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.core.threads import one_blas_thread

_SMALL = 128


def solve(gram: Gram, penalty: float | Array = 0.0) -> Solution:
    """Minimise RSS + penalty·‖slopes‖². `vouched` says if the moments carry the promised digits."""
    if isinstance(rows := gram.matrix, FewRows) and np.ndim(penalty) == 0 and penalty:
        in_full = partial(_from_products, gram, penalty)
        return solve_dual(rows, gram.intercept, float(penalty), in_full) or in_full()
    return _from_products(gram, penalty)


def _from_products(gram: Gram, penalty: float | Array) -> Solution:
    system = gram.penalised(penalty)
    solution = _by_cholesky(system) or _by_elimination(system)
    if not np.count_nonzero(penalty):
        return solution
    return replace(solution, rss=np.array(gram.misfit(solution.coefficients)[0]))


def solve_if_vouched(gram: Gram, penalty: float | Array = 0.0) -> Solution | None:
    """As `solve`, but None, and quickly, where the rows had better be read again precisely."""
    if not np.count_nonzero(penalty) and gram.roughness.any():
        return _by_cholesky(gram)
    solution = solve(gram, penalty)
    return solution if solution.vouched else None


class SharedFactor:
    """Least squares for models that differ only in the target, with one factorisation for all."""

    def __init__(self) -> None:
        self._factors: dict[bool, _Factored | None] = {}

    def solve(self, gram: Gram, final: bool) -> Solution | None:
        """As `solve` if the moments are `final`, and otherwise as `solve_if_vouched`."""
        if (rough := bool(gram.roughness.any())) not in self._factors:
            self._factors[rough] = _factored(gram)
        factored = self._factors[rough]
        solution = factored and _from_factor(gram, factored)
        return solution if solution or (rough and not final) else _by_elimination(gram)


def solve_submodel(gram: Gram, columns: Array) -> Solution:
    """The solution with just these slopes, laid out like the whole model's with the rest zero."""
    part, size = solve(gram.select(columns)), gram.size
    places = np.append(0, columns)

    def spread_out(array: Array) -> Array:
        wide = np.zeros((size, *array.shape[1:]), array.dtype)
        wide[places] = array
        return wide

    arrays = ("coefficients", "kept", "relations", "centre", "centre_row")
    factor = spread_out(spread_out(part.factor).T).T
    return replace(part, factor=factor, **{name: spread_out(vars(part)[name]) for name in arrays})


def solve_groups(gram: Gram) -> Solution:
    """Every group's solution at once, for many small models."""
    return _by_elimination(gram)


def _sparing_threads(size: int, below: float = np.inf) -> AbstractContextManager[None]:
    """A tiny matrix wakes no BLAS thread anyway, and is not worth the cost of saying so."""
    return one_blas_thread() if 48 < size < below else nullcontext()


@unbuffered()
def _by_elimination(gram: Gram) -> Solution:
    directions, pivots, independent = eliminate(gram)
    kept, dropped = independent[..., :-1], ~independent[..., 1:-1]
    factor = directions[..., :-1, :-1] * np.where(kept, pivots[..., :-1] ** -0.5, 0)[..., None, :]
    rss = np.where(independent[..., -1], pivots[..., -1], 0.0)
    relations = directions[..., :-1, :-1]
    if relations.ndim == 2:
        relations = relations[:, 1:][:, dropped]
    solution = solution_at(gram, 0.0 - directions[..., :-1, -1], kept, factor, relations, rss)
    rough = gram.roughness.any(axis=-1)
    if not rough.any():
        return solution
    doubtful_drop = (dropped & ~gram.constant[..., 1:-1]).any(axis=-1)
    vouched = ~doubtful_drop & vouching.vouches(gram, solution, vouching.inverse_norm(gram, factor))
    return replace(solution, vouched=~rough | vouched)


def _by_cholesky(gram: Gram) -> Solution | None:
    """By LAPACK's float64 factorisation, or None if that is not good enough for these products."""
    factored = _factored(gram)
    return factored and _from_factor(gram, factored)


class _Factored(NamedTuple):
    """All of a solution that does not depend on the target."""

    kept: Array
    factor: Array
    relations: Array
    inverse_norm: Array


@unbuffered()
def _factored(gram: Gram) -> _Factored | None:
    size, spread = gram.size, gram.spread
    kept = (gram.norms > 0)[:-1] & ~(gram.constant[:-1] & gram.intercept)
    kept[0] = False
    live = np.s_[1:size, 1:size] if kept[1:].all() else np.ix_(kept, kept)
    factor = np.zeros((size, size))
    try:
        with _sparing_threads(size, below=800):
            factor[live] = _inverse_root(spread[:-1, :-1][live])
    except np.linalg.LinAlgError:
        return None
    relations = np.equal.outer(np.arange(size), 1 + np.flatnonzero(~kept[1:])).astype(np.float64)
    with _sparing_threads(size):
        inverse_norm = vouching.inverse_norm(gram, factor)
        if gram.intercept:
            means = gram.means.hi[:-1]
            kept[0], factor[0], relations[0] = True, -means @ factor, -means @ relations
            factor[0, 0] = 1 / gram.norms[0]
        # Standard errors lose the digits of the inverse's norm. Wide models trade some for speed.
        is_sound = gram.roughness.any() or inverse_norm < (50 if size <= _SMALL else 1e5)
        if not (is_sound and _independent(gram.noise[:-1], factor)):
            return None
    return _Factored(kept, factor, relations, inverse_norm)


@unbuffered()
def _from_factor(gram: Gram, factored: _Factored) -> Solution | None:
    (kept, factor, relations, inverse_norm), spread = factored, gram.spread
    rough, noise = gram.roughness.any(), gram.noise
    with _sparing_threads(gram.size):
        effects = spread[-1, :-1] @ factor
        coefficients, rss = factor @ effects, spread[-1, -1] - effects @ effects
        if gram.intercept:
            coefficients[0] = gram.means.hi[-1] - gram.means.hi[1:-1] @ coefficients[1:]
        if not rough:
            # One Newton step from a precise gradient restores the last digits.
            rss, pull = gram.misfit(coefficients)
            effects = pull @ factor
            coefficients, rss = coefficients - factor @ effects, rss - effects @ effects
        if not rss > (noise[-1] + np.abs(coefficients) @ noise[:-1]) ** 2:
            return None
        solution = solution_at(gram, coefficients, kept, factor, relations, np.array(rss))
    return solution if not rough or vouching.vouches(gram, solution, inverse_norm) else None


def _independent(noise: Array, factor: Array) -> bool:
    """Whether every column passes the rank rule. A quick bound on all at once usually shows it."""
    together = np.sqrt(np.einsum("ij,ij->i", factor, factor)) @ noise
    return bool(together < 1 or (noise @ np.abs(factor) < 1).all())


def _inverse_root(squares: Array) -> Array:
    """The upper triangular F with F·Fᵀ = squares⁻¹."""
    if len(squares) <= _SMALL:
        return np.linalg.inv(np.linalg.cholesky(squares).T)
    # SciPy takes longer to import, but has the triangular inverse, and works in place.
    from scipy.linalg import lapack

    lower, failed = lapack.dpotrf(squares.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError
    return np.asarray(lapack.dtrtri(lower, lower=True, overwrite_c=True)[0].T)


def solution_at(
    gram: Gram,
    coefficients: Array,
    kept: Array,
    factor: Array,
    relations: Array,
    rss: Array,
) -> Solution:
    matrix, means = gram.matrix, gram.means
    if gram.intercept:
        centre = np.where(gram.plain, means.hi, 0.0)[..., :-1]
        offset = ((centre - means.hi[..., :-1]) - means.lo[..., :-1])[..., None, 1:]
        value = means.hi[..., -1] + (offset @ coefficients[..., 1:, None])[..., 0, 0]
        row = (offset @ factor[..., 1:, :])[..., 0, :]
        row[..., 0] = factor[..., 0, 0]
        tss = gram.spread_norms[..., -1] ** 2
        tss = np.where(tss > (2 * gram.noise[..., -1]) ** 2, tss, 0.0)
    else:
        centre, row = np.zeros_like(coefficients), np.zeros_like(coefficients)
        value, tss = np.zeros_like(rss), matrix.hi[..., -1, -1]
    vouched = np.ones(rss.shape, bool)
    return Solution(coefficients, kept, factor, relations, centre, value, row, rss, tss, vouched)
