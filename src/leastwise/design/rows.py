"""From a typed block to the numeric columns and keys of its complete rows."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import compress

import numpy as np

from leastwise.core.columns import Columns
from leastwise.core.dd import Array
from leastwise.core.moments import Keys
from leastwise.design.evaluation import Inputs
from leastwise.design.expressions import Expression, describe
from leastwise.design.inputs import Used, design_inputs, level_keys, raw_inputs
from leastwise.design.keys import keys_of, subset
from leastwise.design.selection import EVERYTHING, Selection
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError
from leastwise.tables import Block, Column
from leastwise.tables.formats.arrays import ArrayBlock


@dataclass(frozen=True)
class DroppedRows:
    """Rows that were left out. `missing` counts by column, so one row may count twice there.

    `unmatched` did not meet the condition, `undecided` of them for a blank. `filled` counts the
    blanks that were imputed, in rows that were kept.
    """

    incomplete: int = 0
    weightless: int = 0
    missing: Counter[str] = field(default_factory=Counter)
    excluded: Counter[str] = field(default_factory=Counter)
    unmatched: int = 0
    undecided: int = 0
    filled: Counter[str] = field(default_factory=Counter)
    #: When fitting by group, each group's rows that had a blank or no weight.
    of_group: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: DroppedRows) -> DroppedRows:
        return DroppedRows(*map(operator.add, vars(self).values(), vars(other).values()))


NONE_DROPPED = DroppedRows()


@dataclass(frozen=True)
class Rows:
    """The usable rows of a block; `used` gives their positions in it."""

    block: Block
    used: slice | Array
    columns: Columns
    factors: Mapping[str, Keys]
    weights: Array | None
    #: The keys of the absorbed and cluster columns, and of the column that groups fits.
    labels: Mapping[str, Keys]
    dropped: DroppedRows
    #: The last column is the target less this, and so is an estimate from the other columns.
    offset: Array | float = 0.0
    #: Absorbed levels, kept once they are looked up.
    found: dict[str, list[Array]] = field(default_factory=dict, init=False)

    def with_offset(self, values: Array, run: slice = slice(None)) -> Array:
        """From the scale of the last column to the target's, for a run of these rows."""
        return values + self.offset[run] if isinstance(self.offset, np.ndarray) else values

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
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        columns = self.columns.take(rows)
        return Rows(self.block, positions, columns, factors, weights, labels, DroppedRows(), offset)


