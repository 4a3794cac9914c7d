"""Bare arrays as a table whose columns are x0, x1, ..., y and weights. Nothing is copied."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError, Problem
from leastwise.output import Input
from leastwise.spec.reading import DEFAULTS
from leastwise.tables.block import Block, CleaningLog, Origin
from leastwise.tables.column import Column
from leastwise.tables.table import Table
from leastwise.wording import counted

_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class ArrayBlock(Block):
    """Its `numbers` are views of one matrix, and then of the target and weights, if any."""

    matrix: NDArray[Any] = field(kw_only=True)
    vectors: Sequence[NDArray[Any]] = field(kw_only=True)


class _Views(Mapping[str, NDArray[Any]]):
    """Made only if one is wanted: a kernel takes the matrix whole."""

    def __init__(self, names: Sequence[str], matrix: Any, vectors: Sequence[Any]) -> None:
        self.names, self.matrix, self.vectors = names, matrix, vectors

    @cached_property
    def _by_name(self) -> dict[str, NDArray[Any]]:
        return dict(zip(self.names, [*self.matrix.T, *self.vectors], strict=True))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def unmasked(given: Any) -> Any:
    """With NaN for what is masked, since `np.asarray` would lay bare the values under a mask."""
    if not isinstance(given, np.ndarray) or not hasattr(given, "mask"):
        return given
    return np.ma.filled(given.astype(np.float64), np.nan)


def _numeric(name: str, given: Any) -> Any:
    """A NumPy array of real numbers. Sparse and Dask arrays stay as they are."""
    if hasattr(given, "tocsr"):
        return given.tocsr()
    given = unmasked(given)
    is_dask = hasattr(given, "compute_chunk_sizes")
    if is_dask and np.isnan(given.shape).any():
        given = given.copy().compute_chunk_sizes()
    try:
        array = given if is_dask else np.asarray(given)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise LeastwiseError(
            f"{name} is not an array of numbers ({error}). For text or gaps, use lw.fit."
        ) from None
    if array.dtype.kind not in "fiub":
        raise LeastwiseError(
            f"{name} holds {array.dtype}, not real numbers. For text or dates, use lw.fit."
        )
    return array


def _vector(name: str, given: Any, height: int) -> Any:
    vector = _numeric(name, given)
    if vector.ndim == 2 and vector.shape[1] == 1 and not hasattr(vector, "tocsr"):
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise LeastwiseError(f"{name} must be one column, but its shape is {vector.shape}.")
    if len(vector) != height:
        raise LeastwiseError(
            f"X has {counted(height, 'row')} but {name} has {len(vector):,}. They must match."
        )
    return vector


@lru_cache(maxsize=32)
def _columns(
    names: tuple[str, ...] | int, narrow: tuple[bool, ...]
) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    predictors = [f"x{index}" for index in range(names)] if isinstance(names, int) else names
    others = ["y", "weights"][: len(narrow) - 1]
    while set(others) & set(predictors):
        others = [name + "_" for name in others]
    columns = (
        *(Column(name, float32=narrow[0]) for name in predictors),
        *(Column(name, float32=flag) for name, flag in zip(others, narrow[1:], strict=True)),
    )
    return columns, (*predictors, *others)


class ArrayTable:
    """The part of `Table` that fitting and predicting use."""

    paths: tuple[Path, ...] = ()
    inputs: tuple[Input, ...] = ()
    options = DEFAULTS
    rereadable = True

    def __init__(
        self, X: Any, y: Any = None, weights: Any = None, names: Sequence[str] | None = None
    ) -> None:
        matrix = _numeric("X", X)
        self.matrix = matrix[:, None] if matrix.ndim == 1 else matrix
        if self.matrix.ndim != 2:
            raise LeastwiseError(f"X must be rows by columns, but its shape is {matrix.shape}.")
        self.rows_estimate, width = self.matrix.shape
        if names is not None and len(names) != width:
            raise LeastwiseError(
                f"X has {counted(width, 'column')}, and the model has {len(names):,}."
            )
        given = {"y": y, "weights": weights}.items()
        self.vectors = [_vector(k, v, self.rows_estimate) for k, v in given if v is not None]
        arrays = (self.matrix, *self.vectors)
        narrow = tuple(array.dtype.kind == "f" and array.dtype.itemsize < 8 for array in arrays)
        self.columns, self.names = _columns(width if names is None else tuple(names), narrow)
        self.weights = None if weights is None else self.names[-1]

    def resolve(self, name: str) -> str:
        if name not in self.names:
            raise LeastwiseError(
                f"The arrays have no column {name}. Give (X, y), or (X, y, weights), as fitted."
            )
        return name

    def column(self, name: str, like: Column | None = None) -> Column:
        return self.columns[self.names.index(self.resolve(name))]

    def settled(self, column: Column) -> Column:
        return column

    def level_order(self, name: str) -> tuple[str, ...]:
        return ()

    def require_plain_levels(self, name: str) -> None:
        """Arrays have no text."""

    def is_void(self, name: str) -> bool:
        return False

    def unusable(self, name: str) -> str | None:
        return None

    def blocks(
        self, columns: Sequence[Column], *, keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Block]:
        others = () if tuple(columns) == self.columns else columns
        if keep or any(column.kind != "number" for column in others):
            raise LeastwiseError("This needs named columns. Give a data frame or a dict.")
        for name in {column.name for column in others}.difference(self.names):
            self.resolve(name)
        return array_blocks(self.names, self.matrix, self.vectors, 0, whole)

    def notes(
        self, cleaning: CleaningLog, columns: Sequence[Column], extremes: object = None
    ) -> list[Problem]:
        return []

    def like_input(self, result: Any) -> Any:
        return result


def array_blocks(
    names: Sequence[str], matrix: Any, vectors: Sequence[Any], first: int, whole: bool
) -> Iterator[Block]:
    """Views of the arrays, whose first row is number `first`. A sparse block is made dense."""
    height, is_sparse = matrix.shape[0], hasattr(matrix, "tocsr")
    step = max(height, 1) if whole and not is_sparse else max(1024, _BLOCK_CELLS // len(names))
    for start in range(0, max(height, 1), step):
        part, *others = (array[start : start + step] for array in (matrix, *vectors))
        part = part.toarray() if is_sparse else part
        numbers = _Views(names, part, others)
        at = first + start
        yield ArrayBlock(at, len(part), numbers, {}, origin=Origin(at), matrix=part, vectors=others)


AnyTable = Table | ArrayTable
