"""A fit as the app's answer: words, pictures, what to check, and the table behind them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from leastwise.analysis.cases import Surface
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.points import Points
from leastwise.analysis.unusual import UnusualRow, UnusualRows
from leastwise.tables import Column
from leastwise.tables.cells.conversion import spelt
from leastwise.views import answer, model_charts, summary
from leastwise.views.charts import Chart
from leastwise.views.checks import Checks
from leastwise.views.display import Section
from leastwise.views.findings import MOST_PREDICTORS, findings
from leastwise.wording import counted

if TYPE_CHECKING:
    import polars as pl

_MOST_SUSPECTS, _MOST_TERMS, _MOST_EFFECTS = 6, 200, 4
_FIRST_CASES, _FIRST_COLUMNS = 5, 6


@dataclass(frozen=True)
class Suspect:
    """`key` is what `exclude` takes."""

    key: str
    name: str
    sentence: str


def parts(
    shown: Disclosure, points: Points, checks: Checks, rows: UnusualRows | None, level: float
) -> dict[str, Any]:
    fit, surface = shown.fit, Surface(shown.fit, level)
    cells, more = (
        summary.coefficient_cells(fit, level),
        len(fit.design.predictors) - MOST_PREDICTORS,
    )
    listed = [*rows.typing_errors, *rows.unusual] if rows else []
    return {
        "response": fit.design.response.name,
        "quality": answer.quality_sentence(fit),
        "findings": findings(shown, surface),
        "several": len(fit.design.predictors) + len(fit.design.absorbed) > 1,
        "more_predictors": counted(more, "more predictor") if more > 0 else "",
        "charts": _charts(shown, surface, points),
        "sampled": f"The pictures show a random {len(points):,} rows." if points.sampled else "",
        "checks": checks,
        "named_above": {row.where for row in listed[:_MOST_SUSPECTS]},
        "suspects": [_suspect(rows, row) for row in listed[:_MOST_SUSPECTS] if rows],
        "more_suspects": max(len(listed) - _MOST_SUSPECTS, 0),
        "equation": summary.equation(fit),
        "coefficients": Section(
            cells=cells[: _MOST_TERMS + 1],
            remarks=[f"The report has all {len(cells) - 1:,} terms."]
            * (len(cells) > _MOST_TERMS + 1),
        ),
        "baselines": summary.baseline_sentence(fit.baselines),
        "statistics": summary.statistics(fit),
        "notes": shown.notes,
    }


def _charts(shown: Disclosure, surface: Surface, points: Points) -> list[Chart]:
    """The main picture comes first."""
    design = shown.fit.design
    names = [] if design.absorbed else design.predictors
    if len(names) == 1:
        return [
            model_charts.along(shown, surface, names[0], points),
            model_charts.misses(shown, points),
        ]
    effects = [model_charts.along(shown, surface, name, None) for name in names[:_MOST_EFFECTS]]
    return [
        model_charts.against_estimates(shown, points),
        model_charts.misses(shown, points),
        *effects,
    ]


def _suspect(rows: UnusualRows, row: UnusualRow) -> Suspect:
    show, name = rows.target.show, f"{rows.id} {row.id}" if row.id else row.where.capitalize()
    sentence = f"{rows.target.name} is {show(row.actual)}, where {show(row.expected)} is expected."
    return Suspect(
        row.id or row.where, name, sentence + " Likely a typing error." * bool(row.factor)
    )


def cases_digest(frames: Iterable[pl.DataFrame], own: int, response: Column) -> Section:
    """Of a list of cases with its estimates, which follow its `own` columns."""
    count, missed, kept = 0, 0, min(own, _FIRST_COLUMNS)
    cells: list[list[str]] = []
    for frame in frames:
        count, missed = count + frame.height, missed + frame.to_series(own).null_count()
        cells = cells or [[*frame.columns[:kept], "Estimate", "From", "To", "Note"]]
        for row in frame.head(_FIRST_CASES + 1 - len(cells)).rows():
            amounts = [
                "–" if value is None else response.show(value) for value in row[own : own + 3]
            ]
            cells.append([*(spelt(cell) for cell in row[:kept]), *amounts, row[-1] or ""])
    line = f"Estimated {counted(count - missed, 'case')}."
    line += f" {missed:,} more cannot be estimated: the note on each says why." * bool(missed)
    more = [f"These are the first {_FIRST_CASES}."] * (count > _FIRST_CASES)
    return Section("", [line], cells, more, [*range(kept), kept + 3])
