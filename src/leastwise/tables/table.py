"""Any input as one table of typed blocks."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError, Problem
from leastwise.output import Collection, Input
from leastwise.spec.reading import DEFAULTS, ReadOptions
from leastwise.tables.block import Block, CleaningLog, Origin, empty_block
from leastwise.tables.cells import usable
from leastwise.tables.cells.conversion import Converter
from leastwise.tables.column import Column
from leastwise.tables.formats.frames import Frame, is_read_once, library
from leastwise.tables.formats.opening import File, collections, find_files, frame_source, is_path
from leastwise.tables.notes import reading_notes
from leastwise.tables.reader import Reader
from leastwise.tables.source import Source

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

PART_ROWS = 1_000_000
_CHEAP_TO_COPY = 200_000


class Table:
    """One or more sources, matched by column name. The first gives the names and the sample."""

    def __init__(
        self,
        first: Source,
        options: ReadOptions,
        others: Iterable[Any] = (),
        files: Sequence[File] = (),
        collections: Sequence[Collection] = (),
    ) -> None:
        if not first.names:
            raise LeastwiseError(f"{first.file or 'The table'} has no columns.")
        self.names, self.options = first.names, options
        self.paths = tuple(file.path for file in files)
        #: What no output may replace or join: the files, and the folders or patterns they came by.
        self.inputs: tuple[Input, ...] = (*self.paths, *collections)
        self.rereadable = first.rereadable and not isinstance(others, Iterator)
        self._first, self._others, self._files = Reader(first, options), others, files
        self._started = False
        self._further_on: dict[str, Column | None] = {}
        #: The index of each pandas frame that came in; None if they were not pandas.
        self._indexes: list[Any] | None = None
        self.rows_estimate = self._estimate()

    def _estimate(self) -> int | None:
        rows = self._first.source.rows_estimate
        if rows is None or not self.rereadable or not self._others:
            return rows if self.rereadable else None
        if self._files and not self._first.source.typed:
            sizes = [path.stat().st_size for path in self.paths]
            return rows * sum(sizes) // sizes[-len(list(self._others)) - 1]
        counts = [_source(each, self.options).rows_estimate for each in self._others]
        return None if None in counts else rows + sum(filter(None, counts))

    def resolve(self, name: str) -> str:
        """The real name for one that a user typed."""
        return self._first.resolve(name)

    def column(self, name: str, like: Column | None = None) -> Column:
        """How a column is read. `like` fixes its kind and settles what is ambiguous here."""
        if like is None and self.rereadable and self._others and self._first.is_blank(name):
            like = self._column_further_on(name)
        return self._first.column(name, like)

    def _column_further_on(self, name: str) -> Column | None:
        """The column as the first piece with a value in it has it."""
        if name not in self._further_on:
            readers = (each for each in map(self._reader, self._others) if not each.is_empty)
            found = (each.column(name) for each in readers if not each.is_blank(name))
            self._further_on[name] = next(found, None)
        return self._further_on[name]

    def settled(self, column: Column) -> Column:
        """A column with any convention that reading it showed, and its sample did not."""
        return self._first.settled(column)

    def level_order(self, name: str) -> tuple[str, ...]:
        """A column's categories, if its source declares an order for them."""
        return self._first.source.level_order(self.resolve(name))

    def require_plain_levels(self, name: str) -> None:
        self._first.require_plain_levels(name)

    def holds_durations(self, name: str) -> bool:
        """Whether its numbers are days. A frame's durations are read as plain numbers."""
        cells = self._first.source.sample(self.resolve(name))
        is_timed = isinstance(cells, np.ndarray) and cells.dtype.kind == "m"
        return is_timed or self.column(name).duration

    def is_void(self, name: str) -> bool:
        """Whether a column has no value at all that a model could use."""
        holds = self._first.source.unreadable(self.resolve(name))
        return holds is not None or self.unusable(name) == "empty"

    def unusable(self, name: str) -> str | None:
        """Why a column is not taken by default; None if it is."""
        source = self._first.source
        if holds := source.unreadable(self.resolve(name)):
            return holds
        column = self.column(name)
        cells = source.sample(column.name)
        if column.kind in ("text", "boolean"):
            levels, _ = Converter(column, self.options, source.typed).levels(cells, Origin())
            reason = usable.unusable_levels(column.name, levels)
        else:
            values = self._sample_numbers(column)
            # Where no column has a name, the lack of one does not mark a row number.
            is_named = not all(each.startswith("column ") for each in self.names)
            name = column.name * is_named
            reason = None if values is None else usable.unusable_numbers(name, values)
        # A series that starts late is empty only at the top.
        if reason != "mostly empty" or not self.rereadable:
            return reason
        filled, rows = self._count_filled(column)
        # A frame may be only the top of a table, as Dask's is here.
        return None if 2 * filled >= rows else "empty" if self._files and not filled else reason

    def _count_filled(self, column: Column) -> tuple[int, int]:
        filled = rows = 0
        for block in self.blocks([column]):
            if block.levels:
                known = block.levels[column.name].codes >= 0
            else:
                known = ~np.isnan(block.numbers[column.name])
            filled, rows = filled + int(np.count_nonzero(known)), rows + block.height
        return filled, rows

    def _sample_numbers(self, column: Column) -> NDArray[Any] | None:
        """None if a cell is bad: that is for `blocks` to report, with its line."""
        source = self._first.source
        try:
            cells = source.sample(self.resolve(column.name))
            if (
                isinstance(cells, np.ndarray)
                and cells.dtype.kind == "f"
                and not self.options.missing
            ):
                return cells
            converter = Converter(self.column(column.name, column), self.options, source.typed)
            return converter.numbers(cells, Origin())[0]
        except LeastwiseError:
            return None

    def blocks(
        self, columns: Sequence[Column], *, keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Block]:
        """All rows in order, in flat memory. `whole` allows one block if that copies nothing."""
        if self._started and not self.rereadable:
            raise LeastwiseError(
                "An iterator or a cursor can be read only once, and this needs the rows again. "
                "Pass a list of frames, a lazy frame or files.",
                code="read_once",
            )
        self._started = True
        return self._blocks(columns, keep, whole)

    def _blocks(
        self, columns: Sequence[Column], keep: Sequence[str], whole: bool
    ) -> Iterator[Block]:
        start = 0
        for reader in chain([self._first], map(self._reader, self._others)):
            if isinstance(reader.source, Frame) and not reader.source.file:
                reader.source.first = start
            for block in reader.blocks([*map(self.settled, columns)], keep, whole, start):
                start += block.height
                yield block
        if not start and tuple(keep) == self.names:  # A copy of no rows still has a header.
            yield empty_block(columns, keep)

    def _reader(self, piece: Any) -> Reader:
        if self._indexes is not None and not self.rereadable:
            self._indexes.append(_index(piece))
        return Reader(_source(piece, self.options), self.options)

    def parts(
        self, columns: Sequence[Column], *, keep: Sequence[str] = ()
    ) -> list[Callable[[], Iterator[Block]]]:
        """Readers that can be sent to other processes, and together give every row."""
        if not self._files:
            raise LeastwiseError("Workers can read only files. Give paths, or a Dask DataFrame.")
        read = partial(_read_part, self.options, tuple(columns), tuple(keep))
        parts: list[Callable[[], Iterator[Block]]] = []
        for file in self._files:
            if (rows := file.divisible_rows(self.options)) > 1.5 * PART_ROWS:
                starts = range(0, rows, PART_ROWS)
                parts += [partial(read, file, range(at, at + PART_ROWS)) for at in starts]
            else:
                parts.append(partial(read, file, None))
        return parts

    def frame_reader(
        self, columns: Sequence[Column], *, keep: Sequence[str] = ()
    ) -> Callable[[object], Iterator[Block]]:
        """A function, holding no rows, that reads another frame as this table is read."""
        return partial(_read_frame, self.options, tuple(columns), tuple(keep))

    def notes(
        self,
        cleaning: CleaningLog,
        columns: Sequence[Column],
        extremes: Mapping[str, Sequence[float]] | None = None,
    ) -> list[Problem]:
        """What was skipped, merged and converted, and what looks like a code for missing.

        `extremes` has columns' least and greatest values, which show a code beyond the sample.
        """
        suspects = {}
        for column in columns:
            if column.kind != "number" or (values := self._sample_numbers(column)) is None:
                continue
            whole = partial(self._numbers, column) if self.rereadable else None
            edges = map(float, cleaning.details("edge", column.name))
            if code := usable.hidden_code(values, (extremes or {}).get(column.name, edges), whole):
                suspects[column.name] = code
        own = self._first.source.notes([self.resolve(column.name) for column in columns])
        return reading_notes(cleaning, [*map(self.settled, columns)], suspects) + own

    def _numbers(self, column: Column) -> Iterator[NDArray[Any]]:
        return (block.numbers[column.name] for block in self.blocks([column]))

    def like_input(self, result: pl.DataFrame) -> pl.DataFrame | pd.DataFrame:
        """`result`, which has a row for each of ours, as pandas if pandas came in."""
        if not self._indexes or any(index is None for index in self._indexes):
            return result
        import pandas as pd

        first, *later = self._indexes
        index = first.append(later) if later else first
        copy = result.height <= _CHEAP_TO_COPY
        columns = {series.name: _for_pandas(series, copy) for series in result}
        frame = pd.DataFrame(columns, index=index, copy=False)
        if copy:
            return frame
        # Polars' memory is read-only. While `frame` lives, pandas copies a column to write to it.
        view = frame.copy(deep=False)
        weakref.finalize(view, id, frame)
        return view


