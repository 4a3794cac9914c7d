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
from leastwise.views.display import Section
from leastwise.views.findings import findings
from leastwise.wording import counted

if TYPE_CHECKING:
    import polars as pl

_MOST_SUSPECTS, _MOST_TERMS, _MOST_EFFECTS = 6, 200, 4
_FIRST_CASES, _FIRST_COLUMNS = 5, 6
# Notes that can mean a wrong answer, and so go with the checks.
_DOUBTS = {"suspected_missing_code", "na_level", "many_rows_dropped", "sheet"}


@dataclass(frozen=True)
class SuspectButton:
    """`key` is what `exclude` takes."""

    key: str
    name: str
    sentence: str


def in_words(shown: Disclosure, surface: Surface, miss: float) -> dict[str, Any]:
    """`miss` is the median one."""
    design = shown.fit.design
    return {
        "response": design.response.name,
        "quality": answer.quality_sentence(shown.fit, miss),
        "findings": findings(shown, surface),
        "several": len(design.predictors) + len(design.absorbed) > 1,
    }


def in_pictures(shown: Disclosure, surface: Surface, points: Points) -> dict[str, Any]:
    design, misses = shown.fit.design, model_charts.misses(shown, points)
    names = [] if design.absorbed else design.predictors
    if len(names) == 1:
        main, effects = model_charts.along(shown, surface, names[0], points), []
    else:
        main = model_charts.against_estimates(shown, points)
        effects = [model_charts.along(shown, surface, n, None) for n in names[:_MOST_EFFECTS]]
    remarks = [
        "Where one predictor varies, the others stay at typical values." * bool(effects),
        f"These are the first {len(effects)} predictors." * (len(names) > _MOST_EFFECTS),
        f"The dots are a random {len(points):,} rows." * points.sampled,
    ]
    return {
        "picture": main,
        "pictures": [misses, *effects],
        "about_pictures": " ".join(filter(None, remarks)),
    }


def in_numbers(shown: Disclosure, level: float) -> dict[str, Any]:
    fit = shown.fit
    header, *rows = summary.coefficient_cells(fit, level) or [["No terms"]]
    cut = [f"These are the first {_MOST_TERMS} of {len(rows):,} terms."] * (len(rows) > _MOST_TERMS)
    remarks = [*cut, *filter(None, [summary.baseline_sentence(fit.baselines)])]
    return {
        "equation": summary.equation(fit),
        "coefficients": Section(cells=[header, *rows[:_MOST_TERMS]], remarks=remarks),
        "statistics": summary.statistics(fit),
        "notes": [note for note in shown.notes if note.code not in _DOUBTS],
        "doubtful_notes": [note for note in shown.notes if note.code in _DOUBTS],
    }


def suspects(rows: UnusualRows | None) -> dict[str, Any]:
    listed = [*rows.typing_errors, *rows.unusual] if rows else []
    more = len(listed) - _MOST_SUSPECTS
    return {
        "suspects": [_suspect(rows, row) for row in listed[:_MOST_SUSPECTS] if rows],
        "more_suspects": f"And {counted(more, 'more unusual row')}." * (more > 0),
    }


def of_typing_errors(rows: UnusualRows | None) -> str:
    """For someone about to rely on an estimate; empty if there are none."""
    if not (rows and rows.typing_errors):
        return ""
    errors = counted(len(rows.typing_errors), "likely typing error")
    return f"The model's rows include {errors}, so these estimates may be well off."


def _suspect(rows: UnusualRows, row: UnusualRow) -> SuspectButton:
    """It is left out by its line, since several rows may share an id."""
    show, line = rows.target.show, f"line {row.line}"
    sentence = f"{rows.target.name} is {show(row.actual)}, where {show(row.expected)} is expected."
    name = f"{rows.id} {row.id}, {line}" if row.id else line.capitalize()
    return SuspectButton(line, name, sentence + " Likely a typing error." * bool(row.factor))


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
