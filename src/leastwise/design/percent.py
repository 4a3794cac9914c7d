"""Which coefficients of a log target can be read as an effect in percent, and of what change."""

from collections import Counter
from math import log, log2, log10

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.coding import Coding
from leastwise.design.expressions import (
    Call,
    Chain,
    Condition,
    Expression,
    numeric_variables,
    variables,
)
from leastwise.design.terms import Category, Design, Factor

_ONE_PERCENT = {"log": log(1.01), "log2": log2(1.01), "log10": log10(1.01)}


def percent_steps(coding: Coding) -> Array:
    """For each column, the change that its effect is for: 1, or that of a log over a rise of 1%.

    A power or an interaction has NaN, as does x beside x², since neither can change alone.
    """
    design = coding.design
    steps = _term_steps(design) if design.logged else [np.nan] * len(design.terms)
    return np.array([*steps, np.nan])[[column.term for column in coding.columns]]


def references(coding: Coding) -> Array:
    """For each column, the one that its effect is measured against; −1 if that is zero.

    Where every level has a column, as under a penalty, only their differences are effects. A
    column of sum coding is already a difference, from the average of the levels.
    """
    spreads = coding.design.spreads
    places = {
        (column.term, column.levels): at
        for at, column in enumerate(coding.columns)
        if column.levels and all(isinstance(factor, str) for factor in spreads[column.term])
    }
    bases = (
        (column.term, tuple((name, coding.baselines[name]) for name, _ in column.levels))
        for column in coding.columns
    )
    return np.array([places.get(base, -1) for base in bases])


def _term_steps(design: Design) -> list[float]:
    alone = [term[0] for term in design.terms if len(term) == 1]
    uses = Counter(name for factor in alone for name in _moved_by(factor))
    uses.update(numeric_variables(design.offset))
    return [
        _step(first) if not others and all(uses[name] == 1 for name in _moved_by(first)) else np.nan
        for first, *others in design.terms
    ]


def _moved_by(factor: Factor) -> set[str]:
    """The numbers that it follows smoothly."""
    is_stepped = isinstance(factor, Category) or _is_condition(factor.expression)
    return set() if is_stepped else set(numeric_variables(factor))


def _is_condition(expression: Expression) -> bool:
    is_wrapped = isinstance(expression, Call) and expression.function == "I"
    return isinstance(getattr(expression, "argument", 0) if is_wrapped else expression, Condition)


def _step(factor: Factor) -> float:
    if isinstance(factor, Category) or _is_condition(expression := factor.expression):
        return 1.0
    if factor.basis.size > 1:
        return np.nan
    if isinstance(expression, Call) and expression.function in _ONE_PERCENT:
        return _ONE_PERCENT[expression.function] if len(variables(expression)) == 1 else np.nan
    return 1.0 if _is_straight(expression) else np.nan


def _is_straight(expression: Expression) -> bool:
    """Whether it only adds columns up, shifts them or changes their units."""
    match expression:
        case _ if not variables(expression):
            return True
        case Call(function, argument):
            return function in ("I", "negative") and _is_straight(argument)
        case Chain(first, rest):
            varying = [(sign, item) for sign, item in (("*", first), *rest) if variables(item)]
            signs = {sign for sign, _ in rest}
            scales = "^" not in signs and [sign for sign, _ in varying] == ["*"]
            return (signs <= {"+", "-"} or scales) and all(_is_straight(i) for _, i in varying)
    return True
