"""How a model is to be solved, checked before any row is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any, Literal, TypedDict, cast, get_args

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.wording import listing

Loss = Literal["mse", "half-mse"]
ErrorKind = Literal["classical", "HC0", "HC1", "HC2", "HC3"]

MOST_ITERATIONS = 10**9


class ReadKeywords(TypedDict, total=False):
    """How to read a file; see `ReadOptions`."""

    missing: Any
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    date_order: str | None
    dash: str | None
    keep_case: bool
    header_line: int | None


def need_read_keywords(keywords: Iterable[str], function: str) -> None:
    if unknown := sorted(set(keywords) - set(ReadKeywords.__annotations__)):
        raise LeastwiseError(f"There is no option called {listing(unknown)}. See help({function}).")


def loss_factor(loss: str) -> float:
    """What RSS/n is multiplied by."""
    if loss not in get_args(Loss):
        raise LeastwiseError(f'The loss is "mse" or "half-mse", not {loss!r}.')
    return 1.0 if loss == "mse" else 0.5


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise LeastwiseError(
            f"{name} must be a whole number from {least} to {most:,}, not {value}."
        )
    return int(value)


def checked_level(level: object) -> float:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise LeastwiseError(f"The level must lie between 0 and 1, as 0.95 does; not {level}.")
    return float(level)


@dataclass(frozen=True)
class GradientDescent:
    """Batch gradient descent.

    With a `learning_rate` it takes the textbook's steps on the raw columns, `iterations` of them
    (default 1,000). Without one it scales, accelerates and stops by itself, and `iterations` is
    only a cap (default 200,000). `start` lists coefficients in model order and defaults to zeros.
    """

    learning_rate: float | None = None
    iterations: int | None = None
    start: Sequence[float] | None = None
    loss: Loss = "mse"

    def __post_init__(self) -> None:
        loss_factor(self.loss)
        if (rate := self.learning_rate) is not None:
            if not (isinstance(rate, Real) and 0 < float(rate) < inf):
                raise LeastwiseError(f"The learning rate must be a number above 0, not {rate}.")
            object.__setattr__(self, "learning_rate", float(rate))
        if self.iterations is not None:
            count = whole_number("The iterations", self.iterations, 1, MOST_ITERATIONS)
            object.__setattr__(self, "iterations", count)
        if self.start is not None:
            object.__setattr__(self, "start", _start(self.start))


def _start(given: object) -> tuple[float, ...]:
    try:
        start = np.array(given, np.float64)
    except (TypeError, ValueError):
        start = np.array(np.nan)
    if start.ndim != 1 or not (np.abs(start) < 1e100).all():
        raise LeastwiseError("The start must be a list of finite numbers, one for each term.")
    return tuple(start.tolist())


@dataclass(frozen=True)
class Settings:
    """`ridge` is the penalty, which `cross_validated` says was chosen from the data."""

    ridge: float = 0.0
    cross_validated: bool = False
    se: ErrorKind = "classical"
    descent: GradientDescent | None = None


def settings_from(ridge: object, se: str | None, cluster: str | None, solver: object) -> Settings:
    kinds = {kind.lower(): kind for kind in get_args(ErrorKind)}
    kind = kinds.get(str(se or ("classical" if cluster is None else "HC1")).lower())
    if kind is None:
        raise LeastwiseError(f"The standard errors are classical or HC0 to HC3, not {se!r}.")
    if cluster is not None and kind not in ("HC0", "HC1"):
        raise LeastwiseError("Clustered errors are HC1 (the default) or HC0. Leave out --se.")
    chosen = isinstance(ridge, str) and ridge.lower() == "cv"
    penalty = 0.0 if chosen or ridge is None else ridge
    if not (isinstance(penalty, Real) and 0 <= float(penalty) < 1e250):
        raise LeastwiseError(f'The ridge penalty is a number, 0 or more, or "cv"; not {ridge!r}.')
    if (chosen or penalty) and kind != "classical":
        raise LeastwiseError(
            "Standard errors, robust or not, do not apply to ridge. Leave out one or the other."
        )
    if not isinstance(solver, GradientDescent) and solver not in (None, "exact", "gd"):
        raise LeastwiseError(f'The solver is "exact", "gd" or a GradientDescent, not {solver!r}.')
    descent = GradientDescent() if solver == "gd" else None if solver == "exact" else solver
    return Settings(float(penalty), chosen, kind, cast(GradientDescent | None, descent))
