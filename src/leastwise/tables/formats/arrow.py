"""Arrow data in memory or as a stream: tables, database cursors and DuckDB relations.

Columns go to Polars one at a time and only when wanted, since it refuses some Arrow types and
forgets which columns were categories.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl
from arro3.core import (
    DataType,
    Field,
    RecordBatchReader,
    Schema,
    Table,
    dictionary_dictionary,
)

from leastwise.errors import LeastwiseError
from leastwise.tables.column import Column
from leastwise.tables.formats.arrow_types import for_polars
from leastwise.tables.formats.frames import CURSOR_METHODS, Frame, chosen_order
from leastwise.tables.source import (
    SAMPLE_ROWS,
    Cells,
    Chunk,
    Foreign,
    Source,
    block_rows,
    coded,
    first_line,
    headers,
)


class ArrowFrame(Frame):
    """An Arrow table. A column with a dictionary is a category, whatever its values are."""

    def __init__(self, table: Table, first: int = 0, file: str = "") -> None:
        def fetch(at: int) -> pl.Series | Foreign:
            return for_polars(table.column(at), table.field(at))

        super().__init__(table.column_names, table.num_rows, fetch, first)
        self.table, self.file = table, file

    def _field(self, name: str) -> Field:
        return self.table.field(self.require([name])[name])

    def _is_category(self, name: str) -> bool:
        return DataType.is_dictionary(self._field(name).type)

    def sample(self, name: str) -> Cells:
        cells = super().sample(name)
        return replace(coded(cells), categorical=True) if self._is_category(name) else cells

    def level_order(self, name: str) -> tuple[str, ...]:
        # A Polars Categorical lists its values only in the order that it met them.
        by_chance = any(key.startswith(b"_PL_CATEGORICAL") for key in self._field(name).metadata)
        if by_chance or not self._is_category(name) or not self.height:
            return ()
        first = self.table.column(self.require([name])[name]).chunk(0)
        return chosen_order(list(dictionary_dictionary(first).to_pylist()))


class Batches(Source):
    """A stream of record batches, read a block at a time. `start` opens it for each pass."""

    def __init__(
        self, start: Callable[[], RecordBatchReader], file: str = "", rereadable: bool = True
    ) -> None:
        self._start, self.file, self.rereadable = start, file, rereadable
        with reading(self.file):
            stream = start()
            self._schema: Schema = stream.schema
            self.names = headers(self._schema.names)
            self._opening = take_rows(stream, SAMPLE_ROWS)
        self._unread = None if rereadable else stream
        if (rows := sum(batch.num_rows for batch in self._opening)) < SAMPLE_ROWS:
            self.rows_estimate = rows

    @cached_property
    def head(self) -> ArrowFrame:
        table = Table.from_batches(self._opening, schema=self._schema)
        return ArrowFrame(table.slice(0, min(table.num_rows, SAMPLE_ROWS)))

    def sample(self, name: str) -> Cells:
        self.require([name])
        return self.head.sample(name)

    def level_order(self, name: str) -> tuple[str, ...]:
        return self.head.level_order(name)

    def unreadable(self, name: str) -> str | None:
        return self.head.unreadable(name)

    def rest(self, name: str) -> Iterator[list[Any]]:
        return super().rest(name) if self.rereadable else self.head.rest(name)

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        first = 1 if self.file else 0
        with reading(self.file):
            stream = self._start() if self._unread is None else chain(self._opening, self._unread)
        while True:
            with reading(self.file):
                batches = take_rows(stream, block_rows(4 * len(self.names)))
            if not batches:
                return
            frame = ArrowFrame(Table.from_batches(batches, schema=self._schema), first, self.file)
            yield from frame.chunks(columns, keep)
            first += frame.height


@contextmanager
def reading(file: str) -> Iterator[None]:
    """Puts the failure of a file, or else of a query, into words."""
    try:
        yield
    except (LeastwiseError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A stream's owner may raise anything, or panic.
        if not file:
            raise LeastwiseError(
                f"The query failed: {first_line(error)}.", code="query_failed"
            ) from error
        raise LeastwiseError(
            f"{file} is damaged or cut short ({first_line(error)}). Fetch or save it again.",
            code="damaged_file",
        ) from None


def take_rows(stream: Iterable[Any], rows: int) -> list[Any]:
    """The next batches or frames, until they have this many rows."""
    taken = []
    for batch in stream:
        if height := batch.shape[0]:
            taken.append(batch)
        if (rows := rows - height) <= 0:
            break
    return taken


def arrow_source(data: Any, rereadable: bool) -> Source:
    """Whatever offers an Arrow stream, or a cursor that can fetch one."""
    if hasattr(data, "column_names") and hasattr(data, "num_rows"):
        return ArrowFrame(Table.from_arrow(data))
    fetch = next((getattr(data, name) for name in CURSOR_METHODS if hasattr(data, name)), None)
    if hasattr(data, "__arrow_c_stream__") or fetch is None:
        return Batches(lambda: RecordBatchReader.from_arrow(data), rereadable=rereadable)
    return Batches(lambda: RecordBatchReader.from_arrow(fetch()), rereadable=False)
