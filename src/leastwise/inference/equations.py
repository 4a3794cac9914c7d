"""Linear equations in a fit's coefficients, read from text such as "2 * x - g[b] = 1"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.coding import Coding
from leastwise.design.levels import likely_meant
from leastwise.design.limits import MOST_NESTING
from leastwise.design.terms import term_name
from leastwise.errors import LeastwiseError
from leastwise.wording import listing

MOST_CHARACTERS = 10_000

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SYMBOL = re.compile(r"==|[-+*/()=,−]")
_QUOTED = re.compile(r"`((?:[^`]|``)*)`")
_WORD = re.compile(r"(?:\[[^\]]*\]?|\([^)]*\)?|[^-+*/=,()\[])+|.")
_EXAMPLE = 'Write it like "a = 0", "a = b" or "a + 2 * b = 1".'

#: A symbol, a number, or the positions of the coefficients that a name stands for.
_Token = str | float | list[int]


def equations(coding: Coding, text: object) -> Array:
    """A row for each: weights on the coefficients, and last the value that their sum should have.

    `a = b = 0` is two, and so is `a, b`. A term of several columns stands for each of them.
    """
    if not isinstance(text, str):
        raise LeastwiseError(f"A hypothesis is text, not {type(text).__name__}. {_EXAMPLE}")
    if len(text) > MOST_CHARACTERS:
        raise LeastwiseError(f"A hypothesis may have {MOST_CHARACTERS:,} characters. Split it.")
    with np.errstate(all="ignore"):
        rows = _Parser(coding, text).equations()
    if not np.isfinite(rows).all():
        raise LeastwiseError(f'"{text[:80]}" divides by zero or overflows. Check its numbers.')
    rows[:, -1] *= -1
    return rows


class _Parser:
    """Each side is rows of weights with a constant last: one row, but for a whole term."""

    def __init__(self, coding: Coding, text: str) -> None:
        self.text, self.size = text, len(coding.columns) + 1
        self.tokens = [*_tokens(coding, text), ""][::-1]

    def equations(self) -> Array:
        found = []
        while True:
            sides = [self._sum(0)]
            while self._take("="):
                sides.append(self._sum(0))
            found += [self._added(a, -b) for a, b in pairwise(sides)] or sides
            if self._take(""):
                return np.vstack(found)
            if not self._take(","):
                raise self._error("has two parts with no sign between them, or a stray bracket")

    def _take(self, *symbols: str) -> bool:
        if found := self.tokens[-1] in symbols:
            self.tokens.pop()
        return found

    def _sum(self, depth: int) -> Array:
        total = self._product(depth)
        while self.tokens[-1] in ("+", "-"):
            total = self._added(total, self._product(depth))
        return total

    def _added(self, a: Array, b: Array) -> Array:
        if len(a) > 1 < len(b):
            raise self._error("joins two terms of several columns each")
        total: Array = a + b
        return total

    def _product(self, depth: int) -> Array:
        value = self._atom(depth)
        while (symbol := self.tokens[-1]) in ("*", "/"):
            self.tokens.pop()
            other = self._atom(depth)
            if symbol == "*" and other[:, :-1].any():
                value, other = other, value
            if other[:, :-1].any():
                raise self._error("is not linear: it multiplies or divides by a coefficient")
            value = value * other[0, -1] if symbol == "*" else value / other[0, -1]
        return value

    def _atom(self, depth: int) -> Array:
        if depth > MOST_NESTING:
            raise self._error(f"is nested more than {MOST_NESTING} deep")
        match token := self.tokens.pop():
            case "+" | "-":
                return self._atom(depth + 1) * (-1 if token == "-" else 1)
            case "(":
                inner = self._sum(depth + 1)
                if not self._take(")"):
                    raise self._error("has a bracket that is not closed")
                return inner
            case float():
                return np.append(np.zeros(self.size - 1), token)[None]
            case list():
                rows = np.zeros((len(token), self.size))
                rows[np.arange(len(token)), token] = 1
                return rows
        raise self._error("lacks a term or a number")

    def _error(self, problem: str) -> LeastwiseError:
        return LeastwiseError(f'The hypothesis "{self.text[:80]}" {problem}. {_EXAMPLE}')


def _tokens(coding: Coding, text: str) -> Iterator[_Token]:
    """Names may hold any sign, so the longest that fits is taken. Spaces and case are optional."""
    terms = zip(coding.design.terms, coding.term_columns(), strict=True)
    names = {term_name(term): own for term, own in terms if own}
    names |= {name: [at] for at, name in enumerate(coding.names, coding.first)}
    rest = text.strip()
    while rest:
        if quoted := _QUOTED.match(rest):
            name, end = quoted[1].replace("``", "`"), quoted.end()
            if name not in names:
                raise _no_such_term(coding, name)
            yield names[name]
        else:
            sign = _NUMBER.match(rest) or _SYMBOL.match(rest)
            end, _, name = max(((*_match(name, rest), name) for name in names), default=(0, 0, ""))
            if sign and sign.end() >= end:
                spelt, end = sign[0].replace("==", "=").replace("−", "-"), sign.end()
                yield float(spelt) if sign.re is _NUMBER else spelt
            elif end:
                yield names[name]
            else:
                raise _no_such_term(coding, _WORD.findall(rest)[0].strip())
        rest = rest[end:].lstrip()


def _match(name: str, text: str) -> tuple[int, bool]:
    """How much of the start of the text spells the name, if it ends there; and whether exactly."""
    at = 0
    for letter in name.replace(" ", ""):
        while text[at : at + 1] == " ":
            at += 1
        if text[at : at + 1].casefold() != letter.casefold():
            return 0, False
        at += 1
    following = text[at:].lstrip()[:1]
    return (at, text[:at] == name) if following in "+-−*/)=," else (0, False)


def _no_such_term(coding: Coding, typed: str) -> LeastwiseError:
    advice = f"Its terms are {listing(coding.names, 12)}." if coding.names else "It has none."
    if (meant := likely_meant(typed, coding.names)) is not None:
        advice = f"The nearest is {meant}."
    for name in coding.contrasted:
        if typed == f"{name}[{coding.levels[name][coding.baselines[name]].label}]":
            advice = "That level is the baseline, so write 0 in its place."
    if {"<", ">"} & set(typed):
        advice = f"A hypothesis is an equation. {_EXAMPLE}"
    return LeastwiseError(
        f'The model has no term "{typed[:80]}". {advice}', code="no_such_term", value=typed[:80]
    )
