"""Tables that are already in memory: dicts of columns, pandas and Polars frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.tables.block import Origin
from leastwise.tables.cells.conversion import spelt
from leastwise.tables.column import Column
from leastwise.tables.source import (
    SAMPLE_ROWS,
    Cells,
    Chunk,
    Coded,
    Foreign,
    Source,
    block_rows,
    coded,
    headers,
    quoted,
)

if TYPE_CHECKING:
    import polars as pl

#: Up to here, Python factorises text sooner than a library gets started.
_FEW_CELLS = 200
_VIEWABLE = {"Float32", "Float64"} | {f"{sign}Int{8 << n}" for sign in ("", "U") for n in range(4)}
#: How ADBC's and DuckDB's cursors hand over a result as an Arrow stream.
CURSOR_METHODS = ("fetch_arrow", "to_arrow_reader", "fetch_record_batch")
_FOREIGN_TYPES = {
    "List": "lists",
    "Array": "lists",
    "Struct": "records",
    "Map": "records",
    "Binary": "binary data",
}


def library(thing: object) -> str:
    """The package that an object's type, or an ancestor, comes from; nothing is imported."""
    return _package(type(thing))  # type: ignore[arg-type]


@lru_cache(maxsize=64)
def _package(own: type) -> str:
    for kind in own.__mro__:
        if (package := kind.__module__.partition(".")[0]) in ("pandas", "polars", "pyarrow"):
            return package
    return ""


def offers_arrow(data: object) -> bool:
    return any(hasattr(type(data), name) for name in ("__arrow_c_stream__", *CURSOR_METHODS))


def is_read_once(data: object) -> bool:
    """An iterator or a cursor. What knows its length is a table, and can be read again."""
    is_cursor = offers_arrow(data) and not hasattr(data, "__len__") and library(data) != "polars"
    return is_cursor or isinstance(data, Iterator)


class Frame(Source):
    """Columns of equal length, each fetched only when it is wanted."""

    def __init__(
        self, labels: Sequence[object], height: int, fetch: Callable[[int], Any], first: int = 0
    ) -> None:
        self.names, self.rows_estimate, self.height = headers(labels), height, height
        self._fetch, self.first = fetch, first
        self._fetched: dict[str, Any] = {}
        self._samples: dict[str, Cells] = {}

    def _column(self, name: str) -> Any:
        """A NumPy array, a pandas array, a Polars series or a list: all slice alike."""
        if name not in self._fetched:
            self._fetched[name] = _unwrapped(self._fetch(self.require([name])[name]), name)
        return self._fetched[name]

    def _slice(self, name: str, start: int, stop: int) -> Any:
        column = self._column(name)
        return column if start == 0 and stop >= self.height else column[start:stop]

    def sample(self, name: str) -> Cells:
        if name not in self._samples:
            self._samples[name] = _cells(self._slice(name, 0, SAMPLE_ROWS), name)
        return self._samples[name]

    def level_order(self, name: str) -> tuple[str, ...]:
        column = self._column(name)
        dtype = getattr(column, "dtype", None)
        # A Polars Categorical has categories too, but only in the order that it met them.
        is_declared = type(dtype).__name__ in ("Enum", "CategoricalDtype")
        return chosen_order(column.dtype.categories.to_list()) if is_declared else ()

    def unreadable(self, name: str) -> str | None:
        return _foreign(self._column(name))

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        step = block_rows(len(columns) + len(keep))
        if whole and self.height > step and all(map(self._is_best_whole, columns)):
            step = self.height
        for start in range(0, self.height, step):
            stop = min(start + step, self.height)
            cells = {c.name: _cells(self._slice(c.name, start, stop), c.name, c) for c in columns}
            kept = _kept({name: self._slice(name, start, stop) for name in keep})
            yield Chunk(stop - start, cells, Origin(self.first + start, "row", self.file), kept)

    def _is_best_whole(self, column: Column) -> bool:
        cells = self._column(column.name)
        if column.kind != "number":
            return column.kind == "text" and self._is_varied(column.name)
        is_array = isinstance(cells, np.ndarray)
        return is_array and (cells.dtype.kind in "iu" or cells.dtype.char in "fd")

    def _is_varied(self, name: str) -> bool:
        """Whether it has so many values that every block would have to read most of them again."""
        return 2 * sum(map(bool, coded(self.sample(name)).counts())) > SAMPLE_ROWS


