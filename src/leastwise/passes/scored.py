"""Fitted rows with their residuals and leverage, and the check that they are the fitted ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.rows import Rows
from leastwise.errors import LeastwiseError, Option
from leastwise.passes import projection
from leastwise.passes.estimate import Estimate
from leastwise.passes.far_rows import far_rows, left_out
from leastwise.passes.keyed import KeyedSums
from leastwise.passes.lengths import Lengths
from leastwise.wording import counted

# A row whose leverage is this near 1 is fitted by a coefficient of its own.
LEVERAGE_ONE = 1 - 1e-9


class Scored:
    """A block's usable rows under a fit, on the model's scale (the log, for a log target)."""

    def __init__(self, scorer: Scorer, rows: Rows) -> None:
        self.fit, self.rows, self._scorer = scorer.fit, rows, scorer
        height = rows.columns.height
        self.weights = np.ones(height) if rows.weights is None else rows.weights
        self.actual, self.fitted = np.empty(height), np.empty(height)
        sums = np.zeros(rows.columns.width)
        for run, tile, image in scorer.line.chunks(rows):
            self.actual[run], self.fitted[run] = tile[-1], image[0]
            sums += tile @ self.weights[run]
        self.residual = self.actual - self.fitted
        self.actual, self.fitted = rows.with_offset(self.actual), rows.with_offset(self.fitted)
        self.tally = np.append([height, self.weights @ self.residual**2], sums)

    def take(self, rows: Array) -> Scored:
        return Scored(self._scorer, self.rows.take(rows))

    def bases(self) -> Iterator[tuple[slice, Array]]:
        """Runs of rows in the orthonormal basis, one row to a column, not yet weighted."""
        return ((run, image) for run, _, image in self._scorer.basis.chunks(self.rows))

    def along(self, directions: Array) -> Array:
        """directions × each row in the basis. Like the next three, it skips a row's zero terms."""
        images = self._scorer.basis.turned(np.atleast_2d(directions)).of(self.rows)
        return images if directions.ndim > 1 else images[0]

    def sums(self, pulls: Array) -> Array:
        """A column of Σ pull × row, in the basis, for each row of `pulls`."""
        return self._scorer.basis.sums(self.rows, pulls)

    def outer(self, pulls: Array) -> Array:
        """Σ pull² × row × rowᵀ, in the basis."""
        return self._scorer.lengths.outer(self.rows, pulls)

    def outer_by_leverage(self, pulls: Callable[[slice, Array], Array]) -> Array:
        """`outer`, for pulls that follow from the leverages of a run of rows."""
        return self._scorer.lengths.outer_by_length(
            self.rows, lambda run, lengths: pulls(run, self._leverage(run, lengths))
        )

    def sums_by(self, keys: Array, count: int, pulls: Array) -> KeyedSums:
        """Σ pull × row for each key, to be projected when all are merged."""
        return KeyedSums.of(self._scorer.line, self.rows, keys, count, pulls)

    @cached_property
    def leverage(self) -> Array:
        return self._leverage(slice(None), self._scorer.lengths.of(self.rows))

    @cached_property
    def _absorbed_leverage(self) -> Array | None:
        effects = self.fit.coding.effects
        return None if effects is None else effects.leverage(self.rows)

    def _leverage(self, run: slice, lengths: Array) -> Array:
        if self._absorbed_leverage is not None:
            lengths = lengths + self._absorbed_leverage[run]
        leverage: Array = lengths * self.weights[run]
        leverage[leverage > LEVERAGE_ONE] = 1
        return leverage

    @cached_property
    def _left_out(self) -> tuple[Array, Array]:
        spare = 1 - self.leverage
        errors = self.residual / np.where(spare > 0, spare, np.nan)
        is_projection = self.fit.sigma and self.fit.coding.effects is None
        for row in far_rows(self.rows, spare == 0) if is_projection else ():
            roots, ((_, z),) = np.sqrt(self.weights), self.take(np.array([row])).bases()
            hat = self.along(z[:, 0]) * roots * roots[row]
            spare[row], error = left_out(self.fit, row, hat, self.residual * roots)
            errors[row] = error / roots[row]
        return spare, errors

    @property
    def spare(self) -> Array:
        """1 − leverage, which is zero only if the other rows cannot predict the row."""
        return self._left_out[0]

    @property
    def left_out_residual(self) -> Array:
        """Each row's error under the fit on all the others; NaN if they cannot predict it."""
        return self._left_out[1]

    @cached_property
    def studentised(self) -> Array:
        """The residual over its standard error, with σ estimated without the row."""
        df = self.fit.df_residual - 1
        if not self.fit.sigma or df < 1:
            return np.full(len(self.actual), np.nan)
        explained = self.weights * self.spare * self.left_out_residual**2
        others = np.maximum(self.fit.rss - explained, 1e-15 * self.fit.rss) / df
        studentised: Array = np.sign(self.left_out_residual) * np.sqrt(explained / others)
        return studentised

    @cached_property
    def cooks_distance(self) -> Array:
        if not (self.fit.sigma and self.fit.parameters):
            return np.full(len(self.actual), np.nan)
        moved = self.weights * self.leverage * (self.left_out_residual / self.fit.sigma) ** 2
        distance: Array = moved / self.fit.parameters
        return distance


class Scorer:
    def __init__(self, fit: Estimate) -> None:
        self.fit = fit
        self.line = projection.estimates(fit.coding, fit.solution)

    @cached_property
    def basis(self) -> projection.Projection:
        return projection.orthonormal(self.fit.coding, self.fit.solution)

    @cached_property
    def lengths(self) -> Lengths:
        return Lengths(self.basis)

    def __call__(self, rows: Rows) -> Scored:
        return Scored(self, rows)


def need_same_rows(fit: Estimate, tally: Array) -> None:
    """Refuse rows whose `tally` (count, residual sum of squares, column sums) is not the fit's."""
    count, rss, sums = int(tally[0]), tally[1], tally[2:]
    fitted = fit.moments.tables[0, 0].hi[0]
    norms = np.sqrt(fitted.diagonal())
    slack = np.maximum(1e-11, fit.design.layout.rounding) * norms * norms[0]
    noise = np.abs(np.append(fit.solution.coefficients, 1)) @ fit.gram.noise
    if count != fit.n:
        problem = f"it was fitted on {counted(fit.n, 'row')}, and this data gives {count:,}"
    elif not (np.abs(sums - fitted[0]) <= slack).all():
        index = int(np.argmin(np.abs(sums - fitted[0]) <= slack))
        name = fit.design.layout.name(index) if index else "the weight"
        problem = f"{name} adds up differently"
    elif not abs(rss**0.5 - fit.rss**0.5) <= 1e-7 * fit.rss**0.5 + 4 * noise:
        problem = "the residuals differ"
    else:
        return
    if (where := fit.provenance.selection.where) is not None and where.condition is None:
        raise LeastwiseError(
            f"{where.lost} Give only those rows, or give the condition to load with ",
            Option("where"),
            f". These are not they: {problem}.",
            code="other_rows",
        )
    raise LeastwiseError(
        f"These are not the rows that the model was fitted on: {problem}. "
        "Give the same data, or refit. For new rows, use predict.",
        code="other_rows",
    )
