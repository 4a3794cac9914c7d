"""Polars' reading of the numbers in a column of text that need no grammar."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from leastwise.tables.column import Column

if TYPE_CHECKING:
    import polars as pl


def regular_numbers(text: pl.Series, column: Column) -> pl.Series:
    """The cells whose reading is beyond doubt; null for all others."""
    import polars as pl

    if column.decimal == "." and not column.unit:
        plain = text.cast(pl.Float64, strict=False)
        if plain.null_count() - text.null_count() <= len(text) // 4:
            return plain
    mark, group = (",", ".") if column.decimal == "," else (".", ",")
    digits = "[0-9]+"
    if column.decimal:
        digits = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)(?:[{mark}][0-9]+)?"
    if re.search("[-0-9., ]", column.unit):  # Its signs would pass for part of the number.
        return pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    unit = f"(?:{re.escape(column.unit)})" + "?" * (not column.needs_unit)
    shape = f"^ *-?{digits} ?{unit} *$" if column.unit_after else f"^ *-?{unit}{digits} *$"
    bare = pl.first().str.replace_all(f"[^-0-9{mark}]", "").str.replace(",", ".", literal=True)
    value = (bare + "e-2" if column.unit == "%" else bare).cast(pl.Float64, strict=False)
    return (
        text.to_frame("x").select(pl.when(pl.first().str.contains(shape)).then(value)).to_series()
    )
