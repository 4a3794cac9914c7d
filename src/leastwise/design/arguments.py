"""The arguments of a call, as R and Python users write them, and the bases that they ask for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from lark import Token, Tree

from leastwise.design.bases import Powers, Spline, Standard
from leastwise.design.grammar import Node, function_of, is_bare, items, mistake, unquoted
from leastwise.design.limits import MOST_DEGREE, MOST_SPLINE_COLUMNS
from leastwise.errors import LeastwiseError

NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_ALIASES = {"Boundary.knots": "boundary", "base": "baseline", "ref": "baseline"}
_ALIASES |= {"reference": "baseline", "omit": "baseline"}
_SWITCHES = {"true": True, "t": True, "false": False, "f": False}


@dataclass(frozen=True)
class Syntax:
    """Reads the constants in a formula or a condition, whose `text` its errors show."""

    text: str

    def error(self, node: Node, message: str) -> LeastwiseError:
        while isinstance(node, Tree):
            node = node.children[0]
        return mistake(self.text, node.start_pos, len(node), message)

    def arguments(
        self, call: Node, usage: str, in_order: Sequence[str], named: Sequence[str] = ()
    ) -> dict[str, Node]:
        """By name. Those `in_order` need none."""
        assert isinstance(call, Tree)
        found: dict[str, Node] = {}
        for node in items(call):
            name, value = _keyword(node)
            name = name or next((each for each in in_order if each not in found), "")
            if name in found or name not in (*in_order, *named):
                raise self.error(node, f"{call.children[0]} cannot take this. Write {usage}.")
            found[name] = value
        if "x" in in_order and "x" not in found:
            raise self.error(call, f"A column is missing here. Write {usage}.")
        return found

    def number(self, node: Node) -> float:
        text = self.literal(node) if not isinstance(node, Token) or is_bare(node) else ""
        if not NUMBER.fullmatch(text.removeprefix("-")):
            raise self.error(node, "A number must go here.")
        if not isfinite(float(text)):
            raise self.error(node, "This number is too large.")
        return float(text)

    def whole_number(self, node: Node, least: int = 1, most: int = MOST_DEGREE) -> int:
        text = str(node) if is_bare(node) else ""
        if not (re.fullmatch("[0-9]{1,18}", text) and least <= int(text) <= most):
            raise self.error(node, f"This must be a whole number from {least} to {most:,}.")
        return int(text)

    def literal(self, node: Node) -> str:
        """A level or a value as it was typed, with or without quotes."""
        if isinstance(node, Token):
            return unquoted(node)
        if node.data == "signed" and is_bare(node.children[1]):
            return "".join(map(str, node.children)).removeprefix("+")
        raise self.error(node, "A single value must go here. Put text in quotes.")

    def listed(self, node: Node) -> list[Node]:
        """`[a, b]`, `(a, b)`, `c(a, b)`, or one item alone."""
        if isinstance(node, Tree) and (node.data in ("list", "group") or function_of(node) == "c"):
            return items(node) or [node]
        return [node]

    def powers(self, call: Node) -> tuple[Node, Powers]:
        usage = "poly(x, 3) for the raw powers x, x^2 and x^3"
        given = self.arguments(call, usage, ("x", "degree"), ("raw",))
        if "degree" not in given or not _switch(given.get("raw", "true")):
            raise self.error(call, f"Write {usage}.")
        return given["x"], Powers(self.whole_number(given["degree"]))

    def standard(self, call: Node, function: Literal["center", "scale"]) -> tuple[Node, Standard]:
        """As in R, each setting is a number, or true to learn it, or false to go without."""
        names = ("x", "center", "scale")[: 2 + (function == "scale")]
        given = self.arguments(call, f"{function}(x)", names)

        def setting(name: str, without: float) -> float | None:
            switch = _switch(given.get(name, "true"))
            return self.number(given[name]) if switch is None else None if switch else without

        if (spread := setting("scale", 1.0)) is not None and spread <= 0:
            raise self.error(given["scale"], "The scale must be above zero.")
        return given["x"], Standard(function, setting("center", 0.0), spread)

    def spline(self, call: Node, function: Literal["bs", "ns"]) -> tuple[Node, Spline]:
        usage = f"{function}(x, 4) or {function}(x, knots=[30, 50])"
        named = ("knots", "boundary", *["degree"] * (function == "bs"))
        given = self.arguments(call, usage, ("x", "df"), named)
        degree = self.whole_number(given["degree"]) if "degree" in given else 3
        knots, boundary = (
            tuple(sorted(map(self.number, self.listed(given[name])))) if name in given else None
            for name in ("knots", "boundary")
        )
        df = least = (degree if function == "bs" else 1) + len(knots or ())
        if "df" in given:
            df = self.whole_number(given["df"], 1 if knots else least, MOST_SPLINE_COLUMNS)
        if (knots and df != least) or df > MOST_SPLINE_COLUMNS:
            raise self.error(call, f"These knots make {least} columns. Write {usage}.")
        if boundary is not None and len(boundary) != 2:
            raise self.error(given["boundary"], "The boundary is two numbers, as in [18, 70].")
        try:
            ends = None if boundary is None else (boundary[0], boundary[1])
            return given["x"], Spline(function, df, degree, knots, ends)
        except ValueError:
            raise self.error(call, "The knots must differ, and lie inside the boundary.") from None


def _keyword(node: Node) -> tuple[str | None, Node]:
    match node:
        case Tree(data="comparison", children=[name, "=", value]) if is_bare(name):
            return _ALIASES.get(str(name), str(name)), value
    return None, node


def _switch(node: Node | str) -> bool | None:
    return _SWITCHES.get(node.lower()) if isinstance(node, str) else None
