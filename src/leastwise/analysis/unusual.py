"""Rows that lie far from what the other rows lead one to expect, in the target's own units."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.analysis.outliers import FEWEST_DF, Outlier, Untested, outliers
from leastwise.analysis.suspects import power_of_ten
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
    """`untested` are the fitted rows that the others cannot predict; `tested` counts the rest."""

    typing_errors: list[UnusualRow]
    unusual: list[UnusualRow]
    untested: list[Untested]
    tested: int
    level: float
    target: Column
    id: str | None
    notes: list[Problem]

    def to_dict(self) -> dict[str, Any]:
        lists: dict[str, list[Any]] = {
            "typing_errors": self.typing_errors,
            "unusual": self.unusual,
            "untested": self.untested,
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
    found, alone = outliers(fit, dataset, id, 1 - checked_level(level))
    rows = sorted((_in_units(one, fit.design.logged) for one in found), key=lambda row: -abs(row.t))
    typing_errors = [row for row in rows if row.factor is not None]
    others = [row for row in rows if row.factor is None]
    notes = _notes(fit, others)
    untested = [replace(row, actual=_as_typed(row.actual, fit.design.logged)) for row in alone]
    tested = fit.n - len(untested)
    return UnusualRows(
        typing_errors, others, untested, tested, level, fit.design.response, id, notes
    )


def _notes(fit: Result, listed: list[UnusualRow]) -> list[Problem]:
    """Who is listed depends on the model, which may have been chosen by default."""
    notes = [Problem("model", f"The model is {fit.formula}."), *fit.row_notes]
    all_high = len(listed) >= 3 and all(row.actual > row.expected > 0 for row in listed)
    if all_high and not fit.design.logged:
        target = describe(fit.design.target, quoted)
        message = (
            "Every unusual row is above expectation, which can mean that the model has the wrong "
            f"shape. See whether they remain in a fit of log({target})."
        )
        notes.append(Problem("all_above", message))
    return notes


def _as_typed(actual: float, logged: bool) -> float:
    """Fifteen digits undo the rounding of a trip through the log."""
    return float(f"{np.exp(actual):.15g}") if logged else actual


def _in_units(outlier: Outlier, logged: bool) -> UnusualRow:
    actual = _as_typed(outlier.actual, logged)
    with np.errstate(over="ignore"):
        expected = float(np.nan_to_num(np.exp(outlier.expected))) if logged else outlier.expected
    return UnusualRow(
        id=outlier.id,
        line=outlier.line,
        where=outlier.where,
        actual=actual,
        expected=expected,
        difference=actual - expected,
        t=outlier.t,
        p_value=outlier.p_value,
        factor=power_of_ten(outlier.actual, outlier.expected, outlier.spread, logged),
    )
