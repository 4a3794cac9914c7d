"""Groups of one or two rows, whose estimates rest on little and give those rows away.

A group is whatever the model can tell apart: a level, a cell of an interaction, a cell that the
levels' totals settle, or one value of a numeric column that has only two, as a 0/1 column does.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from leastwise.core.bridges import settled_cells
from leastwise.core.dd import Array
from leastwise.core.moments import joint_factors
from leastwise.covariances.clustered import Clustered
from leastwise.design.expressions import variables
from leastwise.design.pay_names import is_pay
from leastwise.design.rows import Rows
from leastwise.design.terms import Design
from leastwise.model.result import Result

FEWEST_ROWS = 3


def withheld(rows: Any, reveal: bool = False) -> Any:
    """The one rule for all that is handed on. `rows` is a count, or an array of them."""
    return (rows > 0) & (rows < (1 if reveal else FEWEST_ROWS))


def is_pay_model(design: Design) -> bool:
    return any(map(is_pay, variables(design.target)))


@dataclass(frozen=True)
class SmallGroup:
    """The rows that have these `labels` in these `columns`. With no columns, all the rows."""

    columns: tuple[str, ...]
    labels: tuple[str, ...]
    rows: int

    def __str__(self) -> str:
        pairs = zip(self.columns, self.labels, strict=True)
        return " with ".join(f"{name} = {label[:80]}" for name, label in pairs)


@dataclass(frozen=True)
class Grouping:
    """The fitted rows counted by some factors' levels and, last, by a `column`'s two `values`."""

    factors: tuple[str, ...]
    counts: Array
    column: int | None = None
    values: tuple[float, float] = (0.0, 1.0)

    def like_rows(self, fit: Result, rows: Rows) -> Array:
        """For each row, the fitted ones in its cell. A value between the two rests on both."""
        cells = tuple(
            fit.coding.level_indices(name, keys.labels)[keys.codes]
            for name, keys in ((name, rows.factors[name]) for name in self.factors)
        )
        if self.column is None:
            return np.asarray(self.counts[cells])
        value, (low, high) = (
            rows.columns.column(self.column),
            np.moveaxis(self.counts[cells], -1, 0),
        )
        between = np.where(low * high > 0, np.minimum(low, high), low + high)
        return np.asarray(np.select([value == each for each in self.values], [low, high], between))

    def small_groups(self, fit: Result) -> Iterator[SmallGroup]:
        columns = self.factors
        labels = [fit.levels[name] for name in columns]
        if self.column is not None:
            columns = (*columns, name := fit.design.layout.name(self.column))
            read = fit.design.column.get(name)
            labels.append([read.show(v) if read else f"{v:g}" for v in self.values])
        for cell in np.argwhere(withheld(self.counts)).tolist():
            own = tuple(each[at] for each, at in zip(labels, cell, strict=True))
            yield SmallGroup(columns, own, int(self.counts[tuple(cell)]))


def thin_groupings(fit: Result) -> list[Grouping]:
    """Those that have a group of one or two rows."""
    moments, two = fit.moments, _two_valued(fit)
    found = []
    for index, part in enumerate(fit.design.layout.parts):
        counts = moments.counts[index][0]
        if part.factors:
            found.append(Grouping(part.factors, counts))
        for slot, column in enumerate(part.columns):
            if column in two:
                highs = _rows_at_high(fit, index, slot, *two[column])
                split = np.stack([counts - highs, highs], axis=-1)
                found.append(Grouping(part.factors, split, column, two[column]))
    found += _by_subtraction(fit)
    return [grouping for grouping in found if withheld(grouping.counts).any()]


def _by_subtraction(fit: Result) -> Iterator[Grouping]:
    """Cells of two categories that do not interact, but whose totals settle them.

    So it is with a department's one manager, if its other titles are all its own.
    """
    parts, counts = fit.design.layout.parts, fit.moments.counts
    mains = [at for at, part in enumerate(parts) if len(part.factors) == 1 and 0 in part.columns]
    for i, j in combinations(mains, 2):
        factors = tuple(joint_factors(parts, (i, j)))
        if any({*factors} <= {*part.factors} for part in parts):
            continue
        weight = fit.moments.tables[i, j].hi[
            0, ..., parts[i].columns.index(0), parts[j].columns.index(0)
        ]
        cells = np.maximum(np.round(weight / fit.mean_weight), weight > 0).astype(np.int64)
        down, across = (counts[at][0] for at in sorted((i, j), key=lambda at: parts[at].factors))
        thin = withheld(cells) & ~withheld(down)[:, None] & ~withheld(across)
        if thin.any():
            yield Grouping(factors, np.where(settled_cells(cells > 0, thin), cells, fit.n))


def small_groups(fit: Result) -> list[SmallGroup]:
    """Each group of one or two rows, without the cells of a group that is listed itself."""
    if withheld(fit.n):
        return [SmallGroup((), (), fit.n)]
    listed: dict[frozenset[tuple[str, str]], SmallGroup] = {}
    for grouping in sorted(thin_groupings(fit), key=lambda each: each.counts.ndim):
        for group in grouping.small_groups(fit):
            marks = frozenset(zip(group.columns, group.labels, strict=True))
            if not any(frozenset([mark]) in listed for mark in marks):
                listed[marks] = group
    return [*listed.values(), *_small_clusters(fit), *_small_absorbed_levels(fit)]


def _small_clusters(fit: Result) -> Iterator[SmallGroup]:
    """CR2 keeps each cluster's moments, though not its name."""
    if isinstance(fit.covariance, Clustered) and withheld(rows := fit.covariance.smallest):
        yield SmallGroup(fit.design.clusters, ("its smallest cluster",), rows)


