"""Dealing rows to folds for cross-validation."""

from functools import lru_cache

import numpy as np

from leastwise.core.dd import Array


@lru_cache(maxsize=4)
def _permutations(folds: int, seed: int) -> Array:
    in_order = np.tile(np.arange(folds, dtype=np.int32), (max(64, 20_000 // folds), 1))
    return np.random.default_rng(seed).permuted(in_order, axis=1)


def scrambled(numbers: Array) -> Array:
    """A fixed hash of whole numbers: as good as random, and the same however rows are chunked."""
    mixed = numbers.astype(np.uint64) + np.uint64(1)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return mixed


def deal(start: int, count: int, folds: int, seed: int) -> Array:
    """The fold of rows `start` to `start + count`.

    Each run of `folds` consecutive rows goes one to each fold, so a sorted file is spread evenly.
    A hash of the run's number picks its permutation, so a row's fold does not depend on blocks.
    """
    permutations = _permutations(folds, seed)
    runs = scrambled(np.arange(start // folds, (start + count) // folds + 1))
    dealt: Array = permutations.take((runs % np.uint64(len(permutations))).astype(np.intp), axis=0)
    return dealt.ravel()[start % folds :][:count]
