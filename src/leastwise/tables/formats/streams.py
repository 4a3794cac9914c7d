"""Typed tables that Polars reads a piece at a time: lazy frames, Parquet files and Arrow files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
from arro3.io import read_ipc, read_ipc_stream, read_parquet

from leastwise.tables.column import Column
from leastwise.tables.formats.arrow import Batches, unreadable_stream
from leastwise.tables.formats.frames import Frame, from_polars
from leastwise.tables.source import SAMPLE_ROWS, Cells, Chunk, Source, block_rows, headers

_GROUP_CELLS = 10_000_000
_CATEGORIES = (pl.Categorical, pl.Enum)
_READERS: dict[str, Callable[[Path], Any]] = {
    "parquet": partial(read_parquet, batch_size=2 * SAMPLE_ROWS),
    "arrow": read_ipc,
    "arrow stream": read_ipc_stream,
}


class Lazy(Source):
    """A Polars query, run again for each pass."""

    def __init__(self, query: pl.LazyFrame, file: str = "") -> None:
        self.query, self.file = query, file
        with _reading(file):
            self._labels = query.collect_schema().names()
        self.names = headers(self._labels)
        #: The number of the first row, for messages.
        self.first = 1 if file else 0

    @cached_property
    def _head(self) -> Frame:
        with _reading(self.file):
            return from_polars(self.query.head(SAMPLE_ROWS).collect(engine="streaming"))

    def _head_with(self, name: str) -> Source:
        self.require([name])
        return self._head

    def sample(self, name: str) -> Cells:
        return self._head_with(name).sample(name)

    def level_order(self, name: str) -> tuple[str, ...]:
        return self._head_with(name).level_order(name)

    def unreadable(self, name: str) -> str | None:
        return self._head_with(name).unreadable(name)

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        places = list(self.require([*(column.name for column in columns), *keep]).values())
        first = self.first
        with _reading(self.file):
            # By position, since Polars takes a name such as ^x$ for a pattern.
            for piece in self._pieces(self.query.select(pl.nth(places or [0])), len(places)):
                frame = Frame(piece.columns, piece.height, piece.to_series, first)
                frame.names, frame.file = tuple(self.names[at] for at in places), self.file
                yield from frame.chunks(columns, keep)
                first += piece.height

    def _pieces(self, query: pl.LazyFrame, width: int) -> Iterator[pl.DataFrame]:
        yield from query.collect_batches(chunk_size=block_rows(2 * width), lazy=True)


class Columnar(Lazy):
    """A Parquet or Arrow file, or a run of its rows.

    Polars reads only the columns in use, on every core. `pages` is the same file through Arrow's
    own reader, which knows the categories and holds only a page of each column at a time.
    """

    rows_estimate: int

    def __init__(self, path: Path, form: str, pages: Batches) -> None:
        self.path, self._pages, self._is_parquet = path, pages, form == "parquet"
        scan = pl.scan_parquet if self._is_parquet else pl.scan_ipc
        with _reading(pages.file):
            super().__init__(scan(path, glob=False, hive_partitioning=False), pages.file)
            self.rows_estimate = int(self.query.select(pl.len()).collect().item())
            self._has_int96 = self._is_parquet and self._read_int96_in_microseconds()
        self._start, self._stop = 0, self.rows_estimate

    def _read_int96_in_microseconds(self) -> bool:
        """Spark's timestamps pass for nanoseconds, which reach only from 1677 to 2262."""
        scan = partial(pl.scan_parquet, self.path, glob=False, hive_partitioning=False)
        schema = self.query.collect_schema()
        wider: dict[str, pl.Datetime] = {}
        for name in (name for name, kind in schema.items() if kind == pl.Datetime("ns", None)):
            with suppress(pl.exceptions.SchemaError):  # These truly are nanoseconds.
                asked = {name: pl.Datetime("us")}
                scan(schema=asked, extra_columns="ignore").head(1).collect()
                wider |= asked
        if wider:
            self.query = scan(schema=schema | wider)
        return bool(wider)

    def _head_with(self, name: str) -> Source:
        if self._has_int96 and not self._pages.head.is_category(name):
            return super()._head_with(name)
        return self._pages

    def level_order(self, name: str) -> tuple[str, ...]:
        # Parquet keeps a dictionary's order only for text.
        order = super().level_order(name)
        is_text = self.query.collect_schema().dtypes()[self.names.index(name)] in _CATEGORIES
        return order if is_text or not self._is_parquet else ()

    def restrict(self, start: int, length: int) -> None:
        """Read only these rows from now on. The sample stays that of the whole file."""
        self._start, self._stop, self.first = start, min(start + length, self._stop), start + 1

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        is_all = self._stop - self._start == self.rows_estimate
        width = len({*(column.name for column in columns), *keep})
        if is_all and not self._has_int96 and self._groups_too_large(width):
            return self._pages.chunks(columns, keep)
        return super().chunks(columns, keep)

    def _pieces(self, query: pl.LazyFrame, width: int) -> Iterator[pl.DataFrame]:
        # One slice at a time: left to stream the file, Polars reads far ahead.
        step = block_rows(width)
        for start in range(self._start, self._stop, step):
            yield query.slice(start, min(step, self._stop - start)).collect(engine="streaming")

    def _groups_too_large(self, width: int) -> bool:
        """Whether Polars, which loads whole row groups, would hold much more than a block."""
        cells = self.rows_estimate * width
        if not self._is_parquet or cells <= _GROUP_CELLS:
            return False
        return cells > _GROUP_CELLS * row_groups(self.path, self.rows_estimate)


def row_groups(path: Path, rows: int) -> int:
    """How many a Parquet file has, which neither reader tells.

    The footer is compact Thrift, where the list of groups and its length follow the count of rows.
    """
    with path.open("rb") as stream:
        stream.seek(-8, os.SEEK_END)
        size = int.from_bytes(stream.read(4), "little")
        stream.seek(-8 - size, os.SEEK_END)
        footer = stream.read(size)
    sevens = [2 * rows >> shift & 0x7F for shift in range(0, (2 * rows).bit_length(), 7)]
    count = bytes([*(0x80 | each for each in sevens[:-1]), *sevens[-1:]])
    header = footer.partition(b"\x16" + count + b"\x19")[2][:6] or b"\x10"
    if header[0] >> 4 < 15:
        return header[0] >> 4
    length = next(at for at, byte in enumerate(header[1:], 1) if byte < 0x80)
    return sum((byte & 0x7F) << 7 * at for at, byte in enumerate(header[1 : length + 1]))


def open_columnar(path: Path, file: str, form: str) -> Source:
    if form == "parquet":
        with _reading(file), path.open("rb") as stream:
            pl.read_parquet_metadata(stream)  # Arrow's reader would panic at a bad footer.
    pages = Batches(partial(_READERS[form], path), file)
    return Columnar(path, form, pages) if form != "arrow stream" and pages.suits_polars else pages


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise unreadable_stream(file, error) from error
