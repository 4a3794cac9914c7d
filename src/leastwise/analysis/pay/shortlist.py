"""The first look, at names and kinds: which column plays each part, and which are worth reading."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from leastwise.analysis.pay import names
from leastwise.design.pay_names import Meaning, meaning, trait
from leastwise.design.selection import id_column
from leastwise.design.specify import column_name, listed
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.spec.review import NONE, ReviewSpec
from leastwise.tables import Column
from leastwise.tables.formats.arrays import AnyTable

PARTS = {
    "pay": "pay",
    "gender": "gender",
    "grade": "the grade",
    "fte": "working time",
    "bonus": "the bonus",
}
_MOST_CHOICES = 8
_NOTHING = Meaning("trait", "")


def question(code: str, asking: str, choices: Sequence[Option], column: str = "") -> Problem:
    """A doubt that stops the review, with an option for each answer."""
    words: list[str | Option] = []
    for at, choice in enumerate(choices):
        words += [" or " if at == len(choices) - 1 else ", ", choice]
    return Problem(code, f"{asking} Say which with ", *words[1:], ".", column=column)


class Shortlist:
    """`parts` has a column or None for each of `PARTS`. `open` are those left for us to find."""

    def __init__(self, table: AnyTable, spec: ReviewSpec) -> None:
        self.table, self.questions = table, list[Problem]()
        self.open = {part for part in PARTS if getattr(spec, part) is None}
        self.parts = {part: self._named(part, getattr(spec, part)) for part in PARTS}
        given = (self._named("features", name) for name in listed(spec.features))
        self.named_features = list(dict.fromkeys(filter(None, given)))
        self.chooses_features = spec.features is None
        self.names = [name for name in table.names if table.names.count(name) == 1]
        self.id = id_column(table, spec.id) or next(filter(self._is_id, self.names), None)
        for part in (part for part in PARTS if part in self.open):
            self.parts[part] = self._only(part, self._candidates(part))
        self._need_sound_parts()
        #: Columns of hours, for when the one named for FTE only says what full time is.
        self.spare_times = [
            name
            for name in (self._candidates("fte") if self.parts["fte"] else ())
            if "fte" in self.open and self._kind(name)
        ]
        taken = {*self.parts.values(), *self.named_features, self.id}
        reasons = {name: self._unfair(name) for name in table.names if name not in taken}
        self.left_out = {name: reason for name, reason in reasons.items() if reason}
        self.others = [name for name, reason in reasons.items() if not reason]
        self.persons = [name for name in self.names if name in reasons and self._is_name(name)]

    def columns(self) -> list[Column]:
        """Those to read: the parts, would-be predictors, and any that may hold a warning."""
        wanted = [*filter(None, self.parts.values()), *self.named_features]
        for name in self.others:
            if self.chooses_features or self._kind(name) in ("text", "boolean"):
                wanted.append(name)
        wanted += [n for n in self.left_out if self._says(n).which == "part time" and self._kind(n)]
        wanted += self.spare_times
        return [self.table.column(name) for name in dict.fromkeys(wanted)]

    def _named(self, option: str, given: object) -> str | None:
        if given is None:
            return None
        name = column_name(option, given)
        if option != "pay" and name.casefold() == NONE and name not in self.table.names:
            return None
        return self.table.resolve(name)

    def _kind(self, name: str) -> str | None:
        """None if it cannot be read, which matters only if it is used."""
        with suppress(LeastwiseError):
            return self.table.column(name).kind
        return None

    def _unusable(self, name: str) -> str | None:
        with suppress(LeastwiseError):
            return self.table.unusable(name)
        return None

    def _is_id(self, name: str) -> bool:
        is_special = meaning(name) or names.is_personal(name) or names.is_group(name)
        return not is_special and (self._unusable(name) == "an id" or names.is_staff_number(name))

    def _is_name(self, name: str) -> bool:
        is_bare = name.casefold() in ("employee", "person")
        return (is_bare or names.is_persons_name(name)) and self._kind(name) == "text"

    def _is_amount(self, name: str) -> bool:
        """A column that cannot be read counts, so that its fault is told, and not passed over."""
        kind = self._kind(name)
        return kind is None or (kind == "number" and self.table.column(name).unit != "%")

    @staticmethod
    def _says(name: str) -> Meaning:
        return meaning(name) or _NOTHING

    def _candidates(self, part: str) -> list[str]:
        """The columns that pass the first of a part's tests that any column passes."""

        def amount(which: str, sure: bool = True) -> Callable[[str], bool]:
            return lambda name: (
                self._says(name)[1:] == (which, sure)
                and names.is_current(name)
                and self._is_amount(name)
            )

        def time(which: str) -> Callable[[str], bool]:
            return lambda name: (
                self._says(name).which == which
                and names.is_working_time(name.replace("%", ""))
                and self._kind(name) in ("number", None)
            )

        tests: dict[str, list[Callable[[str], bool]]] = {
            "pay": [amount("base"), amount("hourly"), amount("total")],
            "gender": [lambda name: self._says(name)[1:] == ("gender", True)],
            "grade": [lambda name: names.is_grade(name) and self._kind(name) != "date"],
            "fte": [time("fte"), time("hours")],
            "bonus": [amount("bonus"), amount("bonus", sure=False)],
        }
        taken = {*self.parts.values(), self.id}
        free = [name for name in self.names if name not in taken]
        return next(filter(None, (list(filter(test, free)) for test in tests[part])), [])

    def _only(self, part: str, candidates: list[str]) -> str | None:
        if len(candidates) == 1:
            return candidates[0]
        asking = f"More than one column could be {PARTS[part]}."
        if part == "pay" and not candidates:
            asking = "The names do not show which column is pay."
            amounts = [n for n in self.names if n != self.id and self._kind(n) == "number"]
            candidates = sorted(amounts, key=lambda name: self._says(name).kind != "pay")
            if not candidates:
                raise LeastwiseError("No column holds numbers that could be pay.", code="no_pay")
        if candidates:
            self.open.discard(part)
            choices = [Option(part, name) for name in candidates[:_MOST_CHOICES]]
            self.questions.append(question(f"which_{part}", asking, choices))
        return None

    def _need_sound_parts(self) -> None:
        used = [(name, part) for part, name in self.parts.items() if name is not None]
        for name, part in used:
            if part in ("pay", "fte", "bonus") and self.table.column(name).kind != "number":
                message = f"{name} is taken as {PARTS[part]}, and does not hold numbers. See "
                raise LeastwiseError(message, Option(part), ".", column=name)
            if (first := next(p for n, p in used if n == name)) != part:
                message = f"{name} cannot be both {PARTS[first]} and {PARTS[part]}."
                raise LeastwiseError(message, column=name)
        for name in self.named_features:
            if name == self.parts["pay"]:
                raise LeastwiseError(f"{name} is the pay, so it cannot also explain it.")
            if name == self.parts["gender"] or trait(name, about_pay=False) == "gender":
                raise LeastwiseError(
                    f"Gender plays no part in anyone's expected pay. Take {name} out of ",
                    Option("features"),
                    ".",
                    column=name,
                )

    def _unfair(self, name: str) -> str | None:
        """Why the column is not to explain pay, as far as its name and a sample show."""
        if name not in self.names:
            return "its name is used twice"
        says, kind = self._says(name), self._kind(name)
        if trait(name) and (says.sure or says.which != "gender" or kind == "number"):
            return "a protected trait"
        if says.kind == "time":
            return "working time"
        is_money = kind == "number" and self.table.column(name).unit in _money(
            self.table, self.parts
        )
        is_pay = says.kind in ("pay", "part") and (says.sure or kind == "number")
        if is_pay or is_money or names.follows_pay(name, kind == "number"):
            return "also pay"
        if names.is_personal(name):
            return "personal"
        if kind == "date" and not names.is_service(name) and not names.is_of_leaving(name):
            return "a date that is not of service"
        unusable = self._unusable(name)
        is_kept = names.is_job(name) or (names.is_of_leaving(name) and kind == "date")
        return None if is_kept else unusable


def _money(table: AnyTable, parts: dict[str, str | None]) -> set[str]:
    own = table.column(parts["pay"]).unit if parts["pay"] else ""
    return {*"$€£¥₹", own} - {"", "%"}
