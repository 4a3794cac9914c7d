"""The people to look at: likely typing errors, those paid below the line, and the unjudged."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from leastwise.analysis.pay.expected import Expectation
from leastwise.analysis.pay.footing import is_hourly
from leastwise.analysis.pay.roles import Roles, Staff
from leastwise.core.dd import Array
from leastwise.spec.review import ACTUAL

MISTYPED = "likely typing error"


@dataclass(frozen=True)
class Person:
    """`row` is their place in `Review.people`. `pay` and `expected` are on a full-time footing."""

    id: str
    row: int
    pay: float
    expected: float
    difference_percent: float


@dataclass(frozen=True)
class Underpaid(Person):
    """`shortfall` is the raise that would bring them to the line, for the hours that they work."""

    fte: float | None
    shortfall: float


@dataclass(frozen=True, eq=False)
class Judged:
    roles: Roles
    staff: Staff
    expected: Expectation
    below_percent: float

    @cached_property
    def raises(self) -> Array:
        """On a full-time footing."""
        line = self.expected.pay * (1 - self.below_percent / 100)
        # Someone exactly on the line is not below it, whatever the last bits of the fit say.
        is_below = (self.staff.pay < line * (1 - 1e-9)) & ~self.expected.mistyped
        return np.where(is_below, line - self.staff.pay, 0.0)

    @cached_property
    def worked(self) -> Array:
        """What turns a full-time amount into an actual one: a share, or an hourly rate's hours."""
        hours = self.roles.full_time if pays_for_hours(self.roles) else None
        worked: Array = np.nan_to_num(self.staff.time, nan=1.0) * (hours or 1.0)
        return worked

    @cached_property
    def shortfalls(self) -> Array:
        shortfalls: Array = self.raises * self.worked
        return shortfalls

    @cached_property
    def differences(self) -> Array:
        differences: Array = 100 * (self.staff.pay / self.expected.pay - 1)
        return differences

    def persons(self, chosen: Array) -> list[Person]:
        """Farthest from expectation first."""
        rows = np.flatnonzero(chosen)
        rows = rows[np.argsort(-np.abs(np.log1p(self.differences[rows] / 100)), kind="stable")]
        pay, expected, ids = self.staff.pay, self.expected.pay, self.staff.sheet.ids
        return [
            Person(ids[at], at, float(pay[at]), float(expected[at]), float(self.differences[at]))
            for at in rows.tolist()
        ]

    def underpaid(self) -> list[Underpaid]:
        time, shortfalls = self.staff.time, self.shortfalls
        return [
            Underpaid(
                **vars(one),
                fte=None if np.isnan(time[one.row]) else float(time[one.row]),
                shortfall=float(shortfalls[one.row]),
            )
            for one in self.persons(self.raises > 0)
        ]

    def reasons(self) -> pl.Series:
        """Why each person cannot be judged; null for those who can."""
        roles, staff, model = self.roles, self.staff, self.staff.model
        causes = [(~(staff.sheet.fields[str(roles.pay)].values > 0), f"no {roles.pay}")]
        if roles.pay_basis == ACTUAL:
            causes.append((np.isnan(staff.time), f"no {roles.fte}"))
        causes.append((self.expected.mistyped, MISTYPED))
        causes += [(np.isnan(each.values), f"no {each.name}") for each in model.predictors]
        if model.job is not None:
            causes.append((model.job.rare, f"too few others in their {model.job.name}"))
        last = "too few others like them" if model.predictors else "nothing to compare them by"
        masks, words = zip(*causes, (np.isnan(self.expected.pay), last), strict=True)
        first = np.select(masks, list(range(len(words))), len(words))
        return pl.Series("untested", [*words, None], pl.String)[first]

    def table(self, medians: Array) -> pl.DataFrame:
        """A row for each person. `medians` are those of their grades."""
        staff, reasons = self.staff, self.reasons()
        is_judged = reasons.is_null().to_numpy()
        numbers = {
            "fte": staff.time,
            "pay": staff.pay,
            "ratio": staff.pay / medians,
            "expected": np.where(is_judged, self.expected.pay, np.nan),
            "difference_percent": np.where(is_judged, self.differences, np.nan),
            "shortfall": np.where(is_judged, self.shortfalls, np.nan),
        }
        grade = self.roles.grade
        grades = (
            staff.sheet.fields[grade].groups.spelt() if grade else pl.Series([None] * len(reasons))
        )
        return pl.DataFrame(
            [
                pl.Series("id", staff.sheet.ids, pl.String),
                grades.cast(pl.String).alias("grade"),
                *(pl.Series(name, values, nan_to_null=True) for name, values in numbers.items()),
                reasons,
            ]
        )

    def details(self) -> pl.DataFrame:
        """The user's own columns that were used, and people's names, beside `table`."""
        roles, sheet = self.roles, self.staff.sheet
        used = [roles.gender, roles.grade, *roles.features, roles.fte, roles.pay, roles.bonus]
        own = [sheet.fields[name].series() for name in dict.fromkeys(filter(None, used))]
        return pl.DataFrame([*sheet.cells, *own])


def pays_for_hours(roles: Roles) -> bool:
    """Whether pay is an hourly rate, and working time is a number of hours."""
    is_rate = is_hourly(str(roles.pay)) and roles.pay_basis != ACTUAL
    return is_rate and roles.full_time not in (None, 1, 100)
