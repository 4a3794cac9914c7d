"""The whole review, as data."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from math import fsum
from typing import Any

import numpy as np
import polars as pl

from leastwise.analysis.pay import bands, gaps, names
from leastwise.analysis.pay.adjusted import Adjusted, like_for_like
from leastwise.analysis.pay.cautions import cautions, remedies
from leastwise.analysis.pay.expected import expectation
from leastwise.analysis.pay.gaps import Amounts, BonusGap, GradeGap, Quartile, SideBySide
from leastwise.analysis.pay.people import Judged, Person, Underpaid
from leastwise.analysis.pay.roles import Roles, cast_roles
from leastwise.core.dd import Array
from leastwise.design.pay_names import meaning
from leastwise.engines.opening import open_dataset
from leastwise.errors import LeastwiseError, Problem
from leastwise.output import Input
from leastwise.spec.review import ReviewSpec
from leastwise.tables import Column


@dataclass(frozen=True)
class Afterwards(SideBySide):
    """The gap once everyone below the line is raised to it, and how many women and men that is."""

    adjusted_percent: float | None
    women_raised: int
    men_raised: int


@dataclass(frozen=True)
class PayGap(SideBySide):
    """Pay as the file has it, typing errors included. `others` are neither women nor men.

    `with_bonus` is None unless a bonus can be added to pay, and `without_typing_errors` unless
    there are some.
    """

    others: int
    adjusted: Adjusted | None
    quartiles: list[Quartile]
    by_grade: list[GradeGap]
    bonus: BonusGap | None
    with_bonus: SideBySide | None
    without_typing_errors: SideBySide | None
    after: Afterwards

    @property
    def adjusted_percent(self) -> float | None:
        return self.adjusted.percent if self.adjusted else None

    @property
    def adjusted_lower(self) -> float | None:
        return self.adjusted.lower if self.adjusted else None

    @property
    def adjusted_upper(self) -> float | None:
        return self.adjusted.upper if self.adjusted else None

    def to_dict(self) -> dict[str, Any]:
        brief = ("adjusted_percent", "adjusted_lower", "adjusted_upper")
        return {name: getattr(self, name) for name in brief} | asdict(self)


@dataclass(frozen=True, eq=False)
class Review:
    """`people` has a row for each person, and `details` their own columns, in the same order.

    `gap` is None with no gender column. `unusual` are those paid far above expectation. `payroll`
    is on the same footing as `cost`. `cautions` may be handed on; `notes` are for the analyst.
    """

    roles: Roles
    typing_errors: list[Person]
    gap: PayGap | None
    bands: list[bands.PayBand]
    below_percent: float
    below: list[Underpaid]
    cost: float
    payroll: float
    unusual: list[Person]
    people: pl.DataFrame
    details: pl.DataFrame
    rows_read: int
    cautions: list[Problem]
    notes: list[Problem]
    columns: dict[str, Column]
    inputs: tuple[Input, ...]

    @property
    def untested(self) -> list[str]:
        """The ids of those who cannot be judged. `people` says why."""
        return self.people.filter(pl.col("untested").is_not_null())["id"].to_list()

    def to_dict(self) -> dict[str, Any]:
        def listed(entries: list[Any]) -> list[dict[str, Any]]:
            return [dict(vars(entry)) for entry in entries]

        return {
            "roles": self.roles.to_dict(),
            "typing_errors": listed(self.typing_errors),
            "gap": self.gap and self.gap.to_dict(),
            "bands": listed(self.bands),
            "below_percent": self.below_percent,
            "below": listed(self.below),
            "cost": self.cost,
            "payroll": self.payroll,
            "unusual": listed(self.unusual),
            "untested": self.untested,
            "people": self.people.to_dicts(),
            "notes": [note.to_dict() for note in (*self.cautions, *self.notes)],
        }


def find_roles(data: Any, spec: ReviewSpec) -> Roles:
    """What a review would take each column for, and its `questions`, without stopping at them."""
    return cast_roles(open_dataset(data, spec.reading), spec)[0]


def review(data: Any, spec: ReviewSpec) -> Review:
    dataset = open_dataset(data, spec.reading)
    roles, staff = cast_roles(dataset, spec)
    if staff is None:
        first, *later = roles.questions
        words = [first, *(word for each in later for word in ("\n", each))]
        raise LeastwiseError(*words, code=first.code, column=first.column)
    sheet, pay = staff.sheet, staff.pay
    judged = Judged(roles, staff, expectation(staff.model, pay), float(spec.below))
    grades: dict[str, Array] = {}
    if roles.grade is not None:
        grades = bands.members(
            sheet.fields[roles.grade], pay, dataset.table.level_order(roles.grade)
        )
    every_band = [bands.band(grade, pay[rows]) for grade, rows in grades.items()]
    medians = np.full(len(pay), np.nan)
    for band in every_band:
        medians[grades[band.grade]] = band.p50
    below, found = judged.underpaid(), cautions(judged)
    return Review(
        roles=roles,
        typing_errors=judged.persons(judged.expected.mistyped),
        gap=_gap(judged, grades) if roles.gender is not None else None,
        bands=every_band,
        below_percent=judged.below_percent,
        below=below,
        cost=fsum(one.shortfall for one in below),
        payroll=float(np.nansum((pay * judged.worked)[~judged.expected.mistyped])),
        unusual=judged.persons(judged.expected.unusual & (judged.differences > 0)),
        people=judged.table(medians),
        details=judged.details(),
        rows_read=sheet.rows_read,
        cautions=found,
        notes=[*remedies(judged, found), *sheet.notes],
        columns={name: field.column for name, field in sheet.fields.items()},
        inputs=tuple(dataset.table.inputs),
    )


def _gap(judged: Judged, grades: dict[str, Array]) -> PayGap:
    staff, expected = judged.staff, judged.expected
    pay, bonus = Amounts(staff.pay, staff.women, staff.men), _bonuses(judged)
    sound = pay.take(~expected.mistyped)
    return PayGap(
        **vars(gaps.compare(pay)),
        others=int((~np.isnan(staff.pay) & ~staff.women & ~staff.men).sum()),
        adjusted=like_for_like(staff.model, pay, expected.compared),
        quartiles=gaps.quartiles(pay),
        by_grade=[
            gaps.grade_gap(
                grade, pay.take(rows), bonus and bonus.take(rows), expected.mistyped[rows]
            )
            for grade, rows in grades.items()
        ],
        bonus=bonus and gaps.bonus_gap(bonus),
        with_bonus=bonus and _with_bonus(judged, pay, bonus),
        without_typing_errors=gaps.compare(sound) if expected.mistyped.any() else None,
        after=_afterwards(judged, pay),
    )


def _bonuses(judged: Judged) -> Amounts | None:
    """As they were paid, and not scaled up for part-timers. A blank means that there was none."""
    if (name := judged.roles.bonus) is None:
        return None
    amounts = judged.staff.sheet.fields[name].values
    return Amounts(np.where(amounts > 0, amounts, np.nan), judged.staff.women, judged.staff.men)


def _with_bonus(judged: Judged, pay: Amounts, bonus: Amounts) -> SideBySide | None:
    name = str(judged.roles.pay)
    if names.is_short_period(name) or ((says := meaning(name)) and says.which != "base"):
        return None
    full_time = np.nan_to_num(bonus.amounts) / np.nan_to_num(judged.staff.time, nan=1.0)
    return gaps.compare(pay._replace(amounts=pay.amounts + full_time))


def _afterwards(judged: Judged, pay: Amounts) -> Afterwards:
    raised, is_raised = pay._replace(amounts=pay.amounts + judged.raises), judged.raises > 0
    adjusted = like_for_like(judged.staff.model, raised, judged.expected.compared)
    return Afterwards(
        **vars(gaps.compare(raised)),
        adjusted_percent=adjusted.percent if adjusted else None,
        women_raised=int((is_raised & pay.women).sum()),
        men_raised=int((is_raised & pay.men).sum()),
    )
