"""What a reader must know about a solved model, and why any statistic is undefined."""

from collections.abc import Iterator

import numpy as np

from leastwise.covariances.sandwich import Sandwich
from leastwise.design.notes import coding_notes
from leastwise.design.terms import term_name
from leastwise.errors import Option, Problem
from leastwise.model.result import Result
from leastwise.ranges.ranging import TEXTBOOK
from leastwise.wording import listing

_MOST_DROPPED_NOTES = 20


def all_notes(fit: Result) -> list[Problem]:
    """What was done to the data, and why anything is undefined."""
    return [*fit.provenance.notes, *fit.row_notes, *model_notes(fit)]


def model_notes(fit: Result) -> Iterator[Problem]:
    yield from _dropped_columns(fit)
    for name, levels in fit.coding.levels.items():
        if len(levels) == 1 and name in fit.coding.contrasted:
            yield Problem("single_level", f"{name} has only one level here, so it has no effect.")
    yield from coding_notes(fit.coding)
    yield from _undefined(fit)
    yield from _method(fit)


def _dropped_columns(fit: Result) -> Iterator[Problem]:
    names = [column.name for column in fit.coding.columns]
    dropped = (1 + np.flatnonzero(~fit.solution.kept[1:])).tolist()
    for index, relation in zip(
        dropped[:_MOST_DROPPED_NOTES], fit.solution.relations.T, strict=False
    ):
        spreads = fit.gram.spread_norms[:-1]
        shares = np.abs(relation) * spreads
        repeats = [k for k in range(1, index) if shares[k] > 1e-4 * shares[index]]
        repeated = [names[k] for k in repeats]
        if fit.design.absorbed and spreads[index] <= fit.gram.noise[index]:
            reason = f"is explained by the effects of {listing(fit.design.absorbed)}"
        elif not fit.gram.norms[index]:
            reason = "is zero in every row"
        elif tangled := _tangled_with_levels(fit, index, repeats):
            yield tangled
            continue
        elif repeated and spreads[index] > fit.gram.noise[index]:
            reason = f"only repeats what is in {listing(repeated)}"
        else:
            reason = "is constant, so it only repeats the intercept"
        yield Problem("dropped_column", f"{names[index]} {reason}, and was dropped.")
    if rest := [names[index] for index in dropped[_MOST_DROPPED_NOTES:]]:
        yield Problem("dropped_column", f"Also dropped as redundant: {listing(rest)}.")


def _tangled_with_levels(fit: Result, index: int, repeats: list[int]) -> Problem | None:
    """If other terms are constant within a category, its dropped level is not to blame."""
    columns, terms = fit.coding.columns, fit.design.terms
    own, involved = terms[columns[index].term], dict.fromkeys(columns[k].term for k in repeats)
    others = [term_name(terms[at]) for at in involved if not {*terms[at]} <= {*own}]
    if not (others and len(own) == 1 and columns[index].levels and fit.gram.spread_norms[index]):
        return None
    return Problem(
        "dropped_column",
        f"{listing(others)} cannot be told from {term_name(own)}, so {columns[index].name} was "
        "dropped, and their coefficients depend on that choice. Leave one of them out.",
    )


def _undefined(fit: Result) -> Iterator[Problem]:
    if not fit.solution.tss:
        message = f"{fit.target} is the same in every row, so R² and the tests are undefined."
        yield Problem("constant_target", message)
    if not fit.is_least_squares:
        return
    if not fit.df_residual:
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
    elif isinstance(fit.covariance, Sandwich) and (lost := _without_errors(fit)):
        yield fit.covariance.why_undefined(fit, listing(lost))
    elif not fit.df_model:
        yield Problem("no_slopes", "The model has no slopes, so there is no F test.")
    elif fit.covariance.reads_rows and fit.f_statistic is None and fit.rss:
        yield Problem(
            "singular_covariance",
            "There are too few clusters or rows to test all slopes at once, so F is undefined.",
        )


def _without_errors(fit: Result) -> list[str]:
    errors, estimates = fit.standard_errors, fit.coefficients
    lost = [name for name in errors if errors[name] is None and estimates[name] is not None]
    return lost if fit.covariance.scale(fit) else []


def _method(fit: Result) -> Iterator[Problem]:
    design, estimand = fit.design, fit.estimator.estimand
    if not (design.intercept or estimand):
        message = "With no intercept, R² is uncentred: it compares the fit with zero, not the mean."
        yield Problem("uncentred_r_squared", message)
    if design.logged:
        yield Problem(
            "log_target",
            f"Coefficients are on the log scale. Estimates are {estimand or 'median'}s of "
            f"{design.response.name}, in its own units.",
        )
    if design.weights is not None:
        new_case = "" if estimand else " A new case has their mean weight."
        yield Problem("weights", f"Rows are weighted by {design.weights}.{new_case}")
    yield from fit.covariance.notes(fit)
    yield from fit.estimator.notes(fit)
    if fit.sigma is None and fit.ranger == TEXTBOOK and fit.estimator.is_penalised:
        yield Problem(
            "no_textbook_range",
            f"There is no textbook range for {fit.estimator.name}. For a calibrated one, fit with ",
            Option("ranges", "auto"),
            ".",
        )
    if not fit.solution.vouched:
        yield Problem(
            "fewer_digits",
            "Together these rows are ill-conditioned, and the earlier ones cannot be read again, "
            "so fewer than ten digits may be right. Refit on all the rows for full precision.",
        )
