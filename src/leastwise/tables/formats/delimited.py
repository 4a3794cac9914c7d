"""CSV and its kin."""

from __future__ import annotations

import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leastwise.core.threads import ordered_map
from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.block import CleaningLog, Origin
from leastwise.tables.cells.numerals import all_bare
from leastwise.tables.column import Column, normalised
from leastwise.tables.formats.splitting import Splitter, find_delimiter, has_spaced_quotes
from leastwise.tables.formats.textfile import QUOTE, TextFile, whole_rows
from leastwise.tables.locate.header import Row, find_header
from leastwise.tables.locate.labels import (
    EXACTLY_TOTAL,
    MENTIONS_TOTAL,
    is_summary,
    is_total,
    label_of,
)
from leastwise.tables.locate.skipping import RowSkipper
from leastwise.tables.locate.totals import (
    NO_TOTALS,
    Totals,
    bare_sum,
    find_totals,
    lone_total,
    may_be_total,
)
from leastwise.tables.source import SAMPLE_ROWS, Cells, Chunk, Source, text_frame

if TYPE_CHECKING:
    from leastwise.tables.formats.plain_lines import Parse, Plain

HEAD_BYTES = 1 << 16
BLOCK_BYTES = 6 << 20
_FEWEST_LINES = 100
_CAREFUL_CELLS = 200_000
_FEW_CELLS = 3000
_TAIL_ROWS = 12
_PIECES, _LEAST_PARTED = 8, 1 << 15
#: JSON, HTML and XML, which would otherwise pass for a table of nonsense.
_MARKUP = re.compile(r'\s*(?:\{\s*"|\[\s*\{|(?i:<(?:\?xml|!doctype|html|table)))')


