"""Cells that could be taken for something else: suffixes, short years, percentages and codes."""

import shlex
from datetime import date
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import leastwise as lw
from leastwise.cli.flags import as_flag
from leastwise.errors import LeastwiseError, Option


def table(cells, name="x", delimiter=","):
    """y is 1, 2, 3 and so on."""
    rows = [f'"{cell}"{delimiter}{y}\n' for y, cell in enumerate(cells, 1)]
    return f"{name}{delimiter}y\n" + "".join(rows)


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


def refusal(call, *arguments, **options):
    with pytest.raises(LeastwiseError) as caught:
        call(*arguments, **options)
    return caught.value.problem


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["950", "100K", "1.1M", "2B", "3.5k"], [950, 1e5, 1.1e6, 2e9, 3500], ""),
        (["$12k", "-$1.2m", "$3bn", "$800"], [12e3, -1.2e6, 3e9, 800], "$"),
        (["45k €", "1,5 M€"], [45e3, 1.5e6], "€"),
        ([f"{n}M" for n in range(1, 10)], [n * 1e6 for n in range(1, 10)], ""),
    ],
)
def test_k_m_and_b_multiply(read, file, cells, numbers, unit):
    for data in (file(table(cells)), {"x": cells}):
        got = read(data, "x")
        assert (got.values["x"], got.columns["x"].unit) == (numbers, unit)
        assert "thousands, millions and billions" in got.notes["multipliers"]


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["1,000 km", "250 km", "n/a", "0"], [1000, 250, None, 0], "km"),
        (["-3.5°C", "-", "4°C"], [-3.5, None, 4], "°C"),
        (["1.5m", "2m"], [1.5, 2], "m"),
        (["120 m2", "85.5 m2"], [120, 85.5], "m2"),
        (["1 year", *(f"{n} years" for n in range(2, 10))], list(range(1, 10)), "years"),
    ],
)
def test_a_unit_that_the_column_shares_is_kept(read, file, in_runs_of, cells, numbers, unit):
    in_runs_of(200)
    got = read(file(table(cells * 20)))
    assert (got.values["x"], got.columns["x"].unit) == (numbers * 20, unit)
    assert f"x as amounts in {unit}" in got.notes["converted"]


def test_a_saved_model_knows_its_unit_and_its_multipliers(file, tmp_path):
    lw.fit(file(table(["100 km", "200 km", "300 km"]))).save(tmp_path / "km.json")
    fit = lw.load(tmp_path / "km.json")
    for typed in ("400 km", "400", 400):
        assert fit.predict({"x": typed})["estimate"][0] == pytest.approx(4)
    assert refusal(fit.predict, {"x": "400 mi"}).code == "mixed_units"
    lw.fit(file(table(["0.5B", "1B", "1.5B"]))).save(tmp_path / "b.json")
    assert lw.load(tmp_path / "b.json").predict({"x": "2B"})["estimate"][0] == pytest.approx(4)


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n} b" if n % 4 else n for n in range(1, 13)],
        [f"{n} {('kg', 'lb')[n % 2]}" for n in range(50, 62)],
        ["1.5 p", "2.5 e", "3.5 p"],
    ],
)
def test_other_numbers_with_text_after_them_are_refused_unless_called_levels(file, cells):
    path = file(table(cells * 3))
    for arguments in ({"formula": "y ~ x"}, {"features": ["x"]}, {}, {"target": "x"}):
        problem = refusal(lw.fit, path, **arguments)
        assert (problem.code, problem.column, problem.value) == ("numbers_with_text", "x", cells[0])
    assert len(lw.fit(path, "y ~ C(x)").levels["x"]) == len(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["4A", "4B", "5A", "5B"],
        ["1 bed", "2 bed", "3 bed"],
        ["1M", "3M", "6M", "12M"],
        ["4K", "8K", "HD", "SD"],
        ["1Story", "1.5Fin", "2Story", "2.5Unf", "Split"],
        [f"{n}th" for n in range(4, 16)],
        [f"{year}Q{quarter}" for year in range(2010, 2020) for quarter in (1, 2)],
    ],
)
def test_a_short_list_of_codes_is_levels(file, cells):
    assert sorted(lw.fit(file(table(cells * 3)), "y ~ x").levels["x"]) == sorted(cells)


