"""A model's terms, and the design that holds them with all that was learnt for them."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

import msgspec

from leastwise.design.bases import AnyBasis, Basis, Powers
from leastwise.design.expressions import (
    Applied,
    Call,
    Chain,
    Deviation,
    Expression,
    HasLevel,
    Variable,
    describe,
    in_quotes,
    money_column,
    variables,
    walk,
)
from leastwise.design.layout import Layout, Piece, Spread
from leastwise.design.levels import Imputation, LevelRule
from leastwise.tables import Column
from leastwise.tables.formats.arrays import AnyTable


class Numeric(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="numeric"):
    """The columns that a basis makes of an expression; by default, just the expression."""

    expression: Expression
    basis: AnyBasis = Powers()

    @property
    def pieces(self) -> list[Piece]:
        """Powers stay powers, so that x is one column however many terms hold it."""
        numbers = range(1, self.basis.size + 1)
        if isinstance(self.basis, Powers):
            return [(self.expression, power) for power in numbers]
        return [(Applied(self.expression, self.basis, index), 1) for index in numbers]


class Category(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="category"):
    """A column's levels."""

    column: str


Factor = Numeric | Category
Term = tuple[Factor, ...]


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    is_word = re.fullmatch(r"[^\W\d][\w.]*", name) and name.lower() != "not"
    return name if is_word else "`" + name.replace("`", "``") + "`"


def term_name(term: Term, quote: Callable[[str], str] = str) -> str:
    """`Years`, `poly(x, 3)`, `Years:Department`."""
    return ":".join(_factor_name(factor, quote) for factor in term)


def _factor_name(factor: Factor, quote: Callable[[str], str]) -> str:
    if isinstance(factor, Category):
        return quote(factor.column)
    return factor.basis.spelt(describe(factor.expression, quote))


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


