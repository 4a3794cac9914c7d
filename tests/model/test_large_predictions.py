"""Many rows take a compiled kernel, which must give the textbook's answers too."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import leastwise as lw

ROWS = 400_003


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (60, 4))
    return X, X @ [1, -2, 3, 0.5] + 900 + rng.normal(0, 5, 60)


def textbook(X, y, new, intercept):
    X, new = (np.column_stack([np.ones(len(a))] * intercept + [a.astype(float)]) for a in (X, new))
    coefficients, (rss,), _, _ = np.linalg.lstsq(X, y)
    df, estimate = len(y) - X.shape[1], new @ coefficients
    leverage = np.einsum("ij,ij->i", new @ np.linalg.inv(X.T @ X), new)
    one, mean = (stats.t.ppf(0.975, df) * np.sqrt(rss / df * (leverage + k)) for k in (1, 0))
    ends = [estimate + reach for reach in (0, -one, one, -mean, mean)]
    return np.column_stack([*ends, np.sqrt(rss / df * leverage)])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "layout",
    [np.asarray, np.asfortranarray, np.float32, np.int32, lambda new: new[::-1]],
    ids=["C", "Fortran", "float32", "int32", "reversed"],
)
def test_estimates_ranges_and_flags_in_any_layout(fitted, layout, intercept):
    X, y = fitted
    new = layout(np.random.default_rng(1).uniform(-2, 102, (ROWS, 4)))
    fit = lw.fit_arrays(X, y, intercept=intercept)
    found, expected = fit.predict(new), textbook(X, y, new, intercept)
    np.testing.assert_allclose(found.drop("extrapolated"), expected, rtol=1e-11, atol=1e-9)
    outside = ((new < X.min(axis=0)) | (new > X.max(axis=0))).any(axis=1)
    np.testing.assert_array_equal(found["extrapolated"], outside)
    assert fit.predict(new, level=None)["estimate"].equals(found["estimate"])


def test_a_gap_among_many_rows_is_a_null_in_its_place(fitted):
    X, y = fitted
    new = pd.DataFrame(np.tile(X[:1], (ROWS, 1)), columns=["x0", "x1", "x2", "x3"])
    new.loc[123_456, "x2"] = np.nan
    found = lw.fit_arrays(X, y).predict(new)
    assert found.index[found["upper"].isna()].tolist() == [123_456]
    np.testing.assert_allclose(found.iloc[-1, :5].astype(float), textbook(X, y, X[:1], True)[0][:5])


@pytest.mark.parametrize(("bad", "words"), [(np.nan, "NaN"), (-np.inf, "infinite")])
def test_a_bad_value_in_an_array_is_named(fitted, bad, words):
    new = np.ones((ROWS, 4))
    new[300_000, 1] = bad
    with pytest.raises(lw.LeastwiseError, match=f"x1 is {words} on row 300000"):
        lw.fit_arrays(*fitted).predict(new)
