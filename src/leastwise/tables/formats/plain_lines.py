"""Polars' reading of a run of lines, used whenever the run is provably plain.

Asked for only some columns, Polars overlooks extra cells and merges lines at stray quotes. So the
shape of the run is checked too, by counting where that is proof enough.
"""

import csv
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leastwise.tables.formats.textfile import QUOTE, SLICE, count_byte
from leastwise.tables.locate.header import Header
from leastwise.tables.locate.labels import INDENTED_SUMMARY, SUMMARY, is_total
from leastwise.tables.locate.skipping import are_names
from leastwise.tables.texts import categories_of

#: What to parse a column as: numbers with that decimal mark, whole numbers, levels or plain text.
Parse = Literal[".", ",", "whole", "levels", "text"]

_NEWLINE, _RETURN = b"\n\r"


class Plain(NamedTuple):
    height: int
    #: By place: an array of numbers, or a series of text.
    cells: dict[int, Any]
    #: How many lines the run has, and, if that is more than its rows, how many precede each row.
    lines: int
    offsets: NDArray[np.int64] | None
    #: Those that may be the label of a total or a mean; "" for one that is not in the first cell.
    labels: list[str]
    #: How many empty rows were left out.
    empty: int


def read_plain(
    run: bytes, layout: Header, delimiter: str, plan: Mapping[int, Parse]
) -> Plain | None:
    """The places in `plan`, which include the first and last; None if any row needs thought."""
    run = run if run.endswith(b"\n") else run + b"\n"
    frame = _parse(run, layout.width, delimiter, plan)
    if frame is None:
        frame = _parse(run, layout.width, delimiter, dict.fromkeys(plan, "text"))
    if frame is None:
        return None
    rows = frame.height
    lines, offsets = count_byte(run, _NEWLINE) if QUOTE in run else rows, None
    outer = frame.select(str(at) for at in {layout.places[0], layout.width - 1})
    may_have_gaps = len(layout.places) > 1 and all(each.has_nulls() for each in outer)
    if lines != rows or may_have_gaps:
        found = _row_ends(run, ord(delimiter))
        if found is None or len(found.ends) != rows:
            return None
        offsets = np.append(0, found.lines[:-1] + 1)
        if len(empty := _empty_rows(run, found.ends, layout, delimiter)):
            run, filled = _without(run, found.ends, empty), np.ones(rows, bool)
            filled[empty] = False
            frame, offsets = frame.filter(filled), offsets[filled]
    cells = {int(series.name): series for series in frame}
    first = cells[layout.places[0]]
    if not _rectangular(run, layout, ord(delimiter), cells) or _interrupted(layout, first):
        return None
    numbers = {
        at: each.cast(float).to_numpy() for at, each in cells.items() if each.dtype.is_numeric()
    }
    labels = _labels(run, layout, cells)
    return Plain(frame.height, cells | numbers, lines, offsets, labels, rows - frame.height)


def _empty_rows(run: bytes, ends: NDArray[Any], layout: Header, delimiter: str) -> NDArray[Any]:
    """None of them, unless data follows each: else a gap may end the table, or start another."""
    starts, nothing = np.append(0, ends + 1), f"{delimiter}\r\n".encode()
    short = np.flatnonzero(np.diff(starts) <= layout.width + 1).tolist()
    empty = [at for at in short if not run[starts[at] : ends[at]].strip(nothing)]
    next_rows = {at + 1 for at in empty}.difference(empty)
    if len(ends) in next_rows:
        return ends[:0]
    texts = (run[starts[at] : ends[at]].decode(errors="replace") for at in next_rows)
    try:
        has_names = any(are_names(row, layout) for row in csv.reader(texts, delimiter=delimiter))
    except csv.Error:
        return ends[:0]
    return np.array([] if has_names else empty, np.intp)


