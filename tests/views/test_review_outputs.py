import re
from datetime import datetime

import openpyxl
import polars as pl
import pytest
from pay_sheets import changed, staff

import leastwise as lw
from leastwise.views.pay.report import report_html

LONG = "Senior Principal Distinguished Engineering Programme Manager (Northern Europe) "
ARABIC = "مدير أول"
GRADES = (LONG + "A", LONG + "B", "営業部第二課主任研究員", ARABIC, "<b>=SUM(A1)</b>", *"PQRSTUVW")


@pytest.fixture(scope="module")
def found():
    """With a typing error, a grade of one, and a grade of nine that has two women."""
    frame = staff(count=500, gap=0.08, grades=GRADES)
    frame = changed(frame, 0, Grade="Chief Executive", Salary=333_333, FTE=1.0)
    frame = changed(frame, 20, Salary=frame["Salary"][20] * 10)
    for row in range(1, 10):
        pay = {"FTE": 1.0, "Salary": 77_000 + 111 * row}
        frame = changed(frame, row, Grade="Counsel", Gender="F" if row < 3 else "M", **pay)
    frame = frame.with_columns(
        Name=pl.format("Person {}", pl.int_range(500)),
        Bonus=(pl.col("Salary") / 10).round(),
        Salary=pl.format("£{}", pl.col("Salary").round().cast(int)),
    )
    return lw.review(frame, where="Name != 'Person 499'")


def words(html):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]+>", " ", html, flags=re.S).split())


def test_the_report_names_nobody_and_withholds_small_groups(found):
    text = words(report_html(found))
    assert not re.search(r"E0\d{3}|Person \d|Chief Executive|Counsel|333,333|£77,\d{3}", text)
    assert "Withheld, with fewer than 10 people: 2 bands." in text
    assert "Withheld, with fewer than 3 women or men: 2 grades." in text
    assert not re.search(r"--[a-z]|`|Python|[a-z]=|e\+\d", text)


def test_the_whole_gap_is_withheld_for_two_women():
    frame = staff(count=40).with_columns(Gender=pl.Series(["F"] * 2 + ["M"] * 38))
    found = lw.review(frame)
    text = words(report_html(found))
    assert "The gap is withheld" in text
    assert f"{abs(found.gap.mean_percent):.1f}%" not in text
    assert "women are paid" not in text.split("Definitions")[0]


@pytest.mark.parametrize(("planted", "side"), [(0.2, "less"), (-0.2, "more")])
def test_the_sentences_agree_with_the_figures(planted, side):
    found = lw.review(staff(gap=planted))
    gap, text = found.gap, words(report_html(found))
    assert f"On average, women are paid {abs(gap.mean_percent):.1f}% {side} than men" in text
    assert f"women are paid {abs(gap.adjusted_percent):.1f}% {side} than men. That is unl" in text
    widest = max(gap.by_grade, key=lambda grade: abs(grade.mean_percent))
    assert re.search(rf"in 4 grades: (Grade )?{widest.grade} \(women [\d.]+% {side}\)", text)


def test_the_report_fits_a_phone_and_its_first_page_prints_on_one(found, visit, tmp_path):
    found.report(tmp_path / "review.html")
    page = visit((tmp_path / "review.html").as_uri())
    labels = page.locator("tbody th").all_inner_texts()
    assert all(any(label.startswith(grade) for label in labels) for grade in GRADES)
    assert page.locator("bdi").first.inner_text() == ARABIC
    clipped = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth + 1).length"
    for width in (375, 1200):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.locator("th, td, .tiles div").evaluate_all(clipped) == 0
    page.evaluate("document.querySelectorAll('.first ~ *').forEach(part => part.remove())")
    assert "What to check" in page.inner_text("main")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1


def test_the_workbook_has_real_values_under_frozen_headings(found, tmp_path):
    found.workbook(tmp_path / "review.xlsx")
    book = openpyxl.load_workbook(tmp_path / "review.xlsx")
    assert {"Gap", "Bands", "Below the line", "Not judged", "Definitions"} < {*book.sheetnames}
    for sheet in book:
        assert sheet.freeze_panes == "A5"
        assert "confidential" in f"{sheet['A1'].value} {sheet['A2'].value}".lower()
        assert all(cell.data_type != "f" for row in sheet.iter_rows() for cell in row)
    heading, *rows = book["Below the line"].iter_rows(min_row=4)
    place = {cell.value: at for at, cell in enumerate(heading)}
    assert sum(row[place["Shortfall"]].value for row in rows) == pytest.approx(found.cost)
    first = {name: rows[0][at] for name, at in place.items()}
    assert isinstance(first["Hire date"].value, datetime)
    assert first["Name"].value == f"Person {int(found.below[0].id[1:])}"
    assert first["Shortfall"].number_format == '"£"#,##0'
    assert first["Against expected"].number_format == "0.0%"
    assert first["Against expected"].value == pytest.approx(found.below[0].difference_percent / 100)
    assert len(book["Bands"]._charts) == 1


def test_a_long_title_wraps_in_a_row_that_is_tall_enough(tmp_path):
    title = "Senior Principal Specialist for Regulatory Affairs and Quality Assurance, Level 1"
    lw.review(staff(count=40, grades=(title, "Clerk"))).workbook(tmp_path / "review.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "review.xlsx")["Bands"]
    assert (sheet["A5"].value, sheet["A5"].alignment.wrap_text) == (title, True)
    assert sheet.column_dimensions["A"].width < 40
    assert sheet.row_dimensions[5].height >= 45 > (sheet.row_dimensions[6].height or 0)


def test_the_cost_of_hourly_pay_says_what_period_it_is_for():
    rates = {"Grade": [1] * 8, "Hourly rate": [20] * 7 + [16], "Weekly hours": [40] * 8}
    words = " ".join(str(lw.review(rates)).split())
    assert re.search(r"cost \d+\.\d\d a week, or [\d.]+% of total pay", words)
    assert " 16.00 " in words
    assert "Cost of raises a week" in report_html(lw.review(rates))


def test_a_gap_that_only_rounds_to_five_percent_says_why_it_is_not_marked():
    rows = {"Gender": [*"FFFMMM"], "Grade": [1] * 6, "Salary": [9503] * 3 + [10_000] * 3}
    page = report_html(lw.review(rows))
    assert "just under 5%" in page and "gap of 5% or more" not in page
