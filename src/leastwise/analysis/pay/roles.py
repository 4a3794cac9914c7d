"""What each column is taken for, and the staff as the rest of the review sees them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.analysis.genders import Sides, sides, speaks_of_gender
from leastwise.analysis.pay import disguised, footing, names, predictors
from leastwise.analysis.pay.gaps import Amounts
from leastwise.analysis.pay.model import FairReason, PayModel
from leastwise.analysis.pay.sheet import Sheet, SheetColumn, read_sheet
from leastwise.analysis.pay.shortlist import Shortlist, question
from leastwise.core.dd import Array
from leastwise.design.coding import Level, find_level
from leastwise.design.selection import excluding
from leastwise.design.specify import listed
from leastwise.engines.dataset import Dataset
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.spec.review import ACTUAL, FULL_TIME, NONE, ReviewSpec
from leastwise.tables.table import Table
from leastwise.wording import listing

_MOST_CODES = 6
_MOST_UNKNOWN = 0.2


@dataclass(frozen=True)
class Roles:
    """A column's name, or None, for each part. A review runs only if there are no `questions`.

    `features` are the fair predictors besides the grade, and `left_out` says why each other column
    is not one. `women` and `men` are values of the gender column. `full_time` is the working time
    that counts as full.
    """

    pay: str | None
    gender: str | None
    grade: str | None
    fte: str | None
    bonus: str | None
    id: str | None
    features: list[str]
    left_out: dict[str, str]
    women: list[str]
    men: list[str]
    pay_basis: str | None
    full_time: float | None
    questions: list[Problem]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"questions": [each.to_dict() for each in self.questions]}


@dataclass(frozen=True, eq=False)
class Staff:
    """A value for each row. `pay` is on a full-time footing, and NaN if that cannot be known.

    `time` is the share of full time, and NaN if that is not given.
    """

    sheet: Sheet
    pay: Array
    time: Array
    women: Array
    men: Array
    model: PayModel


def cast_roles(dataset: Dataset, spec: ReviewSpec) -> tuple[Roles, Staff | None]:
    """The staff are None while a question is open."""
    casting = _Casting(dataset, spec)
    staff = casting.staff() if casting.parts["pay"] is not None else None
    roles = Roles(
        **casting.parts,
        id=casting.shortlist.id,
        features=[each.name for each in casting.features],
        left_out={n: casting.left_out[n] for n in dataset.table.names if n in casting.left_out},
        women=casting.sides.women,
        men=casting.sides.men,
        pay_basis=casting.basis,
        full_time=casting.full_time,
        questions=casting.questions,
    )
    return roles, None if roles.questions else staff


class _Casting:
    """Settles the roles one by one, and gathers every doubt, so that all are asked at once."""

    def __init__(self, dataset: Dataset, spec: ReviewSpec) -> None:
        self.dataset, self.spec = dataset, spec
        self.shortlist = shortlist = Shortlist(dataset.table, spec)
        self.parts, self.questions = shortlist.parts, shortlist.questions
        self.left_out, self.features = shortlist.left_out, list[FairReason]()
        self.sides = Sides([], [], [])
        self.basis: str | None = None
        self.full_time: float | None = None

    def staff(self) -> Staff:
        shortlist, spec = self.shortlist, self.spec
        selection = excluding(self.dataset.table, shortlist.id, spec.exclude, spec.where)
        sheet = read_sheet(self.dataset, shortlist.columns(), selection, shortlist.persons)
        amounts = sheet.fields[str(self.parts["pay"])]
        pay = np.where(amounts.values > 0, amounts.values, np.nan)
        if np.isnan(pay).all():
            raise LeastwiseError(f"Nobody's {amounts.name} is above zero.", column=amounts.name)
        self._drop_empty_parts(sheet)
        women, men = self._genders(sheet)
        self._find_varying_time(sheet)
        model = self._model(sheet, pay, women, men)
        self.questions += footing.mixed_units(sheet, amounts, shortlist.named_features)
        time = self._working_time(sheet, model, pay)
        return Staff(sheet, pay / time if self.basis == ACTUAL else pay, time, women, men, model)

    def _found(self, part: str, sheet: Sheet) -> SheetColumn | None:
        name = self.parts[part]
        return None if name is None else sheet.fields[name]

    def _drop_empty_parts(self, sheet: Sheet) -> None:
        for part in self.shortlist.open - {"pay"}:
            if (field := self._found(part, sheet)) is None:
                continue
            is_flag = part == "bonus" and not (field.values > 1).any()
            if is_flag or not field.known.any():
                self.parts[part] = None
                self.left_out[field.name] = "holds no amounts" if is_flag else "empty"

    def _find_varying_time(self, sheet: Sheet) -> None:
        """FTE hours that are the same for all are the standard week, and not what people work."""
        field, spare = self._found("fte", sheet), self.shortlist.spare_times
        varying = [name for name in spare if sheet.fields[name].varies]
        if field is None or field.varies or not varying:
            return
        if len(varying) > 1:
            asking = "More than one column could be working time."
            choices = [Option("fte", name) for name in varying]
            self.questions.append(question("which_fte", asking, choices))
        self.left_out[field.name], self.parts["fte"] = "the same for everyone", varying[0]
        self.left_out.pop(varying[0], None)

    def _others(self, sheet: Sheet) -> list[SheetColumn]:
        free = (name for name in self.shortlist.others if name not in self.parts.values())
        return [sheet.fields[name] for name in free if name in sheet.fields]

    def _genders(self, sheet: Sheet) -> tuple[Array, Array]:
        if self.parts["gender"] is None and "gender" in self.shortlist.open:
            found = (f.name for f in self._others(sheet) if speaks_of_gender(f.labels or ()))
            self.parts["gender"] = next(found, None)
        if (field := self._found("gender", sheet)) is None:
            return np.zeros(len(sheet.ids), bool), np.zeros(len(sheet.ids), bool)
        self.sides = _sides_given(field, self.spec) or sides(field.groups.labels)
        women, men, unknown = (field.groups.among(labels) for labels in self.sides)
        if unknown.any() and not (women.any() and men.any() and unknown.mean() <= _MOST_UNKNOWN):
            self.questions.append(_which_women(field, self.sides))
        return women, men

    def _model(self, sheet: Sheet, pay: Array, women: Array, men: Array) -> PayModel:
        paid, others = ~np.isnan(pay), self._others(sheet)
        reasons = {field.name: predictors.unfair(field, pay) for field in others}
        named = [sheet.fields[name] for name in self.shortlist.named_features]
        fair = [field for field in others if not reasons[field.name]]
        if self.parts["grade"] is None and "grade" in self.shortlist.open:
            titles = (f.name for f in [*named, *fair] if predictors.stands_for_grade(f, paid))
            self.parts["grade"] = next(titles, None)
        grade = self._found("grade", sheet)
        job = predictors.as_predictor(grade, paid, is_grade=True) if grade else None
        fields = fair if self.shortlist.chooses_features else named
        self.features = [predictors.as_predictor(f, paid) for f in fields if f is not grade]
        if self.shortlist.chooses_features:
            reasons |= self._unmask(sheet, job, Amounts(pay, women, men))
            self.features, trimmed = predictors.trimmed(job, self.features, pay)
            self.left_out |= {name: why for name, why in reasons.items() if why} | trimmed
        else:
            unnamed = (name for name in self.shortlist.others if name not in self.parts.values())
            self.left_out |= dict.fromkeys(unnamed, "not named")
        every = [*filter(None, [job]), *self.features]
        for each in every:
            predictors.need_usable(each, "grade" if each is job else "features")
        return PayModel(every, job)

    def _unmask(self, sheet: Sheet, job: FairReason | None, pay: Amounts) -> dict[str, str]:
        """Takes working time, gender and pay under other names out of the predictors."""
        usual = [each for each in self.features if names.is_usual_factor(each.name)]
        unknown = [each for each in self.features if each not in usual]
        if not unknown:
            return {}
        trusted = [*filter(None, [job]), *predictors.trimmed(job, usual, pay.amounts)[0]]
        model = PayModel(trusted, job)
        if self.parts["fte"] is None and "fte" in self.shortlist.open:
            fields = (sheet.fields[each.name] for each in unknown if not each.is_group)
            times = (f.name for f in fields if disguised.is_working_time(f, model, pay.amounts))
            self.parts["fte"] = next(times, None)
        unknown = [each for each in unknown if each.name != self.parts["fte"]]
        reasons = disguised.stand_ins(unknown, model, pay, self._found("fte", sheet))
        gone = {*reasons, self.parts["fte"]}
        self.features = [each for each in self.features if each.name not in gone]
        return reasons

    def _working_time(self, sheet: Sheet, model: PayModel, pay: Array) -> Array:
        spec, name = self.spec, str(self.parts["pay"])
        self.basis = spec.pay_basis or (FULL_TIME if footing.is_hourly(name) else None)
        if (field := self._found("fte", sheet)) is None:
            if self.basis == ACTUAL and not self.questions:
                asking = "To divide pay by working time, a column must give it."
                self.questions.append(question("which_fte", asking, [Option("fte")]))
            if self.basis is None and not self.questions:
                self.questions += footing.unmeasured_part_time(sheet, model, pay)
            self.basis = None
            return np.full(len(pay), np.nan)
        if isinstance(table := self.dataset.table, Table) and table.holds_durations(field.name):
            field = replace(field, values=np.round(24 * field.values, 9))  # From days to hours.
        self.full_time = spec.full_time or footing.full_time_of(field)
        shares = footing.shares_of(field, self.full_time, sheet.ids)
        if self.basis is None and not self.questions:
            self.basis = footing.pay_basis(model, pay, shares)
            self.questions += [footing.which_basis(name, field.name)] * (self.basis is None)
        return shares


def _sides_given(field: SheetColumn, spec: ReviewSpec) -> Sides | None:
    """The user's codes, with the usual spellings. Of two codes, naming one settles the other."""
    labels = field.groups.labels
    levels = [Level(label, label, 0) for label in labels]
    women, men = (
        [labels[find_level(field.name, str(code), levels)] for code in listed(given)]
        for given in (spec.women, spec.men)
    )
    if not women and not men:
        return None
    if both := sorted({*women} & {*men}):
        raise LeastwiseError(f"{listing(both)} cannot mean both women and men.", column=field.name)
    usual = sides([label for label in labels if label not in women + men])
    women, men, unknown = women + usual.women, men + usual.men, usual.unknown
    if len(unknown) == 1 and not (women and men):
        return Sides(women or unknown, men or unknown, [])
    return Sides(women, men, [] if women and men else unknown)


def _which_women(field: SheetColumn, found: Sides) -> Problem:
    codes, sizes = found.unknown, dict(zip(field.groups.labels, field.groups.sizes, strict=True))
    commonest = sorted(codes, key=lambda code: -sizes[code])[:_MOST_CODES]
    wanted = ["men"] if found.women and not found.men else ["women"]
    wanted += ["men"] * (len(codes) > 2 and wanted == ["women"])
    choices = [Option(side, (code,)) for side in wanted for code in codes if code in commonest]
    asking = f"{field.name} has {listing(codes, _MOST_CODES)}, which could mean women or men."
    return question("which_women", asking, [*choices, Option("gender", NONE)], field.name)
