"""The request for a fit. Python, the command line and the browser each build one."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from leastwise.errors import LeastwiseError, Option
from leastwise.spec.declaring import need_known, option
from leastwise.spec.descent import GradientDescent
from leastwise.spec.reading import ReadOptions

Solver = GradientDescent | Literal["exact", "gd"]
Penalty = float | Literal["cv"] | None


@dataclass(frozen=True, kw_only=True)
class Method:
    """The options that name no column, and so suit bare arrays too.

    The estimator or covariance that an option belongs to checks its value.
    """

    intercept: bool = option(True, "Without one, the fit goes through zero.", entry="switch")
    ridge: Penalty = option(None, "A ridge penalty, or cv to choose one.", "ALPHA", "penalty")
    lasso: Penalty = option(None, "A lasso penalty, or cv to choose one.", "ALPHA", "penalty")
    l1_ratio: float = option(1.0, "The lasso's share; below 1, an elastic net.", "SHARE", "number")
    standardize: bool | None = option(
        None, "Penalise in standard deviations; default on for lasso only.", entry="switch"
    )
    quantile: float | None = option(
        None, "Fit this quantile; 0.5 is the median.", "SHARE", "number"
    )
    se: str | None = option(
        None, "Errors: HC0 to HC3; HAC for a time series; CR2 or HC1 with clusters.", "KIND"
    )
    lags: int | None = option(None, "For HAC errors; default 4(n/100)^(2/9).", "N", "whole")
    ranges: Literal["auto", "textbook"] = option(
        "auto", "Ranges calibrated where needed (default), or always textbook.", "auto|textbook"
    )
    solver: Solver = option("exact", "Solve exactly (default) or by descent.", "exact|gd")


@dataclass(frozen=True)
class ColumnRoles:
    """The part that each column plays, and which rows are wanted."""

    formula: str | None = option(None, 'As in "Salary ~ Years".', "FORMULA")
    _: KW_ONLY
    target: str | None = option(None, "Default: the last column that is not text.", "COLUMN")
    features: Sequence[str] | None = option(
        None, "Default: the other usable columns; for pay, no protected trait.", "COLUMN", "texts"
    )
    weights: str | None = option(None, "Weight the rows.", "COLUMN")
    cluster: str | Sequence[str] | None = option(
        None, "Clustered errors; give two for two-way.", "COLUMN", "texts"
    )
    where: str | None = option(
        None, "Fit only the rows that meet it, as in 'Years >= 1'.", "CONDITION"
    )
    impute: str | None = option(None, "Fill the predictors' blanks, and keep their rows.", "mean")
    id: str | None = option(None, "The column that names rows.", "COLUMN")
    exclude: Iterable[object] = option((), "Leave out a row, by id or as 'line 61'.", "ID", "texts")


@dataclass(frozen=True)
class Spec(ReadOptions, Method, ColumnRoles):
    """All of `fit`'s options. It is plain data, unless `scheduler` is a live Dask client."""

    _: KW_ONLY
    by: str | None = option(None, "One fit for each group.", "COLUMN")
    scheduler: Any = option(None, "Let Dask workers read the files; or 'local'.", "ADDRESS")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.solver not in (None, "exact", "gd") and type(self.solver) is not GradientDescent:
            raise LeastwiseError(
                f'The solver is "exact", "gd" or a GradientDescent, not {self.solver!r}.'
            )
        if self.lags is not None and str(self.se).upper() != "HAC":
            words = Option("lags"), " is for Newey–West errors. Add ", Option("se", "HAC"), "."
            raise LeastwiseError(*words)
        if self.standardize not in (None, True, False):
            raise LeastwiseError(f"standardize is True or False, not {self.standardize!r}.")
        if self.lasso is None and self.l1_ratio != 1:
            raise _needs_penalty("l1_ratio")
        if self.lasso is None and self.ridge is None and self.standardize:
            raise _needs_penalty("standardize")

    def refuse_beside(self, name: str, *others: str) -> None:
        """For an estimator's option, and those of `Method` that it cannot honour."""
        for other in others:
            if getattr(self, other) not in (None, 0, getattr(Method, other)):
                both = Option(name), " cannot be used with ", Option(other)
                raise LeastwiseError(*both, ". Leave out one or the other.", code="clash")

    @staticmethod
    def given(formula: str | None = None, **options: Any) -> "Spec":
        """From a user's keywords, which may be misspelt."""
        need_known(options, Spec, "lw.fit")
        return Spec(formula, **options)

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{name: vars(self)[name] for name in ReadOptions.__dataclass_fields__})

    @property
    def descent(self) -> GradientDescent | None:
        if isinstance(self.solver, GradientDescent):
            return self.solver
        return GradientDescent() if self.solver == "gd" else None


def _needs_penalty(name: str) -> LeastwiseError:
    return LeastwiseError(
        Option(name),
        " shapes a penalty, and there is none. Add one, as ",
        Option("lasso", "cv"),
        ".",
    )
