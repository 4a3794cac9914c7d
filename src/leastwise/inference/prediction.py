"""Estimates and ranges for new rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from leastwise.core.columns import unbuffered
from leastwise.core.dd import Array
from leastwise.core.distributions import t_quantile
from leastwise.core.threads import ordered_map
from leastwise.design.rows import Encoder, Rows
from leastwise.design.specify import column_name
from leastwise.design.terms import Design
from leastwise.engines.dataset import Dataset, Request
from leastwise.errors import LeastwiseError
from leastwise.model.result import Result
from leastwise.passes import projection
from leastwise.spec.values import checked_level
from leastwise.tables import Block, Column

if TYPE_CHECKING:
    import polars as pl

_WINDOW_ROWS = 1 << 15
_KERNEL_FROM_CELLS = 1_500_000
RANGES = ("lower", "upper", "mean_lower", "mean_upper")


def value_names(level: float | None) -> list[str]:
    return ["estimate", *(() if level is None else RANGES)]


def weight_columns(design: Design, name: str | None) -> list[Column]:
    """New rows' weights, read in the unit of the fitted ones."""
    unit = design.column[design.weights].unit if design.weights else ""
    return [] if name is None else [Column(name, unit=unit)]


class Predictions(NamedTuple):
    """A row of `values` for each of `value_names`, and which rows lie outside the fitted data."""

    values: Array
    outside: Array
    finite: bool


class Predicts(Protocol):
    columns: list[Column]

    def __call__(self, block: Block) -> pl.DataFrame: ...


