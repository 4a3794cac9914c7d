import contextlib
import gzip
import io
import json
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leastwise.errors import LeastwiseError
from leastwise.tables import open_table

CLEAN = "Équipe,Years,Pay\nCafé,1.5,10\nBar,2,20\nCafé,4,45\n"
VALUES = {"Équipe": ["café", "bar", "café"], "Years": [1.5, 2, 4], "Pay": [10, 20, 45]}


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(each) for each in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(CLEAN.replace(",", each) for each in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", each) for each in ("\r\n", "\r", "\n\n", ",,\n")),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.rstrip(),
        CLEAN.replace(",", ";").replace(".", ","),
        "# made on 3 May, 2020, by hand\n" + CLEAN,
        CLEAN.replace("Pay\n", "Pay\n,-,-\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Pay review,,\nMade,2024-01-31,\n,,\n" + CLEAN,
        CLEAN.replace("Pay\n", "Pay\n,(years),$\n"),
        CLEAN + "Total,7.5,75\n\nSource: payroll\n",
        CLEAN + "Average,2.5,25\n",
        CLEAN.replace("Pay\n", "Pay\nTotal,7.5,75\n"),
        CLEAN.replace("20\n", "20\nSubtotal,3.5,30\nÉquipe,Years,Pay\n"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
    ],
)
def test_however_a_table_is_saved_it_reads_the_same(read, file, content):
    assert read(file(content)).values == VALUES


def test_what_was_skipped_is_noted_and_lines_are_the_files_own(read, file):
    got = read(file('Secret\n\ng,x\n"a\nb",1\n\nc,2\nTotal,3\n'))
    assert got.lines == [4, 7]
    assert got.notes == {
        "skipped": "Skipped 2 lines above the header, 1 row of totals and 1 empty row."
    }


def test_a_company_named_total_and_a_grade_named_average_are_data(read, file):
    got = read(file("Firm,Sales\nBP,5\nEni,6\nTotal,7\nShell,9\n"))
    assert got.values["Sales"] == [5, 6, 7, 9]
    assert "total_kept" in got.notes
    assert read(file("Grade,y\nGood,5\nPoor,1\nAverage,4\n")).values["y"] == [5, 1, 4]


def test_a_total_without_a_label_is_known_by_its_sums(read, file):
    got = read(file("g,x\n" + "".join(f"a,{x}\n" for x in range(1, 8)) + ",28\n"))
    assert got.values["x"] == [1, 2, 3, 4, 5, 6, 7]


def test_an_empty_line_in_a_single_column_keeps_its_place(read, file):
    assert read(file("x\n1\n\n3\n\n")).values == {"x": [1, None, 3]}


def test_years_may_be_names_but_other_numbers_need_saying_so(read, file):
    assert read(file("1980,2000\n50.5,60\n70,80\n")).values["2000"] == [60, 80]
    path = file("1.1,39343\n1.3,46205\n1.5,37731\n")
    with pytest.raises(LeastwiseError, match=r"(?s)no header.*header_line=1"):
        read(path)
    assert read(path, header_line=1).values["1.1"] == [1.3, 1.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff\n \n", "is empty"),
        ("x,y\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (b"PAR1 and no more", "cut short"),
        (b"PK\x03\x04 and no more", "cut short"),
        (CLEAN + "Bar,1,52,000\n", "Line 5 of pay.csv has 4 cells"),
        (CLEAN + "Bar,1", "(?s)Line 5 .*cut short"),
        (CLEAN + 'Bar,1,"52', "Line 5 .*never closed"),
        ('{"x": 1, "y": 2}\n{"x": 2, "y": 3}\n', "not a table"),
        ("x,y\n1,2\n2,3\n3,3\n\nu,v\n4,4\n5,5\n6,6\n7,7\n", "another starts at line 6"),
        ("x,y\n1,2\n2,3\nabout 7,\n", '"about 7" on line 4'),
        ("x,y,x\n1,2,3\n", '2 columns named "x"'),
    ],
)
def test_a_broken_file_gets_one_clear_message(read, file, content, message):
    with pytest.raises(LeastwiseError, match=message):
        read(file(content))


def test_semicolons_part_the_cells_where_commas_would_do_as_well(read, file):
    got = read(file("Size, m;Price, EUR\n1,5;2,5\n3,5;4,5\n"))
    assert got.values == {"Size, m": [1.5, 3.5], "Price, EUR": [2.5, 4.5]}


def test_an_absent_file_or_column_names_the_nearest(file):
    path = file(CLEAN)
    with pytest.raises(LeastwiseError, match=r"nearest there is pay\.csv"):
        open_table(path.with_name("pya.csv"))
    assert open_table(path).resolve(" years") == "Years"
    with pytest.raises(LeastwiseError, match='nearest is "Years"'):
        open_table(path).resolve("Yaers")


def test_a_name_with_brackets_is_that_very_file(read, file):
    file("x\n1\n", "pay1.csv")
    assert read(file("x\n2\n", "pay[1].csv")).values == {"x": [2]}


def test_files_are_matched_by_name_each_with_its_own_conventions(read, file, values, tmp_path):
    paths = [file("x,g\n1.5,a\n", "p2.csv"), file("G;X\nB;2,5\n", "p10.csv")]
    for data in (paths, tmp_path, str(tmp_path / "*.csv")):
        assert read(data).values == {"x": [1.5, 2.5], "g": ["a", "b"]}
    table = open_table(paths)
    parts = pickle.loads(pickle.dumps(table.parts([table.column("x")])))
    assert [values(part(), "x") for part in parts] == [[1.5], [2.5]]


def test_standard_input_can_be_read_twice(monkeypatch, read):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    table = open_table("-")
    assert read(table).values == read(table).values == VALUES


def test_kept_cells_are_as_typed(file):
    table = open_table(file('id,x\n007,"$1,200"\n008,\n'))
    (block,) = table.blocks([table.column("x")], keep=table.names)
    assert block.cells.rows() == [("007", "$1,200"), ("008", None)]


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_late_fraction_or_marker_is_not_rounded_or_refused(read, file, delimiter):
    text = "x,y\n" + "1,2\n" * 100_000 + "2.5,n/a\n"
    got = read(file(text.replace(",", delimiter)))
    assert (got.values["x"][-1], got.values["y"][-1], got.lines[-1]) == (2.5, None, 100_002)


@pytest.mark.parametrize("late", ["1,2,3,4,5\n", "1,2,3,4,5\n1,2,3\n", "1,two,3,4\n"])
def test_a_late_fault_is_found_though_few_columns_are_parsed(read, file, in_runs_of, late):
    in_runs_of(300)
    with pytest.raises(LeastwiseError, match=r"ine 102 of pay\.csv"):
        read(file("a,b,c,d\n" + "1,2,3,4\n" * 100 + late + "1,2,3,4\n" * 100), "b")


@settings(max_examples=150)
@given(st.text('ab1.,;"\n\n\r\t -', max_size=40).map(str.encode) | st.binary(max_size=30))
def test_any_bytes_give_a_table_or_our_error(read, file, content):
    with contextlib.suppress(LeastwiseError):
        read(file(content))


def test_public_files_give_their_published_fits(read, shared):
    for case in json.loads((shared / "real" / "expected.json").read_text()):
        missing = ("-200",) if case["file"].startswith("AirQuality") else ()
        names = [case["target"], *case["predictors"]]
        got = read(shared / "real" / case["file"], *names, missing=missing)
        rows = [row for row in zip(*got.values.values(), strict=True) if None not in row]
        assert (len(got.lines), len(rows)) == (case["rows"], case["n"]), case["file"]
        y, *columns = map(np.array, zip(*rows, strict=True))
        coded = [
            c[:, None] == np.unique(c) if c.dtype.kind == "U" else c - c.mean() for c in columns
        ]
        design = np.column_stack([np.ones(len(y)), *coded])
        residuals = y - design @ np.linalg.lstsq(design, y)[0]
        assert np.sqrt(np.mean(residuals**2)) == pytest.approx(case["rmse"], rel=1e-9)


def test_the_pay_review_reads_the_same_from_csv_and_excel(read, shared):
    text, sheet = (read(shared / "pay" / f"pay_review.{each}") for each in ("csv", "xlsx"))
    assert (text.values, text.lines) == (sheet.values, list(range(4, 244)))
    assert sheet.lines == text.lines
    assert sum(filter(None, text.values["Base Salary"])) == 20_066_400
