"""From what the user asked for, and what the table holds, to a design."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from numbers import Integral

import msgspec

from leastwise.design.expressions import Expression, Variable, numeric_variables, variables
from leastwise.design.levels import Imputation, LevelRule
from leastwise.design.limits import MOST_TERMS
from leastwise.design.pay_names import is_pay, meaning, trait
from leastwise.design.terms import Design, Numeric, Term, factor_for, term_name
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.tables import Column
from leastwise.tables.formats.arrays import AnyTable
from leastwise.wording import listing


def listed(given: object) -> list[object]:
    """An option that takes none, one or several values, as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def column_name(option: str, given: object) -> str:
    """The name that an option was given. Passing the column itself is a common slip."""
    if not isinstance(given, str | Integral):
        raise LeastwiseError(
            Option(option),
            f" takes the name of a column, and was given {type(given).__name__}. "
            "Put the values in the data as a column, and give its name.",
        )
    return str(given)


class _Defaults:
    """Chooses the columns that the user left open, and remembers what it chose."""

    def __init__(self, table: AnyTable, reserved: Iterable[str]) -> None:
        self.table, self.reserved = table, set(reserved)
        self.left_out: dict[str, str] = {}
        self.unfit_for_pay: dict[str, str] = {}
        self.notes: list[Problem] = []
        self.chose_predictors = False

    def target(self, features: Sequence[str]) -> str:
        taken = self.reserved | set(features)
        free = [name for name in self.table.names if name not in taken]
        if not free:
            raise LeastwiseError(
                "No column is left to be the target. Name one with ", Option("target"), "."
            )
        table, name, which = self.table, free[-1], "column"
        if (is_void := table.is_void(name)) or table.column(name).kind == "text":
            if not is_void:
                table.require_plain_levels(name)
            usable = (each for each in reversed(free) if not table.unusable(each))
            name = next((each for each in usable if table.column(each).kind == "number"), name)
            which = "column of numbers"
        self.notes.append(Problem("default_target", f"The target is the last {which}, {name}."))
        return name

    def predictors(self, taken: Iterable[str]) -> list[str]:
        unavailable = self.reserved | set(taken)
        self.chose_predictors = True
        reasons = {n: self.table.unusable(n) for n in self.table.names if n not in unavailable}
        self.left_out = {name: reason for name, reason in reasons.items() if reason}
        return [name for name, reason in reasons.items() if not reason]

    def safe_predictors(self, target: str) -> list[str]:
        """The predictors when none were asked for: for pay, never a trait or more pay."""
        usable = self.predictors([target])
        if is_pay(target):
            reasons = {name: _unfit_for_pay(self.table.column(name)) for name in usable}
            self.unfit_for_pay = {name: reason for name, reason in reasons.items() if reason}
        if self.unfit_for_pay:
            self.notes.insert(0, _left_out_for_pay(target, self.unfit_for_pay))
        usable = [name for name in usable if name not in self.unfit_for_pay]
        if traits := [name for name in usable if trait(name, about_pay=False)]:
            self.notes.append(_traits_taken(traits))
        return usable

    def report(self, used: Sequence[str]) -> list[Problem]:
        notes = list(self.notes)
        if self.chose_predictors and used:
            message = f"The predictors are the other usable columns: {listing(used, 12)}."
            notes.append(Problem("default_predictors", message))
        if out := [f"{name} ({why})" for name, why in self.left_out.items() if name not in used]:
            notes.append(
                Problem("columns_left_out", f"Not used as predictors: {listing(out, 12)}.")
            )
        return notes


def _unfit_for_pay(column: Column) -> str | None:
    if trait(column.name):
        return "a protected trait"
    found = meaning(column.name)
    # Overtime may be an amount, or a yes or no.
    if found and found.kind in ("pay", "part") and (found.sure or column.kind == "number"):
        return "also pay"
    return None


def _left_out_for_pay(target: str, reasons: dict[str, str]) -> Problem:
    names = listing([f"{name} ({why})" for name, why in reasons.items()], 12)
    return Problem(
        "left_out_for_pay",
        f"Left out, since {target} is pay: {names}. To use one, name it in a formula or with ",
        Option("features"),
        ".",
    )


def _traits_taken(names: list[str]) -> Problem:
    what = "is a protected trait" if len(names) == 1 else "are protected traits"
    return Problem(
        "trait_taken",
        f"{listing(names, 12)} {what}, and taken by default. If the estimates will decide "
        "something about people, choose the predictors with ",
        Option("features"),
        ".",
    )


def specify(
    table: AnyTable,
    formula: str | None = None,
    target: str | None = None,
    features: Sequence[str] | None = None,
    *,
    intercept: bool = True,
    weights: str | None = None,
    cluster: str | Sequence[str] | None = None,
    impute: str | None = None,
    reserved: Iterable[str] = (),
) -> tuple[Design, list[Problem]]:
    """The design, and notes on what was chosen by default. `reserved` columns are never chosen."""
    weights = None if weights is None else table.resolve(column_name("weights", weights))
    clusters = _clusters(table, cluster)
    roles = [*filter(None, [weights]), *clusters]
    defaults = _Defaults(table, [*roles, *map(table.resolve, reserved)])
    if formula is None:
        outcome, terms = _from_names(table, target, features, defaults)
        design = Design(outcome, tuple(terms), intercept, ())
    elif target is not None or features is not None:
        raise LeastwiseError("Give a formula, or a target and predictors, but not both.")
    else:
        design = _from_formula(table, formula, intercept, defaults)
    predictors, needed = design.predictors, [*variables(design.target), *roles]
    names = dict.fromkeys([*predictors, *needed, *design.absorbed])
    design = msgspec.structs.replace(
        design,
        columns=tuple(table.column(name) for name in names),
        weights=weights,
        clusters=clusters,
        imputation=None if impute is None else _imputation(impute, design, needed),
    )
    return interned(design), defaults.report(predictors)