class Delimited(Source):
    """The `csv` module reads the head, and any run of lines that Polars cannot vouch for.

    Totals take a pass of their own, made only once a row is met that could be one.
    """

    typed = False
    delimiter: str

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.file, self.text = name, TextFile(path, name, options.encoding)
        self._options = options
        self._totals: Totals | None = None
        head, self._head_bytes, self._complete = self._head(options.header_line or 0)
        text = self.text.decode(head)
        if _MARKUP.match(text):
            raise LeastwiseError(
                f"{name} is JSON, HTML or XML, which is not a table that can be read. "
                "Save it as CSV, Excel or Parquet.",
                code="not_a_table",
            )
        self.delimiter = mark = options.delimiter or find_delimiter(text)
        self._spaced = mark == " " or has_spaced_quotes(text, mark)
        splitter = Splitter(name, mark, self._spaced)
        rows = list(splitter.rows(text))
        if self._complete:
            splitter.finish()
        self.layout = find_header(rows, name, options.header_line, by_spaces=mark == " ")
        self.names, self._body = self.layout.names, rows[self.layout.above :]
        self._resume = (splitter.line, splitter.unfinished)
        self._ends_cleanly = text.endswith(("\n", "\r"))
        size = path.stat().st_size * (4 if self.text.zipped else 1)
        self.rows_estimate = len(self._body) * (len(head) if self._complete else size) // len(head)
        self._take_sample()

    def _take_sample(self) -> None:
        skipper = RowSkipper(self.layout, self.file, "line")
        data = list(skipper.feed(self._body))
        self._complete = self._complete or skipper.end is not None
        if self._complete:
            data += skipper.finish(self._ends_cleanly)
        self._sample = [cells for _, cells in data[:SAMPLE_ROWS]]
        labels = Counter(self._summary_labels(data))
        #: Means are looked for only at the foot, so one that comes twice is a level.
        self._levels = {
            k for k, n in labels.items() if k and n > 1 and not MENTIONS_TOTAL.search(k)
        }
        if self._complete or labels.keys() - self._levels:
            totals = set(self._seek_totals().lines[: len(data)].tolist())
            self._sample = [cells for line, cells in data if line not in totals][:SAMPLE_ROWS]

    def _summary_labels(self, rows: Iterable[Row]) -> Iterator[str]:
        """Folded; "" for one that is not in a first column of text."""
        first = self.layout.places[0]
        is_text, inner = first not in self.layout.numeric, self.layout.inner
        for _, cells in rows:
            yield from (normalised(cells[at]) for at in inner if is_total(cells[at]))
            if is_summary((cell := cells[first].strip()) or label_of(cells)[1]):
                yield normalised(cell) * is_text

    def _seek_totals(self) -> Totals:
        if self._totals is None:
            with_totals = copy(self)
            with_totals._totals = NO_TOTALS
            self._totals = find_totals(with_totals, self.layout, self._options)
        return self._totals

    def _notice(self, labels: Iterable[str]) -> None:
        if self._totals is None and not self._levels.issuperset(labels):
            self._seek_totals()

    def _head(self, skipped: int) -> tuple[bytes, int, bool]:
        """Enough lines to judge by, the size that fetches them, and whether there are no more."""
        size = HEAD_BYTES
        while True:
            head, last = next(self.text.runs(size, size))
            if last or size >= 1 << 22 or head.count(b"\n") >= _FEWEST_LINES + skipped:
                return head or b"\n", size, last
            size *= 4

    def sample(self, name: str) -> Cells:
        return self._sampled(self.layout.places[self.require([name])[name]])

    def _sampled(self, place: int) -> list[str]:
        return [cells[place] for cells in self._sample]

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        names = [column.name for column in columns]
        places = {n: self.layout.places[at] for n, at in self.require([*names, *keep]).items()}
        wanted = _Wanted(self.file, places, names, keep)
        skipper = RowSkipper(self.layout, self.file, "line")
        tail: deque[Row] = deque(maxlen=_TAIL_ROWS)
        plan = self._plan(columns, wanted)
        sums = {at: 0.0 for at in places.values() if plan[at] not in ("text", "levels")}
        # Each chunk waits for the next, as only the file's end shows which row is the last.
        waiting: list[Chunk] = []
        for chunk in self._every_row(wanted, plan, skipper, tail):
            yield from map(self._without_totals, waiting)
            waiting = [chunk]
            for name in names if self._totals is None else ():
                if places[name] in sums:
                    sums[places[name]] += bare_sum(chunk.cells[name])
        if self._totals is None and tail:
            self._judge_last_row(tail, sums)
        yield from map(self._without_totals, waiting)
        cleaning = skipper.cleaning() + (self._totals or NO_TOTALS).cleaning
        if self.text.encoding == "cp1252" and not self._options.encoding:
            cleaning += CleaningLog({("encoding", "", ""): 1})
        yield Chunk(0, {}, Origin(), cleaning=cleaning)

    def _judge_last_row(self, tail: deque[Row], sums: dict[int, float]) -> None:
        """A file's only total needs no adding up if it is plainly called one."""
        rows, (line, last) = [*self._sample, *(cells for _, cells in tail)], tail[-1]
        is_called_total = EXACTLY_TOTAL.fullmatch(label_of(last)[1])
        if is_called_total and not may_be_total(rows[:-1], self.layout, {}):
            self._totals = lone_total(line)
        elif may_be_total(rows, self.layout, sums):
            self._seek_totals()
        self._notice(self._summary_labels([tail[-1]]))

    def _without_totals(self, chunk: Chunk) -> Chunk:
        return (self._totals or NO_TOTALS).taken_from(chunk)

    def _every_row(
        self, wanted: _Wanted, plan: dict[int, Parse], skipper: RowSkipper, tail: deque[Row]
    ) -> Iterator[Chunk]:
        """With any totals. `tail` is left holding the last few, and the very last is not judged."""

        def carefully(rows: Iterator[Row]) -> Iterator[Chunk]:
            while batch := list(islice(rows, max(1, _CAREFUL_CELLS // self.layout.width))):
                self._notice(self._summary_labels([*[*tail][-1:], *batch[:-1]]))
                tail.extend(batch)
                yield wanted.from_rows(batch)

        head, ends_cleanly = skipper.feed(self._body), self._ends_cleanly
        if self._complete:
            yield from carefully(chain(head, skipper.finish(ends_cleanly)))
            return
        yield from carefully(head)
        splitter = Splitter(self.file, self.delimiter, self._spaced, *self._resume)
        for run, plain in self._parsed(plan, bool(wanted.keep)):
            ends_cleanly = run.endswith(b"\n")
            last = None if not plain or splitter.unfinished or skipper.held else self._last_row(run)
            if plain and last and not skipper.doubtful(last[1]):
                is_text = self.layout.places[0] not in self.layout.numeric
                self._notice(self._summary_labels([*tail][-1:]))
                self._notice(normalised(label) * is_text for label in plain.labels)
                tail.append(last)
                skipper.passed(last, plain.empty)
                yield wanted.from_series(plain, splitter.line)
                splitter.line += plain.lines
            else:
                yield from carefully(skipper.feed(splitter.rows(self.text.decode(run))))
            if skipper.end is not None:
                break
        if skipper.end is None:
            splitter.finish()
            yield from carefully(skipper.finish(ends_cleanly))

    def _parsed(self, plan: dict[int, Parse], copied: bool) -> Iterator[tuple[bytes, Plain | None]]:
        """The runs after the head. One that is not plain is tried again in pieces."""
        from leastwise.tables.formats.plain_lines import read_plain

        read = partial(read_plain, layout=self.layout, delimiter=self.delimiter, plan=plan)

        def pieces(run: bytes) -> Iterator[tuple[bytes, Plain | None]]:
            plain = None if self._spaced else read(run)
            smaller = [] if plain or self._spaced or len(run) < _LEAST_PARTED else [*_pieces(run)]
            yield from chain(*map(pieces, smaller)) if len(smaller) > 1 else [(run, plain)]

        def parsed(item: tuple[bytes, bool]) -> list[tuple[bytes, Plain | None]]:
            """Totals and footnotes come last, so the last lines are never tried."""
            run, is_last = item
            cut = _last_lines(run, _TAIL_ROWS) if is_last else len(run)
            return [*(pieces(run[:cut]) if cut else ()), *[(run[cut:], None)] * is_last]

        runs = self.text.runs(self._head_bytes, BLOCK_BYTES // 2 if copied else BLOCK_BYTES)
        # Parsing ahead keeps Polars busy while this thread reads and converts.
        return chain.from_iterable(ordered_map(parsed, islice(runs, 1, None), most_threads=2))

    def _last_row(self, run: bytes) -> Row | None:
        """Of a plain run, with no true line number; None if it cannot be cut out."""
        with suppress(LeastwiseError):
            text = self.text.decode(run[_last_lines(run, 1) :])
            rows = list(Splitter("", self.delimiter, False).rows(text))
            return rows[0] if [len(cells) for _, cells in rows] == [self.layout.width] else None
        return None

    def _plan(self, columns: Sequence[Column], wanted: _Wanted) -> dict[int, Parse]:
        """What to parse: the wanted places, and the outer ones, which show a row's shape."""
        layout = self.layout
        plan = {at: self._bare(at, "whole", ".") for at in (layout.places[0], layout.width - 1)}
        plan.update(
            (at, "text") for at in [*layout.inner, *range(len(layout.header), layout.width)]
        )
        for column in columns:
            at = wanted.places[column.name]
            if column.kind == "number" and not column.needs_unit:
                plan[at] = self._bare(at, column.decimal or "whole")
            else:
                plan[at] = "text" if column.kind == "number" else "levels"
        plan.update((wanted.places[name], "text") for name in wanted.keep)
        return plan

    def _bare(self, place: int, *tried: Parse) -> Parse:
        """The first way that suits the whole sample. Else a typed parse would keep failing."""
        cells = self._sampled(place)
        return next(
            (how for how in tried if all_bare(cells, "" if how == "whole" else how)), "text"
        )


@dataclass(frozen=True)
class _Wanted:
    """Picks the wanted columns out of rows, or out of what Polars parsed."""

    file: str
    places: dict[str, int]
    names: Sequence[str]
    keep: Sequence[str]

    def from_series(self, plain: Plain, line: int) -> Chunk:
        cells = {name: plain.cells[self.places[name]] for name in self.names}
        kept = text_frame({name: plain.cells[self.places[name]] for name in self.keep})
        origin = Origin(line if plain.offsets is None else line + plain.offsets, "line", self.file)
        return Chunk(plain.height, cells, origin, kept)

    def from_rows(self, rows: Sequence[Row]) -> Chunk:
        texts = {name: [cells[at] for _, cells in rows] for name, at in self.places.items()}
        lines = np.array([line for line, _ in rows], dtype=np.int64)
        kept = text_frame({name: texts[name] for name in self.keep})
        cells = {name: _handy(texts[name]) for name in self.names}
        return Chunk(len(rows), cells, Origin(lines, "line", self.file), kept)


def _handy(texts: list[str]) -> Cells:
    """A few cells are read sooner than Polars is loaded."""
    if len(texts) <= _FEW_CELLS:
        return texts
    import polars as pl

    return pl.Series(texts, dtype=pl.String)


def _last_lines(run: bytes, count: int) -> int:
    """Where they start, or more of them if that is inside quotes."""
    start, lines, quotes = len(run), 0, 0
    while start and (lines < count or quotes % 2):
        end, start = start, run.rfind(b"\n", 0, start - 1) + 1
        lines, quotes = lines + 1, quotes + run.count(QUOTE, start, end)
    return start


def _pieces(run: bytes) -> Iterator[bytes]:
    stream, size = io.BytesIO(run), len(run) // _PIECES
    return iter(lambda: whole_rows(lambda n: stream.read(n) + stream.readline(), size), b"")
