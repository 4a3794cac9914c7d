"""Writing a table a piece at a time, so that no spreadsheet takes a cell for a formula."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any

from leastwise.errors import LeastwiseError
from leastwise.output import Input, StrPath, atomic
from leastwise.tables.source import block_rows, first_line

if TYPE_CHECKING:
    import polars as pl

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_FORMULA = r"^\s*[-=+@]"
# Signed amounts such as -1.5e3, -$1,200 and -12%, and a bare dash, can run nothing.
_HARMLESS = r"^\s*[-+][$€£ ]*(?:[0-9.,][0-9., ]*(?:[eE][-+]?[0-9]+)?[%$€£ ]*|inf|-*)$"
# No leading zero and at most 15 digits: Excel would change 007, or a long id.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e[-+][0-9]{1,2})?")


def write_table(frames: Iterable[pl.DataFrame], path: StrPath, inputs: Sequence[Input]) -> int:
    """Write `frames`, one under another, in the format that `path` names. Returns the rows."""
    import polars as pl

    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet", ".xlsx"):
        raise LeastwiseError(f"Cannot write {path}. End its name in .csv, .tsv, .parquet or .xlsx.")
    with atomic(path, inputs) as scratch:
        try:
            if suffix == ".parquet":
                return _write_parquet(iter(frames), scratch)
            if suffix == ".xlsx":
                return _write_xlsx(frames, scratch)
            with scratch.open("wb") as stream:
                return write_csv(frames, stream, "," if suffix == ".csv" else "\t")
        except pl.exceptions.PolarsError as error:
            raise LeastwiseError(f"Cannot write {path}: {first_line(error)}.") from error


def write_csv(frames: Iterable[pl.DataFrame], stream: IO[bytes], separator: str = ",") -> int:
    """Returns the rows. On a terminal, control characters in cells are replaced."""
    import polars as pl

    rows = 0
    for at, frame in enumerate(frames):
        header = pl.DataFrame([frame.columns], orient="row")
        for part in [header, frame] if at == 0 else [frame]:
            safe = _defused(part)
            if stream.isatty():
                safe = safe.with_columns(pl.col(pl.String).str.replace_all(r"\p{Cc}", "\ufffd"))
            safe.write_csv(stream, separator=separator, include_header=False)
        rows += frame.height
    return rows


def _defused(frame: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe, the spreadsheets' mark for text, before whatever looks like a formula."""
    import polars as pl
    import polars.selectors as cs

    frame = pl.DataFrame([series.alias(str(at)) for at, series in enumerate(frame)])
    frame = frame.with_columns(
        (cs.categorical() | cs.enum()).cast(pl.String), cs.duration().dt.to_string("iso")
    )
    # Most columns hold only numbers, which parsing shows much sooner than a pattern can.
    texts = cs.string()
    wordy = frame.select(texts.cast(pl.Float64, strict=False).null_count() > texts.null_count())
    columns = {flags.name: pl.col(flags.name) for flags in wordy if flags.item()}
    return frame.with_columns(
        pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS))
        .then("'" + text)
        .otherwise(text)
        .alias(name)
        for name, text in columns.items()
    )


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> int:
    import polars as pl
    from polars.io.plugins import register_io_source

    first = next(frames, pl.DataFrame())
    heights: list[int] = []
    failures: list[BaseException] = []

    def pieces(*_: object) -> Iterator[pl.DataFrame]:
        try:
            for frame in chain([first], frames):
                heights.append(frame.height)
                yield pl.DataFrame([each.cast(first.schema[each.name]) for each in frame])
        except BaseException as error:  # Polars would wrap it in an error of its own.
            failures.append(error)

    # Each row group's description is held until the footer is written, so few are better.
    register_io_source(pieces, schema=first.schema).sink_parquet(
        path, row_group_size=block_rows(first.width)
    )
    if failures:
        raise failures[0]
    return sum(heights)


def _write_xlsx(frames: Iterable[pl.DataFrame], path: Path) -> int:
    import xlsxwriter

    rows = 0
    with TemporaryDirectory(prefix="leastwise-", ignore_cleanup_errors=True) as folder:
        settings = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        with path.open("wb") as stream, xlsxwriter.Workbook(stream, settings) as book:
            sheet = book.add_worksheet()
            styles = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
            formats = {kind: book.add_format({"num_format": code}) for kind, code in styles.items()}
            for at, frame in enumerate(frames):
                _require_room(rows + frame.height, frame.width)
                for place, name in enumerate(frame.columns if at == 0 else ()):
                    sheet.write_string(0, place, name)
                for cells in frame.iter_rows():
                    rows += 1
                    for place, cell in enumerate(cells):
                        _write_cell(sheet, rows, place, cell, formats)
    return rows


def _require_room(rows: int, columns: int) -> None:
    if rows >= EXCEL_ROWS or columns > EXCEL_COLUMNS:
        raise LeastwiseError(
            f"An Excel sheet holds {EXCEL_ROWS - 1:,} rows of {EXCEL_COLUMNS:,} columns, and "
            "this table is larger. Write .csv or .parquet."
        )


def _write_cell(
    sheet: Any, row: int, place: int, cell: Any, formats: dict[type[date], Any]
) -> None:
    if cell is None or cell != cell:
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, place, cell)
    elif isinstance(cell, date) and cell.year >= 1900:
        sheet.write_datetime(row, place, cell, formats[type(cell)])
    elif math.isfinite(cell) if isinstance(cell, float) else _PLAIN_NUMBER.fullmatch(str(cell)):
        sheet.write_number(row, place, float(cell))
    elif len(str(cell)) > EXCEL_CHARACTERS:
        raise LeastwiseError(
            f"Row {row} has a cell longer than Excel's {EXCEL_CHARACTERS:,} characters. "
            "Write .csv or .parquet."
        )
    else:
        sheet.write_string(row, place, str(cell))
