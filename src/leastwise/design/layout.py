"""The numeric columns that a design's moments need, and the one place where they are computed."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Collection, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import DD, Array
from leastwise.core.gram import FLOAT32_ROUNDING, ROUNDING
from leastwise.core.moments import Part
from leastwise.design.bases import Powers
from leastwise.design.evaluation import Inputs, rounded
from leastwise.design.expressions import Expression, Variable, numeric_variables, power_name

#: An expression to a power.
Piece = tuple[Expression, int]
#: A product of pieces; the empty one is the column of ones.
Monomial = frozenset[Piece]
#: A term, factor by factor: the name of a category that has indicators, or its numeric columns.
Spread = Sequence[str | Sequence[Piece]]


class Slot(NamedTuple):
    """A numeric column of a term: each factor's piece, from 1, and where its moments are."""

    powers: tuple[int, ...]
    part: int
    column: int


class Layout:
    """The numeric columns to compute for a design, and the parts to accumulate.

    The numeric columns are the ones, the terms' monomials, any column that is used only inside
    those or in an offset (so that its range and mean are known), and last the target, less any
    offset. The rows in each of `counted`'s combinations of levels are counted, used or not.
    """

    def __init__(
        self,
        terms: Sequence[Spread],
        target: Expression,
        offset: Expression | None,
        counted: Sequence[tuple[str, ...]],
        narrow: Collection[str],
    ) -> None:
        index: dict[Monomial, int] = {frozenset(): 0}
        part_columns: dict[tuple[str, ...], list[int]] = {(): []}
        self.slots = [_slots(term, index, part_columns) for term in terms]
        for names in counted:
            part_columns.setdefault(names, [0])
        inside = [name for monomial in index for name in sorted(_read_by(monomial))]
        #: The numeric column that holds each predictor as it was read.
        self.raw = {
            name: index.setdefault(frozenset([(Variable(name), 1)]), len(index))
            for name in inside + numeric_variables(offset)
        }
        monomials = [*index, frozenset([(target, 1)])]
        self.monomials = [sorted(monomial, key=repr) for monomial in monomials]
        part_columns[()] = list(range(len(monomials)))
        self.parts = tuple(Part(names, tuple(used) or (0,)) for names, used in part_columns.items())
        is_narrow = [bool(narrow and _read_by(each).intersection(narrow)) for each in monomials]
        self.rounding: Array = np.where(is_narrow, FLOAT32_ROUNDING, ROUNDING)
        #: Whether every column is used just as it was read.
        self.plain = len(self.parts) == 1 and len(self.raw) == len(monomials) - 2
        self.plain &= isinstance(target, Variable)
        #: Whether a numeric column is worked out, and so may have no value, or is only read.
        self.computed = [index > 0 and _as_read(one) is None for index, one in enumerate(monomials)]
        pieces = sorted((piece for one in monomials for piece in one), key=operator.itemgetter(1))
        self._powers = {expression: Powers(highest) for expression, highest in pieces}

    def name(self, index: int) -> str:
        """A numeric column's name."""
        return ":".join(power_name(*power) for power in self.monomials[index]) or "Intercept"

    def columns(self, inputs: Inputs, target: bool, precise: bool = False) -> Columns:
        """The numeric columns of some rows. Where one has no value, it is NaN or infinite."""
        panels, residues = [], {}
        for index, monomial in enumerate(self.monomials[1 : None if target else -1], 1):
            if (name := _as_read(monomial)) is not None:
                panels.append(inputs.number(name))
                continue
            with np.errstate(all="ignore"):
                pieces = (inputs.through(self._powers[x], x, precise)[n - 1] for x, n in monomial)
                values = reduce(operator.mul, pieces)
            panels.append(rounded(values))
            if isinstance(values, DD) and values.lo.any():
                residues[index] = values.lo
        return Columns(panels, inputs.height, residues)


def _slots(
    term: Spread, index: dict[Monomial, int], part_columns: dict[tuple[str, ...], list[int]]
) -> list[Slot]:
    names = tuple(sorted(factor for factor in term if isinstance(factor, str)))
    used = part_columns.setdefault(names, [])
    part, slots = list(part_columns).index(names), []
    sizes = [1 if isinstance(factor, str) else len(factor) for factor in reversed(term)]
    for backwards in product(*(range(1, 1 + size) for size in sizes)):
        powers, exponents = backwards[::-1], Counter[Expression]()
        for factor, number in zip(term, powers, strict=True):
            if not isinstance(factor, str):
                expression, power = factor[number - 1]
                exponents[expression] += power
        column = index.setdefault(frozenset(exponents.items()), len(index))
        if names and column not in used:
            used.append(column)
        slots.append(Slot(powers, part, used.index(column) if names else column))
    return slots


def _read_by(monomial: Monomial) -> set[str]:
    return set(numeric_variables(tuple(monomial)))


def _as_read(monomial: Collection[Piece]) -> str | None:
    (expression, power), *others = monomial
    is_bare = power == 1 and not others
    return expression.column if is_bare and isinstance(expression, Variable) else None
