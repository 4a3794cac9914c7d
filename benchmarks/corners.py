"""Shapes of input that the main suites pass by."""

from functools import partial

import numpy as np
import scipy.sparse
from sklearn import linear_model

import leastwise as lw
import leastwise.sklearn
from benchmarks.arrays import as_frame
from benchmarks.models import COLUMNS, contest
from benchmarks.timing import best_times, header, ratio, regression, row


def against_estimator(job, ours, theirs, X, y, target):
    contest(job, partial(ours, X, y), ("scikit-learn", partial(theirs.fit, X, y), target))


def corners(rng):
    """Mid-sized, wide and sparse input, and many targets (ms)."""
    header(*COLUMNS)
    ours, theirs = leastwise.sklearn.LinearRegression().fit, linear_model.LinearRegression()
    against_estimator("80,000 × 11", lw.fit_arrays, theirs, *regression(rng, 80_000, 11), 4)
    against_estimator("1,500 × 500", lw.fit_arrays, theirs, *regression(rng, 1_500, 500), 1)
    X, _ = regression(rng, 100_000, 20)
    targets = X @ rng.standard_normal((20, 50)) + 20 * rng.standard_normal((len(X), 50))
    against_estimator("100,000 × 20, 50 targets", ours, theirs, X, targets, 4)
    X = scipy.sparse.random_array((200_000, 1_000), density=0.005, format="csr", rng=rng)
    y = X @ rng.standard_normal(1_000) + rng.standard_normal(200_000)
    against_estimator("sparse 200,000 × 1,000, 0.5% full", ours, theirs, X, y, 0.5)
    ridge, theirs = partial(lw.fit_arrays, ridge=1.0), linear_model.Ridge(1.0)
    against_estimator("ridge, 200 × 3,000", ridge, theirs, *regression(rng, 200, 3_000), 0.83)
    tuned, theirs = partial(lw.fit_arrays, ridge="cv"), linear_model.RidgeCV(np.logspace(-3, 8, 25))
    against_estimator('`ridge="cv"`, 20,000 × 500', tuned, theirs, *regression(rng, 20_000, 500), 2)


def with_levels(rng, levels):
    X, y = regression(rng, 1_000_000, 5)
    codes = rng.integers(0, levels, len(y))
    frame = as_frame(X, y + rng.standard_normal(levels)[codes]).to_pandas()
    numbers = " + ".join(frame.columns[:-1])
    frame["store"] = np.char.add("s", codes.astype(str))
    return frame.astype({"store": "category"}), f"y ~ {numbers}"


def second_pass(rng):
    """1,000,000 rows of 5 numbers and a category of 220 levels, read a second time (ms)."""
    import pyfixest

    header(*COLUMNS)
    (many, numbers), (few, _) = with_levels(rng, 220), with_levels(rng, 20)
    formula = f"{numbers} + store"
    fits = [(lw.fit(frame, formula), frame) for frame in (many, few)]
    jobs = {
        "residuals and leverage": lw.residuals,
        "checks": lw.check,
        "ranges": lw.Fit.predict,
        "HC3 errors": lambda _, frame: lw.fit(frame, formula, se="HC3"),
    }
    for job, call in jobs.items():
        slower, quicker = best_times(*(partial(call, *each) for each in fits))
        row(job, slower, "the same with 20 levels", quicker, ratio(quicker, slower, 0.5))
    many["firm"] = rng.integers(0, 50_000, len(many))
    peer = partial(pyfixest.feols, f"{numbers} | store", many, vcov={"CRV1": "firm"})
    contest(
        "errors in 50,000 clusters",
        lambda: lw.fit(many, formula, cluster="firm").standard_errors,
        ("pyfixest", lambda: peer().se(), 1),
    )
