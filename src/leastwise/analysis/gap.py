"""The difference between groups: first raw, then with each predictor held equal in turn."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.solve import solve_submodel
from leastwise.design.coding import find_level
from leastwise.design.rows import Encoder
from leastwise.design.selection import id_column, row_names
from leastwise.design.specify import column_name, interned
from leastwise.design.terms import Category, Design, term_name, term_variables
from leastwise.engines.dataset import Dataset, need_second_pass
from leastwise.errors import LeastwiseError, Problem
from leastwise.model.display import Displayed, Section
from leastwise.model.fit import Fit
from leastwise.model.fitting import Plan
from leastwise.model.inference import defined, t_quantile
from leastwise.model.sandwich import with_robust_errors
from leastwise.model.second_pass import Scored, Scorer, fold_rows, open_fitted_rows
from leastwise.model.settings import Settings, checked_level
from leastwise.model.text import percent
from leastwise.tables import Column
from leastwise.wording import listing

MOST_COMPARED = 50
_SMALL_GROUP = 10
_DEFAULTS = ("default_target", "columns_left_out")


@dataclass(frozen=True)
class Difference:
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


@dataclass(frozen=True, repr=False)
class Gap(Displayed):
    of: str
    against: str
    sizes: dict[str, int]
    differences: list[Difference]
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

    def _show(self, value: float | None) -> str:
        if value is None or self.in_percent:
            return percent(value) or "–"
        unit = Column("") if self.target.kind == "date" else self.target
        # Rounding $569.13 to four digits would show cents that are not there.
        is_large = abs(value) >= 100 and unit.unit != "%"
        return "+" * (value > 0) + unit.show(round(value) if is_large else float(f"{value:.4g}"))

    def _section(self, group: str) -> Section:
        header = ["Holding equal", "Difference", f"{100 * self.level:g}% from", "to"]
        cells = [header + [f"Without {self.moving_row}"] * bool(self.moving_row)]
        for step in (step for step in self.differences if step.group == group):
            figures = [step.estimate, step.lower, step.upper, step.without_row][: len(cells[0]) - 1]
            label = "nothing (raw)" if step.added is None else f"+ {step.added}"
            cells.append([label, *map(self._show, figures)])
        title = (
            f"{self.target.name} by {self.of}: {group} (n = {self.sizes[group]:,}) against "
            f"{self.against} (n = {self.sizes[self.against]:,})"
        )
        return Section(title, cells=cells)

    def sections(self) -> list[Section]:
        tables = [self._section(group) for group in self.sizes if group != self.against]
        return [*tables, Section(remarks=[note.message for note in self.notes])]


def gap(
    fit: Fit,
    data: Any,
    of: str,
    *,
    against: str | None = None,
    id: str | None = None,
    level: float = 0.95,
) -> Gap:
    """Each group of the column `of` against the largest one, or the one named by `against`.

    The fit gives the target and the predictors, which are added in its order, on the same rows.
    Every step is fitted afresh to `data`, less any rows that have no group.
    """
    need_second_pass(data, "A gap")
    dataset = open_fitted_rows(fit, data)
    id = id_column(dataset.table, fit.provenance.selection.id if id is None else id)
    column = dataset.table.column(column_name("of", of))
    whole = _with_groups(fit, dataset, column)
    groups = whole.coding.levels[column.name]
    if against is None:
        base = int(np.argmax([group.rows for group in groups]))
    else:
        base = find_level(column.name, str(against), groups)
    steps = [_Step(whole, dataset, count, base) for count in range(len(whole.design.terms))]
    mover = fold_rows(whole, dataset, _Movers(steps, id), max, [id] if id else [])
    differences = [
        Difference(group.label, step.added, *step.figures(index, checked_level(level), mover, at))
        for index, group in enumerate(groups)
        if index != base
        for at, step in enumerate(steps)
    ]
    sizes = {group.label: group.rows for group in groups}
    moving = mover.name if mover.size else None
    notes = [
        *_other_rows(fit, dataset),
        *_cautions(column.name, steps, sizes, moving),
        *(note for note in fit.notes if note.code in _DEFAULTS),
        *whole.provenance.notes,
        *whole.provenance.row_notes(whole.n),
    ]
    return Gap(
        of=column.name,
        against=groups[base].label,
        sizes=sizes,
        differences=differences,
        moving_row=moving,
        in_percent=fit.design.logged,
        level=level,
        target=fit.design.response,
        notes=notes,
    )


def _other_rows(fit: Fit, dataset: Dataset) -> list[Problem]:
    try:
        fold_rows(fit, dataset, lambda _: 0)
    except LeastwiseError:
        message = (
            "These are not the rows that the model was fitted on. Every figure comes from the rows "
            "given here; the fit supplied only the target and the predictors."
        )
        return [Problem("other_rows", message)]
    return []


def _with_groups(fit: Fit, dataset: Dataset, column: Column) -> Fit:
    """The fit with the groups as its first term, and no other term that uses them."""
    if fit.ridge:
        raise LeastwiseError("Ridge shrinks differences, so it cannot measure a gap. Leave it out.")
    old, name = fit.design, column.name
    terms = ((Category(name),), *(term for term in old.terms if name not in term_variables(term)))
    baselines = tuple(pair for pair in old.baselines if pair[0] != name)
    columns = tuple((old.column | {name: column}).values())
    design = interned(Design(old.target, terms, True, columns, baselines, old.weights, old.cluster))
    encoder = Encoder(design, selection=fit.provenance.selection)
    whole = Plan(dataset, encoder, Settings()).run()
    if not 2 <= (count := len(whole.coding.levels[name])) <= MOST_COMPARED:
        raise LeastwiseError(
            f"A gap needs from 2 to {MOST_COMPARED} groups, and {name} has {count:,} here. "
            "Choose a column of groups."
        )
    return replace(whole, settings=Settings(se=fit.settings.se))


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

    def __init__(self, whole: Fit, dataset: Dataset, count: int, base: int) -> None:
        columns = whole.coding.term_columns()
        self.added = term_name(whole.design.terms[count]) if count else None
        solution = solve_submodel(whole.gram, np.concatenate(columns[: count + 1]).astype(int))
        self.fit = with_robust_errors(replace(whole, solution=solution), dataset)
        contrasts = np.zeros((len(columns[0]) + 1, len(solution.kept)))
        contrasts[1 + np.arange(len(columns[0])), columns[0]] = 1
        contrasts -= contrasts[base].copy()
        # A predictor that tells the groups apart exactly leaves their difference unknowable.
        norms = whole.gram.norms[:-1]
        sizes = np.abs(solution.relations * norms[:, None]).max(axis=0)
        blurred = (np.abs(contrasts @ solution.relations) * norms[0] > 1e-7 * sizes).any(axis=1)
        self.directions = contrasts @ solution.factor
        self.estimates = np.where(blurred, np.nan, contrasts @ solution.coefficients)
        self.errors = self.fit.errors_along(self.directions.T)

    def figures(self, group: int, level: float, mover: _Mover, step: int) -> list[float | None]:
        reach = t_quantile(level, max(self.fit.n - self.fit.rank, 1)) * self.errors[group]
        change = np.nan if mover.changes is None else mover.changes[step, group]
        values = self.estimates[group] + np.array([0, -reach, reach, -change])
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


def _cautions(
    of: str, steps: list[_Step], sizes: dict[str, int], moving: str | None
) -> list[Problem]:
    notes = []
    if moving is not None:
        message = f"One row, {moving}, moves the answer; the last column leaves it out."
        notes.append(Problem("single_row", f"{message} Check that row before quoting a figure."))
    if small := [group for group, size in sizes.items() if size < _SMALL_GROUP]:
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
                f"itself carry the gap: if {steps[-1].fit.design.predictors[-1]} differs by {of}, "
                "holding it equal hides that part. None of these figures says why the groups "
                "differ.",
            )
        )
    return notes
