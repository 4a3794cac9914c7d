"""Correct digits on NIST's certified regressions."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np

import leastwise as lw
from benchmarks.timing import header, row

REFERENCE_DATA = Path(__file__).parents[2] / "shared" / "data"


def digits(found, certified):
    """Of the worst value: relative, or absolute where the certified value is zero."""
    pairs = zip((Decimal(value or 0) for value in found), map(Decimal, certified), strict=True)
    error = max(abs(value - true) / (abs(true) or 1) for value, true in pairs)
    return f"{min(15, max(0, -error.log10())):.1f}"


def nist(rng):
    """Correct digits of the worst coefficient (and, for ours, of the worst standard error)."""
    import statsmodels.api as sm
    from sklearn.linear_model import LinearRegression

    folder = REFERENCE_DATA / "nist"
    if not folder.is_dir():
        print("Skipped: NIST's data sets are not in ../shared/data/nist.")
        return
    header("set", "formula", "errors", "arrays", "errors", "scikit-learn", "statsmodels")
    for name, truth in json.loads((folder / "certified.json").read_text()).items():
        path, intercept = folder / f"{name}.csv", truth["intercept"]
        data = np.loadtxt(path, delimiter=",", skiprows=1)
        y, X, terms = data[:, 0], data[:, 1:], "."
        if X.shape[1] == 1:
            X, terms = X ** np.arange(1, truth["degree"] + 1), f"poly(x, {truth['degree']})"
        fits = (
            lw.fit(path, f"y ~ {terms}", intercept=intercept),
            lw.fit_arrays(X, y, intercept=intercept),
        )
        theirs = LinearRegression(fit_intercept=intercept).fit(X, y)
        peers = [
            [theirs.intercept_] * intercept + list(theirs.coef_),
            sm.OLS(y, sm.add_constant(X) if intercept else X).fit().params,
        ]
        keys = ("coefficients", "standard_errors")
        ours = [digits(getattr(fit, key).values(), truth[key]) for fit in fits for key in keys]
        row(name, *ours, *(digits(peer, truth["coefficients"]) for peer in peers))
