"""Deciding from a sample what a column holds, and by which convention."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import Any, cast

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.cells.conversion import TRUTH, Converter
from leastwise.tables.cells.dates import (
    SERIALS,
    date_value,
    is_called_date,
    possible_orders,
    readings,
)
from leastwise.tables.cells.faults import CONVENTION_FAULTS, Fault
from leastwise.tables.cells.numerals import Numeral, all_bare, numeral
from leastwise.tables.cells.suffixes import Suffixes, singular, suffixed
from leastwise.tables.cells.votes import Votes
from leastwise.tables.column import Column, DateOrder, Kind, Mark, normalised
from leastwise.tables.source import SAMPLE_ROWS, Cells, Coded, Source, coded
from leastwise.wording import printable

_ARRAY_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date"}
_FEW_LEVELS = 12
_LEADING_ZERO = re.compile(r"0(?<![0-9.,]0)")
_ONE_DIGIT = str.maketrans("012345678", "9" * 9)


class Inference:
    """The conventions of one source. Each cell is checked later, when it is converted."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.missing = {normalised(code) for code in options.missing}
        #: For a text column that is mostly numbers with text after them, one such cell.
        self.numbered: dict[str, str] = {}

    def column(self, name: str, like: Column | None) -> Column:
        if like and like.kind in ("text", "boolean"):
            return Column(name, like.kind, fold_case=like.fold_case)
        cells = self.source.sample(name)
        if isinstance(cells, np.ndarray):
            column = self._of_array(name, cells, like)
        else:
            column = self._of_cells(name, coded(cells), like)
        if like is None and self._holds_serials(column, cells):
            column = self._date(name, _texts(coded(cells).values), None)
        return column

    def revised(self, column: Column, like: Column, fault: Fault, line: int) -> tuple[Column, bool]:
        """The convention that the whole column gives, where the sample's has met with `fault`.

        Also whether the cells above `line`, which have been used, read the same by it.
        """
        is_about_convention = fault.code in CONVENTION_FAULTS or suffixed(fault.cell)
        if column.kind not in ("number", "date") or not is_about_convention:
            return column, True
        name = column.name
        above: dict[str, str] = {}
        below: dict[str, str] = {}
        for chunk in self.source.chunks([Column(name, "text")]):
            for shapes, rows in ((above, chunk.lines < line), (below, chunk.lines >= line)):
                if rows.any() and len(shapes) < SAMPLE_ROWS:
                    shapes |= _by_shape([*dict(coded(chunk.only(rows).cells[name]).tally())])
        sample, used = _texts(coded(self.source.sample(name)).values), [*above.values()]
        texts = [*dict.fromkeys([*sample, *used, *below.values()])]
        if column.kind == "date":
            found = replace(column, date_order=self._order(name, texts, like))
        else:
            whole = self._number(name, texts, like)
            found = replace(column, decimal=whole.decimal, multipliers=whole.multipliers)
        was, now = (self._values(each, used) for each in (column, found))
        return found, np.array_equal(was, now, equal_nan=True)

    def _values(self, column: Column, cells: Cells) -> NDArray[Any]:
        return Converter(column, self.options, self.source.typed).numbers_or_gaps(cells)

    def _of_array(self, name: str, cells: NDArray[Any], like: Column | None) -> Column:
        narrow = cells.dtype.kind == "f" and cells.itemsize < 8
        if like:
            column = replace(like, name=name, float32=narrow or like.float32)
        else:
            timed = cells.dtype.kind == "m" and not self.source.typed
            kind = _ARRAY_KINDS.get(cells.dtype.kind, "number")
            start = self.options.century_start if kind == "date" else None
            column = Column(name, kind, narrow, century_start=start, duration=timed)
        return self._with_unit(column, ("", False), like) if column.kind == "number" else column

    def _of_cells(self, name: str, sample: Coded, like: Column | None) -> Column:
        if sample.categorical and not like:
            return Column(name, "text", fold_case=self._folds)
        may_be_bare = not self.source.typed and (like is None or like.kind == "number")
        if may_be_bare and (telling := _telling_numbers(sample.values)):
            return self._number(name, telling, like)
        votes = self._votes(name, sample, settled=like is not None)
        kind = like.kind if like else votes.kind
        if not like and kind == "number" and self.source.typed and self._codes(name, sample, votes):
            kind = "text"
        if kind == "date":
            return self._date(name, votes.texts, like)
        if kind == "number":
            timed = not self.source.typed and timedelta in map(type, votes.cells)
            column = self._number(name, votes.texts, like)
            return replace(column, duration=True) if timed else column
        if cell := votes.numbered:
            self.numbered[name] = cell
        return Column(name, kind, fold_case=kind == "text" and self._folds)

    @property
    def _folds(self) -> bool:
        return not (self.source.typed or self.options.keep_case)

    def _votes(self, name: str, sample: Coded, settled: bool) -> Votes:
        """Of the sample; or, where that could mislead, of as many cells as it takes."""
        votes = Votes(self.missing, self.source.typed)
        votes.add(sample.tally())
        rows, is_blank = self.source.rows_estimate, not votes.counts
        has_more = self.source.rereadable and (rows is None or rows > len(sample))
        if has_more and not settled and votes.kind == "boolean":
            return self._truths.get(name, votes)
        if not has_more or not (is_blank if settled else votes.may_change):
            return votes
        votes = Votes(self.missing, self.source.typed)
        for chunk in self.source.chunks([Column(name, "text")]):
            if chunk.height:
                votes.add(coded(chunk.cells[name]).tally())
            is_decided = rows and max(votes.counts.values(), default=0) > 0.6 * rows
            is_decided = is_decided or votes.words > 20 or (is_blank and not votes.may_change)
            if is_decided and votes.kind != "boolean":
                break
        return votes

    @cached_property
    def _truths(self) -> dict[str, Votes]:
        """All cells of the columns that start as true and false, which may have a third level."""
        votes = {
            name: Votes(self.missing, typed=False)
            for name, texts in self._samples.items()
            if len(texts) < 20 and not TRUTH.keys().isdisjoint(map(normalised, texts))
        }
        for chunk in self.source.chunks([Column(name, "text") for name in votes]) if votes else ():
            for name, cells in chunk.cells.items():
                votes[name].add(coded(cells).tally())
        return votes

    def _codes(self, name: str, sample: Coded, votes: Votes) -> bool:
        """Whether a frame's strings are labels such as "007" or "3+", not numbers read badly."""
        cells = [cell for cell in sample.values if cell is not None and cell == cell]
        cells = [*dict.fromkeys([*cells, *votes.cells])]
        if not votes.counts or not all(isinstance(cell, str) for cell in cells):
            return False
        are_amounts = votes.suffixes.multiply or votes.suffixes.share_a_unit
        words = {"text"} if are_amounts else {"text", "suffixed"}
        if len(cells) <= _FEW_LEVELS and 2 * len(cells) <= len(sample):
            return all(map(str.isdecimal, cells)) or not words.isdisjoint(map(votes.of, cells))
        return all(map(str.isdecimal, cells)) and all(
            text.isdecimal() or votes.of(text) in words for text in self._later(name)
        )

    def _holds_serials(self, column: Column, cells: Cells) -> bool:
        if self.source.typed or column.kind != "number" or not is_called_date(column.name):
            return False
        values = self._values(column, cells)
        in_range = np.count_nonzero((SERIALS[0] <= values) & (values < SERIALS[1]))
        return not column.unit and bool(2 * in_range > np.count_nonzero(values == values))

    def _date(self, name: str, texts: list[str], like: Column | None) -> Column:
        start = self.options.century_start or (like.century_start if like else None)
        return Column(name, "date", date_order=self._order(name, texts, like), century_start=start)

    def _later(self, name: str) -> Iterator[str]:
        for run in self.source.rest(name):
            yield from _texts(run)

    def _number(self, name: str, texts: list[str], like: Column | None) -> Column:
        suffixes = Suffixes(texts)
        has_measure = suffixes.share_a_unit or (like is not None and like.needs_unit)
        found = [
            *suffixes.bare,
            *(n for n in suffixes.found.values() if n.multiplied or has_measure),
        ]
        units = Counter((each.unit, each.unit_after) for each in found if each.unit)
        column = Column(
            name,
            float32=like is not None and like.float32,
            decimal=self._decimal(name, found, like),
            multipliers=suffixes.multiply or (like is not None and like.multipliers),
            duration=like is not None and like.duration,
        )
        return self._with_unit(column, units.most_common(1)[0][0] if units else ("", False), like)

    def _with_unit(self, column: Column, written: tuple[str, bool], like: Column | None) -> Column:
        """The unit that its cells are held to, from their text, their format, and `like`."""
        unit, after = written if written[0] else self.source.unit(column.name) or written
        if like and written[0] and "%" in (unit, like.unit):
            unit, after = like.unit, like.unit_after  # A cell that differs is refused, by its line.
        elif like and like.unit and unit and singular(unit) != singular(like.unit):
            raise LeastwiseError(
                f"{printable(column.name)} is in {printable(unit)} here, but was in "
                f"{printable(like.unit)} before. Give it in one unit.",
                code="mixed_units",
                column=column.name,
            )
        elif like and like.is_money:
            unit, after = like.unit, like.unit_after
        if (unit, after) == (column.unit, column.unit_after):
            return column
        return replace(column, unit=unit, unit_after=after)

    def _decimal(self, name: str, found: list[Numeral], like: Column | None) -> Mark | None:
        """The mark, from the strongest evidence that there is."""
        if mark := cast("Mark | None", self.options.decimal) or _proven_mark(found):
            return mark
        doubtful = [each for each in found if each.ambiguous]
        by_comma = self.source.delimiter == ","
        if not doubtful and (by_comma or self.source.delimiter is None):
            return "." if by_comma else like.decimal if like else None
        money = _money_mark(doubtful, self.source.delimiter == ";")
        if money and self._file_mark not in (None, money):
            return "." if money == "." and doubtful[0].unit in ("$", "£") else None
        mark = self._file_mark or money
        is_point = bool(doubtful) and abs(doubtful[0].with_point or 0) < abs(
            doubtful[0].with_comma or 0
        )
        if not mark and is_point and doubtful[0].unit_after and _is_money(doubtful[0]):
            return like.decimal if like else None  # 1.799 € is fuel in Ireland, or rent in Germany.
        if not mark and by_comma and is_point:
            return "."  # Like 1.250: where commas part the cells, points are decimal.
        mark = mark or (like.decimal if like else None)
        if mark or not doubtful:
            return mark
        if self.source.delimiter in (",", None):
            return "."
        later = (cell for run in self.source.rest(name) for cell in _by_shape(run).values())
        return next((each.proves for each in map(numeral, later) if each and each.proves), None)

    def _order(self, name: str, texts: list[str], like: Column | None) -> DateOrder | None:
        if order := cast("DateOrder | None", self.options.date_order) or _proven_order(texts):
            return order
        known = like.date_order if like else None
        if all(None in found for found in map(readings, texts) if found):
            return known
        later = (_proven_order(_texts(run)) for run in self.source.rest(name))
        order = next(filter(None, later), None) or _proven_order(self._all_texts) or known
        if order is None and all(text.count(".") >= 2 for text in texts if readings(text)):
            return "dmy"  # No country writes the month first with dots.
        return order

    @cached_property
    def _samples(self) -> dict[str, list[str]]:
        """The first different texts of each column of a file."""
        counts = Counter(() if self.source.typed else self.source.names)
        names = (name for name, count in counts.items() if count == 1)
        return {name: _texts(coded(self.source.sample(name)).values)[:100] for name in names}

    @property
    def _all_texts(self) -> list[str]:
        return [text for texts in self._samples.values() for text in texts]

    @cached_property
    def _file_mark(self) -> Mark | None:
        """The decimal mark of the other columns, if they all but agree."""
        marks = Counter(each.proves for each in map(numeral, self._all_texts) if each)
        point, comma = marks["."], marks[","]
        return "." if point > 10 * comma else "," if comma > 10 * point else None


