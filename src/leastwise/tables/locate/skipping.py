"""Telling rows of data from the empty rows, totals and footnotes among and below them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from leastwise.errors import LeastwiseError, Option
from leastwise.tables.block import CleaningLog, Event
from leastwise.tables.cells.numerals import means_no_number, numeral
from leastwise.tables.column import MARKS, Mark, normalised
from leastwise.tables.locate.header import Header, Row, cell_at, is_value
from leastwise.wording import counted

_TOTAL = (
    "(?:grand |sub-? ?)?total(?:s|e|es|t|en)?|totaal|sum|summe|summa|suma|somme|gesamt(?:summe)?"
    "|insgesamt|razem|celkem|toplam|итого|всего|合计|合計|总计|總計|総計|합계"
)
_STATISTIC = "average|avg|mean|median|overall|mittelwert|durchschnitt|moyenne|promedio"
#: Labels worth a closer look. The syntax is common to Python and Polars.
SUMMARY = rf"(?i)^\W*(?:{_TOTAL}|{_STATISTIC})(?:\W|$)|\stotal\W*$"
#: In a run of lines, one that has such a label after empty cells.
INDENTED_SUMMARY = rf"(?im)^[^\w\n]+(?:{_TOTAL}|{_STATISTIC})(?:\W|$)|\stotal\W"
#: Shown figures are rounded, so a sum or mean need match only this closely.
SUM_SLACK, MEAN_SLACK = 1e-4, 2e-3
#: With this many terms, one column that adds up is no accident.
MANY_TERMS = 20
_SUMMARY = re.compile(SUMMARY)
_EXACTLY_TOTAL = re.compile(rf"(?i)\W*(?:{_TOTAL})\W*")
_ENDS_IN_TOTAL = re.compile(rf"(?i)\b(?:{_TOTAL})\W*$")
_MENTIONS_TOTAL = re.compile(rf"(?i)\b(?:{_TOTAL})\b")
_REMARK = re.compile(r"(?i)[#*©`]|(?:sources?|notes?|generated|exported|printed|end of)\b")


class RowSkipper:
    """Passes on the rows of data, padded to full width, and counts the others.

    What a doubtful row is depends on whether data follows it, so it is held back until then.
    """

    def __init__(self, layout: Header, sample: Sequence[Row], file: str, noun: str) -> None:
        self.layout, self.file, self.noun = layout, file, noun
        self.first = layout.places[0]
        self.sums = _rows_that_add_up(sample, layout)
        #: Totals that the sample has proved vouch for those labelled alike further down.
        self.has_subtotals = any(
            _ENDS_IN_TOTAL.search(_label(cells)[1])
            for line, cells in sample[:-3]
            if line in self.sums
        )
        self.held: list[Row] = []
        self.events: Counter[Event] = Counter({(w, "", ""): n for w, n in layout.skipped.items()})
        self.ragged = False
        self.last_short: Row | None = None

    def feed(self, rows: Iterable[Row]) -> Iterator[Row]:
        width = self.layout.width
        for row in rows:
            if self._doubtful(row):
                self.held.append(row)
                continue
            if self.held:
                yield from self.release(at_end=False)
            if len(row[1]) == width == len(self.layout.header):
                self.last_short = None
                yield row
            else:
                yield self._fitted(row)

    def release(self, at_end: bool) -> Iterator[Row]:
        """Settle the rows held back, now that data is known to follow them or not."""
        held, self.held = self.held, []
        apart = False
        for row in held:
            if verdict := self._verdict(row, at_end, apart):
                self.events[verdict, "", ""] += 1
                apart = True
            else:
                yield self._fitted(row)

    def finish(self, ends_cleanly: bool = True) -> Iterator[Row]:
        yield from self.release(at_end=True)
        if self.last_short and not (self.ragged and ends_cleanly):
            raise self._misfit(self.last_short, "The file seems cut short. Fetch or save it again.")

    def cleaning(self) -> CleaningLog:
        return CleaningLog(dict(self.events))

    def _doubtful(self, row: Row) -> bool:
        line, cells = row
        label = cell_at(cells, self.first) or _label(cells)[1]
        if not label or line in self.sums or _looks_like_summary(label):
            return True
        if len(self.layout.places) > 1 and not cells[-1].strip() and _is_lone(cells):
            return True
        return (len(cells) == 1 < self.layout.width) or cells == self.layout.header

    def _verdict(self, row: Row, at_end: bool, apart: bool) -> str | None:
        """Why a held row is skipped; None if it is data after all."""
        line, cells = row
        place, label = _label(cells)
        if not label:
            # With a single column, an empty line is the only way to write a missing value.
            return "empty row" if at_end or len(self.layout.places) > 1 else None
        if cells == self.layout.header:
            return "repeated header"
        if line in self.sums or (_SUMMARY.search(label) and self._is_total(cells, at_end, apart)):
            return "total"
        if len(self.layout.places) > 1 and _is_lone(cells) and not is_value(label):
            out_of_place = place in self.layout.numeric and not _botched_number(label)
            if label.startswith("# ") or (
                at_end and (apart or out_of_place or _REMARK.match(label))
            ):
                return "remark"
        if _ENDS_IN_TOTAL.search(label):
            self.events["total kept", "", ""] += 1
        return None

    def _is_total(self, cells: Sequence[str], at_end: bool, apart: bool) -> bool:
        """A label is not enough: Total is also a company, and Average a grade."""
        place, label = _label(cells)
        if place in self.layout.numeric or (self.has_subtotals and _ENDS_IN_TOTAL.search(label)):
            return True
        others = [at for at in self.layout.places if at != place and at not in self.layout.numeric]
        bare = bool(others) and not any(cell_at(cells, at) for at in others)
        if at_end:
            return bare or apart or bool(_EXACTLY_TOTAL.fullmatch(label))
        return bare and bool(_MENTIONS_TOTAL.search(label))

    def _fitted(self, row: Row) -> Row:
        line, cells = row
        named = len(self.layout.header)
        if len(cells) > self.layout.width or any(map(str.strip, cells[named:])):
            raise self._misfit(
                row,
                "Put quotes around any cell that holds the delimiter, or check ",
                Option("delimiter"),
                " and ",
                Option("header_line"),
                ".",
            )
        short = 0 < len(cells) <= self.layout.places[-1]
        if short:
            self.ragged = self.ragged or self.events["short row", "", ""] > 0
            self.events["short row", "", ""] += 1
        self.last_short = row if short else None
        return line, [*cells, *[""] * (self.layout.width - len(cells))]

    def _misfit(self, row: Row, *remedy: str | Option) -> LeastwiseError:
        return LeastwiseError(
            f"{self.noun.capitalize()} {row[0]} of {self.file} has {counted(len(row[1]), 'cell')}, "
            f"but the header has {len(self.layout.header)}.\n",
            *remedy,
            code="ragged_row",
            line=row[0],
        )


def _label(cells: Sequence[str]) -> tuple[int, str]:
    """The place and the folded text of a row's first cell that is not empty."""
    return next(((at, normalised(cell)) for at, cell in enumerate(cells) if cell.strip()), (0, ""))


