"""What a formula means: its syntax tree, expanded into terms by R's rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, cast

from lark import Token, Tree

from leastwise.design.expressions import Chain, Expression, variables
from leastwise.design.grammar import Node, function_of, is_bare, items, parse
from leastwise.design.levels import LevelRule
from leastwise.design.limits import MOST_TERMS
from leastwise.design.meaning import CATEGORY_FUNCTIONS, Interpreter
from leastwise.design.terms import (
    Category,
    Factor,
    Numeric,
    Term,
    categories,
    factor_for,
    quoted,
    term_name,
)
from leastwise.errors import LeastwiseError
from leastwise.tables.formats.arrays import AnyTable

_CONTRASTS = {"Treatment": False, "contr.treatment": False, "Sum": True, "contr.sum": True}
_CATEGORY_USAGE = 'C(g, baseline="Sales"), C(g, Sum), C(g, levels=["a", "b"]) or C(g, min_rows=5)'


class Formula:
    """A formula read against a table. `others(taken)` gives the columns that `.` stands for."""

    def __init__(
        self, text: str, table: AnyTable, others: Callable[[Iterable[str]], list[str]]
    ) -> None:
        self._read, self._table, self._others = Interpreter(text, table), table, others
        self.intercept = True
        self._settings: dict[str, dict[str, Any]] = {}
        self._tree = parse(text)
        target, terms, *absorbed = cast(list[Tree[Token]], self._tree.children)
        self.target = self._read.expression(target, whole=True)
        self.absorbed = tuple(dict.fromkeys(self._absorbed(*absorbed))) if absorbed else ()
        self.offset, nodes = self._offset(terms.children)
        self.terms = sorted(self._sum(nodes), key=len)

    @property
    def baselines(self) -> dict[str, str]:
        given = self._settings.items()
        return {name: each["baseline"] for name, each in given if "baseline" in each}

    @property
    def rules(self) -> list[LevelRule]:
        """For the categories in use that are not coded in the usual way."""
        used = {name for term in self.terms for name in categories(term)}
        fields = LevelRule.__struct_fields__
        rules = (
            LevelRule(name, **{key: value for key, value in each.items() if key in fields})
            for name, each in self._settings.items()
        )
        return [rule for rule in rules if rule.column in used and rule.settings()]

    def _absorbed(self, terms: Tree[Token]) -> Iterable[str]:
        for node in terms.children:
            if isinstance(node, Tree) and function_of(node) in CATEGORY_FUNCTIONS:
                node = items(node)[0] if len(items(node)) == 1 else node
            if node == "-" or (isinstance(node, Tree) and function_of(node) != "Q"):
                raise self._read.error(
                    node,
                    "Only columns can be absorbed, as in y ~ x | firm + year. "
                    "To absorb a combination, make a column that holds it.",
                )
            if node != "+":
                yield self._read.name(node)

    def _offset(self, nodes: list[Node]) -> tuple[Expression | None, list[Node]]:
        """The sum of the offsets that are added at the top, and the other nodes."""
        offsets, others = [], []
        for before, node in zip(["+", *nodes], nodes, strict=False):
            if function_of(node) == "offset" and before == "+":
                argument = self._read.arguments(node, "offset(x)", ("x",))["x"]
                offsets.append(self._read.expression(argument, whole=True))
            else:
                others.append(node)
        if len(offsets := list(dict.fromkeys(offsets))) > 1:
            return Chain(offsets[0], tuple(("+", each) for each in offsets[1:])), others
        return next(iter(offsets), None), others

    def _terms(self, node: Node) -> list[Term]:
        if isinstance(node, Token) and node == ".":
            return [(factor_for(self._table, name),) for name in self._others(self._taken())]
        if isinstance(node, Token) or node.data == "call":
            return [(self._factor(node),)]
        if node.data == "terms":
            return self._sum(node.children)
        if node.data == "raised":
            return self._raised(*cast(Any, node.children))
        return self._product(node)

    def _taken(self) -> list[str]:
        """The columns that `.` would otherwise repeat, since they have another part."""
        calls = [c for c in self._tree.find_data("call") if function_of(c) in CATEGORY_FUNCTIONS]
        wrapped = [self._category(call) for call in calls]
        offset = [] if self.offset is None else variables(self.offset)
        return [*variables(self.target), *wrapped, *self.absorbed, *offset]

    def _sum(self, nodes: list[Node]) -> list[Term]:
        terms: dict[frozenset[Factor], Term] = {}
        adding = True
        for item in nodes:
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

    def _product(self, node: Tree[Token]) -> list[Term]:
        """a:b:c, or a * b / c."""
        is_joint = node.data == "joint"
        nodes = node.children if is_joint else node.children[::2]
        symbols = [":"] * len(nodes) if is_joint else list(map(str, node.children[1::2]))
        terms = self._terms(nodes[0])
        earlier = [terms]
        for symbol, operand in zip(symbols, nodes[1:], strict=False):
            right = self._terms(operand)
            if right in earlier and len(right) == 1 and not categories(right[0]):
                x = term_name(right[0], quoted)
                raise self._not_a_power(operand, x, f"{x}{symbol}{x}", 2)
            earlier.append(right)
            join = {":": self._interactions, "*": self._crossed, "/": self._nested}[symbol]
            terms = join(terms, right, operand)
        return terms

    def _interactions(self, left: list[Term], right: list[Term], node: Node) -> list[Term]:
        if len(left) * len(right) > 4 * MOST_TERMS:
            raise self._read.error(
                node, f"This expands to more than {MOST_TERMS:,} terms. Cross fewer predictors."
            )
        return _distinct(tuple(dict.fromkeys(a + b)) for a in left for b in right)

    def _crossed(self, left: list[Term], right: list[Term], node: Node) -> list[Term]:
        return _distinct([*left, *right, *self._interactions(left, right, node)])

    def _nested(self, left: list[Term], right: list[Term], node: Node) -> list[Term]:
        whole = tuple(dict.fromkeys(factor for term in left for factor in term))
        if not categories(whole):  # Far likelier a ratio than R's a + a:b.
            raise self._read.error(
                node,
                "In a formula, g / x gives x a slope at each level of the category g. "
                "For a ratio write I(a / b); for a number's levels, C(g) / x.",
            )
        return _distinct([*left, *self._interactions([whole], right, node)])

    def _raised(self, base: Node, symbol: Token, exponent: Token) -> list[Term]:
        terms = self._terms(base)
        if len(terms) < 2:
            x = str(base) if isinstance(base, Token) else "x"
            raise self._not_a_power(symbol, x, f"{x}{symbol}{exponent}", exponent)
        order = self._read.whole_number(exponent)
        return reduce(lambda a, b: self._crossed(a, b, symbol), [terms] * order)

    def _not_a_power(self, node: Node, x: str, typed: str, exponent: object) -> LeastwiseError:
        return self._read.error(
            node,
            f"In a formula, {typed} would just be {x}. For a curve write "
            f"poly({x}, {exponent}); for that power alone, I({x}^{exponent}).",
        )

    def _factor(self, node: Node) -> Factor:
        function, read = function_of(node), self._read
        if function in (None, "Q"):
            return factor_for(self._table, read.name(node))
        if function in CATEGORY_FUNCTIONS:
            return Category(self._category(node))
        if function == "offset":
            raise read.error(node, "An offset is added on its own, as in y ~ x + offset(z).")
        if function not in ("poly", "bs", "ns"):
            return Numeric(read.expression(node, whole=True))
        asked = read.powers(node) if function == "poly" else read.spline(node, cast(Any, function))
        return Numeric(read.expression(asked[0], whole=True), asked[1])

    def _category(self, call: Node) -> str:
        """The column's name. What the call asks of it holds wherever the formula has it."""
        read, function = self._read, function_of(call)
        second = {"C": "contrasts", "relevel": "baseline"}.get(str(function), "levels")
        named = ("baseline", "levels", "min_rows")
        given = read.arguments(call, _CATEGORY_USAGE, ("x", second), named)
        is_nested = function_of(given["x"]) in CATEGORY_FUNCTIONS
        name = self._category(given["x"]) if is_nested else read.name(given["x"])
        settings = self._contrasts(given["contrasts"]) if "contrasts" in given else {}
        if "baseline" in given:
            settings["baseline"] = read.literal(given["baseline"])
        if "levels" in given:
            settings["order"] = tuple(map(read.literal, read.listed(given["levels"])))
        if "min_rows" in given:
            settings["min_rows"] = read.whole_number(given["min_rows"], 1, 10**12)
        earlier = self._settings.setdefault(name, {})
        if any(earlier.setdefault(key, value) != value for key, value in settings.items()):
            raise read.error(call, f"{name} is coded in two ways. Give it the same in every term.")
        return name

    def _contrasts(self, node: Node) -> dict[str, Any]:
        """`Sum`, `Treatment("b")`, or just `"b"`."""
        kind = function_of(node) or (str(node) if is_bare(node) else "")
        if kind not in _CONTRASTS:
            if (
                function_of(node)
                or kind.startswith("contr.")
                or kind in ("Helmert", "Poly", "Diff")
            ):
                raise self._read.error(node, f"There is no such coding. Write {_CATEGORY_USAGE}.")
            return {"baseline": self._read.literal(node)}
        given = {} if is_bare(node) else self._read.arguments(node, _CATEGORY_USAGE, ("baseline",))
        return {"summed": _CONTRASTS[kind]} | {k: self._read.literal(v) for k, v in given.items()}


def _distinct(terms: Iterable[Term]) -> list[Term]:
    """a:b and b:a are one term, spelt as it first came."""
    seen: dict[frozenset[Factor], Term] = {}
    for term in terms:
        seen.setdefault(frozenset(term), term)
    return list(seen.values())