def test_flat_4b_among_plain_numbers_is_not_four_billion(read, file):
    assert refusal(read, file(table([*range(1, 20), "4B"]))).value == "4B"


@pytest.mark.parametrize("early", [True, False])
def test_a_placeholder_is_the_same_error_wherever_it_comes(file, in_runs_of, early):
    in_runs_of(2000)
    parts = [["pending"] * 50, [n % 40 for n in range(950)]]
    path = file(table([cell for part in parts[:: 1 if early else -1] for cell in part]))
    problem = refusal(lw.fit, path, "y ~ x")
    assert (problem.code, problem.line) == ("text_in_numbers", 2 if early else 952)
    assert "(and 49 more lines)" in problem.message
    assert problem.options == [Option("missing", ("pending",))]
    assert lw.fit(path, "y ~ x", missing="pending").n == 950


def test_placeholders_are_found_in_a_frame_and_in_the_first_of_several_files(file):
    cells = ["pending"] * 2000 + [f"{n % 40}.5" for n in range(2500)]
    assert refusal(lw.fit, {"x": cells, "y": range(4500)}, "y ~ x").value == "pending"
    paths = [file(table(["tbc", "pending"]), "a.csv"), file(table(range(40)), "b.csv")]
    assert refusal(lw.fit, paths, "y ~ x").options == [Option("missing", ("pending", "tbc"))]


def test_a_column_that_starts_late_takes_its_kind_and_unit_from_there(read, file, in_runs_of):
    in_runs_of(300)
    assert read(file(table(["n/a"] * 99 + ["Ops"]))).values["x"][-1] == "ops"
    assert read(file(table([""] * 99 + ["12%"]))).values["x"][-1] == 0.12
    assert refusal(read, file(table([1] * 99 + ["$5", "€5"]))).code == "mixed_units"


@pytest.mark.parametrize("at", [0, 2500])
@pytest.mark.parametrize("formula", ["y ~ x", "x ~ y", "y ~ I(x / 2)"])
def test_a_code_for_missing_is_pointed_out_wherever_it_comes(file, at, formula):
    cells = [n % 50 + 0.5 for n in range(3000)]
    cells[at : at + 30] = [-9999] * 30
    for data in (file(table(cells)), {"x": cells, "y": range(3000)}):
        assert "suspected_missing_code" in {note.code for note in lw.fit(data, formula).notes}


@pytest.mark.parametrize(
    "model",
    [{"formula": "y ~ log(x)"}, {"formula": "log(x) ~ y"}, {"formula": "y ~ 1", "weights": "x"}],
)
def test_a_late_code_is_pointed_out_in_weights_and_inside_a_function(file, model):
    cells = [n % 50 + 0.5 for n in range(2500)] + [9999] * 30
    for data in (file(table(cells)), {"x": cells, "y": range(2530)}):
        assert "suspected_missing_code" in {note.code for note in lw.fit(data, **model).notes}


def test_a_code_for_missing_is_pointed_out_in_a_stream():
    parts = [{"x": cells, "y": range(20)} for cells in (range(20), [-9999, 5] * 10)]
    assert "suspected_missing_code" in {note.code for note in lw.fit(iter(parts), "y ~ x").notes}


