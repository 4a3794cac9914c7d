"""A tab's state as a screen.

A screen yields what its template shows, controls first. An error stops it and is shown with all
that came before, so the control that can mend it is always there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from leastwise.analysis.cases import Surface
from leastwise.analysis.checks import judge
from leastwise.analysis.paths import tried
from leastwise.analysis.points import median_miss
from leastwise.errors import LeastwiseError
from leastwise.spec.descent import GradientDescent
from leastwise.views import html
from leastwise.views.app import answer, controls, lesson, table
from leastwise.views.app.repeating import Speller, repeated
from leastwise.views.checks import Checks
from leastwise.web.app import downloads, work
from leastwise.web.app.asking import Asking
from leastwise.web.app.state import LessonChoices, State, number
from leastwise.web.app.uploads import MOST_BYTES, TOO_LARGE, Uploads

Parts = Iterator[dict[str, Any]]


class Screens:
    """`as_flag` spells an option for the command line, which alone knows how."""

    def __init__(self, uploads: Uploads, as_flag: Speller) -> None:
        self._uploads, self._as_flag = uploads, as_flag

    def __call__(self, state: State) -> str:
        shown: dict[str, Any] = {"view": "start", "state": state, "controls": controls}
        shown |= {"most_bytes": MOST_BYTES, "too_large": TOO_LARGE}
        try:
            for part in self._parts(state):
                shown |= part
        except LeastwiseError as error:
            shown["problem"] = error.problem
        return html.render(f"app/{shown['view']}.html", **shown)

    def _parts(self, state: State) -> Parts:
        if not state.file:
            return
        asking = Asking(state, upload := self._uploads[state.file])
        # Until the table can be read, only the reading options are of any use.
        yield {"view": "data", "file": upload.name, "is_text": upload.form() == "text"}
        yield {"sheets": work.sheet_names(upload)}
        yield {"preview": asking.sheet.preview, "view": state.view}
        screens: dict[str, Callable[[Asking], Parts]] = {
            "data": _data,
            "answer": self._answer,
            "estimate": self._estimate,
            "review": self._review,
            "learn": _learn,
        }
        yield from screens[state.view](asking)

    def _answer(self, asking: Asking) -> Parts:
        yield {"values": _filter_values(asking), "targets": asking.targets}
        yield {"target": asking.target, "predictors": asking.predictors, "formula": asking.formula}
        done = asking.fitted
        surface = Surface(done.fit, work.LEVEL)
        yield answer.in_words(done.shown, surface, median_miss(done.fit, done.seen.sample))
        yield answer.in_pictures(done.shown, surface, done.points)
        yield answer.in_numbers(done.shown, work.LEVEL) | answer.suspects(done.suspects)
        checks = Checks.of(judge(done.fit, done.seen, work.LEVEL), plain=True)
        yield {"checks": checks, "change_for": asking.change_for}
        yield {"repeat": repeated("fit", asking.upload.name, asking.fit_options, self._as_flag)}

    def _estimate(self, asking: Asking) -> Parts:
        state, estimator = asking.state, asking.fitted.estimator
        yield {"estimator": estimator, "reply": estimator.reply(state.case, state.along)}
        yield {"wary": answer.of_typing_errors(asking.fitted.suspects)}
        if state.listed.file:
            yield {"list_name": (upload := self._uploads[state.listed.file]).name}
            yield {"listing": downloads.listed(asking.fitted, upload, state.listed.reading).digest}

    def _review(self, asking: Asking) -> Parts:
        from leastwise.views.app import review
        from leastwise.views.pay.wording import roles_taken

        yield {"values": _filter_values(asking)}
        roles = work.roles(asking.sheet, spec := asking.review_spec)
        yield {"roles": roles, "taken": roles_taken(roles)}
        if asking.state.confirmed and not roles.questions:
            yield review.parts(work.reviewed(asking.sheet, spec))
            name, options = asking.upload.name, asking.review_options
            yield {"repeat": repeated("review", name, options, self._as_flag)}


def _data(asking: Asking) -> Parts:
    yield table.parts(asking.sheet.preview)


def _filter_values(asking: Asking) -> dict[str, list[str]]:
    """For each column that a filter tests, the values to choose from, if they are few."""
    sheet, tested = asking.sheet, {each.column for each in asking.state.filters.values()}
    return {
        name: ["True", "False"] if column.kind == "boolean" else work.levels(sheet, name)
        for name, column in sheet.columns.items()
        if name in tested and column.kind in ("text", "boolean") and not column.fault
    }


def _learn(asking: Asking) -> Parts:
    typed = asking.state.lesson
    yield {"targets": asking.targets, "target": asking.target}
    numbers = [each for each in asking.predictors if each.column.kind == "number"]
    names = [each.column.name for each in sorted(numbers, key=lambda each: not each.used)]
    if not names:
        raise LeastwiseError("A line needs two columns of numbers, and this table has one.")
    along = typed.along if typed.along in names else names[0]
    yield {"alongs": names, "along": along}
    line = asking.line(along)
    if line.fit.rank < 2:
        raise LeastwiseError(f"{along} is the same in every row, so it gives a line no slope.")
    rates = lesson.rates(tried(line.fit).limit)
    yield {"rates": rates}
    trial = tried(line.fit, _solver(typed, rates[lesson.USUAL]))
    yield {"lesson": lesson.lesson(line.fit, line.points, trial)}


def _solver(typed: LessonChoices, usual_rate: str) -> GradientDescent:
    start = [
        number(f"The starting {name}", getattr(typed, name).strip() or "0")
        for name in ("intercept", "slope")
    ]
    if typed.automatic:
        return GradientDescent(start=start)
    steps = number("Steps", typed.steps, whole=True) if typed.steps.strip() else None
    return GradientDescent(number("The rate", typed.rate.strip() or usual_rate), steps, start)
