"""A fit evaluated at made-up cases: the grids behind curves, and the pairs behind differences."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import floor, log10

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.cases import Cases as Cases
from leastwise.design.cases import case_rows
from leastwise.design.rows import Rows
from leastwise.inference.contrast import Contrast
from leastwise.inference.prediction import Predictor
from leastwise.model.result import Result
from leastwise.passes import projection


@dataclass(frozen=True)
class Band:
    """Estimates and both ranges, in the response's units. What is undefined is NaN."""

    estimate: Array
    lower: Array
    upper: Array
    mean_lower: Array
    mean_upper: Array


class Surface:
    """The fitted function. Where an expression has no value, the result is NaN, not an error."""

    def __init__(self, fit: Result, level: float = 0.95) -> None:
        self.fit, self.level = fit, level

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.fit, self.level)

    @cached_property
    def _line(self) -> projection.Projection:
        return projection.estimates(self.fit.coding, self.fit.solution)

    def band(self, cases: Cases) -> Band:
        with np.errstate(all="ignore"):
            values = self._predictor.of_rows(self._rows(cases)).values
        return Band(*np.where(np.isfinite(values), values, np.nan))

    def estimates(self, cases: Cases, residual: Array | float = 0.0) -> Array:
        """In the response's units, after adding `residual` on the model's scale."""
        rows = self._rows(cases)
        return in_units(self.fit, rows.with_offset(_image(self._line, rows)[0]) + residual)

    def supported(self, cases: Cases) -> Array:
        """False for a case that breaks a relation which held in every fitted row."""
        rows, span = self._rows(cases), self._predictor.span
        with np.errstate(all="ignore"):
            return np.ones(rows.columns.height, bool) if span is None else ~span.outside(rows)

    def differences(self, start: Cases, end: Cases) -> Array:
        """Rows of end − start and its interval's two ends; as a share of start, if logged."""
        contrast = Contrast.between(self.fit, self._rows(start), self._rows(end))
        with np.errstate(all="ignore"):
            found = contrast.with_interval(self.level)
            found[1:] = found[1:] if self.fit.covariance.scale(self.fit) else np.nan
            return np.expm1(found) if self.fit.design.logged else found

    def _rows(self, cases: Cases) -> Rows:
        return case_rows(self.fit.coding, cases)


def _image(image: projection.Projection, rows: Rows) -> Array:
    with np.errstate(all="ignore"):
        return image.of(rows)


def in_units(fit: Result, values: Array) -> Array:
    """From the model's scale to the response's units."""
    with np.errstate(all="ignore"):
        values = np.exp(values) if fit.design.logged else values
    return np.where(np.isfinite(values), values, np.nan)


def with_coefficients(fit: Result, coefficients: Array) -> Result:
    """The same model at other coefficients, given in model order. Only its line is meaningful."""
    padded = np.append(np.zeros(fit.coding.first), coefficients)
    return replace(fit, solution=fit.solution.moved_to(padded, fit.rss))


def numeric_predictors(fit: Result) -> list[str]:
    return [name for name in fit.design.predictors if name not in fit.coding.levels]


def mean_and_deviation(fit: Result, name: str) -> tuple[float, float]:
    """A numeric predictor's weighted mean and standard deviation."""
    table, at = fit.moments.tables[0, 0][0], fit.design.layout.raw[name]
    mean = table[0, at] / table[0, 0]
    variance = table[at, at] / table[0, 0] - mean * mean
    return float(np.clip(mean.hi, *fit.ranges[name])), max(float(variance.hi), 0.0) ** 0.5


def round_within(fit: Result, name: str, value: float) -> float:
    """A round number near `value`, inside the predictor's range."""
    low, high = fit.ranges[name]
    if low == high:
        return low
    spread = min(high - low, 4 * mean_and_deviation(fit, name)[1] or high - low)
    digits = 1 - floor(log10(spread))
    column = fit.design.column[name]
    whole = low.is_integer() and high.is_integer() and column.unit != "%"
    if column.kind == "boolean" or (whole and (high - low > 1 or column.kind == "date")):
        digits = min(digits, 0)
    return float(np.clip(round(value, digits), low, high))


def sweep(fit: Result, name: str, count: int = 120, reaching: float | None = None) -> Array:
    """Evenly spaced values over a predictor's range, stretched to take in `reaching`."""
    ends = [*fit.ranges[name], *([] if reaching is None else [reaching])]
    return np.linspace(min(ends), max(ends), count)
