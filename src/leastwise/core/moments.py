"""Moments: the cross-products of a design's columns, in a form that can be added together.

A design's columns come in *parts*. The first is the plain numeric columns, from the ones to the
target. Each other part is some of those columns times the indicators of some factors. The products
of two parts are a table with an axis for each factor involved, so a category with a thousand levels
costs a thousand rows, not a million cells, until the matrix is assembled for a solve.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, combinations_with_replacement
from math import prod
from typing import NamedTuple

import numpy as np

from leastwise.core import precise
from leastwise.core.columns import COMPILED_FROM_CELLS, Columns, unbuffered
from leastwise.core.dd import DD, Array
from leastwise.core.few_rows import FewRows
from leastwise.core.groups import products_by_key, sorted_runs
from leastwise.core.threads import ordered_map

#: Up to this many cells the precise kernel is promised.
FAST_FROM_CELLS = 1_000_000
_LARGE_GROUP_CELLS = 20_000
_MOST_FOLDS = 20


class Part(NamedTuple):
    """The numeric columns `columns`, each times the indicator of every combination of `factors`."""

    factors: tuple[str, ...]
    columns: tuple[int, ...]


class Keys(NamedTuple):
    """A category in one block: each row's index into `labels`."""

    codes: Array
    labels: Sequence[str]


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over the rows of each group. Every array has the groups as its first axis.

    `tables[i, j]` is shaped (group, *levels of the parts' factors, i's columns, j's columns), and
    `counts[i]` (group, *levels of i's factors). `roughness` is each column's sum of shifted squares
    over the rows that took the fast kernel: a product is uncertain by about ε·√(rᵢ·rⱼ).
    """

    parts: tuple[Part, ...]
    groups: Sequence[str]
    levels: Mapping[str, Sequence[str]]
    tables: Mapping[tuple[int, int], DD]
    counts: Sequence[Array]
    log_weight: Array
    roughness: Array
    low: Array
    high: Array

    @property
    def rows(self) -> int:
        return int(self.counts[0].sum())

    @cached_property
    def squares(self) -> Array:
        """Each group's sums of squares of the numeric columns."""
        plain = self.tables[0, 0]
        return plain.squares() if isinstance(plain, FewRows) else plain.hi.diagonal(0, 1, 2)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.squares).all() and np.isfinite(self.log_weight).all())

    def level_counts(self, factor: str) -> Array:
        """Rows at each of `levels[factor]`, over all groups."""
        index = next(i for i, part in enumerate(self.parts) if factor in part.factors)
        axis = 1 + self.parts[index].factors.index(factor)
        by_level = np.moveaxis(self.counts[index], axis, 0)
        counts: Array = by_level.sum(axis=tuple(range(1, by_level.ndim)))
        return counts

    def group(self, index: int) -> Moments:
        """One group's moments, as views, and as if it had never been one of several."""
        pick = slice(index, index + 1)
        return Moments(
            parts=self.parts,
            groups=[""],
            levels=self.levels,
            tables={pair: table[pick] for pair, table in self.tables.items()},
            counts=[count[pick] for count in self.counts],
            log_weight=self.log_weight[pick],
            roughness=self.roughness[pick],
            low=self.low[pick],
            high=self.high[pick],
        )

    def at_levels(self, levels: Mapping[str, Sequence[str]]) -> Moments:
        """Just these levels, in this order. Those left out must have no rows."""
        places = {factor: _places(levels[factor], self.levels[factor]) for factor in levels}

        def picked(factors: Sequence[str]) -> tuple[slice | Array, ...]:
            return (slice(None), *np.ix_(*(places[factor] for factor in factors)))

        tables = {p: t[picked(joint_factors(self.parts, p))] for p, t in self.tables.items()}
        counts = [n[picked(part.factors)] for part, n in zip(self.parts, self.counts, strict=True)]
        return replace(self, levels=levels, tables=tables, counts=counts)

    def at_columns(self, kept: Array) -> Moments:
        """Just these numeric columns, of moments that have no factor."""
        return replace(
            self,
            parts=(Part((), tuple(range(len(kept)))),),
            tables={(0, 0): self.tables[0, 0].apply(lambda half: half.take(kept, 1).take(kept, 2))},
            roughness=self.roughness[:, kept],
            low=self.low[:, kept],
            high=self.high[:, kept],
        )

    def pooled(self, without: int | None = None) -> Moments:
        """All groups, or all but one, as one."""
        chosen = np.arange(len(self.groups)) != without

        def added(table: DD) -> DD:
            if isinstance(table, FewRows):
                return table.pooled(chosen)
            if table.hi[0].size < COMPILED_FROM_CELLS:
                return table[chosen].sum()[None]
            return precise.total([table[index] for index in np.flatnonzero(chosen)])[None]

        def total(array: Array) -> Array:
            return np.asarray(array[chosen].sum(axis=0, keepdims=True))

        return Moments(
            parts=self.parts,
            groups=[""],
            levels=self.levels,
            tables={pair: added(table) for pair, table in self.tables.items()},
            counts=[total(count) for count in self.counts],
            log_weight=total(self.log_weight),
            roughness=total(self.roughness),
            low=self.low[chosen].min(axis=0)[None],
            high=self.high[chosen].max(axis=0)[None],
        )

    def __add__(self, other: Moments) -> Moments:
        """The moments of both sets of rows. Levels match by name; an absent one is zeros."""
        groups = list(dict.fromkeys([*self.groups, *other.groups]))
        levels = {
            factor: list(dict.fromkeys([*labels, *other.levels[factor]]))
            for factor, labels in self.levels.items()
        }
        a, b = self._widened(groups, levels), other._widened(groups, levels)
        tables = {pair: precise.total([mine, b.tables[pair]]) for pair, mine in a.tables.items()}
        return Moments(
            parts=self.parts,
            groups=groups,
            levels=levels,
            tables=tables,
            counts=[mine + theirs for mine, theirs in zip(a.counts, b.counts, strict=True)],
            log_weight=a.log_weight + b.log_weight,
            roughness=a.roughness + b.roughness,
            low=np.minimum(a.low, b.low),
            high=np.maximum(a.high, b.high),
        )

    def _widened(self, groups: list[str], levels: Mapping[str, list[str]]) -> Moments:
        if groups == self.groups and levels == self.levels:
            return self
        group_places = _places(self.groups, groups)
        places = {factor: _places(self.levels[factor], levels[factor]) for factor in levels}

        def widen(factors: Sequence[str] = (), fill: float = 0) -> Callable[[Array], Array]:
            def widened(array: Array) -> Array:
                shape = (len(groups), *(len(levels[factor]) for factor in factors))
                wide = np.full(shape + array.shape[len(shape) :], fill, array.dtype)
                wide[np.ix_(group_places, *(places[factor] for factor in factors))] = array
                return wide

            return widened

        return Moments(
            parts=self.parts,
            groups=groups,
            levels=levels,
            tables={
                pair: table.apply(widen(joint_factors(self.parts, pair)))
                for pair, table in self.tables.items()
            },
            counts=[
                widen(part.factors)(n) for part, n in zip(self.parts, self.counts, strict=True)
            ],
            log_weight=widen()(self.log_weight),
            roughness=widen()(self.roughness),
            low=widen(fill=np.inf)(self.low),
            high=widen(fill=-np.inf)(self.high),
        )


