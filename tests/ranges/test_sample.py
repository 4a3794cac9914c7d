"""The sample that comes with the first pass."""

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from leastwise.model.fitting import plan
from leastwise.passes.sample import SAMPLE_ROWS
from leastwise.spec.request import Spec

ROWS = pl.select(x=pl.int_range(40_000)).with_columns(
    g=(pl.col("x") % 7).cast(str), y=(pl.col("x") * 37 % 101).cast(float)
)


def sample_of(data, **options):
    return plan(data, Spec("y ~ x + g", **options)).solve_with_sample()[1]


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(1_500, 30_000))
def test_chunking_does_not_change_it(size):
    whole, chunked = sample_of(ROWS), sample_of(iter(ROWS.iter_slices(size)))
    assert np.array_equal(chunked.rows.block.numbers["x"], whole.rows.block.numbers["x"])
    levels, x = chunked.rows.block.levels["g"], chunked.rows.block.numbers["x"]
    assert np.array_equal(np.array(levels.keys, int)[levels.codes], x % 7)


def test_it_is_bounded_and_even_and_follows_no_period():
    x = sample_of(ROWS).rows.block.numbers["x"].astype(int)
    assert SAMPLE_ROWS / 2 <= len(x) <= SAMPLE_ROWS
    assert np.ptp(np.bincount(x // 4_000)) <= 1
    assert np.bincount(x % 8).min() > 0.85 * len(x) / 8


def test_rows_that_are_left_out_do_not_thin_it():
    x = sample_of(ROWS, where="y < 10").rows.block.numbers["x"]
    assert np.array_equal(x, ROWS.filter(pl.col("y") < 10)["x"])


def test_it_has_each_columns_extreme_rows_and_their_places(tmp_path):
    wild = ROWS.with_columns(y=pl.when(pl.col("x") == 31_001).then(1e6).otherwise("y"))
    for name, part in zip("ab", wild.iter_slices(20_000), strict=True):
        part.write_csv(tmp_path / f"{name}.csv")
    picked = sample_of([tmp_path / "a.csv", tmp_path / "b.csv"]).with_extremes
    assert {0, 39_999} <= set(picked.block.numbers["x"])
    place = picked.origin(int(np.argmax(picked.block.numbers["y"]))).where([0])
    assert place.startswith("line 11003 of ")
    assert place.endswith("b.csv")
