"""Whether one model lies inside another though their terms differ, as x does inside ns(x, 3).

Made-up cases show how the smaller model's columns would be made from the larger's, and the moments
then show whether that holds on the fitted rows.
"""

from __future__ import annotations

import numpy as np

from leastwise.analysis.cases import mean_and_deviation
from leastwise.core.dd import Array
from leastwise.design.cases import case_rows
from leastwise.inference.contrast import Contrast
from leastwise.model.result import Result
from leastwise.passes import projection

MOST_COLUMNS = 500
_TOLERANCE = 1e-7


def beyond(larger: Result, smaller: Result) -> Contrast | None:
    """What is zero if the smaller model is true; None unless it is shown to be part of the larger.

    The two must have the same rows and absorb the same effects.
    """
    if len(larger.coding.columns) > MOST_COLUMNS or not (cases := _cases(larger, smaller)):
        return None
    outer, inner = _basis(larger, cases[0]), _basis(smaller, cases[1])
    sizes = np.linalg.norm(np.hstack([outer, inner]), axis=1, keepdims=True)
    usable = np.isfinite(sizes[:, 0]) & (sizes[:, 0] > 0)
    outer, inner = outer[usable] / sizes[usable], inner[usable] / sizes[usable]
    turn, own = np.linalg.lstsq(outer, inner)[0], _coordinates(larger)
    misses = (
        outer @ turn - inner,
        turn.T @ turn - np.eye(turn.shape[1]),
        (own @ turn - _coordinates(smaller)) / (np.linalg.norm(own) or 1),
    )
    if max(np.abs(miss).max(initial=0) for miss in misses) > _TOLERANCE:
        return None
    added = np.linalg.qr(turn, "complete").Q[:, turn.shape[1] :]
    directions = np.zeros((len(larger.solution.kept), added.shape[1]))
    directions[larger.solution.kept] = added
    return Contrast(larger, own @ added, directions)


def _cases(larger: Result, smaller: Result) -> list[dict[str, Array]]:
    """The same cases for each model; none if the smaller reads what the larger does not."""
    random, count = np.random.default_rng(0), 500 + 20 * len(larger.coding.columns)
    cases = {name: _values(larger, name, random, count) for name in larger.design.predictors}
    own = {}
    for name in smaller.design.predictors:
        if name not in cases or (name in smaller.coding.levels) != (name in larger.coding.levels):
            return []
        own[name] = cases[name]
        if name in smaller.coding.levels:
            places = [smaller.coding.level_index(name, v.key) for v in larger.coding.levels[name]]
            if None in places:
                return []
            own[name] = np.array(places)[cases[name]]
    return [cases, own or cases]


def _values(fit: Result, name: str, random: np.random.Generator, count: int) -> Array:
    """Numbers crowd at the mean and the ends, where a skewed column has its knots."""
    if name in fit.coding.levels:
        return random.integers(len(fit.coding.levels[name]), size=count)
    low, high = fit.ranges[name]
    near = random.choice([low, mean_and_deviation(fit, name)[0], high], count)
    shares = random.random(count) ** random.choice([1, 10], count)
    values: Array = near + (random.uniform(low, high, count) - near) * shares
    return values


def _basis(fit: Result, cases: dict[str, Array]) -> Array:
    """A row for each case, in the basis that is orthonormal over the fitted rows."""
    with np.errstate(all="ignore"):
        image = projection.orthonormal(fit.coding, fit.solution).of(case_rows(fit.coding, cases))
    return image[fit.solution.kept].T


def _coordinates(fit: Result) -> Array:
    """The target's, in that basis."""
    solution, kept = fit.solution, fit.solution.kept
    return np.linalg.solve(solution.factor[np.ix_(kept, kept)], solution.coefficients[kept])