def _looks_like_summary(label: str) -> bool:
    is_number = label[0] in "-0123456789" and label[-1].isdigit()  # Spares most rows the search.
    return not is_number and bool(_SUMMARY.search(label))


def is_statistic(cells: Sequence[str]) -> bool:
    """Whether a row is labelled like a mean."""
    label = _label(cells)[1]
    return bool(label) and _looks_like_summary(label) and not _MENTIONS_TOTAL.search(label)


def _botched_number(cell: str) -> bool:
    """Like `n/a` or `about 7`, rather than a footnote."""
    return means_no_number(cell) or (len(cell) <= 12 and any(map(str.isdigit, cell)))


def _is_lone(cells: Sequence[str]) -> bool:
    return sum(map(bool, map(str.strip, cells))) == 1


def _rows_that_add_up(sample: Sequence[Row], layout: Header) -> set[int]:
    """The lines that arithmetic shows to be totals or means, labelled or not."""
    rows = [(line, cells) for line, cells in sample if any(map(str.strip, cells))]
    first = layout.places[0]
    while len(layout.places) > 1 and rows and _is_footnote(rows[-1][1]):
        rows.pop()
    labelled = [
        at
        for at, (_, cells) in enumerate(rows)
        if _looks_like_summary(cell_at(cells, first) or _label(cells)[1])
    ]
    plain = [rows[at][1] for at in sorted(set(range(len(rows))) - set(labelled))]
    found = set()
    for before, at in zip([-1, *labelled], labelled[:50], strict=False):
        line, cells = rows[at]
        total = bool(_MENTIONS_TOTAL.search(_label(cells)[1]))
        group = [each for _, each in rows[before + 1 : at]]
        if total and (_adds_up(cells, group, layout) or _adds_up(cells, plain, layout)):
            found.add(line)
        elif not total and len(labelled) < 4 and at >= len(rows) - 3:
            found.update([line] * _adds_up(cells, plain, layout, mean=True))
    if len(rows) > 5 and len(rows) - 1 not in labelled:
        (previous, _), (line, cells) = rows[-2:]
        label = cell_at(cells, first)
        stands_out = (
            line > previous + 1 or not label or not is_value(label) or len(layout.numeric) > 1
        )
        if stands_out and _adds_up(cells, plain[:-1], layout, unlabelled=True):
            found.add(line)
    return found