def chosen_order(categories: list[Any]) -> tuple[str, ...]:
    """Nothing if they are merely sorted, which is what libraries do when nobody has chosen."""
    with suppress(TypeError):
        if categories == sorted(categories):
            return ()
    return tuple(map(spelt, categories))


def _foreign(column: Any) -> str | None:
    if isinstance(column, Foreign):
        return column.holds
    if isinstance(column, np.ndarray) and column.dtype.kind == "c":
        return "complex numbers"
    if library(column) == "polars":
        return _FOREIGN_TYPES.get(type(column.dtype).__name__)
    return None


def from_pandas(frame: Any) -> Frame:
    labels = frame.columns.tolist()
    if frame.columns.is_unique and frame.columns.nlevels == 1:
        return Frame(labels, len(frame), lambda at: frame[labels[at]])
    flat = [" ".join(map(str, each)) if isinstance(each, tuple) else each for each in labels]
    return Frame(flat, len(frame), lambda at: frame.iloc[:, at])


def from_polars(frame: pl.DataFrame) -> Frame:
    return Frame(frame.columns, frame.height, frame.to_series)


def from_columns(columns: Mapping[Any, Any]) -> Frame:
    """A single value stands for a whole column of it; if all are single, there is one row."""
    values = [_sized(each, name) for name, each in columns.items()]
    lengths = {name: len(each) for name, each in zip(columns, values, strict=True) if is_many(each)}
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise LeastwiseError(
            f"The columns differ in length: {quoted(long)} has {lengths[long]:,} values "
            f"and {quoted(short)} has {lengths[short]:,}."
        )
    _require_one_index(values)
    height = next(iter(lengths.values()), 1)
    return Frame(
        list(columns),
        height,
        lambda at: values[at] if is_many(values[at]) else [values[at]] * height,
    )


def from_rows(rows: Sequence[Mapping[Any, Any]]) -> Frame:
    labels = list(dict.fromkeys(label for row in rows for label in row))
    return Frame(labels, len(rows), lambda at: [row.get(labels[at]) for row in rows])


def _sized(values: Any, name: object) -> Any:
    if isinstance(values, Mapping | set | frozenset):
        raise LeastwiseError(f"{quoted(name)} is a {type(values).__name__}. Give a list of values.")
    if isinstance(values, np.ndarray) and values.ndim == 0:
        return values[()]
    return list(values) if isinstance(values, Iterator) else values


def is_many(values: object) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str | bytes)


