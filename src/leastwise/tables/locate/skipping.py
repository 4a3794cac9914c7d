"""Telling a table's rows from the empty rows, remarks and other tables among and below them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from leastwise.errors import LeastwiseError, Option
from leastwise.tables.block import CleaningLog, Event
from leastwise.tables.cells.numerals import means_no_number
from leastwise.tables.locate.header import Header, Row, all_words, count_filled, is_value
from leastwise.tables.locate.labels import is_summary, label_of
from leastwise.wording import counted

_REMARK = re.compile(r"(?i)[#*©`]|(?:sources?|notes?|generated|exported|printed|end of)\b")
_MOST_HELD = 10_000


class RowSkipper:
    """Passes on the table's rows, padded to full width, and counts the others.

    What a row with one cell or none is depends on what follows it, so it is held back until then.
    Rows that are not `doubtful`, nor next to one that is, need not be fed at all.
    """

    def __init__(self, layout: Header, file: str, noun: str) -> None:
        self.layout, self.file, self.noun = layout, file, noun
        self.held: list[Row] = []
        self.events: Counter[Event] = Counter({(w, "", ""): n for w, n in layout.skipped.items()})
        #: Where the next table starts, if the user picked this one. Nothing is read from there on.
        self.end: int | None = None
        #: The latest row of data.
        self.last: Row | None = None
        self._ragged = False

    def doubtful(self, cells: Sequence[str]) -> bool:
        if len(cells) > 1 and cells[0].strip() and cells[-1].strip():
            return cells == self.layout.header
        return count_filled(cells) < min(2, len(self.layout.places)) or cells == self.layout.header

    def feed(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if self.end is not None:
                return
            if self.doubtful(row[1]) or (self.held and are_names(row[1], self.layout)):
                if len(self.held) >= _MOST_HELD and count_filled(row[1]):
                    yield from self._release(at_end=False)
                self.held.append(row)
            elif self.held and (found := self._next_table()):
                yield from self._end_at(*found)
            else:
                if self.held:
                    yield from self._release(at_end=False)
                yield self._fitted(row)

    def passed(self, last: Row, empty: int) -> None:
        """Take note of rows of data that were not fed, and of the empty rows among them."""
        self.last = last
        self.events.update({("empty row", "", ""): empty} if empty else {})

    def finish(self, ends_cleanly: bool = True) -> Iterator[Row]:
        yield from self._release(at_end=True)
        if self.last and self._is_short(self.last) and not (self._ragged and ends_cleanly):
            raise self._misfit(self.last, "The file seems cut short. Fetch or save it again.")

    def cleaning(self) -> CleaningLog:
        return CleaningLog(dict(self.events))

    def _next_table(self) -> tuple[int, int] | None:
        """Its first line and its header's: one with a title, or a new one after an empty row."""
        layout, title, header, after_gap = self.layout, None, None, False
        for line, cells in self.held if len(layout.places) > 1 else ():
            filled, label = count_filled(cells), label_of(cells)[1]
            is_new = cells != layout.header and len(layout.numeric) > 1
            if filled > 1 and (title or (after_gap and is_new)):
                title, header = title or line, line
            # A report that is printed in pages repeats its title.
            if filled == 1 and label not in layout.titles and label[:1] != "#":
                title = title or line
            after_gap = not filled
        return (title, header) if title and header else None

    def _end_at(self, line: int, header: int) -> Iterator[Row]:
        if not self.layout.chosen:
            raise LeastwiseError(
                f"{self.file} holds more than one table: another starts at {self.noun} {line}.\n"
                "Pick one by its header, with ",
                Option("header_line", self.layout.line),
                " or ",
                Option("header_line", header),
                ".",
                code="several_tables",
                line=line,
            )
        self.end, self.held = line, [row for row in self.held if row[0] < line]
        self.events["next table", "", f"{self.noun} {line}"] = 1
        yield from self._release(at_end=True)

    def _release(self, at_end: bool) -> Iterator[Row]:
        """Settle the rows held back, now that data is known to follow them or not."""
        held, self.held = self.held, []
        apart = self.last is not None and is_summary(label_of(self.last[1])[1])
        for row in held:
            if verdict := self._verdict(row[1], at_end, apart):
                self.events[verdict, "", ""] += 1
                apart = True
            else:
                yield self._fitted(row)

    def _verdict(self, cells: Sequence[str], at_end: bool, apart: bool) -> str | None:
        """Why a held row is skipped; None if it is data after all."""
        place, label = label_of(cells)
        if not label:
            # With a single column, an empty line is the only way to write a missing value.
            return "empty row" if at_end or len(self.layout.places) > 1 else None
        if cells == self.layout.header:
            return "repeated header"
        if count_filled(cells) > 1 and not at_end:
            return None
        if is_value(label):
            return None
        if place <= self.layout.places[0] and (
            label in self.layout.titles or label.startswith("# ") or label == "#"
        ):
            return "remark"
        out_of_place = place in self.layout.numeric and not _botched_number(label)
        is_footnote = apart or out_of_place or _REMARK.match(label) or is_summary(label)
        return "remark" if at_end and is_footnote else None

    def _is_short(self, row: Row) -> bool:
        return 0 < len(row[1]) <= self.layout.places[-1]

    def _fitted(self, row: Row) -> Row:
        (line, cells), self.last = row, row
        named = len(self.layout.header)
        if len(cells) == self.layout.width == named:
            return row
        if len(cells) > self.layout.width or any(map(str.strip, cells[named:])):
            raise self._misfit(
                row,
                "Put quotes around any cell that holds the delimiter, or check ",
                Option("delimiter"),
                " and ",
                Option("header_line"),
                ".",
            )
        if self._is_short(row):
            self._ragged = self._ragged or self.events["short row", "", ""] > 0
            self.events["short row", "", ""] += 1
        return line, [*cells, *[""] * (self.layout.width - len(cells))]

    def _misfit(self, row: Row, *remedy: str | Option) -> LeastwiseError:
        return LeastwiseError(
            f"{self.noun.capitalize()} {row[0]} of {self.file} has {counted(len(row[1]), 'cell')}, "
            f"but the table has {counted(len(self.layout.header), 'column')}.\n",
            *remedy,
            code="ragged_row",
            line=row[0],
        )


def are_names(cells: Sequence[str], layout: Header) -> bool:
    """The next table may be narrower than this one."""
    places = frozenset(at for at in layout.numeric if any(map(str.strip, cells[at:])))
    return bool(places) and all_words(cells, places)


def _botched_number(cell: str) -> bool:
    """Like `n/a` or `about 7`, rather than a footnote."""
    return means_no_number(cell) or (len(cell) <= 12 and any(map(str.isdigit, cell)))
