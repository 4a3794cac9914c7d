"""What a reader must know about a solved model, and why any statistic is undefined."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from leastwise.errors import Problem
from leastwise.wording import counted, figure, listing

if TYPE_CHECKING:
    from leastwise.model.fit import Fit

_MOST_DROPPED_NOTES = 20


def model_notes(fit: Fit) -> Iterator[Problem]:
    yield from _dropped_columns(fit)
    for name, levels in fit.coding.levels.items():
        if len(levels) == 1 and name in fit.coding.contrasted:
            yield Problem("single_level", f"{name} has only one level here, so it has no effect.")
    yield from _undefined(fit)
    yield from _method(fit)
    yield from _stopped_short(fit)


def _dropped_columns(fit: Fit) -> Iterator[Problem]:
    names = [column.name for column in fit.coding.columns]
    dropped = (1 + np.flatnonzero(~fit.solution.kept[1:])).tolist()
    for index, relation in zip(
        dropped[:_MOST_DROPPED_NOTES], fit.solution.relations.T, strict=False
    ):
        spreads = fit.gram.spread_norms[:-1]
        shares = np.abs(relation) * spreads
        repeated = [names[k] for k in range(1, index) if shares[k] > 1e-4 * shares[index]]
        if not fit.gram.norms[index]:
            reason = "is zero in every row"
        elif repeated and spreads[index] > fit.gram.noise[index]:
            reason = f"only repeats what is in {listing(repeated)}"
        else:
            reason = "is constant, so it only repeats the intercept"
        yield Problem("dropped_column", f"{names[index]} {reason}, and was dropped.")
    if rest := [names[index] for index in dropped[_MOST_DROPPED_NOTES:]]:
        yield Problem("dropped_column", f"Also dropped as redundant: {listing(rest)}.")


def _undefined(fit: Fit) -> Iterator[Problem]:
    if not fit.solution.tss:
        message = f"{fit.target} is the same in every row, so R² and the tests are undefined."
        yield Problem("constant_target", message)
    if not fit.is_least_squares:
        return
    if fit.n == fit.rank:
        yield Problem(
            "no_residual_df",
            "There are as many terms as rows, so the fit passes through every row. "
            "Errors, tests and ranges are undefined.",
        )
    elif not fit.rss and fit.solution.tss:
        yield Problem(
            "perfect_fit",
            "The fit is perfect, to rounding, so the tests and the likelihood are undefined. "
            f"Was {fit.target} calculated from the predictors?",
        )
    elif fit.sandwich is not None and fit.sandwich.blind is not None:
        errors, estimates = fit.standard_errors, fit.coefficients
        lost = [name for name in errors if errors[name] is None and estimates[name] is not None]
        yield Problem(
            "leverage_one",
            f"A single row settles {listing(lost)}, so {fit.se} can give no error or test there.",
        )
    elif not fit.df_model:
        yield Problem("no_slopes", "The model has no slopes, so there is no F test.")
    elif fit.sandwich is not None and fit.f_statistic is None and fit.rss:
        yield Problem(
            "singular_covariance",
            "There are too few clusters or rows to test all slopes at once, so F is undefined.",
        )


def _method(fit: Fit) -> Iterator[Problem]:
    design = fit.design
    if not design.intercept:
        message = "With no intercept, R² is uncentred: it compares the fit with zero, not the mean."
        yield Problem("uncentred_r_squared", message)
    if design.logged:
        yield Problem(
            "log_target",
            f"Coefficients are on the log scale. Estimates are medians of {design.response.name}, "
            "in its own units.",
        )
    if design.weights is not None:
        message = f"Rows are weighted by {design.weights}. A new case is taken to have weight 1."
        yield Problem("weights", message)
    if fit.sandwich is not None:
        clusters = counted(fit.sandwich.clusters or 0, "cluster")
        kind = f"clustered by {design.cluster} ({clusters}, " if design.cluster else "robust ("
        yield Problem("robust_errors", f"Standard errors and tests are {kind}{fit.se}).")
    if fit.ridge:
        how = ", chosen by 10-fold cross-validation" if fit.settings.cross_validated else ""
        yield Problem(
            "ridge",
            f"This is ridge, with a penalty of {fit.ridge:.4g}{how}. It shrinks the coefficients, "
            "so standard errors, tests, likelihood and ranges do not apply and are undefined.",
        )
    if not fit.solution.vouched:
        yield Problem(
            "fewer_digits",
            "Together these rows are ill-conditioned, and the earlier ones cannot be read again, "
            "so fewer than ten digits may be right. Refit on all the rows for full precision.",
        )


def _stopped_short(fit: Fit) -> Iterator[Problem]:
    run = fit.descent
    if run is None or run.optimal:
        return
    undefined = "Errors, tests and ranges hold only at the exact fit, so they are undefined."
    if run.converged:
        message = "Some columns repeat others, so descent reached one of many equally good fits."
        yield Problem("not_unique", f"{message} {undefined}")
        return
    reached, optimum = run.coefficients[-1], np.array(run.optimum)
    gaps = np.abs(reached - optimum) * fit.gram.norms[fit.coding.first : -1]
    relative = np.abs(reached - optimum) / np.maximum(np.abs(reached) + np.abs(optimum), 1e-300)
    worst = int(np.argmax(relative * (gaps >= 1e-3 * gaps.max())))
    yield Problem(
        "not_converged",
        f"Descent has not converged: after {counted(run.iterations, 'step')} the coefficients are "
        f"{100 * run.distance:.2g}% from the exact fit. {fit.coding.names[worst]} is "
        f"{figure(reached[worst])}, and the exact value is {figure(optimum[worst])}. {undefined} "
        "Take more steps, or use the exact solver.",
    )
