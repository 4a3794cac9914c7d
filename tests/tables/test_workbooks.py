"""What a sheet says by its formats and layout, beyond its values."""

import re
import zipfile
from datetime import date, time, timedelta
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import leastwise as lw
from leastwise.errors import LeastwiseError, Option
from leastwise.tables import open_table, preview
from leastwise.tables.formats.markup import unit_of

SAVED = Path(__file__).parents[1] / "fixtures" / "sheets"
LINE = [["x", "y"], *([x, 1 + 2 * x] for x in range(6))]


def save(path, rows, *, hide=(), merge=(), formats=None):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in rows:
        sheet.append(row)
    for line in hide:
        sheet.row_dimensions[line].hidden = True
    for cells in merge:
        sheet.merge_cells(cells)
    for cells, code in (formats or {}).items():
        for row in sheet[cells]:
            row[0].number_format = code
    book.save(path)
    return path


@pytest.fixture
def sheet(tmp_path):
    return lambda rows, name="t.xlsx", **how: save(tmp_path / name, rows, **how)


def rewrite(path, change):
    """Another writer's spelling of the same sheet."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = change(parts["xl/worksheets/sheet1.xml"].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def prefixed(xml):
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


def unnumbered(xml):
    return re.sub(r' r="[A-Z]*\d+"', "", xml)


@pytest.mark.parametrize("spelling", [str, prefixed, unnumbered])
@pytest.mark.parametrize("rows", [6, 400])
def test_hidden_rows_are_a_choice(read, sheet, rows, spelling):
    cells = [["x", "y"], *([x, x % 7] for x in range(rows))]
    path = rewrite(sheet(cells, hide=[rows - 1, rows]), spelling)
    with pytest.raises(LeastwiseError, match=f"2 hidden rows .* row {rows - 1}") as caught:
        read(path)
    assert caught.value.problem.options == [Option("hidden", "include"), Option("hidden", "skip")]
    assert read(path, hidden="include").values["x"] == list(range(rows))
    skipped = read(path, hidden="skip")
    assert skipped.values["x"] == [*range(rows - 3), rows - 1]
    assert "2 hidden rows" in skipped.notes["skipped"]


def test_hidden_titles_and_empty_rows_need_no_choice(read, sheet):
    assert read(sheet([["Draft"], *LINE[:3], [], *LINE[3:]], hide=[1, 5, 40])).lines[-1] == 9


def test_a_label_merged_downwards_is_in_each_of_its_rows(read, sheet):
    rows = [["g", "year", "y"], ["a", 2020, 1], [None, None, 2], [None, 2021, 4], ["b", None, 8]]
    got = read(sheet(rows, merge=["A2:A4", "B2:B3"]))
    assert got.values == {"g": [*"aaab"], "year": [2020, 2020, 2021, None], "y": [1, 2, 4, 8]}


def test_a_record_that_is_two_rows_tall_counts_once(read, sheet):
    got = read(sheet([["x", "y"], [1, 2], [], [5, 3]], merge=["A2:A3", "B2:B3"]))
    assert got.values == {"x": [1, 5], "y": [2, 3]}


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        ([2025, None, 2026], ["Base", "Bonus"] * 2, "2025 Base,2025 Bonus,2026 Base,2026 Bonus"),
        (["Pay", None, "Job"], ["Base", "Bonus", "Grade", "Years"], "Base,Bonus,Grade,Years"),
    ],
)
def test_a_header_of_two_rows(sheet, upper, lower, names):
    data = ([f"team {n % 2}", n, n * n, 7 - n, n % 3] for n in range(1, 7))
    rows = [["Pay review"], ["Team", *upper], [None, *lower], *data]
    table = open_table(sheet(rows, merge=["A1:E1", "A2:A3", "B2:C2", "D2:E2"]))
    assert (table.names, table.rows_estimate) == (("Team", *names.split(",")), 6)


def test_durations_and_times_of_day_are_days(read, sheet):
    rows = [["worked", "start"], [1.75, time(6)], [timedelta(hours=6), 1.5], [None, 0.75]]
    got = read(sheet(rows, formats={"A2:A4": "[h]:mm", "B2:B4": "h:mm"}))
    assert got.values == {"worked": [1.75, 0.25, None], "start": [0.25, 1.5, 0.75]}
    assert {column.kind for column in got.columns.values()} == {"number"}


def with_formulas(path, results):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["x", "y", "z"], *([x, x % 5, x % 3] for x in range(200))]):
            sheet.write_row(row, 0, cells)
        for row in (199, 200):
            sheet.write_formula(row, 1, f"=A{row + 1}*0", None, results[row - 199])
    return path


@pytest.mark.parametrize("spelling", [str, prefixed])
@pytest.mark.parametrize("results", [(0, 0), ("", 4)])
def test_a_formula_without_a_result_is_refused_once_used(read, tmp_path, results, spelling):
    path = rewrite(with_formulas(tmp_path / "t.xlsx", results), spelling)
    with pytest.raises(
        LeastwiseError, match="y has a formula that was never calculated, in row 200"
    ):
        read(path)
    assert lw.fit(path, "z ~ x").n == 200
    assert "never calculated" in preview(path).columns[1].remark


def test_a_calculated_zero_is_a_zero(read, tmp_path):
    assert read(with_formulas(tmp_path / "t.xlsx", (0, 4))).values["y"][-2:] == [0, 4]


def test_a_column_of_uncalculated_formulas_is_not_passed_over_as_empty(sheet):
    rows = [["x", "twice", "y"], *([x, f"=A{x + 2}*2", y] for x, y in LINE[1:])]
    with pytest.raises(LeastwiseError, match="twice has a formula that was never calculated"):
        lw.fit(sheet(rows))


def test_an_error_value_is_missing_and_never_damage(read, sheet):
    path = sheet([["x", "y"], [1, "#REF!"], [2, 5]])
    got = read(rewrite(path, lambda xml: xml.replace("#REF!", "#SPILL!")))
    assert got.values == {"x": [1, 2], "y": [None, 5]}


@pytest.mark.parametrize(
    ("code", "unit"),
    [
        ('"£"#,##0.00', ("£", False)),
        ("\\$#,##0_);[Red](\\$#,##0)", ("$", False)),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', ("$", False)),
        ("#,##0.00\\ [$€-407]", ("€", True)),
        ('_-* #,##0\\ "kr"_-', ("kr", True)),
        ("[$CHF-807]\\ #,##0", ("CHF", False)),
        ("0.0%", ("%", True)),
        ('0.0"%"', None),
        ("_-* #,##0\\ _€_-", None),
        ("[$-409]#,##0", None),
        ('"EMP"0000', None),
        ("General", None),
        ("0.00E+00", None),
    ],
)
def test_the_unit_of_a_number_format(code, unit):
    assert unit_of(code) == unit


def test_two_currencies_in_a_column_are_refused_wherever_the_second_is(read, sheet):
    rows = [["x", "pay"], *([x, x % 9] for x in range(300))]
    path = sheet(rows, formats={"B2:B299": '"£"0', "B300:B301": '"$"0'})
    with pytest.raises(LeastwiseError, match=r"pay mixes units.*\$ and £"):
        read(path)
    assert len(read(path, "x").lines) == 300


def test_a_format_above_the_table_says_nothing_of_its_columns(read, sheet):
    path = sheet([["Rate", 1.27], [], *LINE], formats={"B1:B2": '"$"0.00', "B4:B9": '"£"0'})
    assert read(path).columns["y"].unit == "£"


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_every_format_of_workbook_reads_alike(read, suffix):
    with pytest.raises(LeastwiseError, match="1 hidden row of data, row 5"):
        read(SAVED / f"staff.{suffix}")
    got = read(SAVED / f"staff.{suffix}", hidden="skip")
    assert got.values == {
        "Team": ["sales", "sales", "legal"],
        "Hired": [(date(2020, month, 1) - date(1970, 1, 1)).days for month in (1, 2, 3)],
        "Hours": [1.5, 0.25, 1.75],
        "Bonus": [0.05, 0.125, 0],
        "Pay": [30_000, 41_000.5, 52_000],
        "Twice": [60_000, 82_001, 104_000],
    }
    assert [got.columns[name].unit for name in ("Bonus", "Pay", "Twice")] == ["%", "£", "€"]
    assert (got.columns["Twice"].unit_after, got.columns["Hours"].duration) == (True, True)


def test_an_xls_file_with_a_zipped_theme_inside_is_still_xls(read, file, sheet):
    path = file((SAVED / "staff.xls").read_bytes() + sheet(LINE).read_bytes()[-512:], "t.xls")
    assert read(path, hidden="include").lines == [2, 3, 4, 5]


def test_a_stray_cell_in_the_far_corner_is_refused_at_once(read, sheet):
    path = rewrite(sheet([*LINE, ["oops"]]), lambda xml: xml.replace('"A8"', '"XFD1048576"'))
    with pytest.raises(LeastwiseError, match="stray cells"):
        read(path)


def test_each_sheet_is_offered_as_a_choice(read, tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Data")
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(LeastwiseError, match='no sheet "Pay"') as caught:
        read(tmp_path / "t.xlsx", sheet="Pay")
    assert caught.value.problem.options == [Option("sheet", "Sheet"), Option("sheet", "Data")]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(5, 500), st.floats(0, 1), st.sampled_from([[], ["x", "y"], [None, "  "]]))
def test_neither_length_nor_the_place_of_an_odd_row_matters(tmp_path_factory, rows, share, odd):
    data = [[x, x % 7 + 0.5] for x in range(rows)]
    at = 1 + int(share * (rows - 1))
    cells = [["x", "y"], *data[:at], odd, *data[at:], [], ["Source: payroll"]]
    table = open_table(save(tmp_path_factory.mktemp("odd") / "t.xlsx", cells))
    (block,) = table.blocks([table.column("x")])
    assert block.numbers["x"].tolist() == list(range(rows))
