"""Choosing the fair predictors, now that the rows can be seen."""

from __future__ import annotations

import numpy as np

from leastwise.analysis.genders import speaks_of_gender
from leastwise.analysis.pay import names
from leastwise.analysis.pay.model import FairReason, PayModel
from leastwise.analysis.pay.sheet import SheetColumn
from leastwise.core.dd import Array
from leastwise.design.pay_names import trait
from leastwise.errors import LeastwiseError, Option
from leastwise.tables.column import normalised

MOST_GROUPS = 1_000
#: The share of people that blanks in the default predictors may leave unjudged.
_MOST_LOST = 0.2
_ROWS_FOR_A_TERM = 3
_LEFT = "terminated inactive left leaver resigned retired former exited ausgetreten inaktiv sorti"
_PART_TIME = {"part time", "part-time", "parttime", "teilzeit", "temps partiel", "deeltijd"}


def leavers(field: SheetColumn) -> Array:
    """The rows that this column marks as having left."""
    if field.column.kind == "date":
        return field.known & names.is_of_leaving(field.name)
    marks = _LEFT.split() + ["yes", "true", "y"] * names.is_of_leaving(field.name)
    marks += ["no", "false", "n", "nein", "non"] * names.is_of_staying(field.name)
    labels = [label for label in field.labels or () if normalised(label) in marks]
    return field.groups.among(labels) if labels else np.zeros(len(field.values), bool)


def marks_part_time(field: SheetColumn) -> bool:
    values = set(map(normalised, field.labels or ()))
    return bool(values & _PART_TIME) or {"pt", "ft"} <= values  # PT alone may be Portugal.


def unfair(field: SheetColumn, pay: Array) -> str | None:
    """Why a column's values rule it out."""
    if trait(field.name) or speaks_of_gender(field.labels or ()):
        return "stands in for gender"
    if names.is_of_leaving(field.name) or leavers(field).any():
        return "marks those who have left"
    if names.is_of_manager(field.name) and len(field.labels or ()) > 2:
        return "names people"
    if marks_part_time(field):
        return "working time"
    if not field.varies:
        return "the same for everyone"
    return "also pay" if field.column.kind == "number" and _is_share_of(field, pay) else None


def _is_share_of(field: SheetColumn, pay: Array) -> bool:
    """Whether it is nearly a fixed multiple of pay, as a monthly figure or a pension is."""
    rows = (field.values > 0) & (pay > 0)
    if rows.sum() < max(10, len(pay) / 2):
        return False
    own, paid = np.log(field.values[rows]), np.log(pay[rows])
    return bool(_spread(own - paid) < 0.15 * _spread(paid))


def _spread(values: Array) -> float:
    return float(np.ptp(np.quantile(values, [0.1, 0.9])))


def as_predictor(field: SheetColumn, paid: Array, is_grade: bool = False) -> FairReason:
    is_code = field.column.kind == "number" and names.is_group(field.name)
    return FairReason.of(field, is_grade or is_code or field.labels is not None, paid)


def stands_for_grade(field: SheetColumn, paid: Array) -> bool:
    """Whether it is a job title that most people share with others."""
    if not names.is_job(field.name) or field.column.kind == "date":
        return False
    title = as_predictor(field, paid, is_grade=True)
    is_shared = field.known & ~title.rare
    return bool(2 * is_shared[paid].sum() > paid.sum()) and 1 < title.distinct <= MOST_GROUPS


def trimmed(
    job: FairReason | None, chosen: list[FairReason], pay: Array
) -> tuple[list[FairReason], dict[str, str]]:
    """The default predictors that the rows can bear, and why each other one is left out."""
    reasons = {
        each.name: "too many levels"
        for each in chosen
        if each.is_group and not 1 < each.distinct <= MOST_GROUPS
    }
    own = [job] if job else []
    everyone = PayModel(own, job).comparable(pay).sum()
    while kept := [each for each in chosen if each.name not in reasons]:
        rows = PayModel([*own, *kept], job).comparable(pay)
        terms = {each.name: each.terms(rows) for each in reversed([*own, *kept])}
        if rows.sum() < (1 - _MOST_LOST) * everyone:
            blankest = max(kept, key=lambda each: int(np.isnan(each.values).sum()))
            reasons[blankest.name] = "too many blanks"
        elif rows.sum() < _ROWS_FOR_A_TERM * sum(terms.values()):
            terms.pop(job.name if job else "", None)
            reasons[max(terms, key=terms.__getitem__)] = "too few rows for it"
        else:
            break
    return kept, reasons


def need_usable(predictor: FairReason, option: str) -> None:
    if not predictor.distinct:
        words = f"{predictor.name} is blank for everyone. Take it out of "
        raise LeastwiseError(words, Option(option), ".", column=predictor.name)
    if predictor.is_group and predictor.distinct > MOST_GROUPS:
        raise LeastwiseError(
            f"{predictor.name} has {predictor.distinct:,} groups, and a review takes up to "
            f"{MOST_GROUPS:,}. Choose a broader column with ",
            Option(option),
            ".",
            column=predictor.name,
        )
