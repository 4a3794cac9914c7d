"""Finding the directions that lie within one cluster, such as its own dummy's, with many clusters.

A cluster's residuals sum to zero along such a direction, so they can say nothing of its error.
"""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import partial

import numpy as np

from leastwise.core.dd import Array
from leastwise.covariances.scores import Scores
from leastwise.passes import projection
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step

_NO_SCORE = 1e-10
_ONE_MARK = 1e-12
# What leaks to other clusters through absorbed effects falls as their number grows.
_SMALL_SCORE, _SOME_CLUSTERS = 0.25, 1_000


def confined(fit: Estimate, scores: Scores, meats: list[Array]) -> Question[Array]:
    """A matrix that spans them. It takes a pass only if a meat is singular, or `_may_leak`.

    Each cluster gets a number of its own, its mark. A direction lies within one cluster if the mark
    does not vary along it, and it is then an eigenvector of the marks' weighted cross-products.
    """
    names, blind = fit.design.clusters, np.zeros_like(meats[0])
    for name, labels, meat in zip(names, scores.labels, meats, strict=False):
        if (suspects := _without_scores(fit, meat)).size:
            sums = yield from Step(fit, partial(_marked, name, _marks(labels)))
            found = _of_one_mark(suspects, sums)
            blind += found @ found.T
        if _may_leak(fit, len(labels), meat):
            sums = yield from Step(fit, partial(_marked_as_read, name, _marks(labels)))
            columns = np.eye(len(meat))[:, fit.solution.kept | (np.arange(len(meat)) == 0)]
            with suppress(np.linalg.LinAlgError):  # The effects leave too little to tell.
                found = np.linalg.qr(_of_one_mark(columns, sums)[1:]).Q
                blind[1:, 1:] += found @ found.T
    return blind


def _of_one_mark(suspects: Array, sums: Array) -> Array:
    # The basis is orthonormal only to rounding, which is as large as what is looked for.
    suspects = suspects @ np.linalg.inv(np.linalg.cholesky(suspects.T @ sums[0] @ suspects)).T
    first, second = suspects.T @ sums[1:] @ suspects
    mean, axes = np.linalg.eigh(first)
    variance = np.einsum("ij,ij->j", second @ axes, axes) - mean**2
    found: Array = suspects @ axes[:, np.abs(variance) < _ONE_MARK]
    return found


def _may_leak(fit: Estimate, clusters: int, meat: Array) -> bool:
    """Less its years' effects, one state's dummy reaches every state, and so has small scores."""
    effects = fit.coding.effects
    if effects is None or not fit.rank or effects.counted == len(fit.design.clusters) == 1:
        return False
    least = _SMALL_SCORE * fit.df_residual / fit.n
    return clusters <= _SOME_CLUSTERS or bool(_without_scores(fit, meat, least).size)


def _without_scores(fit: Estimate, meat: Array, least: float | None = None) -> Array:
    kept = fit.solution.kept
    least = least or _NO_SCORE * meat.diagonal().max(initial=1)
    meat = meat[np.ix_(kept, kept)]
    with suppress(np.linalg.LinAlgError):  # Far quicker than finding that no eigenvalue is small.
        np.linalg.cholesky(meat - least * np.eye(len(meat)))
        return np.empty((len(kept), 0))
    spread, axes = np.linalg.eigh(meat)
    flat = spread < least
    suspects = np.zeros((len(kept), np.count_nonzero(flat)))
    suspects[kept] = axes[:, flat]
    return suspects


def _marks(labels: Sequence[str]) -> dict[str, float]:
    """Well apart, but not so evenly that one could be the mean of others."""
    random, count = np.random.default_rng(0), len(labels)
    marks = (random.permutation(count) + random.random(count) / 2) / count
    return dict(zip(labels, marks.tolist(), strict=True))


def _marked(name: str, marks: dict[str, float], scored: Scored) -> Array:
    """The rows' cross-products, weighted by the mark to the powers 0, 1 and 2."""
    return np.array([scored.outer(np.sqrt(each)) for each in _weights(name, marks, scored)])


def _marked_as_read(name: str, marks: dict[str, float], scored: Scored) -> Array:
    """The same, of the constant and the columns before any effect is taken from them."""
    coding, weights = copy(scored.fit.coding), _weights(name, marks, scored)
    coding.effects = None
    sums = np.zeros((3, len(coding.columns), len(coding.columns)))
    for run, _, image in projection.orthonormal(coding, scored.fit.solution).chunks(scored.rows):
        image[0] = 1
        sums += (image * weights[:, None, run]) @ image.T
    return sums


def _weights(name: str, marks: dict[str, float], scored: Scored) -> Array:
    codes, labels = scored.rows.labels[name]
    mark = np.array([marks.get(label, 0.0) for label in labels])[codes]
    return np.array([scored.weights * mark**power for power in range(3)])
