"""The lasso and quantiles, beside scikit-learn, statsmodels, and R's glmnet and quantreg."""

import shutil
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import Lasso, LassoCV

import leastwise as lw
import leastwise.sklearn
from benchmarks.timing import best_times, header, ratio, regression, row

COLUMNS = ("job", "ours", "peer", "peer's time", "vs peer")

_R_SCRIPT = """
suppressMessages(library({package}))
values <- matrix(readBin("{path}", "double", {rows} * {columns}), {rows})
x <- values[, -1]; y <- values[, 1]; ones <- cbind(1, x)
cat(min(replicate({runs}, system.time(suppressWarnings({call}))[["elapsed"]])))
"""


def time_in_r(package, call, X, y, runs=1):
    """In ms, without starting R or reading the data; None if R or the package is missing."""
    if shutil.which("Rscript") is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "values")
        np.vstack([y, X.T]).tofile(path)
        shape = {"rows": len(y), "columns": X.shape[1] + 1}
        script = _R_SCRIPT.format(
            package=package, path=path.as_posix(), call=call, runs=runs, **shape
        )
        done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    return None if done.returncode else 1000 * float(done.stdout)


def once(call):
    """For peers that take seconds. They run at their defaults, even where they stop short."""
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        call()
    return 1000 * (time.perf_counter() - started)


def beside(job, ours, *peers):
    """Each peer is (name, its time or None, the ratio we aim for)."""
    for name, theirs, target in peers:
        cells = ("not installed", "") if theirs is None else (theirs, ratio(theirs, ours, target))
        row(job, ours, name, *cells)


def standardised(rng, rows, predictors):
    """scikit-learn does not standardise, so all three solve one problem only on such columns."""
    X, y = regression(rng, rows, predictors, correlation=1 / 3)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def lasso(rng, share=1.0):
    """The lasso on columns correlated at 0.33; tuned over 100 penalties by 10 folds (ms)."""
    header(*COLUMNS)
    for rows, predictors, target in ((500_000, 50, 20), (20_000, 500, 8)):
        X, y = standardised(rng, rows := int(share * rows), predictors)
        _cross_validated(f"{rows:,} × {predictors}", X, y, target)
    X, y = standardised(rng, rows := int(share * 500_000), 50)
    function, estimator, theirs = best_times(
        lambda: lw.fit_arrays(X, y, lasso=0.05),
        lambda: leastwise.sklearn.Lasso(0.05).fit(X, y),
        lambda: Lasso(0.05, precompute=True).fit(X, y),
    )
    for door, ours in (("`fit_arrays`", function), ("`Lasso`", estimator)):
        beside(f"one lasso, {rows:,} × 50, {door}", ours, ("`Lasso(precompute=True)`", theirs, 2))


def _cross_validated(size, X, y, target):
    function, estimator = best_times(
        lambda: lw.fit_arrays(X, y, lasso="cv"),
        lambda: leastwise.sklearn.LassoCV(cv=10).fit(X, y),
    )
    scikit_learn = ("`LassoCV`", once(lambda: LassoCV(cv=10).fit(X, y)), target)
    glmnet = ("`cv.glmnet`", time_in_r("glmnet", "cv.glmnet(x, y)", X, y), target)
    beside(f"cross-validated, {size}, `fit_arrays`", function, scikit_learn, glmnet)
    beside(f"cross-validated, {size}, `LassoCV`", estimator, scikit_learn)


def quantiles(rng, share=1.0):
    """The 0.75 quantile of 1,000,000 × 10 (ms)."""
    header(*COLUMNS)
    X, y = regression(rng, int(share * 1_000_000), 10)
    bare, with_errors = best_times(
        lambda: lw.fit_arrays(X, y, quantile=0.75, se="none"),
        lambda: lw.fit_arrays(X, y, quantile=0.75).standard_errors,
    )
    pfn = time_in_r("quantreg", "rq.fit.pfn(ones, y, 0.75)", X, y, runs=3)
    beside("coefficients", bare, ("quantreg's `pfn`", pfn, 2))
    theirs = once(lambda: sm.QuantReg(y, sm.add_constant(X)).fit(0.75).bse)
    beside("with errors", with_errors, ("statsmodels", theirs, 10))
