"""Which rows of a table belong to a fit. It names rows, so it is never saved with a model."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.keys import keys_of
from leastwise.design.specify import column_name, listed
from leastwise.design.where import Where, where_from
from leastwise.errors import LeastwiseError
from leastwise.tables import Block, Column
from leastwise.tables.cells.usable import may_be_id
from leastwise.tables.formats.arrays import AnyTable

if TYPE_CHECKING:
    import polars as pl

#: A row as messages name it.
_LINE = re.compile(r"(?:line|row) ([0-9]{1,18})(?: of (.+))?")


@dataclass(frozen=True)
class Selection:
    """The rows that meet `where`, but `excluded`, given as ids or as `line 61`.

    If a group is named, only its rows.
    """

    id: str | None = None
    excluded: frozenset[str] = frozenset()
    group_column: Column | None = None
    group_key: str = ""
    where: Where | None = None

    @property
    def columns(self) -> list[Column]:
        """The typed columns that a block must have."""
        tested = self.where.columns if self.where and self.where.condition else ()
        return [*tested, *filter(None, [self.group_column])]

    @property
    def keep(self) -> list[str]:
        """The columns whose cells a block must keep."""
        return [self.id] if self.id is not None and self.excluded else []

    def wanted(self, block: Block, window: slice) -> tuple[Array, Counter[str]]:
        """A mask of the window's rows, and how many each exclusion removed."""
        wanted = np.ones(len(range(block.height)[window]), bool)
        removed: Counter[str] = Counter()
        if self.excluded:
            lines = block.lines(np.arange(block.height)[window])
            numbered = (found for found in map(_LINE.fullmatch, self.excluded) if found)
            for found in numbered:
                if found[2] in (None, block.origin.file):
                    wanted &= (others := lines != int(found[1]))
                    removed[found[0]] += int(np.count_nonzero(~others))
            if self.id is not None:
                ids = _ids(block.cells[self.id][window])
                wanted &= ~(named := ids.is_in(list(self.excluded))).to_numpy()
                removed.update(ids.filter(named).to_list())
        if self.group_column is not None:
            wanted &= self._in_group(block, self.group_column)[window]
        return wanted, +removed

    def _in_group(self, block: Block, column: Column) -> Array:
        levels = block.levels.get(column.name)
        inside: Array = levels.codes >= 0 if levels else np.isfinite(block.numbers[column.name])
        codes, labels = keys_of(block, column, np.flatnonzero(inside))
        inside[inside] = np.array([label == self.group_key for label in labels], bool)[codes]
        return inside


EVERYTHING = Selection()


def id_column(table: AnyTable, given: str | None) -> str | None:
    """The column that names rows: the one given, or else the first that looks like an id."""
    if given is not None:
        return table.resolve(column_name("id", given))
    names = (name for name in table.names if may_be_id(name) and table.names.count(name) == 1)
    return next((name for name in names if table.unusable(name) == "an id"), None)


def excluding(table: AnyTable, id: str | None, rows: object, where: str | None = None) -> Selection:
    """With no id column, a bare number is a line; with one, it can only be an id."""
    # Ids with a gap among them are floats in pandas, and 500.0 is still id 500.
    names = [r.strip() if isinstance(r, str) else str(r).removesuffix(".0") for r in listed(rows)]
    if id is not None or not all(map(_LINE.fullmatch, names)):
        id = id_column(table, id)
    if id is None:
        names = [f"line {name}" if name.isdecimal() else name for name in names]
    if len(table.paths) > 1 and any(
        found and not found[2] for found in map(_LINE.fullmatch, names)
    ):
        raise LeastwiseError(
            f'Several files have that line. Say which, as in "line 5 of {table.paths[0].name}".'
        )
    return Selection(id, frozenset(names), where=where_from(table, where))


def row_names(block: Block, positions: Array, id: str | None) -> list[str]:
    """What a user calls these rows: their ids, from the block's kept cells, or their lines."""
    if id is None:
        return [str(line) for line in block.lines(positions).tolist()]
    return _ids(block.cells[id].gather(positions)).to_list()


def _ids(cells: pl.Series) -> pl.Series:
    text = cells.cast(str).str.strip_chars().fill_null("")
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text
