"""Writing a table a piece at a time, so that no spreadsheet takes a cell for a formula."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING

from leastwise.errors import LeastwiseError
from leastwise.output import Input, StrPath, atomic
from leastwise.tables.column import Column
from leastwise.tables.formats.arrays import AnyTable
from leastwise.tables.sheets import Columns, new_workbook
from leastwise.tables.source import block_rows, first_line

if TYPE_CHECKING:
    import polars as pl

_FORMULA = r"^\s*[-=+@]"
# Signed amounts such as -1.5e3, -$1,200 and -12%, and a bare dash, can run nothing.
_HARMLESS = r"^\s*[-+][$€£ ]*(?:[0-9.,][0-9., ]*(?:[eE][-+]?[0-9]+)?[%$€£ ]*|inf|-*)$"


def write_table(
    frames: Iterable[pl.DataFrame],
    path: StrPath,
    inputs: Sequence[Input],
    columns: Columns = lambda name: None,
) -> int:
    """Write `frames`, one under another, in the format that `path` names. Returns the rows.

    A workbook takes its types and formats from `columns`.
    """
    import polars as pl

    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet", ".xlsx"):
        raise LeastwiseError(
            f"Cannot write {path}. End its name in .csv, .tsv, .parquet or .xlsx.",
            code="unknown_format",
        )
    if suffix == ".xlsx":
        with new_workbook(path, inputs) as book:
            return book.add_table(None, frames, columns).rows
    with atomic(path, inputs) as scratch:
        try:
            if suffix == ".parquet":
                return _write_parquet(iter(frames), scratch)
            with scratch.open("wb") as stream:
                return write_csv(frames, stream, "," if suffix == ".csv" else "\t")
        except pl.exceptions.PolarsError as error:
            raise LeastwiseError(
                f"Cannot write {path}: {first_line(error)}.", code="cannot_write"
            ) from error


def copied_columns(table: AnyTable, results: Mapping[str, Column]) -> Columns:
    """The columns of a copy of `table` with `results` beside it, renamed or not with a final _."""

    def column(name: str) -> Column | None:
        if name not in table.names:
            return results.get(name.rstrip("_"))
        with suppress(LeastwiseError):  # What cannot be read is copied as it is.
            return table.column(name)
        return None

    return column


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

    frame = pl.DataFrame([_flat(series).alias(str(at)) for at, series in enumerate(frame)])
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


def _flat(series: pl.Series) -> pl.Series:
    """Lists, records and bytes as text, which is all that a CSV file can hold."""
    import polars as pl

    if not series.dtype.is_nested() and series.dtype != pl.Binary:
        return series
    return pl.Series([None if c is None else str(c) for c in series.to_list()], dtype=pl.String)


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
