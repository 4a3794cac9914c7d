"""The estimator: a field for each predictor, and the answer for what is typed in them.

The page that `serve` shows is only this. The app has it as one of its screens.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import cached_property
from typing import Any

from leastwise.analysis.cases import Surface
from leastwise.analysis.disclosure import Disclosure
from leastwise.analysis.points import Points
from leastwise.design.expressions import variables
from leastwise.design.terms import term_variables
from leastwise.errors import LeastwiseError, Option
from leastwise.inference.entered import Case
from leastwise.model.result import Result
from leastwise.tables import Column
from leastwise.views import answer, model_charts
from leastwise.views.charts import Chart

# The notes that bear on reading an estimate; the rest are about the coefficients or the file.
_NOTES = {
    "weights", "ridge", "lasso", "quantile", "few_rows_beyond", "not_converged",
    "not_unique", "no_residual_df", "perfect_fit",
}  # fmt: skip


@dataclass(frozen=True)
class Field:
    """A list if it has `options`, which are labels by value; otherwise a box to type in."""

    name: str
    value: str
    unit: str = ""
    hint: str = ""
    options: dict[str, str] = field(default_factory=dict)
    #: Whether a phone's number pad, which may have no minus sign, is enough.
    number_pad: bool = False
    error: str = ""

    def holding(self, typed: str | None) -> Field:
        keeps = typed is None or (self.options and typed not in self.options)
        return self if keeps else replace(self, value=str(typed))

    @property
    def meant(self) -> str:
        """In a field marked %, 12 is 12%."""
        return self.value + "%" * (self.unit == "%" and self.value.strip()[-1:].isdigit())


@dataclass(frozen=True)
class Reply:
    """With no `answer`, some fields have errors, or else `error` is about them together."""

    fields: list[Field]
    along: str
    answer: dict[str, Any] | None = None
    chart: Chart | None = None
    error: str = ""


class EstimatorForm:
    """`points` are rows to draw behind the case, where there are any."""

    def __init__(self, shown: Disclosure, level: float, points: Points | None = None) -> None:
        shown.fit.need_written_out("The estimator")
        if (typical := shown.typical) is None:
            raise LeastwiseError(
                "The levels of this model have fewer than three rows each, so the page could show "
                "nothing. Merge some levels, or give ",
                Option("reveal", True),
                ".",
            )
        self.shown, self.level, self._points = shown, level, points
        self.response = shown.fit.design.response.name
        self._starts = [_field(shown, name, typical[name]) for name in shown.fit.design.predictors]

    @property
    def quality(self) -> str:
        return answer.quality_sentence(self.shown.fit)

    @property
    def remarks(self) -> list[str]:
        return [note.message for note in self.shown.notes if note.code in _NOTES]

    @cached_property
    def _surface(self) -> Surface:
        return Surface(self.shown.fit, self.level)

    def values(self, typed: Mapping[str, str]) -> dict[str, str]:
        """A whole case: what is not typed is typical."""
        return {each.name: each.holding(typed.get(each.name)).meant for each in self._starts}

    def reply(self, typed: Mapping[str, str], along: str = "") -> Reply:
        fields = [each.holding(typed.get(each.name)) for each in self._starts]
        drawable = [each for each in fields if each.name in self.shown.predictors]
        boxes_first = [each.name for each in sorted(drawable, key=lambda f: bool(f.options))]
        along = along if along in boxes_first else next(iter(boxes_first), "")
        try:
            case = self.shown.predict(self.values(typed), self.level)
        except LeastwiseError as error:
            fields = [replace(each, error=self._fault(each)) for each in fields]
            return Reply(fields, along, error="" if any(f.error for f in fields) else str(error))
        chart = None
        if along:
            chart = model_charts.along(self.shown, self._surface, along, self._points, case)
        return Reply(fields, along, self._answer(case), chart)

    def _fault(self, field: Field) -> str:
        """What is wrong with one field, tried with the others at their starts."""
        if not field.options and field not in self._starts:
            try:
                self.shown.predict(self.values({field.name: field.value}), self.level)
            except LeastwiseError as error:
                return str(error)
        return ""

    def _answer(self, case: Case) -> dict[str, Any]:
        show, span = self.shown.fit.design.response.as_typed, ""
        if case.lower is not None and case.upper:
            span = f"{100 * self.level:g}% range: {show(case.lower)} to {show(case.upper)}"
        return answer.case_answer(self.shown.fit, case) | {"span": span}


def _field(shown: Disclosure, name: str, start: float) -> Field:
    fit, column = shown.fit, shown.fit.design.column[name]
    idle = _why_idle(fit, name)
    if name in shown.levels:
        labels = [shown.label(name, index) for index in shown.levels[name]]
        options = {label: answer.level_in_words(fit, name, label) for label in labels}
        return Field(name, shown.label(name, start), hint=idle, options=options)
    if column.kind == "boolean":
        return Field(name, str(bool(start)), hint=idle, options={"False": "False", "True": "True"})
    low, high = fit.ranges[name]
    # Rounded inwards, so that neither end is outside the data when it is typed.
    ends = _typed(column, low, ROUND_CEILING), _typed(column, high, ROUND_FLOOR)
    hint = f"The data runs from {ends[0]} to {ends[1]}. {idle}".strip()
    number_pad = column.kind == "number" and not column.duration and low >= 0
    value = ends[0] if start == low else ends[1] if start == high else _typed(column, start)
    return Field(name, value, column.unit, hint, number_pad=number_pad)


def _why_idle(fit: Result, name: str) -> str:
    """Empty if the predictor can move the estimate."""
    design = fit.design
    terms = zip(design.terms, fit.coding.term_columns(), strict=True)
    columns = [at for term, places in terms if name in term_variables(term) for at in places]
    in_offset = design.offset is not None and name in variables(design.offset)
    if in_offset or fit.solution.coefficients[columns].any():
        return ""
    if fit.estimator.selects:
        return "It does not change the estimate: the penalty left it out."
    if fit.solution.kept[columns].any():
        return "It does not change the estimate: its coefficient is zero."
    return "It does not change the estimate: it is constant or repeats other predictors."


def _typed(column: Column, value: float, rounding: str = ROUND_HALF_EVEN) -> str:
    """A value as it can be typed back: with the column's decimal mark, and no separators."""
    if column.kind == "date" or column.duration:
        return column.show(value)
    percent = column.unit == "%"
    exact = Decimal(repr(float(value))).scaleb(2 * percent).normalize()
    if len(exact.as_tuple().digits) > 12:
        exact = Context(max(6, min(exact.adjusted() + 3, 17)), rounding).normalize(exact)
    text = f"{exact:f}" if abs(exact.adjusted()) < 18 else f"{exact:e}"
    return text.replace(".", column.decimal or ".") + "%" * percent
