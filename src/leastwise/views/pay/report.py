"""The review for a director: one HTML file whose first page stands alone, and which names nobody.

Its charts are table rows with bars, so a label of any length or script wraps as text does. It gives
gaps and quartiles, never a group's mean or total, from which a withheld one could be subtracted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

from leastwise.analysis.pay.adjusted import Adjusted
from leastwise.analysis.pay.bands import PayBand
from leastwise.analysis.pay.cautions import people
from leastwise.analysis.pay.gaps import GradeGap, SideBySide
from leastwise.analysis.pay.review import PayGap, Review
from leastwise.inference.small_groups import FEWEST_ROWS, withheld
from leastwise.output import StrPath, atomic, need_report_name
from leastwise.views import html
from leastwise.views.display import text_width
from leastwise.views.pay import wording
from leastwise.views.pay.definitions import NOT_A_FILING, definitions
from leastwise.views.pay.wording import money, percent
from leastwise.wording import counted, printable

FEWEST_IN_BAND = 10
#: What the first printed page has room for: lines of bands, and lines of things to check.
_BAND_LINES, _LABEL_WIDTH = 10, 28
_CHECK_LINES, _LINE_WIDTH = 11, 100


@dataclass(frozen=True)
class _Row:
    """A bar runs from `start` to `end`, with a `tick`, each in percent of the chart's width."""

    label: str
    cells: Sequence[str]
    start: float = 0
    end: float = 0
    tick: float | None = None
    marked: bool = False
    remark: str = ""


def write_report(review: Review, path: StrPath) -> None:
    need_report_name(path)
    page = report_html(review)
    with atomic(path, review.inputs) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def report_html(review: Review) -> str:
    gap = review.gap if review.gap and _may_show(review.gap) else None
    marked = wording.marking_right_to_left(review, lambda t: f"<bdi>{_safe(t)}</bdi>", _safe)
    checks = _checks(review, gap)
    on_top = _fitting(checks, _CHECK_LINES, _LINE_WIDTH)
    return html.render(
        "review.html",
        escaped=marked,
        headcount=wording.headcount(review),
        pay=wording.pay_name(review.roles),
        grade=review.roles.grade,
        tiles=tiles(review, gap),
        gap=_gap_sentences(review, gap),
        cost=_cost_sentences(review, gap),
        checks=checks[:on_top],
        more_checks=checks[on_top:],
        roles=wording.roles_taken(review.roles),
        definitions=definitions(review),
        not_a_filing=NOT_A_FILING,
        fewest_in_band=FEWEST_IN_BAND,
        **_bands(review),
        **_details(review, gap),
    )


def _safe(text: str) -> str:
    return escape(printable(text))


def _may_show(counts: SideBySide | Adjusted) -> bool:
    return all(count and not withheld(count) for count in (counts.women, counts.men))


