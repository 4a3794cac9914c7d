"""A bounded choice of the fitted rows that can be merged across blocks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.folds import scrambled
from leastwise.model.calibrating import cases_of
from leastwise.model.result import Result
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step

SAMPLE_ROWS = 5_000


@dataclass(frozen=True)
class Foremost:
    """The `size` rows of highest priority, in input order, along each array's last axis."""

    size: int
    priority: Array
    arrays: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __add__(self, other: Foremost) -> Foremost:
        priority = np.append(self.priority, other.priority)
        chosen = highest(priority, self.size)
        arrays = {
            name: np.concatenate([array, other[name]], axis=-1)[..., chosen]
            for name, array in self.arrays.items()
        }
        return Foremost(self.size, priority[chosen], arrays)


def highest(priority: Array, size: int) -> Array:
    """The positions of the `size` highest values, in order."""
    if len(priority) <= size:
        return np.arange(len(priority))
    return np.sort(np.argpartition(priority, -size)[-size:])


def sampled(scored: Scored, size: int = SAMPLE_ROWS) -> Foremost:
    """A block's share of a seeded, uniform sample.

    It holds `actual`, `fitted`, `residual`, `weights`, `leverage`, `studentised` and
    `cooks_distance`; `numbers`, the layout's numeric columns; and `levels`, each factor's level.
    With calibrated ranges it has each row's `log_size` too.
    """
    rows, coding = scored.rows, scored.fit.coding
    priority = scrambled(rows.block.start + rows.positions)
    chosen = highest(priority, size)
    few = scored.take(chosen)
    names = ("actual", "fitted", "residual", "weights", "leverage", "studentised", "cooks_distance")
    arrays = {name: getattr(few, name) for name in names}
    levels = [
        coding.level_indices(n, keys.labels)[keys.codes] for n, keys in few.rows.factors.items()
    ]
    arrays["levels"] = np.array(levels, np.intp).reshape(len(levels), len(chosen))
    calibration = scored.fit.ranging.calibration if isinstance(scored.fit, Result) else None
    if calibration is not None:
        arrays["log_size"] = calibration.sizes.logs(cases_of(few))
    return Foremost(size, priority[chosen], arrays | {"numbers": few.rows.columns.tile()[0]})


def sample(fit: Result, size: int = SAMPLE_ROWS) -> Question[Foremost]:
    """All the fitted rows if they are few, otherwise the same sample of them every time."""
    return (yield from Step(fit, lambda scored: sampled(scored, size)))