@dataclass(frozen=True)
class Encoder:
    """Reads blocks for a design. Without `fitting`, only the predictors are read."""

    design: Design
    fitting: bool = True
    precise: bool = False
    selection: Selection = EVERYTHING
    by: Column | None = None
    #: Whether a term with no value, such as the log of zero, is left for the caller to find.
    lenient: bool = False

    @cached_property
    def columns(self) -> list[Column]:
        """The columns that a block must have."""
        return list(
            {column.name: column for column in [*self.selection.columns, *self._own]}.values()
        )

    @cached_property
    def _own(self) -> list[Column]:
        """Those in which a row needs a value."""
        design = self.design
        names = design.column if self.fitting else [*design.predictors, *design.absorbed]
        own = [*filter(None, [self.by]), *(design.column[name] for name in names)]
        return list({column.name: column for column in own}.values())

    @cached_property
    def _filled(self) -> set[str]:
        if (fills := self.design.imputation) is None:
            return set()
        return set(fills.columns).difference(() if self.fitting else fills.never_blank)

    @cached_property
    def _labelled(self) -> list[str]:
        return [*self.design.absorbed, *(self.design.clusters if self.fitting else ())]

    @cached_property
    def plain(self) -> bool:
        """Whether the columns can go to a kernel just as they were read."""
        numeric = all(column.kind in ("number", "date") for column in self.columns)
        keyed = self.design.clusters or self.design.absorbed or self.by
        return self.design.layout.plain and numeric and not keyed and self.selection == EVERYTHING

    def unchecked(self, block: Block) -> Rows | None:
        """Every row, with no look at the values, if `plain`: a bad one shows in the result."""
        if not self.plain:
            return None
        used = slice(None)
        columns = self._columns(block, used, raw_inputs(block, used, ()))
        return Rows(block, used, columns, {}, self._weights(block, used), {}, NONE_DROPPED)

    def __call__(self, block: Block, window: slice = slice(None)) -> Rows:
        design = self.design
        assert not design.has_to_learn
        used, dropped = self.usable(block, window)
        inputs = design_inputs(design, block, used, self.fitting)
        factors = {name: inputs.keys(name) for name in design.factors}
        labels = {name: level_keys(design, block, used, name) for name in self._labelled}
        if self.by is not None:
            labels[self.by.name] = keys_of(block, self.by, used)
        offset: Array | float = 0.0
        if design.offset is not None:
            offset = inputs.values(design.offset)
            if not self.lenient:
                need_defined(offset, describe(design.offset), (design.offset,), inputs, block, used)
        columns, weights = self._columns(block, used, inputs), self._weights(block, used)
        return Rows(block, used, columns, factors, weights, labels, dropped, offset)

    def _weights(self, block: Block, used: Used) -> Array | None:
        if not self.fitting or self.design.weights is None:
            return None
        return np.ascontiguousarray(block.numbers[self.design.weights][used], dtype=np.float64)

    def _columns(self, block: Block, used: Used, inputs: Inputs) -> Columns:
        layout = self.design.layout
        if isinstance(block, ArrayBlock) and self._is_the_matrix(block):
            arrays = [block.matrix, *block.vectors[: self.fitting]]
            return Columns([array[used] for array in arrays], inputs.height)
        columns = layout.columns(inputs, self.fitting, self.precise)
        for index in compress(range(columns.width), () if self.lenient else layout.computed):
            pieces = tuple(expression for expression, _ in layout.monomials[index])
            need_defined(columns.panels[index - 1], layout.name(index), pieces, inputs, block, used)
        return columns

    def _is_the_matrix(self, block: ArrayBlock) -> bool:
        design = self.design
        return (
            design.layout.plain and design.predictors == list(block.numbers)[: len(block.matrix.T)]
        )

    def usable(self, block: Block, window: slice = slice(None)) -> tuple[Used, DroppedRows]:
        """The positions of the rows to use, and the count of the others."""
        start, stop, _ = window.indices(block.height)
        wanted, dropped = self._selected(block, window)
        gaps = {} if _is_finite_matrix(block, window) else self._gaps(block, window, wanted)
        filled = {name: gaps.pop(name) for name in self._filled & gaps.keys()}
        usable = complete = reduce(operator.and_, [~gap for gap in gaps.values()], wanted)
        if self.fitting and (name := self.design.weights) is not None:
            weights = block.numbers[name][window]
            if (negative := np.flatnonzero(complete & (weights < 0))).size:
                raise LeastwiseError(
                    f"{name} is negative on {block.where(negative + start)}. "
                    "A weight must be zero or more."
                )
            usable = complete & (weights > 0)
        dropped = replace(
            dropped,
            incomplete=_count(wanted) - _count(complete),
            weightless=_count(complete) - _count(usable),
            missing=+Counter({name: _count(gap) for name, gap in gaps.items()}),
            filled=+Counter({name: _count(gap & usable) for name, gap in filled.items()}),
        )
        if self.by is not None and (dropped.incomplete or dropped.weightless):
            lost = wanted & ~usable & ~gaps.get(self.by.name, np.False_)
            keys = keys_of(block, self.by, np.flatnonzero(lost) + start)
            counts = np.bincount(keys.codes).tolist()
            dropped = replace(
                dropped, of_group=Counter(dict(zip(keys.labels, counts, strict=True)))
            )
        is_every_row = _count(usable) == stop - start
        return (window if is_every_row else np.flatnonzero(usable) + start), dropped

    def _selected(self, block: Block, window: slice) -> tuple[Array, DroppedRows]:
        wanted, excluded = self.selection.wanted(block, window)
        if (where := self.selection.where) is None or where.condition is None:
            return wanted, DroppedRows(excluded=excluded)
        truth = where.truth(block, window)
        meets, undecided = wanted & (truth == 1), _count(wanted & np.isnan(truth))
        unmatched = _count(wanted) - _count(meets)
        return meets, DroppedRows(excluded=excluded, unmatched=unmatched, undecided=undecided)

    def _gaps(self, block: Block, window: slice, wanted: Array) -> dict[str, Array]:
        """Where each column that has any gap is missing. Infinity is an error."""
        gaps = {}
        for name in (column.name for column in self._own):
            if name in block.levels:
                if (codes := block.levels[name].codes[window]).min(initial=0) < 0:
                    gaps[name] = wanted & (codes < 0)
            elif not np.isfinite(values := block.numbers[name][window]).all():
                _refuse_bad_numbers(block, name, values, wanted, window.start or 0)
                gaps[name] = wanted & np.isnan(values)
        return gaps


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))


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


def need_defined(
    values: Array,
    name: str,
    pieces: tuple[Expression, ...],
    inputs: Inputs,
    block: Block,
    used: Used,
) -> None:
    """Refuse rows on which `values`, which were computed from `pieces`, are not finite."""
    if np.isfinite(values).all():
        return
    bad = np.flatnonzero(~np.isfinite(values))
    cause = inputs.why_undefined(pieces, int(bad[0]))
    raise LeastwiseError(
        f"{name} has no value on {block.where(np.arange(block.height)[used][bad])}: that is "
        f"{cause}. Fix or remove those rows, or change the formula.",
        code="undefined",
        column=name,
        value=cause,
    )
