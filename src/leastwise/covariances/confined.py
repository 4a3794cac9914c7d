"""Finding the directions that lie within one cluster, such as its own dummy's, with many clusters.

A cluster's residuals sum to zero along such a direction, so they can say nothing of its error.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from leastwise.core.dd import Array
from leastwise.covariances.scores import Scores
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step

_NO_SCORE = 1e-10
_ONE_MARK = 1e-12


def confined(fit: Estimate, scores: Scores, meats: list[Array]) -> Question[Array]:
    """A matrix that spans them. It takes a pass only if a meat is singular.

    Each cluster gets a number of its own, its mark. A direction lies within one cluster if the mark
    does not vary along it, and it is then an eigenvector of the marks' weighted cross-products.
    """
    names, blind = fit.design.clusters, np.zeros_like(meats[0])
    for name, labels, meat in zip(names, scores.labels, meats, strict=False):
        if (suspects := _without_scores(fit, meat)).size:
            sums = yield from Step(fit, partial(_marked, name, _marks(labels)))
            # The basis is orthonormal only to rounding, which is as large as what is looked for.
            suspects = (
                suspects @ np.linalg.inv(np.linalg.cholesky(suspects.T @ sums[0] @ suspects)).T
            )
            first, second = suspects.T @ sums[1:] @ suspects
            mean, axes = np.linalg.eigh(first)
            variance = np.einsum("ij,ij->j", second @ axes, axes) - mean**2
            found = suspects @ axes[:, variance < _ONE_MARK]
            blind += found @ found.T
    return blind


def _without_scores(fit: Estimate, meat: Array) -> Array:
    kept = fit.solution.kept
    meat, least = meat[np.ix_(kept, kept)], _NO_SCORE * meat.diagonal().max(initial=1)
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
    codes, labels = scored.rows.labels[name]
    mark = np.array([marks.get(label, 0.0) for label in labels])[codes]
    return np.array([scored.outer(np.sqrt(scored.weights * mark**power)) for power in range(3)])