def _places(labels: Sequence[str], among: Sequence[str]) -> Array:
    place = {label: index for index, label in enumerate(among)}
    return np.array([place[label] for label in labels], np.intp)


def part_pairs(parts: Sequence[Part]) -> list[tuple[int, int]]:
    """The keys of `Moments.tables`, in order."""
    return list(combinations_with_replacement(range(len(parts)), 2))


def joint_factors(parts: Sequence[Part], pair: tuple[int, int]) -> list[str]:
    """The factors that give a pair's table its axes."""
    return sorted({*parts[pair[0]].factors, *parts[pair[1]].factors})


def accumulate(
    columns: Columns,
    weights: Array | None = None,
    *,
    fast: bool,
    factor_parts: Sequence[Part] = (),
    factors: Mapping[str, Keys] | None = None,
    groups: Keys | None = None,
) -> Moments:
    """One block's moments. Weights are float64, contiguous and positive.

    NaN, infinity and other weights are not looked for: they make the result not `finite`.
    """
    factors = factors or {}
    parts = (Part((), tuple(range(columns.width))), *factor_parts)
    labels = [""] if groups is None else list(groups.labels)

    def keyed(names: Sequence[str]) -> tuple[Array, tuple[int, ...]]:
        keys = np.zeros(columns.height, np.intp) if groups is None else groups.codes.astype(np.intp)
        for name in names:
            keys *= len(factors[name].labels)
            keys += factors[name].codes
        return keys, (len(labels), *(len(factors[name].labels) for name in names))

    with unbuffered():
        if factor_parts or not _has_few_rows(columns, len(labels)):
            plain = _plain_moments(columns, weights, groups, fast)
        else:
            plain = _few_rows(columns, weights, keyed(())[0], len(labels))
        tables, counts = {(0, 0): plain.table}, [plain.rows]
        for i, j in part_pairs(parts)[1:]:
            keys, shape = keyed(joint_factors(parts, (i, j)))
            # The primitive is quickest with the longer list of columns on the right.
            left, right = parts[j].columns, parts[i].columns
            sums = products_by_key(columns, left, right, weights, keys, prod(shape), fast)
            full_shape = (*shape, len(right), len(left))
            tables[i, j] = DD(sums.hi.mT.reshape(full_shape), sums.lo.mT.reshape(full_shape))
            if i == j:
                counts.append(np.bincount(keys, minlength=prod(shape)).reshape(shape))
    levels = {name: list(keys.labels) for name, keys in factors.items()}
    return Moments(parts, labels, levels, tables, counts, *plain[2:])


