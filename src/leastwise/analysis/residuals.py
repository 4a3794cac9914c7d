"""A table with a row for each input row: fitted value, residual, leverage and influence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.engines.dataset import Dataset
from leastwise.inference.prediction import beside, padded
from leastwise.model.result import Result
from leastwise.output import StrPath
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step
from leastwise.tables.writing import copied_columns, write_table

if TYPE_CHECKING:
    import polars as pl

_COLUMNS = ("fitted", "residual", "studentised", "leverage", "cooks_distance")


def _table(scored: Scored) -> pl.DataFrame:
    columns = {name: getattr(scored, name) for name in _COLUMNS}
    if scored.fit.design.logged:
        with np.errstate(over="ignore"):
            columns["expected"] = np.exp(scored.fitted)
            columns["percent"] = 100 * np.expm1(scored.residual)
    return padded(scored.rows, columns)


def _after_the_cells(scored: Scored) -> Any:
    return beside(scored.rows.block.cells, _table(scored))


def residuals(fit: Result) -> Question[pl.DataFrame]:
    import polars as pl

    return (yield from Step(fit, _table, sink=lambda frames: pl.concat(list(frames))))


def write_residuals(fit: Result, dataset: Dataset, path: StrPath) -> Question[int]:
    """Every row and column of the data, with `residuals` after them. The answer is the rows."""

    in_units = ["expected"] if fit.design.logged else _COLUMNS[:2]
    amounts = dict.fromkeys(in_units, fit.design.response)

    def write(frames: Iterator[pl.DataFrame]) -> int:
        return write_table(
            frames, path, dataset.table.inputs, copied_columns(dataset.table, amounts)
        )

    return (yield from Step(fit, _after_the_cells, keep=dataset.table.names, sink=write))
