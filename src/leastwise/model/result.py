"""The result of a fit, as data. Definitions follow R's `lm`; what is undefined is None."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite, log, pi, sqrt
from typing import Literal

import numpy as np

from leastwise.core import distributions
from leastwise.core.dd import Array
from leastwise.core.distributions import defined
from leastwise.covariances.base import Covariance
from leastwise.design.expressions import describe
from leastwise.design.percent import percent_steps, references
from leastwise.estimators.base import Estimator
from leastwise.estimators.descent import ByDescent, Descent
from leastwise.passes.estimate import Estimate
from leastwise.ranges.ranging import TEXTBOOK, Deferred, Ranging
from leastwise.spec.values import checked_level


@dataclass(frozen=True)
class TermEstimate:
    """One row of the coefficient table. `df` is that of its test and interval.

    When the target is log(y), `percent` is the effect on y: of a rise of 1% in x for log(x), and
    otherwise of one unit. A power or an interaction has none.
    """

    name: str
    estimate: float | None
    std_error: float | None
    t: float | None
    p_value: float | None
    lower: float | None
    upper: float | None
    percent: float | None
    df: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Result(Estimate):
    """A fitted linear model. It holds moments, never rows."""

    estimator: Estimator
    covariance: Covariance
    #: One of many groups defers it, since most are never asked for a range.
    ranger: Ranging | Deferred = TEXTBOOK
    #: By numeric column, the rows at its greatest value, where weights keep moments from telling.
    rows_at_high: Mapping[int, int] = field(default_factory=dict)

    @property
    def ranging(self) -> Ranging:
        return self.ranger if isinstance(self.ranger, Ranging) else self.ranger()

    @property
    def ranges_kind(self) -> Literal["textbook", "calibrated"]:
        """How the range for one new case is made."""
        return "textbook" if self.ranging.calibration is None else "calibrated"

    @property
    def mean_weight(self) -> float:
        """Which a new case has, unless it is given one."""
        return float(self.moments.tables[0, 0].hi[0, 0, 0]) / self.n if self.design.weights else 1.0

    @property
    def formula(self) -> str:
        return self.design.formula

    @property
    def target(self) -> str:
        return describe(self.design.target)

    @property
    def se(self) -> str:
        """The kind of standard errors."""
        return self.covariance.name

    @property
    def descent(self) -> Descent | None:
        """The run of gradient descent, with its history; None for any other solver."""
        return self.estimator.run if isinstance(self.estimator, ByDescent) else None

    @property
    def stated_df(self) -> int | None:
        """The residual degrees of freedom, which a penalty leaves undefined."""
        return None if self.estimator.is_penalised else self.df_residual

    @property
    def rows_dropped(self) -> int:
        """Rows left out for a missing value."""
        return self.provenance.dropped.incomplete

    @property
    def mse(self) -> float:
        """The mean squared residual: RSS / n, or with weights RSS over their sum."""
        return self.rss / self.n / self.mean_weight

    @property
    def rmse(self) -> float:
        return sqrt(self.mse)

    @property
    def r_squared(self) -> float | None:
        """1 − RSS / TSS, with TSS about the mean, or about zero if there is no intercept."""
        total = 0.0 if self.estimator.estimand else float(self.solution.tss)
        if total and self.is_least_squares:
            return max(0.0, 1 - self.rss / total) if self.df_model or self.design.absorbed else 0.0
        return 1 - self.rss / total if total else None

    @property
    def within_r_squared(self) -> float | None:
        """The share that the predictors explain of what absorbed effects leave."""
        if not self.design.absorbed:
            return None
        left, noise = self.gram.spread_norms[-1], self.gram.noise[-1]
        return float(max(0.0, 1 - self.rss / left**2)) if left > noise else None

    @property
    def absorbed(self) -> dict[str, dict[str, float]]:
        """By absorbed factor, each level's effect. The first factor carries the constant."""
        if (effects := self.coding.effects) is None:
            return {}
        each = zip(effects.factors, effects.on_the_target(self.solution.coefficients), strict=True)
        return {f.column.name: dict(zip(f.labels, own.tolist(), strict=True)) for f, own in each}

    @property
    def is_least_squares(self) -> bool:
        return self.estimator.is_least_squares

    @property
    def df_model(self) -> int:
        """The terms that were not dropped, less the intercept."""
        return int(np.count_nonzero(self.solution.kept[1:]))

    @property
    def adj_r_squared(self) -> float | None:
        if self.sigma is None or self.r_squared is None:
            return None
        return 1 - (1 - self.r_squared) * (self.n - self.design.intercept) / self.df_residual

    @cached_property
    def _f_test(self) -> tuple[float, float]:
        if not (self.covariance.scale(self) and self.df_model):
            return np.nan, self.df_residual
        if self.sigma and not (self.covariance.reads_rows or self.design.absorbed):
            explained = max(float(self.solution.tss) - self.rss, 0.0)
            return explained / self.df_model / self.sigma**2, self.df_residual
        slopes = 1 + np.flatnonzero(self.solution.kept[1:])
        factor, estimates = self.solution.factor[slopes], self.solution.coefficients[slopes]
        return self.covariance.f_test(self, factor.T, estimates)

    @property
    def f_statistic(self) -> float | None:
        """The test that every slope is zero: Wald's, if the errors are robust."""
        return defined(self._f_test[0])

    @property
    def f_p_value(self) -> float | None:
        f, df = self._f_test
        return distributions.f_p_value(f, self.df_model, df) if isfinite(f) else None

    @property
    def log_likelihood(self) -> float | None:
        if not self.sigma:
            return None
        variance = self.rss / self.n
        return (float(self.moments.log_weight[0]) - self.n * (log(2 * pi * variance) + 1)) / 2

    @property
    def aic(self) -> float | None:
        """σ counts as a parameter, here and in `bic`."""
        return self._criterion(2)

    @property
    def bic(self) -> float | None:
        return self._criterion(log(self.n))

    def _criterion(self, penalty: float) -> float | None:
        likelihood = self.log_likelihood
        return None if likelihood is None else penalty * (self.parameters + 1) - 2 * likelihood

    def errors_along(self, directions: Array) -> Array:
        """The standard error of each column of `directions`, given in the orthonormal basis."""
        return self.covariance.errors(self, directions)

    @cached_property
    def _errors(self) -> Array:
        return self.errors_along(self._directions)

    @property
    def _directions(self) -> Array:
        """The coefficients', one to a column. A fit with no errors may be spared its factor."""
        if self.covariance.scale(self) is None:
            return np.empty((0, len(self.solution.kept)))
        return self.solution.factor.T

    def _listed(self, values: Array) -> list[float | None]:
        pairs = zip(values.tolist(), self.solution.kept.tolist(), strict=True)
        return [v if kept and isfinite(v) else None for v, kept in pairs][self.coding.first :]

    @property
    def coefficients(self) -> dict[str, float | None]:
        """By term name, in model order. A dropped column has None."""
        return dict(zip(self.coding.names, self._listed(self.solution.coefficients), strict=True))

    @property
    def standard_errors(self) -> dict[str, float | None]:
        """By term name, of the kind that `se` names."""
        return dict(zip(self.coding.names, self._listed(self._errors), strict=True))

    @property
    def terms(self) -> list[TermEstimate]:
        """The coefficient table, with 95% intervals."""
        return self.term_estimates(0.95)

    def term_estimates(self, level: float) -> list[TermEstimate]:
        """The coefficient table, with intervals at any level."""
        estimates, errors = self.solution.coefficients, self._errors
        df = self.covariance.df(self, self._directions)
        with np.errstate(all="ignore"):
            t = np.where(errors > 0, estimates / errors, np.nan)
            changes = estimates - np.append(estimates, 0)[references(self.coding)]
            percent = 100 * np.expm1(changes * percent_steps(self.coding))
        reach = distributions.t_quantile(checked_level(level), df) * errors
        p_values = distributions.t_p_values(t, df)
        table = estimates, errors, t, p_values, estimates - reach, estimates + reach, percent
        columns = map(self._listed, [*table, np.where(np.isnan(errors), np.nan, df)])
        return list(map(TermEstimate, self.coding.names, *columns))

    @property
    def p_values(self) -> dict[str, float | None]:
        """By term name, of the test that the coefficient is zero."""
        return {term.name: term.p_value for term in self.terms}

    @property
    def coefficient_covariance(self) -> Array:
        """In the order of the coefficients. A term with no standard error has NaN."""
        scale, first = self.covariance.scale(self), self.coding.first
        defined = np.isfinite(self._errors) & self.solution.kept
        matrix = scale**2 * self.covariance.matrix(self.solution.factor.T) if scale else 0.0
        return np.where(np.outer(defined, defined), matrix, np.nan)[first:, first:]

    @property
    def levels(self) -> dict[str, list[str]]:
        """The levels of each category, in their declared order or else sorted."""
        return {name: [one.label for one in each] for name, each in self.coding.levels.items()}

    @property
    def baselines(self) -> dict[str, str]:
        """The level that each category's others are measured against."""
        coding = self.coding
        chosen = (item for item in coding.baselines.items() if item[0] in coding.contrasted)
        return {name: coding.levels[name][index].label for name, index in chosen}