def _fitting(texts: Sequence[str], lines: int, width: int) -> int:
    """How many of the texts fit in so many lines; at least one."""
    for count, text in enumerate(texts):
        if (lines := lines - 1 - text_width(text) // width) < 0:
            return max(count, 1)
    return len(texts)


def _adjusted(gap: PayGap | None) -> Adjusted | None:
    return gap.adjusted if gap and gap.adjusted and _may_show(gap.adjusted) else None


def tiles(review: Review, gap: PayGap | None) -> list[tuple[str, str, str]]:
    found = []
    if gap is not None:
        sound = gap.without_typing_errors
        errors = "the typing error" + "s" * (len(review.typing_errors) > 1)
        doubt = (
            f"{percent(sound.mean_percent)} without {errors}" if sound and _may_show(sound) else ""
        )
        found += [(percent(gap.mean_percent), "Mean gap", doubt)]
        found += [(percent(gap.median_percent), "Median gap", "")]
    if (adjusted := _adjusted(gap)) is not None:
        likely = f"likely {percent(adjusted.lower)} to {percent(adjusted.upper)}"
        found.append(
            (percent(adjusted.percent), "Like-for-like gap", likely * (adjusted.lower is not None))
        )
    if review.people["untested"].null_count():
        cost = wording.cost_amount(review)
        name = f"Cost of raises{wording.cost_period(review.roles)}"
        found.append((cost, name, f"for {people(len(review.below))}"))
    return found


def _gap_sentences(review: Review, gap: PayGap | None) -> list[str]:
    if review.gap is None:
        return ["No gap is measured, since the review has no gender column."]
    if gap is not None:
        return [wording.raw_gap(gap), wording.like_for_like(_adjusted(gap), review.roles)]
    if review.gap.mean_percent is None:
        return [wording.raw_gap(review.gap)]
    return [f"The gap is withheld, since there are fewer than {FEWEST_ROWS} women or men."]


def _cost_sentences(review: Review, gap: PayGap | None) -> list[str]:
    sentences = [wording.cost(review)]
    if gap is not None and review.below and _adjusted(gap) is gap.adjusted:
        women, men = gap.after.women_raised, gap.after.men_raised
        if not withheld(women) and not withheld(men):
            sides = f"{counted(women, 'woman', 'women')} and {counted(men, 'man', 'men')}"
            sentences.append(
                f"The raises would go to {sides}." * (women + men == len(review.below))
            )
        sentences.append(wording.afterwards(gap))
    return list(filter(None, sentences))


def _checks(review: Review, gap: PayGap | None) -> list[str]:
    """What would change the figures comes first, then what calls for action, then the limits."""
    is_sound = gap is not None and _may_show(gap.without_typing_errors or gap)
    errors = wording.typing_errors(review, with_gap=is_sound)
    grave = ("leavers", "repeated_ids", "no_grade", "unfair_predictor", "follows_pay")
    found = [
        errors and f"{errors} The confidential workbook says whose pay to check.",
        *(each.message for each in review.cautions if each.code in grave),
        wording.grades_over(filter(_may_show, gap.by_grade), review.roles.grade) if gap else "",
        wording.unusual(review),
        wording.untested(review),
        *(each.message for each in review.cautions if each.code not in grave),
    ]
    return list(filter(None, found))


def _bands(review: Review) -> dict[str, Any]:
    shown = [band for band in review.bands if band.n >= FEWEST_IN_BAND]
    largest = sorted(shown, key=lambda band: -band.n)
    first = largest[: _fitting([band.grade for band in largest], _BAND_LINES, _LABEL_WIDTH)]
    hidden = len(review.bands) - len(shown)
    return {
        "bands": _band_rows(review, [band for band in shown if band in first]),
        "all_bands": _band_rows(review, shown) if len(first) < len(shown) else [],
        "bands_withheld": counted(hidden, "band") if hidden else "",
    }


def _band_rows(review: Review, bands: Sequence[PayBand]) -> list[_Row]:
    column, most = wording.pay_column(review), max((band.p75 for band in bands), default=1)
    cents = most < 1000
    return [
        _Row(
            band.grade,
            [f"{band.n:,}", *(money(column, v, cents) for v in (band.p25, band.p50, band.p75))],
            start=100 * band.p25 / most,
            end=100 * band.p75 / most,
            tick=100 * band.p50 / most,
        )
        for band in bands
    ]


def _details(review: Review, gap: PayGap | None) -> dict[str, Any]:
    parts = wording.explanation(gap) if gap and _adjusted(gap) else []
    grades = sorted(filter(_may_show, gap.by_grade if gap else ()), key=wording.by_strength)
    hidden = len(gap.by_grade) - len(grades) if gap else 0
    quartiles = gap.quartiles if gap and not any(withheld(q.n) for q in gap.quartiles) else ()
    quarters = zip(wording.QUARTERS, quartiles, strict=False)
    explained = [_Row(name, [f"{round(points, 1) + 0.0:+.1f}"]) for name, points in parts]
    return {
        "mean_gap": percent(gap.mean_percent if gap else None),
        "explained": _about_zero(explained, [points for _, points in parts]),
        "quartiles": [
            _Row(name, [percent(q.women_percent), percent(q.men_percent)], 0, q.women_percent)
            for name, q in quarters
        ],
        "grades": _about_zero(list(map(_grade_row, grades)), [g.mean_percent or 0 for g in grades]),
        "grades_withheld": counted(hidden, "grade") if hidden else "",
        "bonus": _bonus_sentences(gap) if gap else [],
        "fewest": FEWEST_ROWS,
    }


def _grade_row(grade: GradeGap) -> _Row:
    cells = [f"{grade.women:,}", f"{grade.men:,}", percent(grade.mean_percent)]
    cells.append(percent(grade.median_percent))
    if grade.bonus is not None:
        cells.append(percent(grade.bonus.mean_percent if _may_show(grade.bonus) else None))
    return _Row(grade.grade, cells, marked=grade.over_threshold, remark=wording.grade_remark(grade))


def _about_zero(rows: Sequence[_Row], values: Sequence[float]) -> list[_Row]:
    """With a bar from zero to each value, on one scale."""
    low = min([0, *values])
    scale = 100 / (max([1, *values]) - low)
    zero = -low * scale
    return [
        replace(row, start=zero + scale * min(v, 0), end=zero + scale * max(v, 0), tick=zero)
        for row, v in zip(rows, values, strict=True)
    ]


def _bonus_sentences(gap: PayGap) -> list[str]:
    if gap.bonus is None:
        return []
    sentences = [wording.bonus_shares(gap.bonus)]
    if withheld(gap.bonus.women) or withheld(gap.bonus.men):
        few = f"fewer than {FEWEST_ROWS} women or men were paid one"
        return [*sentences, f"The bonus gap is withheld, since {few}."]
    sentences.append(wording.bonus_gap(gap.bonus))
    if (both := gap.with_bonus) is not None:
        sentences.append(
            f"For pay and bonus together, the mean gap is {percent(both.mean_percent)} and the "
            f"median gap {percent(both.median_percent)}."
        )
    return list(filter(None, sentences))
