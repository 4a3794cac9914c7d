import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import nnls
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

import leastwise as lw
from leastwise.sklearn import LinearRegression


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(3, 2, (200, 4))
    return X, X @ [1, -2, 0.5, 3] + 7 + rng.normal(size=200)


@pytest.mark.filterwarnings("ignore:There are fewer rows")
@parametrize_with_checks([LinearRegression(), LinearRegression(solver="gd")])
def test_it_keeps_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csc_matrix, sparse.coo_array, pd.DataFrame])
def test_it_gives_scikit_learns_answers_for_several_weighted_targets(data, intercept, convert):
    X, y = data
    Y, weights = np.column_stack([y, y**2]), np.arange(200) % 4
    ours = LinearRegression(fit_intercept=intercept).fit(convert(X), Y, weights)
    theirs = linear_model.LinearRegression(fit_intercept=intercept).fit(X, Y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-11)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-11)
    np.testing.assert_allclose(ours.singular_, theirs.singular_, rtol=1e-11)
    assert ours.score(convert(X), Y) == pytest.approx(theirs.score(X, Y), rel=1e-12)
    assert (ours.rank_, len(ours.fit_)) == (4, 2)


def test_a_redundant_column_gets_zero(data):
    X, y = data
    model = LinearRegression().fit(np.column_stack([X, X[:, 0] - X[:, 1]]), y)
    expected = linear_model.LinearRegression().fit(X, y).coef_
    np.testing.assert_allclose(model.coef_, [*expected, 0], rtol=1e-12)


def test_partial_fit_is_exact_even_a_row_at_a_time_on_timestamps():
    seconds = 1.7e9 + np.arange(60.0)
    model = LinearRegression()
    with pytest.warns(UserWarning, match=r"fewer rows \(1\) than terms \(2\)"):
        for second in seconds:
            model.partial_fit([[second]], [0.25 * (second - 1.7e9)])
    assert (model.coef_[0], model.intercept_) == pytest.approx((0.25, -4.25e8), rel=1e-13)
    assert model.fit_.n == 60


def test_partial_fit_goes_on_after_pickling_and_fit_starts_again(data):
    X, y = data
    model = pickle.loads(pickle.dumps(LinearRegression().fit(X[:50], y[:50])))
    model.partial_fit(X[50:], y[50:])
    np.testing.assert_allclose(model.coef_, linear_model.LinearRegression().fit(X, y).coef_)
    assert model.fit(X[:20], y[:20]).fit_.n == 20


def test_with_fewer_rows_than_terms_it_solves_and_warns(data):
    X, y = (part[:3] for part in data)
    with pytest.warns(UserWarning, match="fewer rows"):
        model = LinearRegression().fit(X, y)
    np.testing.assert_allclose(model.predict(X), y)


def test_the_full_fit_uses_the_frames_names(data):
    frame = pd.DataFrame(data[0], columns=["a", "b", "y", "d"])
    fit = LinearRegression().fit(frame, data[1]).fit_
    assert list(fit.standard_errors) == ["Intercept", "a", "b", "y", "d"]
    assert (fit.predict(frame)["upper"] > fit.predict(frame)["mean_upper"]).all()


def test_a_grid_search_over_a_pipeline_finds_the_degree():
    x = np.random.default_rng(1).uniform(-2, 2, (80, 1))
    pipeline = make_pipeline(PolynomialFeatures(), LinearRegression())
    grid = {"polynomialfeatures__degree": [1, 2, 3], "linearregression__solver": ["exact", "gd"]}
    search = GridSearchCV(pipeline, grid).fit(x, x[:, 0] ** 3 - x[:, 0])
    assert search.best_params_["polynomialfeatures__degree"] == 3
    assert search.predict([[3.0]]) == pytest.approx(24)


def test_an_unfinished_descent_warns(data):
    with pytest.warns(ConvergenceWarning):
        LinearRegression(solver=lw.GradientDescent(1e-4, 10)).fit(*data)


@pytest.mark.parametrize("seed", range(5))
def test_positive_matches_lawson_and_hanson(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(40, 8)) + rng.normal(size=(40, 1)), rng.normal(size=40)
    expected, _ = nnls(X - X.mean(axis=0), y - y.mean())
    np.testing.assert_allclose(
        LinearRegression(positive=True).fit(X, y).coef_, expected, atol=1e-12
    )


def test_large_sparse_input_is_read_a_block_at_a_time():
    X = sparse.random_array((60_000, 40), density=0.05, rng=0, format="csr")
    model = LinearRegression().fit(X, X @ np.arange(40.0) + 2)
    np.testing.assert_allclose(model.coef_, np.arange(40.0), atol=1e-10)
