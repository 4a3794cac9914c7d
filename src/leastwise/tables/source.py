"""What every kind of input provides: names, a sample, and runs of cells not yet interpreted."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError, Problem
from leastwise.tables.block import CleaningLog, Origin
from leastwise.tables.column import Column, trim
from leastwise.tables.texts import MANY_PYTHON_TEXTS, MANY_TEXTS, Texts, categories_of, series_of
from leastwise.wording import printable

if TYPE_CHECKING:
    import polars as pl

SAMPLE_ROWS = 2000
BLOCK_CELLS = 2_000_000
MOST_COLUMNS = 20_000


class NoRows(LeastwiseError):
    """A file with at most a header: a mistake on its own, but usual as one part of many."""


@dataclass(frozen=True)
class Coded:
    """Cells as positions in a list of distinct values; -1 is missing."""

    codes: NDArray[Any]
    values: Sequence[Any]
    #: The source itself calls these categories, whatever they look like.
    categorical: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def counts(self) -> list[int]:
        known = self.codes if self.codes.min(initial=0) == 0 else self.codes[self.codes >= 0]
        return list(np.bincount(known, minlength=len(self.values)).tolist())

    def many_texts(self) -> pl.Series | None:
        """The values, if they are all text and too many to take one at a time."""
        values = self.values
        if isinstance(values, Texts):
            return values.series
        if len(values) < MANY_PYTHON_TEXTS or not set(map(type, values)) <= {str, type(None)}:
            return None
        try:
            return series_of(values)
        except UnicodeError:  # Half of a surrogate pair, which only Python can hold.
            return None

    def tally(self) -> Iterator[tuple[Any, int]]:
        """Each value that occurs, and how often."""
        return ((cell, n) for cell, n in zip(self.values, self.counts(), strict=True) if n)


@dataclass(frozen=True)
class Foreign:
    """A column of a type that no library here can convert. It is copied out as blanks."""

    holds: str
    height: int

    def __getitem__(self, rows: slice) -> Foreign:
        return Foreign(self.holds, len(range(self.height)[rows]))


#: An array holds numbers, booleans or datetimes; a Polars series holds text; a list, anything.
Cells: TypeAlias = "NDArray[Any] | pl.Series | list[Any] | Coded"


@dataclass(frozen=True)
class Chunk:
    height: int
    cells: dict[str, Cells]
    origin: Origin
    kept: pl.DataFrame | None = None
    cleaning: CleaningLog = field(default_factory=CleaningLog)

    @property
    def lines(self) -> NDArray[np.int64]:
        return self.origin.lines(np.arange(self.height))

    def only(self, wanted: NDArray[np.bool_]) -> Chunk:
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        cells = {name: _taken(each, rows) for name, each in self.cells.items()}
        kept = None if self.kept is None else self.kept[rows]
        return Chunk(len(rows), cells, replace(self.origin, numbers=self.origin.lines(rows)), kept)


def _taken(cells: Cells, rows: NDArray[np.intp]) -> Cells:
    if isinstance(cells, Coded):
        return replace(cells, codes=cells.codes[rows])
    return [cells[at] for at in rows.tolist()] if isinstance(cells, list) else cells[rows]


class Source(ABC):
    """One file or frame."""

    names: tuple[str, ...]
    rows_estimate: int | None = None
    #: The file's name, for messages.
    file = ""
    #: Whether its columns have types of their own, as in frames and Parquet.
    typed = True
    delimiter: str | None = None
    #: Whether `chunks` may be called more than once.
    rereadable = True

    @abstractmethod
    def sample(self, name: str) -> Cells:
        """The first cells of a column."""

    @abstractmethod
    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        """All rows, in order. The columns' kinds are a hint that may speed up parsing."""

    def rest(self, name: str) -> Iterator[list[Any]]:
        """A column's distinct values, run by run, for what the sample leaves open."""
        for chunk in self.chunks([Column(name, "text")]):
            if chunk.height:
                yield list(coded(chunk.cells[name]).values)

    def unit(self, name: str) -> tuple[str, bool] | None:
        """The currency or % that a column is formatted with, and whether it follows the number."""
        return None

    def level_order(self, name: str) -> tuple[str, ...]:
        """A column's categories, if the source declares an order for them."""
        return ()

    def unreadable(self, name: str) -> str | None:
        """What a column holds, if that is not numbers, text or dates: "lists", say."""
        return None

    def notes(self, names: Sequence[str]) -> list[Problem]:
        """What a user should know about these columns that only this format can tell."""
        return []

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def require(self, names: Sequence[str]) -> dict[str, int]:
        """The position of each name. A name used twice is an error only once it is wanted."""
        position = self._positions
        if len(position) < len(self.names):
            counts = Counter(self.names)
            for name in names:
                if counts[name] > 1:
                    raise LeastwiseError(
                        f"{self.file or 'The table'} has {counts[name]} columns named "
                        f"{quoted(name)}. Give each its own name.",
                        code="duplicate_column",
                        column=name,
                    )
        return {name: position[name] for name in names}