def _small_absorbed_levels(fit: Result) -> Iterator[SmallGroup]:
    for factor in fit.coding.effects.factors if fit.coding.effects else ():
        labels = factor.labels
        for at in np.flatnonzero(withheld(factor.rows)).tolist():
            yield SmallGroup((factor.column.name,), (labels[at],), int(factor.rows[at]))


def like_rows(fit: Result, groupings: list[Grouping], rows: Rows) -> Array:
    """For each row, the fewest fitted rows in any of its groups."""
    fewest = np.full(rows.columns.height, fit.n)
    for grouping in groupings:
        np.minimum(fewest, grouping.like_rows(fit, rows), out=fewest)
    if (effects := fit.coding.effects) is not None:
        for factor, levels in zip(effects.factors, effects.levels_of(rows), strict=False):
            np.minimum(fewest, factor.rows[levels], out=fewest)
    return fewest


def _two_valued(fit: Result) -> dict[int, tuple[float, float]]:
    """By numeric column, its two values. With any between them, Σ(x − low)(high − x) is above 0."""
    table, inner = fit.moments.tables[0, 0][0], np.arange(1, len(fit.design.layout.monomials) - 1)
    low, high = fit.moments.low[0, inner], fit.moments.high[0, inner]
    sums, total = table[0, inner], table[0, 0]
    between = ((sums - total * low) * high - (table[inner, inner] - sums * low)).hi
    found = (low < high) & (between < 1e-7 * fit.mean_weight * (high - low) ** 2)
    return {int(inner[at]): (float(low[at]), float(high[at])) for at in np.flatnonzero(found)}


def _rows_at_high(fit: Result, part: int, slot: int, low: float, high: float) -> Array:
    """In each of the part's cells. Weighted sums give only the rows' worth at the mean weight."""
    counts, column = fit.moments.counts[part][0], fit.design.layout.parts[part].columns[slot]
    if not part and column in fit.rows_at_high:
        return np.array(fit.rows_at_high[column])
    table, columns = fit.moments.tables[0, part].hi[0], fit.design.layout.parts[part].columns
    weight = table[..., 0, columns.index(0)] if 0 in columns else counts * fit.mean_weight
    share = (table[..., 0, slot] / np.where(counts, weight, 1) - low) / (high - low)
    is_mixed = (share > 1e-13) & (share < 1 - 1e-13) & (counts > 1)
    highs = np.clip(np.round(share * counts), is_mixed, counts - is_mixed)
    return np.asarray(highs, np.int64)
