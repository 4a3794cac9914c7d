"""Holding every cell to its column's convention."""

from __future__ import annotations

import math
import numbers
import re
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.block import CleaningLog, Event, Levels, Origin
from leastwise.tables.cells.dates import (
    EXCEL_CENTURY,
    SERIAL_EPOCH,
    SERIALS,
    date_value,
    days_of,
    has_short_year,
    is_called_date,
    readings,
)
from leastwise.tables.cells.faults import FAULTS, Unreadable, cell_error
from leastwise.tables.cells.numerals import (
    DASHES,
    NO_VALUE,
    Numeral,
    all_bare,
    means_no_number,
    numeral,
)
from leastwise.tables.cells.regular import regular_numbers
from leastwise.tables.cells.suffixes import may_be_code, singular, suffixed
from leastwise.tables.column import CURRENCY, EPOCH, Column, Forgiving, normalised, trim
from leastwise.tables.source import Cells, Coded, coded, quoted
from leastwise.tables.texts import Spellings, ranked, series_of
from leastwise.wording import printable

if TYPE_CHECKING:
    import polars as pl

TRUTH = {"true": "True", "false": "False"}
_LOOSE_TRUTH = TRUTH | {"yes": "True", "no": "False", "1": "True", "0": "False"}
#: ASCII words, one space apart: trimming leaves them alone, and their key is their lower case.
_REGULAR_TEXT = r"^[!-~]+(?: [!-~]+)*$"
_MAY_BE_NUMERAL = rf"(?i)^(?:[^a-z]|e|inf|infinity|{CURRENCY})*$"
_DURATION = re.compile(r"(-?)([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?")


