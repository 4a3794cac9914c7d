"""Typed tables that arrive a piece at a time: Parquet files, Arrow files and lazy frames."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl

from leastwise.errors import LeastwiseError
from leastwise.tables.column import Column
from leastwise.tables.formats.frames import Frame, from_polars
from leastwise.tables.source import (
    SAMPLE_ROWS,
    Cells,
    Chunk,
    Source,
    block_rows,
    first_line,
    headers,
)

_GROUP_CELLS = 5_000_000
_FOOTER_BYTES_PER_CHUNK = 90


class Lazy(Source):
    """A Polars query, run again for each pass."""

    def __init__(self, query: pl.LazyFrame, file: str = "") -> None:
        self.query, self.file = query, file
        with self._reading():
            self._labels = query.collect_schema().names()
        self.names = headers(self._labels)
        #: The number of the first row, for messages.
        self.first = 1 if file else 0

    @cached_property
    def _head(self) -> Frame:
        with self._reading():
            return from_polars(self._first_rows())

    def _first_rows(self) -> pl.DataFrame:
        return self.query.head(SAMPLE_ROWS).collect(engine="streaming")

    def sample(self, name: str) -> Cells:
        self.require([name])
        return self._head.sample(name)

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        places = self.require([*(column.name for column in columns), *keep]).values()
        labels = [self._labels[at] for at in places] or self._labels[:1]
        first = self.first
        with self._reading():
            for piece in self._pieces(labels):
                frame = Frame(piece.columns, piece.height, piece.to_series, first)
                frame.names, frame.file = tuple(self.names[at] for at in places), self.file
                yield from frame.chunks(columns, keep)
                first += piece.height

    def _pieces(self, labels: list[str]) -> Iterator[pl.DataFrame]:
        size = block_rows(2 * len(labels))
        yield from self._selected(labels).collect_batches(chunk_size=size, lazy=True)

    def _selected(self, labels: list[str]) -> pl.LazyFrame:
        # By position, since Polars takes a name such as ^x$ for a pattern.
        return self.query.select(pl.nth([self._labels.index(label) for label in labels]))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            if not self.file:
                raise LeastwiseError(f"The lazy frame failed: {first_line(error)}.") from error
            raise LeastwiseError(
                f"{self.file} is damaged or cut short ({first_line(error)}). "
                "Fetch or save it again."
            ) from None


class Columnar(Lazy):
    """A Parquet or Arrow file, or a run of its rows."""

    rows_estimate: int

    def __init__(self, path: Path, file: str, form: str) -> None:
        self.path, self.file, self._form = path, file, form
        with self._reading():
            if form == "parquet":
                query = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            elif form == "arrow":
                query = pl.scan_ipc(path, glob=False, hive_partitioning=False)
            else:
                query = pl.read_ipc_stream(path.read_bytes()).lazy()
            super().__init__(query, file)
            self.rows_estimate = int(query.select(pl.len()).collect().item())
        self._start, self._stop = 0, self.rows_estimate

    def restrict(self, start: int, length: int) -> None:
        """Read only these rows from now on. The sample stays that of the whole file."""
        self._start, self._stop, self.first = start, min(start + length, self._stop), start + 1

    def _first_rows(self) -> pl.DataFrame:
        if self._groups_too_large(len(self.names)):
            return next(self._by_page(SAMPLE_ROWS))
        return super()._first_rows()

    def _pieces(self, labels: list[str]) -> Iterator[pl.DataFrame]:
        if self._stop - self._start == self.rows_estimate and self._groups_too_large(len(labels)):
            pieces = self._by_page(block_rows(len(self.names)))
            yield from (pl.DataFrame(list(map(piece.get_column, labels))) for piece in pieces)
            return
        # One slice at a time: left to stream the file, Polars reads far ahead.
        query, step = self._selected(labels), block_rows(len(labels))
        for start in range(self._start, self._stop, step):
            yield query.slice(start, min(step, self._stop - start)).collect(engine="streaming")

    def _groups_too_large(self, width: int) -> bool:
        """Whether Polars, which loads whole row groups, would hold much more than a block."""
        if self._form != "parquet" or self.rows_estimate * width <= _GROUP_CELLS:
            return False
        with self.path.open("rb") as stream:
            stream.seek(-8, os.SEEK_END)
            footer = int.from_bytes(stream.read(4), "little")
        # Polars does not tell the number of groups, but the footer grows with it.
        groups = max(1, footer / (_FOOTER_BYTES_PER_CHUNK * len(self.names)))
        return self.rows_estimate / groups * width > _GROUP_CELLS

    def _by_page(self, rows: int) -> Iterator[pl.DataFrame]:
        """This reader holds only a page of each column, but cannot leave columns out."""
        from arro3.io import read_parquet

        try:
            yield from map(pl.DataFrame, read_parquet(self.path, batch_size=rows))
        except Exception as error:  # It raises nothing more specific.
            raise OSError(error) from error
