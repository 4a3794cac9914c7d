"""Parquet and Arrow files, Arrow streams, and categories through every door."""

import subprocess
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leastwise as lw
from leastwise.errors import LeastwiseError
from leastwise.tables import open_table, preview, source
from leastwise.tables.formats import streams

X, Y = [0, 1, 2, 3, 4, 5], [1, 3, 5, 7, 9, 11]
LINE = pytest.approx({"Intercept": 1, "x": 2})


def through(door, table, folder):
    """An Arrow table as it arrives by one of `DOORS`."""
    path = folder / "t"
    if door == "parquet":
        pq.write_table(table, path)
    elif door in ("feather", "stream file"):
        begin = pa.ipc.new_file if door == "feather" else pa.ipc.new_stream
        with begin(path, table.schema) as writer:
            writer.write_table(table)
    else:
        return {
            "table": lambda: table,
            "reader": lambda: table.to_reader(2),
            "arrays": lambda: dict(zip(table.column_names, table.columns, strict=True)),
            "pandas": table.to_pandas,
            "pandas arrow": lambda: table.to_pandas(types_mapper=pd.ArrowDtype),
        }[door]()
    return path


DOORS = ["parquet", "feather", "stream file", "table", "reader", "arrays", "pandas", "pandas arrow"]


@pytest.mark.parametrize("group_cells", [1, 10**9])
def test_sparks_timestamps_keep_their_century(read, tmp_path, monkeypatch, group_cells):
    monkeypatch.setattr(streams, "_GROUP_CELLS", group_cells)
    days = [date(1500, 1, 1), date(2020, 5, 6), date(9999, 12, 31)]
    when = pa.array([datetime(d.year, d.month, d.day) for d in days], pa.timestamp("us"))
    settings = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"when": when}), tmp_path / "t", **settings)
    assert read(tmp_path / "t").values["when"] == [(d - date(1970, 1, 1)).days for d in days]


def test_true_nanoseconds_are_copied_whole(tmp_path):
    pq.write_table(pa.table({"when": pa.array([1], pa.timestamp("ns"))}), tmp_path / "t")
    (block,) = open_table(tmp_path / "t").blocks([], keep=["when"])
    assert block.cells["when"].to_physical().to_list() == [1]


@pytest.mark.parametrize("door", DOORS)
def test_a_half_hour_zone_and_a_wide_decimal_can_be_used(read, tmp_path, door, capfd):
    india = timezone(timedelta(hours=5, minutes=30))
    at = pa.array([datetime(1970, 1, 2, 17, 30, tzinfo=india)], pa.timestamp("us", "+05:30"))
    table = pa.table({"at": at, "sum": pa.array([Decimal("1.10")], pa.decimal256(50, 2))})
    assert read(through(door, table, tmp_path)).values == {"at": [1.5], "sum": [1.1]}
    assert not capfd.readouterr().err


ODD = {
    "list": pa.array([[n] for n in X]),
    "bytes": pa.array([bytes([200 + n]) for n in X]),
    "record": pa.array([{"a": n} for n in X]),
    "zoned list": pa.array([[n] for n in X], pa.list_(pa.timestamp("ms", "+05:30"))),
    "uuid": pa.array([bytes([n] * 16) for n in X], pa.uuid()),
}


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("odd", [["list", "bytes", "record", "uuid"], ["zoned list"]])
def test_a_column_that_is_not_used_never_stops_a_fit(tmp_path, door, odd):
    table = pa.table({"x": X, **{name: ODD[name] for name in odd}, "y": Y})
    assert lw.fit(through(door, table, tmp_path), "y ~ x").coefficients == LINE
    assert lw.fit(through(door, table, tmp_path), target="y").coefficients == LINE
    assert preview(through(door, table, tmp_path)).rows == 6


def test_a_column_of_lists_is_refused_by_name_once_used(tmp_path):
    path = through("parquet", pa.table({"x": ODD["list"], "y": Y}), tmp_path)
    with pytest.raises(LeastwiseError, match='"x" holds lists, not real numbers'):
        lw.fit(path, "y ~ x")


@pytest.mark.parametrize("door", DOORS)
def test_a_category_of_integers_is_a_category(read, tmp_path, door):
    table = pa.table({"g": pa.array([10, 2, 10, None]).dictionary_encode()})
    assert read(through(door, table, tmp_path)).values == {"g": ["10", "2", "10", None]}


@pytest.mark.parametrize("door", DOORS)
def test_a_declared_order_is_known(tmp_path, door):
    dose = pd.Categorical(["high", "low", "mid"], ["low", "mid", "high"], ordered=True)
    table = pa.table(pd.DataFrame({"dose": dose, "plain": pd.Categorical(["b", "B", "a"])}))
    opened = open_table(through(door, table, tmp_path))
    assert opened.level_order("dose") == ("low", "mid", "high")
    assert opened.level_order("plain") == ()


