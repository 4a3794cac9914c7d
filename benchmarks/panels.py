"""Absorbed effects, beside fixest and pyfixest."""

import os
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import leastwise as lw
from benchmarks.timing import best_times, header, ratio, row
from leastwise.core.threads import thread_count

WORKERS, YEARS, FIRMS = 200_000, 10, 10_000
SLOPES = " + ".join(f"x{at}" for at in range(5))

_FIXEST = """
suppressMessages(library(fixest))
given <- commandArgs(TRUE)
names <- strsplit(given[2], ",")[[1]]
values <- readBin(given[1], "double", file.size(given[1]) / 8)
d <- setNames(as.data.frame(matrix(values, ncol = length(names))), names)
for (name in c("worker", "year", "firm", "near")) d[[name]] <- as.integer(d[[name]])
setFixest_nthreads(as.integer(given[4]))
best <- Inf
for (turn in 1:4) {
  seconds <- system.time(m <- feols(as.formula(given[3]), d, cluster = ~worker, notes = FALSE))
  best <- min(best, seconds[["elapsed"]])
  if (best > 3) break
}
cat(1000 * best, sprintf("%.17g", coef(m)[1]))
"""


def panel(rng, workers=WORKERS, firms=FIRMS):
    """`firm` is drawn afresh for each row. `near` moves for 5% of workers a year, by 10 or less."""
    worker, year = np.indices((workers, YEARS)).reshape(2, -1)
    moves = (rng.random((workers, YEARS)) < 0.05) * rng.integers(-10, 11, (workers, YEARS))
    near = (rng.integers(0, firms, (workers, 1)) + moves.cumsum(axis=1)).clip(0, firms - 1).ravel()
    firm = rng.integers(0, firms, len(worker))
    effects = sum(rng.standard_normal(each.max() + 1)[each] for each in (worker, year, firm, near))
    X = rng.standard_normal((5, len(worker))) + 0.3 * effects
    y = rng.standard_normal(5) @ X + effects + rng.standard_normal(len(worker))
    columns = {"worker": worker, "year": year, "firm": firm, "near": near, "y": y}
    return pd.DataFrame(columns | {f"x{at}": x for at, x in enumerate(X)})


def _fixest(frame, formula):
    """Its time in ms and its first slope; None if R or the package is absent."""
    if (rscript := shutil.which(os.environ.get("FIXEST_RSCRIPT", "Rscript"))) is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        frame.to_numpy(float).T.tofile(rows := Path(folder, "rows"))
        (script := Path(folder, "time.R")).write_text(_FIXEST)
        command = [rscript, script, rows, ",".join(frame), formula, str(thread_count())]
        done = subprocess.run(command, capture_output=True, text=True)
    return None if done.returncode else [float(word) for word in done.stdout.split()]


def _pyfixest(frame, formula, hard):
    """The solver that suits the panel: alternating projections crawl on a barely connected one."""
    import pyfixest

    options = {"demeaner": pyfixest.LsmrDemeaner()} if hard else {}
    lean = {"store_data": False, "copy_data": False, "lean": True}
    return lambda: pyfixest.feols(formula, frame, vcov={"CRV1": "worker"}, **lean, **options)


def panels(rng):
    """2,000,000 rows in a pandas frame, 5 predictors, errors clustered by worker; ms."""
    frame = panel(rng)
    header("absorbed", "Leastwise", "fixest", "pyfixest", "vs the faster", "slope against fixest's")
    for factors in ("worker", "worker + year", "worker + year + firm", "worker + year + near"):
        formula = f"y ~ {SLOPES} | {factors}"

        def ours(formula=formula):
            return lw.fit(frame, formula, cluster="worker")

        peers = [_pyfixest(frame, formula, "near" in factors)] if find_spec("pyfixest") else []
        own, *python = best_times(ours, *peers)
        r = _fixest(frame, formula)
        times = [*python, *(r or [])[:1]]
        row(
            factors,
            own,
            r[0] if r else "absent",
            python[0] if python else "absent",
            ratio(min(times), own) if times else "",
            f"{abs(r[1] / ours().coefficients['x0'] - 1):.0e}" if r else "",
        )


def text_ids(rng):
    """The same panel shuffled, `worker + year` absorbed, with ids such as 123 and w123; ms."""
    frame = panel(rng, WORKERS).drop(columns=["firm", "near"]).sample(frac=1, random_state=0)
    numbered = pl.DataFrame({name: frame[name].to_numpy() for name in frame})
    named = numbered.with_columns(worker=pl.format("w{}", "worker"))

    def ours(data):
        return lambda: lw.fit(data, f"y ~ {SLOPES} | worker + year", cluster="worker")

    with tempfile.TemporaryDirectory() as folder:
        named.write_csv(path := Path(folder, "panel.csv"))
        whole, text = best_times(ours(numbered), ours(named))
        from_file, read = best_times(ours(path), lambda: pl.read_csv(path))
    header("ids", "Leastwise", "whole numbers in a frame", "Polars' read", "times their sum")
    row("text, in a Polars frame", text, whole, "", ratio(text, whole))
    row("text, in a CSV", from_file, whole, read, ratio(from_file, whole + read))
