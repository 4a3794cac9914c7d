"""One pass over the fitted rows that gathers all that the checks and the figures need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leastwise.analysis.sample import Foremost, highest, sampled
from leastwise.core.dd import Array
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step

_MOST_CURVES = 50
_INFLUENTIAL_KEPT = 5


@dataclass(frozen=True)
class Inspection:
    """`curves` has a column for the square and one for the cube of each of `curve_names`.

    Its rows are that column's products with the residual, itself, and the orthonormal basis.
    """

    sample: Foremost
    influential: Foremost
    curves: Array

    def __add__(self, other: Inspection) -> Inspection:
        return Inspection(*(mine + vars(other)[name] for name, mine in vars(self).items()))


def curve_names(fit: Estimate) -> list[str]:
    """The predictors that are tried for a bend. The estimate itself is tried after them."""
    return [name for name, (low, high) in fit.ranges.items() if low < high][:_MOST_CURVES]


def inspection(fit: Estimate) -> Question[Inspection]:
    def step(scored: Scored) -> Inspection:
        return Inspection(sampled(scored), _influential(scored), _curves(scored))

    return (yield from Step(fit, step))


def _influential(scored: Scored) -> Foremost:
    distance = np.nan_to_num(scored.cooks_distance)
    chosen = highest(distance, _INFLUENTIAL_KEPT)
    places = [scored.rows.block.where(row) for row in scored.rows.positions[chosen, None]]
    arrays = {name: getattr(scored, name)[chosen] for name in ("studentised", "leverage")}
    return Foremost(_INFLUENTIAL_KEPT, distance[chosen], arrays | {"where": np.array(places, str)})


def _curves(scored: Scored) -> Array:
    fit, names = scored.fit, curve_names(scored.fit)
    columns = [fit.design.layout.raw[name] for name in names]
    sums = fit.moments.tables[0, 0].hi[0, 0]
    centres = (sums[[*columns, -1]] / sums[0])[:, None]
    spans = [
        *(np.ptp(fit.ranges[name]) for name in names),
        np.sqrt(fit.solution.tss / sums[0]) or 1,
    ]
    values = np.vstack([*map(scored.rows.columns.column, columns), scored.fitted])
    scaled = (values - centres) / np.array(spans)[:, None]
    powers = np.vstack([squares := scaled * scaled, squares * scaled])
    weighted = powers * scored.weights
    squared = np.einsum("ij,ij->i", weighted, powers)
    return np.vstack([weighted @ scored.residual, squared, scored.sums(weighted)])