def _is_footnote(cells: Sequence[str]) -> bool:
    return _is_lone(cells) and not is_value(_label(cells)[1])


def towers(rows: Sequence[Sequence[str]], place: int) -> bool:
    """Whether the last number is far larger than all others. Most fail at the first comparison."""
    if not numeral(cell_at(rows[-1], place)):
        return False
    for mark in MARKS:
        sizes = _sizes(reversed(rows), place, mark)
        limit = next(sizes) / 3
        others = filter(None, sizes)
        if next(others, limit) < limit and all(size < limit for size in others):
            return True
    return False


def _sizes(rows: Iterable[Sequence[str]], place: int, mark: Mark) -> Iterator[float]:
    """NaN for a number that makes no sense with this decimal mark."""
    for row in rows:
        if found := numeral(cell_at(row, place)):
            value = found.value(mark)
            yield math.nan if value is None else abs(value)


def _adds_up(
    cells: Sequence[str],
    above: list[Sequence[str]],
    layout: Header,
    *,
    mean: bool = False,
    unlabelled: bool = False,
) -> bool:
    """Whether a number in `cells` is the sum or mean of the column above it.

    With no label and few terms that could be chance, so then every number must be, exactly.
    """
    matches = []
    for at in layout.numeric:
        if (claimed := numeral(cell_at(cells, at))) is None:
            continue
        matches.append(False)
        stands_out = unlabelled and towers([*above, cells], at)
        if unlabelled and not stands_out and not all(matches[:-1]):
            continue  # Spares an ordinary last row the reading of every column.
        column = [found for row in above if (found := numeral(cell_at(row, at)))]
        for mark in MARKS:
            claim, *values = (each.value(mark) for each in [claimed, *column])
            terms = [value for value in values if value]
            if claim and None not in values and len(terms) > (4 if unlabelled else 1):
                miss = abs(sum(terms) / (len(values) if mean else 1) / claim - 1)
                telling = stands_out and len(terms) >= MANY_TERMS
                if miss <= (MEAN_SLACK if mean else SUM_SLACK) and (telling or not unlabelled):
                    return True
                matches[-1] |= miss <= 1e-9
    return bool(matches) and all(matches)
