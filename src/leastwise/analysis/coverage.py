"""How often the range holds a row that is left out of the fit, overall and in each large group."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from leastwise.analysis.sample import Foremost
from leastwise.core.dd import Array
from leastwise.core.distributions import t_quantile
from leastwise.inference.reach import Reach, Spreads
from leastwise.model.result import Result

_LARGE_GROUP = 50
_THIRDS = ("lowest", "middle", "highest")


@dataclass(frozen=True)
class Held:
    """`group` completes "the rows ...", and is empty for all of them."""

    group: str
    inside: int
    rows: int

    @property
    def share(self) -> float:
        return self.inside / self.rows


def held_by_group(fit: Result, sample: Foremost, level: float) -> list[Held]:
    """All the sampled rows first; then each level, and each third of a number or the estimate."""
    judged = sample["leverage"] < 1
    inside = _inside(fit, sample, level) & judged
    found = [Held("", int(inside.sum()), int(judged.sum()))]
    for codes, names in _groupings(fit, sample):
        rows, held = (np.bincount(codes[which], minlength=len(names)) for which in (judged, inside))
        large = np.flatnonzero((rows >= _LARGE_GROUP) & (rows < found[0].rows)).tolist()
        found += [Held(names[at], int(held[at]), int(rows[at])) for at in large]
    return found


def _inside(fit: Result, sample: Foremost, level: float) -> Array:
    if fit.ranging.calibration is None:
        reach = t_quantile(level, max(fit.df_residual - 1, 1))
        return np.asarray(np.abs(sample["studentised"]) <= reach)
    weights, kept = sample["weights"], np.maximum(1 - sample["leverage"], 1e-9)
    ends, errors = np.empty((4, len(kept))), np.empty(len(kept))
    spreads = Spreads((1 / kept - 1) / weights, weights, sample["log_size"])
    Reach(fit, level).fill(ends, errors, np.zeros(len(kept)), spreads)
    left_out = sample["residual"] / kept
    return np.asarray((ends[0] <= left_out) & (left_out <= ends[1]))


def _groupings(fit: Result, sample: Foremost) -> Iterator[tuple[Array, list[str]]]:
    for name, codes in zip(fit.design.factors, sample["levels"], strict=True):
        yield codes, [f"where {name} is {label}" for label in fit.levels[name]]
    numbers = {name: sample["numbers"][at] for name, at in fit.design.layout.raw.items()}
    for name, values in [*numbers.items(), ("the estimate", sample["fitted"])]:
        if len(distinct := np.unique(values)) == 2 and name in fit.design.column:
            show = fit.design.column[name].show
            yield (
                (values > distinct[0]).astype(int),
                [f"where {name} is {show(v)}" for v in distinct],
            )
        else:
            codes = np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)
            yield codes, [f"in the {third} third of {name}" for third in _THIRDS]
