"""Polars' reading of a run of lines, used whenever the run is provably plain.

Asked for only some columns, Polars overlooks extra cells and merges lines at stray quotes. So the
shape of the run is checked too, by counting where that is proof enough.
"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leastwise.tables.locate.header import Header
from leastwise.tables.locate.skipping import INDENTED_SUMMARY, SUMMARY

#: What to parse a column as: numbers with that decimal mark, whole numbers, levels or plain text.
Parse = Literal[".", ",", "whole", "levels", "text"]

_SLICE = 1 << 18
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


def read_plain(
    run: bytes, layout: Header, delimiter: str, plan: Mapping[int, Parse]
) -> dict[int, pl.Series] | None:
    """The places in `plan`, which include the first and last; None if any row needs thought."""
    run = run if run.endswith(b"\n") else run + b"\n"
    frame = _parse(run, layout.width, delimiter, plan)
    if frame is None:
        frame = _parse(run, layout.width, delimiter, dict.fromkeys(plan, "text"))
    if frame is None:
        return None
    cells = {int(series.name): series for series in frame}
    plain = _rectangular(run, layout, ord(delimiter), cells)
    return cells if plain and not _labelled(run, layout, cells[layout.places[0]]) else None


def _parse(
    run: bytes, width: int, delimiter: str, plan: Mapping[int, Parse]
) -> pl.DataFrame | None:
    # With a decimal comma Polars still takes 1.250 for 1.25, so then there must be no points.
    comma = "," in plan.values() and b"." not in run
    types: dict[str, Any] = {"," if comma else ".": pl.Float64, "whole": pl.Int64}
    schema = {
        str(at): pl.Categorical(pl.Categories.random())
        if plan.get(at) == "levels"
        else types.get(plan.get(at, "text"), pl.String)
        for at in range(width)
    }
    try:
        return pl.read_csv(
            run,
            has_header=False,
            separator=delimiter,
            schema=schema,
            columns=sorted(plan) if len(plan) < width else None,
            decimal_comma=comma,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _rectangular(run: bytes, layout: Header, delimiter: int, cells: dict[int, pl.Series]) -> bool:
    """Whether each line is one row, of full width, with more in it than its first cell."""
    last, width = cells[layout.width - 1], layout.width
    data, height, has_quotes = np.frombuffer(run, np.uint8), len(last), b'"' in run
    if has_quotes and _count(data, _NEWLINE) != height:
        return False
    if any(cells[at].null_count() < height for at in range(len(layout.header), width)):
        return False
    # A full last column rules out short rows; the right total then rules out long ones.
    full = not _has_blanks(last)
    if full and (len(cells) == width or _count(data, delimiter) == height * (width - 1)):
        return True
    return width > 1 and _line_by_line(data, width, delimiter, has_quotes)


def _texts(cells: pl.Series) -> pl.Series:
    """The texts in a column, without repeats where that costs nothing."""
    if isinstance(cells.dtype, pl.Categorical):
        return cells.dtype.categories.to_series()
    return cells if cells.dtype == pl.String else pl.Series(dtype=pl.String)


def _has_blanks(cells: pl.Series) -> bool:
    return cells.has_nulls() or (_texts(cells) == "").any()


def _count(data: NDArray[np.uint8], byte: int) -> int:
    # Slices keep the comparison's result in cache: four times the speed of bytes.count.
    slices = range(0, len(data), _SLICE)
    return sum(int(np.count_nonzero(data[at : at + _SLICE] == byte)) for at in slices)


def _find(data: NDArray[np.uint8], byte: int) -> NDArray[Any]:
    slices = range(0, len(data), _SLICE)
    found = [np.flatnonzero(data[at : at + _SLICE] == byte).astype(np.int32) + at for at in slices]
    return np.concatenate(found)


def _line_by_line(data: NDArray[np.uint8], width: int, delimiter: int, has_quotes: bool) -> bool:
    ends, cuts = _find(data, _NEWLINE), _find(data, delimiter)
    quotes = _find(data, _QUOTE) if has_quotes else cuts[:0]
    opening = quotes[::2][quotes[::2] > 0]
    if not np.isin(data[opening - 1], [delimiter, _NEWLINE, _QUOTE]).all():
        return False
    if (quotes.searchsorted(ends) & 1).any():
        return False
    if len(cuts) != len(ends) * (width - 1):
        cuts = cuts[quotes.searchsorted(cuts) & 1 == 0]
    if len(cuts) != len(ends) * (width - 1):
        return False
    firsts, lasts = cuts[:: width - 1], cuts[width - 2 :: width - 1]
    if (lasts > ends).any() or (firsts[1:] < ends[:-1]).any():
        return False
    punctuation = width - 1 + (data[ends - 1] == _RETURN)
    punctuation += quotes.searchsorted(ends) - quotes.searchsorted(firsts)
    return bool((ends - firsts > punctuation).all())


def _labelled(run: bytes, layout: Header, first: pl.Series) -> bool:
    """Whether some row may be a total, a comment or the header again."""
    labels = _texts(first)
    if (labels == layout.header[layout.places[0]]).any():
        return True
    if labels.str.contains(rf"{SUMMARY}|^# |^\s+$").any():
        return True
    if not _has_blanks(first):
        return False
    return bool(pl.Series([run]).cast(pl.String).str.contains(INDENTED_SUMMARY).item())
