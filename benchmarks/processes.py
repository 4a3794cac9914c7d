"""Whole processes, from start to exit."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.timing import header, ratio, regression, row, within

LEASTWISE = str(Path(sys.executable).with_name("leastwise"))
ROWS = 3_000_000
# pip leaves a package with its bytecode and uv does not, so every contender gets to keep its own.
_BYTECODE = TemporaryDirectory()
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _BYTECODE.name}

PANDAS_SCRIPT = """
import sys, pandas as pd
from sklearn.linear_model import LinearRegression
frame = pd.read_csv(sys.argv[1])
y = frame.pop("y")
print(LinearRegression().fit(pd.get_dummies(frame, drop_first=True), y).coef_)
"""
POLARS_SCRIPT = """
import sys, numpy as np, polars as pl
frame = pl.read_csv(sys.argv[1])
X = frame.drop("y").to_dummies("store", drop_first=True).with_columns(one=1.0).to_numpy()
print(np.linalg.solve(X.T @ X, X.T @ frame["y"].to_numpy()))
"""
PARSING_SCRIPT = """
import sys, polars as pl
schema = pl.read_csv(sys.argv[1], n_rows=1000).schema
with open(sys.argv[1], "rb") as stream:
    stream.readline()
    while run := stream.read(6 << 20) + stream.readline():
        pl.read_csv(run, has_header=False, schema=schema)
"""
READING_SCRIPT = """
import sys, time, polars as pl
from leastwise.tables import open_table
def ours():
    table = open_table(sys.argv[1])
    for _ in table.blocks([table.column(name) for name in table.names]): pass
def bare():
    exec(sys.argv[2])
times = {ours: [], bare: []}
for read in [ours, bare] * 5:
    started = time.perf_counter(); read(); times[read].append(time.perf_counter() - started)
print(*map(min, times.values()))
"""
# A child's peak counts what its parent held when it forked, so the parent must be small.
LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6))
sys.exit(status != 0)
"""


def python(script, *arguments):
    return [sys.executable, "-c", script, *map(str, arguments)]


def measured(command, **environment):
    """Seconds and peak megabytes."""
    environment = os.environ | WITH_BYTECODE | environment
    done = subprocess.run(
        python(LAUNCHER, *command), capture_output=True, text=True, env=environment
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return tuple(map(float, done.stdout.split()))


def best(*commands, rounds=5):
    runs = [[measured(command) for command in commands] for _ in range(rounds)]
    return [min(each) for each in zip(*runs, strict=True)]


def table(rng, rows):
    """Ten numbers and a category of 20 levels: 92 bytes a row as CSV."""
    X, y = regression(rng, rows, 10)
    codes = rng.integers(0, 20, rows)
    numbers = {f"x{j}": column.round(4) for j, column in enumerate(X.T)}
    store = pl.Series([f"s{code:02}" for code in range(20)]).gather(codes)
    return pl.DataFrame(numbers | {"store": store, "y": (y + codes / 10).round(4)})


def startup(rng):
    """A 30-row CSV, whole process (s). The first run has an empty compile cache."""
    header("job", "ours", "peer", "peer's time", "vs peer")
    with TemporaryDirectory() as folder:
        path = Path(folder, "small.csv")
        table(rng, 30).select("x0", "y").write_csv(path)
        fit = [LEASTWISE, "fit", path]
        measured(fit)
        first, _ = measured(fit, NUMBA_CACHE_DIR=folder)
        times = best(
            fit, python(PANDAS_SCRIPT, path), [LEASTWISE, "--help"], python("import numpy, polars")
        )
    ours, theirs, helping, importing = (seconds for seconds, _ in times)
    row("`fit`", ours, "pandas + scikit-learn", theirs, ratio(theirs, ours, 2))
    row("`fit`, first run", first, "pandas + scikit-learn", theirs, ratio(theirs, first, 2))
    row("`--help`", helping, "importing NumPy and Polars", importing, ratio(importing, helping, 1))


def csv(rng):
    """3,000,000 rows of 10 numbers and a 20-level category, whole process."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        table(rng, ROWS).write_csv(path)
        header(
            f"{path.stat().st_size / 1e6:.0f} MB CSV",
            "seconds",
            "peak MB",
            "we are faster by",
            "and smaller by",
        )
        scripts = [
            python(script, path) for script in (PANDAS_SCRIPT, POLARS_SCRIPT, PARSING_SCRIPT)
        ]
        ours, *others = best([LEASTWISE, "fit", path], *scripts, rounds=4)
        row("`leastwise fit`", *ours, "", "")
        names = {
            "pandas + scikit-learn": (5, 5),
            "Polars + NumPy": (2, None),
            "floor: parsing alone": (None, None),
        }
        for (name, (speed, size)), theirs in zip(names.items(), others, strict=True):
            row(name, *theirs, ratio(theirs[0], ours[0], speed), ratio(theirs[1], ours[1], size))
        report = Path(folder, "report.html")
        (reporting,) = best([LEASTWISE, "fit", path, "--report", report], rounds=2)
        row("`leastwise fit --report`", *reporting, "", "")
        reading = subprocess.check_output(python(READING_SCRIPT, path, PARSING_SCRIPT))
        careful, bare = map(float, reading.split())
        print(f"\nThe report is {report.stat().st_size / 1e6:.2f} MB.", end=" ")
        print(f"Our reader takes {careful:.2f} s, and bare Polars on the same blocks {bare:.2f} s.")


def memory(rng):
    """Peak memory and time as the rows grow tenfold. The limits are 400 MB, +20% and 11×."""
    header("job", "tenth: s", "MB", "whole: s", "MB", "MB limit", "time ratio")
    rows = table(rng, 3_300_000)
    with TemporaryDirectory() as folder:
        model = Path(folder, "model.json")
        for suffix in (".csv", ".parquet"):
            paths = [Path(folder, name + suffix) for name in ("tenth", "whole", "out")]
            for path, copies in zip(paths, (1, 10), strict=False):
                repeated = pl.concat([rows.lazy()] * copies)
                (repeated.sink_csv if suffix == ".csv" else repeated.sink_parquet)(path)
            os.sync()
            measured([LEASTWISE, "fit", paths[0], "--save", model])
            for job, before, after in [("fit", [], []), ("predict", [model], ["-o", paths[2]])]:
                tenth, whole = best(
                    *([LEASTWISE, job, *before, p, *after] for p in paths[:2]), rounds=1
                )
                label = f"`{job}`, {paths[1].stat().st_size / 1e9:.1f} GB {suffix[1:]}"
                row(
                    label,
                    *tenth,
                    *whole,
                    within(whole[1], min(400, 1.2 * tenth[1])),
                    whole[0] / tenth[0],
                )
            for path in paths:
                path.unlink()
