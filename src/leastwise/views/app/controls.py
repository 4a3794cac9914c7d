"""Options as the app's controls: their labels, and the buttons that a problem offers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from leastwise.errors import Option, Problem
from leastwise.tables import ColumnSummary
from leastwise.wording import listing

Patch = dict[str, Any]

#: By a column's kind, the ways that it can enter a model: a formula's term, and its label.
FORMS = {
    "number": {
        "": "Straight",
        "log({})": "Log",
        "poly({}, 2)": "Curve",
        "poly({}, 3)": "S-curve",
        "ns({}, 4)": "Free curve",
        "C({})": "Category",
    },
    "date": {"": "Straight", "ns({}, 4)": "Free curve"},
    "text": {"": "Category", "C({}, min_rows=5)": "Pool rare"},
    "boolean": {"": "Yes or no"},
}
EQUALITY = {"==": "is", "!=": "is not"}
TESTS = EQUALITY | {">=": "is at least", "<=": "is at most", ">": "is over", "<": "is under"}


@dataclass(frozen=True)
class PredictorChoice:
    """`reason` says why it is not used by default."""

    column: ColumnSummary
    used: bool
    form: str
    reason: str


@dataclass(frozen=True)
class Control:
    """A list if it has `choices`, which are labels by value, or `of_columns`; otherwise a box."""

    label: str
    choices: dict[str, str] = field(default_factory=dict)
    hint: str = ""
    of_columns: bool = False
    #: What it says while nothing is chosen.
    blank: str = "Automatic"


_NO_COLUMN = {"none": "No such column"}
_ROBUST = {"HC3": "Robust (HC3)", "HC1": "Robust (HC1)", "HAC": "For a time series (HAC)"}
_PENALTY = "A number, or cv to choose one."

#: The only options that a page may set. None of them names a file or an address.
CONTROLS = {
    "sheet": Control("Sheet", blank="The fullest"),
    "hidden": Control(
        "Hidden rows", {"include": "Include hidden rows", "skip": "Skip hidden rows"}
    ),
    "header_line": Control("Line with the names", hint="0 if there is none."),
    "encoding": Control("Encoding", hint="Such as utf-8 or cp1251."),
    "delimiter": Control("Separator", hint="Such as ; or tab."),
    "decimal": Control(
        "Decimal mark", {".": "Decimal point (1,234.5)", ",": "Decimal comma (1.234,5)"}
    ),
    "date_order": Control("Dates", {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}),
    "century_start": Control("Two-digit years start at"),
    "dash": Control(
        "A dash among numbers", {"zero": "A dash is zero", "missing": "A dash is missing"}
    ),
    "keep_case": Control("Capitals", {"True": "Keep capitals apart"}, blank="Ignore capitals"),
    "missing": Control("Also means missing", hint="Text or a code, such as -999.", blank=""),
    "where": Control("Condition", hint="Such as Years >= 1 or Team == 'Sales'.", blank=""),
    "id": Control("Name rows by", of_columns=True),
    "exclude": Control("Leave out a row", hint="By its id, or as line 61.", blank=""),
    "impute": Control("Blanks", {"mean": "Fill them in"}, blank="Leave out their rows"),
    "weights": Control("Weights", of_columns=True, blank="None"),
    "se": Control("Standard errors", _ROBUST | {"CR2": "For few clusters (CR2)"}),
    "cluster": Control("Clusters", of_columns=True, blank="None"),
    "ranges": Control("Ranges", {"textbook": "Textbook ranges"}, blank="Calibrated if needed"),
    "quantile": Control("Quantile", hint="0.5 fits the median.", blank="The average"),
    "ridge": Control("Ridge penalty", hint=_PENALTY, blank="None"),
    "lasso": Control("Lasso penalty", hint=_PENALTY, blank="None"),
    "intercept": Control("Intercept", {"False": "No intercept"}, blank="Fit one"),
    "pay": Control("Pay", of_columns=True, blank="Choose a column"),
    "gender": Control("Gender", _NO_COLUMN, of_columns=True),
    "grade": Control("Grade", _NO_COLUMN, of_columns=True),
    "fte": Control("Working time", _NO_COLUMN, of_columns=True),
    "bonus": Control("Bonus", _NO_COLUMN, of_columns=True),
    "women": Control("Code for a woman"),
    "men": Control("Code for a man"),
    "pay_basis": Control(
        "Part-timers' pay", {"actual": "Pay is as paid", "full-time": "Pay is the full-time rate"}
    ),
    "full_time": Control("A full-timer's working time"),
    "below": Control("List those underpaid by over (%)", blank="10"),
}
#: Options that are set by controls of their own.
_OTHERS = {
    "target": "Estimate",
    "features": "From",
    "formula": "Formula",
    "reveal": "Include groups of one or two rows",
}


def has_control(name: str) -> bool:
    return name in CONTROLS


def _label(option: Option) -> str:
    name, value = option.name, option.value
    control = CONTROLS.get(name) or Control(_OTHERS.get(name, name.replace("_", " ")))
    if value is None or name == "reveal":
        return control.label
    text = listing([each[:40] for each in value]) if isinstance(value, tuple) else str(value)
    if name in ("missing", "features"):
        return f"Treat {text} as missing" if name == "missing" else f"Allow for {text}"
    if text in control.choices and not control.of_columns:
        return control.choices[text]
    return f"{control.label}: {control.choices.get(text, text)}"


def as_control(option: Option) -> str:
    """An option in a sentence, by the words on its control or button."""
    return f"“{_label(option)}”"


def setting(option: Option) -> Patch:
    """The change to a page's state that sets an option; empty if there is none."""
    name, value = option.name, option.value
    if isinstance(value, tuple):
        ticks = dict.fromkeys(value, True)
        return {"fair": ticks} if name == "features" else {"lists": {name: ticks}}
    return {"options": {name: str(value)}} if value is not None and has_control(name) else {}


def offers(problem: Problem) -> list[tuple[str, Patch]]:
    """A button for each option that would mend a problem, as its label and its change."""
    return [(_label(each), patch) for each in problem.options if (patch := setting(each))]
