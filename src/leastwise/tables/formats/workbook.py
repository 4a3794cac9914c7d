"""Excel and OpenDocument sheets."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.block import Origin
from leastwise.tables.cells.conversion import spelt
from leastwise.tables.column import Column, normalised
from leastwise.tables.locate.header import Row, find_header
from leastwise.tables.locate.skipping import RowSkipper
from leastwise.tables.locate.totals import find_totals
from leastwise.tables.source import (
    SAMPLE_ROWS,
    Cells,
    Chunk,
    Source,
    block_rows,
    first_line,
    quoted,
    text_frame,
)
from leastwise.wording import listing

_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d) 00:00:00$")


class Workbook(Source):
    """One sheet, held in memory. A cell is a number or text, whatever its neighbours are."""

    typed = False

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.file = name
        try:
            book = fastexcel.read_excel(path.read_bytes())
            sheet = _choose(book, name, options.sheet)
            self._text = _load(book, sheet, "string")
            # Asked for text, the library rounds numbers; asked for numbers, it parses text. Only
            # true numbers convert to booleans, which tells the two apart.
            self._numbers = _load(book, sheet, "float")
            self._is_number = _load(book, sheet, "boolean")
        except (fastexcel.FastExcelError, OSError) as error:
            raise LeastwiseError(
                f"{name} is damaged, cut short, locked by a password or not a workbook "
                f"({first_line(error)}). Save it again as .xlsx or .csv."
            ) from None
        head = list(islice(self._rows(0), SAMPLE_ROWS + (options.header_line or 0)))
        self.layout = layout = find_header(head, name, options.header_line)
        self.names = layout.names
        skipper = RowSkipper(layout, name, "row")
        if options.sheet is None and len(book.sheet_names) > 1:
            skipper.events["sheet", "", f"{sheet + 1} of {len(book.sheet_names)}"] = 1
        lines = [line for line, _ in skipper.feed(self._rows(layout.above))]
        self._lines = np.array(lines + [line for line, _ in skipper.finish()], dtype=np.int64)
        self._record = skipper.cleaning()
        totals = find_totals(self, layout, options)
        self._lines = np.setdiff1d(self._lines, totals.lines)
        self._record += totals.cleaning
        self.rows_estimate = len(self._lines)

    def _rows(self, start: int) -> Iterator[Row]:
        return enumerate(self._text.slice(start).fill_null("").iter_rows(), start + 1)

    def _cells(self, name: str, lines: Any) -> list[Any]:
        place = self.layout.places[self.require([name])[name]]
        text, numbers, is_number = (
            frame.to_series(place).gather(lines - 1).to_list()
            for frame in (self._text, self._numbers, self._is_number)
        )
        return [
            _as_typed(word) if flag is None or word in ("true", "false") else number
            for word, number, flag in zip(text, numbers, is_number, strict=True)
        ]

    def sample(self, name: str) -> Cells:
        return self._cells(name, self._lines[:SAMPLE_ROWS])

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        step = block_rows(8 * (len(columns) + len(keep)))
        for start in range(0, len(self._lines), step):
            lines = self._lines[start : start + step]
            cells: dict[str, Cells] = {each.name: self._cells(each.name, lines) for each in columns}
            kept = text_frame({name: list(map(spelt, self._cells(name, lines))) for name in keep})
            yield Chunk(len(lines), cells, Origin(lines, "row", self.file), kept)
        yield Chunk(0, {}, Origin(), cleaning=self._record)


def _as_typed(word: str | None) -> str | None:
    return word and _MIDNIGHT.sub("", word)


def _load(book: fastexcel.ExcelReader, sheet: int, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _choose(book: fastexcel.ExcelReader, file: str, wanted: str | None) -> int:
    """The sheet asked for, by name or number; or else the visible one with the most numbers."""
    names = book.sheet_names
    if wanted is None:
        return max(range(len(names)), key=lambda at: _promise(book, at)) if names[1:] else 0
    for spellings in (names, map(normalised, names), map(str, range(1, len(names) + 1))):
        for at, spelling in enumerate(spellings):
            if spelling in (wanted, normalised(wanted)):
                return at
    known = listing([quoted(name) for name in names], most=12)
    raise LeastwiseError(f"{file} has no sheet {quoted(wanted)}. Give --sheet one of {known}.")


def _promise(book: fastexcel.ExcelReader, at: int) -> tuple[bool, int]:
    try:
        sheet = book.load_sheet(at, header_row=None, dtypes="string")
    except fastexcel.FastExcelError:  # A chart has a sheet to itself, without cells.
        return False, -1
    filled = sum(int(cells.str.contains(r"^\W*\d").sum()) for cells in sheet.to_polars())
    return sheet.visible == "visible" and filled > 0, filled
