"""A record of reading, told in a few lines that quote no cell."""

from collections.abc import Iterator, Mapping, Sequence

from leastwise.errors import Option, Problem
from leastwise.tables.block import CleaningLog
from leastwise.tables.cells.agreement import require_agreement
from leastwise.tables.column import Column
from leastwise.tables.formats.textfile import other_encodings
from leastwise.tables.texts import counts_of
from leastwise.wording import counted, listing

_SKIPPED = {
    "title": ("line above the header", "lines above the header"),
    "units": ("row that describes the columns", "rows that describe the columns"),
    "repeated header": ("repeat of the header", "repeats of the header"),
    "total": ("row of totals", "rows of totals"),
    "remark": ("line of remarks", "lines of remarks"),
    "hidden row": ("hidden row", "hidden rows"),
    "empty row": ("empty row", "empty rows"),
    "empty column": ("empty column", "empty columns"),
}
_LIKE_NA = frozenset({"NA", "na", "N.A.", "n.a.", "NaN", "nan", "NULL", "null"})


def reading_notes(
    cleaning: CleaningLog, columns: Sequence[Column], suspects: Mapping[str, float]
) -> list[Problem]:
    require_agreement(cleaning, columns)
    notes = list(_about_rows(cleaning)) if cleaning.events else []
    notes += _about_cells(cleaning, columns)
    notes += _about_guesses(cleaning, columns)
    for code in sorted(set(suspects.values())):
        names = listing([name for name, value in suspects.items() if value == code])
        words = f"{code:g} lies far from the other values of {names}. "
        advice = "If it stands for a missing value, give ", Option("missing", (f"{code:g}",)), "."
        notes.append(Problem("suspected_missing_code", words, *advice))
    return notes


def _about_rows(cleaning: CleaningLog) -> Iterator[Problem]:
    count = {what: n for (what, column, _), n in cleaning.events.items() if not column}
    for what, _, detail in sorted(cleaning.events):
        if what == "sheet":
            yield Problem(
                "sheet",
                f"Read sheet {detail}, the fullest. Choose another with ",
                Option("sheet"),
                ".",
            )
        elif what == "no header":
            yield Problem("no_header", "There is no header, so the names are column 1, column 2...")
        elif what == "next table":
            yield Problem("next_table", f"Stopped at {detail}, where another table starts.")
        elif what == "encoding":
            yield Problem(
                "encoding",
                "Read as Windows-1252 text. If letters look wrong, name the code page, as in ",
                *other_encodings("cp1252"),
            )
    if skipped := [
        counted(count[what], *nouns) for what, nouns in _SKIPPED.items() if what in count
    ]:
        yield Problem("skipped", f"Skipped {listing(skipped, most=len(_SKIPPED))}.")
    if "total kept" in count:
        yield Problem(
            "total_kept",
            f"Kept as data {counted(count['total kept'], 'row')} labelled like a total, but not "
            "placed or adding up like one. Delete any that is a total.",
        )
    if "short row" in count:
        rows = counted(count["short row"], "row")
        yield Problem("short_rows", f"{rows} ended early; the absent cells were read as missing.")


def _about_cells(cleaning: CleaningLog, columns: Sequence[Column]) -> Iterator[Problem]:
    markers, merged = [], []
    converted: dict[str, list[str]] = {}
    for column in columns:
        name = column.name
        if found := cleaning.details("missing", name):
            markers.append(
                f"{counted(sum(found.values()), 'cell')} of {name} ({listing(sorted(found), 3)})"
            )
        seen = cleaning.seen.get(name, {})
        if column.fold_case and len(seen) > (levels := len({key for key, _ in seen})):
            merged.append(f"{name} ({len(seen):,} spellings, {counted(levels, 'level')})")
        if reading := _reading(column, cleaning):
            converted.setdefault(reading, []).append(name)
    if converted:
        readings = (f"{listing(names)} as {reading}" for reading, names in converted.items())
        yield Problem("converted", f"Read {'; '.join(readings)}.")
    if markers:
        yield Problem("missing_markers", f"Read as missing: {listing(markers)}.")
    if merged:
        yield Problem(
            "merged_spellings",
            f"Merged spellings that differ only in case or spacing in {listing(merged)}. ",
            Option("keep_case", True),
            " keeps them apart.",
        )


def _about_guesses(cleaning: CleaningLog, columns: Sequence[Column]) -> Iterator[Problem]:
    """Readings that are usual, but that a user may want otherwise."""
    used = {column.name for column in columns} if cleaning.events else ()
    names: dict[tuple[str, str], list[str]] = {}
    for what, name, detail in sorted(key for key in cleaning.events if key[1] in used):
        names.setdefault((what, detail), []).append(name)
    for (what, detail), each in names.items():
        if what == "multiplied":
            words = f"Read k, M and B in {listing(each)} as thousands, millions and billions."
            yield Problem("multipliers", words)
        elif what == "serial":
            words = f"Read the numbers in {listing(each)} as Excel's dates: 45292 is 2024-01-01."
            yield Problem("serial_dates", words)
        elif what == "short year":
            words = f"Read the two-digit years in {listing(each)} as {detail}. "
            yield Problem("two_digit_years", words, Option("century_start"), " moves that window.")
    counts = {
        c.name: counts_of(seen, _LIKE_NA) for c in columns if (seen := cleaning.seen.get(c.name))
    }
    if kept := {name: found for name, found in counts.items() if found}:
        spelt = tuple(sorted({word for found in kept.values() for word in found}))
        each = [f"{name} ({counted(sum(found.values()), 'row')})" for name, found in kept.items()]
        words = (
            f"Kept {listing(spelt)} as a level of {listing(each, 8)}. If it means missing, give "
        )
        yield Problem("na_level", words, Option("missing", spelt), ".")


def _reading(column: Column, cleaning: CleaningLog) -> str:
    if column.kind == "date":
        first = {"dmy": "day", "mdy": "month", "ymd": "year"}.get(column.date_order or "")
        return f"dates ({f'{first} first, ' if first else ''}counted in days)"
    if column.unit == "%":
        return "percentages (12% is 0.12)"
    if column.duration:
        return "durations (counted in days)"
    if column.unit:
        return f"amounts in {column.unit}"
    has_comma = column.decimal == "," or "," in cleaning.details("late mark", column.name)
    return "numbers with a decimal comma" * has_comma
