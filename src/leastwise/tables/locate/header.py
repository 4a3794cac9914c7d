"""Where the table starts among the rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from leastwise.errors import LeastwiseError, Option
from leastwise.tables.cells.dates import readings
from leastwise.tables.cells.numerals import means_no_number, numeral
from leastwise.tables.cells.suffixes import may_be_code, suffixed
from leastwise.tables.column import normalised
from leastwise.tables.locate.labels import label_of
from leastwise.tables.source import NoRows, headers

#: A line's number, from 1, and its cells.
Row = tuple[int, Sequence[str]]

_SEARCHED = 200
_UNIT = re.compile(
    r"[(\[].*[)\]]|in .{1,12}|[^a-z]{1,3}|.*[/°%$€£²³^].*|[kmcµμnd]?(?:m|g|l|s|w|wh|pa|hz|j|v|a)"
    r"|(?:year|yr|month|week|day|hour|hr|min|minute|sec|second|dollar|euro|pound|lb|unit|point"
    r"|mile|met(?:er|re)|gram|degree|thousand|million)s?"
    r"|usd|eur|gbp|chf|percent|pct|count|h|k|c|f|ft|in|oz|mph|mpg|hp|rpm|pp[mb]|bar|psi|deg ?[cf]"
)


@dataclass(frozen=True)
class Header:
    header: Sequence[str]
    #: The columns in use: their names, and their places in a row.
    names: tuple[str, ...]
    places: tuple[int, ...]
    #: The places that hold numbers or dates.
    numeric: frozenset[int]
    #: How many cells a row may have.
    width: int
    #: How many rows come before the data.
    above: int
    skipped: dict[str, int]
    #: The header's line, whether the user chose it, and the folded titles above it.
    line: int
    chosen: bool
    titles: frozenset[str]

    @property
    def inner(self) -> list[int]:
        """The places, besides a row's first filled one, that may label a total: `2024, Total`."""
        return [at for at in self.places[1:3] if at not in self.numeric]


