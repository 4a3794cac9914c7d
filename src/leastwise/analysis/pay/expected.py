"""What each person would be paid if paid like their peers. Gender is never looked at here."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leastwise.analysis.pay.model import PayModel, is_mistyped
from leastwise.core.dd import Array

#: At this leverage, a person's expected pay is half their own.
_MOST_LEVERAGE = 0.5 - 1e-9


@dataclass(frozen=True, eq=False)
class Expectation:
    """For each row. `pay` is NaN for those who cannot be judged, but is given for the `mistyped`.

    `compared` are the rows behind the like-for-like gap. `unusual` ones are far from expectation,
    though no typing error, and so do not help to set it.
    """

    pay: Array
    mistyped: Array
    unusual: Array
    compared: Array


def expectation(model: PayModel, pay: Array) -> Expectation:
    rows = model.comparable(pay)
    nobody, expected = np.zeros(len(pay), bool), np.full(len(pay), np.nan)
    alone = outlying = nobody
    if model.predictors and (fitted := model.fit(pay, rows)) is not None:
        first, outlying = fitted.estimates(rows), ~np.isnan(fitted.outliers())
        refitted = model.fit(pay, rows & ~outlying) if outlying.any() else None
        expected = first.log_pay if refitted is None else refitted.estimates(rows).log_pay
        alone = first.leverage >= _MOST_LEVERAGE
        expected[alone] = np.nan
    mistyped = outlying & is_mistyped(pay, expected)
    roughly = _by_job_alone(model, pay, np.isnan(expected) & ~np.isnan(pay))
    mistyped |= (also := is_mistyped(pay, roughly))
    expected[also] = roughly[also]
    compared = rows & ~mistyped & ~(outlying & alone)
    return Expectation(np.exp(expected), mistyped, outlying & ~mistyped & ~alone, compared)


def _by_job_alone(model: PayModel, pay: Array, unjudged: Array) -> Array:
    """An extra zero shows without a full model, and would still bend the mean."""
    rough = PayModel([model.job] if model.job else [], model.job)
    rows = rough.comparable(pay)
    fitted = rough.fit(pay, rows) if (unjudged & rows).any() else None
    found: Array = np.where(unjudged, np.nan if fitted is None else fitted.outliers(), np.nan)
    return found