def test_a_series_that_climbs_to_999_has_no_code():
    data = {"x": [n // 10 for n in range(10_000)], "y": [n % 7 for n in range(10_000)]}
    assert "suspected_missing_code" not in {note.code for note in lw.fit(data, "y ~ x").notes}


def test_a_price_with_three_decimals_is_not_thousands(read, file):
    prices = ["1.799 €", "1.810 €", "1.821 €"]
    problem = refusal(read, file(table(prices)))
    assert problem.options == [Option("decimal", "."), Option("decimal", ",")]
    assert read(file(table(prices)), decimal=".").values["x"] == [1.799, 1.81, 1.821]
    assert read(file("x,y\n1.799 €,0.5\n1.821 €,2.25\n")).values["x"] == [1.799, 1.821]
    assert read(file(table(prices, delimiter=";"))).values["x"] == [1799, 1810, 1821]


def test_two_digit_years_follow_excel_and_the_note_says_so(read, file):
    got = read(file(table(["15.06.55", "15.06.99", "15.06.29"])))
    assert got.values["x"] == [day(year, 6, 15) for year in (1955, 1999, 2029)]
    assert "1930 to 2029" in got.notes["two_digit_years"]
    assert "two_digit_years" not in read(file(table(["15.06.1955"]))).notes


def test_years_in_the_20s_and_30s_need_a_window_which_is_saved(file, tmp_path):
    cells = ["15.06.28", "15.06.29", "15.06.30", "15.06.31"]
    parts = [file(table(cells[:2]), "a.csv"), file(table(cells[2:]), "b.csv")]
    for data in (file(table(cells)), parts):
        assert {option.name for option in refusal(lw.fit, data).options} == {"century_start"}
    lw.fit(file(table(cells)), century_start=1900).save(tmp_path / "model.json")
    estimates = lw.load(tmp_path / "model.json").predict({"x": ["15.06.27", "1927-06-15"]})
    assert list(estimates["estimate"]) == pytest.approx([0, 0], abs=0.01)


def test_a_month_and_a_short_year_are_a_date(read, file):
    got = read(file(table(["Dec-20", "Jan-21", "Feb '21"])))
    assert got.values["x"] == [day(2020, 12, 1), day(2021, 1, 1), day(2021, 2, 1)]


def test_excels_numbers_in_a_column_called_a_date_are_dates(read, file):
    serials = file(table([45292, 45293.5], "Hire date"), "a.csv")
    written = file(table(["2024-01-03"], "Hire date"), "b.csv")
    days = [day(2024, 1, 1), day(2024, 1, 2) + 0.5, day(2024, 1, 3)]
    assert read([serials, written]).values["Hire date"] == days
    got = read([written, serials])
    assert (sorted(got.values["Hire date"]), "serial_dates" in got.notes) == (days, True)
    assert read(file(table([45292], "Sales to date"))).values["Sales to date"] == [45292]


@pytest.mark.parametrize("name", ["Hired", "Start date (UTC)", "created_at", "DateOfBirth"])
def test_one_odd_number_does_not_turn_excels_dates_into_amounts(read, file, name):
    assert read(file(table([45292, 45293], name))).values[name][0] == day(2024, 1, 1)
    assert refusal(read, file(table([45292, 0, 45293], name))).code == "text_in_dates"


def test_a_column_of_percentages_names_what_is_wrong_with_a_cell(file):
    assert "without the sign" in refusal(lw.fit, file(table(["1%", "2%", "０.０３"]))).message
    assert "infinit" in refusal(lw.fit, file(table(["1%", "2%", "inf"]))).message.lower()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["15%", "20%", "30%"], [15, 25, 40]),
        (["0.25%", "0.5%", "0.75%"], [0.25, 0.5, 0.6]),
        (["$1", "$2", "$4"], ["¥100", "¥300", "¥400"]),
    ],
)
def test_units_that_clash_are_refused_however_the_files_meet(file, one, other):
    paths = [file(table(one), "a.csv"), file(table(other), "b.csv")]
    for a, b in (paths, paths[::-1]):
        assert refusal(lw.fit, [a, b]).code == "mixed_units"
        assert refusal(lw.fit(a).update, b).code == "mixed_units"
        assert refusal(lw.merge, lw.fit(a), lw.fit(b)).code == "mixed_units"


def test_bare_amounts_do_not_hide_a_clash_of_currencies(file):
    bare, dollars, yen = (
        file(table([f"{sign}{n}" for n in (1, 2, 4)]), f"{at}.csv")
        for at, sign in enumerate(["", "$", "¥"])
    )
    assert refusal(lw.fit, [bare, dollars, yen]).code == "mixed_units"
    assert refusal(lw.fit(bare).update(dollars).update, yen).code == "mixed_units"
    assert refusal(lw.merge(lw.fit(bare), lw.fit(dollars)).update, yen).code == "mixed_units"


