"""The first pass: a source's rows into moments, by whichever kernel suits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations_with_replacement
from math import prod
from typing import Any

import numpy as np

from leastwise.core.folds import deal
from leastwise.core.moments import FAST_FROM_CELLS, Keys, Moments, accumulate
from leastwise.core.threads import ordered_map
from leastwise.design.expressions import Variable
from leastwise.design.limits import MOST_GROUPS, MOST_LEVELS, MOST_MOMENTS, MOST_TERMS
from leastwise.design.rows import DroppedRows, Encoder, Rows
from leastwise.design.terms import Design
from leastwise.engines.dataset import Dataset, Request
from leastwise.errors import LeastwiseError
from leastwise.passes.counting import need_few_groups
from leastwise.passes.sample import Sample, Sampler
from leastwise.passes.sparse import sparse_rows
from leastwise.passes.steps import Answer, Question, Step
from leastwise.tables import Block, CleaningLog
from leastwise.tables.cells.usable import codes_at_edges
from leastwise.tables.formats.arrays import ArrayBlock

_WINDOW_CELLS = 1 << 21
_WIDE = 64
_SMALLEST_SQUARES, _LARGEST_SQUARES = 1e-280, 1e290


@dataclass(frozen=True)
class Folds:
    count: int = 10
    seed: int = 0

    def of(self, rows: Rows) -> Keys:
        dealt = deal(rows.block.start, rows.block.height, self.count, self.seed)
        return Keys(dealt[rows.used], [str(fold) for fold in range(self.count)])


@dataclass(frozen=True)
class Gathered:
    moments: Moments
    dropped: DroppedRows
    cleaning: CleaningLog
    #: Whether there can be no more precise reading than this one.
    final: bool = False
    sample: Sample | None = None
    #: The total of a step that shared the read.
    alongside: Any = None


def with_moments(
    dataset: Dataset,
    encoder: Encoder,
    use: Callable[[Gathered], Answer | None],
    folds: Folds | None = None,
    precise: bool = False,
    sampler: Sampler | None = None,
    alongside: Step[Any] | None = None,
) -> Question[Answer]:
    """`use` on the moments of every usable row, by fold or by `encoder.by` if either is given.

    If it returns None, because they cannot vouch for its digits, the rows are read again precisely.
    What can be read only once gets no second chance, so it takes the precise kernel from the start.
    """
    # Dealing all rows to folds at once takes memory, but spares each block a matrix for each fold.
    whole = encoder.plain and (not folds or len(encoder.columns) >= _WIDE)
    request = Request(encoder.columns, encoder.selection.keep, whole)
    need_few_groups(dataset, encoder)
    for final in (precise or not dataset.table.rereadable, True):
        work = _Gather(encoder, folds, not final, dataset.rows_estimate or 0, sampler)
        sparse = None if sampler else sparse_rows(dataset, encoder)
        gathered = work.unchecked(sparse, CleaningLog())
        step = Step(request, work, work.merge)
        if alongside is not None:
            gathered, total = yield [step, alongside]
            gathered = replace(gathered, alongside=total)
        gathered = gathered or (yield from step)
        check_magnitudes(encoder, gathered.moments)
        if (answer := use(replace(gathered, final=True) if final else gathered)) is not None:
            return answer
    raise AssertionError("Final moments must be used.")


def plain_places(design: Design) -> dict[str, int]:
    """Where in the moments each column is that the model takes as it is."""
    places = dict(design.layout.raw)
    if isinstance(design.target, Variable) and design.offset is None:
        places[design.target.column] = -1
    return places


@dataclass(frozen=True)
class _Gather:
    encoder: Encoder
    folds: Folds | None
    may_hurry: bool
    rows_estimate: int
    sampler: Sampler | None = None

    def __call__(self, block: Block) -> Gathered:
        width = len(self.encoder.design.layout.monomials) - 1 + len(self.encoder.design.factors)
        cells = max(self.rows_estimate, block.start + block.height) * width
        fast = self.may_hurry and cells > FAST_FROM_CELLS
        cleaning = block.cleaning + self._edges(block)
        if gathered := self.unchecked(self.encoder.unchecked(block), cleaning, fast):
            return gathered
        encoder = replace(self.encoder, precise=not fast)
        size = max(1024, _WINDOW_CELLS // width)

        def over_window(start: int) -> Gathered:
            rows = encoder(block, slice(start, start + size))
            return self._share(rows, self._moments(rows, fast), CleaningLog())

        windows = ordered_map(over_window, range(0, max(block.height, 1), size))
        return replace(reduce(self.merge, windows), cleaning=cleaning)

    def _edges(self, block: Block) -> CleaningLog:
        """The moments hold no extremes of weights, nor of what is inside a function."""
        if isinstance(block, ArrayBlock):
            return CleaningLog()
        held = plain_places(self.encoder.design)
        return codes_at_edges(block, [name for name in block.numbers if name not in held])

    def unchecked(
        self, rows: Rows | None, cleaning: CleaningLog, fast: bool = False
    ) -> Gathered | None:
        """None if a value turns out to be bad, so that the rows must be looked at."""
        if rows is None or not (moments := self._moments(rows, fast)).finite:
            return None
        return self._share(rows, moments, cleaning)

    def _share(self, rows: Rows, moments: Moments, cleaning: CleaningLog) -> Gathered:
        sample = None if self.sampler is None else self.sampler(rows)
        return Gathered(moments, rows.dropped, cleaning, sample=sample)

    def _moments(self, rows: Rows, fast: bool) -> Moments:
        by = self.encoder.by
        groups = self.folds.of(rows) if self.folds else rows.labels[by.name] if by else None
        sizes = {name: len(keys.labels) for name, keys in rows.factors.items()}
        self._check_size(sizes, 1 if groups is None else len(groups.labels))
        return accumulate(
            rows.columns,
            rows.weights,
            fast=fast,
            factor_parts=self.encoder.design.layout.parts[1:],
            factors=rows.factors,
            groups=groups,
        )

    def merge(self, first: Gathered, second: Gathered) -> Gathered:
        a, b = first.moments, second.moments
        sizes = {name: len({*keys, *b.levels[name]}) for name, keys in a.levels.items()}
        self._check_size(sizes, len({*a.groups, *b.groups}))
        both = Gathered(a + b, first.dropped + second.dropped, first.cleaning + second.cleaning)
        if self.sampler is None or first.sample is None or second.sample is None:
            return both
        return replace(both, sample=self.sampler.merge(first.sample, second.sample))

    def _check_size(self, levels: dict[str, int], groups: int) -> None:
        for name, count in levels.items():
            if count > MOST_LEVELS:
                raise LeastwiseError(
                    f"{name} has more than {MOST_LEVELS:,} levels, which is the limit. "
                    "If it is an id or free text, leave it out; otherwise merge its rare levels."
                )
        for part in self.encoder.design.layout.parts if self.encoder.by is None else ():
            if (count := prod(max(levels[name] - 1, 1) for name in part.factors)) > MOST_TERMS:
                raise LeastwiseError(
                    f"{':'.join(part.factors)} makes at least {count:,} terms, and the limit is "
                    f"{MOST_TERMS:,}. Leave it out, or merge some of its levels."
                )
        cells = sum(
            prod(levels[name] for name in {*a.factors, *b.factors})
            * len(a.columns)
            * len(b.columns)
            for a, b in combinations_with_replacement(self.encoder.design.layout.parts, 2)
        )
        if groups > MOST_GROUPS or (groups * cells > MOST_MOMENTS and (levels or groups > 1)):
            sizes = levels | ({self.encoder.by.name: groups} if self.encoder.by else {})
            culprit = max(sizes, key=sizes.__getitem__, default="The model")
            raise LeastwiseError(
                f"{culprit} has too many levels or terms: the limits are {MOST_GROUPS:,} groups "
                f"and {MOST_MOMENTS:,} cross-products. Use fewer levels, interactions or folds."
            )


def check_magnitudes(encoder: Encoder, moments: Moments) -> None:
    squares = moments.squares
    nonzero = (moments.low < 0) | (moments.high > 0)
    too_large = ~(squares.max(axis=0) < _LARGEST_SQUARES)
    too_small = (nonzero & (squares < _SMALLEST_SQUARES)).any(axis=0)
    if (too_large | too_small).any():
        index = int(np.argmax(too_large | too_small))
        name = encoder.design.layout.name(index) if index else encoder.design.weights
        size, remedy = ("large", "Divide") if too_large[index] else ("small", "Multiply")
        raise LeastwiseError(
            f"{name} is too {size} to be squared in float64. {remedy} it by a power of ten, "
            "to bring it between 1e-140 and 1e140."
        )
