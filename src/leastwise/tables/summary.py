"""A first look at a table: its size, its first rows, and what each column holds."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.spec.reading import DEFAULTS, ReadOptions
from leastwise.tables.block import Block, CleaningLog
from leastwise.tables.cells.conversion import spelt
from leastwise.tables.cells.faults import started_again
from leastwise.tables.column import Column, Kind
from leastwise.tables.table import Table, open_table
from leastwise.wording import counted

if TYPE_CHECKING:
    import polars as pl

_MOST_LEVELS = 10_000


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    missing: int
    range: str
    #: Why the column is not taken by default, or why it cannot be read.
    remark: str | None
    #: Why it cannot be read, with the options that would mend that.
    fault: Problem | None = None


@dataclass(frozen=True)
class Preview:
    rows: int
    head: pl.DataFrame
    notes: tuple[Problem, ...]
    columns: tuple[ColumnSummary, ...]


@dataclass
class _Tally:
    column: Column
    fault: Problem | None = None
    missing: int = 0
    low: float = math.inf
    high: float = -math.inf
    keys: set[str] = field(default_factory=set)

    def add(self, block: Block) -> None:
        if levels := block.levels.get(self.column.name):
            self.missing += int(np.count_nonzero(levels.codes < 0))
            self.keys.update(levels.keys if len(self.keys) <= _MOST_LEVELS else ())
            return
        values = block.numbers[self.column.name]
        known = values[values == values]
        self.missing += len(values) - len(known)
        if len(known):
            self.low = min(self.low, float(known.min()))
            self.high = max(self.high, float(known.max()))

    def range(self) -> str:
        if len(self.keys) > _MOST_LEVELS:
            return f"over {_MOST_LEVELS:,} levels"
        if self.keys:
            return counted(len(self.keys), "level")
        if self.low > self.high:
            return ""
        return f"{self.column.show(self.low)} to {self.column.show(self.high)}"


def preview(data: object, rows: int = 5, options: ReadOptions = DEFAULTS) -> Preview:
    """Read the whole table in flat memory. A column that cannot be read says why."""
    if rows < 0:
        raise LeastwiseError(Option("rows"), f" is a count, 0 or more, not {rows}.")
    table = open_table(data, options)
    tallies = {name: _start(table, name) for name in table.names}
    while True:
        try:
            count, cleaning, head = started_again(lambda: _read(table, tallies, rows))
            sound = {name: tally for name, tally in tallies.items() if not tally.fault}
            extremes = {name: (tally.low, tally.high) for name, tally in sound.items()}
            notes = table.notes(cleaning, [tally.column for tally in sound.values()], extremes)
            break
        except LeastwiseError as error:
            # Start again without the column at fault.
            name = error.problem.column
            if name not in tallies or tallies[name].fault or not table.rereadable:
                raise
            tallies[name].fault = error.problem
    columns = tuple(_summary(table, tally) for tally in tallies.values())
    return Preview(count, head, tuple(notes), columns)


def _start(table: Table, name: str) -> _Tally:
    try:
        return _Tally(table.column(name))
    except LeastwiseError as error:
        return _Tally(Column(name, "text"), error.problem)


def _read(
    table: Table, tallies: dict[str, _Tally], rows: int
) -> tuple[int, CleaningLog, pl.DataFrame]:
    import polars as pl

    tallies.update({name: _Tally(each.column, each.fault) for name, each in tallies.items()})
    sound = [tally for tally in tallies.values() if not tally.fault]
    keep = [name for name in tallies if table.names.count(name) == 1]
    count, cleaning = 0, CleaningLog()
    head: dict[str, list[str]] = {name: [] for name in keep}
    for block in table.blocks([tally.column for tally in sound], keep=keep):
        for series in block.cells.head(rows - count) if count < rows else ():
            head[series.name] += [
                str(cell) if series.dtype.is_nested() else spelt(cell) for cell in series.to_list()
            ]
        for tally in sound:
            tally.add(block)
        few = {name for name in block.levels if len(tallies[name].keys) <= _MOST_LEVELS}
        cleaning += CleaningLog(
            block.cleaning.events, {name: block.cleaning.seen[name] for name in few}
        )
        count += block.height
    return count, cleaning, pl.DataFrame(head, schema=dict.fromkeys(keep, pl.String))


def _summary(table: Table, tally: _Tally) -> ColumnSummary:
    name = tally.column.name
    fault = tally.fault
    remark = fault.message if fault else table.unusable(name)
    if not remark and tally.column.kind == "text":
        try:
            table.require_plain_levels(name)
        except LeastwiseError as error:
            fault, remark = error.problem, str(error)
    return ColumnSummary(name, tally.column.kind, tally.missing, tally.range(), remark, fault)