def _require_one_index(values: list[Any]) -> None:
    indexes = [each.index for each in values if hasattr(each, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise LeastwiseError(
            "The pandas Series have different indexes, so their rows may not match. "
            "Put them in one DataFrame, or pass their values."
        )


def _unwrapped(column: Any, name: str) -> Any:
    if isinstance(column, Foreign):
        return column
    package = library(column)
    if package != "polars" and getattr(column, "ndim", 1) != 1:
        raise LeastwiseError(f"{quoted(name)} has {column.ndim} dimensions. A column has one.")
    if isinstance(column, np.ma.MaskedArray):
        return _from_list(column.tolist())
    if isinstance(column, np.ndarray):
        return column
    if package == "pandas":
        if isinstance(dtype := column.dtype, np.dtype) and dtype.kind != "O":
            return column.values
        if dtype.name.startswith("dictionary<"):
            return _unwrapped(getattr(column, "array", column).__arrow_array__(), name)
        if dtype.name in ("str", "string") and len(column) <= _FEW_CELLS:
            return [cell if isinstance(cell, str) else None for cell in column.tolist()]
        return getattr(column, "array", column)
    if package == "pyarrow":
        from leastwise.tables.formats.arrow_types import lone_column

        return lone_column(column)
    if package != "polars":
        return _from_list(list(column))
    if hasattr(column.dtype, "ext_storage"):
        column = column.ext.storage()
    # A view, which is quicker to slice than the series.
    is_plain = type(column.dtype).__name__ in _VIEWABLE and not column.has_nulls()
    return column.to_numpy() if is_plain and column.n_chunks() == 1 else column


def _from_list(values: list[Any]) -> Any:
    kinds = set(map(type, values))
    if kinds <= {int, float, type(None)} or all(issubclass(each, np.number) for each in kinds):
        try:
            array = np.array(values, dtype=float if type(None) in kinds else None)
        except OverflowError:
            return values
        return array if array.dtype.kind != "O" else values
    if any(kind.__name__ in ("NAType", "NaTType", "datetime64") for kind in kinds):
        return [_plain_value(value) for value in values]
    return values


def _plain_value(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def _cells(column: Any, name: str, wanted: Column | None = None) -> Cells:
    if isinstance(column, list):
        return column
    if holds := _foreign(column):
        raise LeastwiseError(
            f"{quoted(name)} holds {holds}, not real numbers, text or dates. "
            "Leave it out, or convert it first.",
            code="unreadable_column",
            column=name,
        )
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "fiubMm":
            return column
        return _from_list((column.astype(str) if column.dtype.kind == "S" else column).tolist())  # type: ignore[no-any-return]
    as_levels = wanted is not None and wanted.kind == "text"
    if library(column) == "polars":
        return _polars_cells(column, name, as_levels)
    return _pandas_cells(column, as_levels)


def _pandas_cells(array: Any, as_levels: bool) -> Cells:
    dtype = array.dtype
    if dtype.name == "category":
        return Coded(array.codes, array.categories.tolist(), categorical=True)
    if dtype.kind in "fiu" and not as_levels:
        narrow = dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8
        return np.asarray(array.to_numpy(dtype="f4" if narrow else "f8", na_value=np.nan))
    if dtype.kind == "M" and isinstance(getattr(dtype, "unit", None), str):
        return np.asarray(array.tz_convert(None))
    if dtype.name.startswith("period"):
        return np.asarray(array.to_timestamp())
    try:
        codes, values = array.factorize()
    except (TypeError, NotImplementedError):  # Cells that are lists or dicts.
        return [str(cell) for cell in array]
    return Coded(codes, values.tolist())


def _polars_cells(series: pl.Series, name: str, as_levels: bool) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return series.to_numpy()
    series = series.alias("")  # Polars takes a name such as * for a pattern, even on a series.
    if dtype.is_integer() and as_levels:
        return series.cast(pl.String)
    if dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128) and not series.has_nulls():
        return series.to_numpy()
    if dtype.is_numeric() or dtype == pl.Null:
        return series.cast(pl.Float64).to_numpy()
    if dtype == pl.Boolean:
        return Coded(series.cast(pl.Int8).fill_null(-1).to_numpy(), [False, True])
    if dtype == pl.Time:
        return series.cast(pl.String)
    if dtype.is_temporal():
        return series.to_numpy()
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return series.to_list() if dtype == pl.String and len(series) <= _FEW_CELLS else series
    if dtype == pl.Object:
        return series.to_list()
    raise LeastwiseError(f"{quoted(name)} holds {dtype} values, not numbers, text or dates.")


def _kept(columns: dict[str, Any]) -> pl.DataFrame | None:
    if not columns:
        return None
    import polars as pl

    return pl.DataFrame([_series(column, name) for name, column in columns.items()])


def _series(column: Any, name: str) -> pl.Series:
    import polars as pl

    if isinstance(column, pl.Series):
        return column.alias(name)
    if isinstance(column, Foreign):
        return pl.Series(name, [None] * column.height, pl.String)
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub":
        return pl.Series(name, column, nan_to_null=True)
    if isinstance(column, np.ndarray) and column.dtype.kind == "c":
        return pl.Series(name, column.astype(str))
    distinct = coded(_cells(column, name, Column(name, "text")))
    values = [None if value != value else value for value in distinct.values]
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) > 1 or not all(k.__module__ in ("builtins", "datetime") for k in kinds):
        values = [spelt(value) or None for value in values]
    # Code -1 counts from the end, where the null is.
    return pl.Series(name, [*values, None], strict=False).gather(distinct.codes.astype(np.int64))
