"""Partitioned and versioned folders, and outputs that would join their own input."""

import pickle
from datetime import date

import polars as pl
import pytest

import leastwise as lw
from leastwise.errors import LeastwiseError
from leastwise.tables import open_table, write_table

FRAME = pl.DataFrame({"x": [1.0, 2.0], "y": [3.0, 5.0]})


def lay_out(root, folders, name="part.parquet"):
    for folder in folders:
        (root / folder).mkdir(parents=True)
        write_table([FRAME], root / folder / name, [])
    return root


@pytest.mark.parametrize("name", ["part.parquet", "part.csv"])
@pytest.mark.parametrize("pattern", ["", "*/*/*/part.*", "**/part.*"])
def test_folder_names_become_columns(read, tmp_path, name, pattern):
    folders = [
        "year=2023/shop=007/day=1970-01-02",
        "year=2024/shop=S%C3%A3o%2FPaulo/day=1970-01-03",
        "year=__HIVE_DEFAULT_PARTITION__/shop=007/day=1970-01-03",
    ]
    got = read(lay_out(tmp_path, folders, name) / pattern)
    assert list(got.values) == ["year", "shop", "day", "x", "y"]
    assert got.values["year"] == [2023, 2023, 2024, 2024, None, None]
    assert [shop.lower() for shop in got.values["shop"][::2]] == ["007", "são/paulo", "007"]
    assert got.values["day"] == [1, 1, 2, 2, 2, 2]


def test_a_partitioned_table_fits_as_the_frame_that_was_written(values, tmp_path):
    frame = pl.DataFrame({"g": [*"aabbcc"], "x": [0, 1, 0, 2, 1, 3], "y": [1, 3, 11, 15, 23, 27]})
    for (g,), part in frame.partition_by("g", as_dict=True, include_key=False).items():
        (tmp_path / f"g={g}").mkdir()
        part.write_parquet(tmp_path / f"g={g}" / "0.parquet")
    expected = {"Intercept": 1, "g[b]": 10, "g[c]": 20, "x": 2}
    assert lw.fit(tmp_path).coefficients == pytest.approx(expected)
    table = open_table(tmp_path)
    parts = pickle.loads(pickle.dumps(table.parts([table.column("g")], keep=table.names)))
    blocks = [block for part in parts for block in part()]
    assert values(blocks, "g") == [*"aabbcc"]
    assert pl.concat(block.cells for block in blocks).equals(frame)


def test_a_files_own_column_wins_and_a_partition_is_copied_with_its_type(tmp_path):
    table = open_table(lay_out(tmp_path, ["x=9/day=2024-02-29"]))
    (block,) = table.blocks([], keep=table.names)
    assert block.cells.row(0, named=True) == {"day": date(2024, 2, 29), "x": 1, "y": 3}


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/x"])
def test_a_table_with_old_versions_in_it_is_refused(tmp_path, log):
    lay_out(tmp_path, ["old", "new"])
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    files = list(tmp_path.glob("*/*.parquet"))
    for given in (tmp_path, tmp_path / "new", tmp_path / "*/*.parquet", files):
        with pytest.raises(LeastwiseError, match="since replaced or deleted") as caught:
            open_table(given)
        assert caught.value.problem.code == "versioned_table"
    assert open_table(files[0]).rows_estimate == 2


@pytest.mark.parametrize(
    ("given", "refused", "allowed"),
    [
        ("data", ["data/out.csv", "data/a/out.xlsx", "link/out.csv"], ["out.csv", "data/_o.csv"]),
        ("data/*/*.csv", ["data/a/out.csv", "link/a/o.csv"], ["data/o.csv", "data/a/o.parquet"]),
        ("data/**/p*.csv", ["data/p.csv", "data/a/pp.csv"], ["data/a/out.csv", "p.csv"]),
    ],
)
def test_an_output_never_joins_its_input(tmp_path, monkeypatch, given, refused, allowed):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(lay_out(tmp_path / "data", ["a"], "part.csv"))
    inputs = open_table(given).inputs
    for name in refused:
        with pytest.raises(LeastwiseError, match="would become part of the input"):
            write_table([FRAME], name, inputs)
    for name in allowed:
        write_table([FRAME], name, inputs)
    assert [path.name for path in open_table(given).paths] == ["part.csv"]
