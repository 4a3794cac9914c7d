"""The request for a pay review. Python, the command line and the browser each build one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from leastwise.errors import LeastwiseError, Option
from leastwise.spec.declaring import need_known, option
from leastwise.spec.reading import ReadOptions

#: Given in place of a column's name, this says that the file has no such column.
NONE = "none"
ACTUAL, FULL_TIME = "actual", "full-time"


@dataclass(frozen=True, kw_only=True)
class ReviewOptions:
    """What is left as None is found from the names and the rows."""

    pay: str | None = option(None, "Each person's pay.", "COLUMN")
    gender: str | None = option(None, "Or none, to measure no gap.", "COLUMN")
    grade: str | None = option(None, "The groups for pay bands; or none.", "COLUMN")
    fte: str | None = option(None, "Working time: a share, percent or hours; or none.", "COLUMN")
    bonus: str | None = option(None, "The bonus paid; or none.", "COLUMN")
    features: Sequence[str] | None = option(
        None, "A fair reason for pay to differ, besides grade; or none.", "COLUMN", "texts"
    )
    women: Sequence[object] = option((), "A code that means a woman.", "TEXT", "texts")
    men: Sequence[object] = option((), "A code that means a man.", "TEXT", "texts")
    pay_basis: str | None = option(
        None, "Whether part-timers' pay is as paid, or the full-time rate.", "actual|full-time"
    )
    full_time: float | None = option(None, "The working time of a full-timer.", "N", "number")
    below: float = option(
        10.0, "List those paid more than this far below expected; default 10.", "PERCENT", "number"
    )
    where: str | None = option(None, "Only the rows that meet this.", "CONDITION")
    id: str | None = option(None, "The column that names rows.", "COLUMN")
    exclude: Iterable[object] = option((), "Leave out a row, by id or as 'line 61'.", "ID", "texts")


@dataclass(frozen=True, kw_only=True)
class ReviewSpec(ReadOptions, ReviewOptions):
    """All of `review`'s options, as plain data."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pay_basis not in (None, ACTUAL, FULL_TIME):
            raise LeastwiseError(
                Option("pay_basis"), f' is "{ACTUAL}" or "{FULL_TIME}", not "{self.pay_basis}".'
            )
        if not (isinstance(self.below, Real) and 0 <= self.below < 100):
            raise LeastwiseError(
                Option("below"), f" is a percentage from 0 to under 100, not {self.below!r}."
            )
        full = self.full_time
        if full is not None and not (isinstance(full, Real) and 0 < full < float("inf")):
            raise LeastwiseError(Option("full_time"), f" is a number above zero, not {full!r}.")

    @staticmethod
    def given(**options: Any) -> "ReviewSpec":
        """From a user's keywords, which may be misspelt. None leaves an option at its default."""
        need_known(options, ReviewSpec, "lw.review")
        return ReviewSpec(**{name: value for name, value in options.items() if value is not None})

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{name: vars(self)[name] for name in ReadOptions.__dataclass_fields__})
