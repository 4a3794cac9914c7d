"""One Arrow column as a Polars series, including the types that Polars itself refuses."""

import re
from itertools import chain
from typing import Any

import polars as pl
from arro3.core import ChunkedArray, DataType, Field, dictionary_dictionary

from leastwise.tables.source import Foreign

_OFFSET_ZONE = r'"[-+]\d'
# Matched against a type's description, which spells out the types nested in it.
_BEYOND_POLARS = re.compile(
    rf"{_OFFSET_ZONE}|\b(?:Decimal256|Interval|Union|RunEndEncoded|(?:Large)?ListView)\("
)


def suits_polars(kind: DataType) -> bool:
    return not _BEYOND_POLARS.search(str(kind))


def lone_column(array: Any) -> pl.Series | Foreign:
    """An Arrow array that is not in a table."""
    column = ChunkedArray(array)
    series = for_polars(column, column.field)
    if DataType.is_dictionary(column.type) and isinstance(series, pl.Series) and len(series):
        known = chain.from_iterable(dictionary_dictionary(c).to_pylist() for c in column.chunks)
        values = pl.Series(list(dict.fromkeys(known))).drop_nulls()
        return series.cast(pl.String).cast(pl.Enum(values.cast(pl.String)))
    return series


def for_polars(column: ChunkedArray, field: Field) -> pl.Series | Foreign:
    kind = column.type
    if (inner := kind.value_type) is not None and (
        DataType.is_run_end_encoded(kind) or (DataType.is_dictionary(kind) and not is_text(inner))
    ):
        column, kind = column.cast(inner), inner
    if DataType.is_timestamp(kind) and not suits_polars(kind):
        return pl.Series(column.cast(DataType.timestamp(kind.time_unit or "us", tz="UTC")))
    # PostgreSQL's driver sends its exact numbers as text, which would be taken for codes.
    if DataType.is_decimal256(kind) or field.metadata.get(b"ADBC:postgresql:typname") == b"numeric":
        return pl.Series(column.cast(DataType.string())).cast(pl.Float64)
    if not suits_polars(kind):
        described = str(kind).partition("<")[2].partition("(")[0]
        return Foreign(f"Arrow's {described} values", len(column))
    # Without the field, whose extension type Polars may not know.
    return pl.Series(ChunkedArray(column.chunks, type=kind))


def is_text(kind: DataType | None) -> bool:
    return kind is not None and kind in (
        DataType.string(),
        DataType.large_string(),
        DataType.string_view(),
    )
