"""Columns under other names must give the review that plain names give."""

import numpy as np
import polars as pl
import pytest
from pay_sheets import changed, staff

import leastwise as lw
from leastwise.views.pay.report import report_html

STAFF = staff(gap=0.06).drop("Hire date")
RATE = pl.col("Salary") / pl.col("FTE")
RATIO = RATE / RATE.median().over("Grade")


def figures(frame, **options):
    found = lw.review(frame, **options)
    return pytest.approx([found.gap.mean_percent, found.gap.adjusted_percent, found.cost])


@pytest.fixture(scope="module")
def plain():
    return figures(STAFF).expected


@pytest.mark.parametrize(
    "derived",
    [
        {"CR": RATIO.round(2)},
        {"CR": RATIO.round(2), "PIR": (RATIO - 1) / 0.4},
        {"Market position": pl.format("about {}", RATIO.round(1))},
        {"ERNI": 0.138 * (pl.col("Salary") - 9100)},
        {"Box": pl.format("to {}", RATE // 2500)},
    ],
)
def test_a_column_made_from_pay_hides_no_gap(derived, plain):
    frame = STAFF.with_columns(**derived)
    found = lw.review(changed(frame, 3, Salary=900_000.0))
    assert found.roles.features == ["Years"]
    assert "follows_pay" in [note.code for note in found.cautions]
    assert plain == figures(frame)
    assert lw.review(frame, features=list(derived)).roles.features == list(derived)


def test_fair_columns_under_unknown_names_are_kept():
    frame = STAFF.rename({"Years": "勤続年数"}).with_columns(Desk=np.arange(240) % 2)
    assert lw.review(frame).roles.features == ["勤続年数", "Desk"]
    on_a_scale = STAFF.with_columns(Salary=pl.col("FTE") * (30_000 + 900 * pl.col("Years")))
    assert lw.review(on_a_scale).roles.features == ["Years"]


@pytest.mark.parametrize(
    ("name", "full"), [("Load", 1), ("Load", 100), ("Load", 37.5), ("Taux d'activité", 100)]
)
def test_working_time_is_found_under_any_name(name, full, plain):
    assert plain == figures(STAFF.with_columns(pl.col("FTE") * full).rename({"FTE": name}))


def test_a_standard_week_is_not_what_people_work(plain):
    hours = {"FTE hours": 37.5, "Contracted hours": 37.5 * pl.col("FTE")}
    assert plain == figures(STAFF.with_columns(**hours).drop("FTE"))


def test_a_coded_copy_of_gender_plays_no_part_in_expected_pay(plain):
    assert plain == figures(STAFF.with_columns(Kz=1 + (pl.col("Gender") == "F")))


@pytest.mark.parametrize(
    "headings",
    [
        ["Personalnummer", "Entgeltgruppe", "Anzahl Kinder", "Austritt"],
        ["Matricule", "Classification", "Nombre d'enfants", "Date de sortie"],
        ["Nº empleado", "Grupo profesional", "Hijos", "Fecha de baja"],
    ],
)
def test_staff_numbers_children_and_leavers_are_known_in_other_languages(headings):
    number, grade, children, leaving = headings
    rows = np.arange(240)
    left = pl.when(pl.lit(rows < 9)).then(pl.date(2025, 3, 1))
    more = {number: 1000 + rows, children: rows % 3, leaving: left}
    frame = STAFF.drop("Employee ID").rename({"Grade": grade}).with_columns(**more)
    found = lw.review(frame)
    assert (found.roles.id, found.roles.grade, found.roles.features) == (number, grade, ["Years"])
    assert "9 people" in found.cautions[0].message
    (remedy,) = found.notes[0].options
    assert figures(STAFF[9:]).expected == figures(frame, where=remedy.value)


def test_the_report_accounts_for_everyone_and_shows_no_quartile_of_one_or_two():
    pay = [10, 20, 30, 40, 50, 60, 70, 80, None]
    page = report_html(lw.review({"Gender": [*"FMFMFMFMF"], "Salary": pay}))
    assert "4 women and 4 men. Pay is not known for the other 1." in page
    assert "Highest paid" not in page
