"""Excel and OpenDocument sheets."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from io import BytesIO
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum
from python_calamine import CellError as ErrorValue

from leastwise.errors import LeastwiseError, Option
from leastwise.spec.reading import ReadOptions
from leastwise.tables.block import CleaningLog, Origin
from leastwise.tables.cells.conversion import spelt
from leastwise.tables.cells.faults import CellError
from leastwise.tables.cells.numerals import means_no_number
from leastwise.tables.column import Column, normalised
from leastwise.tables.formats.markup import Markup, Merge, Unit, read_markup
from leastwise.tables.locate.header import Row, find_header
from leastwise.tables.locate.skipping import RowSkipper
from leastwise.tables.locate.totals import find_totals
from leastwise.tables.source import (
    SAMPLE_ROWS,
    Cells,
    Chunk,
    Source,
    block_rows,
    coded,
    first_line,
    quoted,
    text_frame,
)
from leastwise.wording import counted, listing, printable

#: Cells as Python objects, None if empty. A list for each row would keep the collector busy.
Grid = NDArray[np.object_]
Lines = NDArray[np.int64]

_HEAD_ROWS = 300
_STARTS_WITH_DIGIT = re.compile(r"\W*\d")
_ISO_DURATION = re.compile(r"(-?)PT([0-9]{1,9})H([0-9]{1,2})M([0-9]{1,2}(?:\.[0-9]+)?)S")
#: Where Excel's days are counted from, before March 1900.
_DAY_ZERO = datetime(1899, 12, 31)


class Workbook(Source):
    """One sheet, held in memory. A cell is a number or text, whatever its neighbours are."""

    typed = False

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.file = name
        with _reading(name):
            self._grid, self._markup, which = _load(path.read_bytes(), name, options.sheet)
        if self._markup.has_iso_durations:
            self._grid = np.frompyfunc(_from_iso, 1, 1)(self._grid)
        self._grid = _with_stand_ins(self._grid, self._markup.uncalculated)
        _fill_merged(self._grid, self._markup.merges)
        self.layout = find_header(self._head(options.header_line or 0), name, options.header_line)
        self.names = self.layout.names
        self._is_open = False
        self._record = CleaningLog({("sheet", "", which): 1} if which else {})
        self._keep(self._table_lines())
        self._drop_totals(options)
        self._settle_hidden(options)
        self._is_open = True

    def _head(self, header_line: int) -> list[Row]:
        """Enough rows to find the header in, however far down it is."""
        first = next((at for at, row in enumerate(self._grid) if _filled(row).any()), 0)
        # A column without a name is kept if the sample has anything in it.
        is_full = _filled(self._grid[first : first + _HEAD_ROWS]).all()
        rows = max(first, header_line) + (_HEAD_ROWS if is_full else SAMPLE_ROWS)
        return list(self._text(range(min(rows, len(self._grid)))))

    def _text(self, rows: Iterable[int]) -> Iterator[Row]:
        return ((at + 1, list(map(_shown, self._grid[at]))) for at in rows)

    def _table_lines(self) -> Lines:
        """Only rows that may not be data, and their neighbours, need be turned into text."""
        layout, grid = self.layout, self._grid
        rows, body = np.arange(layout.above, len(grid)), grid[layout.above :]
        # A row is data if it has a number that is not the header's, and anything else.
        witness = max(layout.numeric, default=0)
        odd = np.array([type(cell) is not float for cell in body[:, witness].tolist()], bool)
        odd |= body[:, witness] == grid[max(layout.line - 1, 0), witness]
        alone = np.arange(len(body))
        for place in {*range(grid.shape[1])} - {witness}:
            alone = alone[~_filled(body[alone, place])]
        odd[alone] = True
        near = odd | np.r_[odd[1:], True][: len(odd)] | np.r_[True, odd[:-1]][: len(odd)]
        skipper = RowSkipper(layout, self.file, "row")
        passed = [*skipper.feed(self._text(rows[near].tolist())), *skipper.finish()]
        self._record += skipper.cleaning()
        lines = np.sort(np.r_[rows[~near] + 1, np.array([line for line, _ in passed], np.int64)])
        return lines if skipper.end is None else lines[lines < skipper.end]

    def _keep(self, lines: Lines) -> None:
        self._lines, self.rows_estimate = lines, len(lines)
        self._typed: dict[str, Any] = {}

    def _drop_totals(self, options: ReadOptions) -> None:
        totals = find_totals(self, self.layout, options)
        self._record += totals.cleaning
        if len(totals.lines):
            self._keep(np.setdiff1d(self._lines, totals.lines, assume_unique=True))

    def _settle_hidden(self, options: ReadOptions) -> None:
        is_hidden = np.isin(self._lines - 1, list(self._markup.hidden))
        if not (count := int(is_hidden.sum())):
            return
        if options.hidden is None:
            first = int(self._lines[is_hidden.argmax()])
            raise LeastwiseError(
                f"{self.file} has {counted(count, 'hidden row')} of data, "
                f"{'the first at ' * (count > 1)}row {first}, perhaps behind a filter.\n"
                "Use every row with ",
                Option("hidden", "include"),
                ", or only those on show with ",
                Option("hidden", "skip"),
                ".",
                code="hidden_rows",
                line=first,
            )
        if options.hidden == "skip":
            self._record += CleaningLog({("hidden row", "", ""): count})
            self._keep(self._lines[~is_hidden])

    def _place(self, name: str) -> int:
        return self.layout.places[self.require([name])[name]]

    def _raw(self, name: str, lines: Lines) -> list[Any]:
        return self._grid[lines - 1, self._place(name)].tolist()  # type: ignore[no-any-return]

    def _cells(self, name: str) -> Any:
        if name not in self._typed:
            self._typed[name] = _typed(self._raw(name, self._lines))
        return self._typed[name]

    def sample(self, name: str) -> Cells:
        return self._cells(name)[:SAMPLE_ROWS]  # type: ignore[no-any-return]

    def unit(self, name: str) -> tuple[str, bool] | None:
        return next(iter(self._units(name)), None)

    def _units(self, name: str) -> list[Unit | None]:
        """Those of a column's data, the commonest first."""
        found = self._markup.units.get(self._place(name), {}).items()
        counts = Counter({unit: int(np.isin(rows, self._lines - 1).sum()) for unit, rows in found})
        return [unit for unit, count in counts.most_common() if count]

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        for column in columns if self._is_open else ():
            self._require_results(column.name)
            self._require_one_currency(column.name)
        step = block_rows(len(columns) + 8 * len(keep))
        for start in range(0, len(self._lines), step):
            lines = self._lines[start : start + step]
            cells = {each.name: self._cells(each.name)[start : start + step] for each in columns}
            kept = text_frame({name: list(map(_shown, self._raw(name, lines))) for name in keep})
            yield Chunk(len(lines), cells, Origin(lines, "row", self.file), kept)
        yield Chunk(0, {}, Origin(), cleaning=self._record)

    def _require_results(self, name: str) -> None:
        rows = self._markup.uncalculated.get(self._place(name))
        if rows and len(at := np.flatnonzero(np.isin(self._lines - 1, rows))):
            raise CellError(
                f"{printable(name)} has a formula that was never calculated, in "
                f"{Origin(self._lines, 'row', self.file).where(at)}.\nOpen the file in Excel and "
                "save it. In LibreOffice, choose Recalculate Hard first.",
                code="uncalculated",
                column=name,
                line=int(self._lines[at[0]]),
            )

    def _require_one_currency(self, name: str) -> None:
        units = self._units(name)
        if len(currencies := sorted({unit[0] for unit in units if unit and unit[0] != "%"})) > 1:
            raise CellError(
                f"{printable(name)} mixes units: its cells in {self.file} are formatted as "
                f"{listing(currencies)}.\nGive the whole column in one currency and format.",
                code="mixed_units",
                column=name,
            )


