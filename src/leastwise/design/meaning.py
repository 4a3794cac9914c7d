"""From a syntax tree to an expression, with its names resolved against a table's columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, pi
from typing import Any, Protocol, cast, get_args

from lark import Token, Tree

from leastwise.design.arguments import NUMBER, Syntax
from leastwise.design.expressions import (
    Applied,
    Blank,
    Call,
    Chain,
    Comparison,
    Condition,
    Constant,
    Expression,
    Function,
    HasLevel,
    Logic,
    Not,
    Number,
    OneOf,
    Variable,
    in_quotes,
    variables,
)
from leastwise.design.grammar import Node, function_of, is_bare, items, unquoted
from leastwise.design.terms import quoted
from leastwise.errors import LeastwiseError
from leastwise.tables import Column, open_table
from leastwise.wording import listing

CATEGORY_FUNCTIONS = ("C", "factor", "as.factor", "relevel")
_TERM_FUNCTIONS = ("poly", "ns", "bs", "offset")
_FUNCTIONS = [name for name in get_args(Function) if name != "negative"]
_SYNONYMS = {"ln": "log", "pow": "power", "is.na": "blank"}
_RELATIONS = {"=": "==", "<>": "!="}
_CONSTANTS = {"pi": pi, "np.pi": pi, "math.pi": pi}
_CONSTANTS |= dict.fromkeys(["True", "TRUE", "true"], 1.0)
_CONSTANTS |= dict.fromkeys(["False", "FALSE", "false"], 0.0)


class Schema(Protocol):
    """The part of a table that names are resolved against."""

    @property
    def names(self) -> Sequence[str]: ...

    def resolve(self, name: str) -> str: ...

    def column(self, name: str) -> Column: ...


@dataclass(frozen=True)
class Interpreter(Syntax):
    table: Schema
    #: A model's own rows have no blanks, so only a choice of rows can ask about them.
    chooses_rows: bool = False

    def name(self, node: Node) -> str:
        if isinstance(node, Tree) and function_of(node) == "Q" and len(items(node)) == 1:
            node = items(node)[0]
        if isinstance(node, Tree):
            raise self.error(node, "The name of a column must go here.")
        try:
            return self.table.resolve(unquoted(node))
        except LeastwiseError as error:
            raise self.error(node, str(error)) from None

    def expression(self, node: Node, whole: bool = False) -> Expression:
        """`whole` marks a place where a constant makes no sense, so that 2020 is a column."""
        if isinstance(node, Token) and not whole:
            if NUMBER.fullmatch(node):
                return Number(self.number(node))
            if node in _CONSTANTS and node not in self.table.names:
                return Constant(_CONSTANTS[node], str(node))
        if isinstance(node, Token) or function_of(node) == "Q":
            return self._variable(node)
        expression = self._call(node, whole) if node.data == "call" else self._operation(node)
        if whole and not variables(expression):
            raise self.error(node, "This uses no column. Put a numeric name in backticks.")
        return expression

    def condition(self, node: Node) -> Expression:
        """An expression that is true or false."""
        expression = self.expression(node)
        while isinstance(expression, Call) and expression.function == "I":
            expression = expression.argument
        if not isinstance(expression, Condition) and self._kind(expression) != "boolean":
            raise self.error(node, "This is not true or false. Compare it, as in Years >= 1.")
        return expression

    def _kind(self, expression: Expression) -> str:
        is_column = isinstance(expression, Variable)
        return self.table.column(variables(expression)[0]).kind if is_column else "number"

    def _variable(self, node: Node) -> Variable:
        name = self.name(node)
        if self.table.column(name).kind == "text":
            raise self.error(
                node,
                f"{name} holds text, and a number is needed here. "
                f'Choose a numeric column, or compare it, as in I({quoted(name)} == "a").',
            )
        return Variable(name)

    def _operation(self, node: Tree[Token]) -> Expression:
        first, last, operands = node.children[0], node.children[-1], node.children[::2]
        match node.data:
            case "group" if len(items(node)) == 1:
                return self.expression(items(node)[0])
            case "group" | "list":
                raise self.error(node, "A list cannot go here, but after in: x in [1, 2].")
            case "signed":
                operand = self.expression(last)
                return Call("negative", operand) if first == "-" else operand
            case "negated":
                return Not(self.condition(last))
            case "either" | "both":
                connective: Any = "or" if node.data == "either" else "and"
                return Logic(connective, tuple(map(self.condition, operands)))
            case "among":
                among = self._among(first, self.listed(last))
                return among if len(node.children) == 3 else Not(among)
            case "comparison":
                tests = tuple(map(self._comparison, operands, node.children[1::2], operands[1:]))
                return tests[0] if len(tests) == 1 else Logic("and", tests)
        start, *rest = map(self.expression, operands)
        symbols = [str(symbol).replace("**", "^") for symbol in node.children[1::2]]
        return Chain(start, cast(Any, tuple(zip(symbols, rest, strict=True))))

    def _call(self, node: Tree[Token], whole: bool) -> Expression:
        typed = str(function_of(node))
        function: Any = _SYNONYMS.get(typed, typed)
        if function == "I" and len(items(node)) == 1:
            return Call("I", self.expression(items(node)[0], whole))
        if function == "blank" and self.chooses_rows:
            name = self.name(self.arguments(node, f"{typed}(x)", ("x",))["x"])
            is_text = self.table.column(name).kind == "text"
            return Blank(HasLevel(name, ()) if is_text else Variable(name))
        if function in _FUNCTIONS:
            argument = self.arguments(node, f"{typed}(x)", ("x",))["x"]
            return Call(function, self.expression(argument, whole))
        if function in ("center", "scale"):
            argument, basis = self.standard(node, function)
            return Applied(self.expression(argument, whole=True), basis)
        if function == "power" and len(items(node)) == 2:
            base, exponent = map(self.expression, items(node))
            power = Chain(base, (("^", exponent),))
            return Call("I", power) if whole else power
        if function in (*CATEGORY_FUNCTIONS, *_TERM_FUNCTIONS, "power", "blank"):
            raise self.error(node, f"{typed} cannot be used here with these arguments.")
        meant = [name for name in self.table.names if name.replace(" ", "").startswith(f"{typed}(")]
        advice = f" For the column, write {quoted(meant[0])}." if meant else ""
        known = listing(["C", *_TERM_FUNCTIONS, "center", "scale", *_FUNCTIONS], most=30)
        raise self.error(node, f"There is no function {typed}; there are {known}.{advice}")

    def _column_at(self, node: Node) -> Column | None:
        """The column that one side of a comparison is, if it is one. In quotes, a name is text."""
        if isinstance(node, Token) and (node.type == "STRING" or NUMBER.fullmatch(node)):
            return None
        try:
            name = self.name(node)
        except LeastwiseError:
            return None
        return self.table.column(name)

    def _comparison(self, left: Node, symbol: Node, right: Node) -> Expression:
        relation: Any = _RELATIONS.get(str(symbol), str(symbol))
        columns = self._column_at(left), self._column_at(right)
        for column, other, rival in zip(columns, (right, left), columns[::-1], strict=True):
            if column is None or column.kind != "text":
                continue
            if relation not in ("==", "!=") or rival is not None:
                advice = f'Compare it with ==, != or in, as in {quoted(column.name)} == "a"'
                raise self.error(symbol, f"{column.name} holds text. {advice}, with the quotes.")
            has = HasLevel(column.name, (self.literal(other),))
            return has if relation == "==" else Not(has)
        return Comparison(self._side(left, columns[1]), relation, self._side(right, columns[0]))

    def _among(self, node: Node, choices: list[Node]) -> Expression:
        column = self._column_at(node)
        if column is not None and column.kind == "text":
            return HasLevel(column.name, tuple(map(self.literal, choices)))
        argument, values = self.expression(node, whole=True), []
        for choice in choices:
            value = self._side(choice, column)
            is_constant = isinstance(value, Number | Constant)
            values.append(value if is_constant else Number(self.number(choice)))
        return OneOf(argument, cast(Any, tuple(values)))

    def _side(self, node: Node, against: Column | None) -> Expression:
        """A value that is compared with a column is read as that column's cells are."""
        if against is None or self._column_at(node) is not None:
            return self.expression(node)
        is_amount = is_bare(node) and any(map(str.isdigit, str(node)))
        is_cell = isinstance(node, Token) and (node.type == "STRING" or is_amount)
        if is_cell and not NUMBER.fullmatch(str(node)):
            return self._cell(cast(Token, node), against)
        expression = self.expression(node)
        if against.kind == "date" and not variables(expression):
            raise self.error(node, f'{against.name} holds dates. Give one in quotes: "2021-08-13".')
        if against.unit == "%" and isinstance(expression, Number) and expression.value >= 1:
            advice = f"Write {node}%, or a share such as {expression.value / 100:g}"
            raise self.error(node, f"{against.name} holds percentages. {advice}.")
        return expression

    def _cell(self, token: Token, column: Column) -> Constant:
        text = unquoted(token)
        try:
            (block,) = open_table({column.name: [text]}).blocks([column])
            if (truth := block.levels.get(column.name)) is not None:
                value = float(truth.keys == ["True"]) if truth.keys else float("nan")
            else:
                value = float(block.numbers[column.name][0])
        except LeastwiseError:
            value = float("nan")
        if not isfinite(value):
            kinds = {"date": 'a date, such as "2021-08-13"', "boolean": "True or False"}
            wanted = kinds.get(column.kind, "a number")
            raise self.error(token, f"{column.name} cannot be compared with this. Give {wanted}.")
        return Constant(value, str(token) if is_bare(token) else in_quotes(text))
