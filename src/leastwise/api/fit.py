"""The public face of a fitted model."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast

from leastwise.api import habits
from leastwise.core.dd import Array
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.estimators.descent import Descent
from leastwise.estimators.lasso import Lasso, Path
from leastwise.model.notes import all_notes
from leastwise.model.opening import open_new_rows
from leastwise.model.result import Result, TermEstimate
from leastwise.output import StrPath
from leastwise.views import summary
from leastwise.views.display import Displayed, Section

if TYPE_CHECKING:
    from leastwise.analysis.score import Score
    from leastwise.model.groups import Groups

Value = TypeVar("Value")


class _OfResult(Generic[Value]):
    """The result's attribute of the same name, with its documentation."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self.__doc__ = name, getattr(Result, name).__doc__

    def __get__(self, fit: Fit | None, owner: type) -> Value:
        return cast(Value, self if fit is None else getattr(fit._result, self._name))

    def __set__(self, fit: Fit, value: object) -> None:
        raise AttributeError("A fit is frozen. Make another with lw.fit.")


class Fit(Displayed):
    """A fitted linear model. It holds moments, never rows. What is undefined is None."""

    def __init__(self, result: Result, pandas: bool = False) -> None:
        self._result, self._pandas = result, pandas

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if hasattr(type(self), name):  # A property failed, and its own error should be seen.
                return object.__getattribute__(self, name)
            raise habits.no_such_attribute(self, name)

    formula = _OfResult[str]()
    target = _OfResult[str]()
    se = _OfResult[str]()
    n = _OfResult[int]()
    rows_dropped = _OfResult[int]()
    rank = _OfResult[int]()
    df_model = _OfResult[int]()
    rss = _OfResult[float]()
    mse = _OfResult[float]()
    rmse = _OfResult[float]()
    r_squared = _OfResult[float | None]()
    adj_r_squared = _OfResult[float | None]()
    within_r_squared = _OfResult[float | None]()
    absorbed = _OfResult[dict[str, dict[str, float]]]()
    sigma = _OfResult[float | None]()
    f_statistic = _OfResult[float | None]()
    f_p_value = _OfResult[float | None]()
    log_likelihood = _OfResult[float | None]()
    aic = _OfResult[float | None]()
    bic = _OfResult[float | None]()
    coefficients = _OfResult[dict[str, float | None]]()
    standard_errors = _OfResult[dict[str, float | None]]()
    p_values = _OfResult[dict[str, float | None]]()
    terms = _OfResult[list[TermEstimate]]()
    ranges = _OfResult[dict[str, tuple[float, float]]]()
    ranges_kind = _OfResult[Literal["textbook", "calibrated"]]()
    levels = _OfResult[dict[str, list[str]]]()
    baselines = _OfResult[dict[str, str]]()
    descent = _OfResult[Descent | None]()

    @property
    def df_residual(self) -> int | None:
        return self._result.stated_df

    @property
    def ridge(self) -> float | None:
        """The penalty, given or chosen."""
        return self._result.estimator.to_dict().get("ridge")

    @property
    def lasso(self) -> float | None:
        """The penalty, given or chosen."""
        return self._result.estimator.to_dict().get("lasso")

    @property
    def quantile(self) -> float | None:
        return self._result.estimator.to_dict().get("quantile")

    @property
    def quantile_loss(self) -> float | None:
        """A quantile's mean check loss, which it minimises."""
        return self._result.estimator.to_dict().get("quantile_loss")

    @property
    def pseudo_r_squared(self) -> float | None:
        """The share of a quantile's loss that the predictors remove."""
        return self._result.estimator.pseudo_r_squared

    @cached_property
    def path(self) -> Path | None:
        """A lasso's coefficients and error at about 100 penalties."""
        estimator = self._result.estimator
        return estimator.path(self._result) if isinstance(estimator, Lasso) else None

    @property
    def notes(self) -> list[Problem]:
        """What was done to the data, and why anything is undefined."""
        return all_notes(self._result)

    def term_estimates(self, level: float) -> list[TermEstimate]:
        """The coefficient table, with intervals at any level."""
        return self._result.term_estimates(level)

    @property
    def covariance(self) -> Array:
        """Of the coefficients, in their order. A term with no standard error has NaN."""
        return self._result.coefficient_covariance

    def table(self, level: float = 0.95) -> Any:
        """The coefficient table as a frame: pandas if pandas was fitted, and otherwise Polars."""
        names = ["estimate", "std_error", "t", "df", "p_value", "lower", "upper"]
        names += ["percent"] * self._result.design.logged
        rows = [[t.name, *(vars(t)[name] for name in names)] for t in self.term_estimates(level)]
        return habits.frame(rows, {"term": str, **dict.fromkeys(names, float)}, self._pandas)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The JSON that the command line prints."""
        return summary.as_dict(self._result, level)

    def predict(
        self,
        data: Any,
        level: float | None = 0.95,
        *,
        weights: str | None = None,
        unseen: Literal["error", "null"] = "error",
        notes: bool = False,
        **reading: Any,
    ) -> Any:
        """A table of `estimate`, `lower`, `upper`, `mean_lower`, `mean_upper`, `extrapolated` and
        `std_error`, which is the estimate's, and for a log target is on the log scale.

        `lower` and `upper` are the range for one new case, which has the mean weight unless
        `weights` names a column. With `level=None` the ranges are left out, which is quicker.
        With `unseen="null"`, a row with a level never seen gets nulls, not an error. With `notes`,
        a column `note` says why a row has no estimate, or that it rests on one or two like rows.
        """
        from leastwise.inference.prediction import Predictor, predict

        predictor = Predictor(self._result, level, weights, unseen, notes)
        return predict(predictor, open_new_rows(self._result, data, reading))

    def score(
        self,
        data: Any,
        level: float = 0.95,
        *,
        unseen: Literal["error", "null"] = "error",
        scheduler: Any = None,
        **reading: Any,
    ) -> Score:
        """`n`, `rmse`, `mae`, `r_squared` and the ranges' `coverage`, on any rows with a target."""
        from leastwise.analysis.score import score
        from leastwise.views.score import ShownScore

        dataset = open_new_rows(self._result, data, reading, scheduler)
        return ShownScore.showing(score(self._result, dataset, level, unseen))

    def update(
        self, data: Any, *, where: str | None = None, scheduler: Any = None, **reading: Any
    ) -> Fit:
        """The fit on these rows and the earlier ones together. `where` defaults to the fit's."""
        from leastwise.model.combine import need_additive, update

        need_additive(self._result)  # Before an iterator is touched.
        rows = open_new_rows(self._result, data, reading, scheduler)
        return Fit(update(self._result, rows, where), self._pandas)

    def save(self, path: StrPath, reveal: bool = False) -> None:
        """Write the model as JSON, which `load` reads. It holds no rows.

        A group of one or two rows can be worked out from it. Unless you `reveal` them, that is an
        error for a model of pay, and a warning for any other.
        """
        save_or_warn(self._result, path, reveal)

    def sections(self) -> list[Section]:
        return summary.sections(self._result)


def save_or_warn(fitted: Result | Groups, path: StrPath, reveal: bool) -> None:
    from leastwise.store.files import save

    if note := save(fitted, path, reveal=Option("reveal", bool(reveal))):
        warnings.warn(note.message, stacklevel=3)


def result_of(fit: object) -> Result:
    if not isinstance(fit, Fit):
        raise LeastwiseError(
            f"This needs a fit, and was given {type(fit).__name__}. "
            "Pass what lw.fit or lw.load returned, or one group of lw.fit_by."
        )
    return fit._result
