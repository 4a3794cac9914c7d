"""Telling rows of totals from data, in one pass over a table of any length.

A label is not enough, since Total is also a company and Average a grade. So the numbers must add
up, and rows that share a label share a verdict.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import isclose
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.core.dd import Array
from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.block import CleaningLog
from leastwise.tables.cells.conversion import Converter, spelt
from leastwise.tables.cells.kinds import Inference
from leastwise.tables.cells.numerals import numeral
from leastwise.tables.column import Column, normalised
from leastwise.tables.locate.header import Header
from leastwise.tables.locate.labels import (
    EXACTLY_TOTAL,
    LIKE_A_TOTAL,
    MENTIONS_TOTAL,
    SUMMARY,
    is_summary,
)
from leastwise.tables.source import Cells, Chunk, Coded, Source, coded

#: Shown figures are rounded, so a sum or mean need match only this closely.
_SUM_SLACK, _MEAN_SLACK = 1e-4, 2e-3
#: With this many terms, one column that adds up is no accident.
_MANY_TERMS = 20
#: After this many rows that seldom add up, a label is a level and its rows are tested no more.
_PATIENCE = 200
_MOST_COLUMNS = 100
_FOOT_ROWS = 10


@dataclass(frozen=True)
class Totals:
    """The lines to leave out, in order, and the record of them."""

    lines: NDArray[np.int64]
    cleaning: CleaningLog

    def taken_from(self, chunk: Chunk) -> Chunk:
        if not len(self.lines):
            return chunk
        return chunk.only(~np.isin(chunk.lines, self.lines))


NO_TOTALS = Totals(np.empty(0, np.int64), CleaningLog())


def find_totals(source: Source, layout: Header, options: ReadOptions) -> Totals:
    """Read every row of `source`, which still has its totals, to say which they are."""
    kinds = {
        name: at in layout.numeric
        for name, at in list(zip(layout.names, layout.places, strict=True))[:_MOST_COLUMNS]
        if layout.names.count(name) == 1
    }
    inference, converters = Inference(source, options), {}
    for name in filter(kinds.get, kinds):
        with suppress(LeastwiseError):
            if (column := inference.column(name, None)).kind == "number":
                converters[name] = Converter(column, options, typed=False)
    columns = [converters[n].column if n in converters else Column(n, "text") for n in kinds]
    inner = {
        name for name, at in zip(layout.names, layout.places, strict=True) if at in layout.inner
    }
    ledger = _Ledger(len(converters))
    with np.errstate(all="ignore"):
        for chunk in source.chunks(columns):
            if chunk.height:
                values = np.empty((len(converters), chunk.height))
                for row, (name, converter) in zip(values, converters.items(), strict=True):
                    row[:] = converter.numbers_or_gaps(chunk.cells[name])
                values[~np.isfinite(values)] = np.nan
                ledger.read(values, chunk.lines, _labelled(chunk, kinds, inner))
        return ledger.verdict()


def lone_total(line: int) -> Totals:
    return Totals(np.array([line]), CleaningLog({("total", "", ""): 1}))


def may_be_total(rows: Sequence[Sequence[str]], layout: Header, sums: Mapping[int, float]) -> bool:
    """Whether the last of these rows is worth a pass, though no label says that it is a total.

    `sums` has those of some columns, by place. The last row is in them if it is a bare number.
    """
    first = layout.places[0]
    if not rows[-1][first].strip() and all(row[first].strip() for row in rows[:-1]):
        return True
    for at in layout.numeric:
        # Most rows fail at the first comparison.
        sizes = (_size(row[at]) for row in reversed(rows))
        last, total = next(sizes), abs(sums.get(at, 0))
        is_sum = any(isclose(total, times * last, rel_tol=2 * _SUM_SLACK) for times in (1, 2))
        if last and (is_sum or all(1.5 * size < last for size in sizes)):
            return True
    return False


def bare_sum(cells: Any) -> float:
    """Of an array, or of the cells of text that are bare numbers."""
    if isinstance(cells, np.ndarray):
        with np.errstate(all="ignore"):
            return float(total if (total := cells.sum()) == total else np.nansum(cells))
    import polars as pl

    numbers = pl.Series(cells).cast(str).str.replace(",", ".").cast(float, strict=False)
    return bare_sum(numbers.to_numpy())


def _size(cell: str) -> float:
    found = numeral(cell)
    return abs(found.value(None) or max(found[:2], key=lambda v: abs(v or 0)) or 0) if found else 0


@dataclass
class _Suspect:
    """A row labelled like a total or a mean."""

    label: str
    #: Its label is where a number belongs, or its other text cells are empty.
    misplaced: bool
    bare: bool
    line: int = 0
    numbers: Array = field(default_factory=lambda: np.empty(0))
    #: The sums of the rows of data above it.
    above: Array = field(default_factory=lambda: np.empty(0))
    after_gap: bool = False
    proved: bool = False


class _Ledger:
    """Running sums, and for each label the lines that have it and those that are proved totals."""

    def __init__(self, width: int) -> None:
        self.sums = self.suspected = _sums(np.empty((width, 0)))
        #: Where a group may have started: at the top, or after a total of totals, or any total.
        self.starts = [self.sums] * 3
        self.lines: defaultdict[str, list[int]] = defaultdict(list)
        self.proved: defaultdict[str, list[int]] = defaultdict(list)
        self.levels: dict[str, int] = {}
        self.foot: deque[_Suspect] = deque(maxlen=_FOOT_ROWS)
        self.top: _Suspect | None = None
        self.latest: _Suspect | None = None
        self.last_plain: tuple[int, Array, Array] | None = None
        self.last: tuple[int, Array] = (0, np.empty(width))

    def read(
        self, values: Array, lines: NDArray[np.int64], labelled: Iterator[tuple[int, _Suspect]]
    ) -> None:
        done = 0
        for at, row in labelled:
            if row.label in self.levels:
                self.levels[row.label] += 1
                continue
            self._add(values[:, done:at], lines[done:at])
            row.line, row.numbers, row.above = int(lines[at]), values[:, at].copy(), self.sums
            row.after_gap = 0 < self.last[0] < row.line - 1
            self._judge(row)
            self.last, done = (row.line, row.numbers), at + 1
        self._add(values[:, done:], lines[done:])

    def _add(self, values: Array, lines: NDArray[np.int64]) -> None:
        if len(lines):
            self.sums = self.sums + _sums(values)
            self.last = int(lines[-1]), values[:, -1].copy()
            self.last_plain = *self.last, self.sums
            self.foot.clear()

    def _judge(self, row: _Suspect) -> None:
        self.foot.append(row)
        self.lines[row.label].append(row.line)
        if row.misplaced or MENTIONS_TOTAL.search(row.label):
            self._close_group()
            added = (_adds_up(row.numbers, self.sums - start) for start in reversed(self.starts))
            if row.misplaced or row.bare or any(added):
                self._prove(row)
            if self.starts[2] is self.sums:
                self.starts[1] = self.sums
            self.starts[2], self.latest, self.top = self.sums, row, self.top or row
            self.suspected = self.suspected + _sums(row.numbers[:, None])
        else:  # A mean is looked for only at the foot, so until then it counts as data.
            self.sums = self.sums + _sums(row.numbers[:, None])
        seen = len(self.lines[row.label])
        if seen >= _PATIENCE and 4 * len(self.proved.get(row.label, ())) < seen:
            self.levels[row.label] = len(self.lines.pop(row.label))

    def _prove(self, row: _Suspect) -> None:
        if not row.proved:
            row.proved = True
            self.proved[row.label].append(row.line)

    def _close_group(self) -> None:
        """A total may head its rows."""
        row = self.latest
        if row and not row.proved and _adds_up(row.numbers, self.sums - row.above):
            self._prove(row)

    def verdict(self) -> Totals:
        self._close_group()
        if self.top and _adds_up(self.top.numbers, self.sums - self.top.above):
            self._prove(self.top)
        found = {*self._by_label(), *self._at_foot()}
        kept = sum(count for label, count in self.levels.items() if LIKE_A_TOTAL.search(label))
        for label, lines in self.lines.items():
            kept += len(set(lines) - found) if LIKE_A_TOTAL.search(label) else 0
        counts = {("total", "", ""): len(found), ("total kept", "", ""): kept}
        cleaning = CleaningLog({event: count for event, count in counts.items() if count})
        return Totals(np.array(sorted(found), dtype=np.int64), cleaning)

    def _by_label(self) -> Iterator[int]:
        # `North Total` and `South Total` vouch for `East Total`, which rounding may have put out.
        alike = [k for k, lines in self.lines.items() if len(lines) == 1 and LIKE_A_TOTAL.search(k)]
        if 2 * sum(label in self.proved for label in alike) > max(2, len(alike)):
            yield from (self.lines[label][0] for label in alike)
        for label, lines in self.lines.items():
            proved = self.proved.get(label, [])
            yield from lines if 2 * len(proved) > len(lines) else proved if len(lines) < 4 else ()

    def _at_foot(self) -> Iterator[int]:
        apart = False
        if self.last_plain and _sums_all(*self.last_plain[1:]):
            apart = True
            yield self.last_plain[0]
        for row in self.foot:
            placed = apart or row.after_gap or row.bare or EXACTLY_TOTAL.fullmatch(row.label)
            once = len(self.lines.get(row.label, ())) == 1
            if once and (row.proved or placed or _averages(row.numbers, row.above)):
                apart = True
                yield row.line
        if self.last[0] and _sums_all(self.last[1], self.sums + self.suspected):
            yield self.last[0]


def _sums(values: Array) -> Array:
    """For each column: the sum, the sum of sizes, the count, and the count of non-zeros."""
    known = values == values
    values = np.where(known, values, 0)
    return np.array([each.sum(axis=1) for each in (values, abs(values), known, values != 0)])


def _matches(row: Array, expected: Array, slack: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Which cells hold a number other than zero, and which of those are as expected."""
    claimed = abs(row) > 0
    return claimed, claimed & (abs(expected - row) <= slack * abs(row))


