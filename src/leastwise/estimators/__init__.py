"""Kinds of model, one to a file."""

from leastwise.estimators.absorbed import Absorbed
from leastwise.estimators.base import Estimator
from leastwise.estimators.descent import ByDescent
from leastwise.estimators.lasso import Lasso
from leastwise.estimators.least_squares import LeastSquares
from leastwise.estimators.quantile import Quantile
from leastwise.estimators.ridge import Ridge
from leastwise.spec.request import Spec

#: Every kind that can be saved. The first that a request asks for is used, so a kind must refuse
#: the options of those after it that it cannot honour.
ESTIMATORS: tuple[type[Estimator], ...] = (
    Quantile,
    Lasso,
    ByDescent,
    Ridge,
    LeastSquares,
    Absorbed,
)


def choose_estimator(spec: Spec) -> Estimator:
    return next(filter(None, (kind.asked_for(spec) for kind in ESTIMATORS)))
