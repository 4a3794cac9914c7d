"""What a formula means: its syntax tree, expanded into terms by R's rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import reduce
from math import isfinite
from typing import Any, cast, get_args

from lark import Token, Tree

from leastwise.design.expressions import (
    Call,
    Chain,
    Expression,
    Function,
    Number,
    Variable,
    variables,
)
from leastwise.design.grammar import mistake, parse
from leastwise.design.limits import MOST_DEGREE, MOST_TERMS
from leastwise.design.terms import Category, Factor, Numeric, Term, factor_for, quoted
from leastwise.errors import LeastwiseError
from leastwise.tables.formats.arrays import AnyTable
from leastwise.wording import listing

Node = Tree[Token] | Token

_FUNCTIONS = [name for name in get_args(Function) if name != "negative"]
_CATEGORY_FUNCTIONS = ("C", "factor", "as.factor", "relevel")
_NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


class Formula:
    """A formula read against a table. `others(taken)` gives the columns that `.` stands for."""

    def __init__(
        self, text: str, table: AnyTable, others: Callable[[Iterable[str]], list[str]]
    ) -> None:
        self._text, self._table, self._others = text, table, others
        self.intercept = True
        self.baselines: dict[str, str] = {}
        self._tree = parse(text)
        target, terms = self._tree.children
        self.target = self._expression(target, whole=True)
        self.terms = sorted(self._terms(terms), key=len)

    def _error(self, node: Node, message: str) -> LeastwiseError:
        while isinstance(node, Tree):
            node = node.children[0]
        return mistake(self._text, node.start_pos, len(node), message)

    def _terms(self, node: Node) -> list[Term]:
        if isinstance(node, Token) and node == ".":
            return [(factor_for(self._table, name),) for name in self._others(self._taken())]
        if isinstance(node, Token) or node.data == "call":
            return [(self._factor(node),)]
        if node.data == "terms":
            return self._sum(node.children)
        if node.data == "raised":
            return self._raised(*cast(Any, node.children))
        join = self._interactions if node.data == "joint" else self._crossed
        return reduce(lambda a, b: join(a, b, node), map(self._terms, node.children))

    def _taken(self) -> list[str]:
        """The target's columns and those in C(), which `.` would otherwise repeat."""
        calls = (call.children for call in self._tree.find_data("call"))
        wrapped = [self._name(call[1]) for call in calls if call[0] in _CATEGORY_FUNCTIONS]
        return variables(self.target) + wrapped

    def _sum(self, items: list[Node]) -> list[Term]:
        terms: dict[frozenset[Factor], Term] = {}
        adding = True
        for item in items:
            if isinstance(item, Token) and item.type == "SIGN":
                adding = item == "+"
            elif item in ("0", "1"):
                self.intercept = adding == (item == "1")
            else:
                for term in self._terms(item):
                    if adding:
                        terms.setdefault(frozenset(term), term)
                    else:
                        terms.pop(frozenset(term), None)
        return list(terms.values())

    def _interactions(self, left: list[Term], right: list[Term], node: Node) -> list[Term]:
        if len(left) * len(right) > 4 * MOST_TERMS:
            raise self._error(
                node, f"This expands to more than {MOST_TERMS:,} terms. Cross fewer predictors."
            )
        return _distinct(tuple(dict.fromkeys(a + b)) for a in left for b in right)

    def _crossed(self, left: list[Term], right: list[Term], node: Node) -> list[Term]:
        return _distinct([*left, *right, *self._interactions(left, right, node)])

    def _raised(self, base: Node, symbol: Token, exponent: Token) -> list[Term]:
        terms = self._terms(base)
        if len(terms) < 2:
            x = str(base) if isinstance(base, Token) else "x"
            raise self._error(
                symbol,
                f"In a formula, {x}{symbol}{exponent} would just be {x}. For a curve write "
                f"poly({x}, {exponent}); for that power alone, I({x}^{exponent}).",
            )
        order = self._whole_number(exponent)
        return reduce(lambda a, b: self._crossed(a, b, symbol), [terms] * order)

    def _whole_number(self, node: Node) -> int:
        if str(node) not in map(str, range(1, MOST_DEGREE + 1)):
            raise self._error(node, f"This must be a whole number from 1 to {MOST_DEGREE}.")
        return int(str(node))

    def _factor(self, node: Node) -> Factor:
        if isinstance(node, Token) or node.children[0] == "Q":
            return factor_for(self._table, self._name(node))
        function, first, *rest = node.children
        if function in _CATEGORY_FUNCTIONS and len(rest) <= 1:
            name = self._name(first)
            if rest:
                self.baselines[name] = self._baseline(rest[0])
            return Category(name)
        if function != "poly":
            return Numeric(self._expression(node, whole=True))
        settings = dict(map(_keyword, rest))
        degree = settings.pop("degree", None) or settings.pop(None, None)
        is_raw = str(settings.pop("raw", "true")).lower() in ("true", "t")
        if degree is None or settings or not is_raw or len(rest) > 2:
            raise self._error(node, "Write poly(x, 3) for the raw powers x, x^2 and x^3.")
        return Numeric(self._expression(first, whole=True), self._whole_number(degree))

    def _baseline(self, node: Node) -> str:
        keyword, value = _keyword(node)
        if isinstance(value, Tree) and value.data == "call" and len(value.children) == 2:
            if value.children[0] in ("Treatment", "contr.treatment"):
                return self._baseline(value.children[1])
        elif isinstance(value, Tree) and value.data == "signed":
            return "".join(map(str, value.children)).removeprefix("+")
        elif isinstance(value, Token) and keyword in (None, "baseline", "base", "ref", "reference"):
            return str(value) if value.type == "WORD" else value[1:-1]
        raise self._error(node, 'Name the baseline like this: C(Department, baseline="Sales").')

    def _name(self, node: Node) -> str:
        if isinstance(node, Tree) and node.children[0] == "Q" and len(node.children) == 2:
            node = node.children[1]
        if isinstance(node, Tree):
            raise self._error(node, "The name of a column must go here.")
        typed = str(node) if node.type == "WORD" else node[1:-1].replace("``", "`")
        try:
            return self._table.resolve(typed)
        except LeastwiseError as error:
            raise self._error(node, str(error)) from None

    def _expression(self, node: Node, whole: bool = False) -> Expression:
        """`whole` marks a place where a constant makes no sense, so that 2020 is a column."""
        if isinstance(node, Token) and _NUMBER.fullmatch(node) and not whole:
            if not isfinite(float(node)):
                raise self._error(node, "This number is too large.")
            return Number(float(node))
        if isinstance(node, Token) or node.children[0] == "Q":
            return self._variable(node)
        if node.data == "keyword":
            raise self._error(node, "This function takes one argument, with no name.")
        expression = self._call(node, whole) if node.data == "call" else self._arithmetic(node)
        if whole and not variables(expression):
            raise self._error(node, "This uses no column. Put a numeric name in backticks.")
        return expression

    def _variable(self, node: Node) -> Variable:
        name = self._name(node)
        if self._table.column(name).kind == "text":
            raise self._error(
                node, f"{name} holds text, and a number is needed here. Choose a numeric column."
            )
        return Variable(name)

    def _arithmetic(self, node: Tree[Token]) -> Expression:
        if node.data == "signed":
            operand = self._expression(node.children[1])
            return Call("negative", operand) if node.children[0] == "-" else operand
        first, *items = map(self._expression, node.children[::2])
        symbols = [str(symbol).replace("**", "^") for symbol in node.children[1::2]]
        return Chain(first, cast(Any, tuple(zip(symbols, items, strict=True))))

    def _call(self, node: Tree[Token], whole: bool) -> Expression:
        typed, *arguments = node.children
        function = str(typed).removeprefix("np.").removeprefix("numpy.")
        if function in _FUNCTIONS and len(arguments) == 1:
            return Call(cast(Function, function), self._expression(arguments[0], whole))
        if function in (*_FUNCTIONS, *_CATEGORY_FUNCTIONS, "poly"):
            raise self._error(node, f"{function} cannot be used here with these arguments.")
        meant = [
            name for name in self._table.names if name.replace(" ", "").startswith(f"{typed}(")
        ]
        advice = f" For the column, write {quoted(meant[0])}." if meant else ""
        known = listing(["C", "poly", *_FUNCTIONS], most=20)
        raise self._error(node, f"There is no function {typed}; there are {known}.{advice}")


def _keyword(node: Node) -> tuple[str | None, Node]:
    if isinstance(node, Tree) and node.data == "keyword":
        return str(node.children[0]), node.children[1]
    return None, node


def _distinct(terms: Iterable[Term]) -> list[Term]:
    """a:b and b:a are one term, spelt as it first came."""
    seen: dict[frozenset[Factor], Term] = {}
    for term in terms:
        seen.setdefault(frozenset(term), term)
    return list(seen.values())
