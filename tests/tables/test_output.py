import csv
import subprocess
import sys
from datetime import datetime, timedelta

import openpyxl
import polars as pl
import pytest

from leastwise.errors import LeastwiseError
from leastwise.tables import open_table, preview, sheets, write_table
from leastwise.tables.writing import copied_columns

CELLS = ["=1+1", "@SUM(A1)", "-2+3", "-1.5", "007", "12"]
FRAME = pl.DataFrame({"=h": CELLS, "y": [0.1, None, 2, 3, 4, -5]}, strict=False)


def test_csv_cells_cannot_be_formulas(tmp_path):
    assert write_table([FRAME[:2], FRAME[2:]], tmp_path / "o.csv", []) == 6
    rows = list(csv.reader((tmp_path / "o.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=h", "'=1+1", "'@SUM(A1)", "'-2+3", "-1.5", "007", "12"]
    assert [row[1] for row in rows[:3]] == ["y", "0.1", ""]


def test_excel_cells_are_text_unless_plainly_numbers(tmp_path):
    write_table([FRAME[:2], FRAME[2:]], tmp_path / "o.xlsx", [])
    cells = openpyxl.load_workbook(tmp_path / "o.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["=h", *CELLS[:3], -1.5, "007", 12]
    assert "f" not in {cell.data_type for cell in cells}


def test_parquet_keeps_every_cell(tmp_path):
    write_table([FRAME[:2], FRAME[2:]], tmp_path / "o.parquet", [])
    assert pl.read_parquet(tmp_path / "o.parquet").equals(FRAME)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("failure", [LeastwiseError, KeyboardInterrupt])
def test_a_failure_midway_comes_through_and_leaves_no_file(tmp_path, suffix, failure):
    def frames():
        yield FRAME
        raise failure("midway")

    with pytest.raises(failure, match=r"^midway$"):
        write_table(frames(), tmp_path / f"o.{suffix}", [])
    assert not list(tmp_path.iterdir())


def test_an_input_an_unknown_format_and_an_overfull_sheet_are_refused(file, monkeypatch):
    path = file("x\n1\n")
    monkeypatch.setattr(sheets, "EXCEL_ROWS", 6)
    for suffix, message in [(".csv", "is an input"), (".doc", "End its name"), (".xlsx", "5 rows")]:
        with pytest.raises(LeastwiseError, match=message):
            write_table([FRAME], path.with_suffix(suffix), [path])


def test_a_preview_describes_each_column_and_survives_a_bad_one(file):
    text = 'ID,Team,Years,Pay\n1,a,1,"$33,700"\n2,A,about 7,\n3,b,3,"$205,200"\nTotal,,,1\n'
    seen = preview(file(text), rows=2)
    ids, team, years, pay = seen.columns
    assert (seen.rows, seen.head["Pay"].to_list()) == (3, ["$33,700", ""])
    assert (ids.remark, team.range) == ("an id", "2 levels")
    assert '"about 7" on line 3' in years.remark
    assert (pay.kind, pay.missing, pay.range) == ("number", 1, "$33,700 to $205,200")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_name_is_never_taken_for_a_pattern(read, tmp_path, suffix):
    cells = {"*": ["a", "b"] * 200, "^x$": [1, None] * 200, "x": [2.5] * 400}
    write_table([pl.DataFrame(cells)], tmp_path / f"o.{suffix}", [])
    assert read(tmp_path / f"o.{suffix}").values == cells


def copy_to_excel(source, path, results=None, **extra):
    table = open_table(source)
    frames = (block.cells.with_columns(**extra) for block in table.blocks([], keep=table.names))
    known = {name: table.column(like) for name, like in (results or {}).items()}
    write_table(frames, path, table.inputs, copied_columns(table, known))
    sheet = openpyxl.load_workbook(path).active
    return sheet, {column[0].value: column[1:] for column in sheet.columns}


def test_a_workbook_has_real_dates_amounts_and_percentages(file, tmp_path):
    path = file(
        "ID;Hired;Pay;Rate;Bonus;Remote;Note\n"
        "007;13.08.2021;52.000 €;12,5;7,5%;TRUE;<r>a & b</r>\n"
        "8;01.02.1850;61.500 €;n/a;10%;false;12\n"
        "9;01.02.2020 06:00;about 70k;1.234,5;;;=1+1\n"
    )
    sheet, cells = copy_to_excel(path, tmp_path / "o.xlsx", {"estimate": "Pay"}, estimate=5000.25)
    assert {name: [cell.value for cell in column] for name, column in cells.items()} == {
        "ID": ["007", 8, 9],
        "Hired": [datetime(2021, 8, 13), "1850-02-01", datetime(2020, 2, 1, 6)],
        "Pay": [52000, 61500, "about 70k"],
        "Rate": [12.5, "n/a", 1234.5],
        "Bonus": [0.075, 0.1, None],
        "Remote": [True, False, None],
        "Note": ["<r>a & b</r>", "12", "=1+1"],
        "estimate": [5000.25] * 3,
    }
    formats = [cells[name][0].number_format for name in ("Hired", "Pay", "Bonus", "estimate")]
    assert formats == ["yyyy-mm-dd", '#,##0" €"', "0.0%", '#,##0" €"']
    assert (sheet.freeze_panes, cells["Note"][2].data_type) == ("A2", "s")


def test_typed_columns_keep_their_types_in_a_workbook(tmp_path):
    frame = pl.DataFrame(
        {"code": ["12"], "wait": [timedelta(hours=40)], "id": [10**17], "l": [[1]]}
    )
    _, cells = copy_to_excel(frame, tmp_path / "o.xlsx")
    expected = ["12", timedelta(hours=40), str(10**17), "[1]"]
    assert [column[0].value for column in cells.values()] == expected


def test_lists_and_bytes_are_copied_to_csv_as_text(tmp_path):
    write_table([pl.DataFrame({"l": [[1, 2], None], "b": [b"a", None]})], tmp_path / "o.csv", [])
    assert (tmp_path / "o.csv").read_text().splitlines() == ["l,b", "\"[1, 2]\",b'a'", ","]


def test_a_table_can_have_lines_above_it_and_formats_of_its_own(tmp_path):
    with sheets.new_workbook(tmp_path / "o.xlsx") as book:
        written = book.add_table("Gap", [FRAME], formats={"y": "0.00"}, above=["=Title", "Why"])
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx")["Gap"]
    assert (written.top, written.rows, sheet.freeze_panes) == (3, 6, "A5")
    assert (sheet["A1"].data_type, sheet["B4"].value, sheet["B5"].number_format) == (
        "s",
        "y",
        "0.00",
    )


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
def test_a_full_disk_gives_a_message_and_leaves_no_file(tmp_path):
    script = """if True:
        import resource, polars as pl, xlsxwriter
        from leastwise.errors import LeastwiseError
        from leastwise.tables import write_table
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
        for name, rows in ("o.xlsx", 1), ("o.xlsx", 5000), ("o.csv", 5000), ("o.parquet", 50000):
            try:
                write_table([pl.DataFrame({"x": range(rows)})], name, [])
            except LeastwiseError as error:
                print(error.problem.code)
    """
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (ran.stdout.split(), ran.stderr) == ([b"cannot_write"] * 4, b"")
    assert not list(tmp_path.iterdir())
