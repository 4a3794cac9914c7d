"""What the sample cannot see: the far end of a long file, and the files after the first."""

import gzip

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import leastwise as lw
from leastwise.errors import LeastwiseError
from leastwise.tables import Column, Table, open_table, preview, write_table
from leastwise.tables.formats import delimited

ROWS = [("ab"[n % 2], 10 + n % 7, 1000 + n % 100) for n in range(14_000)]
# Each x from 10 to 16 comes 2,000 times, and each y from 1,000 to 1,099 comes 140 times.
SUM_X, SUM_Y = 13 * 14_000, 1049.5 * 14_000
LONG = "g,x,y\n" + "".join(f"{g},{x},{y}\n" for g, x, y in ROWS)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "ending",
    [
        f",{SUM_X},{SUM_Y}\n",
        f"All staff,13,{SUM_Y}",
        f'Company total,,"{SUM_Y:,}"\n',
        f"\n,{SUM_X},{SUM_Y}\n\nSource: payroll\n",
        "Average,13,1049.5\n",
    ],
)
def test_totals_far_below_the_sample_are_skipped(read, file, ending, pack):
    got = read(file(pack((LONG + ending).encode())), "x")
    assert got.values["x"] == [x for _, x, _ in ROWS]
    assert "1 row of totals" in got.notes["skipped"]


@pytest.mark.parametrize("by", [None, "g"])
def test_a_late_decimal_comma_holds_for_the_rows_above_and_in_the_saved_model(file, tmp_path, by):
    """y is twice x, whose first proof of a decimal comma is in the last row."""
    rows = "".join(f"{'ab'[n % 2]},1.{n % 900 + 100},{2 * (n % 900 + 1100)}\n" for n in range(9000))
    path = file(f'g,x,y\n{rows}a,"2,5",5\n')
    fit = lw.fit_by(path, "y ~ x", by=by)["a"] if by else lw.fit(path, "y ~ x", se="HC1")
    fit.save(tmp_path / "model.json")
    estimate = lw.load(tmp_path / "model.json").predict({"x": "1,250"})["estimate"][0]
    assert estimate == pytest.approx(2.5)
    assert preview(path).columns[1].range == "2.5 to 1999"


def test_a_huge_last_row_that_is_no_sum_is_data(read, file):
    assert read(file(LONG + "a,90000,5000000\n")).values["x"][-1] == 90_000


def test_an_ordinary_last_row_costs_no_second_pass(read, file, monkeypatch):
    monkeypatch.delattr(delimited, "find_totals")
    assert len(read(file(LONG)).lines) == len(ROWS)


def test_a_plain_total_at_the_foot_costs_no_second_pass(read, file, monkeypatch):
    monkeypatch.delattr(delimited, "find_totals")
    got = read(file(f"{LONG}Total,{SUM_X},{SUM_Y}\n\n"))
    assert (len(got.lines), "1 row of totals" in got.notes["skipped"]) == (len(ROWS), True)


@pytest.mark.parametrize("gap", ["\n", ",,\n", "\r\n\r\n"])
def test_empty_rows_are_left_to_polars(read, file, monkeypatch, gap):
    by_hand, from_rows = [], delimited._Wanted.from_rows
    monkeypatch.setattr(
        delimited._Wanted, "from_rows", lambda *both: by_hand.extend(both[1]) or from_rows(*both)
    )
    got = read(file(LONG.replace(",1050\n", ",1050\n" + gap)), "x")
    empty = 140 * gap.count("\n")
    assert (got.values["x"], got.lines[-1]) == ([x for _, x, _ in ROWS], 14_001 + empty)
    assert got.notes["skipped"] == f"Skipped {empty} empty rows."
    assert len(by_hand) < 7000  # The sample has about 6,500.


