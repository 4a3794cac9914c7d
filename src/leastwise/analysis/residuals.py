"""A table with a row for each input row: fitted value, residual, leverage and influence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from leastwise.model.fit import Fit
from leastwise.model.predict import beside, padded
from leastwise.model.second_pass import Scored, map_rows, open_fitted_rows

if TYPE_CHECKING:
    import polars as pl

_COLUMNS = ("fitted", "residual", "studentised", "leverage", "cooks_distance")


def _table(scored: Scored) -> pl.DataFrame:
    return padded(scored.rows, {name: getattr(scored, name) for name in _COLUMNS})


def residuals(fit: Fit, data: Any) -> Any:
    """`fitted`, `residual`, `studentised`, `leverage` and `cooks_distance`, in input order.

    `data` must be what was fitted. Rows that were left out are null. With a log target, values
    are on the log scale.
    """
    import polars as pl

    dataset = open_fitted_rows(fit, data)
    return dataset.table.like_input(pl.concat(list(map_rows(fit, dataset, _table))))


def with_residuals(fit: Fit, data: Any) -> Iterator[pl.DataFrame]:
    """Every row and column of the data, a block at a time, with `residuals` after them."""
    dataset = open_fitted_rows(fit, data)

    def step(scored: Scored) -> pl.DataFrame:
        return beside(scored.rows.block.cells, _table(scored))

    return map_rows(fit, dataset, step, dataset.table.names)