def find_header(
    rows: Sequence[Row], file: str, header_line: int | None, by_spaces: bool = False
) -> Header:
    """Find the header among the first rows, and the rows under it that describe the columns."""
    filled = [at for at, (_, cells) in enumerate(rows) if any(map(str.strip, cells))]
    if not filled:
        raise NoRows(f"{file} is empty. It needs a header and rows of data.", code="no_rows")
    filled = (_chosen(rows, filled, file, header_line) if header_line else filled)[:_SEARCHED]
    uncommented = [at for at in filled if not rows[at][1][0].startswith("#")] or filled
    body = [rows[at][1] for at in uncommented[len(uncommented) // 3 :][-40:]]
    body = body[1:] if len(uncommented) == 2 else body
    used, numeric = _profile(body)
    if header_line == 0:
        return _unnamed(rows, uncommented, used, numeric, {})
    top = filled[0] if header_line else _header(rows, filled, used, numeric)
    below = [at for at in filled if at > top]
    if not below:
        # A lone line of numbers is more likely a row that has lost its header.
        cells = (cell for at in filled for cell in rows[at][1])
        lost = any(numeral(cell) and not _is_period(cell) for cell in cells)
        message = f"{file} has a header but no rows of data."
        raise (LeastwiseError if lost else NoRows)(message, code="no_rows")
    names, last = rows[top][1], top
    if by_spaces and all(len(cells) == len(names) + 1 for cells in body):
        names = ["", *names]  # R gives the column of row names no name.
    for upper in (top, top - 1) if header_line is None else (top,):
        if 0 <= upper < below[-1] - 1 and (joined := _joined(rows[upper][1], rows[upper + 1][1])):
            names, top, last = joined, upper, upper + 1
            below = [at for at in below if at > upper + 1]
            break
    if header_line is None and _is_data(names, numeric, body):
        if by_spaces:  # Programs write such files, and seldom name the columns.
            return _unnamed(rows, uncommented, used, numeric, {"no header": 1})
        raise _no_header(file, rows[top][0])
    described = list(takewhile(lambda at: _describes(rows[at][1], numeric), below[:-1][:3]))
    skipped = {"title": top, "units": len(described)}
    return _layout(rows, names, top, max([last, *described]) + 1, numeric, skipped, header_line)


def _chosen(rows: Sequence[Row], filled: list[int], file: str, line: int) -> list[int]:
    """The rows from `line` to the first gap, after which there may be another table."""
    filled = [at for at in filled if rows[at][0] >= line]
    if not filled or rows[filled[0]][0] != line:
        words = f"{file} has nothing on line {line}. Check ", Option("header_line"), "."
        raise LeastwiseError(*words, code="bad_header_line", line=line)
    gaps = (n for n in range(3, len(filled)) if filled[n] > filled[n - 1] + 1)
    return filled[: next(gaps, None)]


def _no_header(file: str, line: int) -> LeastwiseError:
    return LeastwiseError(
        f"{file} seems to have no header: line {line} holds numbers, not names.\nGive ",
        Option("header_line", 0),
        " to call the columns column 1, column 2 and so on, or ",
        Option("header_line", line),
        " if those are the names.",
        code="no_header",
        line=line,
    )


def _unnamed(
    rows: Sequence[Row],
    filled: list[int],
    used: set[int],
    numeric: frozenset[int],
    events: dict[str, int],
) -> Header:
    """Only a line of one cell, or far shorter than the rest, can be told from data as a title."""
    least = min(2, len(used))
    like_data = (at for at in filled if count_filled(rows[at][1]) >= least)
    top = next((at for at in like_data if 2 * len(rows[at][1]) > len(used)), filled[0])
    width = max(len(rows[at][1]) for at in filled if at >= top)
    return _layout(rows, [""] * width, top, top, numeric, {"title": top, **events}, 0)


def _layout(
    rows: Sequence[Row],
    header: Sequence[str],
    top: int,
    above: int,
    numeric: frozenset[int],
    skipped: dict[str, int],
    header_line: int | None,
) -> Header:
    data = [cells for _, cells in rows[above:] if cells]
    places = tuple(
        at
        for at, name in enumerate(header)
        if name.strip() or any(cell_at(cells, at) for cells in data)
    )
    names = headers(header)
    usual = Counter(map(len, data[: 3 if header_line else None])).most_common(1)[0][0]
    skipped["empty column"] = len(header) - len(places)
    return Header(
        header=header,
        names=tuple(names[at] for at in places),
        places=places,
        numeric=numeric.intersection(places),
        width=max(len(header), usual),
        above=above,
        skipped={what: count for what, count in skipped.items() if count},
        line=rows[top][0] if above > top else 0,
        chosen=header_line is not None,
        titles=frozenset(label_of(row)[1] for _, row in rows[:top] if count_filled(row) == 1),
    )


def _joined(upper: Sequence[str], lower: Sequence[str]) -> list[str] | None:
    """`2025 Base` and `2025 Bonus`, where names repeat under labels that span several of them."""
    parts = [cell.strip() for cell in lower if cell.strip()]
    if (
        len(set(parts)) == len(parts)
        or any(map(is_value, parts))
        or any(map(means_no_number, parts))
    ):
        return None
    names, labels = [], [""]
    for at, part in enumerate(map(str.strip, lower)):
        # Saved as text, a merged label is in the first of its cells only.
        labels.append(cell_at(upper, at) or (part and labels[-1]))
        names.append(" ".join(filter(None, dict.fromkeys([labels[-1], part]))))
    spans = any(left == right != "" for left, right in pairwise(labels))
    return names if spans and len(set(names) - {""}) == count_filled(names) else None


def cell_at(cells: Sequence[str], at: int) -> str:
    return cells[at].strip() if at < len(cells) else ""


def is_value(cell: str) -> bool:
    return bool(numeral(cell) or readings(cell)) or _has_suffix(cell)


def _has_suffix(cell: str) -> bool:
    """Like `1.5K` or `100 km`, but not `3M` or `2025 Base`."""
    return bool(suffixed(cell)) and not may_be_code(cell) and not _is_period(cell[:5].strip())


def _profile(body: list[Sequence[str]]) -> tuple[set[int], frozenset[int]]:
    """The places that most rows fill, and those that hold mostly numbers or dates."""
    used, numeric = set(), set()
    for at in range(max(map(len, body), default=0)):
        cells = [cell for row in body if (cell := cell_at(row, at))]
        if 2 * len(cells) > len(body):
            used.add(at)
        known = [is_value(cell) for cell in cells[:12] if not means_no_number(cell)]
        if known and 2 * sum(known) >= len(known):
            numeric.add(at)
    return used, frozenset(numeric)


def _header(rows: Sequence[Row], filled: list[int], used: set[int], numeric: frozenset[int]) -> int:
    """The first row that spans the table, unless a better one follows closely."""
    spanning = [at for at in filled if _spans(rows[at][1], used)]
    if not spanning:
        return filled[0]
    wanted = numeric & used
    # "# of rooms" may be a name, so such lines are comments only if a header follows them.
    plain = [at for at in spanning if not rows[at][1][0].startswith("# ")]
    if plain and all_words(rows[plain[0]][1], wanted) and not _is_units(rows[plain[0]][1], numeric):
        spanning = plain if wanted else spanning
    top = spanning[0]
    for at in spanning[1 : min(8, len(spanning) - 1)]:
        cells = rows[at][1]
        if not wanted or not all_words(cells, wanted) or _is_units(cells, numeric):
            continue
        # Words where numbers belong could be one bad row of data, so more evidence is needed.
        above = [rows[each][1] for each in spanning if each < at]
        like_data = sum(all(is_value(cell_at(row, place)) for place in wanted) for row in above)
        after_gap = at - 1 not in filled and like_data <= (1 if len(wanted) == len(used) else 2)
        wider = count_filled(cells) > max(
            count_filled(rows[each][1]) for each in filled if each < at
        )
        no_data_yet = all(all_words(row, wanted) for row in above)
        # Two cells may be a key and its value, but three that differ are names.
        no_names_yet = len({*map(str.strip, rows[top][1])} - {""}) < max(3, len(used))
        repeats = list(cells) == list(rows[top][1])
        if not repeats and (
            after_gap or wider or (no_data_yet and no_names_yet and len(wanted) > 1)
        ):
            top = at
    return top


def count_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _spans(cells: Sequence[str], used: set[int]) -> bool:
    named = sum(1 for at in used if cell_at(cells, at))
    if named == len(used):
        return True
    # The column of row labels often has no name.
    if len(used) == 2:
        return not cell_at(cells, min(used)) and bool(cell_at(cells, max(used)))
    return 2 * named > len(used)


def all_words(cells: Sequence[str], places: frozenset[int]) -> bool:
    found = [cell_at(cells, at) for at in places]
    return not any(is_value(cell) or means_no_number(cell) for cell in found)


def _is_units(cells: Sequence[str], numeric: frozenset[int]) -> bool:
    if not "".join(cells).strip("-–—= "):  # A rule under the header, or "no unit" throughout.
        return True
    words = [cell for at in numeric if not means_no_number(cell := cell_at(cells, at))]
    if not words or any(map(is_value, cells)):
        return False
    return 2 * sum(bool(_UNIT.fullmatch(normalised(word[:80]))) for word in words) > len(words)


def _describes(cells: Sequence[str], numeric: frozenset[int]) -> bool:
    """Units, or other words over each number column. One word throughout is a row of data."""
    words = {cell_at(cells, at) for at in numeric}
    return _is_units(cells, numeric) or (
        len(words) == len(numeric) > 1 and all_words(cells, numeric)
    )


def _is_data(header: Sequence[str], numeric: frozenset[int], body: list[Sequence[str]]) -> bool:
    """Whether the would-be names over the number columns are themselves just numbers."""
    named = {at: cell for at in sorted(numeric) if not means_no_number(cell := cell_at(header, at))}
    if not named or not all(map(is_value, named.values())):
        return False
    bare = (at for at in named if not any(suffixed(cell_at(row, at)) for row in body))
    if any(_has_suffix(named[at]) for at in bare):
        return False  # `100 mg` over bare numbers.
    if len(named) > 2 and list(named.values()) == [str(at) for at in range(len(named))]:
        return False  # What pandas writes for a frame without names.
    years = [cell for cell in named.values() if _is_period(cell)]
    if len(years) < len(named) or any(a == b for a, b in pairwise(years)):
        return True
    return any(all(_is_period(cell_at(row, at)) for row in body) for at in named)


def _is_period(cell: str) -> bool:
    return bool(re.fullmatch(r"(?:1[89]|2[01])[0-9]{2}", cell) or readings(cell))
