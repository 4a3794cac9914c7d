"""Text into rows of cells, and which character parts them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from leastwise.errors import LeastwiseError
from leastwise.tables.cells.dates import readings
from leastwise.tables.cells.numerals import numeral
from leastwise.tables.locate.header import Row, is_value

_END = "\0end\0"
#: Of two that part the lines equally well, the one less often found inside a cell comes first.
_DELIMITERS = "\t;|,"
_LINES_WEIGHED = 100


def find_delimiter(text: str) -> str:
    """The character that parts the most lines alike. A space stands for any run of blanks."""
    if declared := re.match(r'(?i)"?sep=([ -~\t])"?[,;\t]*\r?\n', text):
        return declared[1]
    text = text[:400_000]
    scores = {mark: _regularity(_first_rows(text, mark)) for mark in _DELIMITERS if mark in text}
    if " " in text and _are_fields(rows := _first_rows(text, " ")):
        scores[" "] = _regularity(rows)
    best = max(scores, key=scores.__getitem__, default=",")
    return best if scores.get(best) else ","


def has_spaced_quotes(text: str, mark: str) -> bool:
    """Whether cells are written as in `a, "b, c"`, which only the csv module can read."""
    rows = _first_rows(text, mark, spaced=False, most=None) if ' "' in text else []
    return any(re.match(' +".', cell) for cells in rows for cell in cells)


def _first_rows(
    text: str, mark: str, spaced: bool = True, most: int | None = _LINES_WEIGHED
) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = []
    comments: list[Sequence[str]] = []
    with suppress(LeastwiseError):
        for _, cells in Splitter("", mark, spaced).rows(text):
            if cells:
                (comments if cells[0].startswith("#") else rows).append(cells)
            if len(rows) == most:
                break
    return rows if len(rows) > 1 else comments + rows


def _regularity(rows: list[Sequence[str]]) -> int:
    """The rows of the usual length, and the longest run that is parted at all, for ragged files."""
    usual = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    runs = (len(list(run)) for parted, run in groupby(len(row) > 1 for row in rows) if parted)
    return usual + max(runs, default=0)


def _are_fields(rows: list[Sequence[str]]) -> bool:
    """Whether spaces part numbers from other cells, and not the words of a single cell."""
    last = rows[-10:]
    cells = [cell for row in last for cell in row]
    if any(set(cell) & set(",;|") and not is_value(cell) for cell in cells):
        return False
    joined = [" ".join(row) for row in rows[1:] if len(row) > 1]
    if all(numeral(line) or readings(line) for line in joined):
        return False
    if len(rows[0]) == 1:  # A title; or the one name, over cells such as `Engineer 2`.
        return 3 * sum(map(is_value, cells)) >= 2 * len(cells)
    return 2 * sum(any(map(is_value, row)) for row in last) > len(last)


class Splitter:
    """Splits runs of text into rows. A quoted cell may go on into the next run."""

    def __init__(
        self, name: str, delimiter: str, spaced: bool, line: int = 1, unfinished: str = ""
    ) -> None:
        self.name, self.delimiter, self.spaced = name, delimiter, spaced
        self.line, self.unfinished = line, unfinished

    def rows(self, text: str) -> Iterator[Row]:
        lines = io.StringIO(self.unfinished + text, newline="").readlines()
        if self.delimiter == " ":
            lines = [*map(_unaligned, lines)]
        # The mark comes back as a row of its own unless an open quote swallows it.
        reader = csv.reader([*lines, _END], delimiter=self.delimiter, skipinitialspace=self.spaced)
        first, done = self.line, 0
        try:
            for cells in reader:
                if reader.line_num > len(lines):
                    break
                yield self.line, cells
                done = reader.line_num
                self.line = first + done
        except csv.Error:
            raise LeastwiseError(
                f"Line {self.line} of {self.name} starts a cell of more than "
                f"{csv.field_size_limit():,} characters. Look there for an unclosed quote.",
                code="open_quote",
                line=self.line,
            ) from None
        self.unfinished = "".join(lines[done:])

    def finish(self) -> None:
        if self.unfinished:
            raise LeastwiseError(
                f"Line {self.line} of {self.name} opens a quote that is never closed. "
                "Close it; or, if the file was cut short, fetch or save it again.",
                code="open_quote",
                line=self.line,
            )


def _unaligned(line: str) -> str:
    """Without the blanks around it; a comment's words are joined, so that it stays one cell."""
    line = line.strip().replace("\t", " ")
    return (line.replace(" ", "\xa0") if line.startswith("#") else line) + "\n"