class _Plain(NamedTuple):
    """The part of `Moments` that involves no factor."""

    table: DD
    rows: Array
    log_weight: Array
    roughness: Array
    low: Array
    high: Array


def _has_few_rows(columns: Columns, groups: int) -> bool:
    is_wide = 0 < columns.height < columns.width and columns.width**2 >= COMPILED_FROM_CELLS
    return is_wide and groups <= _MOST_FOLDS and not (columns.residues or columns.is_sparse)


def _few_rows(columns: Columns, weights: Array | None, keys: Array, size: int) -> _Plain:
    values = np.hstack(columns.panels, dtype=np.float64)
    table = FewRows(values, None if weights is None else weights.copy(), keys, size)
    logs = np.zeros(size) if weights is None else np.bincount(keys, np.log(weights), size)
    counts, roughness = np.bincount(keys, minlength=size), np.zeros((size, columns.width))
    return _Plain(table, counts, logs, roughness, *table.summaries())


def _plain_moments(
    columns: Columns, weights: Array | None, groups: Keys | None, fast: bool
) -> _Plain:
    if groups is None and columns.height:
        return _one_group(columns, weights, None, fast)
    size, width = 1 if groups is None else len(groups.labels), columns.width
    plain = _Plain(
        table=DD(np.zeros((size, width, width))),
        rows=np.zeros(size, np.int64),
        log_weight=np.zeros(size),
        roughness=np.zeros((size, width)),
        low=np.full((size, width), np.inf),
        high=np.full((size, width), -np.inf),
    )
    if groups is None or not columns.height:
        return plain
    if columns.height * width < _LARGE_GROUP_CELLS * size and not columns.is_sparse:
        _fill_small_groups(plain, columns, weights, groups.codes.astype(np.intp), fast)
        return plain
    order, starts = sorted_runs(groups.codes)
    members = np.split(order, starts[1:])
    one_group = unbuffered()(partial(_one_group, columns, weights, fast=fast))
    for rows, found in zip(members, ordered_map(one_group, members), strict=True):
        for whole, part in zip(plain, found, strict=True):
            whole[groups.codes[rows[:1]]] = part  # type: ignore[index]
    return plain


def _one_group(columns: Columns, weights: Array | None, rows: Array | None, fast: bool) -> _Plain:
    count = columns.height if rows is None else len(rows)
    own = weights if rows is None or weights is None else weights[rows]
    total, log_weight = (count, 0.0) if own is None else _sum_and_log_sum(own)
    if fast and not columns.is_sparse:
        from leastwise.core.fast import cross_products

        table, low, high, roughness = cross_products(columns, weights, rows, total)
    else:
        chosen = columns if rows is None else columns.take(rows)
        (table, low, high), roughness = precise.cross_products(chosen, own), np.zeros(columns.width)
    sums = np.array([count]), np.array([log_weight])
    return _Plain(table[None], *sums, roughness[None], low[None], high[None])


def _sum_and_log_sum(weights: Array) -> tuple[float, float]:
    """On threads, and in runs that fit in cache, or this would take longer than the products."""

    @unbuffered()
    def over_span(span: Array) -> list[tuple[float, float]]:
        runs = np.array_split(span, 1 + len(span) // 50_000)
        return [(run.sum(), np.log(run).sum()) for run in runs]

    spans = ordered_map(over_span, np.array_split(weights, 1 + len(weights) // 500_000))
    totals, logs = np.array(list(chain.from_iterable(spans))).T.copy().sum(axis=1)
    return float(totals), float(logs)


def _fill_small_groups(
    plain: _Plain, columns: Columns, weights: Array | None, keys: Array, fast: bool
) -> None:
    size, everything = len(plain.rows), range(columns.width)
    plain.table[:] = products_by_key(columns, everything, everything, weights, keys, size, fast)
    plain.rows[:] = np.bincount(keys, minlength=size)
    if weights is not None:
        plain.log_weight[:] = np.bincount(keys, np.log(weights), size)
    for index in everything:
        np.minimum.at(plain.low[:, index], keys, values := columns.column(index))
        np.maximum.at(plain.high[:, index], keys, values)
