"""Arithmetic on columns, held as data. Nothing in a formula is ever run as code."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, Literal

import msgspec
import numpy as np

from leastwise.core.dd import DD, Array
from leastwise.design.limits import MOST_DEGREE

Function = Literal["I", "log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "negative"]
Symbol = Literal["+", "-", "*", "/", "^"]

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 4}
_NEGATION, _ATOM = 3, 5


class _Node(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag=str.lower):
    pass


class Variable(_Node, frozen=True):
    column: str


class Number(_Node, frozen=True):
    value: float


class Call(_Node, frozen=True):
    function: Function
    argument: Expression


class Chain(_Node, frozen=True):
    """`first`, then each operation in turn. Its symbols all bind equally tightly."""

    first: Expression
    rest: tuple[tuple[Symbol, Expression], ...]


Expression = Variable | Number | Call | Chain


def variables(expression: Expression) -> list[str]:
    """The columns that an expression reads."""
    match expression:
        case Variable(column):
            return [column]
        case Call(_, argument):
            return variables(argument)
        case Chain(first, rest):
            return variables(first) + [name for _, item in rest for name in variables(item)]
    return []


def describe(expression: Expression, quote: Callable[[str], str] = str, binding: int = 0) -> str:
    """As R would print it, in parentheses if it binds less tightly than `binding`."""
    match expression:
        case Variable(column):
            return quote(column)
        case Number(value):
            return repr(value).removesuffix(".0")
        case Call("negative", argument):
            text, own = "-" + describe(argument, quote, _NEGATION), _NEGATION
        case Call(function, argument):
            return f"{function}({describe(argument, quote)})"
        case Chain(first, rest):
            own = _BINDING[rest[0][0]] if rest else _ATOM
            text = describe(first, quote, own + (own > _NEGATION)) + "".join(
                (symbol if symbol in "/^" else f" {symbol} ") + describe(item, quote, own + 1)
                for symbol, item in rest
            )
    return f"({text})" if own < binding else text


def evaluate(expression: Expression, read: Callable[[str], Array], precise: bool) -> Any:
    """The values, as double-doubles if `precise`: rounded powers cost Filip half its digits."""

    def lifted(values: Array) -> DD | Array:
        return DD(values) if precise else values

    match expression:
        case Variable(column):
            return lifted(read(column).astype(np.float64, copy=False))
        case Number(value):
            return lifted(np.array(value))
        case Call("I", argument):
            return evaluate(argument, read, precise)
        case Call("negative", argument):
            return -evaluate(argument, read, precise)
        case Call(function, argument):
            return lifted(getattr(np, function)(evaluate(argument, read, precise=False)))
        case Chain(first, rest):
            values = evaluate(first, read, precise)
            for symbol, item in rest:
                if symbol != "^":
                    values = _OPERATORS[symbol](values, evaluate(item, read, precise))
                elif isinstance(item, Number) and item.value in range(1, MOST_DEGREE + 1):
                    values = reduce(operator.mul, [values] * int(item.value))
                else:
                    values = lifted(rounded(values) ** evaluate(item, read, precise=False))
            return values


def rounded(values: DD | Array) -> Array:
    return values.hi if isinstance(values, DD) else values
