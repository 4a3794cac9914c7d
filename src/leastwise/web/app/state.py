"""All that a tab has chosen. The tab keeps it, and sends it whole with each request."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from leastwise.errors import LeastwiseError, Option
from leastwise.spec.declaring import Declaration, declarations
from leastwise.spec.reading import ReadOptions
from leastwise.views.app.controls import has_control


class Choices(msgspec.Struct):
    """An upload, and options by name: as typed or, if repeatable, each value with its tick."""

    file: str = ""
    options: dict[str, str | bool] = {}
    lists: dict[str, dict[str, bool]] = {}

    def ticked(self, name: str) -> tuple[str, ...]:
        return tuple(value for value, on in self.lists.get(name, {}).items() if on)

    def given(self, *kinds: type) -> dict[str, Any]:
        """The options of these kinds that have a control, and are not at their defaults."""
        given = {}
        for one in (
            each for kind in kinds for each in declarations(kind) if has_control(each.name)
        ):
            value = _parsed(one, self.options.get(one.name, ""))
            if one.entry == "texts":
                value = (*self.ticked(one.name), *([] if value is None else [value])) or None
            if value is not None and value != one.default:
                given[one.name] = value
        return given

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**self.given(ReadOptions))


class Filter(msgspec.Struct):
    column: str = ""
    test: Literal["==", "!=", ">=", "<=", ">", "<"] = "=="
    value: str = ""


class LessonChoices(msgspec.Struct):
    along: str = ""
    rate: str = ""
    steps: str = ""
    intercept: str = ""
    slope: str = ""
    automatic: bool = False


class State(Choices):
    """`use` and `fair` have only the ticks that were changed: for the model, and for the review.

    A `formula` takes the place of `target`, `logged`, `use` and `forms`. `listed` is a file of
    cases.
    """

    view: Literal["data", "answer", "estimate", "review", "learn"] = "answer"
    target: str = ""
    logged: bool = False
    use: dict[str, bool] = {}
    forms: dict[str, str] = {}
    formula: str | None = None
    filters: dict[int, Filter] = {}
    case: dict[str, str] = {}
    along: str = ""
    listed: Choices = msgspec.field(default_factory=Choices)
    fair: dict[str, bool] = {}
    confirmed: bool = False
    reveal: bool = False
    lesson: LessonChoices = msgspec.field(default_factory=LessonChoices)


def _parsed(one: Declaration, typed: str | bool) -> Any:
    if not str(typed).strip():
        return None
    if one.entry == "switch":
        return str(typed) == "True"
    if one.entry in ("text", "texts") or (one.entry == "penalty" and typed == "cv"):
        return str(typed)
    return number(Option(one.name), str(typed), whole=one.entry == "whole")


def number(what: str | Option, typed: str, whole: bool = False) -> Any:
    try:
        return int(typed) if whole else float(typed.replace("−", "-"))
    except ValueError:
        wanted = "a whole number" if whole else "a number such as 0.5"
        raise LeastwiseError(what, f' needs {wanted}, not "{typed[:80]}".') from None
