"""Which rows of a table belong to a fit. It names rows, so it is never saved with a model."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.keys import keys_of
from leastwise.tables import Block, Column


@dataclass(frozen=True)
class Selection:
    """All rows but `excluded` (ids, or lines with no `id`), and only one group if one is named."""

    id: str | None = None
    excluded: frozenset[str] = frozenset()
    group_column: Column | None = None
    group_key: str = ""

    @property
    def keep(self) -> list[str]:
        """The columns whose cells a block must keep."""
        return [self.id] if self.id is not None and self.excluded else []

    def wanted(self, block: Block, window: slice) -> tuple[Array, Counter[str]]:
        """A mask of the window's rows, and how many each exclusion removed."""
        wanted = np.ones(len(range(block.height)[window]), bool)
        removed: Counter[str] = Counter()
        if self.excluded:
            names = row_names(block, np.arange(block.height)[window], self.id)
            wanted = np.array([name not in self.excluded for name in names], bool)
            removed.update(names[row] for row in np.flatnonzero(~wanted))
        if self.group_column is not None:
            wanted &= self._in_group(block, self.group_column)[window]
        return wanted, removed

    def _in_group(self, block: Block, column: Column) -> Array:
        levels = block.levels.get(column.name)
        inside: Array = levels.codes >= 0 if levels else np.isfinite(block.numbers[column.name])
        codes, labels = keys_of(block, column, np.flatnonzero(inside))
        inside[inside] = np.array([label == self.group_key for label in labels], bool)[codes]
        return inside


EVERYTHING = Selection()


def row_names(block: Block, positions: Array, id_column: str | None) -> list[str]:
    """What a user calls these rows: their ids, from the block's kept cells, or their lines."""
    if id_column is None:
        return [str(line) for line in block.lines(positions).tolist()]
    cells = block.cells[id_column].gather(positions)
    text = cells.cast(str).str.strip_chars().fill_null("")
    return (text.str.strip_suffix(".0") if cells.dtype.is_float() else text).to_list()