def _texts(values: Sequence[Any]) -> list[str]:
    return [text for text in values if isinstance(text, str)]


def _by_shape(values: list[Any]) -> dict[str, str]:
    """One text for each way of writing: `1,250` and `7,300` show the same of a convention."""
    texts = _texts(values)
    shapes = _LEADING_ZERO.sub("o", "\0".join(texts)).translate(_ONE_DIGIT).split("\0")
    return dict(zip(shapes, texts, strict=False))


def _telling_numbers(values: Sequence[Any]) -> list[str]:
    """Of a column of bare numbers, the one that says all that the rest would; else nothing."""
    if set(map(type, values)) != {str} or not any(values):
        return []
    if all_bare(values, ""):
        return ["0"]
    mark = next((mark for mark in ".," if all_bare(values, mark)), None)
    proofs = (text for text in values if (found := numeral(text)) and found.proves)
    return list(islice(proofs, 1)) if mark else []


def _proven_mark(found: list[Numeral]) -> Mark | None:
    marks = Counter(each.proves for each in found if each.proves)
    return marks.most_common(1)[0][0] if marks else None


def _is_money(amount: Numeral) -> bool:
    return Column("", unit=amount.unit).is_money and not amount.multiplied


def _money_mark(doubtful: list[Numeral], continental: bool) -> Mark | None:
    """`$52,000` and `52.000 €` are thousands to everyone; `1,459 €` may be a litre of fuel."""
    for each in filter(_is_money, doubtful):
        has_comma = abs(each.with_point or 0) > abs(each.with_comma or 0)
        if has_comma and not each.unit_after:
            return "."
        # No price is written with a third decimal that is always zero.
        is_round = all((other.with_comma or 0) % 10 == 0 for other in doubtful)
        if not has_comma and (is_round or (continental and each.unit_after)):
            return ","
    return None


def _proven_order(texts: list[str]) -> DateOrder | None:
    votes: Counter[DateOrder] = Counter()
    for found in map(readings, texts):
        if len(orders := possible_orders(found)) == 1 and date_value(found, None) is not None:
            votes.update(orders)
    return votes.most_common(1)[0][0] if votes else None