class Design(msgspec.Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True, dict=True):
    """What is to be fitted, with every name resolved. `columns` says how each one is read."""

    target: Expression
    terms: tuple[Term, ...]
    intercept: bool
    columns: tuple[Column, ...]
    baselines: tuple[tuple[str, str], ...] = ()
    weights: str | None = None
    clusters: tuple[str, ...] = ()
    #: The columns after the bar in `y ~ x | firm + year`. They have no place in the layout.
    absorbed: tuple[str, ...] = ()
    #: What has a coefficient of exactly 1. The moments are of the target less this.
    offset: Expression | None = None
    rules: tuple[LevelRule, ...] = ()
    imputation: Imputation | None = None
    #: A model in format 1 estimates log(a/b) itself, and not a/b.
    stays_on_log_scale: bool = False

    @cached_property
    def column(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def rule(self) -> dict[str, LevelRule]:
        return {rule.column: rule for rule in self.rules}

    @property
    def summed(self) -> list[str]:
        """The categories under sum coding, in which every coefficient rests on every level."""
        return [rule.column for rule in self.rules if rule.summed]

    @cached_property
    def predictors(self) -> list[str]:
        """The columns that the terms and the offset read, in the formula's order."""
        names = [name for term in self.terms for name in term_variables(term)]
        return list(dict.fromkeys(names + (variables(self.offset) if self.offset else [])))

    @cached_property
    def level_tests(self) -> list[HasLevel]:
        """The comparisons with text among the predictors, such as I(g == "a")."""
        return [node for node in walk((self.terms, self.offset)) if isinstance(node, HasLevel)]

    @cached_property
    def factors(self) -> list[str]:
        """The predictors that are read by their levels."""
        names = [name for term in self.terms for name in categories(term)]
        return list(dict.fromkeys(names + [test.column for test in self.level_tests]))

    @cached_property
    def logged(self) -> bool:
        """Whether the target is a log, so that estimates can be in the units of what is inside."""
        is_log = isinstance(self.target, Call) and self.target.function == "log"
        return is_log and not self.stays_on_log_scale

    @cached_property
    def response(self) -> Column:
        """What estimates are of, with its unit: Salary for log(Salary), and Salary/FTE in money."""
        inside = self.target.argument if self.logged and isinstance(self.target, Call) else None
        if isinstance(inside, Call) and inside.function == "I":
            inside = inside.argument
        if isinstance(what := inside or self.target, Variable):
            return self.column[what.column]
        name = money_column(what, lambda name: self.column[name].unit not in ("", "%"))
        like = Column("") if name is None else self.column[name]
        return msgspec.structs.replace(like, name=describe(what))

    @cached_property
    def formula(self) -> str:
        terms = [":".join(map(self._spelt, term)) for term in self.terms]
        terms += [] if self.offset is None else [f"offset({describe(self.offset, quoted)})"]
        right = " + ".join(["0"] * (not self.intercept) + terms) or "1"
        absorbed = f" | {' + '.join(map(quoted, self.absorbed))}" * bool(self.absorbed)
        return f"{describe(self.target, quoted)} ~ {right}{absorbed}"

    def _spelt(self, factor: Factor) -> str:
        name = _factor_name(factor, quoted)
        if isinstance(factor, Numeric):
            return name
        settings = self.rule[factor.column].settings() if factor.column in self.rule else []
        settings += [f"baseline={in_quotes(v)}" for k, v in self.baselines if k == factor.column]
        is_bare = self.column[factor.column].kind in ("text", "boolean") and not settings
        return name if is_bare else f"C({', '.join([name, *settings])})"

    @cached_property
    def has_to_learn(self) -> bool:
        """Whether the columns cannot be made until a pass over the rows has been learnt from."""
        nodes = walk((self.target, self.terms, self.offset))
        return (
            any(isinstance(node, Basis) and node.learner() for node in nodes)
            or any(rule.summed and rule.known is None for rule in self.rules)
            or (self.imputation is not None and self.imputation.means is None)
        )

    @property
    def learnt(self) -> tuple[object, ...]:
        """Of two designs with one formula, this is equal if their columns mean the same."""
        levels = [r.known if r.summed else set(r.known or ()) for r in self.rules if r.is_frozen]
        means = self.imputation and self.imputation.means
        return self.target, self.terms, self.offset, levels, means

    def contrasted(self, index: int) -> list[str]:
        """R's rule: a category loses a level if the term without it is in the model already."""
        term = self.terms[index]
        factors = [factor for factor in term if isinstance(factor, Category)]
        earlier = [set(other) for other in self.terms[:index]] if factors else []
        earlier += [set()] * self.intercept
        earlier += [{Category(name)} for name in self.absorbed]

        def spans(other: set[Factor], margin: set[Factor]) -> bool:
            return margin <= other and all(isinstance(f, Category) for f in other - margin)

        return [f.column for f in factors if any(spans(o, {*term} - {f}) for o in earlier)]

    @cached_property
    def spreads(self) -> list[Spread]:
        """Each term's factors as columns. Sum coding makes numbers, not indicators."""
        return [
            [self._spread(index, factor) for factor in term]
            for index, term in enumerate(self.terms)
        ]

    def _spread(self, index: int, factor: Factor) -> str | list[Piece]:
        if isinstance(factor, Numeric):
            return factor.pieces
        name, rule = factor.column, self.rule.get(factor.column)
        if rule is None or not rule.summed or name not in self.contrasted(index):
            return name
        known = rule.known or ()
        return [(Deviation(name, key, known[-1]), 1) for key in known[:-1]]

    @cached_property
    def layout(self) -> Layout:
        target = self.target if self.offset is None else Chain(self.target, (("-", self.offset),))
        counted = [*map(categories, self.terms), *((test.column,) for test in self.level_tests)]
        narrow = [column.name for column in self.columns if column.float32]
        return Layout(self.spreads, target, self.offset, counted, narrow)
