"""Quantile regression: the plane that has a given share of the rows at or below it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace as changed
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.core.solve import solve, solve_if_vouched
from leastwise.covariances.base import Covariance
from leastwise.covariances.nid import Nid
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.estimators.base import Estimator, Evidence
from leastwise.passes.estimate import Estimate
from leastwise.passes.quantiles import Terms, planes
from leastwise.passes.steps import Question
from leastwise.spec.request import Spec
from leastwise.spec.values import checked_share
from leastwise.wording import counted

#: With fewer rows than this for each term beyond the quantile, it is mostly the extreme rows.
_FEWEST_BEYOND = 3


class Quantile(Estimator, frozen=True, tag="quantile"):
    """Minimises the check loss: `quantile` × each miss above, and 1 − `quantile` × each below.

    `loss` is its weighted mean, and `level_loss` that of the best model with only an intercept.
    """

    quantile: float
    loss: float | None = None
    level_loss: float | None = None
    unique: bool = True

    reads_rows = True
    estimates_the_mean = False

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        if spec.quantile is None:
            return None
        spec.refuse_beside("quantile", "lasso", "ridge", "solver")
        return cls(checked_share("quantile", spec.quantile, ends=False))

    @property
    def name(self) -> str:
        return "quantile regression"

    @property
    def estimand(self) -> str:
        return quantile_name(self.quantile)

    @property
    def pseudo_r_squared(self) -> float | None:
        """Koenker and Machado's R¹: the share of the loss that the predictors remove."""
        if self.loss is None or not self.level_loss:
            return None
        return max(0.0, 1 - self.loss / self.level_loss)

    def estimate(self, evidence: Evidence) -> tuple[Self, Solution] | None:
        """Least squares finds the redundant columns, the axes and a start for `refined`."""
        solution = (solve if evidence.final else solve_if_vouched)(evidence.gram)
        return None if solution is None else (self, solution)

    def refined(self, fit: Estimate) -> Question[tuple[Self, Solution]]:
        if not fit.rank:
            raise LeastwiseError("Every term is zero in every row, so there is nothing to fit.")
        terms = Terms(fit)
        searches = [terms.search(self.quantile, fit.n)]
        searches += [terms.level_search(self.quantile, fit.n)] if fit.design.intercept else []
        plane, *_ = yield from planes(fit, terms, searches)
        loss, *level = (search.loss / terms.weight for search in searches)
        level_loss = level[0] if level and fit.solution.tss else None
        learnt = replace(self, loss=loss, level_loss=level_loss, unique=plane.unique)
        return learnt, changed(terms.solution(fit, plane), vouched=np.array(True))

    def covariance(self, spec: Spec) -> Covariance:
        kind = str(spec.se or "nid").lower()
        if spec.cluster or getattr(spec, "lags", None) is not None or kind not in ("nid", "none"):
            raise LeastwiseError(
                "A quantile has its own errors, which allow uneven spread but take the rows as "
                "independent. Use ",
                Option("se", "nid"),
                " or ",
                Option("se", "none"),
                ", with no clusters or lags.",
            )
        return Nid(self.quantile) if kind == "nid" else Covariance()

    def refit(self, gram: Gram) -> Solution:
        raise LeastwiseError(
            "Validation measures squared error, which a quantile does not aim to lessen, and "
            "refits from moments, which do not settle one. Fit some rows, and score the rest."
        )

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        whose = "rows" if fit.design.weights is None else "rows' weight"
        yield Problem(
            "quantile",
            f"This is quantile regression: it estimates the {self.estimand} of "
            f"{fit.design.response.name}, not its average. It aims to have "
            f"{100 * self.quantile:.6g}% of the {whose} at or below their estimate.",
        )
        if not self.unique:
            yield Problem(
                "not_unique",
                "Other coefficients fit these rows exactly as well, as any number between the "
                "middle two is a median of an even count. These give the lowest estimates.",
            )
        beyond = fit.n * min(self.quantile, 1 - self.quantile)
        if beyond < _FEWEST_BEYOND * fit.rank:
            yield Problem(
                "few_rows_beyond",
                f"{counted(fit.n, 'row')} are few for the {self.estimand} with "
                f"{counted(fit.rank, 'term')}: it rests on a handful of them.",
            )

    def to_dict(self) -> dict[str, Any]:
        return {
            "quantile": self.quantile,
            "quantile_loss": self.loss,
            "pseudo_r_squared": self.pseudo_r_squared,
        }


def quantile_name(quantile: float) -> str:
    """`median`, `75th percentile`, `2.5th percentile`."""
    percent = f"{100 * quantile:.6g}"
    is_odd_one = percent.isdigit() and percent not in ("11", "12", "13")
    ending = {"1": "st", "2": "nd", "3": "rd"}.get(percent[-1], "th") if is_odd_one else "th"
    return "median" if quantile == 0.5 else f"{percent}{ending} percentile"
