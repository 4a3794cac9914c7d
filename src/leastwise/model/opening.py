"""Opening data for a model that is already fitted."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from leastwise.engines.dataset import Dataset
from leastwise.engines.opening import open_dataset
from leastwise.passes.estimate import Estimate
from leastwise.passes.passes import Passes
from leastwise.spec.declaring import need_known
from leastwise.spec.reading import ReadOptions
from leastwise.tables.formats.arrays import ArrayTable


def open_fitted_rows(fit: Estimate, data: Any) -> Dataset:
    """The data that was fitted, read as it was then."""
    return _open_for(fit, data, fit.provenance.options, None)


def passes_over(fit: Estimate, data: Any) -> Passes:
    return Passes(open_fitted_rows(fit, data))


def open_new_rows(
    fit: Estimate, data: Any, reading: Mapping[str, Any], scheduler: Any = None
) -> Dataset:
    """Other data than was fitted, with its cells read in the same way."""
    return _open_for(fit, data, for_new_rows(fit.provenance.options, reading), scheduler)


def for_new_rows(options: ReadOptions, reading: Mapping[str, Any]) -> ReadOptions:
    need_known(reading, ReadOptions, "lw.Fit")
    return replace(options.of_cells(), **reading)


def _open_for(fit: Estimate, data: Any, options: ReadOptions, scheduler: Any) -> Dataset:
    """Arrays have the fit's predictors as columns. As in `fit_arrays`, lists will do for arrays."""
    names = fit.design.predictors
    if isinstance(data, list) and _is_list_of_numbers(data):
        data = ArrayTable(data, names=names)
    elif isinstance(data, tuple) and len(data) in (2, 3) and _is_list_of_numbers(data[1]):
        data = ArrayTable(*data, names=names)  # type: ignore[misc]
    return open_dataset(data, options, scheduler, names)


def _is_list_of_numbers(data: object) -> bool:
    if not (isinstance(data, list) and data):
        return False
    return isinstance(data[0], Real | np.ndarray) or _is_list_of_numbers(data[0])
