"""Reading text files into typed blocks, beside Polars reading them whole."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.processes import table
from benchmarks.timing import best_times, header, row
from leastwise.tables import open_table

ROWS = 1_000_000


def read(path):
    opened = open_table(path)
    for _ in opened.blocks([opened.column(name) for name in opened.names]):
        pass


def text(rng):
    """1,000,000 rows of 11 numbers and a category, read in flat memory and checked (ms)."""
    plain = table(rng, ROWS)
    notes = pl.Series(np.where(rng.random(ROWS) < 0.01, "two\nlines", "one line"))
    labelled = plain.select("store", pl.exclude("store"))
    total = labelled.sum().with_columns(store=pl.lit("Total"))
    files = {
        "plain": plain,
        "a line break inside quotes in 1% of rows": plain.with_columns(note=notes),
        "a last row of totals": pl.concat([labelled, total]),
    }
    header("CSV", "ours", "Polars, whole", "times as long")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame in files.items():
            frame.write_csv(path)
            ours, theirs = best_times(partial(read, path), partial(pl.read_csv, path))
            row(name, ours, theirs, f"{ours / theirs:.2f}×")
