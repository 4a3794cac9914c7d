"""The estimator page: a field for each predictor, starting at a typical case."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from leastwise.analysis.disclosure import Disclosure
from leastwise.errors import LeastwiseError, Option
from leastwise.tables import Column
from leastwise.views import answer, html

# The notes that bear on reading an estimate; the rest are about the coefficients or the file.
_NOTES = {
    "weights", "ridge", "lasso", "quantile", "few_rows_beyond", "not_converged",
    "not_unique", "no_residual_df", "perfect_fit",
}  # fmt: skip


@dataclass(frozen=True)
class Field:
    """A list if it has `options`, otherwise a box to type in."""

    name: str
    label: str
    start: str
    hint: str = ""
    options: list[str] = field(default_factory=list)


def page(shown: Disclosure) -> str:
    fit = shown.fit
    if (typical := shown.typical) is None:
        raise LeastwiseError(
            "The levels of this model have fewer than three rows each, so the page could show "
            "nothing. Merge some levels, or give ",
            Option("reveal", True),
            ".",
        )
    return html.render(
        "page.html",
        response=fit.design.response.name,
        quality=answer.quality_sentence(fit),
        fields=[_field(shown, name, typical[name]) for name in fit.design.predictors],
        withheld=shown.notice,
        remarks=[note.message for note in shown.notes if note.code in _NOTES],
    )


def _field(shown: Disclosure, name: str, start: float) -> Field:
    column = shown.fit.design.column[name]
    if name in shown.levels:
        options = [shown.label(name, index) for index in shown.levels[name]]
        return Field(name, name, shown.label(name, start), options=options)
    if column.kind == "boolean":
        return Field(name, name, str(bool(start)), options=["False", "True"])
    low, high = (_typed(column, end, 6) for end in shown.fit.ranges[name])
    label = f"{name} ({column.unit})" if column.unit else name
    return Field(name, label, _typed(column, start), f"The data runs from {low} to {high}.")


def _typed(column: Column, value: float, digits: int = 12) -> str:
    """A value as it can be typed back: with the column's decimal mark, and no separators."""
    if column.kind == "date":
        return column.show(value)
    percent = column.unit == "%"
    value *= 100 if percent else 1
    whole = len(f"{abs(value):.0f}")
    text = np.format_float_positional(value, max(digits, whole), fractional=False, trim="-")
    text = text if len(text) <= 20 else f"{value:.{digits}g}"
    return text.replace(".", column.decimal or ".") + "%" * percent
