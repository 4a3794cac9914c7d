"""What absorbing needs of the first pass: sums by level, and how often levels meet. These add."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.groups import products_by_key
from leastwise.core.moments import Keys
from leastwise.core.network import Network
from leastwise.core.threads import ordered_map
from leastwise.design.coding import Coding
from leastwise.design.keys import NumberLabels, in_order
from leastwise.design.limits import MOST_ABSORBED_CELLS, MOST_ABSORBED_LEVELS
from leastwise.design.rows import Encoder, Rows
from leastwise.design.terms import Design
from leastwise.engines.dataset import Request
from leastwise.errors import LeastwiseError
from leastwise.passes.steps import Step
from leastwise.tables import Block

#: A column before the levels are known: its part, its levels' keys, and its place in the part.
ColumnKey = tuple[int, tuple[str, ...], int]


@dataclass(frozen=True, eq=False)
class LevelSums:
    """`names` are the absorbed factors, and then any other columns of clusters.

    `keys` has each one's levels, sorted. `sums` has each absorbed factor's weighted sums by level.
    Without weights, `counts` is `network` itself.
    """

    names: Sequence[str]
    keys: Sequence[Sequence[str]]
    sums: Sequence[dict[ColumnKey, Array]]
    network: Network
    counts: Network

    @staticmethod
    def step(encoder: Encoder) -> Step[LevelSums]:
        request = Request(encoder.columns, encoder.selection.keep, whole=True)
        return Step(request, _OfBlock(encoder))

    def __add__(self, other: LevelSums) -> LevelSums:
        united = list(map(in_order, self.keys, other.keys))
        keys, sizes = [each for _, each in united], [len(each) for _, each in united]
        mine = [places[: len(own)] for (places, _), own in zip(united, self.keys, strict=True)]
        theirs = [places[len(own) :] for (places, _), own in zip(united, self.keys, strict=True)]
        _check_size(self.names, sizes[: len(self.sums)], len(self.sums[0] | other.sums[0]))
        sums = []
        for at, (a, b) in enumerate(zip(self.sums, other.sums, strict=True)):
            sums.append({column: np.zeros(sizes[at]) for column in a | b})
            for part, places in ((a, mine[at]), (b, theirs[at])):
                for column, values in part.items():
                    sums[-1][column][places] += values
        network = counts = self.network.widened(mine, sizes) + other.network.widened(theirs, sizes)
        if self.counts is not self.network:
            counts = self.counts.widened(mine, sizes) + other.counts.widened(theirs, sizes)
        return LevelSums(self.names, keys, sums, network, counts)

    def coded_sums(self, coding: Coding) -> list[Array]:
        """For each factor, a row for each level and a column for each of the Gram matrix's."""
        parts, tables = coding.design.layout.parts, []
        for keys, sums in zip(self.keys, self.sums, strict=False):
            table = np.zeros((len(coding.columns) + 2, len(keys)))  # The last takes baselines.
            for (part, levels, slot), values in sums.items():
                cell = map(coding.level_index, parts[part].factors, levels)
                table[coding.places[part][(*cell, slot)]] += values
            tables.append(table[:-1].T)
        return tables


@dataclass(frozen=True)
class _OfBlock:
    encoder: Encoder

    def __call__(self, block: Block) -> LevelSums:
        design, rows = self.encoder.design, self.encoder(block)
        names = list(dict.fromkeys([*design.absorbed, *design.clusters]))
        keys = [_sorted(rows.labels[name]) for name in names]
        codes, sizes = [each for each, _ in keys], [len(values) for _, values in keys]
        absorbed = range(len(design.absorbed))
        sums = [_sums(design, rows, names[at], codes[at], sizes[at]) for at in absorbed]
        network = counts = Network.of_rows(codes, sizes, rows.weights)
        if rows.weights is not None:
            counts = Network.of_rows(codes, sizes, None)
        return LevelSums(names, [values for _, values in keys], sums, network, counts)


def _sorted(keys: Keys) -> tuple[Array, Sequence[str]]:
    """Each row's level, and the levels in order."""
    if isinstance(keys.labels, NumberLabels):
        return keys.codes.astype(np.intp, copy=False), keys.labels
    places, labels = in_order(keys.labels)
    return places[keys.codes], labels


def _sums(design: Design, rows: Rows, name: str, codes: Array, size: int) -> dict[ColumnKey, Array]:
    jobs, width = [], 0
    for index, part in enumerate(design.layout.parts):
        labels = [rows.factors[factor].labels for factor in part.factors]
        width += prod(map(len, labels)) * len(part.columns)
        _check_size([name], [size], width)
        cells = codes
        for factor in part.factors:
            cells = cells * len(rows.factors[factor].labels) + rows.factors[factor].codes
        jobs += [(index, labels, cells, *each) for each in enumerate(part.columns)]

    def summed(job: tuple[int, list[Sequence[str]], Array, int, int]) -> dict[ColumnKey, Array]:
        part, labels, cells, slot, column = job
        count = prod(map(len, labels))
        sums = products_by_key(
            rows.columns, [0], [column], rows.weights, cells, size * count, False
        )
        by_cell = zip(product(*labels), sums.hi.reshape(size, count).T, strict=True)
        return {(part, levels, slot): values for levels, values in by_cell}

    each = ordered_map(summed, jobs) if len(codes) > 100_000 else map(summed, jobs)
    return {column: values for found in each for column, values in found.items()}


def _check_size(names: Sequence[str], sizes: Sequence[int], width: int) -> None:
    for name, size in zip(names, sizes, strict=False):
        if size > MOST_ABSORBED_LEVELS or size * width > MOST_ABSORBED_CELLS:
            raise LeastwiseError(
                f"{name} has too many levels to absorb: the limits are {MOST_ABSORBED_LEVELS:,} "
                f"levels, and {MOST_ABSORBED_CELLS:,} levels times terms. "
                "Absorb the model's other categories too, or use fewer terms."
            )
