"""The frozen result of a fit. Definitions follow R's `lm`; what is undefined is None."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import isfinite, log, pi, sqrt
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.gram import Gram, assemble
from leastwise.core.moments import Moments
from leastwise.core.solution import Solution
from leastwise.design.coding import Coding
from leastwise.design.expressions import describe
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError, Problem
from leastwise.model import inference, text
from leastwise.model.display import Displayed, Section
from leastwise.model.inference import Sandwich, defined
from leastwise.model.provenance import Provenance
from leastwise.model.settings import ReadKeywords, Settings, checked_level
from leastwise.output import StrPath

if TYPE_CHECKING:
    from leastwise.model.descent import Descent

_SCALARS = (
    "formula", "target", "n", "rows_dropped", "df_residual", "r_squared", "adj_r_squared", "mse",
    "rmse", "sigma", "f_statistic", "f_p_value", "log_likelihood", "aic", "bic", "se", "ridge",
)  # fmt: skip


@dataclass(frozen=True)
class TermEstimate:
    """One row of the coefficient table. `percent` is the effect on y when the target is log(y)."""

    name: str
    estimate: float | None
    std_error: float | None
    t: float | None
    p_value: float | None
    lower: float | None
    upper: float | None
    percent: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Displayed):
    """A fitted linear model. It holds moments, never rows."""

    coding: Coding
    moments: Moments
    solution: Solution
    settings: Settings
    provenance: Provenance
    sandwich: Sandwich | None = None
    descent: Descent | None = None

    @property
    def design(self) -> Design:
        return self.coding.design

    @cached_property
    def gram(self) -> Gram:
        rounding = self.design.layout.rounding
        return assemble(self.moments, self.coding.places, self.design.intercept, rounding).group(0)

    @property
    def formula(self) -> str:
        return self.design.formula

    @property
    def target(self) -> str:
        return describe(self.design.target)

    @property
    def se(self) -> str:
        """The kind of standard errors."""
        return self.settings.se

    @property
    def ridge(self) -> float | None:
        """The penalty, given or chosen."""
        return self.settings.ridge or None

    @cached_property
    def n(self) -> int:
        """Rows fitted."""
        return self.moments.rows

    @property
    def rows_dropped(self) -> int:
        """Rows left out for a missing value."""
        return self.provenance.dropped.incomplete

    @cached_property
    def rank(self) -> int:
        """Terms that were not dropped."""
        return int(np.count_nonzero(self.solution.kept))

    @property
    def df_residual(self) -> int | None:
        return None if self.ridge else self.n - self.rank

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares."""
        return float(self.solution.rss)

    @property
    def mse(self) -> float:
        """RSS / n."""
        return self.rss / self.n

    @property
    def rmse(self) -> float:
        return sqrt(self.mse)

    @property
    def r_squared(self) -> float | None:
        """1 − RSS / TSS, with TSS about the mean, or about zero if there is no intercept."""
        total = float(self.solution.tss)
        if total and self.is_least_squares:
            return max(0.0, 1 - self.rss / total) if self.df_model else 0.0
        return 1 - self.rss / total if total else None

    @property
    def is_least_squares(self) -> bool:
        """False for ridge, and for a descent that stopped short: the usual theory fails there."""
        return not self.ridge and (self.descent is None or self.descent.optimal)

    @property
    def df_model(self) -> int:
        return self.rank - self.design.intercept

    @property
    def sigma(self) -> float | None:
        """√(RSS / df)."""
        df = self.n - self.rank
        return sqrt(self.rss / df) if self.is_least_squares and df > 0 else None

    @property
    def adj_r_squared(self) -> float | None:
        if self.sigma is None or self.r_squared is None:
            return None
        return 1 - (1 - self.r_squared) * (self.n - self.design.intercept) / (self.n - self.rank)

    @cached_property
    def f_statistic(self) -> float | None:
        """The test that every slope is zero: Wald's, if the errors are robust."""
        if not self.sigma or not self.df_model:
            return None
        if self.sandwich is None:
            return max(float(self.solution.tss) - self.rss, 0.0) / self.df_model / self.sigma**2
        slopes = 1 + np.flatnonzero(self.solution.kept[1:])
        factor, estimates = self.solution.factor[slopes], self.solution.coefficients[slopes]
        return defined(inference.wald(factor, estimates / self.sigma, self.sandwich) / len(slopes))

    @property
    def f_p_value(self) -> float | None:
        f = self.f_statistic
        return None if f is None else inference.f_p_value(f, self.df_model, self.n - self.rank)

    @property
    def log_likelihood(self) -> float | None:
        if not self.sigma:
            return None
        return (float(self.moments.log_weight[0]) - self.n * (log(2 * pi * self.mse) + 1)) / 2

    @property
    def aic(self) -> float | None:
        """σ counts as a parameter, here and in `bic`."""
        return self._criterion(2)

    @property
    def bic(self) -> float | None:
        return self._criterion(log(self.n))

    def _criterion(self, penalty: float) -> float | None:
        likelihood = self.log_likelihood
        return None if likelihood is None else penalty * (self.rank + 1) - 2 * likelihood

    def errors_along(self, directions: Array) -> Array:
        """The standard error of each column of `directions`, given in the orthonormal basis."""
        if self.sigma is None:
            return np.full(directions.shape[1], np.nan)
        if self.sandwich is not None:
            return self.sigma * np.sqrt(self.sandwich.variances(directions))
        errors: Array = self.sigma * np.sqrt(np.einsum("ij,ij->j", directions, directions))
        return errors

    @cached_property
    def _errors(self) -> Array:
        return self.errors_along(self.solution.factor.T)

    def _listed(self, values: Array) -> list[float | None]:
        pairs = zip(values.tolist(), self.solution.kept.tolist(), strict=True)
        return [v if kept and isfinite(v) else None for v, kept in pairs][self.coding.first :]

    @property
    def coefficients(self) -> dict[str, float | None]:
        """By term name, in model order. A dropped column has None."""
        return dict(zip(self.coding.names, self._listed(self.solution.coefficients), strict=True))

    @property
    def standard_errors(self) -> dict[str, float | None]:
        return dict(zip(self.coding.names, self._listed(self._errors), strict=True))

    @property
    def terms(self) -> list[TermEstimate]:
        """The coefficient table, with 95% intervals."""
        return self.term_estimates(0.95)

    def term_estimates(self, level: float) -> list[TermEstimate]:
        """The coefficient table, with intervals at any level."""
        estimates, errors, df = self.solution.coefficients, self._errors, max(self.n - self.rank, 1)
        with np.errstate(all="ignore"):
            t = np.where(errors > 0, estimates / errors, np.nan)
            percent = 100 * np.expm1(estimates if self.design.logged else np.nan * estimates)
        percent[0] = np.nan
        reach = inference.t_quantile(checked_level(level), df) * errors
        p_values = inference.t_p_values(t, df)
        table = estimates, errors, t, p_values, estimates - reach, estimates + reach, percent
        return list(map(TermEstimate, self.coding.names, *map(self._listed, table)))

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest fitted value of each numeric predictor."""
        low, high = self.moments.low[0].tolist(), self.moments.high[0].tolist()
        return {name: (low[at], high[at]) for name, at in self.design.layout.raw.items()}

    @property
    def levels(self) -> dict[str, list[str]]:
        """The levels of each category, in sorted order."""
        return {name: [one.label for one in each] for name, each in self.coding.levels.items()}

    @property
    def baselines(self) -> dict[str, str]:
        """The level that each category's others are measured against."""
        coding = self.coding
        chosen = (item for item in coding.baselines.items() if item[0] in coding.contrasted)
        return {name: coding.levels[name][index].label for name, index in chosen}

    @property
    def notes(self) -> list[Problem]:
        """What was done to the data, and why anything is undefined."""
        from leastwise.model.notes import model_notes

        return [*self.provenance.notes, *self.provenance.row_notes(self.n), *model_notes(self)]

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """What `leastwise fit --json` prints."""
        return {
            **{name: getattr(self, name) for name in _SCALARS},
            "level": level,
            "baselines": self.baselines,
            "terms": [dict(vars(term)) for term in self.term_estimates(level)],
            "notes": [note.to_dict() for note in self.notes],
            **({} if self.descent is None else {"descent": self.descent.to_dict()}),
        }

    def predict(
        self,
        data: Any,
        level: float | None = 0.95,
        *,
        weights: str | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Any:
        """A table of `estimate`, `lower`, `upper`, `mean_lower`, `mean_upper` and `extrapolated`.

        `lower` and `upper` are the range for one new case, whose weight is 1 unless `weights` names
        a column. With `level=None` the ranges are left out, which is quicker.
        """
        from leastwise.model.predict import predict

        return predict(self, data, level, weights, reading)

    def update(self, data: Any, *, scheduler: Any = None, **reading: Unpack[ReadKeywords]) -> Fit:
        """The fit on these rows and the earlier ones together."""
        from leastwise.model.combine import update

        return update(self, data, scheduler, reading)

    def save(self, path: StrPath) -> None:
        """Write the model as JSON, which `load` reads. It holds no rows."""
        from leastwise.model.model_file import save

        save(self, path)

    def sections(self) -> list[Section]:
        return text.sections(self)


def need_fit(given: object) -> None:
    if not isinstance(given, Fit):
        raise LeastwiseError(
            f"This needs a fit, and was given {type(given).__name__}. "
            "Pass what lw.fit or lw.load returned, or one group of lw.fit_by."
        )
