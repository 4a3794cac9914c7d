"""The difference between groups: first raw, then with each predictor held equal in turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from leastwise.analysis.gap_weights import group_weights, interactions
from leastwise.analysis.genders import sides, speaks_of_gender
from leastwise.core.dd import Array
from leastwise.core.distributions import defined
from leastwise.core.solve import solve_submodel
from leastwise.design.coding import Level, find_level
from leastwise.design.pay_names import trait
from leastwise.design.rows import Encoder
from leastwise.design.selection import id_column, row_names
from leastwise.design.specify import column_name, interned
from leastwise.design.terms import Category, term_name, term_variables
from leastwise.engines.dataset import Dataset, Request, need_second_pass
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.estimators.descent import ByDescent
from leastwise.estimators.least_squares import LeastSquares
from leastwise.inference.contrast import Contrast
from leastwise.inference.small_groups import FEWEST_ROWS, withheld
from leastwise.model.fitting import Plan, with_errors
from leastwise.model.notes import all_notes
from leastwise.model.opening import open_fitted_rows
from leastwise.model.result import Result
from leastwise.passes.passes import Passes
from leastwise.passes.scored import Scored, Scorer, need_same_rows
from leastwise.passes.steps import Question, Step, together
from leastwise.spec.values import checked_level
from leastwise.tables import Block, Column
from leastwise.wording import listing

MOST_COMPARED = 50
_SMALL_GROUP = 10
_DEFAULTS = ("default_target", "left_out_for_pay", "columns_left_out")


@dataclass(frozen=True)
class GroupDifference:
    """A group against the reference, in percent if the target is a log and otherwise in its units.

    `added` is the predictor that this step adds; None for the raw difference. `without_row` is the
    estimate without the one row that moves the answer, if there is such a row.
    """

    group: str
    added: str | None
    estimate: float | None
    lower: float | None
    upper: float | None
    without_row: float | None = None


@dataclass(frozen=True)
class Gap:
    """`withheld` are the groups whose differences are not given: they would be one person's."""

    of: str
    against: str
    sizes: dict[str, int]
    differences: list[GroupDifference]
    withheld: list[str]
    moving_row: str | None
    in_percent: bool
    level: float
    target: Column
    notes: list[Problem]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "target": self.target.name,
            "differences": [dict(vars(one)) for one in self.differences],
            "notes": [note.to_dict() for note in self.notes],
        }


def gap(
    fit: Result,
    data: Any,
    of: str,
    *,
    against: str | None = None,
    id: str | None = None,
    level: float = 0.95,
    reveal: bool = False,
) -> Gap:
    """Each group of the column `of` against men, the largest one, or the one named by `against`.

    The fit gives the target and the predictors, which are added in its order, on the same rows.
    Every step is fitted afresh to `data`, less any rows that have no group.
    """
    need_second_pass(data, "A gap")
    dataset = open_fitted_rows(fit, data)
    id = id_column(dataset.table, fit.provenance.selection.id if id is None else id)
    column = dataset.table.column(column_name("of", of))
    whole = _with_groups(fit, dataset, column)
    groups = whole.coding.levels[column.name]
    base = _reference(column.name, groups, against)
    hidden = np.array([withheld(group.rows, reveal) for group in groups])
    held_back = [group.label for group, is_small in zip(groups, hidden, strict=True) if is_small]
    shown = ~hidden & ~hidden[base] & (np.arange(len(groups)) != base)
    questions: list[Question[Any]] = [_other_rows(fit), _steps(whole, column.name, base, shown, id)]
    other_rows, (steps, mover) = Passes(dataset).ask(together(questions))
    # Without a row, a group of three would be one of two.
    movers = [
        _Mover() if withheld(min(group.rows, groups[base].rows) - 1, reveal) else mover
        for group in groups
    ]
    level = checked_level(level)
    differences = [
        GroupDifference(group.label, step.added, *step.figures(index, level, movers[index], at))
        for index, group in enumerate(groups)
        if shown[index]
        for at, step in enumerate(steps)
    ]
    sizes = {group.label: group.rows for group in groups}
    moving = mover.name if mover.size else None
    notes = [
        *other_rows,
        *_withholding(held_back),
        *([_one_row(moving, differences, reveal)] if moving and differences else ()),
        *(_cautions(column.name, steps, sizes, held_back) if differences else ()),
        *(note for note in all_notes(fit) if note.code in _DEFAULTS),
        *whole.provenance.notes,
        *whole.row_notes,
    ]
    return Gap(
        of=column.name,
        against=groups[base].label,
        sizes=sizes,
        differences=differences,
        withheld=held_back,
        moving_row=moving,
        in_percent=fit.design.logged,
        level=level,
        target=fit.design.response,
        notes=notes,
    )


