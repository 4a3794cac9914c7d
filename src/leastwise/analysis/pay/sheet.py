"""The columns that a review needs, held in memory: medians and lists of people need every row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from leastwise.core.dd import Array
from leastwise.design.keys import keys_of
from leastwise.design.selection import Selection, row_names
from leastwise.engines.dataset import Dataset, Request
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.tables import Block, CleaningLog, Column
from leastwise.wording import counted, listing

MOST_PEOPLE = 1_000_000


class Categories(NamedTuple):
    """`labels[codes[i]]` is the group of row i, and code −1 is a blank."""

    codes: Array
    labels: list[str]

    @property
    def sizes(self) -> Array:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))

    def among(self, labels: Sequence[str]) -> Array:
        return np.isin(self.codes, [self.labels.index(label) for label in labels])

    def spelt(self) -> pl.Series:
        return pl.Series([*self.labels, None], dtype=pl.String)[self.codes % (len(self.labels) + 1)]


@dataclass(frozen=True, eq=False)
class SheetColumn:
    """One column. Text has `labels`, and its `values` are their places. A blank is NaN."""

    column: Column
    values: Array
    labels: list[str] | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def known(self) -> Array:
        known: Array = ~np.isnan(self.values)
        return known

    @property
    def varies(self) -> bool:
        return bool(self.known.any() and np.ptp(self.values[self.known]))

    @cached_property
    def groups(self) -> Categories:
        codes = np.full(len(self.values), -1)
        if self.labels is not None:
            codes[self.known] = self.values[self.known]
            return Categories(codes, self.labels)
        block = Block(0, len(codes), {self.name: self.values}, {})
        keys = keys_of(block, self.column, np.flatnonzero(self.known))
        codes[self.known] = keys.codes
        return Categories(codes, list(keys.labels))

    def series(self) -> pl.Series:
        """With its own type, for a frame."""
        if self.labels is not None:
            return self.groups.spelt().alias(self.name)
        numbers = pl.Series(self.name, self.values, nan_to_null=True)
        if self.column.kind != "date":
            return numbers
        return numbers.floor().cast(pl.Int32).cast(pl.Date)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The chosen rows. `ids` are an id column's cells, or else lines; `cells` are their names."""

    fields: dict[str, SheetColumn]
    ids: list[str]
    cells: pl.DataFrame
    rows_read: int
    notes: list[Problem]


class _Piece(NamedTuple):
    numbers: dict[str, Array]
    keys: dict[str, pl.Series]
    ids: list[str]
    cells: pl.DataFrame
    cleaning: CleaningLog
    excluded: Counter[str]
    rows_read: int


def read_sheet(
    dataset: Dataset, columns: Sequence[Column], selection: Selection, names: Sequence[str]
) -> Sheet:
    """One pass. The cells of the columns `names` are kept as they are."""
    needed = {column.name: column for column in [*selection.columns, *columns]}
    keep = list(dict.fromkeys([*filter(None, [selection.id]), *names]))
    step = partial(_piece, columns, selection, names, len(dataset.table.paths) > 1)
    pieces, count = [], 0
    for piece in dataset.map(Request(list(needed.values()), keep), step):
        pieces.append(piece)
        if (count := count + len(piece.ids)) > MOST_PEOPLE:
            raise LeastwiseError(
                f"A review lists each person, and takes up to {MOST_PEOPLE:,} rows. "
                "Choose fewer with ",
                Option("where"),
                ".",
                code="too_many_people",
            )
    cleaning = sum((piece.cleaning for piece in pieces), CleaningLog())
    _need_excluded(selection, sum((piece.excluded for piece in pieces), Counter[str]()))
    where = selection.where
    notes = [
        *dataset.table.notes(cleaning, columns),
        *(where.absent_levels(cleaning) if where else ()),
    ]
    rows_read = sum(piece.rows_read for piece in pieces)
    if not count:
        chosen = f": none of the {counted(rows_read, 'row')} was chosen" * bool(rows_read)
        raise LeastwiseError(f"There is nobody to review{chosen}.", code="no_rows")
    return Sheet(
        {column.name: _joined(column, pieces, cleaning) for column in columns},
        [id for piece in pieces for id in piece.ids],
        pl.concat([piece.cells for piece in pieces]),
        rows_read,
        notes,
    )


def _piece(
    columns: Sequence[Column],
    selection: Selection,
    names: Sequence[str],
    several_files: bool,
    block: Block,
) -> _Piece:
    wanted, excluded = selection.wanted(block, slice(None))
    if selection.where is not None:
        wanted &= selection.where.truth(block, slice(None)) == 1
    rows = np.flatnonzero(wanted)
    numbers, keys = {}, {}
    for name in (column.name for column in columns):
        if (levels := block.levels.get(name)) is not None:
            keys[name] = Categories(levels.codes[rows], list(levels.keys)).spelt()
            continue
        numbers[name] = block.numbers[name][rows].astype(np.float64)
        if (infinite := rows[np.isinf(numbers[name])]).size:
            message = f"{name} is infinite on {block.where(infinite)}. Fix or remove those values."
            raise LeastwiseError(message, code="infinite", column=name)
    ids = row_names(block, rows, selection.id)
    if selection.id is None or not all(ids):
        file = f" of {block.origin.file}" * several_files
        lines = [f"{block.origin.noun} {line}{file}" for line in block.lines(rows).tolist()]
        is_enough = selection.id is not None or not several_files
        ids = [id if id and is_enough else line for id, line in zip(ids, lines, strict=True)]
    cells = pl.DataFrame([block.cells[name].gather(rows).cast(pl.String) for name in names])
    return _Piece(numbers, keys, ids, cells, block.cleaning, excluded, block.height)


def _joined(column: Column, pieces: Sequence[_Piece], cleaning: CleaningLog) -> SheetColumn:
    name = column.name
    if name not in pieces[0].keys:
        return SheetColumn(column, np.concatenate([piece.numbers[name] for piece in pieces]))
    keys, spellings = pl.concat([piece.keys[name] for piece in pieces]), cleaning.spellings(name)
    places = (keys.rank("dense").cast(pl.Float64) - 1).to_numpy()
    return SheetColumn(
        column, places, [spellings.get(k, k) for k in keys.drop_nulls().unique().sort()]
    )


def _need_excluded(selection: Selection, found: Counter[str]) -> None:
    if absent := sorted(selection.excluded - set(found)):
        problem = f"has {selection.id}" if selection.id else "is"
        raise LeastwiseError(
            f"No row {problem} {listing(absent)}, so it cannot be excluded. Check ",
            Option("exclude"),
            ".",
        )
