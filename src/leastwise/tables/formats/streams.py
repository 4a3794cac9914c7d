"""Typed tables that Polars reads a piece at a time: lazy frames, Parquet files and Arrow files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
from arro3.core import DataType
from arro3.io import read_ipc, read_ipc_stream, read_parquet

from leastwise.tables.column import Column
from leastwise.tables.formats.arrow import Batches, reading, take_rows
from leastwise.tables.formats.arrow_types import is_text, suits_polars
from leastwise.tables.formats.frames import Frame, from_polars
from leastwise.tables.source import SAMPLE_ROWS, Cells, Chunk, Source, block_rows, coded, headers

_GROUP_CELLS = 10_000_000
#: How many blocks Polars may read ahead.
_WINDOW = 4
_FEW_LEVELS = 500
_READERS: dict[str, Callable[[Path], Any]] = {
    "parquet": partial(read_parquet, batch_size=2 * SAMPLE_ROWS),
    "arrow": read_ipc,
    "arrow stream": read_ipc_stream,
}


class Lazy(Source):
    """A Polars query, run again for each pass."""

    def __init__(self, query: pl.LazyFrame, file: str = "") -> None:
        self.query, self.file = query, file
        with reading(file):
            self.names = headers(query.collect_schema().names())
        #: The number of the first row, for messages.
        self.first = 1 if file else 0

    @cached_property
    def _head(self) -> Frame:
        with reading(self.file):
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
        places = self.require([*(column.name for column in columns), *keep])
        # By position, since Polars takes a name such as ^x$ for a pattern.
        wanted = {name: pl.nth(at) for name, at in places.items()} or {"": pl.first()}
        levels = [each.name for each in columns if each.kind == "text" and each.name not in keep]
        first = self.first
        with reading(self.file):
            for piece in self._pieces(wanted, levels):
                frame = Frame(piece.columns, piece.height, piece.to_series, first)
                frame.names, frame.file = tuple(places), self.file
                yield from frame.chunks(columns, keep)
                first += piece.height

    def _pieces(self, wanted: dict[str, pl.Expr], levels: Sequence[str]) -> Iterator[pl.DataFrame]:
        size = block_rows(2 * len(wanted))
        yield from self.query.select(wanted.values()).collect_batches(chunk_size=size, lazy=True)


class Columnar(Lazy):
    """A Parquet or Arrow file, or a run of its rows.

    Polars reads only the columns in use, on every core. Arrow's own reader knows the categories,
    and holds only a page of each column at a time.
    """

    rows_estimate: int

    def __init__(self, path: Path, file: str, form: str, types: Sequence[DataType]) -> None:
        self.path, self._form, self._types = path, form, types
        scan = pl.scan_parquet if form == "parquet" else pl.scan_ipc
        with reading(file):
            super().__init__(scan(path, glob=False, hive_partitioning=False), file)
            self.rows_estimate = int(self.query.select(pl.len()).collect().item())
            self._has_int96 = form == "parquet" and self._read_int96_in_microseconds()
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

    @cached_property
    def _pages(self) -> Batches:
        return Batches(partial(_READERS[self._form], self.path), self.file)

    def _type(self, name: str) -> DataType:
        return self._types[self.require([name])[name]]

    def _head_with(self, name: str) -> Source:
        if DataType.is_dictionary(self._type(name)) or self._groups_too_large(len(self.names)):
            return self._pages
        return self._head

    def level_order(self, name: str) -> tuple[str, ...]:
        # Parquet keeps a dictionary's order only for text.
        is_kept = self._form != "parquet" or is_text(self._type(name).value_type)
        return super().level_order(name) if is_kept else ()

    def restrict(self, start: int, length: int) -> None:
        """Read only these rows from now on. The sample stays that of the whole file."""
        self._start, self._stop, self.first = start, min(start + length, self._stop), start + 1

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        is_all = self._stop - self._start == self.rows_estimate
        if is_all and self._groups_too_large(len({*(column.name for column in columns), *keep})):
            return self._pages.chunks(columns, keep)
        return super().chunks(columns, keep)

    def _pieces(self, wanted: dict[str, pl.Expr], levels: Sequence[str]) -> Iterator[pl.DataFrame]:
        """A window at a time: left to stream the whole file, Polars reads far ahead."""
        block = block_rows(len(wanted))
        few = [name for name in levels if self._has_few_texts(name)]
        for start in range(self._start, self._stop, _WINDOW * block):
            window = self.query.slice(start, min(_WINDOW * block, self._stop - start))
            # Text is factorised soonest as it is read, while it is still in the cache.
            cast = {n: wanted[n].cast(pl.Categorical(pl.Categories.random())) for n in few}
            batches = window.select((wanted | cast).values()).collect_batches(lazy=True)
            yield from _joined(batches, block // 4)

    def _has_few_texts(self, name: str) -> bool:
        return is_text(self._type(name)) and len(coded(self.sample(name)).values) <= _FEW_LEVELS

    def _groups_too_large(self, width: int) -> bool:
        """Whether Polars, which loads whole row groups, would hold much more than a block."""
        cells = self.rows_estimate * width
        if self._form != "parquet" or self._has_int96 or cells <= _GROUP_CELLS:
            return False
        return cells > _GROUP_CELLS * self._groups

    @cached_property
    def _groups(self) -> int:
        return row_groups(self.path, self.rows_estimate)


def _joined(pieces: Iterator[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """Small pieces, joined until they have this many rows."""
    while batch := take_rows(pieces, rows):
        yield pl.concat(batch)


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
    with reading(file):
        if form == "parquet":
            with path.open("rb") as stream:
                pl.read_parquet_metadata(stream)  # Arrow's reader would panic at a bad footer.
        types = _READERS[form](path).schema.types
    if form != "arrow stream" and all(map(suits_polars, types)):
        return Columnar(path, file, form, types)
    return Batches(partial(_READERS[form], path), file)
