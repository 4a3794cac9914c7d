"""The sampled rows as figures need them, and the summaries that are drawn through them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leastwise.analysis.cases import in_units
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.sample import Foremost
from leastwise.core.dd import Array
from leastwise.model.result import Result

_FEWEST_TO_SMOOTH = 15


@dataclass(frozen=True)
class Points:
    """`actual` and `fitted` are in the response's units; `residual` is on the model's scale.

    `scaled` is the studentised residual or, where that is undefined, the residual over the RMSE.
    """

    cases: dict[str, Array]
    actual: Array
    fitted: Array
    residual: Array
    scaled: Array
    leverage: Array
    sampled: bool

    def __len__(self) -> int:
        return len(self.actual)


def points(shown: Disclosure, sample: Foremost) -> Points:
    """The sample, less the rows of withheld levels."""
    fit = shown.fit
    cases = {name: sample["numbers"][at] for name, at in fit.design.layout.raw.items()}
    cases.update(zip(fit.design.factors, sample["levels"], strict=True))
    kept = np.broadcast_to(shown.allows(cases), len(sample["actual"]))
    scaled = sample["studentised"]
    if not np.isfinite(scaled).any():
        scaled = sample["residual"] * np.sqrt(sample["weights"] / (fit.rss / fit.n or np.nan))
    return Points(
        cases={name: values[kept] for name, values in cases.items()},
        actual=in_units(fit, sample["actual"][kept]),
        fitted=in_units(fit, sample["fitted"][kept]),
        residual=sample["residual"][kept],
        scaled=scaled[kept],
        leverage=sample["leverage"][kept],
        sampled=len(kept) < fit.n,
    )


def median_miss(fit: Result, sample: Foremost) -> float:
    """In the response's units or, for a log target, as a share of the estimate."""
    with np.errstate(over="ignore"):
        misses = np.expm1(sample["residual"]) if fit.design.logged else sample["residual"]
    return float(np.median(np.abs(misses)))


def smooth(x: Array, y: Array) -> tuple[Array, Array]:
    """A running mean over the nearest ranks of x, with outliers clipped lest they bend it."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) < _FEWEST_TO_SMOOTH or x.min() == x.max():
        return x[:0], y[:0]
    middle = np.median(y)
    reach = 5 * np.median(np.abs(y - middle)) or np.inf
    y = np.clip(y, middle - reach, middle + reach)
    ordered = np.sort(x)
    # Tied values share a rank, so that the order of the rows does not matter.
    ranks = (np.searchsorted(ordered, x) + np.searchsorted(ordered, x, "right")) / (2 * len(x))
    width = float(np.clip(0.4 * len(x) ** -0.2, 0.07, 0.22))
    stops = np.linspace(-width, 1 + width, 60)
    weights = np.exp(-0.5 * ((ranks - stops[:, None]) / width) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ x, weights @ y


def normal_quantiles(values: Array) -> tuple[Array, Array]:
    """What a bell curve expects of each sorted value (Blom's positions), and those values."""
    from scipy.special import ndtri

    ordered = np.sort(values[np.isfinite(values)])
    return ndtri((np.arange(len(ordered)) + 0.625) / (len(ordered) + 0.25)), ordered


def quartile_line(expected: Array, seen: Array) -> tuple[Array, Array]:
    """The ends of the line through the quartiles, which outliers cannot tilt."""
    if len(seen) < 2:
        return expected, seen
    (left, right), (low, high) = np.quantile([expected, seen], [0.25, 0.75], axis=1).T
    ends = expected[[0, -1]]
    return ends, low + (ends - left) * (high - low) / (right - left)


def root_sizes(values: Array) -> Array:
    """√|value|, which is about symmetric when the values follow a bell curve."""
    roots: Array = np.sqrt(np.abs(values))
    return roots


def cooks_contour(leverage: Array, rank: int, df: int, distance: float = 1.0) -> Array:
    """The studentised residual at which Cook's distance is `distance`; NaN if none reaches it."""
    standardised = distance * rank * (1 - leverage) / leverage
    room = np.where(standardised < df, df - standardised, np.nan)
    contour: Array = np.sqrt(standardised * (df - 1) / room)
    return contour