class Predictor:
    """Turns a block into a table of predictions, one for each of its rows."""

    def __init__(self, fit: Result, level: float | None, weights: str | None = None) -> None:
        weights = None if weights is None else column_name("weights", weights)
        self.fit, self.weights = fit, weights
        self.encoder = Encoder(fit.design, fitting=False)
        self.columns = self.encoder.columns + weight_columns(fit.design, weights)
        self.names = value_names(level)
        self.multiplier = 0.0
        if level is not None and checked_level(level) and fit.sigma is not None:
            self.multiplier = t_quantile(level, fit.df_residual)
        solution = fit.solution
        self.image = projection.estimates(fit.coding, solution, basis=bool(self.multiplier))
        has_relations = solution.relations.size > 0
        self.span = projection.Span(fit.coding, solution, fit.gram) if has_relations else None
        # Powers and products are within range if what they are made from is.
        raw = np.isin(
            np.arange(len(fit.design.layout.monomials) - 1), [*fit.design.layout.raw.values()]
        )
        self.low = np.where(raw, fit.moments.low[0, :-1], -np.inf)[:, None]
        self.high = np.where(raw, fit.moments.high[0, :-1], np.inf)[:, None]

    def __call__(self, block: Block) -> pl.DataFrame:
        # A gap shows in the estimate, so the values are looked at only if there is one.
        rows = self.encoder.unchecked(block) if self.weights is None else None
        found = None if rows is None else self.of_rows(rows)
        if (
            rows is None
            or found is None
            or not (found.finite or np.isfinite(found.values[0]).all())
        ):
            found = self.of_rows(rows := self.encoder(block))
        columns = dict(zip(self.names, found.values, strict=True), extrapolated=found.outside)
        return padded(rows, columns, found.finite)

    def of_rows(self, rows: Rows) -> Predictions:
        height, sigma = rows.columns.height, self.fit.sigma or 0.0
        values, outside = np.empty((len(self.names), height)), np.empty(height, bool)
        scatter = np.broadcast_to(sigma**2 / self._weights(rows), height)

        @unbuffered()
        def fill(window: slice) -> bool:
            for run, estimate, error, outside[run] in self._estimates(rows, window):
                self._fill(values[:, run], estimate, error, scatter[run])
            return bool(np.isfinite(values[:, window]).all())

        ends = np.linspace(0, height, 2 + height // _WINDOW_ROWS).astype(int).tolist()
        finite = list(ordered_map(fill, starmap(slice, pairwise(ends))))
        if self.span is not None:
            outside |= self.span.outside(rows)
        return Predictions(values, outside, all(finite))

    def _estimates(self, rows: Rows, window: slice) -> Iterator[tuple[slice, Array, Array, Array]]:
        """For each run of rows: the estimate, its standard error, and whether it is outside."""
        if self._suits_kernel(rows):
            from leastwise.core.compiled.estimates import estimate_rows

            bounds = np.hstack([self.image.centre[:-1], self.low, self.high])[1:].T.copy()
            panels, matrix = rows.columns.take(window).panels, self.image.plain[:, :-1].copy()
            estimate, error, outside = estimate_rows(panels, bounds, matrix)
            if self.multiplier:
                np.multiply(np.sqrt(error, out=error), self.fit.sigma or 0.0, out=error)
            yield window, estimate, error, outside
            return
        for run, tile, image in self.image.chunks(rows, window):
            outside = np.logical_or.reduce((tile < self.low) | (tile > self.high))
            errors = self.fit.errors_along(image[1:]) if self.multiplier else np.nan * image[0]
            yield run, image[0], errors, outside

    def _suits_kernel(self, rows: Rows) -> bool:
        """Enough rows of plain numbers to repay loading Numba."""
        height, width = rows.columns.height, rows.columns.width
        is_simple = (
            width > 1
            and not rows.factors
            and not (self.multiplier and self.fit.covariance.reads_rows)
        )
        return is_simple and height >= 1024 and height * width > _KERNEL_FROM_CELLS

    def _fill(self, values: Array, estimate: Array, error: Array, scatter: Array) -> None:
        values[0] = estimate
        if not self.multiplier:
            values[1:] = np.nan
        else:
            for at, spread in ((1, np.sqrt(error * error + scatter)), (3, error)):
                spread *= self.multiplier
                np.subtract(estimate, spread, out=values[at])
                np.add(estimate, spread, out=values[at + 1])
        if self.fit.design.logged:
            np.exp(values, out=values)

    def _weights(self, rows: Rows) -> Array | float:
        if self.weights is None:
            return 1.0
        weights = rows.block.numbers[self.weights][rows.used].astype(np.float64)
        if (bad := np.flatnonzero(weights <= 0)).size:
            where = rows.block.where(rows.positions[bad])
            raise LeastwiseError(f"{self.weights} must be above zero, and is not on {where}.")
        return weights


def padded(rows: Rows, columns: Mapping[str, Array], finite: bool = False) -> pl.DataFrame:
    """A frame with a row for each of the block's: null where it was left out, and for NaN."""
    import polars as pl

    frame = pl.DataFrame([pl.Series(name, values) for name, values in columns.items()])
    if (
        gaps := []
        if finite
        else [n for n, values in columns.items() if not np.isfinite(values).all()]
    ):
        frame = frame.with_columns(pl.when(pl.col(n).is_finite()).then(pl.col(n)) for n in gaps)
    if frame.height == rows.block.height:
        return frame
    index = np.full(rows.block.height, frame.height)
    index[rows.used] = np.arange(frame.height)
    return pl.concat([frame, frame.clear(1)])[index]


def predict(predictor: Predictor, dataset: Dataset) -> Any:
    return dataset.table_of(Request(predictor.columns, whole=True), predictor)


def with_predictions(predictor: Predicts, dataset: Dataset) -> Iterator[pl.DataFrame]:
    """Every row and column of the source, a block at a time, with the predictions after them."""
    request = Request(predictor.columns, dataset.table.names)
    return dataset.map(request, lambda block: beside(block.cells, predictor(block)))


def beside(cells: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """The user's columns keep their names; one of ours that clashes gets an underscore."""
    names = list(cells.columns)
    for name in results.columns:
        while name in names:
            name += "_"
        names.append(name)
    return cells.hstack(
        results.rename(dict(zip(results.columns, names[cells.width :], strict=True)))
    )