def open_table(data: object, options: ReadOptions = DEFAULTS) -> Table:
    """Open paths, a dict of columns, a list of rows, a frame, or a list or iterator of frames."""
    if isinstance(data, Table):
        return data
    if (source := frame_source(data)) is not None:
        table = Table(source, options)
        table._indexes = [_index(data)]
        return table
    if is_path(data):
        return _open_files([data], options)
    if isinstance(data, list | tuple) and data and all(map(is_path, data)):
        return _open_files(list(data), options)
    if isinstance(data, list | tuple | Iterator):
        return _open_pieces(data, options)
    raise _not_a_table(data)


def _open_files(given: list[Any], options: ReadOptions) -> Table:
    scratch: list[Path] = []
    try:
        files = find_files(given, scratch)
        for at, file in enumerate(files, 1):
            others = files[at:]
            first = file.open_part(options) if others else file.open(options)
            if first.rows_estimate != 0:  # An empty file says little about its columns.
                break
        table = Table(first, options, others, files, collections(given))
    except BaseException:
        _delete(scratch)
        raise
    if scratch:
        weakref.finalize(table, _delete, scratch)
    return table


def _delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _open_pieces(data: Any, options: ReadOptions) -> Table:
    pieces = iter(data)
    piece = first = None
    for piece in pieces:
        if is_path(piece) and first is None:
            return _open_files([piece, *pieces], options)
        first = _source(piece, options)
        if first.rows_estimate != 0:  # An empty frame says little about its columns.
            break
    if first is None:
        raise LeastwiseError("There is no data: the list or iterator is empty, or was read before.")
    is_listed = isinstance(data, list | tuple) and not any(map(is_read_once, data))
    others = list(pieces) if is_listed else pieces
    table = Table(first, options, others)
    if _index(piece) is not None:
        table._indexes = [_index(each) for each in [piece, *(others if table.rereadable else ())]]
    return table


