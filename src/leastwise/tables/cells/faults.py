"""The ways in which a cell can break its column's convention, and what mends each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError, Option
from leastwise.tables.block import Origin
from leastwise.tables.column import trim
from leastwise.tables.source import quoted
from leastwise.wording import printable

Result = TypeVar("Result")

_LONGEST_SUGGESTED = 1000


def either(name: str, first: str, second: str) -> tuple[str | Option, ...]:
    return Option(name, first), " or ", Option(name, second), "."


_MARKS, _ORDERS = either("decimal", ".", ","), either("date_order", "dmy", "mdy")
#: By code, the symptom and the remedy. Without a remedy, the cell is fixed or called missing.
FAULTS: dict[str, tuple[str | Option, ...]] = {
    "text_in_numbers": ("has text in it",),
    "text_in_dates": ("has something that is not a date in it",),
    "text_in_truths": ("has something other than true or false in it",),
    "truth_in_numbers": (
        "has true or false where a number is needed",
        "Give numbers, such as 1 and 0.",
    ),
    "ambiguous_dash": (
        "has a dash, which among amounts of money can mean zero or unknown",
        "Say which with ",
        *either("dash", "zero", "missing"),
    ),
    "ambiguous_number": (
        "has a number that reads two ways",
        "Give the decimal mark with ",
        *_MARKS,
    ),
    "mixed_decimal_marks": (
        "has a number that does not go with its decimal mark",
        "Write the column's numbers in one way, or give the mark with ",
        *_MARKS,
    ),
    "mixed_units": ("mixes units", "Write the whole column in one unit."),
    "lost_percent": (
        "mixes units: it is in percent, but has a number without the sign",
        "Write every cell as a percentage, such as 12%.",
    ),
    "bare_percentage": (
        "is in percent, and has a number without the sign",
        "Write 12% or 0.12, not 12.",
    ),
    "ambiguous_date": ("has a date that reads two ways", "Give the order with ", *_ORDERS),
    "mixed_date_orders": (
        "has a date that does not go with its order of day and month",
        "Write the column's dates in one way, or give the order with ",
        *_ORDERS,
    ),
}
#: Those that may show a convention which the sample did not.
CONVENTION_FAULTS = frozenset({"ambiguous_number", "mixed_decimal_marks", "ambiguous_date"})


class Unreadable(Exception):
    """Carries a key of `FAULTS`."""


class CellError(LeastwiseError):
    """A cell that breaks its column's convention."""

    fault: "Fault | None" = None
    #: The cell has now settled the convention, but rows above it were given by another.
    is_settled = False


def started_again(read: Callable[[], Result]) -> Result:
    """`read`, from the top once more for each column that turned out to have been misread."""
    met = set()
    while True:
        try:
            return read()
        except CellError as error:
            # Only the first of several files remembers what was settled.
            if not error.is_settled or error.fault in met:
                raise
            met.add(error.fault)


@dataclass(frozen=True)
class Fault:
    """The first bad cell of a column, where it is, and how many there are."""

    code: str
    name: str
    cell: str
    origin: Origin
    count: int

    @property
    def line(self) -> int:
        return int(self.origin.numbers)

    def error(self) -> CellError:
        symptom, *remedy = FAULTS[self.code]
        text = " ".join(trim(self.cell).split())
        if not remedy:
            # Whole or not at all, since a shortened cell would match nothing when pasted.
            fits = len(text) <= _LONGEST_SUGGESTED and printable(text) == text
            missing = Option("missing", (text,) if fits else None)
            remedy = ["Fix those cells, or treat them as missing with ", missing, "."]
        where = self.origin.where(np.broadcast_to(np.intp(0), self.count))
        error = CellError(
            f"{printable(self.name)} {symptom}: {quoted(self.cell)} "
            f"{'on' if self.origin.noun == 'line' else 'in'} {where}.\n",
            *remedy,
            code="mixed_units" if self.code == "lost_percent" else self.code,
            column=self.name,
            value=text,
            line=self.line,
        )
        error.fault = self
        return error


def cell_error(code: str, name: str, cell: object, bad: NDArray[Any], origin: Origin) -> CellError:
    """`bad` marks the rows at fault, of which the first holds `cell`."""
    rows = np.flatnonzero(bad)
    first = replace(origin, numbers=int(origin.lines(rows[:1])[0]))
    return Fault(code, name, str(cell), first, len(rows)).error()
