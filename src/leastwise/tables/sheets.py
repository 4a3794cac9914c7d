"""Writing Excel workbooks: numbers as numbers, dates as dates, and text that stays text."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from io import BytesIO
from tempfile import TemporaryDirectory
from traceback import clear_frames
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.output import Input, StrPath, atomic
from leastwise.spec.reading import DEFAULTS
from leastwise.tables.cells.conversion import TRUTH, Converter
from leastwise.tables.column import EPOCH, Column

if TYPE_CHECKING:
    import polars as pl

#: How the column of a given name is read, if that is known.
Columns = Callable[[str], Column | None]

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
# No leading zero and at most 15 digits: Excel would change 007, or a long id.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e[-+][0-9]{1,2})?")
_CODE = re.compile(r"\s*\+?[0-9]+\s*")
_TIME_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_ROWS_MEASURED, _WIDEST, _HEADING_POINTS = 200, 50, 32


@dataclass(frozen=True)
class Written:
    """A table on its XlsxWriter `sheet`: `rows` of data under the heading in row `top`, from 0."""

    sheet: Any
    top: int
    rows: int


class Book:
    """A workbook being written, row by row. `raw` is XlsxWriter's, for charts and the like."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self._styles: dict[tuple[tuple[str, Any], ...], Any] = {}

    def style(self, **properties: Any) -> Any:
        if (key := tuple(properties.items())) not in self._styles:
            self._styles[key] = self.raw.add_format(properties)
        return self._styles[key]

    def add_table(
        self,
        name: str | None,
        frames: Iterable[pl.DataFrame],
        columns: Columns = lambda name: None,
        *,
        formats: Mapping[str, str] | None = None,
        above: Sequence[str] = (),
        compact: bool = False,
        heights: Mapping[int, float] | None = None,
    ) -> Written:
        """A sheet of `frames` under a frozen heading, with the lines `above` it.

        `formats` gives Excel's number format for a column where its unit is not enough. A
        `compact` table is for reading and printing: text wraps, and headings stand over values.
        `heights` are in points, for rows counted from the first under the heading.
        """
        sheet, top = self.raw.add_worksheet(name), len(above) + bool(above)
        for row, line in enumerate(above):
            sheet.write_string(row, 0, line, self.style(bold=row == 0))
        for at, points in (heights or {}).items():
            sheet.set_row(top + 1 + at, points)
        row, writers = top, list[_ColumnWriter]()
        for frame in frames:
            _require_room(row + frame.height, frame.width)
            if not writers:
                writers = [
                    _ColumnWriter(self, sheet, at, columns(each), (formats or {}).get(each))
                    for at, each in enumerate(frame.columns)
                ]
                for writer, series in zip(writers, frame, strict=True):
                    writer.start(top, series, compact)
            values = [writer.values(series) for writer, series in zip(writers, frame, strict=True)]
            for cells in zip(*values, strict=True):
                row += 1
                for writer, cell in zip(writers, cells, strict=True):
                    writer.write(row, cell)
        sheet.freeze_panes(top + 1, 0)
        return Written(sheet, top, row - top)