def test_of_polars_categories_only_an_enum_has_an_order(tmp_path):
    kinds = {"enum": pl.Enum(["z", "a"]), "met": pl.Categorical(pl.Categories("own"))}
    frame = pl.DataFrame({"enum": ["a", "z"], "met": ["z", "a"]}, kinds)
    frame.write_parquet(tmp_path / "t")
    for table in map(open_table, (frame, frame.lazy(), tmp_path / "t")):
        assert (table.level_order("enum"), table.level_order("met")) == (("z", "a"), ())
        assert table.column("met").kind == "text"


@pytest.mark.parametrize(("rows", "groups"), [(1, 1), (63, 7), (64, 16), (20_000, 200)])
def test_row_groups_are_counted(tmp_path, rows, groups):
    pq.write_table(pa.table({"x": np.arange(rows)}), tmp_path / "t", row_group_size=rows // groups)
    assert streams.row_groups(tmp_path / "t", rows) == groups


@pytest.mark.parametrize("door", ["parquet", "feather", "stream file"])
def test_a_file_cut_short_is_called_so(read, tmp_path, door):
    path = through(door, pa.table({"x": np.arange(5000.0)}), tmp_path)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(LeastwiseError, match="damaged or cut short"):
        read(path)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 6000), st.integers(50, 3000), st.sampled_from([1, 10**6]))
def test_neither_batches_nor_blocks_change_the_rows(rows, batch, cells):
    table = pa.table({"x": np.arange(rows), "g": [f"g{n % 7}" for n in range(rows)]})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_CELLS", cells)
        opened = open_table(table.to_reader(batch))
        blocks = list(opened.blocks([opened.column("x"), opened.column("g")]))
    for block in blocks:
        x, g = block.numbers["x"], block.levels["g"]
        assert x.tolist() == block.lines(range(block.height)).tolist()
        assert [g.keys[code] for code in g.codes] == [f"g{n % 7}" for n in x]
    assert sum(block.height for block in blocks) == rows


QUERY = """select i::double as x, (['a', 'b'])[1 + i % 2] as g, interval 3 day as wait,
    (1 + 2 * i + 5 * (i % 2))::decimal(18, 2) as y from range({}) t(i)"""
PLANE = pytest.approx({"Intercept": 1, "x": 2, "g[b]": 5})


def test_a_duckdb_relation_is_run_again_for_each_pass():
    relation = duckdb.connect().sql(QUERY.format(5000))
    fit = lw.fit(relation, target="y", se="HC1")
    assert (fit.n, fit.coefficients) == (5000, PLANE)
    assert fit.predict(relation)["estimate"][-1] == pytest.approx(1 + 2 * 4999 + 5)


@pytest.mark.filterwarnings("ignore:Arrow output on a DB-API result")
def test_a_cursor_is_read_once_and_a_second_pass_is_refused_before_any_row_is_taken():
    cursor = duckdb.connect().execute(QUERY.format(5000))
    with pytest.raises(LeastwiseError, match="only once"):
        lw.fit(cursor, "y ~ x + g", se="HC1")
    fit = lw.fit(cursor, "y ~ x + g")
    assert (fit.n, fit.coefficients) == (5000, PLANE)


def test_a_query_that_fails_says_so():
    relation = duckdb.connect().sql("select 1 as x, error('no such luck')::int as y")
    with pytest.raises(LeastwiseError, match=r"The query failed: .*no such luck"):
        lw.fit(relation, "y ~ x")


def test_a_stream_is_not_held(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_CELLS", 10_000)
    before, held = pa.total_allocated_bytes(), []

    def batches():
        for _ in range(200):
            held.append(pa.total_allocated_bytes() - before)
            yield pa.record_batch({"x": pa.array(range(1000)), "y": pa.array(range(0, 2000, 2))})

    schema = pa.schema({"x": pa.int64(), "y": pa.int64()})
    fit = lw.fit(pa.RecordBatchReader.from_batches(schema, batches()), "y ~ x")
    assert (fit.n, fit.coefficients["x"]) == (200_000, pytest.approx(2))
    assert max(held) < 200 * 16_000 / 4


def test_postgresqls_exact_numbers_are_numbers_though_sent_as_text(read):
    field = pa.field("pay", pa.string(), metadata={"ADBC:postgresql:typname": "numeric"})
    table = pa.table([["52000", "52000", None, "61000"]], schema=pa.schema([field]))
    assert read(table.to_reader()).values == {"pay": [52000, 52000, None, 61000]}


def test_parquet_needs_no_pyarrow(tmp_path):
    pl.DataFrame({"x": X, "y": Y}).write_parquet(tmp_path / "t")
    script = (
        "import sys, leastwise; leastwise.fit(sys.argv[1])\nassert 'pyarrow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "t"], check=True)
