"""A block's numeric columns, left where they lie in memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from leastwise.core.dd import Array

#: A precise job on fewer cells is done by NumPy, so that a small fit never waits for a compiler.
COMPILED_FROM_CELLS = 200_000


@contextmanager
def unbuffered() -> Iterator[None]:
    """For arithmetic on tiles, where NaN and infinity are caught from the result.

    NumPy copies broadcast rows shorter than its buffer into it, which triples the time.
    """
    with np.errstate(all="ignore"):
        np.setbufsize(512)
        yield


class Columns:
    """Vectors and matrices side by side, after an implied column of ones at index 0.

    `residues` holds, by column index, what float64 could not hold of a computed column. The first
    panel may be a SciPy CSR matrix, if the columns go with no factor.
    """

    def __init__(
        self, panels: Sequence[Any], height: int, residues: Mapping[int, Array] | None = None
    ) -> None:
        self.panels = [panel[:, None] if panel.ndim == 1 else panel for panel in panels]
        self.residues = residues or {}
        self.height = height
        self.width: int = 1 + sum(panel.shape[1] for panel in self.panels)

    @property
    def is_sparse(self) -> bool:
        return bool(self.panels) and not isinstance(self.panels[0], np.ndarray)

    @property
    def sparse_pairs(self) -> int:
        """How many products of non-zero cells the rows have."""
        counts = np.diff(self.panels[0].indptr) + float(self.width - self.panels[0].shape[1])
        return int(counts @ (counts + 1)) // 2

    @property
    def is_bulky(self) -> bool:
        """Whether precise products are best left to compiled code."""
        return self.height * self.width >= COMPILED_FROM_CELLS and not self.residues

    @cached_property
    def _vectors(self) -> list[Array]:
        return [vector for panel in self.panels for vector in panel.T]

    def column(self, index: int) -> Array:
        """One column as contiguous float64."""
        if index == 0:
            return np.ones(self.height)
        return np.ascontiguousarray(self._vectors[index - 1], dtype=np.float64)

    def take(self, rows: slice | Array) -> Columns:
        """Some of the rows; a slice copies nothing."""
        height = len(range(self.height)[rows]) if isinstance(rows, slice) else len(rows)
        if isinstance(rows, slice) and range(self.height)[rows] == range(self.height):
            return self
        residues = {index: residue[rows] for index, residue in self.residues.items()}
        return Columns([panel[rows] for panel in self.panels], height, residues)

    def tile(self, rows: slice | Array = slice(None)) -> tuple[Array, Array | None]:
        """A float64 copy with one column to a row, and its residues if there are any."""
        height = len(range(self.height)[rows]) if isinstance(rows, slice) else len(rows)
        values = np.empty((self.width, height))
        values[0] = 1
        at = 1
        for panel in self.panels:
            part = panel[rows] if isinstance(panel, np.ndarray) else panel[rows].toarray()
            values[at : at + panel.shape[1]] = part.T
            at += panel.shape[1]
        if not self.residues:
            return values, None
        residues = np.zeros_like(values)
        for index, residue in self.residues.items():
            residues[index] = residue[rows]
        return values, residues
