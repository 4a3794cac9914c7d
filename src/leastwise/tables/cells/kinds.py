"""Deciding from a sample what a column holds, and by which convention."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import cached_property
from itertools import islice
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.cells.conversion import NUMBER_TYPES, TRUTH
from leastwise.tables.cells.dates import date_value, possible_orders, readings
from leastwise.tables.cells.numerals import Numeral, all_bare, means_no_number, numeral
from leastwise.tables.column import Column, DateOrder, Kind, Mark, normalised
from leastwise.tables.source import Coded, Source, coded
from leastwise.wording import printable

_ARRAY_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date"}
_FEW_LEVELS = 12


class Inference:
    """The conventions of one source. Each cell is checked later, when it is converted."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.missing = {normalised(code) for code in options.missing}

    def column(self, name: str, like: Column | None) -> Column:
        if like and like.kind in ("text", "boolean"):
            return Column(name, like.kind, fold_case=like.fold_case)
        cells = self.source.sample(name)
        if isinstance(cells, np.ndarray):
            narrow = cells.dtype.kind == "f" and cells.itemsize < 8
            if like:
                return replace(like, name=name, float32=narrow or like.float32)
            return Column(name, _ARRAY_KINDS.get(cells.dtype.kind, "number"), narrow)
        distinct = coded(cells)
        may_be_bare = not self.source.typed and (like is None or like.kind == "number")
        if (
            may_be_bare
            and not distinct.categorical
            and (telling := _telling_numbers(distinct.values))
        ):
            return self._number(name, telling, like)
        kind = like.kind if like else self._kind(name, distinct)
        texts = _texts(distinct.values)
        if kind == "number":
            return self._number(name, texts, like)
        if kind == "date":
            return Column(name, kind, date_order=self._order(name, texts, like))
        folded = kind == "text" and not (self.source.typed or self.options.keep_case)
        return Column(name, kind, fold_case=folded)

    def _kind(self, name: str, sample: Coded) -> Kind:
        if sample.categorical:
            return "text"
        votes = self._votes(zip(sample.values, sample.counts(), strict=True))
        if not votes and not _texts(sample.values, blank=False):
            later = (self._votes((value, 1) for value in run) for run in self.source.rest(name))
            votes = next(filter(None, later), votes)
        if not votes:
            return "number"
        # A number column with some text in it stays a number column, and its text is an error.
        for kind in ("number", "date"):
            if 2 * votes[kind] >= votes.total():
                as_typed = kind == "number" and self.source.typed and self._codes(name, sample)
                return "text" if as_typed else kind
        return "boolean" if votes["boolean"] == votes.total() else "text"

    def _votes(self, cells: Iterable[tuple[Any, int]]) -> Counter[Kind]:
        votes: Counter[Kind] = Counter()
        for cell, count in cells:
            if kind := self._vote(cell):
                votes[kind] += count
        return votes

    def _vote(self, cell: object) -> Kind | None:
        if isinstance(cell, str):
            if self.missing and normalised(cell) in self.missing:
                return None
            if not cell.isalpha() and (numeral(cell) or readings(cell)):
                return "number" if numeral(cell) else "date"
            if means_no_number(cell) or numeral(cell):  # The latter is `inf`.
                return None
            return "boolean" if not self.source.typed and normalised(cell) in TRUTH else "text"
        if cell is None or cell != cell:
            return None
        if isinstance(cell, bool | np.bool_):
            return "boolean"
        if isinstance(cell, (*NUMBER_TYPES, timedelta)):
            return "number"
        return "date" if isinstance(cell, date) else "text"

    def _codes(self, name: str, sample: Coded) -> bool:
        """Whether a frame's strings are labels such as "007" or "3+", not numbers read badly."""
        cells = [cell for cell in sample.values if cell is not None and cell == cell]
        if not all(isinstance(cell, str) for cell in cells):
            return False
        if len(cells) <= _FEW_LEVELS and 2 * len(cells) <= len(sample):
            return all(map(str.isdecimal, cells)) or "text" in map(self._vote, cells)
        return all(map(str.isdecimal, cells)) and all(
            text.isdecimal() or self._vote(text) == "text" for text in self._later(name)
        )

    def _later(self, name: str) -> Iterator[str]:
        for run in self.source.rest(name):
            yield from _texts(run)

    def _number(self, name: str, texts: list[str], like: Column | None) -> Column:
        found = [each for each in map(numeral, texts) if each]
        units = Counter((each.unit, each.unit_after) for each in found if each.unit)
        unit, after = units.most_common(1)[0][0] if units else ("", False)
        if like and like.unit not in ("", "%"):
            if unit not in ("", like.unit):
                raise LeastwiseError(
                    f"{printable(name)} is in {unit} here, but was in {printable(like.unit)} "
                    "before. Give it in one unit.",
                    code="mixed_units",
                    column=name,
                )
            unit, after = like.unit, like.unit_after
        narrow = like is not None and like.float32
        decimal = self._decimal(name, found, like)
        return Column(name, float32=narrow, decimal=decimal, unit=unit, unit_after=after)

    def _decimal(self, name: str, found: list[Numeral], like: Column | None) -> Mark | None:
        """The mark, from the strongest evidence that there is."""
        if mark := cast("Mark | None", self.options.decimal) or _proven_mark(found):
            return mark
        doubtful = [each for each in found if each.ambiguous]
        by_comma = self.source.delimiter == ","
        if not doubtful and (by_comma or self.source.delimiter is None):
            return "." if by_comma else like.decimal if like else None
        money = _money_mark(doubtful)
        if money and self._file_mark not in (None, money):
            return "." if money == "." and doubtful[0].unit in ("$", "£") else None
        mark = self._file_mark or money
        if not mark and by_comma and abs(doubtful[0].with_point or 0) < 1000:
            return "."  # Like 1.250: where commas part the cells, points are decimal.
        mark = mark or (like.decimal if like else None)
        if mark or not doubtful:
            return mark
        if self.source.delimiter in (",", None):
            return "."
        later = filter(None, map(numeral, self._later(name)))
        return next((each.proves for each in later if each.proves), None)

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
    def _all_texts(self) -> list[str]:
        if self.source.typed:
            return []
        names = [name for name, count in Counter(self.source.names).items() if count == 1]
        samples = (_texts(coded(self.source.sample(name)).values) for name in names)
        return [text for texts in samples for text in texts[:100]]

    @cached_property
    def _file_mark(self) -> Mark | None:
        """The decimal mark of the other columns, if they all but agree."""
        marks = Counter(each.proves for each in map(numeral, self._all_texts) if each)
        point, comma = marks["."], marks[","]
        return "." if point > 10 * comma else "," if comma > 10 * point else None


def _texts(values: list[Any], blank: bool = True) -> list[str]:
    return [text for text in values if isinstance(text, str) and (blank or text.strip())]


def _telling_numbers(values: list[Any]) -> list[str]:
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


def _money_mark(doubtful: list[Numeral]) -> Mark | None:
    """`$52,000` and `52.000 €` are thousands to everyone; `1,459 €` may be a litre of fuel."""
    for each in doubtful:
        if each.unit not in ("", "%"):
            has_comma = abs(each.with_point or 0) > abs(each.with_comma or 0)
            if has_comma != each.unit_after:
                return "." if has_comma else ","
            if not has_comma and all((other.with_comma or 0) % 10 == 0 for other in doubtful):
                return ","  # No price is written with a third decimal that is always zero.
    return None


def _proven_order(texts: list[str]) -> DateOrder | None:
    votes: Counter[DateOrder] = Counter()
    for found in map(readings, texts):
        if len(orders := possible_orders(found)) == 1 and date_value(found, None) is not None:
            votes.update(orders)
    return votes.most_common(1)[0][0] if votes else None
