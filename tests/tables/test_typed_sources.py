import pickle
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from leastwise.errors import LeastwiseError
from leastwise.tables import Column, open_table, source
from leastwise.tables import table as table_module
from leastwise.tables.formats import streams

DATA = {
    "x": [1.5, None, 3.0],
    "n": [1, 2, None],
    "g": ["Sales", "sales ", None],
    "code": ["007", "1", "1"],
    "flag": [True, None, False],
    "day": [date(1970, 1, 2), None, date(1970, 2, 1)],
    "at": [datetime(1970, 1, 1, 12), None, datetime(1970, 1, 3)],
    "span": [timedelta(hours=6), None, timedelta(days=2)],
    "exact": [Decimal("1.25"), None, Decimal("2.50")],
    "pay": ["$52,000", "?", "100"],
}
VALUES = DATA | {
    "flag": ["True", None, "False"],
    "day": [1, None, 31],
    "at": [0.5, None, 2],
    "span": [0.25, None, 2],
    "exact": [1.25, None, 2.5],
    "pay": [52000, None, 100],
}
FORMS = {
    "dict": dict,
    "rows": lambda data: pl.DataFrame(data).to_dicts(),
    "pandas": pd.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "series": lambda data: dict(pd.DataFrame(data).items()),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "pieces": lambda data: [pl.DataFrame(data)[:0], pl.DataFrame(data), pd.DataFrame()],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_frame_reads_the_same(read, form):
    assert read(FORMS[form](DATA)).values == VALUES
    table = open_table(FORMS[form](DATA))
    (block,) = table.blocks([], keep=table.names)
    assert block.cells["g"].to_list() == DATA["g"]
    assert block.cells["n"].to_list() == DATA["n"]


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_columnar_files_read_as_frames_do(read, tmp_path, write):
    getattr(pl.DataFrame(DATA), write)(tmp_path / "t[1]")
    assert read(tmp_path / "t[1]").values == VALUES


@pytest.mark.parametrize("group_cells", [10, 10**9])
def test_parquet_comes_in_blocks_and_in_parts(read, values, tmp_path, monkeypatch, group_cells):
    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    monkeypatch.setattr(streams, "_GROUP_CELLS", group_cells)
    monkeypatch.setattr(table_module, "PART_ROWS", 400)
    frame = pl.concat([pl.DataFrame(DATA)] * 300).with_columns(pl.col("g").cast(pl.Categorical))
    frame.write_parquet(tmp_path / "t.parquet")
    table = open_table(tmp_path / "t.parquet")
    assert read(table).values == {name: cells * 300 for name, cells in VALUES.items()}
    parts = pickle.loads(pickle.dumps(table.parts([table.column("x")])))
    blocks = [block for part in parts for block in part()]
    assert (len(parts), values(blocks, "x")) == (3, DATA["x"] * 300)
    assert blocks[-1].where(np.array([0])) == "row 801 of t.parquet"


def test_numeric_categories_are_levels_and_zones_are_utc(read):
    noon = pd.to_datetime(["1970-01-01 13:00"] * 2).tz_localize("Etc/GMT-1")
    got = read(pd.DataFrame({0: pd.Categorical([1, 2]), "at": noon}))
    assert got.values == {"0": ["1", "2"], "at": [0.5, 0.5]}


def test_digits_with_a_late_marker_are_numbers_not_thousands_of_levels(read):
    assert read(pl.DataFrame({"x": [*map(str, range(3000)), "?"]})).values["x"][-2:] == [2999, None]


def test_numbers_in_memory_are_not_copied(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    x = np.arange(1000, dtype=np.float32)
    for frame in ({"x": x}, pd.DataFrame({"x": x}, copy=False), pl.DataFrame({"x": x})):
        table = open_table(frame)
        (block,) = table.blocks([table.column("x")], whole=True)
        assert table.column("x").float32
        assert np.shares_memory(block.numbers["x"], x)
        assert [block.start for block in table.blocks([table.column("x")])] == [0, 256, 512, 768]


def test_an_iterator_is_read_once_and_says_so(read):
    table = open_table(iter([{"x": [1, 2]}, pd.DataFrame({"x": [3]})]))
    assert (table.rereadable, table.rows_estimate) == (False, None)
    got = read(table)
    assert (got.values, got.lines) == ({"x": [1, 2, 3]}, [0, 1, 2])
    with pytest.raises(LeastwiseError, match="only once"):
        read(table)


def test_a_frame_reader_travels_without_rows(values):
    table = open_table(pd.DataFrame({"g": ["a"] * 10_000}))
    sent = pickle.dumps(table.frame_reader([table.column("g")]))
    assert len(sent) < 1000
    assert values(pickle.loads(sent)(pd.DataFrame({"g": ["1", None]})), "g") == ["1", None]
    assert list(pickle.loads(sent)(pd.DataFrame({"g": []}))) == []


def test_a_result_takes_the_index_of_pandas_input():
    result = pl.DataFrame({"estimate": [1.0, None], "far": [True, None]})
    back = open_table(pd.DataFrame({"x": [1, 2]}, index=["p", "q"])).like_input(result)
    assert back.index.tolist() == ["p", "q"]
    assert back.isna().to_numpy().tolist() == [[False, False], [True, True]]
    assert open_table({"x": [1, 2]}).like_input(result) is result


@pytest.mark.parametrize("rows", [3, 300_000])
def test_a_pandas_result_can_be_written_to(rows):
    table = open_table(pd.DataFrame({"x": np.zeros(rows)}))
    back = table.like_input(pl.DataFrame({"estimate": np.zeros(rows)}))
    back.loc[0, "estimate"] = 1
    assert back["estimate"].sum() == 1


@pytest.mark.parametrize(
    "data",
    [None, 3, {}, [], np.ones((2, 2)), [[1, 2]], {"x": [1], "y": [1, 2]}, {"x": np.ones((2, 2))}],
)
def test_what_is_not_a_table_is_refused(read, data):
    with pytest.raises(LeastwiseError):
        read(data)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Years", range(1, 31), None),
        ("x", range(30), None),
        ("Paid", range(50_000, 80_000, 1000), None),
        ("Index", range(100, 190, 3), None),
        ("Team", ["a", "b", "c"] * 10, None),
        ("Employee ID", range(10_001, 10_031), "an id"),
        ("Unnamed: 0", range(30), "a row number"),
        ("Badge", [f"E{n}" for n in range(30)], "an id"),
        ("Comment", [f"said {n} things" for n in range(30)], "free text"),
        ("Bonus", [1.0] + [None] * 29, "mostly empty"),
        ("Late", [None] * 2000 + [1.5] * 3000, None),
    ],
)
def test_only_what_is_no_measurement_is_unusable(name, cells, reason):
    assert open_table({name: list(cells)}).unusable(name) == reason