def test_12_is_refused_for_a_percentage(file):
    fit = lw.fit(file(table(["4%", "8%", "12%"])))
    for typed in ("12%", "0.12", 0.12, [0.12, 1.5, 1.0], ["12%", "150%"]):
        assert fit.predict({"x": typed})["estimate"][0] == pytest.approx(3)
    assert fit.predict(file("x\n0.12\n", "new.csv"))["estimate"][0] == pytest.approx(3)
    for typed in ("12", 12, [12.0, 15.0], pl.Series([12])):
        assert "12% or 0.12" in refusal(fit.predict, {"x": typed}).message


def test_na_is_a_level_with_a_note_that_counts_it(file):
    path = file(
        "x,y,site\n" + "".join(f"{n},{n * n},{('A', 'B', 'NA')[n % 3]}\n" for n in range(9))
    )
    for options in ({"formula": "y ~ x + site"}, {"formula": "y ~ x", "cluster": "site"}):
        (note,) = [note for note in lw.fit(path, **options).notes if note.code == "na_level"]
        assert ("(3 rows)" in note.message, note.options) == (True, [Option("missing", ("NA",))])
    assert lw.fit(path, "y ~ x + site", missing="NA").n == 6


def test_the_suggestion_for_a_long_cell_works_when_pasted(read, file):
    cell = "not known: ask Bo's \n manager, who said about $70k " * 4
    path = file(table([1, 2, cell]))
    (option,) = refusal(read, path).options
    _, pasted = shlex.split(as_flag(option))
    assert read(path, missing=pasted).values["x"] == [1, 2, None]


def test_with_text_last_the_target_is_the_last_column_of_numbers(file):
    fit = lw.fit(file("x,y,Row ID,g\n1,2,1,a\n2,5,2,b\n3,6,3,a\n4,9,4,b\n5,9,5,a\n"))
    assert fit.formula == "y ~ x + g"


@pytest.mark.parametrize("cell", ["", "#SPILL!"])
def test_an_empty_last_column_is_not_the_target(file, cell):
    assert lw.fit(file(f"x,y,notes\n1,2,\n2,5,{cell}\n3,6,\n")).formula == "y ~ x"


def test_a_last_column_of_lists_is_not_the_target():
    frame = pl.DataFrame({"x": [1, 2, 3], "y": [2, 5, 6], "raw": [b"a"] * 3, "tags": [[1]] * 3})
    assert lw.fit(frame).formula == "y ~ x"


def test_a_sheets_units_and_durations_are_kept_and_can_be_typed(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "pay.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Hours", "Rise", "Pay"])
        columns = {"[h]:mm": [1, 1.5, 2, 1], "0%": [0, 0, 0.1, 0.2], "£0": [240, 360, 490, 260]}
        for at, (code, cells) in enumerate(columns.items()):
            sheet.write_column(1, at, cells, book.add_format({"num_format": code}))
    fit = lw.fit(tmp_path / "pay.xlsx")
    assert fit.predict({"Hours": "40:00", "Rise": "5%"})["estimate"][0] == pytest.approx(405)
    hours, rise, pay = fit._result.design.columns
    assert (hours.show(5 / 3), rise.show(0.05), pay.show(405)) == ("40:00", "5%", "£405")


@pytest.mark.parametrize("labels", ["abcd", "1234"])
def test_a_group_with_no_complete_row_is_among_the_failures(file, labels):
    a, b, c, d = labels
    rows = [f"{g},{x},{x * x}\n" for g in (a, b) for x in (1, 2, 3)]
    path = file("g,x,y\n" + "".join(rows) + f"{c},,4\n{c},,5\n,1,1\n{d},,9\n")
    fits = lw.fit_by(path, "y ~ x", by="g", where="y < 9 or x > 0")
    assert (list(fits), list(fits.failures)) == ([a, b], [c])
    assert "It has 2 rows" in str(fits.failures[c])


def test_a_model_saved_in_format_1_keeps_its_two_digit_years():
    """It was fitted on 1 January 1970, 1980 and 1990, with y the days since 1970."""
    fit = lw.load(Path(__file__).parents[1] / "fixtures" / "dates-version-1.json")
    assert fit.predict({"x": "15.06.55"})["estimate"][0] == pytest.approx(day(2055, 6, 15))
