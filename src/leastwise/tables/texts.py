"""Very many distinct texts, such as ids, kept in Polars so that none costs a step of Python.

Each class reads as the list or dict that fewer texts would be held in.
"""

from __future__ import annotations

from collections.abc import Collection, ItemsView, Iterator, Mapping, Sequence, ValuesView
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

#: From here Polars is the quicker; and for texts that Python holds, worth loading.
MANY_TEXTS, MANY_PYTHON_TEXTS = 1_000, 20_000
_UNSUMMED_ROWS = 500_000

#: How often each (key, spelling) was met.
Seen = Mapping[tuple[str, str], int]


class Texts(Sequence[str]):
    """Distinct texts. They become Python's only if asked for."""

    def __init__(self, series: pl.Series) -> None:
        self.series = series

    def __reduce__(self) -> tuple[Any, ...]:
        return Texts, (self.series,)

    @cached_property
    def _listed(self) -> list[str]:
        return self.series.to_list()

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, index: Any) -> Any:
        return self._listed[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def places(self, texts: Sequence[str]) -> NDArray[np.intp]:
        """Where each is among these, which are sorted; or −1."""
        wanted = series_of(texts)
        if wanted.equals(self.series):
            return np.arange(len(self))
        found = self.series.search_sorted(wanted).to_numpy().astype(np.intp).clip(max=len(self) - 1)
        return np.where((self.series.gather(found) == wanted).to_numpy(), found, -1)


def series_of(texts: Sequence[str]) -> pl.Series:
    import polars as pl

    return texts.series if isinstance(texts, Texts) else pl.Series(list(texts), dtype=pl.String)


def taken(texts: Sequence[str], places: NDArray[Any]) -> Sequence[str]:
    """Those at some places, which rise."""
    if len(places) == len(texts):
        return texts
    if not isinstance(texts, Texts):
        return [texts[at] for at in places.tolist()]
    some = texts.series.gather(places)
    return Texts(some) if len(some) >= MANY_TEXTS else some.to_list()


def ranked(*runs: pl.Series) -> tuple[NDArray[np.intp], Texts]:
    """Each text's place among the distinct ones, and those, sorted as Python would."""
    import polars as pl

    texts = pl.concat(runs, rechunk=True)
    if len(runs) == 1 and (texts[:-1] < texts[1:]).all():
        return np.arange(len(texts)), Texts(texts)
    places = texts.rank("dense").to_numpy().astype(np.intp) - 1
    examples = np.empty(places.max(initial=-1) + 1, np.intp)
    examples[places] = np.arange(len(places))
    distinct = texts.gather(examples)
    # A copy, since long texts would keep alive every buffer that they were ever read from.
    return places, Texts(distinct + "")


def categories_of(cells: pl.Series) -> pl.Series:
    """Of a Polars categorical: its texts, by code, up to the last that it uses."""
    import polars as pl

    codes = cells.to_physical()
    last: Any = codes.max()
    every = pl.Series(np.arange(0 if last is None else last + 1)).cast(codes.dtype)
    return every.cat.to(cells.dtype).cast(pl.String)


class Spellings(Seen):
    """Rows of a key, a text and a count. Pairs repeat until summing them is worth its cost."""

    def __init__(self, rows: pl.DataFrame, summed: int) -> None:
        """`summed` is the most rows that were known to be distinct."""
        self._rows, self._summed = rows, summed

    @classmethod
    def of(cls, seen: Seen) -> Spellings:
        import polars as pl

        if isinstance(seen, Spellings):
            return seen
        keys, texts = series_of([key for key, _ in seen]), series_of([text for _, text in seen])
        return cls.counted(keys, texts, pl.Series(list(seen.values()), dtype=pl.Int64))

    @classmethod
    def counted(cls, keys: pl.Series, texts: pl.Series, counts: Any) -> Spellings:
        import polars as pl

        return cls(pl.DataFrame({"key": keys, "text": texts, "count": counts}), 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spellings, (self._rows, self._summed)

    def __add__(self, other: Spellings) -> Spellings:
        both = Spellings(self._rows.vstack(other._rows), max(self._summed, other._summed))
        if both._rows.height <= _UNSUMMED_ROWS + 2 * both._summed:
            return both
        return Spellings(both._table, both._table.height)

    @cached_property
    def _table(self) -> pl.DataFrame:
        import polars as pl

        summed = self._rows.group_by("key", "text", maintain_order=True).sum()
        return summed.with_columns(pl.col("key", "text") + "")

    @cached_property
    def _counts(self) -> Seen:
        return _as_dict(self._table)

    def __bool__(self) -> bool:
        return self._rows.height > 0

    def __len__(self) -> int:
        return self._table.height

    def __getitem__(self, pair: tuple[str, str]) -> int:
        return self._counts[pair]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._counts)

    def items(self) -> ItemsView[tuple[str, str], int]:
        return self._counts.items()

    def values(self) -> ValuesView[int]:
        return self._counts.values()

    def among(self, part: Literal["key", "text"], wanted: Collection[str]) -> Seen:
        found = self._rows.filter(self._rows[part].is_in(list(wanted)))
        return Spellings(found, 0)._counts if found.height else {}


def _as_dict(table: pl.DataFrame) -> Seen:
    keys, texts, counts = (each.to_list() for each in table)
    return dict(zip(zip(keys, texts, strict=True), counts, strict=True))


def keys_among(seen: Seen, keys: Collection[str]) -> set[str]:
    """Those that occur."""
    few = seen.among("key", keys) if isinstance(seen, Spellings) else seen
    return {key for key, _ in few if key in keys}


def counts_of(seen: Seen, texts: Collection[str]) -> dict[str, int]:
    """How often those of some spellings that occur were met."""
    few = seen.among("text", texts) if isinstance(seen, Spellings) else seen
    return {text: count for (_, text), count in few.items() if text in texts}
