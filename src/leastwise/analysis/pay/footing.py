"""Putting everyone's pay on one footing: full time, in one currency, for one period."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from leastwise.analysis.pay import names
from leastwise.analysis.pay.model import PayModel, is_mistyped
from leastwise.analysis.pay.predictors import marks_part_time
from leastwise.analysis.pay.sheet import Sheet, SheetColumn
from leastwise.analysis.pay.shortlist import question
from leastwise.core.dd import Array
from leastwise.design.pay_names import meaning
from leastwise.design.terms import quoted
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.spec.review import ACTUAL, FULL_TIME
from leastwise.wording import counted

_MOST_SHARE, _LEAST_SHARE = 2.0, 0.02
#: Part-timers with no hours given may be paid this much less before their pay looks prorated.
_PART_TIME_DOUBT = 0.85
_OTHER_PERIOD = 3


def is_hourly(pay: str) -> bool:
    return (says := meaning(pay)) is not None and says.which == "hourly"


def full_time_of(field: SheetColumn) -> float:
    """1 for shares, 100 for percentages, and for hours the commonest of the longer weeks."""
    times = field.values[field.values > 0]
    if not len(times):
        raise LeastwiseError(
            f"{field.name} has no working times. Do without it: ", Option("fte", "none"), "."
        )
    top = float(np.quantile(times, 0.95, method="higher"))
    if top <= 1.5:
        return 1.0
    if (says := meaning(field.name)) and says.which == "fte" and 50 < top <= 100:
        return 100.0
    longer, counts = np.unique(times[times >= 0.75 * top], return_counts=True)
    return float(longer[::-1][np.argmax(counts[::-1])])


def shares_of(field: SheetColumn, full_time: float, ids: Sequence[str]) -> Array:
    """Each person's working time as a share of full time; NaN for a blank or zero."""
    shares: Array = np.where(field.values > 0, field.values / full_time, np.nan)
    odd = np.flatnonzero((shares > _MOST_SHARE) | (shares < _LEAST_SHARE))
    if odd.size and full_time in (1, 100):  # A week of hours may be of one, or of ninety.
        raise LeastwiseError(
            f"Full time in {field.name} seems to be {full_time:g}, but it is "
            f"{field.values[odd[0]]:g} for {ids[odd[0]]}, one of {counted(len(odd), 'such row')}. "
            "Put the column on one scale, or say what full time is with ",
            Option("full_time"),
            ".",
            code="odd_working_time",
            column=field.name,
        )
    return shares


def pay_basis(model: PayModel, pay: Array, shares: Array) -> str | None:
    """Whether pay falls in step with working time, like for like. None if the rows cannot tell.

    The slope of log pay on log time is 1 for pay as paid, and 0 for a full-time rate. Its interval
    must lie on one side of a half. A typing error would widen it, so such rows are set aside.
    """
    if not (np.abs(shares - 1) > 1e-9).any():
        return FULL_TIME
    rows, times = model.comparable(pay) & ~np.isnan(shares), np.log(shares)
    if (fitted := model.fit(pay, rows, times)) is not None:
        mistyped = is_mistyped(pay, fitted.outliers())
        fitted = model.fit(pay, rows & ~mistyped, times) if mistyped.any() else fitted
    if fitted is None:
        return None
    _, lower, upper = fitted.extra_effect()
    if lower > 0.5 and lower < 1.5 and upper > 0.75:
        return ACTUAL
    return FULL_TIME if upper < 0.5 and lower < 0.25 else None


def which_basis(pay: str, fte: str) -> Problem:
    asking = (
        f"The rows cannot tell whether {pay} is what part-timers are paid, which must be divided "
        f"by {fte}, or is already their full-time rate."
    )
    return question(
        "which_pay_basis", asking, [Option("pay_basis", b) for b in (ACTUAL, FULL_TIME)]
    )


def unmeasured_part_time(sheet: Sheet, model: PayModel, pay: Array) -> Iterator[Problem]:
    """With no working times, part-timers who are paid much less would pass for a gap."""
    for field in sheet.fields.values():
        says = meaning(field.name)
        if not (marks_part_time(field) or (says and says.which == "part time")):
            continue
        rows = model.comparable(pay) & field.known
        effects = {}
        for label in field.groups.labels[:10]:
            fitted = model.fit(pay, rows, field.groups.among([label]))
            effects[label] = 0.0 if fitted is None else np.nan_to_num(fitted.extra_effect()[0])
        if effects and (least := np.exp(min(effects.values()))) < _PART_TIME_DOUBT:
            asking = (
                f"By {field.name}, some people are paid {1 - least:.0%} less than others like "
                "them, and no column gives their hours. Name one that does, review the full-timers "
                "alone, or confirm that the pay is already a full-time rate."
            )
            full = _only(field, max(effects, key=effects.__getitem__))
            choices = [Option("fte"), full, Option("pay_basis", FULL_TIME)]
            yield question("no_working_time", asking, choices, field.name)
            return


def mixed_units(sheet: Sheet, pay: SheetColumn, named: Sequence[str]) -> Iterator[Problem]:
    """Amounts in several currencies, or by the hour and by the year, cannot be averaged."""
    for field in sheet.fields.values():
        if field.labels is None or len(field.labels) < 2 or field.name in named:
            continue
        if names.is_currency(field.name) and not names.names_a_currency(pay.name):
            kind = "currency"
        elif names.is_pay_period(field.name) and _median_ratio(field, pay) > _OTHER_PERIOD:
            kind = "period"
        else:
            continue
        asking = (
            f"By {field.name}, {pay.name} is in more than one {kind}, and cannot be averaged. "
            "Review one at a time or, if the amounts are converted already, make it a predictor."
        )
        choices = [_only(field, label) for label in field.labels[:6]]
        choices.append(Option("features", (field.name,)))
        yield question(f"mixed_{kind}", asking, choices, field.name)


def _median_ratio(field: SheetColumn, pay: SheetColumn) -> float:
    amounts = (pay.values[(field.values == at) & (pay.values > 0)] for at in range(10))
    medians = [float(np.median(each)) for each in amounts if len(each)]
    return max(medians) / min(medians) if medians else 1.0


def _only(field: SheetColumn, label: str) -> Option:
    mark = "" if field.column.kind != "text" else '"' if "'" in label else "'"
    return Option("where", f"{quoted(field.name)} == {mark}{label}{mark}")