def _without(run: bytes, ends: NDArray[Any], rows: NDArray[Any]) -> bytes:
    starts = np.append(0, ends + 1)
    spans = zip(starts[np.append(0, rows + 1)], starts[np.append(rows, -1)], strict=True)
    return b"".join(memoryview(run)[start:stop] for start, stop in spans)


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
            quote_char='"' if QUOTE in run else None,
            schema=schema,
            columns=sorted(plan) if len(plan) < width else None,
            decimal_comma=comma,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _rectangular(run: bytes, layout: Header, delimiter: int, cells: dict[int, pl.Series]) -> bool:
    """Whether each row is of full width, with more in it than its first cell."""
    last, width = cells[layout.width - 1], layout.width
    height = len(last)
    if any(cells[at].null_count() < height for at in range(len(layout.header), width)):
        return False
    # A full last column rules out short rows; the right total then rules out long ones.
    full = not _has_blanks(last)
    if full and (len(cells) == width or count_byte(run, delimiter) == height * (width - 1)):
        return True
    return width > 1 and _row_by_row(run, width, delimiter)


def _texts(cells: pl.Series) -> pl.Series:
    """The texts in a column, without repeats where that costs nothing."""
    if isinstance(cells.dtype, pl.Categorical):
        return categories_of(cells)
    return cells if cells.dtype == pl.String else pl.Series(dtype=pl.String)


def _has_blanks(cells: pl.Series) -> bool:
    return cells.has_nulls() or (not cells.dtype.is_numeric() and (_texts(cells) == "").any())


def _find(run: bytes, byte: int) -> NDArray[Any]:
    data, slices = np.frombuffer(run, np.uint8), range(0, len(run), SLICE)
    found = [np.flatnonzero(data[at : at + SLICE] == byte).astype(np.int32) + at for at in slices]
    return np.concatenate(found)


class _Ends(NamedTuple):
    """Where the quotes are, where each row ends, and on which line of the run."""

    quotes: NDArray[Any]
    ends: NDArray[Any]
    lines: NDArray[Any]


def _row_ends(run: bytes, delimiter: int) -> _Ends | None:
    """None unless all quotes enclose whole cells, as parsers disagree about any others."""
    data, breaks = np.frombuffer(run, np.uint8), _find(run, _NEWLINE)
    quotes = _find(run, QUOTE) if QUOTE in run else breaks[:0]
    # The byte "before" the first is the last, which is a line break.
    beside = np.append(data[quotes[::2] - 1], data[quotes[1::2] + 1])
    if len(quotes) % 2 or not np.isin(beside, [delimiter, _NEWLINE, _RETURN, QUOTE]).all():
        return None
    lines = np.flatnonzero(quotes.searchsorted(breaks) & 1 == 0)
    return _Ends(quotes, breaks[lines], lines)


def _row_by_row(run: bytes, width: int, delimiter: int) -> bool:
    if (found := _row_ends(run, delimiter)) is None:
        return False
    (quotes, ends, _), cuts = found, _find(run, delimiter)
    if len(cuts) != len(ends) * (width - 1):
        cuts = cuts[quotes.searchsorted(cuts) & 1 == 0]
    if len(cuts) != len(ends) * (width - 1):
        return False
    firsts, lasts = cuts[:: width - 1], cuts[width - 2 :: width - 1]
    if (lasts > ends).any() or (firsts[1:] < ends[:-1]).any():
        return False
    punctuation = width - 1 + (np.frombuffer(run, np.uint8)[ends - 1] == _RETURN)
    punctuation += quotes.searchsorted(ends) - quotes.searchsorted(firsts)
    return bool((ends - firsts > punctuation).all())


def _interrupted(layout: Header, first: pl.Series) -> bool:
    """Whether some row may be blank, or the header again."""
    name, texts = layout.header[layout.places[0]], _texts(first)
    if not name and layout.line and _has_blanks(first):
        return True
    return bool(len(texts) and ((texts == name) | texts.str.contains(r"^\s+$")).any())


def _labels(run: bytes, layout: Header, cells: dict[int, pl.Series]) -> list[str]:
    def summaries(place: int) -> list[str]:
        texts = _texts(cells[place])
        return texts.filter(texts.str.contains(SUMMARY)).unique().to_list() if len(texts) else []

    labels = summaries(layout.places[0])
    labels += (label for at in layout.inner for label in summaries(at) if is_total(label))
    if _has_blanks(cells[layout.places[0]]):
        labels += [""] * pl.Series([run]).cast(pl.String).str.contains(INDENTED_SUMMARY).item()
    return labels
