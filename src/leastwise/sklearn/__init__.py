"""Drop-ins for scikit-learn's linear models: their arguments and defaults, solved exactly."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError("leastwise.sklearn needs scikit-learn: pip install scikit-learn")

from leastwise.sklearn.lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV
from leastwise.sklearn.least_squares import LinearRegression
from leastwise.sklearn.quantile import QuantileRegressor
from leastwise.sklearn.ridge import Ridge, RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
]
