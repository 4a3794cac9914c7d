"""CSV and its kin."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leastwise.core.threads import ordered_map
from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.block import Origin
from leastwise.tables.cells.faults import either
from leastwise.tables.cells.numerals import all_bare
from leastwise.tables.column import Column
from leastwise.tables.formats.textfile import Splitter, TextFile, sniff_delimiter
from leastwise.tables.locate.header import Row, find_header
from leastwise.tables.locate.skipping import RowSkipper
from leastwise.tables.locate.totals import TAIL_ROWS, closing_total
from leastwise.tables.source import SAMPLE_ROWS, Cells, Chunk, Source, text_frame

if TYPE_CHECKING:
    import polars as pl

    from leastwise.tables.formats.plain_lines import Parse

HEAD_BYTES = 1 << 16
BLOCK_BYTES = 6 << 20
_FEWEST_LINES = 100
_CAREFUL_CELLS = 200_000
_FEW_CELLS = 3000
#: JSON, HTML and XML, which would otherwise pass for a table of nonsense.
_MARKUP = re.compile(r'\s*(?:\{\s*"|\[\s*\{|(?i:<(?:\?xml|!doctype|html|table)))')


class Delimited(Source):
    """The `csv` module reads the head, and any run of lines that Polars cannot vouch for."""

    typed = False
    delimiter: str

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.file, self.text = name, TextFile(path, name, options.encoding)
        self._options, self._seeks_total = options, True
        head, self._head_bytes, self._complete = self._head(options.header_line or 0)
        text = self.text.decode(head)
        if _MARKUP.match(text):
            raise self.text.not_text()
        self.delimiter = mark = options.delimiter or sniff_delimiter(text)
        # Only the csv module takes the quote in `a, "b, c"` to open a cell.
        self._spaced = mark == " " or bool(
            re.search(f'{re.escape(mark)} +"[^{re.escape(mark)}\r\n]', text)
        )
        splitter = Splitter(name, mark, self._spaced)
        rows = list(splitter.rows(text))
        if self._complete:
            splitter.finish()
        if mark == "," and options.delimiter is None:
            _require_one_delimiter(rows, name)
        self.layout = find_header(rows, name, options.header_line)
        self.names, self._body = self.layout.names, rows[self.layout.above :]
        self._resume = (splitter.line, splitter.unfinished)
        self._ends_cleanly = text.endswith(("\n", "\r"))
        skipper = RowSkipper(self.layout, self._body, name, "line")
        data = chain(skipper.feed(self._body), skipper.release(at_end=self._complete))
        self._sample = [cells for _, cells in islice(data, SAMPLE_ROWS)]
        size = path.stat().st_size * (4 if self.text.zipped else 1)
        self.rows_estimate = len(self._body) * (len(head) if self._complete else size) // len(head)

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
        wanted = _Wanted(self.file, self.layout.width, places, names, keep)
        skipper = RowSkipper(self.layout, self._body, self.file, "line")
        if self.text.encoding == "cp1252":
            skipper.events["encoding", "", "Windows-1252"] = 1
        rows = skipper.feed(self._body)
        if self._complete:
            yield from wanted.from_rows(chain(rows, skipper.finish(self._ends_cleanly)))
        else:
            yield from wanted.from_rows(rows)
            yield from self._after_head(wanted, skipper, self._plan(columns, wanted))
        yield Chunk(0, {}, Origin(), cleaning=skipper.cleaning())

    def _after_head(
        self, wanted: _Wanted, skipper: RowSkipper, plan: dict[int, Parse]
    ) -> Iterator[Chunk]:
        from leastwise.tables.formats.plain_lines import read_plain

        def parsed(item: tuple[bytes, bool]) -> tuple[bytes, bool, dict[int, pl.Series] | None]:
            run, last = item
            plain = None if self._spaced else read_plain(run, self.layout, self.delimiter, plan)
            return run, last, plain

        splitter = Splitter(self.file, self.delimiter, self._spaced, *self._resume)
        size, run = BLOCK_BYTES // 2 if wanted.keep else BLOCK_BYTES, b""
        # Parsing ahead keeps Polars busy while this thread reads and converts.
        runs = islice(self.text.runs(self._head_bytes, size), 1, None)
        for run, last, plain in ordered_map(parsed, runs, most_threads=2):
            careful = bool(splitter.unfinished)
            if last and self._seeks_total and (total := self._closing_total(run)):
                skipper.sums.add(total)
                careful = True
            if careful or plain is None:
                yield from wanted.from_rows(skipper.feed(splitter.rows(self.text.decode(run))))
                continue
            yield from wanted.from_rows(skipper.release(at_end=False))
            skipper.last_short = None
            chunk = wanted.from_series(plain, splitter.line)
            splitter.line += chunk.height
            yield chunk
        splitter.finish()
        yield from wanted.from_rows(skipper.finish(run.endswith(b"\n")))

    def _closing_total(self, run: bytes) -> int | None:
        start = len(run)
        for _ in range(TAIL_ROWS):
            start = max(0, run.rfind(b"\n", 0, start))
        skipper = RowSkipper(self.layout, [], self.file, "line")
        try:
            rows = Splitter(self.file, self.delimiter, self._spaced).rows(
                self.text.decode(run[start:])
            )
            tail = [cells for _, cells in chain(skipper.feed(rows), skipper.release(at_end=True))]
        except LeastwiseError:  # The cut fell in a quoted cell, or the fault is reported later.
            return None
        if not tail:
            return None
        with_total = copy(self)
        with_total._seeks_total = False
        return closing_total(with_total, self._options, self.layout, [*self._sample, *tail])

    def _plan(self, columns: Sequence[Column], wanted: _Wanted) -> dict[int, Parse]:
        """What to parse: the wanted places, and the outer ones, which show a row's shape."""
        layout = self.layout
        plan = {at: self._bare(at, "whole", ".") for at in (layout.places[0], layout.width - 1)}
        plan.update((at, "text") for at in range(len(layout.header), layout.width))
        for column in columns:
            at = wanted.places[column.name]
            if column.kind == "number" and column.unit != "%":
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
    width: int
    places: dict[str, int]
    names: Sequence[str]
    keep: Sequence[str]

    def from_series(self, parsed: dict[int, pl.Series], line: int) -> Chunk:
        series = {name: parsed[at] for name, at in self.places.items()}
        cells: dict[str, Cells] = {name: series[name] for name in self.names}
        for name in self.names:
            if series[name].dtype.is_numeric():
                cells[name] = series[name].cast(float).to_numpy()
        kept = text_frame({name: series[name] for name in self.keep})
        return Chunk(len(parsed[self.width - 1]), cells, Origin(line, "line", self.file), kept)

    def from_rows(self, rows: Iterable[Row]) -> Iterator[Chunk]:
        rows = iter(rows)
        while batch := list(islice(rows, max(1, _CAREFUL_CELLS // self.width))):
            texts = {name: [cells[at] for _, cells in batch] for name, at in self.places.items()}
            lines = np.array([line for line, _ in batch], dtype=np.int64)
            kept = text_frame({name: texts[name] for name in self.keep})
            cells = {name: _handy(texts[name]) for name in self.names}
            yield Chunk(len(batch), cells, Origin(lines, "line", self.file), kept)


def _handy(texts: list[str]) -> Cells:
    """A few cells are read sooner than Polars is loaded."""
    if len(texts) <= _FEW_CELLS:
        return texts
    import polars as pl

    return pl.Series(texts, dtype=pl.String)


def _require_one_delimiter(rows: Sequence[Row], name: str) -> None:
    """Split at its commas, `1,5;2,5` also gives rows of equal length."""
    last = [cells for _, cells in rows[1:][-10:] if cells][-3:]
    if last and all(
        any(re.fullmatch("[0-9]+;-?[0-9;]+", cell) for cell in row[1:-1]) for row in last
    ):
        raise LeastwiseError(
            f"The cells of {name} could be parted by commas or by semicolons. Say which with ",
            *either("delimiter", ";", ","),
            code="ambiguous_delimiter",
        )