def test_a_small_table_loads_no_frame_library(file):
    script = (
        "import sys; from leastwise.tables import open_table\n"
        "for data in ({'x': [1, 2], 'g': ['a', 'b']}, sys.argv[1]):\n"
        "    table = open_table(data); list(table.blocks([table.column(n) for n in table.names]))\n"
        "assert not {'polars', 'pandas', 'pyarrow', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, file("x,g\n1,a\n2,b\n")], check=True)


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    rows = [
        ["x", "Pay", "Region", "Hired", "Remote"],
        [1.234567890123e-7, 1.25, "NA", datetime(1970, 1, 2), True],
        ["#DIV/0!", "1.250,5", "None", "1970-01-03", False],
        [3, "2.000", "EU", None, None],
    ]
    for line, row in enumerate(rows, 3):
        for place, cell in enumerate(row, 2):
            sheet.cell(line, place, cell)
    book.save(tmp_path / "pay.xlsx")
    return tmp_path / "pay.xlsx"


def test_a_sheet_is_read_cell_by_cell_with_every_digit(read, workbook):
    got = read(workbook)
    assert got.values == {
        "x": [1.234567890123e-7, None, 3],
        "Pay": [1.25, 1250.5, 2000],
        "Region": ["na", "none", "eu"],
        "Hired": [1, 2, None],
        "Remote": ["True", "False", None],
    }
    assert got.lines == [4, 5, 6]
    assert "sheet 2 of 2" in got.notes["sheet"]


def test_a_sheet_is_chosen_by_name_or_number(read, workbook):
    assert read(workbook, sheet="data").values == read(workbook, sheet="2").values
    with pytest.raises(LeastwiseError, match='sheet="Sheet" or sheet="Data"'):
        read(workbook, sheet="Pay")
    assert read(workbook, "x", like=Column("x", "text")).values["x"][-1] == "3"
