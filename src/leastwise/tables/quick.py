"""Polars' reading of a run of lines, used whenever the run is provably plain.

Asked for only some columns, Polars overlooks extra cells and merges lines at stray quotes. So the
shape of the run is checked too, by counting where that is proof enough.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leastwise.tables.column import Mark
from leastwise.tables.layout import Layout
from leastwise.tables.sieve import SUMMARY

_SLICE = 1 << 18
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


def read_plain(
    run: bytes, layout: Layout, delimiter: str, wanted: Mapping[int, Mark | None]
) -> dict[int, pl.Series] | None:
    """The wanted places, as floats where a decimal mark is given; None if any row needs thought."""
    first, last = layout.places[0], layout.width - 1
    marks = {last: None, first: None, **wanted}
    frame = _parse(run, layout, delimiter, marks)
    if frame is None and any(marks.values()):
        frame = _parse(run, layout, delimiter, dict.fromkeys(marks))
    if frame is None or not run.endswith(b"\n"):
        return None
    cells = {int(series.name): series for series in frame}
    if not _rectangular(run, layout, delimiter, cells) or _labelled(run, layout, cells[first]):
        return None
    return cells


def _parse(
    run: bytes, layout: Layout, delimiter: str, marks: Mapping[int, Mark | None]
) -> pl.DataFrame | None:
    # With a decimal comma Polars still takes 1.250 for 1.25, so then there must be no points.
    comma = "," in marks.values() and "." not in marks.values() and b"." not in run
    mark = "," if comma else "."
    schema = {
        str(at): pl.Float64 if marks.get(at) == mark else pl.String for at in range(layout.width)
    }
    try:
        return pl.read_csv(
            run,
            has_header=False,
            separator=delimiter,
            schema=schema,
            columns=sorted(marks) if len(marks) < layout.width else None,
            decimal_comma=comma,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _rectangular(run: bytes, layout: Layout, delimiter: str, cells: dict[int, pl.Series]) -> bool:
    """Whether each line is one row, of full width, with more in it than its first cell."""
    last = cells[layout.width - 1]
    data, height, has_quotes = np.frombuffer(run, np.uint8), len(last), b'"' in run
    if has_quotes and _count(data, _NEWLINE) != height:
        return False
    if layout.width > len(layout.header) and any(
        cells.get(at) is None or _blanks(cells[at]) < height
        for at in range(len(layout.header), layout.width)
    ):
        return False
    # A full last column rules out short rows; the right total then rules out long ones.
    if not _blanks(last):
        if len(cells) == layout.width and not has_quotes:
            return True
        if _count(data, ord(delimiter)) == height * (layout.width - 1) and not has_quotes:
            return True
    return layout.width > 1 and _line_by_line(data, layout.width, ord(delimiter), has_quotes)


def _blanks(cells: pl.Series) -> int:
    if cells.dtype != pl.String:
        return cells.null_count()
    return cells.null_count() + int((cells == "").sum())


def _count(data: NDArray[np.uint8], byte: int) -> int:
    # Slices keep the comparison's result in cache: four times the speed of bytes.count.
    slices = range(0, len(data), _SLICE)
    return sum(int(np.count_nonzero(data[at : at + _SLICE] == byte)) for at in slices)


def _line_by_line(data: NDArray[np.uint8], width: int, delimiter: int, has_quotes: bool) -> bool:
    ends, cuts = _find(data, _NEWLINE), _find(data, delimiter)
    if has_quotes:
        quotes = _find(data, _QUOTE)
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
    after_first = ends - firsts - (data[ends - 1] == _RETURN)
    all_quoted_and_empty = (after_first == 3 * (width - 1)) & (
        data[lasts + 2 * (lasts + 2 <= ends)] == _QUOTE
    )
    return not (
        (after_first == width - 1) | (all_quoted_and_empty & (data[lasts + 1] == _QUOTE))
    ).any()


def _find(data: NDArray[np.uint8], byte: int) -> NDArray[Any]:
    slices = range(0, len(data), _SLICE)
    found = [np.flatnonzero(data[at : at + _SLICE] == byte).astype(np.int32) + at for at in slices]
    return np.concatenate(found)


def _labelled(run: bytes, layout: Layout, first: pl.Series) -> bool:
    """Whether some row may be a total, a comment or the header again."""
    if first.dtype == pl.String:
        again = first == layout.header[layout.places[0]]
        if again.any() or first.str.contains(rf"{SUMMARY}|^# |^\s+$").any():
            return True
    if not _blanks(first):
        return False
    # The label may be in a later cell, so look at the lines that start with an empty one.
    later = re.sub(r"^\(\?i\)\^", "(?im)^", SUMMARY).replace(r"\W*", r"[^\w\n]+", 1)
    whole = pl.Series([run]).cast(pl.String)
    return bool(whole.str.contains(later.partition(r"|\stotal")[0]).item())
