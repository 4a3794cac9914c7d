"""Predicting, descent, and the models that go beyond plain least squares."""

import warnings

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import leastwise as lw
import leastwise.sklearn
from benchmarks.arrays import as_frame
from benchmarks.digits import REFERENCE_DATA
from benchmarks.timing import best_times, header, ratio, read_once, regression, row

COLUMNS = ("job", "ours", "peer", "peer's time", "vs peer")


def contest(job, ours, *peers):
    """Each peer is (name, call, the ratio we aim for)."""
    mine, *others = best_times(ours, *(call for _, call, _ in peers))
    for (name, _, target), theirs in zip(peers, others, strict=True):
        row(job, mine, name, theirs, ratio(theirs, mine, target))


def predicting(rng):
    """1,000,000 new rows of 10 predictors (ms)."""
    header(*COLUMNS)
    X, y = regression(rng, 1_000_000, 10)
    frame = as_frame(X, y).drop("y").to_pandas()
    fit, estimator = lw.fit_arrays(X, y), leastwise.sklearn.LinearRegression().fit(X, y)
    theirs, named = LinearRegression().fit(X, y), LinearRegression().fit(frame, y)
    with_ones = sm.add_constant(X)
    ols = sm.OLS(y, with_ones).fit()
    on_array = ("scikit-learn", lambda: theirs.predict(X), 1)
    ranges = ("statsmodels", lambda: ols.get_prediction(with_ones).summary_frame(), 5)
    contest("estimates, estimator", lambda: estimator.predict(X), on_array)
    contest("estimates, `Fit`, array", lambda: fit.predict(X, level=None), on_array)
    on_frame = ("scikit-learn", lambda: named.predict(frame), 1)
    contest("estimates, `Fit`, pandas", lambda: fit.predict(frame, level=None), on_frame)
    contest("with ranges, array", lambda: fit.predict(X), ranges)
    contest("with ranges, pandas", lambda: fit.predict(frame), ranges)
    row("floor: reading the bytes once", *best_times(lambda: read_once(X)), "", "", "")


def plain_loop(X, y, rate, steps):
    X = np.column_stack([np.ones(len(y)), X])
    coefficients, losses = np.zeros(X.shape[1]), np.empty(steps)
    for step in range(steps):
        errors = X @ coefficients - y
        losses[step] = errors @ errors / (2 * len(y))
        coefficients -= rate / len(y) * (errors @ X)
    return coefficients, losses


def descent(rng):
    """Textbook descent with its full history, reading the rows included (ms)."""
    header(*COLUMNS)
    jobs = [("1,000 steps, 1,000,000 × 10", *regression(rng, 1_000_000, 10), 1e-5, 1_000, 100)]
    if (students := REFERENCE_DATA / "tutorials" / "student.csv").exists():
        marks = np.loadtxt(students, delimiter=",", skiprows=1)
        jobs.insert(0, ("100,000 steps, student.csv", marks[:, :2], marks[:, 2], 1e-4, 100_000, 20))
    for job, X, y, rate, steps, target in jobs:
        solver = lw.GradientDescent(rate, steps, loss="half-mse")
        contest(
            job,
            lambda X=X, y=y, solver=solver: lw.fit_arrays(X, y, solver=solver).descent.losses,
            ("NumPy loop", lambda given=(X, y, rate, steps): plain_loop(*given), target),
        )


def models(rng):
    """1,000,000 rows (ms). Validation starts from a finished fit."""
    warnings.simplefilter("ignore")
    header(*COLUMNS)
    many_levels(rng)
    X, y = regression(rng, 1_000_000, 20)
    with_ones, fit = sm.add_constant(X), lw.fit_arrays(X, y)
    contest(
        "HC3, 20 predictors",
        lambda: lw.fit_arrays(X, y, se="HC3").standard_errors,
        ("statsmodels", lambda: sm.OLS(y, with_ones).fit(cov_type="HC3").bse, 5),
    )
    contest(
        "10-fold, 20 predictors",
        lambda: lw.cross_validate(fit, (X, y)),
        ("`cross_val_score`", lambda: cross_val_score(LinearRegression(), X, y, cv=10), 50),
    )
    many_groups(rng)


def many_levels(rng):
    import pyfixest
    from glum import GeneralizedLinearRegressor

    X, y = regression(rng, 1_000_000, 5)
    codes = rng.integers(0, 1_000, len(y))
    frame = as_frame(X, y + rng.standard_normal(1_000)[codes]).to_pandas()
    numbers = " + ".join(frame.columns[:-1])
    frame["store"] = np.char.add("s", codes.astype(str))
    frame["store"] = frame["store"].astype("category")
    predictors, glum = frame.drop(columns="y"), GeneralizedLinearRegressor(alpha=0, drop_first=True)
    contest(
        "5 numbers and 1,000 levels",
        lambda: lw.fit(frame, f"y ~ {numbers} + store").standard_errors,
        ("glum (no errors)", lambda: glum.fit(predictors, frame["y"]), 1),
        ("pyfixest", lambda: pyfixest.feols(f"y ~ {numbers} | store", frame, vcov="iid").se(), 4),
    )


def many_groups(rng):
    frame = as_frame(*regression(rng, 1_000_000, 3)).to_pandas()
    names = list(frame.columns[:-1])
    frame["group"] = rng.permutation(len(frame)) % 10_000

    def loop():
        return [
            LinearRegression().fit(part[names], part["y"]).coef_
            for _, part in frame.groupby("group")
        ]

    def ours():
        return [fit.coefficients for fit in lw.fit_by(frame, target="y", by="group").values()]

    contest("10,000 groups, 3 predictors", ours, ("pandas loop", loop, 10))
