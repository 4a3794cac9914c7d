"""A run of typed rows, where they came from, and what was done to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from leastwise.tables.column import Column
from leastwise.tables.texts import Seen, Spellings
from leastwise.wording import counted

if TYPE_CHECKING:
    import polars as pl

K = TypeVar("K")

#: What happened, to which column (or ""), and a detail that is safe to publish (or "").
Event = tuple[str, str, str]


@dataclass(frozen=True)
class CleaningLog:
    """Counts of what reading did. Logs add, in any order."""

    events: Mapping[Event, int] = field(default_factory=dict)
    #: By column, how often each (key, spelling) was met.
    seen: Mapping[str, Seen] = field(default_factory=dict)

    def __add__(self, other: CleaningLog) -> CleaningLog:
        names = {**self.seen, **other.seen}
        return CleaningLog(
            _added(self.events, other.events),
            {name: _both(self.seen.get(name, {}), other.seen.get(name, {})) for name in names},
        )

    def details(self, what: str, name: str) -> dict[str, int]:
        """The counts of one kind of event in one column, by detail."""
        return {key[2]: n for key, n in self.events.items() if key[0] == what and key[1] == name}

    def spellings(self, name: str) -> dict[str, str]:
        """Each level's commonest spelling, by key. Of equals, `Sales` wins, then sorted order."""
        counts = self.seen.get(name, {})
        if isinstance(counts, Spellings) and len(only := dict(iter(counts))) == len(counts):
            return only
        best: dict[str, str] = {}
        for key, text in sorted(counts, key=lambda p: (-counts[p], not p[1].istitle(), p[1])):
            best.setdefault(key, text)
        return best


def _both(left: Seen, right: Seen) -> Seen:
    if left and right and (isinstance(left, Spellings) or isinstance(right, Spellings)):
        return Spellings.of(left) + Spellings.of(right)
    return _added(left, right)


def _added(left: Mapping[K, int], right: Mapping[K, int]) -> Mapping[K, int]:
    if not left or not right:
        return left or right
    return {**left, **{key: left.get(key, 0) + count for key, count in right.items()}}


@dataclass(frozen=True)
class Origin:
    """Where a run of rows is, as its owner would look for it."""

    #: The number of the first row, or of each row if some were skipped.
    numbers: int | NDArray[np.int64] = 0
    noun: str = "row"
    file: str = ""

    def lines(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        rows = np.asarray(rows, dtype=np.int64)
        return rows + self.numbers if isinstance(self.numbers, int) else self.numbers[rows]

    def where(self, rows: NDArray[np.intp]) -> str:
        if not len(rows):
            return f"no {self.noun}"
        place = f"{self.noun} {self.lines(rows[:1])[0]}" + (f" of {self.file}" * bool(self.file))
        more = f" (and {counted(len(rows) - 1, f'more {self.noun}')})"
        return place + more * (len(rows) > 1)


@dataclass(frozen=True)
class Levels:
    """A text column: `keys[codes[i]]` is the level of row i, and code -1 is missing."""

    codes: NDArray[np.int32]
    keys: Sequence[str]


@dataclass(frozen=True)
class Block:
    """Consecutive rows. Missing numbers are NaN; dates are days since 1970."""

    start: int
    height: int
    numbers: Mapping[str, NDArray[Any]]
    levels: dict[str, Levels]
    kept: pl.DataFrame | None = None
    cleaning: CleaningLog = CleaningLog()
    origin: Origin = Origin()
    #: By line, why a cell of a `Forgiving` column was left as a gap.
    unread: Mapping[int, str] = field(default_factory=dict)

    @property
    def cells(self) -> pl.DataFrame:
        """The `keep` columns as the source has them. Only this needs Polars loaded."""
        import polars as pl

        return pl.DataFrame() if self.kept is None else self.kept

    def lines(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        """The line or sheet row that a user sees; in a frame, the position from 0."""
        return self.origin.lines(rows)

    def where(self, rows: NDArray[np.intp]) -> str:
        """`line 18 of pay.csv (and 2 more lines)`."""
        return self.origin.where(rows)


def empty_block(columns: Sequence[Column], keep: Sequence[str] = ()) -> Block:
    numbers = {c.name: np.empty(0) for c in columns if c.kind in ("number", "date")}
    levels = {c.name: Levels(np.empty(0, np.int32), []) for c in columns if c.name not in numbers}
    if not keep:
        return Block(0, 0, numbers, levels)
    import polars as pl

    return Block(0, 0, numbers, levels, pl.DataFrame(schema=dict.fromkeys(keep, pl.String)))
