"""From a tab's controls to the requests that the library takes."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from leastwise.analysis.remedies import Remedy
from leastwise.design.expressions import in_quotes
from leastwise.design.pay_names import trait
from leastwise.design.specify import default_columns
from leastwise.design.terms import quoted
from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.spec.request import ColumnRoles, Method, Spec
from leastwise.spec.review import NONE, ReviewOptions, ReviewSpec
from leastwise.views.app.controls import FORMS, Patch, PredictorChoice, setting
from leastwise.web.app import work
from leastwise.web.app.state import Filter, State
from leastwise.web.app.uploads import Upload


class Asking:
    """Each part is worked out when it is wanted, so one that fails leaves the others to show."""

    def __init__(self, state: State, upload: Upload) -> None:
        self.state, self.upload = state, upload

    @cached_property
    def sheet(self) -> work.OpenedUpload:
        return work.sheet(self.upload, self.state.reading)

    @cached_property
    def targets(self) -> list[str]:
        """A column that cannot be read yet may be numbers too."""
        return [n for n, each in self.sheet.columns.items() if each.kind != "text" or each.fault]

    @cached_property
    def _defaults(self) -> tuple[str, list[str], dict[str, str]]:
        columns, state = self.sheet.columns, self.state
        if not self.targets:
            raise LeastwiseError("No column holds numbers, so there is nothing to estimate.")
        roles = [state.options.get(role) for role in ("weights", "cluster", "id")]
        taken = [name for name in columns if name in roles]
        target = state.target if state.target in self.targets else None
        if target is None and columns[self.targets[-1]].fault:
            target = self.targets[-1]
        # One that cannot be read is taken until it is unticked, so that its question is asked.
        faulty = [name for name, column in columns.items() if column.fault]
        target, usable, reasons = default_columns(self.sheet.table, target, [*taken, *faulty])
        reasons |= {name: "a protected trait" for name in usable if trait(name, about_pay=False)}
        reasons |= dict.fromkeys(taken, "chosen under More options")
        return target, usable + [name for name in faulty if name not in taken], reasons

    @property
    def target(self) -> str:
        return self._defaults[0]

    @cached_property
    def predictors(self) -> list[PredictorChoice]:
        """Every column but the target, with whether and how it is used."""
        target, usual, reasons = self._defaults
        return [
            PredictorChoice(
                column,
                self.state.use.get(name, name in usual),
                form if (form := self.state.forms.get(name, "")) in FORMS[column.kind] else "",
                reasons.get(name, ""),
            )
            for name, column in self.sheet.columns.items()
            if name != target
        ]

    @property
    def formula(self) -> str:
        if self.state.formula is not None:
            return self.state.formula
        terms = [(p.form or "{}").format(quoted(p.column.name)) for p in self.predictors if p.used]
        target = f"log({quoted(self.target)})" if self.state.logged else quoted(self.target)
        return f"{target} ~ {' + '.join(terms) or '1'}"

    def _condition(self, each: Filter) -> str:
        if "'" in each.value and '"' in each.value:
            raise LeastwiseError("A filter's value cannot have both kinds of quotation mark.")
        is_truth = self.sheet.columns[each.column].kind == "boolean"
        value = str(each.value == "True") if is_truth else in_quotes(each.value.strip())
        return f"{quoted(each.column)} {each.test} {value}"

    def _given(self, *kinds: type) -> dict[str, Any]:
        """With the filters joined to any condition that was typed."""
        given, filters = self.state.given(*kinds, ReadOptions), self.state.filters.values()
        whole = [f for f in filters if f.column in self.sheet.columns and f.value.strip()]
        if conditions := [self._condition(each) for each in whole]:
            typed = [f"({given['where']})"] if "where" in given else []
            given["where"] = " and ".join(conditions + typed)
        return given

    @cached_property
    def fit_options(self) -> dict[str, Any]:
        return {"formula": self.formula} | self._given(ColumnRoles, Method)

    @cached_property
    def fitted(self) -> work.Fitted:
        return work.fitted(self.sheet, Spec(**self.fit_options))

    def change_for(self, remedy: Remedy) -> Patch:
        """To the lists if they can say it, and otherwise to the formula."""
        name, curve = remedy.column, f"poly({{}}, {remedy.degree})"
        if remedy.option is not None:
            return setting(remedy.option)
        if self.state.formula is None:
            if remedy.kind != "curve":
                return {"logged": True} if remedy.kind == "log" else {"use": {name: False}}
            (old,) = (each for each in self.predictors if each.column.name == name)
            if curve in FORMS[old.column.kind] and (not old.form or old.form.startswith("poly")):
                return {"forms": {name: curve}}
        return {"formula": remedy.applied(Spec(**self.fit_options), self.fitted.fit).formula}

    def line(self, name: str) -> work.Fitted:
        """The target on one predictor, over the same rows."""
        given = self._given(ColumnRoles)
        rows = {option: given[option] for option in ("where", "exclude", "id") if option in given}
        formula = f"{quoted(self.target)} ~ {quoted(name)}"
        return work.fitted(self.sheet, Spec(formula, **rows, **self.state.given(ReadOptions)))

    @cached_property
    def review_options(self) -> dict[str, Any]:
        given, changed = self._given(ReviewOptions), self.state.fair
        if changed:
            found = work.roles(self.sheet, ReviewSpec(**given))
            parts = (found.pay, found.gender, found.grade, found.fte, found.bonus)
            fair = [n for n in self.sheet.columns if changed.get(n, n in found.features)]
            given["features"] = tuple(name for name in fair if name not in parts) or (NONE,)
        return given

    @property
    def review_spec(self) -> ReviewSpec:
        return ReviewSpec(**self.review_options)
