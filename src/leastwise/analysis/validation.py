"""How far off the model is on rows that it has not seen."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from math import sqrt
from typing import Any

import numpy as np

from leastwise.analysis.dealing import by_group, in_row_order
from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.moments import Moments
from leastwise.core.solution import Solution
from leastwise.design.coding import Coding
from leastwise.design.rows import Encoder
from leastwise.design.specify import column_name
from leastwise.engines.dataset import Dataset, Request, need_second_pass
from leastwise.errors import LeastwiseError, Option
from leastwise.estimators.base import splits
from leastwise.model.result import Result
from leastwise.passes import projection
from leastwise.passes.estimate import gram_of
from leastwise.passes.gather import Folds, Gathered, with_moments
from leastwise.passes.scored import Scored, need_same_rows
from leastwise.passes.steps import Question, Step
from leastwise.spec.values import whole_number
from leastwise.tables import Block, Column

MOST_FOLDS = 1_000


@dataclass(frozen=True)
class HeldOutError:
    """Weighted mean errors on the model's scale, over the `n` rows that others could predict.

    `r_squared` compares `mse` with the target's variance. k-fold has no `mae`: moments hold none.
    `splits` names the column of clusters, if their rows were not held out together.
    """

    method: str
    n: int
    left_out: int
    mse: float
    r_squared: float | None
    mae: float | None = None
    splits: str | None = None

    @property
    def rmse(self) -> float:
        return sqrt(self.mse)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"rmse": self.rmse}


def _error(
    fit: Result, method: str, n: float, weight: float, squares: float, absolute: float | None = None
) -> HeldOutError:
    if not n:
        raise LeastwiseError("No row can be predicted from the others. Use fewer terms.")
    mse, variance = squares / weight, float(fit.solution.tss) / fit.n / fit.mean_weight
    mae = None if absolute is None else absolute / weight
    explained = 1 - mse / variance if variance else None
    return HeldOutError(method, int(n), fit.n - int(n), mse, explained, mae)


def _need_optimum(fit: Result) -> None:
    if fit.descent is not None and not fit.descent.optimal:
        raise LeastwiseError(
            "Validation describes the exact fit, which this descent did not reach. "
            "Take more steps, or use the exact solver."
        )


def _leave_one_out_sums(scored: Scored) -> Array:
    known = np.isfinite(scored.left_out_residual)
    errors, weights = scored.left_out_residual[known], scored.weights[known]
    return np.array([len(errors), weights.sum(), weights @ errors**2, weights @ np.abs(errors)])


def mean_absolute_error(fit: Result) -> Question[float]:
    """Of the fitted rows, weighted if the fit is."""
    total = yield from Step(fit, lambda rows: float(rows.weights @ np.abs(rows.residual)))
    return total / float(fit.gram.matrix.hi[0, 0])


def leave_one_out(fit: Result) -> Question[HeldOutError]:
    """The exact error of predicting each row from all the others, in one pass."""
    _need_optimum(fit)
    fit.need_leverage("Leave-one-out")
    if not fit.estimator.is_linear:
        raise LeastwiseError(
            f"Leave-one-out needs a refit for each row with {fit.estimator.name}. ",
            "Fit some rows, and score the rest." if fit.estimator.reads_rows else "Use k folds.",
        )
    sums = yield from Step(fit, _leave_one_out_sums)
    return replace(_error(fit, "Leave-one-out", *sums.tolist()), splits=_split(fit))


def cross_validate(
    fit: Result,
    dataset: Dataset,
    folds: int = 10,
    seed: int = 0,
    groups: str | None = None,
    ordered: bool = False,
) -> Question[HeldOutError]:
    """The k-fold error, from each fold's moments, in one pass.

    Groups or order add a pass before it, and rows that other folds cannot predict add one after.
    """
    _need_optimum(fit)
    dealing = Folds(
        whole_number("The folds", folds, 2, MOST_FOLDS), whole_number("The seed", seed, 0, 2**63)
    )
    by = _group_column(fit, dataset, groups, ordered)
    encoder, method = replace(fit.encoder, by=by), f"{folds}-fold"
    if by is not None or ordered:
        need_second_pass(dataset, "Validating by groups or in order")
        dealing = yield from (
            in_row_order(fit, dealing) if by is None else by_group(fit, encoder, dealing, ordered)
        )
        method = f"{dealing.count - ordered}-fold" + ("" if by is None else f" by {by.name}")
    sums, tested = yield from _held_out(fit, dataset, encoder, dealing, ordered)
    error = _error(fit, method + ", in order" * ordered, *sums.tolist())
    return replace(error, left_out=tested - error.n, splits=_split(fit, by))


def _split(fit: Result, whole: Column | None = None) -> str | None:
    """The first column of clusters other than the one that was held out whole."""
    return next((name for name in fit.design.clusters if not whole or name != whole.name), None)


def _group_column(
    fit: Result, dataset: Dataset, groups: str | None, ordered: bool
) -> Column | None:
    """By default the clusters, unless each has an effect that the others could not predict."""
    design = fit.design
    has_effects = {*design.factors, *design.absorbed}
    if groups is None:
        names = (name for name in design.clusters if name not in has_effects and not ordered)
        return next((design.column[name] for name in names), None)
    name = dataset.table.resolve(column_name("groups", groups))
    if name in has_effects and name not in design.rule and not fit.estimator.is_penalised:
        raise LeastwiseError(
            f"The model has an effect for each {name}, so it cannot predict one that is held out. "
            f"Leave {name} out of the formula, or leave out ",
            Option("groups"),
            ".",
            column=name,
        )
    return design.column.get(name) or dataset.table.column(name)


def _held_out(
    fit: Result, dataset: Dataset, encoder: Encoder, dealing: Folds, ordered: bool
) -> Question[tuple[Array, int]]:
    """The count, weight and squared error of the predictable rows; and the count held out."""

    def refits(gathered: Gathered) -> tuple[Moments, list[tuple[int, Solution, Gram]]] | None:
        by_fold = _of_the_fitted_rows(fit, gathered.moments)
        each = (_from_earlier if ordered else splits)(fit.coding, by_fold)
        solved = [(at, fit.estimator.refit(a), b) for at, a, b in each]
        is_sound = gathered.final or all(solution.vouched for _, solution, _ in solved)
        return (by_fold, solved) if is_sound else None

    precise = not fit.moments.roughness.any()
    by_fold, solved = yield from with_moments(dataset, encoder, refits, dealing, precise)
    counts = by_fold.counts[0].tolist()
    short = {fold: solution for fold, solution, _ in solved if solution.kept.sum() < fit.rank}
    sums = np.zeros(3)
    for fold, solution, test in solved:
        if fold not in short:
            sums += counts[fold], test.matrix.hi[0, 0], test.misfit(solution.coefficients)[0]
    if short:
        need_second_pass(dataset, "Validating with a level that only one fold has")
        request = Request(encoder.columns, encoder.selection.keep)
        sums += yield from Step(request, _PredictableRows(fit, encoder, dealing, short))
    return sums, sum(counts[fold] for fold, _, _ in solved)


def _from_earlier(coding: Coding, by_fold: Moments) -> Iterator[tuple[int, Gram, Gram]]:
    """As `splits`, with only the folds before each to learn from."""
    folds = [by_fold.group(fold) for fold in range(len(by_fold.groups))]
    for fold, (earlier, own) in enumerate(zip(accumulate(folds), folds[1:], strict=False), 1):
        yield fold, gram_of(coding, earlier).group(0), gram_of(coding, own).group(0)


def _of_the_fitted_rows(fit: Result, by_fold: Moments) -> Moments:
    rss = np.nan
    if all({*keys} == {*fit.moments.levels[name]} for name, keys in by_fold.levels.items()):
        by_fold = by_fold.at_levels(fit.moments.levels)
        rss = gram_of(fit.coding, by_fold.pooled()).group(0).misfit(fit.solution.coefficients)[0]
    need_same_rows(fit, np.append([by_fold.rows, rss], by_fold.tables[0, 0].hi[:, 0].sum(axis=0)))
    return by_fold


class _PredictableRows:
    """The count, weight and squared error of the rows that each of these folds can predict."""

    def __init__(
        self, fit: Result, encoder: Encoder, dealing: Folds, solutions: dict[int, Solution]
    ) -> None:
        self.encoder, self.dealing = encoder, dealing
        self.fits = {
            fold: (
                projection.estimates(fit.coding, one),
                projection.Span(fit.coding, one, fit.gram),
            )
            for fold, one in solutions.items()
        }

    def __call__(self, block: Block) -> Array:
        every = self.encoder(block)
        sums, folds = np.zeros(3), self.dealing.of(every).codes
        for fold, (line, span) in self.fits.items():
            rows = every.take(np.flatnonzero(folds == fold))
            inside = ~span.outside(rows)
            weights = inside * (1.0 if rows.weights is None else rows.weights)
            for run, tile, image in line.chunks(rows):
                own = weights[run]
                sums += inside[run].sum(), own.sum(), own @ (tile[-1] - image[0]) ** 2
        return sums
