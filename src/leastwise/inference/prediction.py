"""Estimates and ranges for new rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from leastwise.core.columns import unbuffered
from leastwise.core.dd import Array
from leastwise.core.moments import Keys
from leastwise.core.threads import ordered_map
from leastwise.design.rows import Encoder, Rows
from leastwise.design.specify import column_name
from leastwise.design.terms import Design
from leastwise.engines.dataset import Dataset, Request
from leastwise.errors import LeastwiseError, Option
from leastwise.inference.reach import Reach, Spreads
from leastwise.inference.row_notes import (
    BELOW_ZERO,
    RowNotes,
    forgiving,
    rests_on,
    with_cells_read,
    with_defined_terms,
    with_known_levels,
)
from leastwise.inference.small_groups import FEWEST_ROWS, Grouping, like_rows, thin_groupings
from leastwise.model.calibrating import level_keys
from leastwise.model.result import Result
from leastwise.passes import projection
from leastwise.passes.lengths import Lengths
from leastwise.tables import Block, Column

if TYPE_CHECKING:
    import polars as pl

_WINDOW_ROWS = 1 << 15
_KERNEL_CELLS = 1_500_000
RANGES = ("lower", "upper", "mean_lower", "mean_upper")
#: Some rows, their estimates, what their ranges depend on, and whether they are outside the data.
_Run = tuple[slice, Array, Spreads, Array]


def value_names(level: float | None) -> list[str]:
    return ["estimate", *(() if level is None else RANGES)]


def is_lenient(unseen: object) -> bool:
    """Whether a row that the model cannot take gets a null, and not an error."""
    if unseen not in ("error", "null"):
        choices = Option("unseen", "error"), " or ", Option("unseen", "null")
        raise LeastwiseError("Give ", *choices, f", not {unseen!r}.")
    return unseen == "null"


def weight_columns(design: Design, name: str | None) -> list[Column]:
    """New rows' weights, read in the unit of the fitted ones."""
    unit = design.column[design.weights].unit if design.weights else ""
    return [] if name is None else [Column(name, unit=unit)]


class Predictions(NamedTuple):
    """A row of `values` for each of `value_names`, and which rows lie outside the fitted data.

    `errors` are the estimates' standard errors, on the model's scale; they come with the ranges.
    """

    values: Array
    outside: Array
    finite: bool
    errors: Array

    def table(self, rows: Rows, names: list[str]) -> pl.DataFrame:
        columns = dict(zip(names, self.values, strict=True), extrapolated=self.outside)
        errors = {"std_error": self.errors} if len(names) > 1 else {}
        return padded(rows, columns | errors, self.finite)


class Predicts(Protocol):
    columns: list[Column]

    def __call__(self, block: Block) -> pl.DataFrame: ...


