"""The values of expressions, given the values of the columns that they read."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from leastwise.core.dd import DD, Array
from leastwise.core.moments import Keys
from leastwise.design import expressions as tree
from leastwise.design.bases import AnyBasis, Powers
from leastwise.design.expressions import Condition, Expression, walk
from leastwise.design.limits import MOST_DEGREE
from leastwise.tables import Column

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_RELATIONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge,
}  # fmt: skip


@dataclass(frozen=True)
class Inputs:
    """Some rows' columns by name: as numbers, where a gap is NaN, or as keys, where it is −1."""

    height: int
    number: Callable[[str], Array]
    keys: Callable[[str], Keys]
    column: Mapping[str, Column]
    _made: dict[tuple[AnyBasis, Expression, bool], list[Any]] = field(default_factory=dict)

    def values(self, expression: Expression) -> Array:
        """One for each row, as float64. Where there is none, it is NaN or infinite."""
        with np.errstate(all="ignore"):
            return np.broadcast_to(self.evaluate(expression, precise=False), self.height)

    def through(self, basis: AnyBasis, expression: Expression, precise: bool) -> list[Any]:
        """A basis's columns, which are made together and once."""
        if (key := (basis, expression, precise)) not in self._made:
            self._made[key] = basis.columns(self.evaluate(expression, precise))
        return self._made[key]

    def evaluate(self, expression: Expression, precise: bool) -> Any:
        """As double-doubles if `precise`: rounded powers cost Filip half its digits."""
        match expression:
            case tree.Call("I", argument):
                values = self.evaluate(argument, precise)
            case tree.Call("negative", argument):
                values = -self.evaluate(argument, precise)
            case tree.Chain():
                values = self._chained(expression, precise)
            case tree.Applied(inner, basis, index):
                values = self.through(basis, inner, precise)[index - 1]
            case tree.Variable(column):
                values = self.number(column).astype(np.float64, copy=False)
            case tree.Number(value) | tree.Constant(value):
                values = np.array(value)
            case tree.Call(function, argument):
                values = getattr(np, function)(self.evaluate(argument, precise=False))
            case tree.Deviation(column, key, omitted):
                values = self._by_level(column, {key: 1.0, omitted: -1.0})
            case _:
                values = self._truth(expression)
        return DD(values) if precise and not isinstance(values, DD) else values

    def _chained(self, chain: tree.Chain, precise: bool) -> Any:
        values = self.evaluate(chain.first, precise)
        for symbol, item in chain.rest:
            if symbol != "^":
                values = _OPERATORS[symbol](values, self.evaluate(item, precise))
            elif isinstance(item, tree.Number) and item.value in range(1, MOST_DEGREE + 1):
                values = Powers(int(item.value)).columns(values)[-1]
            else:
                values = rounded(values) ** self.evaluate(item, precise=False)
        return values

    def _by_level(self, name: str, scores: Mapping[str, float]) -> Array:
        codes, labels = self.keys(name)
        values: Array = np.array([*(scores.get(label, 0.0) for label in labels), np.nan])[codes]
        return values

    def _truth(self, condition: Condition) -> Array:
        """SQL's logic of three values, with NaN for unknown."""
        match condition:
            case tree.HasLevel(name, levels):
                return self._by_level(name, dict.fromkeys(map(self.column[name].key, levels), 1.0))
            case tree.Blank(cell):
                return np.isnan(self.values(cell)).astype(np.float64)
            case tree.Not(argument):
                return 1 - self.values(argument)
            case tree.Logic(connective, operands):
                decisive, truths = float(connective == "or"), [*map(self.values, operands)]
                settled = reduce(operator.or_, (truth == decisive for truth in truths))
                return np.where(settled, decisive, reduce(np.minimum, truths))
            case tree.OneOf(argument, choices):
                values = self.values(argument)
                known = self._as_stored(np.array([one.value for one in choices]), argument)
                return np.where(np.isnan(values), np.nan, np.isin(values, known))
            case tree.Comparison(left, relation, right):
                a, b = self.values(left), self.values(right)
                holds = _RELATIONS[relation](self._as_stored(a, right), self._as_stored(b, left))
                return np.where(np.isnan(a) | np.isnan(b), np.nan, holds)

    def _as_stored(self, values: Array, beside: Expression) -> Array:
        """In a float32 column, 0.1 is the nearest float32 to it."""
        is_narrow = isinstance(beside, tree.Variable) and self.column[beside.column].float32
        return values.astype(np.float32) if is_narrow else values

    def why_undefined(self, expressions: tuple[Expression, ...], row: int) -> str:
        """The first operation that has no value on a row."""
        nodes = (node for node in walk(expressions) if isinstance(node, tree.Call | tree.Chain))
        first = next((node for node in nodes if not np.isfinite(self.values(node)[row])), None)
        match first:
            case tree.Call("log" | "log2" | "log10" | "log1p"):
                return "the log of zero or less"
            case tree.Call("sqrt"):
                return "the square root of a negative number"
            case tree.Chain(_, rest) if any(s == "/" and not self.values(x)[row] for s, x in rest):
                return "a division by zero"
        return "a power out of range, or an overflow"


def rounded(values: DD | Array) -> Array:
    return values.hi if isinstance(values, DD) else values
