"""From a typed block to the numeric columns and keys of its complete rows."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import DD, Array
from leastwise.core.moments import Keys
from leastwise.design.expressions import Call, Expression, Variable, evaluate, rounded
from leastwise.design.keys import keys_of, subset
from leastwise.design.selection import EVERYTHING, Selection
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError
from leastwise.tables import Block, Column
from leastwise.tables.formats.arrays import ArrayBlock


@dataclass(frozen=True)
class DroppedRows:
    """Rows that were left out. `missing` counts by column, so one row may count twice there."""

    incomplete: int = 0
    weightless: int = 0
    missing: Counter[str] = field(default_factory=Counter)
    excluded: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: DroppedRows) -> DroppedRows:
        return DroppedRows(
            self.incomplete + other.incomplete,
            self.weightless + other.weightless,
            self.missing + other.missing,
            self.excluded + other.excluded,
        )


@dataclass(frozen=True)
class Rows:
    """The usable rows of a block; `used` gives their positions in it."""

    block: Block
    used: slice | Array
    columns: Columns
    factors: Mapping[str, Keys]
    weights: Array | None
    #: The keys of the cluster column and of the column that groups fits, if there are such.
    labels: Mapping[str, Keys]
    dropped: DroppedRows

    @property
    def positions(self) -> Array:
        used = self.used
        return np.arange(*used.indices(self.block.height)) if isinstance(used, slice) else used

    def take(self, rows: Array) -> Rows:
        """Some of these rows."""
        used = self.used
        positions = rows + (used.start or 0) if isinstance(used, slice) else used[rows]
        factors, labels = (
            {name: subset(keys, rows) for name, keys in each.items()}
            for each in (self.factors, self.labels)
        )
        weights = None if self.weights is None else self.weights[rows]
        return Rows(
            self.block, positions, self.columns.take(rows), factors, weights, labels, DroppedRows()
        )


@dataclass(frozen=True)
class Encoder:
    """Reads blocks for a design. Without `fitting`, only the predictors are read."""

    design: Design
    fitting: bool = True
    precise: bool = False
    selection: Selection = EVERYTHING
    by: Column | None = None

    @cached_property
    def columns(self) -> list[Column]:
        """The columns that a block must have."""
        design = self.design
        own = design.columns if self.fitting else [design.column[n] for n in design.predictors]
        extra = filter(None, [self.by, self.selection.group_column])
        return list({column.name: column for column in [*extra, *own]}.values())

    @cached_property
    def plain(self) -> bool:
        """Whether the columns can go to a kernel just as they were read."""
        numeric = all(column.kind in ("number", "date") for column in self.columns)
        keyed = self.design.cluster or self.by
        return self.design.layout.plain and numeric and not keyed and self.selection == EVERYTHING

    def unchecked(self, block: Block) -> Rows | None:
        """Every row, with no look at the values, if `plain`: a bad one shows in the result."""
        design = self.design
        if not self.plain:
            return None
        weights = None
        if self.fitting and design.weights is not None:
            weights = np.ascontiguousarray(block.numbers[design.weights], dtype=np.float64)
        columns = _NumericColumns(self, block, slice(None)).computed(block.height)
        return Rows(block, slice(None), columns, {}, weights, {}, DroppedRows())

    def __call__(self, block: Block, window: slice = slice(None)) -> Rows:
        design = self.design
        used, dropped = self._usable(block, window)
        height = len(range(block.height)[used]) if isinstance(used, slice) else len(used)
        weights = None
        if self.fitting and design.weights is not None:
            weights = np.ascontiguousarray(block.numbers[design.weights][used], dtype=np.float64)
        factors = {name: keys_of(block, design.column[name], used) for name in design.factors}
        labelled = [
            design.column[design.cluster] if self.fitting and design.cluster else None,
            self.by,
        ]
        labels = {column.name: keys_of(block, column, used) for column in labelled if column}
        columns = _NumericColumns(self, block, used).computed(height)
        return Rows(block, used, columns, factors, weights, labels, dropped)

    def _usable(self, block: Block, window: slice) -> tuple[slice | Array, DroppedRows]:
        start, stop, _ = window.indices(block.height)
        wanted, excluded = self.selection.wanted(block, window)
        gaps = {} if _is_finite_matrix(block, window) else self._gaps(block, window, wanted)
        complete = reduce(operator.and_, [~gap for gap in gaps.values()], wanted)
        incomplete = int(np.count_nonzero(wanted) - np.count_nonzero(complete))
        usable = complete
        if self.fitting and (name := self.design.weights) is not None:
            weights = block.numbers[name][window]
            if (negative := np.flatnonzero(complete & (weights < 0))).size:
                raise LeastwiseError(
                    f"{name} is negative on {block.where(negative + start)}. "
                    "A weight must be zero or more."
                )
            usable = complete & (weights > 0)
        count = int(np.count_nonzero(usable))
        missing = Counter({name: int(np.count_nonzero(gap)) for name, gap in gaps.items()})
        dropped = DroppedRows(
            incomplete, int(np.count_nonzero(complete)) - count, +missing, excluded
        )
        return (window if count == stop - start else np.flatnonzero(usable) + start), dropped

    def _gaps(self, block: Block, window: slice, wanted: Array) -> dict[str, Array]:
        """Where each column that has any gap is missing. Infinity is an error."""
        gaps = {}
        for name in (column.name for column in self.columns):
            if name in block.levels:
                if (codes := block.levels[name].codes[window]).min(initial=0) < 0:
                    gaps[name] = wanted & (codes < 0)
            elif not np.isfinite(values := block.numbers[name][window]).all():
                _refuse_bad_numbers(block, name, values, wanted, window.start or 0)
                gaps[name] = wanted & np.isnan(values)
        return gaps


def _is_finite_matrix(block: Block, window: slice) -> bool:
    """One look at a matrix is much quicker than one at each of its strided columns."""
    return isinstance(block, ArrayBlock) and all(
        np.isfinite(array[window]).all() for array in (block.matrix, *block.vectors)
    )


def _refuse_bad_numbers(block: Block, name: str, values: Array, wanted: Array, start: int) -> None:
    if (rows := np.flatnonzero(wanted & np.isinf(values))).size:
        raise LeastwiseError(
            f"{name} is infinite on {block.where(rows + start)}. Fix or remove those values.",
            code="infinite",
            column=name,
        )
    if isinstance(block, ArrayBlock):
        raise LeastwiseError(
            f"{name} is NaN on {block.where(np.flatnonzero(np.isnan(values)) + start)}. "
            "Arrays may have no gaps: remove such rows, or use lw.fit, which leaves them out."
        )


class _NumericColumns:
    """Computes the numeric columns for the rows in use."""

    def __init__(self, encoder: Encoder, block: Block, used: slice | Array) -> None:
        self.encoder, self.block, self.used = encoder, block, used
        self.powers: dict[tuple[Expression, int], Any] = {}

    def computed(self, height: int) -> Columns:
        layout, fitting = self.encoder.design.layout, self.encoder.fitting
        if isinstance(self.block, ArrayBlock) and self._is_the_matrix(self.block):
            arrays = [self.block.matrix, *self.block.vectors[:fitting]]
            return Columns([array[self.used] for array in arrays], height)
        panels, residues = [], {}
        for index in range(1, len(layout.monomials) - (not fitting)):
            (expression, power), *others = monomial = layout.monomials[index]
            if isinstance(expression, Variable) and power == 1 and not others:
                panels.append(self._read(expression.column))
                continue
            with np.errstate(all="ignore"):
                values = reduce(operator.mul, [self._power(*power) for power in monomial])
            self._check(rounded(values), layout.name(index), expression)
            panels.append(rounded(values))
            if isinstance(values, DD) and values.lo.any():
                residues[index] = values.lo
        return Columns(panels, height, residues)

    def _is_the_matrix(self, block: ArrayBlock) -> bool:
        design = self.encoder.design
        return (
            design.layout.plain and design.predictors == list(block.numbers)[: len(block.matrix.T)]
        )

    def _read(self, name: str) -> Array:
        if (truths := self.block.levels.get(name)) is None:
            return self.block.numbers[name][self.used]
        return np.array([key == "True" for key in truths.keys], np.float64)[truths.codes[self.used]]

    def _power(self, expression: Expression, power: int) -> Any:
        if (expression, power) not in self.powers:
            self.powers[expression, power] = (
                evaluate(expression, self._read, self.encoder.precise)
                if power == 1
                else self._power(expression, power - 1) * self._power(expression, 1)
            )
        return self.powers[expression, power]

    def _check(self, values: Array, name: str, expression: Expression) -> None:
        if not (bad := np.flatnonzero(~np.isfinite(values))).size:
            return
        function = expression.function if isinstance(expression, Call) else ""
        cause = "a division by zero, a root or log out of range, or an overflow"
        if function in ("log", "log2", "log10"):
            cause = "the log of zero or less"
        elif function == "sqrt":
            cause = "the square root of a negative number"
        where = self.block.where(np.arange(self.block.height)[self.used][bad])
        raise LeastwiseError(
            f"{name} has no value on {where}: that is {cause}. "
            "Fix or remove those rows, or change the formula.",
            code="undefined",
            column=name,
            value=cause,
        )
