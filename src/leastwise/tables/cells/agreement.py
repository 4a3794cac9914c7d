"""Conflicts that show only once every row of every file has been read."""

from collections.abc import Iterable, Sequence

from leastwise.errors import LeastwiseError, Option
from leastwise.tables.block import CleaningLog
from leastwise.tables.cells.faults import FAULTS
from leastwise.tables.cells.suffixes import singular
from leastwise.tables.cells.votes import Votes
from leastwise.tables.column import Column
from leastwise.tables.source import quoted
from leastwise.wording import listing, printable


def require_agreement(cleaning: CleaningLog, columns: Sequence[Column]) -> None:
    for column in columns if cleaning.events or cleaning.seen else ():
        name = column.name
        require_one_unit(name, [column.unit, *cleaning.details("unit", name)])
        if len(cleaning.details("late mark", name)) > 1:
            symptom, *remedy = FAULTS[code := "mixed_decimal_marks"]
            raise LeastwiseError(f"{printable(name)} {symptom}.\n", *remedy, code=code, column=name)
        if len(cleaning.details("doubtful decade", name)) > 1:
            raise _two_centuries(name)
        if column.kind == "text" and column.fold_case:
            _require_few_numbers(name, cleaning)


def require_one_unit(name: str, units: Iterable[str]) -> None:
    """A bare amount goes with any unit but %: among percentages, 15 could be 15% or 1,500%."""
    found = set(map(singular, units))
    if len(found if "%" in found else found - {""}) > 1:
        shown = listing([printable(unit) or "bare numbers" for unit in sorted(found)])
        raise LeastwiseError(
            f"{printable(name)} mixes units: {shown}.\nWrite the whole column in one unit.",
            code="mixed_units",
            column=name,
        )


def _two_centuries(name: str) -> LeastwiseError:
    return LeastwiseError(
        f"{printable(name)} has two-digit years in both the 20s and the 30s, which Excel would "
        "put a century apart.\nGive ",
        Option("century_start", 1920),
        " for 1920 to 2019, or ",
        Option("century_start", 1940),
        " for 1940 to 2039.",
        code="ambiguous_century",
        column=name,
    )


def _require_few_numbers(name: str, cleaning: CleaningLog) -> None:
    """A column whose first rows are all words may turn out to be numbers."""
    seen = cleaning.seen.get(name, {})
    digits = sum(count for (key, _), count in seen.items() if key[-1:].isdigit())
    if len(seen) <= 12 or 2 * digits < sum(seen.values()):
        return
    words = [text for _, text in seen if not text[-1:].isdigit()]
    if not 0 < len(words) <= 20:
        return
    votes = Votes((), typed=False)
    votes.add((text, count) for (_, text), count in seen.items())
    if votes.kind != "text" and (words := sorted(w for w in words if votes.of(w) == "text")):
        raise LeastwiseError(
            f"{printable(name)} has text in it: {listing([*map(quoted, words)])}.\n"
            "Fix those cells, or treat them as missing with ",
            Option("missing", tuple(map(printable, words))),
            ".",
            code="text_in_numbers",
            column=name,
            value=words[0],
        )