def _reference(of: str, groups: Sequence[Level], against: str | None) -> int:
    """For gender it is men, so that the sign does not turn on who is the more numerous."""
    if against is not None:
        return find_level(of, str(against), groups)
    labels = [group.label for group in groups]
    men = sides(labels).men if trait(of) == "gender" or speaks_of_gender(labels) else []
    return max(range(len(groups)), key=lambda at: (labels[at] in men, groups[at].rows))


def _steps(
    whole: Result, of: str, base: int, shown: Array, id: str | None
) -> Question[tuple[list[_Step], _Mover]]:
    columns = whole.coding.term_columns()
    chosen = [np.concatenate(columns[: at + 1]).astype(int) for at in range(len(columns))]
    parts = [replace(whole, solution=solve_submodel(whole.gram, each)) for each in chosen]
    questions: list[Question[Any]] = [group_weights(whole, of), *map(with_errors, parts)]
    weights, *fits = yield from together(questions)
    weights = (weights - weights[base]) * shown[:, None]
    places = np.arange(weights.shape[1])
    steps = [_Step(fit, at, weights * np.isin(places, chosen[at])) for at, fit in enumerate(fits)]
    return steps, (yield from Step(whole, _Movers(steps, id), max, [id] if id else []))


def _other_rows(fit: Result) -> Question[list[Problem]]:
    encoder, scorer = fit.encoder, Scorer(fit)

    def tally(block: Block) -> Array:
        try:
            return scorer(encoder(block)).tally
        except LeastwiseError:  # A level that the fit never saw.
            return np.zeros(2 + len(fit.design.layout.monomials))

    total = yield from Step(Request(encoder.columns, encoder.selection.keep), tally)
    try:
        need_same_rows(fit, total)
    except LeastwiseError:
        message = (
            "These are not the rows that the model was fitted on. Every figure comes from the rows "
            "given here; the fit supplied only the target and the predictors."
        )
        return [Problem("other_rows", message)]
    return []


def _with_groups(fit: Result, dataset: Dataset, column: Column) -> Result:
    """The fit with the groups as its first term, and no other term that uses them alone."""
    fit.need_written_out("A gap")
    method = fit.estimator.exact if isinstance(fit.estimator, ByDescent) else fit.estimator
    if not isinstance(method, LeastSquares):
        raise LeastwiseError(
            f"A gap is measured by least squares, and {method.name} would distort it. Leave it out."
        )
    old, name = fit.design, column.name
    if old.offset is not None:
        raise LeastwiseError(
            "With an offset, no line of a gap would be the raw difference. Make it a predictor, "
            "or take it from the target, as in log(Salary / FTE)."
        )
    terms = ((Category(name),), *(term for term in old.terms if {*term_variables(term)} != {name}))
    baselines = tuple(pair for pair in old.baselines if pair[0] != name)
    columns = tuple((old.column | {name: column}).values())
    rules = tuple(changed(r, summed=False) if r.column == name else r for r in old.rules)
    design = interned(
        changed(old, terms=terms, intercept=True, columns=columns, baselines=baselines, rules=rules)
    )
    encoder = Encoder(design, selection=fit.provenance.selection)
    whole = Plan(dataset, encoder, method, fit.covariance).solve()
    if not 2 <= (count := len(whole.coding.levels[name])) <= MOST_COMPARED:
        raise LeastwiseError(
            f"A gap needs from 2 to {MOST_COMPARED} groups, and {name} has {count:,} here. "
            "Choose a column of groups."
        )
    return whole


@dataclass(frozen=True)
class _Mover:
    """The row that moves a difference most, and how far it moves each, by step and group."""

    size: float = 0.0
    name: str = ""
    changes: Array | None = None

    def __lt__(self, other: _Mover) -> bool:
        return self.size < other.size


