"""A case that a person types, at the command line or in a form.

It is read as a table of one row, so the reader's problems are about rows, cells and options.
Someone who typed a value has none of those, and is told about the value instead.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from leastwise.core.distributions import defined
from leastwise.design.cases import typed_columns
from leastwise.design.coding import find_level
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError, Problem
from leastwise.inference.prediction import RANGES, Predictor
from leastwise.inference.small_groups import FEWEST_ROWS
from leastwise.model.result import Result
from leastwise.tables import Column, open_table
from leastwise.tables.column import normalised
from leastwise.wording import listing


@dataclass(frozen=True)
class Case:
    """One prediction. `numbers` and `levels` are its predictors as they were read."""

    numbers: dict[str, float]
    levels: dict[str, str]
    level: float
    estimate: float
    lower: float | None
    upper: float | None
    mean_lower: float | None
    mean_upper: float | None
    extrapolated: bool
    #: The fitted rows in its smallest group, if that has fewer than three.
    like_rows: int | None = None
    weight: float | None = None
    #: Of the estimate, on the model's scale.
    std_error: float | None = None

    def to_dict(self) -> dict[str, Any]:
        known = {
            name: getattr(self, name) for name in ("estimate", *RANGES, "extrapolated", "std_error")
        }
        return known if self.like_rows is None else known | {"like_rows": self.like_rows}


def case_names(design: Design) -> list[str]:
    """What a case may be given: each predictor, and a weight under the weights' own name."""
    names = [*design.predictors, *design.absorbed, design.weights]
    return list(dict.fromkeys(filter(None, names)))


def predict_case(fit: Result, typed: Mapping[str, Any], level: float = 0.95) -> Case:
    """One case from values as a person types them. Unlike in a table, a blank is an error."""
    try:
        return _case(fit, typed, level)
    except LeastwiseError as error:
        problem = error.problem
        if (message := _as_typed(problem, fit, typed)) is None:
            raise
        raise LeastwiseError(message, code=problem.code, column=problem.column) from None


def _case(fit: Result, typed: Mapping[str, Any], level: float) -> Case:
    needed = [*fit.design.predictors, *fit.design.absorbed]
    given = {normalised(name) for name in typed}
    if absent := [name for name in needed if normalised(name) not in given]:
        extra = [name for name in typed if normalised(name) not in map(normalised, needed)]
        stray = f" It has no predictor called {listing(extra)}." if extra else ""
        raise LeastwiseError(f"The model needs a value for {listing(absent, 10)}.{stray}")
    weighed = fit.design.weights if normalised(fit.design.weights or "\0") in given else None
    predictor = Predictor(fit, level, weighed)
    row = {name: [value] for name, value in typed.items()} or {"": [0.0]}
    columns = typed_columns(fit.design, predictor.columns, typed)
    (block,) = open_table(row, fit.provenance.options.of_cells()).blocks(columns)
    rows = predictor.encoder(block)
    if blank := list(rows.dropped.missing):
        raise LeastwiseError(f"The value for {listing(blank)} is blank or missing. Give one.")
    weight = None if weighed is None else float(block.numbers[weighed][0])
    if weight is not None and not 0 < weight < inf:
        raise LeastwiseError(f"{weighed} is the case's weight, and must be above zero.")
    values, outside, _, errors = predictor.of_rows(rows)
    estimate, *ranges = map(defined, values[:, 0])
    if estimate is None:
        raise LeastwiseError("The estimate is too large to compute. Give values nearer the data.")
    levels = {
        name: fit.coding.levels[name][fit.coding.level_indices(name, keys.labels)[0]].label
        for name, keys in rows.factors.items()
    }
    if (effects := fit.coding.effects) is not None:
        each = zip(effects.factors, effects.levels_of(rows), strict=True)
        levels |= {factor.column.name: factor.labels[at[0]] for factor, at in each}
    tile = rows.columns.tile()[0]
    numbers = {name: float(tile[at, 0]) for name, at in fit.design.layout.raw.items()}
    like = int(predictor.like_rows(rows)[0])
    rest = bool(outside[0]), like if like < FEWEST_ROWS else None, weight, defined(errors[0])
    return Case(numbers, levels, level, estimate, *ranges, *rest)  # type: ignore[arg-type, call-arg]


def _as_typed(problem: Problem, fit: Result, typed: Mapping[str, Any]) -> str | None:
    name, design = problem.column, fit.design
    if problem.code == "undefined":
        return f"{name} has no value for this case: that is {problem.value}. Give another value."
    if name not in design.column:
        return None
    text = next((str(v)[:80] for k, v in typed.items() if normalised(k) == normalised(name)), "")
    if problem.code == "unseen_level":
        if name in fit.coding.levels:  # Refused as it was typed, not as it was read.
            find_level(name, text, fit.coding.levels[name])
        return None
    if problem.code == "ambiguous_date":
        return f'"{text}" reads two ways, day or month first. Give {name} as in 2021-08-13.'
    if problem.code == "ambiguous_number":
        return f'"{text}" reads two ways. Give {name} with no mark between thousands, as in 1250.5.'
    return f'{name} cannot be "{text}". Give {_wanted(design.column[name])}.'


def _wanted(column: Column) -> str:
    if column.kind == "date":
        return "a date, such as 2021-08-13"
    if column.kind == "boolean":
        return "true or false"
    if column.duration:
        return "hours and minutes, such as 40:00"
    mark = column.decimal or "."
    if column.unit == "%":
        return f"a percentage, such as 12% or 0{mark}12"
    return f"a number{f' in {column.unit}' * bool(column.unit)}, such as 12{mark}5"
