"""Adjusted means on the reference grid of R's emmeans, and the differences between them.

The grid crosses the levels of every category, each counted once. A number is held at its mean over
the fitted rows, unless it has only two values, which then count as levels.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.tukey import tukey_p_value, tukey_quantile
from leastwise.design.cases import case_rows
from leastwise.design.expressions import variables
from leastwise.design.terms import quoted, term_variables
from leastwise.errors import LeastwiseError, Option
from leastwise.inference.averages import (
    Estimated,
    column_sums,
    contrast_of,
    estimated,
    need_room,
    predictor,
)
from leastwise.model.result import Result
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step
from leastwise.spec.values import checked_level
from leastwise.wording import listing

MOST_CELLS = 1_000_000
MOST_PAIRS = 20_000

#: For each predictor, its values on the grid, by label. A category's are its levels' indices.
Grid = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Means:
    """`pairs` are earlier less later, within each level of `by`, with Tukey's correction.

    `held` has the numbers that were held at their means; `averaged` names the other predictors.
    """

    target: str
    logged: bool
    of: list[str]
    by: str | None
    level: float
    se: str
    means: list[Estimated]
    pairs: list[Estimated]
    held: dict[str, str]
    averaged: list[str]
    interacting: list[str]
    #: The quantile that stands in for each mean, if the fit is of one.
    estimand: str = ""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def means(
    fit: Result,
    of: str | Sequence[str],
    by: str | None = None,
    pairwise: bool = False,
    level: float = 0.95,
) -> Question[Means]:
    level, asked = checked_level(level), of if isinstance(of, list | tuple) and of else [of]
    compared = list(dict.fromkeys(predictor(fit, "of", name) for name in asked))
    within = [] if by is None else [predictor(fit, "by", by)]
    _need_a_grid(fit, compared, within)
    grid, shown = (yield from _grid(fit)), within + compared
    _need_levels(fit, grid, shown)
    weights = _weights(fit, grid, shown)
    cells = [dict(zip(shown, at, strict=True)) for at in product(*(grid[name] for name in shown))]
    names = [(", ".join(at[name] for name in compared), at) for at in cells]
    found = estimated(contrast_of(fit, weights), names, level)
    family = prod(len(grid[name]) for name in compared)
    pairs = _pairs(fit, weights, found, family, within, level) if pairwise else []
    if all(one.estimate is None for one in found + pairs):
        raise LeastwiseError(
            f"The data cannot settle any mean of {listing(compared)}: each needs a combination of "
            "levels that has no rows, or terms that repeat each other. Simplify the formula.",
            code="not_settled",
        )
    others = [name for name in grid if name not in shown]
    held = {name: next(iter(grid[name])) for name in others if len(grid[name]) == 1}
    averaged = [name for name in others if name not in held]
    shared = (
        set(names) for names in map(term_variables, fit.design.terms) if {*compared} & {*names}
    )
    interacting = sorted(set().union(*shared).intersection(others))
    return Means(
        fit.target, fit.design.logged, compared, next(iter(within), None), level, fit.se,
        found, pairs, held, averaged, interacting, fit.estimator.estimand,
    )  # fmt: skip


def _need_a_grid(fit: Result, compared: list[str], within: list[str]) -> None:
    if {*compared} & {*within}:
        raise LeastwiseError(
            f"{within[0]} is being compared, so give another to ", Option("by"), "."
        )
    if absorbed := fit.design.absorbed:
        raise LeastwiseError(
            f"Means need the errors of the effects of {listing(absorbed)}, which were absorbed. "
            f"Write C({quoted(absorbed[0])}) before the bar, or ask for slopes."
        )


def _need_levels(fit: Result, grid: Grid, shown: list[str]) -> None:
    for name in shown:
        if name not in fit.coding.levels and len(grid[name]) == 1:
            raise LeastwiseError(
                f"{name} is a number in this model, so it has no levels. Ask for its slope, or "
                f"write C({quoted(name)}) in the formula.",
                column=name,
            )
    need_room(fit, prod(len(grid[name]) for name in shown), "means")


def _grid(fit: Result) -> Question[Grid]:
    levels, grid = fit.coding.levels, {}
    numbers = {name: ends for name, ends in fit.ranges.items() if name not in levels}
    sums = yield from Step(fit, partial(_sums_and_others, numbers))
    for name in fit.design.predictors:
        if name in levels:
            grid[name] = {one.label: float(at) for at, one in enumerate(levels[name])}
            continue
        (low, high), (total, others) = numbers[name], sums[list(numbers).index(name)]
        values = [low + total / fit.n] if others else [low, high]
        grid[name] = {fit.design.column[name].show(value): value for value in values}
    return grid


def _sums_and_others(numbers: Mapping[str, tuple[float, float]], scored: Scored) -> Array:
    """For each number: its sum above its least value, and how many values are at neither end."""
    sums = np.zeros((len(numbers), 2))
    for row, (name, (low, high)) in zip(sums, numbers.items(), strict=True):
        values = scored.rows.columns.column(scored.fit.design.layout.raw[name])
        row[:] = (values - low).sum(), np.count_nonzero((values != low) & (values != high))
    return sums


def _weights(fit: Result, grid: Grid, shown: list[str]) -> Array:
    """Each mean's weights. Predictors that share no term need not be crossed: their parts add."""
    values = {name: np.array([*labelled.values()]) for name, labelled in grid.items()}
    first, *others = _linked(fit, [name for name in grid if len(grid[name]) > 1], shown)
    weights, corner = _averaged(fit, values, first, shown), _averaged(fit, values, [], [])
    for names in others:
        weights += _averaged(fit, values, names, []) - corner
    return weights


