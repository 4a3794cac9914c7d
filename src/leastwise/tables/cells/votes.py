"""Counting what a column's cells look like, to say what kind of column it is."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Literal

import numpy as np

from leastwise.tables.cells.conversion import NUMBER_TYPES, TRUTH
from leastwise.tables.cells.dates import readings
from leastwise.tables.cells.numerals import means_no_number, numeral
from leastwise.tables.cells.suffixes import Suffixes, suffixed
from leastwise.tables.column import Kind, normalised
from leastwise.tables.source import SAMPLE_ROWS

Vote = Kind | Literal["suffixed"]


class Votes:
    """How many cells are of each kind, and the first few thousand different ones."""

    def __init__(self, missing: Collection[str], typed: bool) -> None:
        self.missing, self.typed = missing, typed
        self.counts: Counter[Vote] = Counter()
        self.cells: dict[Any, Vote] = {}

    def add(self, cells: Iterable[tuple[Any, int]]) -> None:
        vars(self).pop("suffixes", None)
        for cell, count in cells:
            if vote := self.of(cell):
                self.counts[vote] += count
                if len(self.cells) < 2 * SAMPLE_ROWS:
                    self.cells[cell] = vote

    def of(self, cell: object) -> Vote | None:
        if isinstance(cell, str):
            return self._of_text(cell)
        if cell is None or cell != cell:
            return None
        if isinstance(cell, bool | np.bool_):
            return "boolean"
        if isinstance(cell, (*NUMBER_TYPES, timedelta)):
            return "number"
        return "date" if isinstance(cell, date) else "text"

    def _of_text(self, cell: str) -> Vote | None:
        if self.missing and normalised(cell) in self.missing:
            return None
        if not cell.isalpha():
            if numeral(cell) or readings(cell):
                return "number" if numeral(cell) else "date"
            if suffixed(cell):
                return "suffixed"
        if means_no_number(cell) or numeral(cell):  # The latter is `inf`.
            return None
        return "boolean" if not self.typed and normalised(cell) in TRUTH else "text"

    @property
    def texts(self) -> list[str]:
        return [cell for cell in self.cells if isinstance(cell, str)]

    @property
    def words(self) -> int:
        return sum(vote == "text" for vote in self.cells.values())

    @cached_property
    def suffixes(self) -> Suffixes:
        return Suffixes(self.texts if self.counts["suffixed"] else ())

    @property
    def kind(self) -> Kind:
        """A number column with some text in it stays a number column, and its text is an error."""
        counts, total, suffixes = self.counts, self.counts.total(), self.suffixes
        is_pure = not counts["text"]
        are_amounts = (suffixes.multiply and (is_pure or suffixes.are_many)) or (
            suffixes.share_a_unit and is_pure
        )
        if 2 * (counts["number"] + counts["suffixed"] * are_amounts) >= total:
            return "number"
        if 2 * counts["date"] >= total:
            return "date"
        return "boolean" if counts["boolean"] == total else "text"

    @property
    def numbered(self) -> str | None:
        """Of a text column that is mostly measurements with text after them, one such cell."""
        share = 2 * (self.counts["number"] + self.counts["suffixed"]) >= self.counts.total()
        return next(iter(self.suffixes.found)) if share and self.suffixes.look_measured else None

    @property
    def may_change(self) -> bool:
        """Whether later cells could well overturn this, as when the first all say `pending`."""
        if not self.counts:
            return True
        has_numbers = any(self.counts[vote] for vote in ("number", "date", "suffixed"))
        return self.kind == "text" and self.words <= (20 if has_numbers else 1)
