"""CSV and its kin."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leastwise.tables.block import Origin, Record
from leastwise.tables.column import Column, Mark
from leastwise.tables.layout import Row, find_layout
from leastwise.tables.options import ReadOptions
from leastwise.tables.sieve import Sieve
from leastwise.tables.source import SAMPLE_ROWS, Cells, Chunk, Source
from leastwise.tables.textfile import Splitter, TextFile, sniff_delimiter

if TYPE_CHECKING:
    import polars as pl

HEAD_BYTES = 1 << 17
BLOCK_BYTES = 8 << 20
_FEWEST_LINES = 60
_CAREFUL_CELLS = 200_000
_FEW_CELLS = 500


class Delimited(Source):
    """The `csv` module reads the head, and any run of lines that Polars cannot vouch for."""

    typed = False

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.file, self.text = name, TextFile(path, name, options.encoding)
        head, self._head_bytes, self._complete = self._head(options.header_line or 0)
        text = self.text.decode(head)
        self.delimiter = self._mark = options.delimiter or sniff_delimiter(text)
        self._spaced = self._mark == " " or f'{self._mark} "' in text.replace(
            f'{self._mark} "{self._mark}', ""
        )
        splitter = self._splitter()
        rows = list(splitter.rows(text))
        if self._complete:
            splitter.finish()
        self.layout = find_layout(rows, name, options.header_line)
        self.names = self.layout.names
        self._body = rows[self.layout.above :]
        self._resume = (splitter.line, splitter.unfinished)
        self._ends_cleanly = text.endswith(("\n", "\r"))
        self._sample = [cells for _, cells in islice(self._sieve().feed(self._body), SAMPLE_ROWS)]
        size = path.stat().st_size * (4 if self.text.zipped else 1)
        self.rows_estimate = len(self._body) * (len(head) if self._complete else size) // len(head)

    def _head(self, skipped: int) -> tuple[bytes, int, bool]:
        """Enough lines to judge by, the size that fetches them, and whether there are no more."""
        size = HEAD_BYTES
        while True:
            head, more = islice(chain(self.text.runs(size, 1), [b"", b""]), 2)
            if not more or size >= BLOCK_BYTES or head.count(b"\n") >= _FEWEST_LINES + skipped:
                return head or b"\n", size, not more
            size *= 4

    def _splitter(self) -> Splitter:
        return Splitter(self.file, self._mark, self._spaced)

    def _sieve(self) -> Sieve:
        return Sieve(self.layout, self._body, self.file, "line")

    def sample(self, name: str) -> Cells:
        place = self.layout.places[self.require([name])[name]]
        return [cells[place] for cells in self._sample]

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        names = [column.name for column in columns]
        places = {
            name: self.layout.places[at] for name, at in self.require([*names, *keep]).items()
        }
        sieve, splitter = self._sieve(), self._splitter()
        sieve.events.update({(what, "", ""): n for what, n in self.layout.skipped.items()})
        if self.text.encoding == "cp1252":
            sieve.events["encoding", "", "Windows-1252"] = 1
        splitter.line, splitter.unfinished = self._resume
        rows, ends_cleanly = sieve.feed(self._body), self._ends_cleanly
        if not self._complete:
            marks = self._marks(columns, keep, places)
            for run in islice(self.text.runs(self._head_bytes, BLOCK_BYTES), 1, None):
                yield from self._careful(rows, places, names, keep)
                plain = None if splitter.unfinished or self._spaced else self._plain(run, marks)
                if plain is None:
                    rows = sieve.feed(splitter.rows(self.text.decode(run)))
                    ends_cleanly = run.endswith(b"\n")
                    continue
                yield from self._careful(sieve.release(at_end=False), places, names, keep)
                sieve.last_short, rows = None, iter(())
                chunk = self._quick(plain, splitter.line, places, names, keep)
                splitter.line += chunk.height
                yield chunk
        yield from self._careful(
            chain(rows, _ending(splitter, sieve, ends_cleanly)), places, names, keep
        )
        yield Chunk(0, {}, Origin(), record=sieve.record())

    def _marks(
        self, columns: Sequence[Column], keep: Sequence[str], places: dict[str, int]
    ) -> dict[int, Mark | None]:
        """The places to parse, each with a decimal mark if its sample is all bare numbers."""
        ends = (self.layout.places[0], self.layout.width - 1)
        marks: dict[int, Mark | None] = {at: self._bare(at, ".") for at in ends}
        marks |= dict.fromkeys(range(len(self.layout.header), self.layout.width))
        for column in columns:
            bare = column.kind == "number" and column.decimal and column.unit != "%"
            marks[places[column.name]] = (
                self._bare(places[column.name], column.decimal) if bare else None
            )
        if "," in marks.values():
            marks |= {at: None for at in ends if at not in places.values()}
        return marks | {places[name]: None for name in keep}

    def _bare(self, place: int, mark: Mark | None) -> Mark | None:
        allowed = f"0123456789+-eE{mark}"
        cells = [row[place] for row in self._sample]
        dated = any("-" in cell[1:] and "e" not in cell.lower() for cell in cells[:20])
        return None if dated or "".join(cells).strip(allowed) else mark

    def _plain(self, run: bytes, marks: dict[int, Mark | None]) -> dict[int, pl.Series] | None:
        from leastwise.tables.quick import read_plain

        return read_plain(
            run if run.endswith(b"\n") else run + b"\n", self.layout, self._mark, marks
        )

    def _quick(
        self,
        plain: dict[int, pl.Series],
        line: int,
        places: dict[str, int],
        names: Sequence[str],
        keep: Sequence[str],
    ) -> Chunk:
        series = {name: plain[at] for name, at in places.items()}
        cells: dict[str, Cells] = {
            name: series[name].to_numpy() if series[name].dtype.is_float() else series[name]
            for name in names
        }
        kept = text_frame({name: series[name] for name in keep})
        return Chunk(
            len(plain[self.layout.places[0]]), cells, Origin(line, "line", self.file), kept
        )

    def _careful(
        self, rows: Iterable[Row], places: dict[str, int], names: Sequence[str], keep: Sequence[str]
    ) -> Iterator[Chunk]:
        rows = iter(rows)
        while batch := list(islice(rows, max(1, _CAREFUL_CELLS // self.layout.width))):
            texts = {name: [cells[at] for _, cells in batch] for name, at in places.items()}
            lines = np.array([line for line, _ in batch], dtype=np.int64)
            kept = text_frame({name: texts[name] for name in keep})
            cells = {name: _handy(texts[name]) for name in names}
            yield Chunk(len(batch), cells, Origin(lines, "line", self.file), kept, Record())


def _ending(splitter: Splitter, sieve: Sieve, ends_cleanly: bool) -> Iterator[Row]:
    splitter.finish()
    yield from sieve.finish(ends_cleanly)


def _handy(texts: list[str]) -> Cells:
    """A few cells are read sooner than Polars is loaded."""
    if len(texts) <= _FEW_CELLS:
        return texts
    import polars as pl

    return pl.Series(texts, dtype=pl.String)


def text_frame(columns: dict[str, list[str]] | dict[str, pl.Series]) -> pl.DataFrame | None:
    """Cells as typed, with null for an empty one; None if there are no columns."""
    if not columns:
        return None
    import polars as pl

    return pl.DataFrame(
        [pl.Series(name, cells, pl.String).replace("", None) for name, cells in columns.items()]
    )
