"""The review as a workbook. It names people, and says on every sheet that it is confidential."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import polars as pl

from leastwise.analysis.pay.people import MISTYPED, Person
from leastwise.analysis.pay.review import PayGap, Review
from leastwise.errors import LeastwiseError
from leastwise.inference.prediction import beside
from leastwise.output import StrPath
from leastwise.spec.review import ACTUAL
from leastwise.tables import Column
from leastwise.tables.sheets import Book, Written, new_workbook, number_format
from leastwise.views.display import text_width
from leastwise.views.pay import wording
from leastwise.views.pay.definitions import OF_PEOPLE, definitions

CONFIDENTIAL = (
    "Confidential: this workbook shows what named people are paid. Hand on the report, not this."
)
_PERCENT, _COUNT = "0.0%", "#,##0"
_BLUE, _PALE, _ORANGE = "#0072B2", "#9CC9E3", "#E69F00"
_A4, _MOST_CHARTED, _TALLEST = 9, 25, 409
_WIDEST, _PROSE_WIDTH, _LINE_POINTS = 34, 95, 15

#: A heading's values, and Excel's format for them.
Cells = tuple[Sequence[Any], str | None]


def need_workbook_name(path: StrPath) -> None:
    if not str(path).lower().endswith(".xlsx"):
        raise LeastwiseError(f"The review is an Excel workbook. Give {path} the ending .xlsx.")


def write_workbook(review: Review, path: StrPath) -> None:
    need_workbook_name(path)
    with new_workbook(path, review.inputs) as book:
        sheets = _Sheets(book, review)
        sheets.summary()
        sheets.to_check()
        if review.gap is not None and review.gap.mean_percent is not None:
            sheets.gap(review.gap)
        if review.bands:
            sheets.bands()
        sheets.people()
        terms = definitions(review) | (OF_PEOPLE if review.bands else {})
        sheets.prose("Definitions", "Term", "Meaning", list(terms.items()))


def _shares(percents: Sequence[float | None]) -> Cells:
    return [None if value is None else value / 100 for value in percents], _PERCENT


def _money_format(column: Column, typical: float) -> str:
    # Expected pay and means are never whole, so the typical size alone decides on cents.
    return number_format(column, [typical + 0.5]) or ("#,##0" if typical >= 1000 else "#,##0.00")


class _Sheets:
    def __init__(self, book: Book, review: Review) -> None:
        self.book, self.review, self.roles = book, review, review.roles
        typical: Any = review.people["pay"].median()
        self.money = _money_format(wording.pay_column(review), int(typical or 0))
        self.in_order = wording.marking_right_to_left(review, "{}\u200e".format)

    def prose(self, name: str, left: str, right: str, rows: Sequence[tuple[str, Any]]) -> None:
        """Two columns of wrapped text. A value may be a number with its format."""
        sheet, style = self.book.raw.add_worksheet(name), self.book.style
        sheet.set_column(0, 0, 28)
        sheet.set_column(1, 1, _PROSE_WIDTH + 10)
        sheet.write_string(0, 0, f"Pay review: {name.lower()}", style(bold=True))
        sheet.write_string(1, 0, CONFIDENTIAL, style(font_color="#9C4200"))
        sheet.write_row(3, 0, [left, right], style(bold=True, bottom=1))
        for row, (label, value) in enumerate(rows, 4):
            sheet.write_string(row, 0, label, style(valign="top", text_wrap=True))
            if isinstance(value, str):
                # Not every spreadsheet program makes a row as tall as its wrapped text.
                sheet.set_row(row, 3 + _LINE_POINTS * (1 + text_width(value) // _PROSE_WIDTH))
                sheet.write_string(
                    row, 1, self.in_order(value), style(valign="top", text_wrap=True)
                )
            else:
                sheet.write_number(
                    row,
                    1,
                    value[0],
                    style(num_format=value[1], align="left", valign="top", bold=True),
                )
        sheet.freeze_panes(4, 0)
        _for_print(sheet, 3)
        sheet.set_portrait()

    def table(self, name: str, about: str, columns: Mapping[str, Cells]) -> Written:
        series = [pl.Series(key, values, strict=False) for key, (values, _) in columns.items()]
        formats = {key: code for key, (_, code) in columns.items() if code}
        return self._framed(name, about, pl.DataFrame(series), formats, {})

    def _framed(
        self,
        name: str,
        about: str,
        frame: pl.DataFrame,
        formats: Mapping[str, str],
        columns: Mapping[str, Column],
    ) -> Written:
        if self.roles.grade is not None:
            columns = {"Grade": self.review.columns[self.roles.grade], **columns}
        above = [f"{name} (confidential)", about]
        written = self.book.add_table(
            name,
            [frame],
            columns.get,
            formats=formats,
            above=above,
            compact=True,
            heights=_heights(frame),
        )
        for at, series in enumerate(frame):
            if series.dtype == pl.String:
                texts = [*series.name.split(), " " * 8, *series.drop_nulls().unique()]
                written.sheet.set_column(at, at, min(max(map(text_width, texts)), _WIDEST) + 3)
        _for_print(written.sheet, written.top)
        return written

    def summary(self) -> None:
        review, gap = self.review, self.review.gap
        rows: list[tuple[str, Any]] = [("People", wording.headcount(review))]
        rows.append(("Check first", wording.typing_errors(review, with_gap=True)))
        if gap is not None:
            gaps = {
                "Mean gap": gap.mean_percent,
                "Median gap": gap.median_percent,
                "Like-for-like gap": gap.adjusted_percent,
                "Its likely range, from": gap.adjusted_lower,
                "Its likely range, to": gap.adjusted_upper,
                "Women paid a bonus": gap.bonus.women_paid_percent if gap.bonus else None,
                "Men paid a bonus": gap.bonus.men_paid_percent if gap.bonus else None,
            }
            rows += [(name, (v / 100, _PERCENT)) for name, v in gaps.items() if v is not None]
            rows.append(("The gap", wording.raw_gap(gap)))
            rows.append(("Like for like", wording.like_for_like(gap.adjusted, self.roles)))
            rows.append(("By grade", wording.grades_over(gap.by_grade, self.roles.grade)))
        rows.append((f"Cost{wording.cost_period(self.roles)}", (review.cost, self.money)))
        rows.append(("Below the line", wording.cost(review)))
        rows.append(("Afterwards", wording.afterwards(gap) if gap and review.below else ""))
        rows += [("Far above", wording.unusual(review)), ("Not judged", wording.untested(review))]
        rows += wording.roles_taken(self.roles)
        rows += [("Note", note.message) for note in (*review.cautions, *review.notes)]
        self.prose("Summary", "What", "Finding", [row for row in rows if row[1]])

    def to_check(self) -> None:
        errors, high = self.review.typing_errors, self.review.unusual
        why = [f"{MISTYPED}: {wording.how_far(one)}" for one in errors]
        why += ["far above expected pay"] * len(high)
        about = "Likely typing errors, and pay that is far above expected."
        self._persons(
            "To check",
            about if why else "Nothing stands out.",
            [*errors, *high],
            {"Why": (why, None)},
        )

    def gap(self, gap: PayGap) -> None:
        measures = {
            "Pay": gap,
            "Pay, without typing errors": gap.without_typing_errors,
            "Pay, after the raises": gap.after if self.review.below else None,
            "Pay with bonus": gap.with_bonus,
            "Bonus, where one was paid": gap.bonus,
        }
        found = {name: each for name, each in measures.items() if each is not None}
        columns = {"Measure": (list(found), None), **self._compared(list(found.values()))}
        self.table("Gap", "A gap is (men − women) / men. Above zero, women are paid less.", columns)
        if parts := wording.explanation(gap):
            names, points = zip(*parts, ("Mean gap", gap.mean_percent), strict=True)
            about = "Each part of the mean gap. The last row is their sum."
            self.table(
                "Explained", about, {"Factor": (names, None), "Part of the gap": _shares(points)}
            )
        if gap.quartiles:
            self._quartiles(gap)
        if gap.by_grade:
            self._by_grade(gap)

    def _compared(self, found: Sequence[Any]) -> dict[str, Cells]:
        return {
            "Women": ([each.women for each in found], _COUNT),
            "Men": ([each.men for each in found], _COUNT),
            "Women's mean": ([each.women_mean for each in found], self.money),
            "Men's mean": ([each.men_mean for each in found], self.money),
            "Mean gap": _shares([each.mean_percent for each in found]),
            "Women's median": ([each.women_median for each in found], self.money),
            "Men's median": ([each.men_median for each in found], self.money),
            "Median gap": _shares([each.median_percent for each in found]),
        }

    def _quartiles(self, gap: PayGap) -> None:
        columns: dict[str, Cells] = {
            "Pay quartile": (wording.QUARTERS, None),
            "People": ([each.n for each in gap.quartiles], _COUNT),
            "Women": _shares([each.women_percent for each in gap.quartiles]),
            "Men": _shares([each.men_percent for each in gap.quartiles]),
        }
        written = self.table(
            "Quartiles", "Women and men, ranked by pay and cut into four.", columns
        )
        kind = {"type": "column", "subtype": "percent_stacked"}
        self._chart(
            written, kind, "Women and men in each pay quartile", {2: _ORANGE, 3: _BLUE}, "0%"
        )

    def _by_grade(self, gap: PayGap) -> None:
        grades = gap.by_grade
        columns = {"Grade": ([each.grade for each in grades], None), **self._compared(grades)}
        if bonuses := [each.bonus for each in grades if each.bonus]:
            columns["Mean bonus gap"] = _shares([each.mean_percent for each in bonuses])
        columns["Remark"] = [wording.grade_remark(each) or None for each in grades], None
        self.table(
            "Gap by grade", "Small groups are shown here, and withheld from the report.", columns
        )

    def bands(self) -> None:
        bands = self.review.bands
        names = {
            "lowest": "Lowest",
            "p25": "Lower quartile",
            "p50": "Median",
            "p75": "Upper quartile",
            "highest": "Highest",
        }
        columns: dict[str, Cells] = {
            "Grade": ([band.grade for band in bands], None),
            "People": ([band.n for band in bands], _COUNT),
            **{name: ([getattr(b, key) for b in bands], self.money) for key, name in names.items()},
        }
        written = self.table("Bands", "What each grade is paid now, for full time.", columns)
        colours = {3: _PALE, 4: _BLUE, 5: "#003B5C"}
        self._chart(written, {"type": "bar"}, "Pay by grade", colours, self.money)

    def _chart(
        self, table: Written, kind: dict[str, str], title: str, colours: dict[int, str], code: str
    ) -> None:
        name, top, rows = table.sheet.name, table.top, min(table.rows, _MOST_CHARTED)
        chart, is_bar = self.book.raw.add_chart(kind), kind["type"] == "bar"
        for place, colour in colours.items():
            chart.add_series(
                {
                    "name": [name, top, place],
                    "categories": [name, top + 1, 0, top + rows, 0],
                    "values": [name, top + 1, place, top + rows, place],
                    "fill": {"color": colour},
                    "gap": 70,
                }
            )
        first = f": the first {rows} of {table.rows:,}" * (rows < table.rows)
        chart.set_title({"name": title + first, "name_font": {"size": 12}})
        chart.set_legend({"position": "bottom"})
        values = {
            "num_format": code,
            "min": 0,
            "major_gridlines": {"visible": True, "line": {"color": "#D9DEE4"}},
        }
        (chart.set_x_axis if is_bar else chart.set_y_axis)(values)
        if is_bar:
            chart.set_y_axis({"reverse": True, "interval_unit": 1})
        chart.set_size({"width": 860, "height": max(320, 130 + 40 * rows)})
        table.sheet.insert_chart(top + table.rows + 2, 0, chart)
        table.sheet.fit_to_pages(1, int(rows == table.rows))  # A page break would cut the chart.

    def people(self) -> None:
        review, everyone = self.review, self.review.people
        shortfalls = {"Shortfall": ([one.shortfall for one in review.below], self.money)}
        about = f"Paid {wording.line(review)} expected. A shortfall is for the hours worked."
        self._persons(
            "Below the line", about if review.below else "Nobody is.", review.below, shortfalls
        )
        rows = everyone["untested"].is_not_null().arg_true()
        about = "Their pay cannot be set against others'." if len(rows) else "Everyone is judged."
        self._listing(
            "Not judged", about, rows, {"Why": (everyone["untested"][rows].to_list(), None)}
        )
        columns: dict[str, Cells] = {
            "Ratio to grade median": (everyone["ratio"].to_list(), "0.00"),
            "Expected pay": (everyone["expected"].to_list(), self.money),
            "Against expected": _shares(everyone["difference_percent"].to_list()),
            "Shortfall": (everyone["shortfall"].replace(0, None).to_list(), self.money),
            "Why not judged": (everyone["untested"].to_list(), None),
        }
        if not review.bands:
            del columns["Ratio to grade median"]
        about = "Everyone. Expected pay is for full time, and gender plays no part in it."
        self._listing("People", about, slice(None), columns)

    def _persons(
        self, name: str, about: str, persons: Sequence[Person], more: Mapping[str, Cells]
    ) -> None:
        columns = {
            "Expected pay": ([one.expected for one in persons], self.money),
            "Against expected": _shares([one.difference_percent for one in persons]),
        }
        rows = pl.Series([one.row for one in persons], dtype=pl.Int64)
        self._listing(name, about, rows, {**columns, **more})

    def _listing(self, name: str, about: str, rows: Any, more: Mapping[str, Cells]) -> None:
        """People's ids and own columns, and then ours."""
        review, roles = self.review, self.roles
        if roles.pay_basis == ACTUAL:
            more = {"Pay at full time": (review.people["pay"][rows].to_list(), self.money), **more}
        ids = review.people["id"].alias(roles.id or "Line").to_frame()
        own = beside(ids, review.details)[rows]
        ours = pl.DataFrame([pl.Series(k, values, strict=False) for k, (values, _) in more.items()])
        frame = beside(own, ours)
        codes = zip(frame.columns[own.width :], more.values(), strict=True)
        formats = {heading: code for heading, (_, code) in codes if code}
        formats |= dict.fromkeys(filter(None, [roles.pay, roles.bonus]), self.money)
        columns = {
            each: review.columns.get(each, Column(each, "text")) for each in review.details.columns
        }
        written = self._framed(name, about, frame, formats, columns)
        if written.rows:
            written.sheet.autofilter(written.top, 0, written.top + written.rows, frame.width - 1)


def _heights(frame: pl.DataFrame) -> dict[int, float]:
    """Of the rows with text that wraps, which not every spreadsheet program works out."""
    texts = frame.select(pl.col(pl.String).fill_null("")).iter_rows()
    lines = (max(map(_lines, row)) for row in texts)
    return {at: min(_LINE_POINTS * n + 2, _TALLEST) for at, n in enumerate(lines) if n > 1}


@lru_cache(maxsize=4096)
def _lines(text: str) -> int:
    lines, used = 1, -1
    for width in map(text_width, text.split()):
        if used > 0 and used + 1 + width > _WIDEST:
            lines, used = lines + 1, -1
        more, used = divmod(used + width, _WIDEST)  # A word wider than the column is cut.
        lines, used = lines + more, used + 1
    return lines


def _for_print(sheet: Any, heading: int) -> None:
    sheet.set_default_row(_LINE_POINTS + 2)
    sheet.set_landscape()
    sheet.set_paper(_A4)
    sheet.set_margins(0.4, 0.4, 0.5, 0.7)
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(heading)
    sheet.set_footer("&LConfidential&C&A&RPage &P of &N")