def default_columns(
    table: AnyTable, target: str | None, reserved: Iterable[str] = ()
) -> tuple[str, list[str], dict[str, str]]:
    """The target and predictors that `specify` would take, and why it would not take the rest."""
    defaults = _Defaults(table, reserved)
    target = defaults.target([]) if target is None else target
    return target, defaults.safe_predictors(target), defaults.left_out | defaults.unfit_for_pay


def _clusters(table: AnyTable, given: object) -> tuple[str, ...]:
    names = given if isinstance(given, list | tuple) else [] if given is None else [given]
    if len(names) > 2:
        raise LeastwiseError(Option("cluster"), f" takes one or two columns, not {len(names):,}.")
    return tuple(dict.fromkeys(table.resolve(column_name("cluster", name)) for name in names))


def _imputation(how: object, design: Design, needed: Sequence[str]) -> Imputation:
    """The target, weights and clusters are never made up."""
    if how != "mean":
        raise LeastwiseError("The only way to fill blanks is ", Option("impute", "mean"), ".")
    names = dict.fromkeys([*design.predictors, *design.absorbed])
    columns = tuple(name for name in names if name not in needed)
    has_means = not set(numeric_variables((design.terms, design.offset))).isdisjoint(columns)
    return Imputation(columns, None if has_means else ())


def _from_formula(table: AnyTable, formula: object, intercept: bool, defaults: _Defaults) -> Design:
    if not isinstance(formula, str):
        raise LeastwiseError('A formula is text, as in "y ~ x". For arrays there is fit_arrays.')
    from leastwise.design.formula import Formula

    read = Formula(formula, table, defaults.predictors)
    design = Design(
        read.target,
        tuple(read.terms),
        intercept and read.intercept,
        columns=(),
        baselines=tuple(read.baselines.items()),
        absorbed=read.absorbed,
        offset=read.offset,
    )
    return _with_rules(design, tuple(read.rules))


@lru_cache(maxsize=32)
def _with_rules(design: Design, asked: tuple[LevelRule, ...]) -> Design:
    rules = {test.column: LevelRule(test.column) for test in design.level_tests}
    for rule in (rule for rule in asked if rule.min_rows and rule.column in rules):
        raise LeastwiseError(
            f"{rule.column} cannot be both pooled and compared with a level. Do without one."
        )
    rules |= {rule.column: rule for rule in asked}
    return msgspec.structs.replace(design, rules=tuple(rules.values()))


def _from_names(
    table: AnyTable, target: str | None, features: Sequence[str] | None, defaults: _Defaults
) -> tuple[Expression, list[Term]]:
    named = list(dict.fromkeys(table.resolve(column_name("features", n)) for n in listed(features)))
    if target is None:
        target = defaults.target(named)
    target = table.resolve(column_name("target", target))
    if table.column(target).kind == "text":
        table.require_plain_levels(target)
        raise LeastwiseError(
            f"The target, {target}, holds text, and must be numbers. Name a numeric column with ",
            Option("target"),
            ".",
            column=target,
        )
    if features is None and not (named := defaults.safe_predictors(target)):
        left_out = defaults.unfit_for_pay | defaults.left_out
        reasons = [f"{name} is {why}" for name, why in left_out.items()]
        raise LeastwiseError(
            f"There is nothing to predict {target} from: "
            f"{listing(reasons) or 'the table has no other column'}. Name predictors with ",
            Option("features"),
            ".",
            code="no_predictors",
        )
    return Variable(target), [(factor_for(table, name),) for name in named]


@lru_cache(maxsize=32)
def array_design(columns: tuple[Column, ...], intercept: bool, weights: str | None) -> Design:
    """The design for arrays, whose columns are the predictors, the target and any weights."""
    *predictors, target = (Variable(column.name) for column in columns if column.name != weights)
    terms = tuple((Numeric(predictor),) for predictor in predictors)
    return interned(Design(target, terms, intercept, columns, weights=weights))


@lru_cache(maxsize=32)
def interned(design: Design) -> Design:
    """The design if it is sound. An equal one seen before comes with its layout worked out."""
    if not design.terms and not design.intercept:
        raise LeastwiseError("The model has no terms at all. Add a predictor, or the intercept.")
    if (name := design.response.name) in [*design.predictors, *design.absorbed]:
        raise LeastwiseError(f"{name} is the target, so it cannot also be a predictor.")
    if design.weights is not None and design.column[design.weights].kind != "number":
        raise LeastwiseError(f"The weights must be numbers, and {design.weights} is not.")
    sizes = [prod(len(f) for f in term if not isinstance(f, str)) for term in design.spreads]
    if sum(sizes) > MOST_TERMS:
        last = design.terms[max(range(len(sizes)), key=lambda index: (sizes[index], index))]
        raise LeastwiseError(
            f"With {term_name(last)} the model has {sum(sizes):,} terms, and the limit is "
            f"{MOST_TERMS:,}. Use fewer predictors."
        )
    return design
