import csv

import openpyxl
import polars as pl
import pytest

from leastwise.errors import LeastwiseError
from leastwise.tables import preview, write_table, writing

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
    monkeypatch.setattr(writing, "EXCEL_ROWS", 6)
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
