"""Exact quantiles in bounded memory, by radix selection.

A pass counts the distinct values. If there are too many it counts them by their leading bits, and
the next pass looks only inside the few buckets that hold a wanted rank.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leastwise.core.dd import Array
from leastwise.errors import LeastwiseError

MOST_BUCKETS = 1 << 17
_SIGN = np.uint64(1 << 63)


@dataclass(frozen=True)
class Histogram:
    """How many values have each key, in order, once the last `shift` bits are dropped."""

    keys: Array
    counts: Array
    shift: int

    def __add__(self, other: Histogram) -> Histogram:
        shift = max(self.shift, other.shift)
        keys = np.concatenate([each.keys >> (shift - each.shift) for each in (self, other)])
        order = np.argsort(keys, kind="stable")
        return _bounded(keys[order], np.append(self.counts, other.counts)[order], shift)


def _bounded(keys: Array, counts: Array, shift: int) -> Histogram:
    """From sorted keys, with as few more bits dropped as will leave few enough buckets."""
    if not len(keys):
        return Histogram(keys, counts, shift)
    differences, more = keys[1:] ^ keys[:-1], 0
    if np.count_nonzero(differences) >= MOST_BUCKETS:
        more = int(np.partition(differences, -MOST_BUCKETS)[-MOST_BUCKETS]).bit_length()
    starts = np.append(0, 1 + np.flatnonzero(differences >> more))
    return Histogram(keys[starts] >> more, np.add.reduceat(counts, starts), shift + more)


def _keys(values: Array) -> Array:
    """Integers in the same order as the floats."""
    bits = (values.astype(np.float64) + 0.0).view(np.uint64)
    return np.where(bits >= _SIGN, ~bits, bits | _SIGN)


def _values(keys: Array) -> Array:
    return np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(np.float64)


@dataclass(frozen=True)
class QuantileSearch:
    """For R's default quantiles, which interpolate between the two nearest ranks."""

    probabilities: Array
    #: After a first pass: the buckets to look in, and the ranks to find among their values.
    within: Histogram | None = None
    ranks: Array | None = None
    fractions: Array | None = None

    def summary(self, values: Array) -> Histogram:
        keys = _keys(values)
        if self.within is not None:
            keys = keys[np.isin(keys >> self.within.shift, self.within.keys, kind="sort")]
        return _bounded(np.sort(keys), np.ones(len(keys), np.int64), 0)

    def after(self, seen: Histogram) -> QuantileSearch | Array:
        """The quantiles, or the next pass. There must be a value."""
        ranks, fractions, count = self.ranks, self.fractions, int(seen.counts.sum())
        if ranks is None or fractions is None:
            places = (count - 1) * self.probabilities
            ranks = np.array([np.floor(places), np.ceil(places)], np.int64)
            fractions = places - ranks[0]
        elif self.within is not None and count != self.within.counts.sum():
            raise LeastwiseError("The data changed while it was being read. Fit it again.")
        ends = np.cumsum(seen.counts)
        buckets = np.searchsorted(ends, ranks, side="right")
        if not seen.shift:
            below, above = _values(seen.keys[buckets])
            between: Array = (1 - fractions) * below + fractions * above
            return np.where(below == above, below, between)
        kept = np.unique(buckets)
        within = Histogram(seen.keys[kept], seen.counts[kept], seen.shift)
        ranks = ranks - ends[buckets] + np.cumsum(within.counts)[np.searchsorted(kept, buckets)]
        return replace(self, within=within, ranks=ranks, fractions=fractions)
