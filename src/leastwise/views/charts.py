"""Small charts for pages that redraw as one types, where Matplotlib would be too slow.

A chart is data for the template `chart.html`. Marks are SVG paths in a square of `_SIDE` units,
which the page stretches, while labels stay at the size of its text.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from math import ceil, floor, log10
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.tables import Column
from leastwise.tables.column import EPOCH

_SIDE = 1000
# Far enough out that a line keeps its direction, and near enough for a browser's arithmetic.
_FARTHEST = 1e6
_MANY_DOTS = 500
_LONGEST_NAME = 15
_GOLDEN = (5**0.5 - 1) / 2
_PLAIN = Column("")


@dataclass(frozen=True)
class Axis:
    """`low` and `high` are logarithms if it is `logged`. `labels` are by value."""

    title: str
    low: float
    high: float
    labels: dict[float, str]
    logged: bool = False
    named: bool = False

    def share(self, values: Any) -> Array:
        with np.errstate(all="ignore"):
            values = np.log10(values) if self.logged else np.asarray(values, float)
            shares: Array = (values - self.low) / (self.high - self.low)
        return shares

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each label, after its place in percent."""
        return [(round(100 * float(self.share(at)), 2), text) for at, text in self.labels.items()]


def number_axis(
    title: str, *values: Any, like: Column = _PLAIN, logged: bool = False, whole: bool = False
) -> Axis:
    """Wide enough for all the values. It is `logged` only if they span enough to need it."""
    known = np.concatenate([np.ravel(each) for each in values]).astype(float)
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
    title += f" ({like.unit})" * bool(like.unit)
    if logged := logged and 0 < 5 * low < high:
        low, high, title = log10(low), log10(high), f"{title}, log scale"
    margin = 0.05 * (high - low) if high - low > 1e-12 * abs(high) else 0.05 * abs(high) or 1.0
    low, high = low - margin, high + margin
    labels = _log_labels(low, high, like) if logged else _labels(low, high, like, whole)
    return Axis(title, low, high, labels, logged)


def name_axis(title: str, names: Sequence[str]) -> Axis:
    """The first name is at the top."""
    cut = [n if len(n) <= _LONGEST_NAME else n[: _LONGEST_NAME - 1] + "…" for n in names]
    return Axis(title, len(names) - 0.4, -0.6, dict(enumerate(cut)), named=True)


def _labels(low: float, high: float, column: Column, whole: bool) -> dict[float, str]:
    if column.kind == "date" and 1000 < high - low < 1e6 and abs(low) < 5e5:
        first, last = ((EPOCH + timedelta(end)).year for end in (low, high))
        years = map(int, _round_values(first + 1, last, 4, least=1))
        return {float((EPOCH.replace(year) - EPOCH).days): str(year) for year in years}
    if column.kind == "date" or column.duration:
        least = 1 / 24 if column.duration else 1
        return {at: column.show(at) for at in _round_values(low, high, 3, least)}
    if column.kind == "boolean":
        return {0: "False", 1: "True"}
    return {at: _brief(at, column, max(-low, high)) for at in _round_values(low, high, 6, whole)}


def _round_values(low: float, high: float, most: int, least: float = 0) -> list[float]:
    rough = max((high - low) / most, least)
    unit = 10.0 ** floor(log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
    return [count * step for count in range(ceil(low / step), floor(high / step) + 1)]


def _log_labels(low: float, high: float, column: Column) -> dict[float, str]:
    powers = range(floor(low), ceil(high) + 1, ceil((high - low) / 5))
    multiples = (1, 2, 5) if high - low < 2 else (1,)
    values = [m * 10.0**p for p in powers for m in multiples if low <= p + log10(m) <= high]
    return {at: _brief(at, column, at) for at in values}


def _brief(value: float, column: Column, size: float) -> str:
    """`50k`, `1.2M`, `15`, for an axis whose values reach `size`."""
    if column.unit == "%":
        value, size = 100 * value, 100 * size
    scales = [(1e15, 1, ""), (1e12, 1e12, "T"), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k")]
    unit, letter = next(((u, t) for least, u, t in scales if size >= least and value), (1, ""))
    return f"{value / unit:.10g}{letter}".replace("-", "−")


@dataclass(frozen=True)
class Mark:
    """`look` is its CSS classes. In a chart that is played, it shows from frame to frame."""

    look: str
    path: str
    frames: tuple[int, int] | None = None


@dataclass
class Chart:
    """`about` says what it shows. `key` has a name for each look that needs one."""

    title: str
    about: str
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    key: dict[str, str] = field(default_factory=dict)

    def _places(self, x: Any, y: Any) -> list[str]:
        """Empty where there is no value."""
        across, up = np.broadcast_arrays(np.ravel(self.x.share(x)), np.ravel(self.y.share(y)))
        places = np.clip(_SIDE * np.array([across, 1 - up]), -_FARTHEST, _FARTHEST)
        return ["" if a != a or b != b else f"{a:.1f} {b:.1f}" for a, b in places.T.tolist()]

    def dots(self, look: str, x: Any, y: Any, frames: tuple[int, int] | None = None) -> None:
        places = dict.fromkeys(filter(None, self._places(x, y)))
        self.marks.append(Mark(look, "".join(f"M{place}h.01" for place in places), frames))

    def rows(self, x: Array, y: Array) -> None:
        """A dot for each row, fainter if they are many. Along names they are spread in strips."""
        if self.y.named:
            y = y + 0.5 * ((np.arange(len(y)) * _GOLDEN) % 1 - 0.5)
        self.dots("rows" + " many" * (len(x) > _MANY_DOTS), x, y)
        self.key["rows"] = "Rows"

    def line(self, look: str, x: Any, y: Any, frames: tuple[int, int] | None = None) -> None:
        """It breaks where a value is missing."""
        places = self._places(x, y)
        pairs = zip(["", *places], places, strict=False)
        path = "".join(f"{'L' if before else 'M'}{place}" for before, place in pairs if place)
        self.marks.append(Mark(look, path, frames))

    def bars(self, look: str, starts: Array, ends: Array, y: Any) -> None:
        gaps = np.full(len(starts), np.nan)
        self.line(look, np.column_stack([starts, ends, gaps]), np.repeat(y, 3))

    def band(self, look: str, x: Array, lower: Array, upper: Array) -> None:
        known = np.isfinite(lower + upper)
        x, lower, upper = x[known], lower[known], upper[known]
        self.line(look, np.append(x, x[::-1]), np.append(lower, upper[::-1]))