def coded(cells: Cells) -> Coded:
    """Factorise, so that each distinct value is interpreted once."""
    if isinstance(cells, Coded):
        return cells
    if isinstance(cells, np.ndarray):
        distinct, codes = np.unique(cells, return_inverse=True)
        if distinct.dtype.kind == "M":
            distinct = distinct.astype("datetime64[us]")
        elif distinct.dtype.kind == "f" and distinct.itemsize < 8:
            distinct = distinct.astype(str).astype(float)  # 0.1, not 0.10000000149.
        return Coded(codes, distinct.tolist())
    if isinstance(cells, list):
        return _coded_list(cells)
    import polars as pl

    declared = cells.dtype != pl.String
    categories = getattr(cells.dtype, "categories", None)
    # Categories are often shared between columns, and so may be far more than these cells use.
    if not isinstance(categories, pl.Categories) or categories.is_global():
        categories = pl.Categories.random()
        cells = cells.cast(pl.String).cast(pl.Categorical(categories))
    positions = cells.to_physical()
    if positions.has_nulls():
        positions = positions.cast(pl.Int32).fill_null(-1)
    few = list(islice(categories, MANY_TEXTS))
    values = few if len(few) < MANY_TEXTS else Texts(categories_of(cells))
    return Coded(positions.to_numpy().astype(np.intp), values, declared)


def _coded_list(cells: list[Any]) -> Coded:
    try:
        position = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:  # Lists and dicts in cells cannot be hashed.
        return _coded_list([None if cell is None else str(cell) for cell in cells])
    return Coded(np.fromiter(map(position.get, cells), np.int32, len(cells)), list(position))


def headers(labels: Sequence[object]) -> tuple[str, ...]:
    """Column names: trimmed, on one line, and `column 3` where there is none."""
    if len(labels) > MOST_COLUMNS:
        raise LeastwiseError(
            f"The table has {len(labels):,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Check that each row is one case.",
            code="too_many_columns",
        )
    names = (" ".join(map(str.strip, trim(str(label)).splitlines())) for label in labels)
    return tuple(name or f"column {at}" for at, name in enumerate(names, 1))


def text_frame(columns: Mapping[str, list[str] | pl.Series]) -> pl.DataFrame | None:
    """Cells as typed, with null for an empty one; None if there are no columns."""
    if not columns:
        return None
    import polars as pl

    frame = pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in columns.items()])
    return frame.select(pl.all().replace("", None))


def block_rows(width: int) -> int:
    return max(256, BLOCK_CELLS // max(width, 4))


def quoted(cell: object) -> str:
    """A cell or name as a message shows it."""
    text = str(cell).strip()
    return f'"{printable(text if len(text) <= 60 else text[:57] + "...")}"'


def first_line(error: BaseException) -> str:
    """A library's complaint, cut down to fit in one of our messages."""
    return printable(str(error).strip().partition("\n")[0][:160]).rstrip(".")