class Predictor:
    """Turns a block into a table of predictions, one for each of its rows.

    With `notes`, a last column says why a row has no estimate, or why to be wary of it.
    """

    def __init__(
        self,
        fit: Result,
        level: float | None,
        weights: str | None = None,
        unseen: str = "error",
        notes: bool = False,
    ) -> None:
        weights = None if weights is None else column_name("weights", weights)
        self.fit, self.weights, self.lenient, self.notes = fit, weights, is_lenient(unseen), notes
        self.encoder = Encoder(fit.design, fitting=False, lenient=self.lenient)
        self.columns = self.encoder.columns + weight_columns(fit.design, weights)
        if self.lenient and notes:
            self.columns = forgiving(self.columns)
        self.names = value_names(level)
        reach = None if level is None else Reach(fit, level)
        self.reach = reach if reach and reach.defined else None
        solution, design = fit.solution, fit.design
        # With levels, most of a row is zeros, and its length is better worked out from the rest.
        self.in_basis = bool(self.reach and (self.reach.needs_directions or not design.factors))
        self.image = projection.estimates(fit.coding, solution, basis=self.in_basis)
        self.lengths = None
        if self.reach and not self.in_basis:
            self.lengths = Lengths(projection.orthonormal(fit.coding, solution))
        self.floored = fit.ranging.floored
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
        rows = None if self.weights or self.notes else self.encoder.unchecked(block)
        found = None if rows is None else self.of_rows(rows)
        if rows is not None and found and (found.finite or np.isfinite(found.values[0]).all()):
            return self._table(rows, found)
        rows, notes = self.encoder(block), RowNotes(block) if self.notes else None
        if notes is not None:
            notes.add_blanks(rows, self.encoder.columns)
        frame = self._table(*self.noted(rows, notes))
        return frame if notes is None else frame.with_columns(notes.series())

    def _table(self, rows: Rows, found: Predictions) -> pl.DataFrame:
        return found.table(rows, self.names)

    def screened(self, rows: Rows, notes: RowNotes | None) -> Rows:
        """The rows that can be given an estimate, if the others are not to be an error."""
        if not self.lenient:
            return rows
        rows = with_known_levels(self.fit.coding, with_cells_read(rows), notes)
        return with_defined_terms(self.fit.coding, rows, notes)

    def noted(self, rows: Rows, notes: RowNotes | None) -> tuple[Rows, Predictions]:
        found = self.of_rows(rows := self.screened(rows, notes))
        if notes is not None:
            positions, like = rows.positions, self.like_rows(rows)
            notes.add(positions[~np.isfinite(found.values[0])], "The estimate is too large.")
            notes.add(positions[self.floored & (found.values[0] < 0)], BELOW_ZERO)
            few = like < FEWEST_ROWS
            notes.add_each(positions[few], like[few], map(rests_on, range(FEWEST_ROWS)))
        return rows, found

    @cached_property
    def _thin(self) -> list[Grouping]:
        return thin_groupings(self.fit)

    def like_rows(self, rows: Rows) -> Array:
        """The fitted rows in each one's smallest group, where that is under three."""
        return like_rows(self.fit, self._thin, rows)

    def of_rows(self, rows: Rows) -> Predictions:
        height = rows.columns.height
        values, outside = np.empty((len(self.names), height)), np.empty(height, bool)
        weights, errors = self._weights(rows), np.empty(height)
        runs = self._by_kernel if self._suits_kernel(rows) else self._by_chunks
        effects = self.fit.coding.effects
        absorbed = effects.leverage(rows) if effects and self.reach else None

        @unbuffered()
        def fill(window: slice) -> bool:
            for run, estimate, spreads, outside[run] in runs(rows, window):
                spreads.weights = weights if isinstance(weights, float) else weights[run]
                spreads.absorbed = None if absorbed is None else absorbed[run]
                self._fill(values[:, run], errors[run], rows.with_offset(estimate, run), spreads)
            return bool(np.isfinite(values[:, window]).all())

        ends = np.linspace(0, height, 2 + height // _WINDOW_ROWS).astype(int).tolist()
        finite = list(ordered_map(fill, starmap(slice, pairwise(ends))))
        if self.span is not None:
            outside |= self.span.outside(rows)
        if effects is not None:
            outside |= effects.unlinked(rows)
        if self.floored:
            outside |= values[0] < 0
            np.maximum(values[1:], 0, out=values[1:])
        return Predictions(values, outside, all(finite), errors)

    def _suits_kernel(self, rows: Rows) -> bool:
        """Enough rows of plain numbers to repay loading Numba."""
        height, width, reach = rows.columns.height, rows.columns.width, self.reach
        needs_more = (
            rows.factors or rows.labels or (reach and (reach.needs_directions or reach.calibration))
        )
        return not needs_more and width > 1 and height >= 1024 and height * width > _KERNEL_CELLS

    def _by_kernel(self, rows: Rows, window: slice) -> Iterator[_Run]:
        from leastwise.core.compiled.estimates import estimate_rows

        bounds = np.hstack([self.image.centre[:-1], self.low, self.high])[1:].T.copy()
        panels, matrix = rows.columns.take(window).panels, self.image.plain[:, :-1].copy()
        estimate, leverage, outside = estimate_rows(panels, bounds, matrix)
        yield window, estimate, Spreads(leverage), outside

    def _by_chunks(self, rows: Rows, window: slice) -> Iterator[_Run]:
        reach = self.reach
        sizes = reach.calibration.sizes if reach and reach.calibration else None
        effects = sizes.of_levels(self._levels(rows, window)) if sizes else 0.0
        effects = np.broadcast_to(effects, window.stop - window.start)
        lengths = None if self.lengths is None else self.lengths.of(rows, window)
        for run, tile, image in self.image.chunks(rows, window):
            within, basis = slice(run.start - window.start, run.stop - window.start), image[1:]
            leverage = np.einsum("ij,ij->j", basis, basis) if lengths is None else lengths[within]
            spreads = Spreads(leverage)
            if reach and reach.needs_directions:
                spreads.directions = basis
            if sizes is not None:
                estimates = rows.with_offset(image[0], run)
                spreads.log_sizes = sizes.given_effects(tile[1:], estimates, effects[within])
            outside = np.logical_or.reduce((tile < self.low) | (tile > self.high))
            yield run, image[0], spreads, outside

    def _levels(self, rows: Rows, window: slice) -> dict[str, Keys]:
        known = level_keys(self.fit.coding, rows)
        return {name: Keys(keys.codes[window], keys.labels) for name, keys in known.items()}

    def _fill(self, values: Array, errors: Array, estimate: Array, spreads: Spreads) -> None:
        values[0] = estimate
        if self.reach is not None:
            self.reach.fill(values[1:], errors, estimate, spreads)
        elif len(values) > 1:
            values[1:] = errors[:] = np.nan
        if self.fit.design.logged:
            np.exp(values, out=values)

    def _weights(self, rows: Rows) -> Array | float:
        if self.weights is None:
            return self.fit.mean_weight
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
