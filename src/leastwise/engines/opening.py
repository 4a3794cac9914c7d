"""Choosing the engine for whatever data was given."""

from collections.abc import Sequence
from typing import Any

from leastwise.engines.dataset import Dataset
from leastwise.tables import ReadOptions, open_table
from leastwise.tables.formats.arrays import ArrayTable


def _is_dask(data: object) -> bool:
    return type(data).__module__.startswith("dask") and hasattr(data, "__dask_graph__")


def _is_array(data: object) -> bool:
    return hasattr(data, "ndim") and not hasattr(data, "columns")


def open_dataset(
    data: Any,
    options: ReadOptions,
    scheduler: Any = None,
    names: Sequence[str] | None = None,
) -> Dataset:
    """Any data, on the engine that suits it. A matrix or `(X, y)` has the columns `names`."""
    if isinstance(data, Dataset):
        return data
    if names is not None and _is_array(data):
        data = ArrayTable(data, names=names)
    elif isinstance(data, tuple) and len(data) in (2, 3) and _is_array(data[1]):
        data = ArrayTable(data[0], data[1], *data[2:], names=names)  # type: ignore[misc]
    arrays = [data.matrix, *data.vectors] if isinstance(data, ArrayTable) else []
    if scheduler is not None or any(map(_is_dask, [data, *arrays])):
        from leastwise.engines.dask import open_on_dask

        return open_on_dask(data, options, scheduler)
    return Dataset(data if arrays else open_table(data, options))
