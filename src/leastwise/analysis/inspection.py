"""One pass over the fitted rows that gathers all that the checks and the figures need."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leastwise.analysis.neighbours import Neighbours
from leastwise.analysis.sample import Foremost, sampled
from leastwise.analysis.suspects import Places, foremost, influence
from leastwise.core.dd import Array
from leastwise.design.rows import Encoder
from leastwise.passes.estimate import Estimate
from leastwise.passes.sample import Sample
from leastwise.passes.scored import Scored, Scorer
from leastwise.passes.steps import Question, Step

_MOST_CURVES = 50


@dataclass(frozen=True)
class Inspection:
    """`influential` and `worst` are the rows that move the fit most, and that it misses most.

    `curves` has a column for the square and one for the cube of each of `curve_names`. Its rows are
    that column's products with the residual, itself, and the orthonormal basis. It is empty unless
    the inspection is `whole`, that is, of every row.
    """

    sample: Foremost
    influential: Foremost
    worst: Foremost
    neighbours: Neighbours
    curves: Array
    whole: bool = True

    def __add__(self, other: Inspection) -> Inspection:
        parts = (name for name in vars(self) if name != "whole")
        return Inspection(*(vars(self)[name] + vars(other)[name] for name in parts))


def curve_names(fit: Estimate) -> list[str]:
    """The predictors that are tried for a bend. The estimate itself is tried after them."""
    return [name for name, (low, high) in fit.ranges.items() if low < high][:_MOST_CURVES]


def inspection(fit: Estimate) -> Question[Inspection]:
    return (yield from Step(fit, _inspected))


def inspection_of_sample(fit: Estimate, sample: Sample) -> Inspection:
    """With no read: from the first pass's sample, and each column's extreme rows."""
    picked = sample.with_extremes
    scored = Scorer(fit)(Encoder(fit.design)(picked.block))

    def places(row: int) -> str:
        return picked.origin(row).where(np.zeros(1, np.intp))

    if sample.rows.block.height == fit.n:
        return _inspected(scored, places)
    uniform = scored.take(np.flatnonzero(scored.rows.positions < sample.rows.block.height))
    return replace(
        _inspected(scored, places, curves=False),
        sample=sampled(uniform),
        neighbours=Neighbours.of(uniform),
        whole=False,
    )


def standardised(fit: Estimate, residual: Array, weights: Array, spare: Array) -> Array:
    """Residuals that would all have one spread, if the errors had; NaN for a row that is alone."""
    spare = spare if fit.has_leverage else np.full(len(spare), fit.df_residual / fit.n)
    errors: Array = residual * np.sqrt(weights / np.where(spare > 0, spare, np.nan))
    return errors


def _inspected(scored: Scored, places: Places = None, curves: bool = True) -> Inspection:
    fit = scored.fit
    errors = standardised(fit, scored.residual, scored.weights, scored.spare)
    return Inspection(
        sampled(scored),
        foremost(scored, influence(scored), places),
        foremost(scored, np.abs(np.nan_to_num(errors)), places),
        Neighbours.of(scored),
        _curves(scored) if curves and fit.sigma else np.empty(0),
    )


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
