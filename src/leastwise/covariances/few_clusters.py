"""CR2 (Bell and McCaffrey, 2002) and its degrees of freedom, from each cluster's moments.

In the orthonormal basis a cluster's moments M have the eigenvalues of its block of the hat matrix,
so the correction of its residuals by (I − H)^−½ is that of its score by (I − M)^−½, and no matrix
grows with the rows. A cluster's `roots` are the eigenvectors of M, as rows whose squared lengths
are the eigenvalues.
"""

import numpy as np

from leastwise.core.dd import Array
from leastwise.passes.scored import LEVERAGE_ONE

#: The most numbers that are held at once: 270 MB.
MOST_CELLS = 1 << 25

_NO_LEVERAGE = 1e-14
_CHUNK_CELLS = 1 << 19
_ALWAYS_IN_PAIRS = 64


def corrected(moments: Array, scores: Array) -> tuple[Array, Array, Array]:
    """The meat; the projection on the directions that one cluster settles alone; and the roots."""
    leverage, axes = np.linalg.eigh(moments)
    alone, axes = leverage > LEVERAGE_ONE, axes.transpose(0, 2, 1)
    along = (axes @ scores[..., None])[..., 0] / np.sqrt(np.where(alone, np.inf, 1 - leverage))
    scores = (along[:, None] @ axes)[:, 0]
    blind = axes[alone].T @ axes[alone]
    rank = max(1, np.count_nonzero(leverage > _NO_LEVERAGE, axis=1).max())
    leverage = np.where(alone | (leverage <= _NO_LEVERAGE), 0, leverage)[:, -rank:]
    return scores.T @ scores, blind, axes[:, -rank:] * np.sqrt(leverage)[..., None]


def satterthwaite(roots: Array, directions: Array) -> Array:
    """The degrees of freedom along each column of `directions`."""
    with np.errstate(all="ignore"):
        units = (directions / np.linalg.norm(directions, axis=0)).T[..., None]
    count, _, size = roots.shape
    step = max(1, _CHUNK_CELLS // (count * max(size, _ALWAYS_IN_PAIRS)))
    parts = [_wishart_df(roots, units[at : at + step]) for at in range(0, len(units), step)]
    return np.concatenate([np.empty(0), *parts])


def hotelling(roots: Array, basis: Array) -> float:
    """The same for orthonormal directions at once (Pustejovsky and Tipton's HTZ); NaN if vast."""
    count, _, size = roots.shape
    if (min(count, max(size, _ALWAYS_IN_PAIRS)) * basis.shape[1]) ** 2 > MOST_CELLS:
        return np.nan
    return float(_wishart_df(roots, basis[None])[0])


def _wishart_df(roots: Array, bases: Array) -> Array:
    """For each basis, that of the Wishart law with the total variance of the estimated covariance.

    That variance is Σ tr(B²) + tr(B)² over pairs of clusters, where B is the covariance of their
    corrected scores if rows are independent and alike: `own` for a cluster with itself, and for
    two others minus the product of their `shared` parts.
    """
    (count, _, size), (many, _, q) = roots.shape, bases.shape
    # Directions have no part in absorbed effects, which come last in the roots.
    given = bases.shape[1]
    along = bases.transpose(0, 2, 1).reshape(-1, given) @ roots[..., :given].transpose(0, 2, 1)
    freed = roots / np.sqrt(1 - np.einsum("gri,gri->gr", roots, roots))[..., None]
    shared = (along @ freed).reshape(count, many, q, size).transpose(1, 0, 2, 3)
    along = along.reshape(count, many, q, -1).transpose(1, 0, 2, 3)
    own = along @ along.swapaxes(2, 3)
    with np.errstate(all="ignore"):
        df: Array = q * (q + 1) / (_spread(own) + _between(shared))
    return df


def _spread(blocks: Array) -> Array:
    spread: Array = (blocks**2).sum(axis=(1, 2, 3)) + (np.einsum("mgss->mg", blocks) ** 2).sum(1)
    return spread


def _between(shared: Array) -> Array:
    """The sum over pairs of different clusters. With many: all pairs, less each with itself."""
    _, count, _, size = shared.shape
    if count <= max(size, _ALWAYS_IN_PAIRS):
        products = _products(shared)
        products[:, np.arange(count), :, np.arange(count)] = 0
        rest = (np.einsum("mgshs->mgh", products) ** 2).sum(axis=(1, 2))
    else:
        products = _products(shared.swapaxes(1, 3))
        rest = np.einsum("masbt,masbt->m", products, products)
        rest -= _spread(shared @ shared.swapaxes(2, 3))
    total: Array = rest + np.einsum("masbt,matbs->m", products, products)
    return total


def _products(parts: Array) -> Array:
    many, count, q, _ = parts.shape
    flat = parts.reshape(many, count * q, -1)
    return (flat @ flat.swapaxes(1, 2)).reshape(many, count, q, count, q)
