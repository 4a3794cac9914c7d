"""Beside each row of a list of cases: why it has no estimate, or why to be wary of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from leastwise.core.dd import Array
from leastwise.design.coding import Coding
from leastwise.design.levels import likely_meant
from leastwise.design.rows import Rows
from leastwise.tables import Block, Column
from leastwise.tables.column import Forgiving
from leastwise.wording import counted

if TYPE_CHECKING:
    import polars as pl

BELOW_ZERO = "The estimate is below zero, which no fitted value was: the model does not suit it."


def rests_on(like_rows: int) -> str:
    if not like_rows:
        return "No fitted row is like this case."
    return f"This rests on only {counted(like_rows, 'like row')}."


class RowNotes:
    """At most one note for each row of a block: the first that it is given."""

    def __init__(self, block: Block) -> None:
        self._block, self._codes = block, np.zeros(block.height, np.int64)
        self._texts: list[str | None] = [None]
        if block.unread:
            unread = np.flatnonzero(~_are_read(block, np.arange(block.height)))
            reasons = [block.unread[line] for line in block.lines(unread).tolist()]
            self.add_each(unread, np.arange(len(unread)), reasons)

    def add(self, positions: Array, text: str) -> None:
        self.add_each(positions, np.zeros(len(positions), np.int64), [text])

    def add_each(self, positions: Array, codes: Array, texts: Iterable[str]) -> None:
        """The row at `positions[i]` gets `texts[codes[i]]`."""
        free = self._codes[positions] == 0
        self._codes[positions[free]] = len(self._texts) + codes[free]
        self._texts += texts

    def add_blanks(self, rows: Rows, columns: Iterable[Column]) -> None:
        block, unused = self._block, np.ones(self._block.height, bool)
        unused[rows.used] = False
        for name in (column.name for column in columns if column.name in rows.dropped.missing):
            levels = block.levels.get(name)
            blank = np.isnan(block.numbers[name]) if levels is None else levels.codes < 0
            self.add(np.flatnonzero(blank & unused), f"{name} is blank.")

    def series(self) -> pl.Series:
        import polars as pl

        return pl.Series("note", self._texts, pl.String).gather(self._codes)


def forgiving(columns: Iterable[Column]) -> list[Column]:
    """For a list with notes, where stray text costs only its own row."""
    return [Forgiving(**msgspec.structs.asdict(column)) for column in columns]


def _are_read(block: Block, positions: Array) -> Array:
    return np.isin(block.lines(positions), list(block.unread), invert=True)


def with_cells_read(rows: Rows) -> Rows:
    """Without the rows that have stray text, which is no blank, and so is never filled in."""
    if not rows.block.unread:
        return rows
    return rows.take(np.flatnonzero(_are_read(rows.block, rows.positions)))


def no_level(name: str, typed: str, labels: list[str]) -> str:
    meant = likely_meant(typed, labels)
    return f'No fitted row has {name} "{typed[:80]}".' + f' The nearest is "{meant}".' * bool(meant)


def with_known_levels(coding: Coding, rows: Rows, notes: RowNotes | None) -> Rows:
    """Without the rows that have a level which the fit never saw."""
    absorbed = {f.column.name: f for f in coding.effects.factors} if coding.effects else {}
    for name in [*absorbed, *rows.factors]:
        if name in absorbed:
            keys = rows.labels[name]
            unseen = absorbed[name].places(keys.labels) < 0
        else:
            keys = rows.factors[name]
            unseen = np.array([coding.level_index(name, key) is None for key in keys.labels], bool)
        if not unseen.any():
            continue
        lost = unseen[keys.codes]
        if notes is not None:
            labels = [level.label for level in coding.levels.get(name, ())]
            spelt = rows.block.cleaning.spellings(name)
            typed = [str(spelt.get(key, key)) for key in np.array(keys.labels, object)[unseen]]
            texts = [no_level(name, each, labels) for each in typed]
            notes.add_each(rows.positions[lost], (np.cumsum(unseen) - 1)[keys.codes[lost]], texts)
        rows = rows.take(np.flatnonzero(~lost))
    return rows


def with_defined_terms(coding: Coding, rows: Rows, notes: RowNotes | None) -> Rows:
    """Without the rows on which a term has no value, as the log of zero has none."""
    layout, defined = coding.design.layout, np.ones(rows.columns.height, bool)
    computed = [at for at in range(1, rows.columns.width) if layout.computed[at]]
    terms = [(layout.name(at), rows.columns.column(at)) for at in computed]
    for name, values in [*terms, ("The offset", np.broadcast_to(rows.offset, len(defined)))]:
        if not (finite := np.isfinite(values)).all():
            defined &= finite
            if notes is not None:
                notes.add(rows.positions[~finite], f"{name} has no value here.")
    return rows if defined.all() else rows.take(np.flatnonzero(defined))
