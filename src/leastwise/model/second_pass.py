"""Going over the fitted rows again, for whatever needs residuals, and checking that they are."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, Generic, TypeVar

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.rows import Encoder, Rows
from leastwise.engines.dataset import Dataset, Request, open_dataset
from leastwise.errors import LeastwiseError
from leastwise.model import projection
from leastwise.model.fit import Fit, need_fit
from leastwise.tables import Block, ReadOptions
from leastwise.tables.formats.arrays import ArrayTable
from leastwise.wording import counted

Result = TypeVar("Result")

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
        self.tally = np.append([height, self.weights @ self.residual**2], sums)

    def take(self, rows: Array) -> Scored:
        return Scored(self._scorer, self.rows.take(rows))

    def bases(self) -> Iterator[tuple[slice, Array]]:
        """Runs of rows in the orthonormal basis, one row to a column, not yet weighted."""
        return ((run, image[1:]) for run, _, image in self._scorer.basis.chunks(self.rows))

    @cached_property
    def leverage(self) -> Array:
        leverage = np.empty(len(self.actual))
        for run, z in self.bases():
            leverage[run] = np.einsum("ij,ij->j", z, z) * self.weights[run]
        leverage[leverage > LEVERAGE_ONE] = 1
        return leverage

    @cached_property
    def left_out_residual(self) -> Array:
        """Each row's error under the fit on all the others; NaN if they cannot predict it."""
        residual: Array = self.residual / np.where(self.leverage < 1, 1 - self.leverage, np.nan)
        return residual

    @cached_property
    def studentised(self) -> Array:
        """The residual over its standard error, with σ estimated without the row."""
        df = self.fit.n - self.fit.rank - 1
        if not self.fit.sigma or df < 1:
            return np.full(len(self.actual), np.nan)
        explained = self.weights * self.residual * self.left_out_residual
        others = np.maximum(self.fit.rss - explained, 1e-15 * self.fit.rss) / df
        studentised: Array = np.sign(self.residual) * np.sqrt(explained / others)
        return studentised

    @cached_property
    def cooks_distance(self) -> Array:
        if not (self.fit.sigma and self.fit.rank):
            return np.full(len(self.actual), np.nan)
        moved = self.weights * self.leverage * (self.left_out_residual / self.fit.sigma) ** 2
        distance: Array = moved / self.fit.rank
        return distance


class Scorer:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.line = projection.estimates(fit.coding, fit.solution)
        self.basis = projection.estimates(fit.coding, fit.solution, basis=True)

    def __call__(self, rows: Rows) -> Scored:
        return Scored(self, rows)


class _Step(Generic[Result]):
    def __init__(self, fit: Fit, step: Callable[[Scored], Result], keep: Sequence[str]) -> None:
        self.step, self.scorer = step, Scorer(fit)
        self.encoder = Encoder(fit.design, selection=fit.provenance.selection)
        kept = list(dict.fromkeys([*keep, *fit.provenance.selection.keep]))
        self.request = Request(self.encoder.columns, kept)

    def __call__(self, block: Block) -> tuple[Array, Result]:
        scored = self.scorer(self.encoder(block))
        return scored.tally, self.step(scored)


def open_fitted_rows(fit: Fit, data: Any, scheduler: Any = None) -> Dataset:
    """The data that was fitted, read as it was then."""
    need_fit(fit)
    return open_for(fit, data, fit.provenance.options, scheduler)


def open_for(fit: Fit, data: Any, options: ReadOptions, scheduler: Any) -> Dataset:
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


def fold_rows(
    fit: Fit,
    data: Any,
    step: Callable[[Scored], Result],
    merge: Callable[[Result, Result], Result] = operator.add,
    keep: Sequence[str] = (),
) -> Result:
    """`step` on each block of the fitted rows, merged in order. `keep` names cells to keep."""
    work = _Step(fit, step, keep)
    tally, result = open_fitted_rows(fit, data).fold(
        work.request, work, lambda a, b: (a[0] + b[0], merge(a[1], b[1]))
    )
    need_same_rows(fit, int(tally[0]), tally[2:], tally[1])
    return result


def map_rows(
    fit: Fit, data: Any, step: Callable[[Scored], Result], keep: Sequence[str] = ()
) -> Iterator[Result]:
    """As `fold_rows`, a result at a time. Other rows than those fitted are refused at the end."""
    work = _Step(fit, step, keep)
    total = np.zeros(2 + len(fit.design.layout.monomials))
    for tally, result in open_fitted_rows(fit, data).map(work.request, work):
        total += tally
        yield result
    need_same_rows(fit, int(total[0]), total[2:], total[1])


def need_same_rows(fit: Fit, count: int, sums: Array, rss: float) -> None:
    """Refuse rows whose count, column sums or residual sum of squares are not the fit's."""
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
    raise LeastwiseError(
        f"These are not the rows that the model was fitted on: {problem}. "
        "Give the same data, or refit. For new rows, use predict."
    )
