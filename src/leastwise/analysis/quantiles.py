"""One model at several quantiles, from shared passes."""

from collections.abc import Iterable
from dataclasses import replace

from leastwise.core.solve import solve
from leastwise.covariances.base import Covariance
from leastwise.covariances.nid import Nid
from leastwise.errors import LeastwiseError
from leastwise.estimators.descent import ByDescent
from leastwise.estimators.least_squares import LeastSquares
from leastwise.estimators.quantile import Quantile
from leastwise.model.fitting import refined, with_errors
from leastwise.model.result import Result
from leastwise.passes.steps import Question, together


def by_least_squares(fit: Result) -> Result:
    """The same model for the average, with no errors."""
    kind = fit.estimator.exact if isinstance(fit.estimator, ByDescent) else fit.estimator
    if not isinstance(kind, LeastSquares | Quantile):
        raise LeastwiseError(
            f"Quantiles are drawn for least squares or for a quantile, not for {kind.name}."
        )
    return replace(fit, solution=solve(fit.gram), estimator=LeastSquares(), covariance=Covariance())


def at_quantiles(
    fit: Result, quantiles: Iterable[float], errors: bool
) -> Question[dict[float, Result]]:
    """From lowest to highest, with the fit's own quantile among them."""
    start, own = by_least_squares(fit), fit.estimator
    wanted = sorted({*quantiles, *([own.quantile] if isinstance(own, Quantile) else [])})

    def at(quantile: float) -> Question[Result]:
        covariance = Nid(quantile) if errors else Covariance()
        found = yield from refined(
            replace(start, estimator=Quantile(quantile), covariance=covariance)
        )
        return (yield from with_errors(found))

    return dict(zip(wanted, (yield from together(list(map(at, wanted)))), strict=True))