def test_totals_at_the_end_of_a_long_sheet_are_skipped(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "pay.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(["gxy", *ROWS[:2800], (None, 13 * 2800, None)]):
            sheet.write_row(at, 0, row)
    got = read(tmp_path / "pay.xlsx", "x")
    assert (len(got.lines), got.notes["skipped"]) == (2800, "Skipped 1 row of totals.")


def test_one_sum_of_many_rows_shows_a_total_even_above_a_footnote(read, file):
    text = "g,x,y\n" + "".join(f"a,{x},2\n" for x in range(1, 31)) + "All,465,2\nSource: us\n"
    assert read(file(text)).values["x"] == list(range(1, 31))


@pytest.mark.parametrize("nothing", ["", "x,g\n"])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_file_without_rows_among_several_adds_none(read, file, values, nothing, place):
    texts = ["x,g\n1,a\n", "x,g\n2,b\n"]
    texts.insert(place, nothing)
    paths = [file(text, f"part-{at}.csv") for at, text in enumerate(texts)]
    assert read(paths).values == {"x": [1, 2], "g": ["a", "b"]}
    table = open_table(paths)
    assert [x for part in table.parts([table.column("x")]) for x in values(part(), "x")] == [1, 2]


def test_a_part_that_lost_its_header_is_not_passed_over(read, file):
    with pytest.raises(LeastwiseError, match=r"b\.csv"):
        read([file("x,y\n1,2\n", "a.csv"), file("3,4\n", "b.csv")])


@pytest.mark.parametrize("gaps", [[None], np.array([np.nan]), pl.Series([None], dtype=pl.String)])
def test_a_column_empty_in_the_first_piece_takes_its_kind_from_the_next(read, gaps):
    assert read([{"g": gaps}, {"g": ["007", "008"]}]).values == {"g": [None, "007", "008"]}


def test_a_column_empty_in_the_first_file_takes_its_kind_from_the_next(read, file):
    paths = [file("x,g\n1,\n", "a.csv"), file("x,G\n2,Ops\n", "b.csv")]
    assert read(paths).values == {"x": [1, 2], "g": [None, "ops"]}


def test_what_spark_leaves_beside_the_data_is_passed_over(read, file, tmp_path):
    file("x\n1\n", "part-0.csv")
    for name in ("_SUCCESS", "_committed_12", ".part-0.csv.crc", "part-0.crc", ".hidden.csv"):
        file('{"added": []}', name)
    assert read(tmp_path).values == read(str(tmp_path / "*")).values == {"x": [1]}


def test_a_late_accent_in_windows_1252_names_the_remedy(read, file):
    path = file(("g,x,h\n" + ",1,a long enough remark\n" * 50_000 + ",2,é\n").encode("cp1252"))
    with pytest.raises(LeastwiseError, match='encoding="cp1252"'):
        read(path)
    assert read(path, encoding="cp1252").values["h"][-1] == "é"


@pytest.mark.parametrize(("levels", "reason"), [(16, None), (25, "too many levels"), (29, "an id")])
def test_text_is_an_id_only_if_nearly_every_cell_differs(levels, reason):
    assert open_table({"g": [f"t{n % levels}" for n in range(30)]}).unusable("g") == reason


@pytest.mark.parametrize("cells", [[True], ["true"], np.array([True]), pl.Series([True])])
def test_true_is_not_a_number(read, cells):
    with pytest.raises(LeastwiseError, match="true"):
        read({"x": cells}, like=Column("x"))


def test_a_copy_of_no_rows_keeps_its_header(tmp_path):
    table = open_table(pl.DataFrame(schema={"g": pl.String, "x": pl.Float64}))
    blocks = table.blocks([table.column("x")], keep=table.names)
    write_table((block.cells for block in blocks), tmp_path / "out.csv", [])
    assert (tmp_path / "out.csv").read_text() == "g,x\n"


@pytest.mark.parametrize("last", ["a,99,5\n", "c,10,1000\n"])
def test_groups_in_a_file_that_changes_between_passes_are_refused(file, monkeypatch, last):
    path, blocks = file(LONG + "a,10,1000\n"), Table.blocks

    def then_changed(*arguments, **options):
        yield from blocks(*arguments, **options)
        file(LONG + last)

    monkeypatch.setattr(Table, "blocks", then_changed)
    with pytest.raises(LeastwiseError, match="not the rows"):
        lw.fit_by(path, "y ~ x", by="g", se="HC3")


def test_both_decimal_marks_below_the_sample_are_refused(read, file):
    with pytest.raises(LeastwiseError) as caught:
        read(file(LONG.replace(",", ";") + "a;2,5;1\na;2.5;1\n"))
    assert caught.value.problem.code == "mixed_decimal_marks"
