"""A model's terms, and the numeric columns and parts whose moments they need."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from leastwise.core.dd import Array
from leastwise.core.gram import FLOAT32_ROUNDING, ROUNDING
from leastwise.core.moments import Part
from leastwise.design.expressions import Call, Expression, Variable, describe, variables
from leastwise.design.limits import MOST_DEGREE
from leastwise.tables import Column
from leastwise.tables.formats.arrays import AnyTable


class Numeric(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="numeric"):
    """An expression's powers, from the first to `degree`."""

    expression: Expression
    degree: Annotated[int, msgspec.Meta(ge=1, le=MOST_DEGREE)] = 1


class Category(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="category"):
    """A column's levels."""

    column: str


Factor = Numeric | Category
Term = tuple[Factor, ...]
#: A product of powers of expressions; the empty one is the column of ones.
Monomial = frozenset[tuple[Expression, int]]


class Slot(NamedTuple):
    """One numeric column of a term: the power of each factor, and where its moments are."""

    powers: tuple[int, ...]
    part: int
    column: int


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else "`" + name.replace("`", "``") + "`"


def term_name(term: Term, quote: Callable[[str], str] = str) -> str:
    """`Years`, `poly(x, 3)`, `Years:Department`."""
    return ":".join(_factor_name(factor, quote) for factor in term)


def _factor_name(factor: Factor, quote: Callable[[str], str]) -> str:
    if isinstance(factor, Category):
        return quote(factor.column)
    name = describe(factor.expression, quote)
    return name if factor.degree == 1 else f"poly({name}, {factor.degree})"


def factor_for(table: AnyTable, name: str) -> Factor:
    """A column as a predictor: levels for text and booleans, otherwise a number."""
    if table.column(name).kind not in ("text", "boolean"):
        return Numeric(Variable(name))
    table.require_plain_levels(name)
    return Category(name)


def categories(term: Term) -> tuple[str, ...]:
    return tuple(sorted(factor.column for factor in term if isinstance(factor, Category)))


def term_variables(term: Term) -> list[str]:
    """The columns that a term reads."""
    return [
        name
        for factor in term
        for name in (
            [factor.column] if isinstance(factor, Category) else variables(factor.expression)
        )
    ]


class Design(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """What is to be fitted, with every name resolved. `columns` says how each one is read."""

    target: Expression
    terms: tuple[Term, ...]
    intercept: bool
    columns: tuple[Column, ...]
    baselines: tuple[tuple[str, str], ...] = ()
    weights: str | None = None
    cluster: str | None = None

    @cached_property
    def column(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def predictors(self) -> list[str]:
        """The columns needed to predict, in the formula's order."""
        return list(dict.fromkeys(name for term in self.terms for name in term_variables(term)))

    @cached_property
    def factors(self) -> list[str]:
        """The columns that are used as categories."""
        return list(dict.fromkeys(name for term in self.terms for name in categories(term)))

    @cached_property
    def logged(self) -> bool:
        """Whether the target is the log of a column, so that estimates can be in its units."""
        target = self.target
        is_log = isinstance(target, Call) and target.function == "log"
        return is_log and isinstance(getattr(target, "argument", None), Variable)

    @cached_property
    def response(self) -> Column:
        """What estimates are of, with its unit: Salary, also for log(Salary)."""
        if self.logged or isinstance(self.target, Variable):
            return self.column[variables(self.target)[0]]
        return Column(describe(self.target))

    @cached_property
    def formula(self) -> str:
        baselines = dict(self.baselines)

        def spelt(factor: Factor) -> str:
            name = _factor_name(factor, quoted)
            if isinstance(factor, Numeric):
                return name
            if (level := baselines.get(factor.column)) is not None:
                return f"C({name}, baseline=" + (f"'{level}')" if '"' in level else f'"{level}")')
            return name if self.column[factor.column].kind in ("text", "boolean") else f"C({name})"

        terms = ["0"] * (not self.intercept) + [":".join(map(spelt, term)) for term in self.terms]
        return f"{describe(self.target, quoted)} ~ {' + '.join(terms) or '1'}"

    @cached_property
    def layout(self) -> Layout:
        return Layout(self)


class Layout:
    """The numeric columns to compute for a design, and the parts to accumulate.

    The numeric columns are the ones, the terms' monomials, any column that is used only inside
    those (so that its range and mean are known), and last the target.
    """

    def __init__(self, design: Design) -> None:
        index: dict[Monomial, int] = {frozenset(): 0}
        part_columns: dict[tuple[str, ...], list[int]] = {(): []}
        self.slots = [self._slots(term, index, part_columns) for term in design.terms]
        inside = [name for monomial in index for name in sorted(_monomial_variables(monomial))]
        #: The numeric column that holds each predictor as it was read.
        self.raw = {
            name: index.setdefault(frozenset([(Variable(name), 1)]), len(index)) for name in inside
        }
        monomials = [*index, frozenset([(design.target, 1)])]
        self.monomials = [sorted(monomial, key=repr) for monomial in monomials]
        part_columns[()] = list(range(len(monomials)))
        self.parts = tuple(Part(names, tuple(used)) for names, used in part_columns.items())
        narrow = {column.name for column in design.columns if column.float32}
        is_narrow = [bool(narrow and narrow & _monomial_variables(each)) for each in monomials]
        self.rounding: Array = np.where(is_narrow, FLOAT32_ROUNDING, ROUNDING)
        #: Whether every column is used just as it was read.
        self.plain = len(self.parts) == 1 and len(self.raw) == len(monomials) - 2
        self.plain &= isinstance(design.target, Variable)

    @staticmethod
    def _slots(
        term: Term, index: dict[Monomial, int], part_columns: dict[tuple[str, ...], list[int]]
    ) -> list[Slot]:
        names = categories(term)
        used = part_columns.setdefault(names, [])
        part, slots = list(part_columns).index(names), []
        degrees = [range(1, 1 + getattr(factor, "degree", 1)) for factor in reversed(term)]
        for backwards in product(*degrees):
            powers, exponents = backwards[::-1], dict[Expression, int]()
            for factor, power in zip(term, powers, strict=True):
                if isinstance(factor, Numeric):
                    exponents[factor.expression] = exponents.get(factor.expression, 0) + power
            column = index.setdefault(frozenset(exponents.items()), len(index))
            if names and column not in used:
                used.append(column)
            slots.append(Slot(powers, part, used.index(column) if names else column))
        return slots

    def name(self, index: int) -> str:
        """A numeric column's name."""
        return ":".join(power_name(*power) for power in self.monomials[index]) or "Intercept"


def power_name(expression: Expression, power: int) -> str:
    return describe(expression) if power == 1 else f"{describe(expression, binding=5)}^{power}"


def _monomial_variables(monomial: Monomial) -> set[str]:
    return {name for expression, _ in monomial for name in variables(expression)}
