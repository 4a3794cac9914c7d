"""What to check before quoting a figure, the weightiest first.

Cautions go into the director's report, so they name nobody and mention no option.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from leastwise.analysis.pay.disguised import FOLLOWS_PAY
from leastwise.analysis.pay.model import FEWEST_PEERS
from leastwise.analysis.pay.people import Judged
from leastwise.analysis.pay.predictors import leavers
from leastwise.design.pay_names import is_pay, trait
from leastwise.design.terms import quoted
from leastwise.errors import Option, Problem
from leastwise.spec.review import ACTUAL
from leastwise.wording import counted, listing


def people(count: int) -> str:
    return counted(int(count), "person", "people")


def cautions(judged: Judged) -> list[Problem]:
    return [*_of_rows(judged), *_of_predictors(judged), *_of_coverage(judged)]


def _of_rows(judged: Judged) -> Iterator[Problem]:
    sheet = judged.staff.sheet
    for field in sheet.fields.values():
        if count := int(leavers(field).sum()):
            message = f"By {field.name}, {people(count)} in these figures may have left."
            yield Problem("leavers", message, column=field.name)
            break
    if repeats := len(sheet.ids) - len(set(sheet.ids)):
        message = f"{judged.roles.id} is repeated on {counted(repeats, 'row')}."
        yield Problem("repeated_ids", f"{message} Each row is counted as a person.")


def _of_predictors(judged: Judged) -> Iterator[Problem]:
    roles = judged.roles
    if roles.grade is None:
        message = (
            "There is no grade or job title, so there are no pay bands, and the people who are "
            "compared may do quite different work."
        )
        yield Problem("no_grade", message)
    if unfair := [name for name in roles.features if trait(name) or is_pay(name)]:
        message = (
            f"Expected pay allows for {listing(unfair)}, as asked. A protected trait, or other "
            "pay, can hide a gap, and is seldom a fair reason for pay to differ."
        )
        yield Problem("unfair_predictor", message)
    if derived := [name for name, why in roles.left_out.items() if why == FOLLOWS_PAY]:
        message = (
            f"Expected pay does not allow for {listing(derived)}: a column that follows pay so "
            "closely is likely to be worked out from it, and would hide any gap."
        )
        yield Problem("follows_pay", message)


def _of_coverage(judged: Judged) -> Iterator[Problem]:
    roles, staff = judged.roles, judged.staff
    is_paid = ~np.isnan(staff.pay)
    if unpaid := int((~is_paid).sum()):
        lacking = f"{roles.pay} or no {roles.fte}" if roles.pay_basis == ACTUAL else roles.pay
        yield Problem("no_pay", f"The pay figures leave out {people(unpaid)} with no {lacking}.")
    if roles.fte and (count := int((is_paid & np.isnan(staff.time)).sum())):
        message = f"For the cost, full time is assumed for {people(count)} with no {roles.fte}."
        yield Problem("no_working_time", message)
    for each in staff.model.predictors:
        if each is not staff.model.job and (count := int((each.rare & is_paid).sum())):
            message = (
                f"Values of {each.name} that fewer than {FEWEST_PEERS} people have are pooled as "
                f"one group, of {people(count)}."
            )
            yield Problem("pooled", message, column=each.name)


def remedies(judged: Judged, found: list[Problem]) -> Iterator[Problem]:
    """For the analyst, who can run the review again."""
    roles = judged.roles
    for name in (str(each.column) for each in found if each.code == "leavers"):
        is_date = judged.staff.sheet.fields[name].column.kind == "date"
        current = Option("where", f"blank({quoted(name)})") if is_date else Option("where")
        words = "To review current staff alone, choose them with "
        yield Problem("choose_current", words, current, ".")
    if any(each.code == "follows_pay" for each in found):
        words = "If such a column does set pay, list it among the fair predictors with "
        yield Problem("choose_predictors", words, Option("features"), ".")
    if judged.expected.mistyped.any():
        words = "Correct typing errors in the file, or leave them out of every figure with "
        yield Problem("typing_errors", words, Option("exclude"), ".")
    if roles.gender is None:
        words = "With no gender column, no gap is measured. Name one with "
        yield Problem("no_gender", words, Option("gender"), ".")
    if roles.fte is None:
        words = "Everyone is taken to work full time. If a column gives working time, name it with "
        yield Problem("no_fte", words, Option("fte"), ".")