class _ColumnWriter:
    def __init__(
        self, book: Book, sheet: Any, place: int, column: Column | None, code: str | None
    ) -> None:
        self.book, self.sheet, self.place, self.column, self.code = book, sheet, place, column, code
        self.text_style = None

    def start(self, top: int, series: pl.Series, compact: bool) -> None:
        """Write the heading, and settle the format and the width from the first rows."""
        cells = [cell for cell in self.values(series.head(_ROWS_MEASURED)) if cell is not None]
        code = self.code or number_format(
            self.column, [c for c in cells if type(c) in (int, float)]
        )
        self.number_style = self.book.style(num_format=code) if code else None
        heading, look = len(series.name), dict[str, Any](bold=True, bottom=1)
        if compact:
            heading = max([(heading + 1) // 2 + 2, *map(len, series.name.split())])
            side = {"align": "left", "indent": 1 if self.place else 0}
            self.text_style = self.book.style(**side, text_wrap=True)
            is_text = any(isinstance(cell, str) for cell in cells)
            look |= {"text_wrap": True} | (side if is_text else {"align": "right"})
            self.sheet.set_row(top, _HEADING_POINTS)
        longest = max([heading, *map(_length, cells)])
        self.sheet.set_column(self.place, self.place, min(longest + 3 - compact, _WIDEST))
        self.sheet.write_string(top, self.place, series.name, self.book.style(**look))

    def values(self, series: pl.Series) -> list[Any]:
        """The cells, with text such as $52,000 replaced by what it was read as."""
        cells = series.to_list()
        if type(series.dtype).__name__ != "String":
            return cells
        if self.column is not None and self.column.kind == "text":
            return cells
        texts = [text for text in dict.fromkeys(cells) if text is not None]
        meant = {text: float(text) for text in texts if _PLAIN_NUMBER.fullmatch(text)}
        if self.column is not None:
            meant |= _meanings([text for text in texts if not _CODE.fullmatch(text)], self.column)
        return [meant.get(cell, cell) for cell in cells]

    def write(self, row: int, cell: Any) -> None:
        if cell is None or cell != cell:
            return
        if isinstance(cell, bool):
            self.sheet.write_boolean(row, self.place, cell)
        elif type(cell) in _TIME_FORMATS and _excel_can_show(cell):
            style = self.book.style(num_format=self.code or _TIME_FORMATS[type(cell)])
            self.sheet.write_datetime(row, self.place, cell, style)
        elif _is_number(cell):
            self.sheet.write_number(row, self.place, float(cell), self.number_style)
        elif len(str(cell)) > EXCEL_CHARACTERS:
            raise LeastwiseError(
                f"Row {row} has a cell longer than Excel's {EXCEL_CHARACTERS:,} characters. "
                "Write .csv or .parquet.",
                code="too_large_for_excel",
            )
        else:
            self.sheet.write_string(row, self.place, str(cell), self.text_style)


def _is_number(cell: object) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return not isinstance(cell, str) and bool(_PLAIN_NUMBER.fullmatch(str(cell)))


def _excel_can_show(cell: object) -> bool:
    if isinstance(cell, timedelta):
        return cell >= timedelta()
    return not isinstance(cell, date) or (cell.year, cell.month) >= (1900, 3)


def _length(cell: object) -> int:
    return len(f"{cell:,.2f}") if isinstance(cell, float) else len(str(cell))


def _meanings(texts: list[str], column: Column) -> dict[str, Any]:
    """What each text means in this column. One that is missing or unreadable is left out."""
    if column.kind == "boolean":
        return {text: text.lower() == "true" for text in texts if text.lower() in TRUTH}
    values = Converter(column, DEFAULTS, typed=False).numbers_or_gaps(texts)
    known = {text: v for text, v in zip(texts, values.tolist(), strict=True) if abs(v) < 1e15}
    return {text: _moment(v) for text, v in known.items()} if column.kind == "date" else known


def _moment(days: float) -> date:
    moment = EPOCH + timedelta(milliseconds=round(days * 86_400_000))
    return moment.date() if days == int(days) else moment


def number_format(column: Column | None, values: Sequence[float]) -> str | None:
    """Excel's format for a column's unit, with decimals only where the values need them."""
    if column is None:
        return None
    if column.duration:
        return "[h]:mm"
    if column.unit in ("", "%"):
        return "0.0%" if column.unit else None
    is_coarse = all(value % 1 == 0 for value in values) or np.median(np.abs(values)) >= 1000
    digits, unit = "#,##0" if is_coarse else "#,##0.00", column.unit.replace('"', "")
    if column.unit_after:
        return f'{digits}" {unit}"'
    return f'"{unit}{" " * unit.isalpha()}"{digits}'


def _require_room(rows: int, columns: int) -> None:
    if rows >= EXCEL_ROWS or columns > EXCEL_COLUMNS:
        raise LeastwiseError(
            f"An Excel sheet holds {EXCEL_ROWS - 1:,} rows of {EXCEL_COLUMNS:,} columns, and "
            "this table is larger. Write .csv or .parquet.",
            code="too_large_for_excel",
        )


@contextmanager
def new_workbook(path: StrPath, inputs: Iterable[Input] = ()) -> Iterator[Book]:
    """A workbook that is written whole or not at all, and never over an input."""
    import xlsxwriter

    with (
        atomic(path, inputs) as scratch,
        TemporaryDirectory(prefix="leastwise-", ignore_cleanup_errors=True) as folder,
    ):
        # Zipped in memory, since a zip file that meets a full disk complains again when collected.
        zipped = BytesIO()
        settings = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        literal = {"strings_to_formulas": False, "strings_to_urls": False}
        try:
            with xlsxwriter.Workbook(zipped, settings | literal) as raw:
                yield Book(raw)
        except xlsxwriter.exceptions.FileCreateError as error:
            clear_frames(error.args[0].__traceback__)  # Lets the zip file close while it can.
            raise error.args[0] from None
        scratch.write_bytes(zipped.getbuffer())
