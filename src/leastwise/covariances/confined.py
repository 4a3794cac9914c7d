"""Finding the directions that lie within one cluster, such as its own dummy's, with many clusters.

A cluster's residuals sum to zero along such a direction, so they can say nothing of its error.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from leastwise.core.dd import Array
from leastwise.covariances.scores import Scores
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step

_NO_SCORE = 1e-10
_ONE_MARK = 1e-13


def confined(fit: Estimate, scores: Scores, meats: list[Array]) -> Question[Array]:
    """A matrix that spans them. It takes a pass only if a meat is singular.

    Each cluster gets a number of its own, its mark. A direction lies within one cluster if the mark
    does not vary along it, and it is then an eigenvector of the marks' weighted cross-products.
    """
    names, blind = fit.design.clusters, np.zeros_like(meats[0])
    for name, labels, meat in zip(names, scores.labels, meats, strict=False):
        if (suspects := _without_scores(fit, meat)).size:
            first, second = yield from Step(fit, partial(_marked, name, _marks(labels), suspects))
            mean, axes = np.linalg.eigh(first)
            variance = np.einsum("ij,ij->j", second @ axes, axes) - mean**2
            found = suspects @ axes[:, variance < _ONE_MARK]
            blind += found @ found.T
    return blind


def _without_scores(fit: Estimate, meat: Array) -> Array:
    kept = fit.solution.kept
    spread, axes = np.linalg.eigh(meat[np.ix_(kept, kept)])
    flat = spread < _NO_SCORE * spread.max(initial=1)
    suspects = np.zeros((len(kept), np.count_nonzero(flat)))
    suspects[kept] = axes[:, flat]
    return suspects


def _marks(labels: Sequence[str]) -> dict[str, float]:
    """Well apart, but not so evenly that one could be the mean of others."""
    random, count = np.random.default_rng(0), len(labels)
    marks = (random.permutation(count) + random.random(count) / 2) / count - 0.5
    return dict(zip(labels, marks.tolist(), strict=True))


def _marked(name: str, marks: dict[str, float], suspects: Array, scored: Scored) -> Array:
    codes, labels = scored.rows.labels[name]
    mark = np.array([marks.get(label, 0.0) for label in labels])[codes]
    sums = np.zeros((2, suspects.shape[1], suspects.shape[1]))
    for run, z in scored.bases():
        along = suspects.T @ z * np.sqrt(scored.weights[run])
        marked = along * mark[run]
        sums[0] += marked @ along.T
        sums[1] += marked @ marked.T
    return sums
