import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import nnls
from sklearn import linear_model as theirs
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import check_estimator

from leastwise import sklearn as ours

TIGHT = {"tol": 1e-14, "max_iter": 100_000}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(3, 2, (90, 5)) + rng.normal(size=(90, 1))
    return X, X @ [1, -2, 0.5, 0, 0] + 7 + 3 * rng.normal(size=90), rng.integers(0, 4, 90)


def assert_alike(mine, other, *more, rel=1e-8):
    for name in ("coef_", "intercept_", *more):
        expected = getattr(other, name)
        assert getattr(mine, name) == pytest.approx(expected, rel=rel, abs=1e-10), name
        assert np.shape(getattr(mine, name)) == np.shape(expected) or not np.any(expected), name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted({*ours.__all__} - {"LinearRegression"}))
def test_each_keeps_scikit_learns_contract(name):
    check_estimator(getattr(ours, name)())


@pytest.mark.parametrize("name", ours.__all__)
def test_each_has_scikit_learns_defaults_and_rejects_what_it_rejects(name, data):
    mine, defaults = getattr(ours, name), getattr(theirs, name)().get_params()
    assert defaults.items() <= mine().get_params().items()
    for parameter in mine().get_params():
        bad = "False" if parameter != "cv" else 1.5
        with pytest.raises(ValueError, match=f"The '{parameter}' parameter of {name} must be"):
            mine(**{parameter: bad}).fit(*data[:2])


@pytest.mark.parametrize("targets", [lambda y: y, lambda y: y[:, None], lambda y: np.c_[y, y**2]])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Ridge", {"alpha": 30}),
        ("Ridge", {"alpha": 0, "fit_intercept": False}),
        ("Lasso", {"alpha": 0.5, **TIGHT}),
        ("Lasso", {"alpha": 0.1, "positive": True, "fit_intercept": False, **TIGHT}),
        ("ElasticNet", TIGHT),
        ("RidgeCV", {"alphas": [1, 30, 1000]}),
    ],
)
def test_weighted_and_sparse_fits_are_scikit_learns(data, name, options, targets):
    X, y, weights = data
    mine = getattr(ours, name)(**options).fit(sparse.csr_array(X), targets(y), weights)
    other = getattr(theirs, name)(**options).fit(X, targets(y), weights)
    assert_alike(mine, other)
    assert mine.predict(X).shape == other.predict(X).shape


def test_ridge_takes_a_penalty_for_each_target_and_may_be_positive(data):
    X, y, _ = data
    assert_alike(*(each.Ridge([1, 99]).fit(X, np.c_[y, -y]) for each in (ours, theirs)))
    padded = np.vstack([X - X.mean(axis=0), 3 * np.eye(5)])
    expected, _ = nnls(padded, np.append(y - y.mean(), np.zeros(5)))
    assert ours.Ridge(9, positive=True).fit(X, y).coef_ == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"store_cv_results": True},
        {"store_cv_results": True, "scoring": "neg_mean_absolute_error", "fit_intercept": False},
        {"alpha_per_target": True},
        {"alpha_per_target": True, "scoring": "r2"},
        {"cv": 3},
    ],
)
def test_ridge_is_cross_validated_as_by_scikit_learn(data, options):
    X, y, weights = data
    Y, more = np.c_[y, np.sin(y)], ["cv_results_"] * ("store_cv_results" in options)
    fits = (each.RidgeCV([1, 30, 999], **options).fit(X, Y, weights + 1) for each in (ours, theirs))
    assert_alike(*fits, "alpha_", "best_score_", *more)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LassoCV", {}),
        ("LassoCV", {"cv": TimeSeriesSplit(3), "alphas": [0.01, 1, 0.1], "positive": True}),
        ("ElasticNetCV", {"cv": KFold(3, shuffle=True, random_state=0), "l1_ratio": [0.2, 0.9]}),
    ],
)
def test_the_lasso_is_cross_validated_as_by_scikit_learn(data, name, options):
    fits = (getattr(each, name)(**options, **TIGHT).fit(*data) for each in (ours, theirs))
    assert_alike(*fits, "alpha_", "alphas_", "mse_path_")


def test_groups_reach_the_splitter(data):
    X, y, groups = data
    splits = list(GroupKFold(3).split(X, y, groups))
    by_name = ours.LassoCV(cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert_alike(by_name, ours.LassoCV(cv=splits).fit(X, y), "mse_path_")


@pytest.mark.parametrize("rows", [4, 90])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 0.05, "quantile": 0.83},
        {"alpha": 1e-4, "quantile": 0.1, "fit_intercept": False},
    ],
)
def test_the_penalised_quantile_is_the_linear_programs(data, options, rows):
    X, y, weights = (part[:rows] for part in data)
    weights = weights + np.sqrt(np.arange(rows) + 2)
    assert_alike(*(each.QuantileRegressor(**options).fit(X, y, weights) for each in (ours, theirs)))


def test_ransac_takes_ours_for_a_linear_regression(data):
    X, y = data[0], data[0] @ np.arange(5.0)
    y[:9] += 500
    ransac = theirs.RANSACRegressor(ours.LinearRegression(), random_state=0).fit(X, y)
    assert ransac.estimator_.coef_ == pytest.approx(np.arange(5.0), abs=1e-10)