def _source(piece: Any, options: ReadOptions) -> Source:
    source = piece.open_part(options) if isinstance(piece, File) else frame_source(piece)
    if source is None:
        raise _not_a_table(piece)
    return source


def _not_a_table(data: object) -> LeastwiseError:
    return LeastwiseError(
        f"Cannot read data of type {type(data).__name__} as a table. Give a path, a dict of "
        "columns, a data frame or several frames. For bare arrays there is fit_arrays."
    )


def _index(frame: Any) -> Any:
    return frame.index if library(frame) == "pandas" else None


def _for_pandas(series: pl.Series, copy: bool) -> Any:
    import pandas as pd
    import polars as pl

    if series.dtype == pl.Boolean and series.has_nulls():
        return pd.arrays.BooleanArray(
            series.fill_null(False).to_numpy(), series.is_null().to_numpy(writable=True)
        )
    return series.to_numpy(writable=copy)


def _read_part(
    options: ReadOptions,
    columns: Sequence[Column],
    keep: Sequence[str],
    file: File,
    rows: range | None,
) -> Iterator[Block]:
    reader = Reader(file.open_part(options, rows), options)
    return reader.blocks(columns, keep, start=rows.start if rows else 0)


def _read_frame(
    options: ReadOptions, columns: Sequence[Column], keep: Sequence[str], frame: object
) -> Iterator[Block]:
    return Reader(_source(frame, options), options).blocks(columns, keep)
