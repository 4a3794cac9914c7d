"""Fitting workbooks and Parquet files, beside the time that Polars takes only to read them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import leastwise as lw
from benchmarks.timing import best_times, header, regression, row, within


def _staff(rng, rows):
    X, y = regression(rng, rows, 5)
    teams = pl.Series([f"team {n}" for n in range(20)]).gather(rng.integers(0, 20, rows))
    return pl.DataFrame(X, schema=list("abcde")).with_columns(team=teams, y=y)


def typed_files(rng, scale=1.0):
    """Five numbers, 20 levels and the target, warm (ms). Polars reads xlsx with fastexcel."""
    header("file", "Polars reads it", "our fit", "ours ÷ Polars'", "limit")
    jobs = [
        ("xlsx", 50_000, pl.DataFrame.write_excel, pl.read_excel, 2),
        ("parquet", 1_000_000, pl.DataFrame.write_parquet, pl.read_parquet, 1.7),
    ]
    with TemporaryDirectory() as folder:
        for suffix, rows, write, read, limit in jobs:
            path, rows = Path(folder, f"staff.{suffix}"), int(rows * scale)
            write(_staff(rng, rows), path)
            theirs, ours = best_times(lambda r=read, p=path: r(p), lambda p=path: lw.fit(p))
            row(
                f"{rows:,} rows, {suffix}",
                theirs,
                ours,
                ours / theirs,
                within(ours / theirs, limit),
            )
