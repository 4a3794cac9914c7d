"""The review for the analyst, in a terminal or a notebook. It names people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from leastwise.analysis.pay.gaps import SideBySide
from leastwise.analysis.pay.people import Person
from leastwise.analysis.pay.review import PayGap, Review
from leastwise.views.display import Section
from leastwise.views.pay import wording
from leastwise.views.pay.definitions import NOT_A_FILING
from leastwise.views.pay.wording import money, percent
from leastwise.wording import listing

_MOST_PEOPLE, _MOST_GRADES = 15, 30


def sections(review: Review) -> list[Section]:
    taken = [f"{part}: {what}" for part, what in wording.roles_taken(review.roles)]
    opening = Section("What was taken", [wording.headcount(review)], remarks=taken)
    return [opening, *_typing_errors(review), *findings(review)]


def findings(review: Review) -> list[Section]:
    notes = [note.message for note in (*review.cautions, *review.notes)]
    return [
        *(_gap(review, review.gap) if review.gap else ()),
        *_bands(review),
        _below(review),
        *_others(review),
        Section("Notes", remarks=notes + [NOT_A_FILING] * (review.gap is not None)),
    ]


def _sentences(*texts: str) -> list[str]:
    return list(filter(None, texts))


def _table(
    title: str, lines: list[str], header: list[str], rows: list[list[str]], count: int
) -> Section:
    more = [f"{count - len(rows):,} more are in the workbook."] * (count > len(rows))
    texts = [0, *(at for at, heading in enumerate(header) if not heading)]
    return Section(title, lines, [header, *rows] if rows else (), more, texts)


def _persons(review: Review, persons: Sequence[Person]) -> tuple[list[str], list[list[str]]]:
    column, roles, cents = wording.pay_column(review), review.roles, wording.in_cents(review)
    rows = [
        [one.id, money(column, one.pay, cents), money(column, one.expected, cents)]
        for one in persons[:_MOST_PEOPLE]
    ]
    return [roles.id or "Line", wording.pay_name(roles), "Expected"], rows


def _typing_errors(review: Review) -> Iterator[Section]:
    if errors := review.typing_errors:
        header, rows = _persons(review, errors)
        rows = [[*row, wording.how_far(one)] for row, one in zip(rows, errors, strict=False)]
        lines = [wording.typing_errors(review, with_gap=True, digits=2)]
        yield _table("Likely typing errors", lines, [*header, ""], rows, len(errors))


def _gap(review: Review, gap: PayGap) -> Iterator[Section]:
    title = "The gap: (men − women) / men"
    if gap.mean_percent is None:
        yield Section(title, [wording.raw_gap(gap)])
        return
    lines = [wording.raw_gap(gap, 2), wording.like_for_like(gap.adjusted, review.roles, 2)]
    lines += [wording.bonus_shares(gap.bonus)] if gap.bonus else []
    yield Section(title, lines, [["", "Women", "Men", "Gap"], *_averages(review, gap)])
    if parts := wording.explanation(gap):
        rows = [[name, f"{round(points, 2) + 0.0:+.2f}"] for name, points in parts]
        total = ["Mean gap", f"{gap.mean_percent:+.2f}"]
        yield Section("What explains the gap", cells=[["", "Points"], *rows, total])
    if gap.quartiles:
        shares = ["Women", *(percent(each.women_percent) for each in gap.quartiles)]
        yield Section("Pay quartiles", cells=[["", *wording.QUARTERS], shares])
    if gap.by_grade:
        yield _by_grade(review, gap)


def _averages(review: Review, gap: PayGap) -> Iterator[list[str]]:
    pay = wording.pay_column(review)
    compared: dict[str, SideBySide | None] = {
        "pay": gap,
        "bonus": gap.bonus,
        "pay with bonus": gap.with_bonus,
    }
    for name, each in compared.items():
        if each is None:
            continue
        column = review.columns[str(review.roles.bonus)] if name == "bonus" else pay
        means, medians = (each.women_mean, each.men_mean), (each.women_median, each.men_median)
        yield [f"Mean {name}", *(money(column, v) for v in means), percent(each.mean_percent, 2)]
        yield [
            f"Median {name}",
            *(money(column, v) for v in medians),
            percent(each.median_percent, 2),
        ]


def _by_grade(review: Review, gap: PayGap) -> Section:
    header = [str(review.roles.grade), "Women", "Men", "Mean gap", "Median gap"]
    header += ["Mean bonus gap"] * (gap.bonus is not None)
    rows = [
        [
            each.grade,
            f"{each.women:,}",
            f"{each.men:,}",
            percent(each.mean_percent, 2),
            percent(each.median_percent, 2),
            *([percent(each.bonus.mean_percent, 2)] if each.bonus else []),
            wording.grade_remark(each),
        ]
        for each in gap.by_grade[:_MOST_GRADES]
    ]
    return _table("The gap by grade", [], [*header, ""], rows, len(gap.by_grade))


def _bands(review: Review) -> Iterator[Section]:
    if shown := review.bands[:_MOST_GRADES]:
        column = wording.pay_column(review)
        cents = any(value % 1 for band in shown for value in (band.p25, band.p50, band.p75))
        header = [str(review.roles.grade), "People", "Lower quartile", "Median", "Upper quartile"]
        rows = [
            [b.grade, f"{b.n:,}", *(money(column, v, cents) for v in (b.p25, b.p50, b.p75))]
            for b in shown
        ]
        yield _table("Pay bands", [], header, rows, len(review.bands))


def _below(review: Review) -> Section:
    column, has_time = wording.pay_column(review), review.roles.fte is not None
    header, rows = _persons(review, review.below)
    cents = wording.in_cents(review)
    for row, one in zip(rows, review.below, strict=False):
        row.append(percent(-one.difference_percent))
        row += ["–" if one.fte is None else percent(100 * one.fte, 0)] * has_time
        row.append(money(column, one.shortfall, cents))
    header += ["Below by", *["Working time"] * has_time, "Shortfall"]
    after = wording.afterwards(review.gap, 2) if review.gap and review.below else ""
    lines = _sentences(wording.cost(review), after)
    return _table("Paid below the line", lines, header, rows, len(review.below))


def _others(review: Review) -> Iterator[Section]:
    if review.unusual:
        lines, count = [wording.unusual(review)], len(review.unusual)
        yield _table("Paid far above", lines, *_persons(review, review.unusual), count)
    if untested := review.untested:
        who = f"{review.roles.id or 'Line'}: {listing(untested, 2 * _MOST_PEOPLE)}."
        yield Section("Not judged", [wording.untested(review), who])
