"""Rows that lie far from what the other rows lead one to expect, in the target's own units."""

from __future__ import annotations

from dataclasses import dataclass
from math import log10
from typing import Any

import numpy as np

from leastwise.analysis.outliers import FEWEST_DF, MOST_LISTED, Outlier, outliers
from leastwise.design.selection import id_column
from leastwise.engines.dataset import need_second_pass
from leastwise.errors import LeastwiseError, Problem
from leastwise.model.display import Displayed, Section
from leastwise.model.fit import Fit
from leastwise.model.second_pass import open_fitted_rows
from leastwise.model.settings import checked_level
from leastwise.model.text import percent
from leastwise.tables import Column
from leastwise.wording import counted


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


@dataclass(frozen=True, repr=False)
class UnusualRows(Displayed):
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

    def _cells(self, rows: list[UnusualRow]) -> list[list[str]]:
        show = Column("").show if self.target.kind == "date" else self.target.show
        return [[self.id or "Row", "Actual", "Expected", "Difference", ""]] + [
            [
                row.id or row.where,
                *map(self.target.show, [row.actual, row.expected]),
                "+" * (row.difference > 0) + show(row.difference),
                _in_proportion(row),
            ]
            for row in rows
        ]

    def sections(self) -> list[Section]:
        lists = {"Likely typing errors": self.typing_errors, "Unusual rows": self.unusual}
        found = [Section(title, cells=self._cells(rows)) for title, rows in lists.items() if rows]
        remarks = [
            f"Tested {counted(self.tested, 'row')}. If all were ordinary, the chance of listing "
            f"any would be about {100 * (1 - self.level):.3g}%.",
            *(note.message for note in self.notes),
        ]
        if not found:
            return [Section(f"No {self.target.name} is far from expectation.", remarks=remarks)]
        if len(self.typing_errors) + len(self.unusual) >= MOST_LISTED:
            remarks.append(
                f"The list stops at {MOST_LISTED:,} rows; the model may not suit the data."
            )
        how = f"by {self.id}" if self.id else "by line"
        remarks += [
            "Expected values come from the other rows. Unusual is not wrong: the reason may be "
            "something that the model does not know.",
            f"No row was removed from your fit. To leave one out, give --exclude {how}.",
        ]
        return [*found, Section(remarks=remarks)]


def _in_proportion(row: UnusualRow) -> str:
    if row.factor is not None:
        side = "high" if row.factor > 1 else "low"
        return f"about {max(row.factor, 1 / row.factor):,.0f}× too {side}"
    return percent(100 * row.difference / row.expected) if min(row.actual, row.expected) > 0 else ""


def unusual(fit: Fit, data: Any, id: str | None = None, level: float = 0.95) -> UnusualRows:
    """The fitted rows that are far from expectation, named by the column `id` or by line."""
    need_second_pass(data, "Looking for unusual rows")
    dataset = open_fitted_rows(fit, data)
    id = id_column(dataset.table, fit.provenance.selection.id if id is None else id)
    if not fit.is_least_squares or fit.n - fit.rank <= FEWEST_DF:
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


def _notes(fit: Fit, listed: list[UnusualRow]) -> list[Problem]:
    """Who is listed depends on the model, which may have been chosen by default."""
    notes = [Problem("model", f"The model is {fit.formula}."), *fit.provenance.row_notes(fit.n)]
    all_high = len(listed) >= 3 and all(row.actual > row.expected > 0 for row in listed)
    if all_high and not fit.design.logged:
        message = (
            "Every unusual row is above expectation, which can mean that the model has the wrong "
            f"shape. See whether they remain in a fit of log({fit.formula.partition(' ~ ')[0]})."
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
