"""A group's place in a model as weights on the coefficients, so that a gap is a difference of two.

Where the groups interact with a predictor, the gap depends on that predictor. It is then averaged
over all the fitted rows, each counted as if it were in one group and then in the other.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.cases import case_rows
from leastwise.design.coding import Coding
from leastwise.design.inputs import design_inputs
from leastwise.design.terms import Design, term_variables
from leastwise.model.result import Result
from leastwise.passes.projection import Projection
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step


def interactions(design: Design, of: str) -> list[int]:
    """The places of the terms that use the groups together with another column."""
    return [at for at, term in enumerate(design.terms) if {of} < {*term_variables(term)}]


def group_weights(fit: Result, of: str) -> Question[Array]:
    """A row for each group, which must be the fit's first term."""
    columns = fit.coding.term_columns()
    weights = np.zeros((len(fit.coding.levels[of]), len(fit.coding.columns)))
    for place in columns[0]:
        weights[dict(fit.coding.columns[place].levels)[of], place] = 1
    if shared := [place for at in interactions(fit.design, of) for place in columns[at]]:
        sums = yield from Step(fit, partial(_sums_in_each_group, fit.coding, of, shared))
        weights[:, shared] = sums[:, 1:] / sums[:, :1]
    return weights


def _sums_in_each_group(coding: Coding, of: str, places: list[int], scored: Scored) -> Array:
    """For each group, the rows' total weight and then the weighted sums of the columns."""
    rows, size = scored.rows, len(coding.columns)
    inputs = design_inputs(coding.design, rows.block, rows.used, fitting=True)
    numbers = (name for name in coding.design.predictors if name not in rows.factors)
    cases = {name: inputs.number(name) for name in numbers}
    for name, keys in rows.factors.items():
        cases[name] = coding.level_indices(name, keys.labels)[keys.codes]
    picking = np.zeros((size, len(places)))
    picking[places, np.arange(len(places))] = 1
    columns = Projection(coding, np.zeros(size), picking, np.zeros(len(places)))
    sums = np.zeros((len(coding.levels[of]), 1 + len(places)))
    sums[:, 0] = scored.weights.sum()
    for group in range(len(sums) if len(scored.weights) else 0):
        for run, _, image in columns.chunks(case_rows(coding, cases | {of: group})):
            sums[group, 1:] += image @ scored.weights[run]
    return sums
