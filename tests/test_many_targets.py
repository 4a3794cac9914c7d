"""Several targets take one pass, and each gets the fit that it would have had alone."""

import numpy as np
import pytest
import scipy.sparse

import leastwise as lw
from leastwise.sklearn import Lasso, LinearRegression, Ridge, targets


def problem(height, count=5):
    rng = np.random.default_rng(height)
    X = rng.normal(size=(height, 9)) * (rng.random((height, 9)) < 0.3)
    Y = X @ rng.normal(size=(9, count)) + 7
    Y[:, 1:] += rng.normal(size=(height, count - 1))  # The first is fitted perfectly.
    return X, Y * 10.0 ** (np.arange(count) % 5), rng.uniform(0.5, 2, height)


@pytest.mark.parametrize("model", [LinearRegression, Ridge, Lasso])
@pytest.mark.parametrize("form", [np.asarray, np.float32, scipy.sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_each_target_gets_its_own_fit(model, form, intercept):
    X, Y, weights = problem(200)
    together = model(fit_intercept=intercept).fit(form(X), Y, weights)
    alone = [model(fit_intercept=intercept).fit(form(X), y, weights) for y in Y.T]
    np.testing.assert_allclose(together.coef_, [each.coef_ for each in alone], rtol=1e-11)
    np.testing.assert_allclose(together.intercept_, [each.intercept_ for each in alone], rtol=1e-11)


@pytest.mark.parametrize(
    ("height", "count", "passes"), [(200, 50, 1), (50, 130, 2), (110_000, 5, 2)]
)
def test_the_rows_are_read_again_only_for_a_new_batch_or_more_digits(
    height, count, passes, monkeypatch
):
    X, Y, _ = problem(height, count)
    calls, accumulate = [], targets.accumulate
    monkeypatch.setattr(
        targets, "accumulate", lambda *a, **k: calls.append(1) or accumulate(*a, **k)
    )
    monkeypatch.setattr("leastwise.passes.gather.accumulate", None)
    model, design = LinearRegression().fit(X, Y), np.column_stack([np.ones(height), X])
    expected, rss, *_ = np.linalg.lstsq(design, Y)
    assert len(calls) == passes
    np.testing.assert_allclose(model.coef_, expected[1:].T, rtol=1e-8)
    errors = np.sqrt(np.linalg.inv(design.T @ design).diagonal() * rss[-1] / (height - 10))
    np.testing.assert_allclose(list(model.fit_[-1].standard_errors.values()), errors, rtol=1e-8)
    assert model.fit_[0].rss == 0


def test_weightless_rows_a_repeated_column_and_chunks_change_nothing():
    X, Y, weights = problem(200)
    X[:, 4], weights[::3] = X[:, 0] - X[:, 1], 0
    expected = [LinearRegression().fit(X, y, weights).coef_ for y in Y.T]
    kept = weights > 0
    chunked = LinearRegression().partial_fit(X[:90], Y[:90], weights[:90])
    chunked.partial_fit(X[90:][kept[90:]], Y[90:][kept[90:]], weights[90:][kept[90:]])
    for model in (LinearRegression().fit(X[kept], Y[kept], weights[kept]), chunked):
        np.testing.assert_allclose(model.coef_, expected, rtol=1e-11)


@pytest.mark.parametrize(("bad", "message"), [(np.nan, "NaN"), (1e150, "too large")])
def test_a_bad_value_in_one_target_is_named(bad, message):
    X, Y, _ = problem(200)
    Y[17, 3] = bad
    with pytest.raises(lw.LeastwiseError, match=f"y is {message}"):
        LinearRegression().fit(X, Y)