class _NoResult(float):
    """Stands for a formula's missing result, so that its column is not passed over as empty."""


def _filled(cells: Grid) -> NDArray[np.bool_]:
    return np.not_equal(cells, None)  # type: ignore[call-overload, no-any-return]


def _with_stand_ins(grid: Grid, uncalculated: dict[int, list[int]]) -> Grid:
    if (more := max(uncalculated, default=-1) + 1 - grid.shape[1]) > 0:
        grid = np.hstack([grid, np.full((len(grid), more), None)])
    for place, rows in uncalculated.items():
        grid[_in_use(grid, rows), place] = np.array([_NoResult()], object)
    return grid


def _fill_merged(grid: Grid, merges: list[Merge]) -> None:
    """A cell merged downwards belongs to each of its rows that has anything else in it."""
    for rows, places in merges:
        if rows[0] < len(grid) and places[0] < grid.shape[1]:
            grid[_in_use(grid, rows[1 : len(grid)]), places[0]] = grid[rows[0], places[0]]


def _in_use(grid: Grid, rows: Iterable[int]) -> list[int]:
    return [row for row in rows if row < len(grid) and _filled(grid[row]).any()]


def _from_iso(cell: Any) -> Any:
    if not (found := isinstance(cell, str) and _ISO_DURATION.fullmatch(cell)):
        return cell
    length = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4]))
    return -length if found[1] else length


