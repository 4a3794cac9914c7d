"""Fits on data in memory."""

import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
from sklearn.linear_model import LinearRegression

import leastwise as lw
import leastwise.sklearn
from benchmarks.timing import best_times, header, ratio, read_once, regression, row, within


def ours(X, y, weights=None):
    return lw.fit_arrays(X, y, weights=weights).standard_errors


def normal_equations(X, y, weights=None):
    """With an intercept, by the quickest route: raw products, centred afterwards."""
    X, y = X.astype(np.float64, copy=False), y.astype(np.float64, copy=False)
    ones = np.ones(len(y))
    if weights is not None:
        ones = np.sqrt(weights)
        X, y = X * ones[:, None], y * ones
    sums, total = ones @ X, len(y) if weights is None else weights.sum()
    squares = X.T @ X - np.outer(sums, sums) / total
    return np.linalg.solve(squares, y @ X - sums * (ones @ y) / total)


def intelex(X, y):
    from sklearnex.linear_model import LinearRegression as Accelerated

    return Accelerated().fit(X.astype(np.float64, copy=False), y.astype(np.float64, copy=False))


def as_frame(X, y):
    return pl.DataFrame({f"x{j}": np.ascontiguousarray(x) for j, x in enumerate(X.T)} | {"y": y})


def polars_ds(X, y):
    """It is handed a frame that is already built."""
    import polars_ds as pds

    frame = as_frame(X, y)
    fit = pds.lin_reg(*frame.columns[:-1], target="y", add_bias=True)
    return lambda: frame.select(fit)


def against_peers(label, X, y, weights=None, with_scikit_learn=None):
    width = X.shape[1]
    peers = {"NumPy": partial(normal_equations, X, y, weights)}
    # With weights, intelex hands over to scikit-learn, and polars-ds fails on Polars 2.
    if weights is None:
        peers |= {"intelex": partial(intelex, X, y)} if find_spec("sklearnex") else {}
        peers["polars-ds"] = polars_ds(X, y)
    given = [X, y] if weights is None else [X, y, weights]
    slow = [lambda: LinearRegression().fit(X, y)] if with_scikit_learn else []
    mine, floor, *others = best_times(
        partial(ours, X, y, weights), partial(read_once, *given), *peers.values(), *slow
    )
    times = dict(zip(peers, others, strict=False))
    target = 2 if width <= 50 else 1.5 if width <= 100 else 1
    row(
        f"{len(y):,} × {width}{label}", mine, *(times.get(name, "–") for name in PEERS),
        ratio(min(times.values()), mine, None if mine <= 1.3 * floor else target),
        floor, f"{mine / floor:.1f}",
        *([others[-1], ratio(others[-1], mine, with_scikit_learn)] if slow else []),
    )  # fmt: skip


PEERS = ("NumPy", "intelex", "polars-ds")
COLUMNS = ("rows × predictors", "ours", *PEERS, "vs fastest", "floor", "ours ÷ floor")


def arrays(rng):
    """`fit_arrays` with standard errors, on float64 in C order (ms)."""
    header(*COLUMNS, "scikit-learn", "vs scikit-learn")
    for rows, width in [(10_000_000, 1), (4_000_000, 5), (2_000_000, 20), (400_000, 100)]:
        against_peers("", *regression(rng, rows, width), with_scikit_learn=20)


def layouts(rng):
    """Other shapes and layouts, with row counts drawn afresh (ms)."""
    header(*COLUMNS)

    def drawn(width, **options):
        return regression(rng, int(rng.uniform(10e6, 30e6) / (width + 1)), width, **options)

    for width in (1, 3, 7, 13, 33, 50, 64):
        against_peers("", *drawn(width))
    against_peers("", *regression(rng, int(rng.uniform(2.5e5, 3.5e5)), 10))
    for width in (7, 33):
        X, y = drawn(width)
        against_peers(", Fortran order", np.asfortranarray(X), y)
        against_peers(", float32", X.astype(np.float32), y.astype(np.float32))
        against_peers(", weights", X, y, rng.uniform(0.5, 2, len(y)))
        against_peers(", correlated at 0.99", *drawn(width, correlation=0.99))


def wide(rng):
    """Many predictors (ms)."""
    header(*COLUMNS, "scikit-learn", "vs scikit-learn")
    for rows, width in [(50_000, 500), (30_000, 1_000), (20_000, 2_000)]:
        against_peers("", *regression(rng, rows, width), with_scikit_learn=5)


def doors(rng):
    """The same fit through each interface (ms). The limit is 1.3 × arrays + 1 ms."""
    header("rows × predictors", "arrays", "estimator", "pandas", "Polars", "limit")
    for rows, width in [
        (300_000, 10),
        (100_000, 50),
        (10_000_000, 1),
        (3_000_000, 7),
        (600_000, 33),
        (300_000, 64),
    ]:
        X, y = regression(rng, rows, width)
        polars = as_frame(X, y)
        frames = pd.DataFrame({name: polars[name].to_numpy() for name in polars.columns}), polars
        base, *others = best_times(
            partial(ours, X, y),
            partial(leastwise.sklearn.LinearRegression().fit, X, y),
            *(lambda frame=frame: lw.fit(frame, target="y").standard_errors for frame in frames),
        )
        row(f"{rows:,} × {width}", base, *others, within(max(others), 1.3 * base + 1))


def precise(rng):
    """Input with a redundant column, which is read twice: fast, then precisely (ms)."""
    header("rows × predictors", "ours", "scikit-learn", "vs scikit-learn")
    for rows, width in [
        (5_000_000, 3),
        (2_000_000, 10),
        (1_000_000, 33),
        (300_000, 100),
        (50_000, 500),
    ]:
        X, y = regression(rng, rows, width)
        X[:, -1] = X[:, 0] - X[:, 1]
        mine, theirs = best_times(partial(ours, X, y), partial(LinearRegression().fit, X, y))
        row(
            f"{rows:,} × {width}",
            mine,
            theirs,
            ratio(theirs, mine, 1 if 10 <= width <= 100 else 0.33),
        )


def small(rng):
    """One call on small data, with standard errors (ms). The limit is scikit-learn + 1 ms."""
    import statsmodels.formula.api as smf

    warnings.simplefilter("ignore")
    header(
        "rows × predictors",
        "arrays",
        "scikit-learn",
        "limit",
        "formula",
        "statsmodels",
        "vs statsmodels",
    )
    shapes = [(30, 1), (30, 10), (1_000, 5), (10_000, 3), (10_000, 10), (90_000, 10)]
    for rows, width in [*shapes, (100_000, 1), (100_000, 4), (100_000, 10)]:
        X, y = regression(rng, rows, width)
        frame = as_frame(X, y).to_pandas()
        formula = "y ~ " + " + ".join(frame.columns[:-1])
        mine, theirs, by_formula, statsmodels = best_times(
            partial(ours, X, y),
            partial(LinearRegression().fit, X, y),
            lambda frame=frame, formula=formula: lw.fit(frame, formula).standard_errors,
            lambda frame=frame, formula=formula: smf.ols(formula, frame).fit().bse,
        )
        row(
            f"{rows:,} × {width}", mine, theirs, within(mine, theirs + 1),
            by_formula, statsmodels, ratio(statsmodels, by_formula, 2),
        )  # fmt: skip