class _Step:
    """The groups and the first `count` predictors."""

    def __init__(self, fit: Result, count: int, weights: Array) -> None:
        self.fit, self.added = fit, term_name(fit.design.terms[count]) if count else None
        self.contrast = contrast = Contrast.of_weights(fit, weights)
        self.directions = contrast.directions.T
        self.estimates, self.errors = contrast.estimates, contrast.errors

    def figures(self, group: int, level: float, mover: _Mover, step: int) -> list[float | None]:
        change = np.nan if mover.changes is None else mover.changes[step, group]
        values = self.contrast.with_interval(level)[:, group]
        values = np.append(values, values[0] - change)
        return list(map(defined, 100 * np.expm1(values) if self.fit.design.logged else values))


class _Movers:
    """A row counts if it moves a difference by a standard error, or an outlier by half of one."""

    def __init__(self, steps: list[_Step], id: str | None) -> None:
        self.steps, self.scorers, self.id = steps, [Scorer(step.fit) for step in steps], id

    def __call__(self, whole: Scored) -> _Mover:
        sizes = np.zeros(len(whole.actual))
        for step, scorer in zip(self.steps, self.scorers, strict=True):
            scored, usable = scorer(whole.rows), (step.errors > 0) & np.isfinite(step.estimates)
            changes = np.abs(_changes(step, scored)[usable]) / step.errors[usable, None]
            moved = changes.max(axis=0, initial=0)
            counts = moved > np.where(np.abs(scored.studentised) > 3, 0.5, 1.0)
            sizes = np.maximum(sizes, np.where(counts, moved, 0))
        if not sizes.any():
            return _Mover()
        row = whole.rows.take(np.array([np.argmax(sizes)]))
        pairs = zip(self.steps, self.scorers, strict=True)
        changes = np.array([_changes(step, scorer(row))[:, 0] for step, scorer in pairs])
        block = row.block
        name = (
            row_names(block, row.positions, self.id)[0] if self.id else block.where(row.positions)
        )
        return _Mover(float(sizes.max()), name, changes)


def _changes(step: _Step, scored: Scored) -> Array:
    """How much each row raises each group's difference: DFBETA."""
    changes = np.empty((len(step.directions), len(scored.actual)))
    for run, z in scored.bases():
        changes[:, run] = step.directions @ z
    changes *= scored.weights * np.nan_to_num(scored.left_out_residual)
    return changes


def _withholding(held_back: list[str]) -> list[Problem]:
    message = (
        f"Differences from {listing(held_back)} are withheld: with fewer than {FEWEST_ROWS} rows, "
        "they would show one person's figure. To see them, use "
    )
    return [Problem("withheld", message, Option("reveal", True), ".")] if held_back else []


def _one_row(name: str, differences: list[GroupDifference], reveal: bool) -> Problem:
    """The figures with and without a row give its own by subtraction, so it is not named."""
    is_shown = any(each.without_row is not None for each in differences)
    found = f"One row{f', {name},' * reveal} moves the answer"
    found += "; the last column leaves it out" * is_shown
    found += ". Check that row before quoting a figure."
    naming = () if reveal else (" To name it, use ", Option("reveal", True), ".")
    return Problem("single_row", found, *naming)


def _cautions(
    of: str, steps: list[_Step], sizes: dict[str, int], held_back: list[str]
) -> list[Problem]:
    notes, whole = [], steps[-1].fit
    if shared := [term_name(whole.design.terms[at]) for at in interactions(whole.design, of)]:
        message = (
            f"With {listing(shared)}, the difference varies from row to row. From there on, each "
            f"line gives its average over all {whole.n:,} rows."
        )
        notes.append(Problem("averaged", message))
    if small := [g for g, size in sizes.items() if size < _SMALL_GROUP and g not in held_back]:
        message = f"Fewer than {_SMALL_GROUP} rows stand behind {listing(small)}: read with care."
        notes.append(Problem("small_group", message))
    if blurring := next((step.added for step in steps if np.isnan(step.estimates).any()), None):
        message = f"With {blurring} held equal, some groups have no rows left to compare with."
        notes.append(Problem("no_overlap", message))
    if len(steps) > 1:
        notes.append(
            Problem(
                "controls",
                "Each line compares rows that are alike in the predictors so far. A predictor can "
                f"itself carry the gap: if {whole.design.predictors[-1]} differs by {of}, "
                "holding it equal hides that part. None of these figures says why the groups "
                "differ.",
            )
        )
    return notes