def _linked(fit: Result, varied: list[str], shown: list[str]) -> list[list[str]]:
    """The sets of varied predictors that terms tie together; that of the shown ones first."""
    design = fit.design
    ties = [*map(term_variables, design.terms), variables(design.offset) if design.offset else []]
    sets: list[set[str]] = []
    for tie in [*({*names}.intersection(varied) for names in ties), {*shown}]:
        sets = [tie.union(*(one for one in sets if one & tie)), *(s for s in sets if not s & tie)]
    return [sorted(names) for names in sets if names]


def _averaged(fit: Result, values: dict[str, Array], varied: list[str], shown: list[str]) -> Array:
    """Over all combinations of `varied`, for each one of `shown`, the rest at their first value."""
    varied = shown + [name for name in varied if name not in shown]
    shape, count = [len(values[name]) for name in varied], prod(len(values[n]) for n in shown)
    if (cells := prod(shape)) > MOST_CELLS:
        raise LeastwiseError(
            f"{listing(varied)} make a grid of {cells:,} cells, and the limit is {MOST_CELLS:,}. "
            "Use fewer interactions."
        )
    cases: dict[str, Array | float] = {name: each[0] for name, each in values.items()}
    for name, at in zip(varied, np.indices(shape).reshape(len(shape), cells), strict=True):
        cases[name] = values[name][at]
    keys = np.arange(cells) // (cells // count)
    return column_sums(fit.coding, case_rows(fit.coding, cases), keys, count) / (cells // count)


def _pairs(
    fit: Result, weights: Array, found: list[Estimated], family: int, by: list[str], level: float
) -> list[Estimated]:
    if (count := len(found) * (family - 1) // 2) > MOST_PAIRS:
        raise LeastwiseError(
            f"That makes {count:,} pairs, and the limit is {MOST_PAIRS:,}. Merge some levels, or "
            "leave out ",
            Option("pairwise"),
            ".",
        )
    need_room(fit, count, "pairs")
    starts = range(0, len(found), family)
    pairs = [pair for start in starts for pair in combinations(range(start, start + family), 2)]
    names = [
        (f"{found[a].name} − {found[b].name}", {name: found[a].at[name] for name in by})
        for a, b in pairs
    ]
    earlier, later = np.array(pairs, np.intp).reshape(-1, 2).T
    plain = estimated(contrast_of(fit, weights[earlier] - weights[later]), names, level)
    return [_corrected(one, family, level) for one in plain]


def _corrected(pair: Estimated, family: int, level: float) -> Estimated:
    if family == 2 or pair.estimate is None or not (pair.std_error and pair.df):
        return pair
    reach = tukey_quantile(level, family, pair.df) * pair.std_error
    p_value = tukey_p_value(pair.estimate / pair.std_error, family, pair.df)
    return replace(pair, p_value=p_value, lower=pair.estimate - reach, upper=pair.estimate + reach)
