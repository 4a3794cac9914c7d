"""Typed tables that arrive a piece at a time: Parquet files, Arrow files and lazy frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl

from leastwise.errors import LeastwiseError
from leastwise.tables.column import Column
from leastwise.tables.frames import Frame, from_polars
from leastwise.tables.source import (
    SAMPLE_ROWS,
    Cells,
    Chunk,
    Source,
    block_rows,
    first_line,
    headers,
)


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
            return from_polars(self.query.head(SAMPLE_ROWS).collect(engine="streaming"))

    def sample(self, name: str) -> Cells:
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
        query = self.query.select(pl.nth([self._labels.index(label) for label in labels]))
        yield from query.collect_batches(chunk_size=block_rows(2 * len(labels)), lazy=True)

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

    def __init__(self, path: Path, file: str, form: str) -> None:
        self.file = file
        with self._reading():
            if form == "parquet":
                query = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            elif form == "arrow":
                query = pl.scan_ipc(path, glob=False, hive_partitioning=False)
            else:
                query = pl.read_ipc_stream(path.read_bytes()).lazy()
            self.rows_estimate = int(query.select(pl.len()).collect().item())
        super().__init__(query, file)

    def restrict(self, start: int, length: int) -> None:
        """Read only these rows from now on. The sample stays that of the whole file."""
        self._head.names  # noqa: B018
        self.query, self.first = self.query.slice(start, length), start + 1
