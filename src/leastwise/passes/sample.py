"""A seeded sample of bounded size, taken in the first pass and merged across blocks.

Rows meet in a knockout tournament by position, with a hash for the toss. The winners of round r
are one row from each run of 2^r, so a sorted file is evenly covered. The sample is the usable
winners of the first round that leaves few enough. Each winner is traced down from its run, so
the other rows are never looked at, and where blocks begin and end makes no difference.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, log2
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.folds import scrambled
from leastwise.design.keys import joined
from leastwise.design.rows import Encoder, Rows
from leastwise.engines.dataset import Dataset
from leastwise.tables import Block, Levels
from leastwise.tables.block import Origin
from leastwise.tables.texts import taken

if TYPE_CHECKING:
    import polars as pl

SAMPLE_ROWS = 4_000
_MULTIPLIERS = scrambled(np.arange(64)) | np.uint64(1)
_GROUPS_ROWS, _GROUPS_CELLS = 250_000, 4_000_000


@dataclass(frozen=True)
class Picked:
    """Some rows, as they were read, in input order.

    `places` has a column for each: its position in the tournament, its line, and its file's index.
    """

    block: Block
    places: Array
    files: tuple[str, ...]

    @classmethod
    def of(cls, block: Block, rows: Array, first: int) -> Picked:
        places = np.zeros((3, len(rows)), np.int64)
        places[0], places[1] = rows + first, block.lines(rows)
        return cls(_taken(block, rows), places, (block.origin.file,))

    def take(self, rows: Array) -> Picked:
        return Picked(_taken(self.block, rows), self.places.take(rows, axis=1), self.files)

    def __add__(self, other: Picked) -> Picked:
        if not (self.block.height and other.block.height):
            return self if self.block.height else other
        files, indices = joined(self.files, other.files)
        places = np.hstack([self.places, other.places])
        if len(files) > 1:
            places[2, self.block.height :] = indices[other.places[2]]
        return Picked(_joined(self.block, other.block), places, tuple(files))

    def origin(self, row: int) -> Origin:
        """Its `where([0])` names the row as its owner would look for it."""
        _, line, file = self.places[:, row].tolist()
        return Origin(line, self.block.origin.noun, self.files[file])


@dataclass(frozen=True)
class Extremes:
    """For each numeric column, a row with its least value, and then for each, its greatest."""

    rows: Picked
    #: Signed, so that less is more extreme.
    values: Array

    def __add__(self, other: Extremes) -> Extremes:
        count = len(self.values)
        best = np.arange(count) + count * (other.values < self.values)
        return Extremes((self.rows + other.rows).take(best), np.minimum(self.values, other.values))


@dataclass(frozen=True)
class Sample:
    """Each usable row is among `rows` with the chance 2^−`rounds`."""

    rows: Picked
    rounds: int
    size: int
    extremes: Extremes | None = None

    def __add__(self, other: Sample) -> Sample:
        rounds, ends = max(self.rounds, other.rounds), self.extremes or other.extremes
        if self.extremes and other.extremes:
            ends = self.extremes + other.extremes
        mine, theirs = self._left_after(rounds), other._left_after(rounds)
        while len(mine) + len(theirs) > self.size:
            mine = _winners(self.rows.places[0], mine, rounds)
            theirs = _winners(other.rows.places[0], theirs, rounds)
            rounds += 1
        return Sample(self._only(mine) + other._only(theirs), rounds, self.size, ends)

    def at_most(self, size: int) -> Sample:
        rounds, left = _enough_rounds(self.rows.places[0], self.rounds, size)
        return Sample(self._only(left), rounds, size, self.extremes)

    def _left_after(self, rounds: int) -> Array:
        left = np.arange(self.rows.block.height)
        for done in range(self.rounds, rounds):
            left = _winners(self.rows.places[0], left, done)
        return left

    def _only(self, left: Array) -> Picked:
        return self.rows if len(left) == self.rows.block.height else self.rows.take(left)

    @cached_property
    def with_extremes(self) -> Picked:
        """The sampled rows, and after them the extreme ones that are not among them."""
        if self.extremes is None:
            return self.rows
        positions, first = np.unique(self.extremes.rows.places[0], return_index=True)
        return self.rows + self.extremes.rows.take(first[~np.isin(positions, self.rows.places[0])])


class Sampler:
    """Gives each block's share. `by_file` is for an engine that numbers each file's rows from 0."""

    def __init__(self, size: int, *, extremes: bool = False, by_file: bool = False) -> None:
        self.size, self.extremes, self.by_file = size, extremes, by_file
        # The most rounds known to be needed. It spares work, and cannot change the sample.
        self._rounds = 0

    def __call__(self, rows: Rows) -> Sample:
        block, count = rows.block, rows.columns.height
        first = block.start + (crc32(block.origin.file.encode()) << 30 if self.by_file else 0)
        rounds = max(self._rounds, ceil(log2(max(count / (1.5 * self.size), 1))))
        picked = _usable_winners(rows, first, rounds)
        rounds, left = _enough_rounds(picked + first, rounds, self.size)
        self._rounds = max(self._rounds, rounds)
        ends = _extremes(rows, first) if self.extremes and count else None
        return Sample(Picked.of(block, picked[left], first), rounds, self.size, ends)

    def merge(self, first: Sample, second: Sample) -> Sample:
        both = first + second
        self._rounds = max(self._rounds, both.rounds)
        return both


def sampler_for(dataset: Dataset, encoder: Encoder, *, extremes: bool = False) -> Sampler:
    """A fit for each group takes a larger sample, which the groups share."""
    shared = min(_GROUPS_ROWS, _GROUPS_CELLS // len(encoder.columns))
    size = SAMPLE_ROWS if encoder.by is None else max(SAMPLE_ROWS, shared)
    in_parts = type(dataset) is not Dataset and len(dataset.table.paths) != 1
    return Sampler(size, extremes=extremes, by_file=in_parts)


def _toss(runs: Array, done: int) -> Array:
    """Which half of each run wins the round after `done` rounds."""
    mixed = runs.view(np.uint64) * _MULTIPLIERS[done]
    mixed ^= mixed >> np.uint64(29)
    mixed *= _MULTIPLIERS[-1]
    return np.asarray(mixed.view(np.int64) < 0)


def _winners(positions: Array, left: Array, done: int) -> Array:
    """Of those that are `left` after `done` rounds, the ones that win the next."""
    runs = positions.take(left)
    runs >>= done
    is_second = runs.astype(np.uint8) & 1
    runs >>= 1
    return left.compress(_toss(runs, done) == is_second)


def _enough_rounds(positions: Array, rounds: int, size: int) -> tuple[int, Array]:
    """The rounds after which at most `size` of these winners are left, and which they are."""
    left = np.arange(len(positions))
    while len(left) > size:
        left, rounds = _winners(positions, left, rounds), rounds + 1
    return rounds, left


def _usable_winners(rows: Rows, first: int, rounds: int) -> Array:
    """Their positions in the block."""
    used = rows.used
    if not rounds or not rows.columns.height:
        return rows.positions
    span = range(rows.block.height)[used] if isinstance(used, slice) else used
    low, high = first + int(span[0]), first + int(span[-1])
    winners = np.arange(low >> rounds, (high >> rounds) + 1)
    for done in reversed(range(rounds)):
        second = _toss(winners, done)
        winners <<= 1
        winners |= second
    winners = winners[winners.searchsorted(low) : winners.searchsorted(high, "right")] - first
    return (
        winners if isinstance(used, slice) else winners[used[used.searchsorted(winners)] == winners]
    )


def _extremes(rows: Rows, first: int) -> Extremes:
    columns = map(rows.columns.column, range(1, rows.columns.width))
    found = [(c[low := c.argmin()], -c[high := c.argmax()], low, high) for c in columns]
    values, at = np.array(found).T.reshape(2, -1)
    return Extremes(Picked.of(rows.block, rows.positions[at.astype(np.intp)], first), values)


def _taken(block: Block, rows: Array) -> Block:
    numbers = {name: _at(values, rows) for name, values in block.numbers.items()}
    levels = {name: _taken_levels(each, rows) for name, each in block.levels.items()}
    kept = None if block.kept is None else block.kept[rows]
    return Block(0, len(rows), numbers, levels, kept, origin=replace(block.origin, numbers=0))


def _at(values: Array, rows: Array) -> Array:
    """`take` overlaps more of its waits for memory, but would first copy a strided column."""
    return values.take(rows, mode="clip") if values.flags.c_contiguous else values[rows]


def _taken_levels(levels: Levels, rows: Array) -> Levels:
    """With only the keys that occur, so that a sample's size does not grow with the levels'."""
    present, codes = np.unique(np.append(-1, levels.codes[rows]), return_inverse=True)
    return Levels(codes[1:].astype(np.int32) - 1, taken(levels.keys, present[1:]))


def _joined(first: Block, second: Block) -> Block:
    numbers = {name: np.append(own, second.numbers[name]) for name, own in first.numbers.items()}
    levels = {}
    for name, own in first.levels.items():
        keys, indices = joined(own.keys, second.levels[name].keys)
        codes = np.append(indices, -1)[second.levels[name].codes]
        levels[name] = Levels(np.append(own.codes, codes).astype(np.int32), keys)
    kept = None if first.kept is None else _stacked(first.kept, second.cells)
    return Block(0, first.height + second.height, numbers, levels, kept, origin=first.origin)


def _stacked(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    return pl.concat([first, second], how="vertical_relaxed")