def _adds_up(row: Array, sums: Array) -> bool:
    """One column is enough, since years and rates do not add; but 1 + 2 = 3 may be chance."""
    claimed, match = _matches(row, sums[0], _SUM_SLACK)
    several = match & (sums[3] > 1)
    if (several & ((abs(row) >= 10) | (row != np.floor(row)))).any():
        return True
    return bool((match == claimed).all() and (several.any() or match.sum() > 1))


def _averages(row: Array, sums: Array) -> bool:
    claimed, match = _matches(row, sums[0] / sums[2], _MEAN_SLACK)
    return bool(match.any() and 2 * match.sum() >= claimed.sum())


def _sums_all(row: Array, with_row: Array) -> bool:
    """With no label to go by, every number must add up exactly, or one must of many terms."""
    total, size, _, terms = with_row - _sums(row[:, None])
    times_usual = abs(row) * terms / size
    if (_matches(row, total, _SUM_SLACK)[1] & (terms >= _MANY_TERMS) & (times_usual > 5)).any():
        return True
    claimed, exact = _matches(row, total, 1e-9)
    return bool((exact == claimed).all() and (exact & (terms > 4) & (times_usual > 2)).any())


def _labelled(
    chunk: Chunk, numeric: dict[str, bool], inner: set[str]
) -> Iterator[tuple[int, _Suspect]]:
    """The rows that are labelled like a total or a mean, in order."""
    found: dict[int, tuple[str, str]] = {}
    unlabelled = np.ones(chunk.height, bool)
    for name in numeric:
        if name in inner or unlabelled.any():
            for at, label in _summaries(chunk.cells[name]):
                if unlabelled[at] or (name in inner and MENTIONS_TOTAL.search(label)):
                    found.setdefault(at, (name, label))
            unlabelled &= ~_filled(chunk.cells[name])
    texts = [name for name in numeric if not numeric[name]] if found else []
    filled = sum((_filled(chunk.cells[name]) for name in texts), np.zeros(chunk.height, int))
    for at, (name, label) in sorted(found.items()):
        yield at, _Suspect(label, numeric[name], len(texts) > 1 and filled[at] == 1)


def _summaries(cells: Cells) -> Collection[tuple[int, str]]:
    if isinstance(cells, np.ndarray):
        return ()
    rows = np.arange(len(cells))
    if not isinstance(cells, list | Coded):
        rows = cells.cast(str).str.contains(SUMMARY).arg_true().to_numpy()
        cells = cells.gather(rows)
    distinct = coded(cells)
    labels = {
        code: normalised(value)
        for code, value in enumerate(distinct.values)
        if isinstance(value, str) and is_summary(value)
    }
    picked = np.isin(distinct.codes, list(labels))
    codes = distinct.codes[picked].tolist()
    return list(zip(rows[picked].tolist(), map(labels.__getitem__, codes), strict=True))


def _filled(cells: Cells) -> NDArray[Any]:
    if isinstance(cells, np.ndarray):
        return np.asarray(cells == cells)
    if not isinstance(cells, list | Coded):
        return cells.cast(str).str.contains(r"\S").fill_null(False).to_numpy()
    distinct = coded(cells)
    filled = np.array([*(bool(spelt(value).strip()) for value in distinct.values), False])
    return np.asarray(filled[distinct.codes])
