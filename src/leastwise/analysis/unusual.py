"""Rows that lie far from what the other rows lead one to expect, in the target's own units."""

from __future__ import annotations

from dataclasses import dataclass
from math import log10
from typing import Any

import numpy as np

from leastwise.analysis.outliers import FEWEST_DF, Outlier, outliers
from leastwise.design.expressions import describe
from leastwise.design.selection import id_column
from leastwise.design.terms import quoted
from leastwise.engines.dataset import need_second_pass
from leastwise.errors import LeastwiseError, Problem
from leastwise.model.opening import open_fitted_rows
from leastwise.model.result import Result
from leastwise.spec.values import checked_level
from leastwise.tables import Column


@dataclass(frozen=True)
class UnusualRow:
    """In the target's units. `expected` comes from the rows that are not unusual.

    `p_value` is corrected for the number of rows tested. `factor` is the power of ten that a likely
    typing error is out by.
    """

    id: str | None
    line: int
    where: str
    actual: float
    expected: float
    difference: float
    t: float
    p_value: float
    factor: float | None


@dataclass(frozen=True)
class UnusualRows:
    typing_errors: list[UnusualRow]
    unusual: list[UnusualRow]
    tested: int
    level: float
    target: Column
    id: str | None
    notes: list[Problem]

    def to_dict(self) -> dict[str, Any]:
        lists: dict[str, list[Any]] = {
            "typing_errors": self.typing_errors,
            "unusual": self.unusual,
        }
        rows = {name: [dict(vars(row)) for row in each] for name, each in lists.items()}
        rows["notes"] = [note.to_dict() for note in self.notes]
        return {"target": self.target.name, "tested": self.tested, "level": self.level, **rows}


def unusual(fit: Result, data: Any, id: str | None = None, level: float = 0.95) -> UnusualRows:
    """The fitted rows that are far from expectation, named by the column `id` or by line."""
    fit.need_written_out("A search for unusual rows")
    need_second_pass(data, "Looking for unusual rows")
    dataset = open_fitted_rows(fit, data)
    id = id_column(dataset.table, fit.provenance.selection.id if id is None else id)
    if not fit.is_least_squares or fit.df_residual <= FEWEST_DF:
        raise LeastwiseError(
            "Unusual rows are judged against a least-squares fit with rows to spare. "
            "Use the exact solver, no ridge penalty, and fewer terms or more rows."
        )
    found = outliers(fit, dataset, id, 1 - checked_level(level))
    rows = sorted((_in_units(one, fit.design.logged) for one in found), key=lambda row: -abs(row.t))
    typing_errors = [row for row in rows if row.factor is not None]
    others = [row for row in rows if row.factor is None]
    notes = _notes(fit, others)
    return UnusualRows(typing_errors, others, fit.n, level, fit.design.response, id, notes)


def _notes(fit: Result, listed: list[UnusualRow]) -> list[Problem]:
    """Who is listed depends on the model, which may have been chosen by default."""
    notes = [Problem("model", f"The model is {fit.formula}."), *fit.provenance.row_notes(fit.n)]
    all_high = len(listed) >= 3 and all(row.actual > row.expected > 0 for row in listed)
    if all_high and not fit.design.logged:
        target = describe(fit.design.target, quoted)
        message = (
            "Every unusual row is above expectation, which can mean that the model has the wrong "
            f"shape. See whether they remain in a fit of log({target})."
        )
        notes.append(Problem("all_above", message))
    return notes


def _in_units(outlier: Outlier, logged: bool) -> UnusualRow:
    actual, expected = outlier.actual, outlier.expected
    if logged:
        # Fifteen digits undo the rounding of a trip through the log.
        actual, expected = float(f"{np.exp(actual):.15g}"), float(np.exp(expected))
    factor = _nearest_power_of_ten(actual, expected)
    if factor is not None:
        mended = np.log(actual / factor) if logged else actual / factor
        factor = factor if abs(mended - outlier.expected) < 3 * outlier.spread else None
    return UnusualRow(
        id=outlier.id,
        line=outlier.line,
        where=outlier.where,
        actual=actual,
        expected=expected,
        difference=actual - expected,
        t=outlier.t,
        p_value=outlier.p_value,
        factor=factor,
    )


def _nearest_power_of_ten(actual: float, expected: float) -> float | None:
    """Their ratio, if it is close to a power of ten other than 1."""
    if actual * expected <= 0:
        return None
    tens = log10(actual / expected)
    return 10.0 ** round(tens) if round(tens) and abs(tens - round(tens)) < 0.25 else None
