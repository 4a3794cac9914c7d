"""Folds that keep groups whole, or that follow the rows' order. Each takes a pass to lay out."""

from __future__ import annotations

import operator
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.moments import Keys
from leastwise.design.coding import Level, in_order
from leastwise.design.rows import Encoder, Rows
from leastwise.engines.dataset import Request
from leastwise.errors import LeastwiseError
from leastwise.passes.estimate import Estimate
from leastwise.passes.gather import Folds
from leastwise.passes.steps import Question, Step
from leastwise.tables import Block
from leastwise.wording import counted

#: What tells a block from the others. Its start alone does not, among Dask's partitions.
_Place = tuple[str, int, int]


@dataclass(frozen=True)
class ByGroup(Folds):
    column: str = ""
    fold: dict[str, int] = field(default_factory=dict, compare=False)

    def of(self, rows: Rows) -> Keys:
        codes, labels = rows.labels[self.column]
        folds = np.array([self.fold.get(label, 0) for label in labels], np.intp)
        return Keys(folds[codes], [*map(str, range(self.count))])


@dataclass(frozen=True)
class InOrder(Folds):
    """`cuts` gives, for each block, the positions in it at which each later fold starts."""

    cuts: dict[_Place, list[int]] = field(default_factory=dict, compare=False)

    def of(self, rows: Rows) -> Keys:
        folds = np.searchsorted(self.cuts.get(_place(rows.block), []), rows.positions, "right")
        return Keys(folds, [*map(str, range(self.count))])


def by_group(fit: Estimate, encoder: Encoder, asked: Folds, ordered: bool) -> Question[Folds]:
    """The groups of `encoder.by`, dealt at random or cut into stretches in their sorted order."""
    assert encoder.by is not None
    name = encoder.by.name
    labels, rows = yield from Step(_request(encoder), partial(_labels, encoder, name), _joined)
    if rows < fit.n:
        raise LeastwiseError(
            f"{name} has a value in only {rows:,} of the {counted(fit.n, 'fitted row')}. Give the "
            "rows that were fitted, each with its group.",
            column=name,
        )
    if len(labels) < 2:
        raise LeastwiseError(f"{name} puts every row in one group. Choose a column with several.")
    keys = [level.key for level in in_order([Level(label, label, 0) for label in labels])]
    count = min(asked.count + ordered, len(keys))
    if ordered:
        folds = np.searchsorted(_starts(len(keys), count), np.arange(len(keys)), "right")
    else:
        folds = np.random.default_rng(asked.seed).permutation(len(keys)) % count
    return ByGroup(count, asked.seed, name, dict(zip(keys, folds.tolist(), strict=True)))


def in_row_order(fit: Estimate, asked: Folds) -> Question[Folds]:
    """One stretch more than the folds asked for, since the first is only learnt from."""
    count, encoder = min(asked.count + 1, fit.n), fit.encoder
    blocks = yield from Step(_request(encoder), partial(_runs, encoder), operator.add)
    starts, cuts = _starts(fit.n, count), {}
    before = accumulate((int(lengths.sum()) for _, _, lengths in blocks), initial=0)
    for (place, firsts, lengths), earlier in zip(blocks, before, strict=False):
        if len(lengths):
            ends, ranks = np.cumsum(lengths), np.maximum(starts - earlier, 0)
            run = np.minimum(np.searchsorted(ends, ranks, "right"), len(ends) - 1)
            cuts[place] = (firsts[run] + ranks - (ends - lengths)[run]).tolist()
    return InOrder(count, asked.seed, cuts)


def _starts(total: int, count: int) -> Array:
    """Of each stretch but the first, which takes the remainder, as in scikit-learn."""
    return total - total // count * np.arange(count - 1, 0, -1)


def _request(encoder: Encoder) -> Request:
    return Request(encoder.columns, encoder.selection.keep)


def _place(block: Block) -> _Place:
    return block.origin.file, block.start, block.height


def _labels(encoder: Encoder, name: str, block: Block) -> tuple[set[str], int]:
    codes, labels = encoder(block).labels[name]
    return set(labels), len(codes)


def _joined(a: tuple[set[str], int], b: tuple[set[str], int]) -> tuple[set[str], int]:
    return a[0] | b[0], a[1] + b[1]


def _runs(encoder: Encoder, block: Block) -> list[tuple[_Place, Array, Array]]:
    """Where each unbroken run of fitted rows starts in the block, and its length."""
    positions = encoder(block).positions
    firsts = np.flatnonzero(np.diff(positions, prepend=-2) != 1)
    return [(_place(block), positions[firsts], np.diff(firsts, append=len(positions)))]