class Converter:
    """Turns one column's cells into numbers or levels."""

    def __init__(
        self, column: Column, options: ReadOptions, typed: bool, like: Column | None = None
    ) -> None:
        """`like` is the column as it was fitted, or as the first of several files has it."""
        self.column, self.dash, self.typed = column, options.dash, typed
        self.missing_text = {normalised(code) for code in options.missing}
        self.missing_numbers = missing_numbers(options) if options.missing else []
        #: The column's, or else the first currency met.
        self._unit = column.unit
        self._lost_percent = like is not None and like.unit == "%" != column.unit
        self._takes_serials = column.kind == "date" and not typed and is_called_date(column.name)
        #: What reading the latest cell took, as events without their column.
        self._remarks: list[tuple[str, str]] = []
        self._forgives = isinstance(like, Forgiving)
        #: For `Block.unread`, until a block takes it.
        self.unread: dict[int, str] = {}

    def numbers(self, cells: Cells, origin: Origin | None) -> tuple[NDArray[Any], CleaningLog]:
        events: Counter[Event] = Counter()
        if isinstance(cells, np.ndarray) and self._takes_serials and cells.dtype.kind in "fiu":
            values = self._one_by_one(coded(cells), origin, events)
        elif isinstance(cells, np.ndarray):
            values = self._from_array(cells)
        elif isinstance(cells, list) and self._all_bare(cells):
            values = np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
        elif isinstance(cells, list | Coded) or self.column.kind == "date":
            values = self._one_by_one(coded(cells), origin, events)
        else:
            values = self._from_text(cells, origin, events)
        for code in self.missing_numbers if self.column.kind == "number" else ():
            if count := int(np.count_nonzero(found := values == code)):
                events["missing", self.column.name, f"{code:.15g}"] += count
                values = np.where(found, np.nan, values)
        if self._lost_percent and origin and (abs(values) > 0).any():
            self._require_fractions(values, origin)
            events["unit", self.column.name, ""] = not self.typed
        if self._unit == "%" or (self._unit and not self.column.needs_unit):
            events["unit", self.column.name, self._unit] = 1
        return values, CleaningLog(+events if events else events)

    def _require_fractions(self, values: NDArray[Any], origin: Origin) -> None:
        """Among percentages, 12 is seldom 1,200%. A frame may have a few such, or all of 1."""
        large = abs(values) >= 1
        if self.typed and len(values) > 1:
            large &= 2 * np.count_nonzero(abs(values) > 1) > np.count_nonzero(abs(values) > 0)
        if large.any():
            code = "bare_percentage" if self.typed else "lost_percent"
            raise cell_error(code, self.column.name, spelt(values[large.argmax()]), large, origin)

    def numbers_or_gaps(self, cells: Cells) -> NDArray[Any]:
        """NaN for each cell that cannot be read."""
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "Mb":
            return np.full(len(cells), np.nan)
        return self.numbers(cells, None)[0]

    def levels(self, cells: Cells, origin: Origin) -> tuple[Levels, CleaningLog]:
        distinct = coded(cells)
        if self.column.kind == "text" and (texts := distinct.many_texts()) is not None:
            return self._many_levels(distinct.codes, texts)
        keys: dict[int, str] = {}
        seen: dict[tuple[str, str], int] = {}
        faults: dict[int, str] = {}
        for at, (value, count) in enumerate(zip(distinct.values, distinct.counts(), strict=True)):
            try:
                text = self._spelling(value) if count else None
            except Unreadable as fault:
                faults[at], text = str(fault), None
            if text is not None:
                key = keys[at] = self.column.key(text)
                seen[key, text] = seen.get((key, text), 0) + count
        self._refuse(faults, distinct, origin)
        # Sorted, since the order in which threads meet the spellings varies from run to run.
        position = {key: code for code, key in enumerate(sorted(set(keys.values())))}
        recode = [
            position[keys[at]] if at in keys else -1 for at in range(len(distinct.values) + 1)
        ]
        codes = np.array(recode, dtype=np.int32).take(distinct.codes)
        return Levels(codes, list(position)), CleaningLog(seen={self.column.name: seen})

    def _many_levels(self, codes: NDArray[Any], texts: pl.Series) -> tuple[Levels, CleaningLog]:
        """Polars reads the regular texts, which leaves few for the full rules."""
        counts = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(texts) + 1)[1:]
        used = np.flatnonzero(counts)
        texts = texts.gather(used)
        keys = texts.str.to_lowercase()
        regular = texts.str.contains(_REGULAR_TEXT) & ~keys.is_in([*NO_VALUE, *self.missing_text])
        if self.missing_numbers:
            regular &= ~texts.str.contains(_MAY_BE_NUMERAL)
        keys = keys if self.column.fold_case else texts.clone()
        if len(odd := (~regular.fill_null(False)).arg_true()):
            read = [self._spelling(text) for text in texts.gather(odd).to_list()]
            texts.scatter(odd, series_of([text or "" for text in read]))
            keys.scatter(odd, series_of([self.column.key(text or "") for text in read]))
            known = texts != ""
            used, texts, keys = used[known.to_numpy()], texts.filter(known), keys.filter(known)
        recode = np.full(len(counts) + 1, -1, np.int32)
        recode[used], ordered = ranked(keys)
        seen = Spellings.counted(keys, texts, counts[used].astype(np.int64))
        return Levels(recode.take(codes), ordered), CleaningLog(seen={self.column.name: seen})

    def _all_bare(self, cells: list[Any]) -> bool:
        if self.typed or self.column.kind != "number" or self.column.needs_unit:
            return False
        return set(map(type, cells)) == {str} and all_bare(cells, self.column.decimal or "")

    def _spelling(self, value: object) -> str | None:
        text = spelt(value)
        if not text or text.isspace() or self._declared_missing(text):
            return None
        if self.column.kind == "boolean":
            if normalised(text) not in _LOOSE_TRUTH and not means_no_number(text):
                raise Unreadable("text_in_truths")
            return _LOOSE_TRUTH.get(normalised(text))
        if self.typed and not self.column.fold_case:
            return text
        text = trim(text)
        return None if text.lower() in NO_VALUE else text

    def _declared_missing(self, text: str) -> bool:
        if not self.missing_text:
            return False
        found = numeral(text) if self.missing_numbers else None
        return normalised(text) in self.missing_text or (
            found is not None and found.value(self.column.decimal) in self.missing_numbers
        )

    def _from_array(self, cells: NDArray[Any]) -> NDArray[Any]:
        kind = cells.dtype.kind
        if kind == "M" and self.column.kind != "date":
            raise self._wrong_kind("holds dates here, but numbers are needed.")
        if kind == "M":
            return np.asarray((cells - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
        if self.column.kind == "date" and (kind == "m" or not np.isnan(cells).all()):
            raise self._wrong_kind("holds numbers here. Give dates, such as 2021-08-13.")
        if kind == "b":
            raise self._wrong_kind(". ".join(map(str, FAULTS["truth_in_numbers"])))
        if kind == "m":
            return np.asarray(cells / np.timedelta64(1, "D"))
        as_it_is = (kind in "iu" or cells.dtype.char in "fd") and cells.dtype.isnative
        return cells if as_it_is else cells.astype(np.float64)

    def _wrong_kind(self, symptom: str) -> LeastwiseError:
        name = self.column.name
        return LeastwiseError(f"{printable(name)} {symptom}", code="wrong_kind", column=name)

    def _from_text(
        self, text: pl.Series, origin: Origin | None, events: Counter[Event]
    ) -> NDArray[Any]:
        """Polars reads the regular cells, which leaves few for the full grammar."""
        import polars as pl

        text = text.cast(pl.String)
        quick = regular_numbers(text, self.column)
        if quick.null_count() == text.null_count():
            return quick.to_numpy()
        rows = (quick.is_null() & text.is_not_null()).arg_true().to_numpy().astype(np.intp)
        among = origin and Origin(origin.lines(rows), origin.noun, origin.file)
        values = quick.to_numpy(writable=True)
        values[rows] = self._one_by_one(coded(text.gather(rows)), among, events)
        return values

    def _one_by_one(
        self, distinct: Coded, origin: Origin | None, events: Counter[Event]
    ) -> NDArray[Any]:
        values = [math.nan] * (len(distinct.values) + 1)
        faults: dict[int, str] = {}
        for at, (cell, count) in enumerate(zip(distinct.values, distinct.counts(), strict=True)):
            self._remarks.clear()
            try:
                values[at] = self._number(cell) if count else 0.0
            except Unreadable as fault:
                faults[at] = str(fault)
                continue
            if values[at] != values[at] and isinstance(cell, str) and (marker := _marker(cell)):
                self._remarks.append(("missing", marker))
            for what, detail in self._remarks:
                events[what, self.column.name, detail] += count
        self._refuse(faults, distinct, origin)
        return np.array(values).take(distinct.codes)

    def _refuse(self, faults: dict[int, str], distinct: Coded, origin: Origin | None) -> None:
        # A fault with a remedy of its own puts the whole column in doubt, so it is never forgiven.
        if origin and self._forgives and all(len(FAULTS[code]) == 1 for code in faults.values()):
            rows = np.flatnonzero(np.isin(distinct.codes, list(faults)))
            for line, at in zip(origin.lines(rows).tolist(), distinct.codes[rows], strict=True):
                symptom, cell = FAULTS[faults[at]][0], quoted(str(distinct.values[at]))
                self.unread[line] = f"{printable(self.column.name)} {symptom}: {cell}."
        elif faults and origin:
            bad = np.isin(distinct.codes, list(faults))
            first = int(distinct.codes[bad.argmax()])
            raise cell_error(faults[first], self.column.name, distinct.values[first], bad, origin)

    def _number(self, cell: object) -> float:
        if not isinstance(cell, str):
            return self._native(cell)
        if self.missing_text and normalised(cell) in self.missing_text:
            return math.nan
        value = self._date(cell) if self.column.kind == "date" else self._numeral(cell)
        if value is not None:
            return value
        if trim(cell) in DASHES and self.column.kind == "number":
            if self.dash == "zero":
                return 0.0
            if self.dash is None and self.column.is_money:
                raise Unreadable("ambiguous_dash")
        if means_no_number(cell):
            return math.nan
        raise Unreadable("text_in_dates" if self.column.kind == "date" else "text_in_numbers")

    def _native(self, cell: object) -> float:
        if cell is None or cell != cell:
            return math.nan
        if self.column.kind == "date":
            if isinstance(cell, date):
                return days_of(cell)
            if isinstance(cell, float | int) and (days := self._serial(cell)) is not None:
                return days
            raise Unreadable("text_in_dates")
        if isinstance(cell, timedelta):
            return cell / timedelta(days=1)
        if isinstance(cell, bool | np.bool_):
            raise Unreadable("truth_in_numbers")
        if not isinstance(cell, NUMBER_TYPES):
            raise Unreadable("text_in_numbers")
        try:
            return float(cell)
        except OverflowError:
            return math.inf
        except TypeError:
            raise Unreadable("text_in_numbers") from None

    def _numeral(self, cell: str) -> float | None:
        column, unit = self.column, self._unit
        if column.duration and (clock := _DURATION.fullmatch(trim(cell))):
            seconds = (int(clock[2]) * 60 + int(clock[3])) * 60 + float(clock[4] or 0)
            return (-seconds if clock[1] else seconds) / 86400
        if (found := numeral(cell) or self._suffixed(cell)) is None:
            return None
        value = found.value(column.decimal)
        if value is None:
            raise Unreadable("ambiguous_number" if found.ambiguous else "mixed_decimal_marks")
        if column.decimal is None and found.proves:
            self._remarks.append(("late mark", found.proves))
        if value == 0 or math.isinf(value) or value in self.missing_numbers:
            return value
        # A bare 15 among percentages could be 15% or 1500%; a bare amount among money is safe.
        may_differ = found.unit != "%" and not column.needs_unit and not (found.unit and unit)
        if singular(found.unit) != singular(unit) and not may_differ:
            raise Unreadable("lost_percent" if unit == "%" and not found.unit else "mixed_units")
        self._unit = unit or found.unit
        return value

    def _suffixed(self, cell: str) -> Numeral | None:
        if (found := suffixed(cell)) is None or not found.multiplied:
            return found if self.column.needs_unit else None
        if may_be_code(cell) and not self.column.multipliers:
            return None
        self._remarks.append(("multiplied", ""))
        return found

    def _date(self, cell: str) -> float | None:
        start = self.column.century_start or EXCEL_CENTURY
        found = readings(cell, start)
        value = date_value(found, self.column.date_order)
        if found and value is None:
            raise Unreadable("mixed_date_orders" if self.column.date_order else "ambiguous_date")
        if self._declared_missing(cell):
            return math.nan
        if value is None:
            number = numeral(cell)
            return None if not number or number.unit else self._serial(number.value(None))
        if has_short_year(cell):
            self._remarks.append(("short year", f"{start} to {start + 99}"))
            decade = (EPOCH + timedelta(value)).year // 10
            if self.column.century_start is None and decade in (193, 202):
                self._remarks.append(("doubtful decade", str(decade)))
        return value

    def _serial(self, number: float | None) -> float | None:
        """A date as Excel keeps it, which is how it is saved once it has lost its format."""
        if not (self._takes_serials and number and SERIALS[0] <= number < SERIALS[1]):
            return None
        self._remarks.append(("serial", ""))
        return number - SERIAL_EPOCH


NUMBER_TYPES = (float, int, numbers.Real, Decimal)


def missing_numbers(options: ReadOptions) -> list[float]:
    """The `missing` codes that are numbers, so that -200 matches `-200,0` too."""
    found = filter(None, map(numeral, options.missing))
    values = {each.value(each.proves or ("," if options.decimal == "," else ".")) for each in found}
    return sorted(value for value in values if value is not None)


def spelt(value: object) -> str:
    """Any cell as text: empty if missing, and the same for 2 and 2.0."""
    if isinstance(value, str):
        return str(value)
    if value is None or value != value:
        return ""
    if isinstance(value, float | np.floating):
        return str(value + 0.0).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00")


def _marker(cell: str) -> str:
    """How a note may refer to a missing cell; empty if it is not worth a note."""
    text = trim(cell)
    if text.lower() in ("", "nan", "-nan"):
        return ""
    return text if means_no_number(text) else "a value declared missing"
