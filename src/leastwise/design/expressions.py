"""Arithmetic and conditions on columns, held as data. Nothing in a formula is ever run as code."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import msgspec

from leastwise.design.bases import AnyBasis
from leastwise.design.bases.basis import number_text

Function = Literal[
    "I", "log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "sin", "cos", "tan", "negative"
]
Symbol = Literal["+", "-", "*", "/", "^"]
Relation = Literal["==", "!=", "<", "<=", ">", ">="]

_NOT, _COMPARISON, _NEGATION, _ATOM = 3, 4, 7, 9
_BINDING = {"or": 1, "and": 2, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}


class _Node(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag=str.lower):
    pass


class Variable(_Node, frozen=True):
    column: str


class Number(_Node, frozen=True):
    value: float


class Constant(_Node, frozen=True):
    """A number that is written some other way: `pi`, `True`, `12%`, `"2021-08-13"`."""

    value: float
    text: str


class Call(_Node, frozen=True):
    function: Function
    argument: Expression


class Chain(_Node, frozen=True):
    """`first`, then each operation in turn. Its symbols all bind equally tightly."""

    first: Expression
    rest: tuple[tuple[Symbol, Expression], ...]


class Applied(_Node, frozen=True):
    """One of a basis's columns, counted from 1."""

    expression: Expression
    basis: AnyBasis
    index: int = 1


class Deviation(_Node, frozen=True):
    """A column of sum coding: 1 at the level `key`, −1 at the level `omitted`, and otherwise 0."""

    column: str
    key: str
    omitted: str


class Comparison(_Node, frozen=True):
    """Like the other conditions, this is 1 or 0, and NaN where it cannot be told."""

    left: Expression
    relation: Relation
    right: Expression


class OneOf(_Node, frozen=True):
    argument: Expression
    values: tuple[Number | Constant, ...]


class HasLevel(_Node, frozen=True):
    """Whether a text column holds one of `levels`, which are as the user spelt them."""

    column: str
    levels: tuple[str, ...]


class Blank(_Node, frozen=True):
    """Whether a column's cell is blank. Unlike the other conditions, this can always be told."""

    cell: Variable | HasLevel


class Not(_Node, frozen=True):
    argument: Expression


class Logic(_Node, frozen=True):
    connective: Literal["and", "or"]
    operands: tuple[Expression, ...]


Condition = Comparison | OneOf | HasLevel | Blank | Not | Logic
Expression = Variable | Number | Constant | Call | Chain | Applied | Deviation | Condition


def walk(node: object) -> Iterator[Any]:
    """Every struct in a tree of structs and tuples, each after those inside it."""
    if isinstance(node, Variable):
        yield node
    elif isinstance(node, tuple):
        for item in node:
            yield from walk(item)
    elif isinstance(node, msgspec.Struct):
        yield from walk(msgspec.structs.astuple(node))
        yield node


def rewritten(node: Any, change: Callable[[Any], Any]) -> Any:
    """The same tree with `change` applied to every struct, in the order of `walk`."""
    if isinstance(node, tuple):
        return tuple(rewritten(item, change) for item in node)
    if isinstance(node, msgspec.Struct):
        return change(type(node)(*rewritten(msgspec.structs.astuple(node), change)))
    return node


def variables(expression: Expression) -> list[str]:
    """The columns that an expression reads."""
    if isinstance(expression, Variable):
        return [expression.column]
    return [n.column for n in walk(expression) if isinstance(n, Variable | HasLevel | Deviation)]


def numeric_variables(tree: object) -> list[str]:
    """Those that it reads as numbers, and not by their levels."""
    return [node.column for node in walk(tree) if isinstance(node, Variable)]


def describe(expression: Expression, quote: Callable[[str], str] = str, binding: int = 0) -> str:
    """As R would print it, in parentheses if it binds less tightly than `binding`."""
    own = _ATOM
    match expression:
        case Variable(column):
            text = quote(column)
        case Number(value):
            text = number_text(value)
        case Constant():
            text = expression.text
        case Call("negative", argument):
            text, own = "-" + describe(argument, quote, _NEGATION), _NEGATION
        case Call(function, argument):
            text = f"{function}({describe(argument, quote)})"
        case Chain(first, rest):
            own = _BINDING[rest[0][0]] if rest else _ATOM
            text = describe(first, quote, own + (own > _NEGATION)) + "".join(
                (symbol if symbol in "/^" else f" {symbol} ") + describe(item, quote, own + 1)
                for symbol, item in rest
            )
        case Applied(inner, basis, index):
            text = basis.spelt(describe(inner, quote)) + f"[{index}]" * (basis.size > 1)
        case Deviation(column, key):
            text = f"{column}[S.{key}]"
        case _:
            text, own = _describe_condition(expression, quote)
    return f"({text})" if own < binding else text


def _describe_condition(condition: Condition, quote: Callable[[str], str]) -> tuple[str, int]:
    def side(expression: Expression) -> str:
        return describe(expression, quote, _COMPARISON + 1)

    match condition:
        case Comparison(left, relation, right):
            return f"{side(left)} {relation} {side(right)}", _COMPARISON
        case OneOf(argument, values):
            return f"{side(argument)} in [{', '.join(map(side, values))}]", _COMPARISON
        case HasLevel(column, (level,)):
            return f"{quote(column)} == {in_quotes(level)}", _COMPARISON
        case HasLevel(column, levels):
            return f"{quote(column)} in {level_list(levels)}", _COMPARISON
        case Blank(cell):
            return f"blank({quote(cell.column)})", _ATOM
        case Not(HasLevel(column, (level,))):
            return f"{quote(column)} != {in_quotes(level)}", _COMPARISON
        case Not(argument):
            return f"not {describe(argument, quote, _NOT)}", _NOT
        case Logic(connective, operands):
            own = _BINDING[connective]
            return f" {connective} ".join(describe(one, quote, own + 1) for one in operands), own


def in_quotes(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def level_list(levels: Sequence[str]) -> str:
    return f"[{', '.join(map(in_quotes, levels))}]"


def power_name(expression: Expression, power: int) -> str:
    return describe(expression) if power == 1 else f"{describe(expression, binding=_ATOM)}^{power}"


def money_column(expression: Expression, is_money: Callable[[str], bool]) -> str | None:
    """The column whose currency the result is in: Salary for Salary/FTE, none for Bonus/Salary."""
    match expression:
        case Variable(column):
            return column if is_money(column) else None
        case Call("I" | "abs" | "negative", argument):
            return money_column(argument, is_money)
        case Chain(first, rest) if rest and rest[0][0] != "^":
            items = [("*", first), *rest]
            priced = [(s, item) for s, item in items if any(map(is_money, variables(item)))]
            found = [money_column(item, is_money) for _, item in priced]
            is_product = rest[0][0] in "*/"
            if found and all(found) and not (is_product and [s for s, _ in priced] != ["*"]):
                return found[0]
    return None
