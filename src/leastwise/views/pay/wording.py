"""The review's sentences. They name nobody and no option, so any of them may be handed on."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from leastwise.analysis.pay.adjusted import Adjusted
from leastwise.analysis.pay.cautions import people
from leastwise.analysis.pay.footing import is_hourly
from leastwise.analysis.pay.gaps import THRESHOLD_PERCENT, BonusGap, GradeGap, SideBySide
from leastwise.analysis.pay.names import is_weekly
from leastwise.analysis.pay.people import Person, pays_for_hours
from leastwise.analysis.pay.review import PayGap, Review
from leastwise.analysis.pay.roles import Roles
from leastwise.spec.review import ACTUAL
from leastwise.tables import Column
from leastwise.views.bidi import RIGHT_TO_LEFT_LETTER
from leastwise.wording import counted, listing

QUARTERS = ("Lowest paid", "Lower middle", "Upper middle", "Highest paid")
_RIGHT_TO_LEFT = re.compile(RIGHT_TO_LEFT_LETTER)


def percent(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{round(value, digits) + 0.0:,.{digits}f}%"


def pay_column(review: Review) -> Column:
    return review.columns[str(review.roles.pay)]


def money(column: Column, value: float | None, cents: bool | None = None) -> str:
    """With cents if the amount is small, unless that is said."""
    if value is None:
        return "–"
    cents = 0 < value < 1000 and value % 1 != 0 if cents is None else cents
    amount = f"{value * (1 + 1e-14):,.{2 * cents}f}"  # A half rounds up, as it does in Excel.
    if column.unit_after:
        return f"{amount} {column.unit}"
    return f"{column.unit}{' ' * column.unit.isalpha()}{amount}"


def marking_right_to_left(
    review: Review, mark: Callable[[str], str], rest: Callable[[str], str] = str
) -> Callable[[str], str]:
    """Sets Arabic and Hebrew names apart in a text, or the numbers beside them change places."""
    roles = review.roles
    names = {*review.columns, *roles.left_out, str(roles.id), *(b.grade for b in review.bands)}
    longest_first = sorted(filter(_RIGHT_TO_LEFT.search, names), key=len, reverse=True)
    pattern = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
    return lambda text: "".join((rest, mark)[at % 2](p) for at, p in enumerate(pattern.split(text)))


def _less(gap: float, digits: int) -> str:
    if not round(gap, digits):
        return "the same as"
    return f"{percent(abs(gap), digits)} {'less' if gap > 0 else 'more'} than"


def roles_taken(roles: Roles) -> list[tuple[str, str]]:
    """Each part, and what was taken for it."""
    sides = f" (women: {listing(roles.women) or 'none'}; men: {listing(roles.men) or 'none'})"
    basis = "pay is divided by it" if roles.pay_basis == ACTUAL else "pay is not divided by it"
    time = f" (full time is {roles.full_time:g}; {basis})" if roles.full_time else ""
    return [
        ("Pay", roles.pay or "none"),
        ("Gender", roles.gender + sides if roles.gender else "none"),
        ("Grade", roles.grade or "none"),
        ("Working time", roles.fte + time if roles.fte else "none"),
        ("Bonus", roles.bonus or "none"),
        ("Fair predictors", listing(predictors(roles), 40) or "none"),
        ("Left out", listing([f"{n} ({why})" for n, why in roles.left_out.items()], 40) or "none"),
    ]


def predictors(roles: Roles) -> list[str]:
    return [*filter(None, [roles.grade]), *roles.features]


def pay_name(roles: Roles) -> str:
    return f"{roles.pay} at full time" if roles.pay_basis == ACTUAL else str(roles.pay)


def headcount(review: Review) -> str:
    count, gap = review.people.height, review.gap
    chosen = f", chosen from {counted(review.rows_read, 'row')}" * (review.rows_read > count)
    if gap is None:
        return f"{people(count)}{chosen}."
    sides = f"{counted(gap.women, 'woman', 'women')} and {counted(gap.men, 'man', 'men')}"
    apart = f", and counts apart {people(gap.others)} of another or no stated gender"
    unpaid = count - gap.women - gap.men - gap.others
    rest = f" Pay is not known for the other {unpaid:,}." * bool(unpaid)
    return f"{people(count)}{chosen}. The gap compares {sides}{apart * bool(gap.others)}.{rest}"


def raw_gap(gap: SideBySide, digits: int = 1) -> str:
    if gap.mean_percent is None or gap.median_percent is None:
        return "There is no gap to measure without both women and men."
    return (
        f"On average, women are paid {_less(gap.mean_percent, digits)} men. "
        f"The middle woman is paid {_less(gap.median_percent, digits)} the middle man."
    )


def like_for_like(adjusted: Adjusted | None, roles: Roles, digits: int = 1) -> str:
    if adjusted is None:
        alike = f"too few women and men are alike in {listing(predictors(roles))}"
        cause = alike if predictors(roles) else "there is no grade or other predictor to hold equal"
        return f"There is no like-for-like gap: {cause}."
    found = (
        f"Among people alike in {listing(predictors(roles), 4)}, women are paid "
        f"{_less(adjusted.percent, digits)} men."
    )
    if adjusted.lower is None or adjusted.upper is None:
        return f"{found} Too few people stand behind that to say how sure it is."
    low, high = sorted([abs(adjusted.lower), abs(adjusted.upper)])
    if not round(high, digits):
        return found
    if adjusted.lower <= 0 <= adjusted.upper:
        ends = f"{percent(adjusted.upper, digits)} less to {percent(-adjusted.lower, digits)} more"
        return f"{found} That could be chance: the likely range is from {ends}."
    side = "less" if adjusted.percent > 0 else "more"
    ends = f"{percent(low, digits)} to {percent(high, digits)} {side}"
    return f"{found} That is unlikely to be chance: the likely range is {ends}."


def explanation(gap: PayGap) -> list[tuple[str, float]]:
    """Points that add up to the mean gap: the factors, largest first, and then what is left."""
    if gap.adjusted is None or gap.mean_percent is None:
        return []
    parts = [(listing(each.factors), each.points) for each in gap.adjusted.explained]
    parts.append(("Unexplained: the like-for-like gap", gap.adjusted.percent))
    if (sound := gap.without_typing_errors) is not None and sound.mean_percent is not None:
        parts.append(("Likely typing errors", gap.mean_percent - sound.mean_percent))
    rest = gap.mean_percent - sum(points for _, points in parts)
    return [*parts, ("The pull of high pay on a mean, and people not compared", rest)]


def bonus_shares(bonus: BonusGap) -> str:
    women, men = percent(bonus.women_paid_percent), percent(bonus.men_paid_percent)
    return f"A bonus was paid to {women} of women and {men} of men."


def bonus_gap(bonus: SideBySide, digits: int = 1) -> str:
    if bonus.mean_percent is None or bonus.median_percent is None:
        return ""
    return (
        f"Among those paid one, women's mean bonus is {_less(bonus.mean_percent, digits)} men's, "
        f"and their median bonus is {_less(bonus.median_percent, digits)} men's."
    )


def by_strength(grade: GradeGap) -> tuple[bool, float]:
    """The widest gap first, but one that a typing error may have made last."""
    return grade.typing_errors > 0, -abs(grade.mean_percent or 0)


def grade_remark(grade: GradeGap) -> str:
    remarks = [f"gap of {THRESHOLD_PERCENT}% or more"] * grade.over_threshold
    if not grade.over_threshold and round(abs(grade.mean_percent or 0), 1) >= THRESHOLD_PERCENT:
        remarks.append(f"just under {THRESHOLD_PERCENT}%")
    return ", ".join(remarks + ["with a likely typing error"] * bool(grade.typing_errors))


def grades_over(grades: Iterable[GradeGap], of: str | None) -> str:
    def named(grade: GradeGap) -> str:
        name = f"{of} {grade.grade}" if len(grade.grade) < 3 else grade.grade
        doubt = ", with a likely typing error" * bool(grade.typing_errors)
        return f"{name} (women {_less(grade.mean_percent or 0, 1).removesuffix(' than')}{doubt})"

    over = [named(grade) for grade in sorted(grades, key=by_strength) if grade.over_threshold]
    opening = f"The mean gap is {THRESHOLD_PERCENT}% or more in {counted(len(over), 'grade')}"
    return f"{opening}: {listing(over, 3)}." if over else ""


def line(review: Review) -> str:
    return f"more than {review.below_percent:g}% below" if review.below_percent else "below"


def cost(review: Review) -> str:
    roles, count = review.roles, len(review.below)
    judged = review.people["untested"].null_count()
    if not judged:
        return "Nobody's pay can be judged against what others like them are paid."
    found = f"paid {line(review)} what others like them are paid"
    if not count:
        return f"Of the {people(judged)} who can be judged, nobody is {found}."
    period = cost_period(roles)
    total = "pay" if period else roles.pay
    share = 100 * review.cost / review.payroll
    of_total = percent(share, 2) if share >= 0.005 else "under 0.01%"
    return (
        f"Of the {people(judged)} who can be judged, {count:,} {'is' if count == 1 else 'are'} "
        f"{found}. Raising them to that line would cost {cost_amount(review)}"
        f"{period}, or {of_total} of total {total}."
    )


def cost_period(roles: Roles) -> str:
    """Nothing, unless pay is hourly: the cost is then not for the period that pay covers."""
    if not is_hourly(str(roles.pay)):
        return ""
    if not pays_for_hours(roles):
        return " an hour"
    return " a week" if is_weekly(str(roles.fte)) else f" for the hours in {roles.fte}"


def in_cents(review: Review) -> bool:
    """Whether pay is so small an amount, as an hourly rate is, that its cents matter."""
    typical: Any = review.people["pay"].median()
    return bool(typical < 1000)


def cost_amount(review: Review) -> str:
    return money(pay_column(review), review.cost, in_cents(review) and review.cost < 1000)


def afterwards(gap: PayGap, digits: int = 1) -> str:
    def moved(name: str, before: float | None, after: float | None) -> str:
        old, new = percent(before, digits), percent(after, digits)
        return f"the {name} gap would " + (
            f"stay at {old}" if old == new else f"go from {old} to {new}"
        )

    if gap.mean_percent is None:
        return ""
    changes = [moved("mean", gap.mean_percent, gap.after.mean_percent)]
    if gap.adjusted is not None:
        changes.append(moved("like-for-like", gap.adjusted_percent, gap.after.adjusted_percent))
    return f"After those raises, {', and '.join(changes)}."


def how_far(person: Person) -> str:
    ratio = person.pay / person.expected
    times = float(f"{max(ratio, 1 / ratio):.2g}")
    near = next((each for each in (10, 100, 1000) if 0.8 < times / each < 1.25), round(times))
    return f"about {near:,} times too {'high' if ratio > 1 else 'low'}"


def typing_errors(review: Review, with_gap: bool, digits: int = 1) -> str:
    if not (errors := review.typing_errors):
        return ""
    found = f"One person's pay is {how_far(errors[0])}, and looks like a typing error."
    if len(errors) > 1:
        found = f"The pay of {people(len(errors))} is so far out that it looks like a typing error."
    it, gap = "it" if len(errors) == 1 else "them", review.gap
    if not with_gap or gap is None or (sound := gap.without_typing_errors) is None:
        return f"{found} Expected pay and the cost leave {it} out."
    return (
        f"{found} Without {it}, the mean gap is {percent(sound.mean_percent, digits)} and the "
        f"median gap {percent(sound.median_percent, digits)}. The like-for-like gap and the cost "
        f"already leave {it} out."
    )


def unusual(review: Review) -> str:
    if not (count := len(review.unusual)):
        return ""
    return (
        f"{people(count)} {'is' if count == 1 else 'are'} paid far above what others like them are "
        "paid, perhaps for a reason that the file does not hold."
    )


def untested(review: Review) -> str:
    reasons = (
        review.people["untested"]
        .drop_nulls()
        .value_counts()
        .sort(["count", "untested"], descending=[True, False])
    )
    if not reasons.height:
        return ""
    each = listing([f"{reason} ({count:,})" for reason, count in reasons.iter_rows()], 4)
    return f"The pay of {people(len(review.untested))} cannot be judged: {each}."