def _typed(cells: list[Any]) -> Any:
    """An array if all the cells are of one kind; otherwise a list."""
    kinds = set(map(type, cells)) - {NoneType}
    if kinds and kinds <= {float, int, _NoResult}:
        return np.array(cells, dtype=float)
    if kinds <= {str}:
        return cells
    plain = [_plain(cell, time in kinds) for cell in cells] if kinds - {date, datetime} else cells
    for kind, unit in ((date, "datetime64[us]"), (timedelta, "timedelta64[us]")):
        if all(issubclass(each, kind | NoneType) for each in set(map(type, plain))):
            distinct = coded(plain)
            return np.array(distinct.values, unit).take(distinct.codes)
    return plain


def _plain(cell: Any, among_times: bool = False) -> Any:
    """A time of day is the duration since midnight, and one past 24:00 comes as a day in 1900."""
    if isinstance(cell, time):
        return datetime.combine(_DAY_ZERO, cell) - _DAY_ZERO
    if among_times and isinstance(cell, date) and cell.year == 1900:
        return datetime.fromisoformat(cell.isoformat()) - _DAY_ZERO
    if isinstance(cell, ErrorValue):
        return cell.value if means_no_number(cell.value) else "#N/A"
    return str(cell).lower() if isinstance(cell, bool) else cell


def _shown(cell: Any) -> str:
    """A cell as it would be typed."""
    if type(cell) in (str, float):
        return spelt(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds()), 60)
        return f"{'-' * (cell < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, _NoResult):
        return "#N/A"
    return str(cell) if isinstance(cell, time) else spelt(_plain(cell))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise LeastwiseError(
            f"{name} is locked by a password. Save a copy without one.", code="locked_file"
        ) from None
    except (LeastwiseError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Three libraries, of which one may panic.
        if "Cell limit" in str(error):
            raise LeastwiseError(
                f"A sheet of {name} spans over 100,000,000 cells, which is the limit. Delete any "
                "stray cells far from the table, or save it as .csv.",
                code="too_many_cells",
            ) from None
        raise LeastwiseError(
            f"{name} is damaged, cut short or not a workbook ({first_line(error)}). "
            "Save it again as .xlsx or .csv.",
            code="damaged_file",
        ) from None


def sheet_names(path: Path, name: str) -> list[str]:
    with _reading(name), path.open("rb") as stream:
        return CalamineWorkbook.from_filelike(stream).sheet_names


def _load(content: bytes, file: str, wanted: str | None) -> tuple[Grid, Markup, str]:
    """A sheet's cells and markup, and which sheet it is if that was our choice."""
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    names = book.sheet_names
    if wanted is None and len(names) > 1:
        _, at, grid = max(_candidates(book), key=lambda each: each[0])
        return grid, read_markup(content, names[at]), f"{at + 1} of {len(names)}"
    at = 0 if wanted is None else _named(names, file, wanted)
    with ThreadPoolExecutor(1) as pool:
        markup = pool.submit(read_markup, content, names[at])
        return _grid(book, at), markup.result(), ""


def _grid(book: CalamineWorkbook, at: int) -> Grid:
    sheet = book.get_sheet_by_index(at, load_merged_cells=False)
    if sheet.start is None or sheet.end is None:
        return np.empty((0, 0), object)
    height, left = sheet.end[0] + 1, sheet.start[1]
    cells = chain.from_iterable(sheet.iter_rows(preserve_errors=True, empty_as_none=True))
    grid = np.fromiter(cells, object, height * sheet.width).reshape(height, -1)
    return np.hstack([np.full((height, left), None), grid]) if left else grid


def _candidates(book: CalamineWorkbook) -> Iterator[tuple[tuple[bool, int], int, Grid]]:
    """Each sheet, ranked by whether it is on show and by how many numbers it has."""
    for at, about in enumerate(book.sheets_metadata):
        grid = _grid(book, at) if about.typ == SheetTypeEnum.WorkSheet else np.empty((0, 0), object)
        others = Counter(cell for cell in grid.ravel().tolist() if type(cell) in (str, NoneType))
        words = sum(n for cell, n in others.items() if not _STARTS_WITH_DIGIT.match(cell or ""))
        numbers = grid.size - words
        yield (about.visible == SheetVisibleEnum.Visible and numbers > 0, numbers), at, grid


def _named(names: list[str], file: str, wanted: str) -> int:
    """The sheet of this name or number."""
    for spellings in (names, map(normalised, names), map(str, range(1, len(names) + 1))):
        for at, spelling in enumerate(spellings):
            if spelling in (wanted, normalised(wanted)):
                return at
    choices = [word for name in names for word in (" or ", Option("sheet", name))][1:]
    raise LeastwiseError(
        f"{file} has no sheet {quoted(wanted)}. Give ", *choices, ".", code="no_sheet", value=wanted
    )
