"""One fit for each group, from a single pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from leastwise.core.solve import solve_groups
from leastwise.design.coding import Level, in_order
from leastwise.design.keys import members
from leastwise.design.pooling import declared_ranks
from leastwise.design.rows import DroppedRows, Encoder
from leastwise.design.terms import Design
from leastwise.engines.dataset import Request
from leastwise.errors import LeastwiseError, Problem
from leastwise.estimators.base import Evidence
from leastwise.estimators.least_squares import LeastSquares
from leastwise.model.calibrating import GroupRanges
from leastwise.model.fitting import Plan, plan, refined, with_errors
from leastwise.model.result import Result
from leastwise.model.solving import coded, need_enough_rows, need_rows, solved
from leastwise.passes.estimate import gram_of
from leastwise.passes.gather import Gathered
from leastwise.passes.provenance import Provenance
from leastwise.passes.scored import Scorer, need_same_rows
from leastwise.passes.steps import Answer, Question, Step, together
from leastwise.spec.reading import ReadOptions
from leastwise.spec.request import Spec
from leastwise.tables import Block, Column
from leastwise.wording import counted

_BATCH_TERMS = 24


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Mapping[str, Result]):
    """The fit of each group, by its label. `failures` gives the reason for each that has none."""

    column: Column
    design: Design
    options: ReadOptions
    notes: list[Problem]
    failures: dict[str, Problem] = field(default_factory=dict)
    # A result costs more to make than to solve, so each is made when it is asked for.
    makers: dict[str, Callable[[], Result]] = field(default_factory=dict)

    @property
    def by(self) -> str:
        return self.column.name

    def put(self, label: str, fit: Result) -> None:
        self.makers[label] = partial(replace, fit)

    def __getitem__(self, label: object) -> Result:
        if str(label) in self.failures:
            raise KeyError(f"{label} has no fit. {self.failures[str(label)].message}")
        return self.makers[str(label)]()

    def __iter__(self) -> Iterator[str]:
        return iter(self.makers)

    def __len__(self) -> int:
        return len(self.makers)


def run_by_group(data: Any, spec: Spec) -> Groups:
    planned = plan(data, spec)
    if planned.estimator.folds:
        raise LeastwiseError("A penalty cannot be cross-validated by group. Give it as a number.")
    fits = planned.from_moments(partial(_solved, planned))
    if planned.estimator.reads_rows or planned.covariance.reads_rows:
        questions = together([_finished(fit) for fit in fits.values()])
        answers = planned.passes.ask(_dealt(questions, planned.encoder))
        for label, answer in zip(list(fits), answers, strict=True):
            if isinstance(answer, Result):
                fits.put(label, answer)
            else:
                fits.failures[label] = answer
                del fits.makers[label]
    return fits


def _solved(planned: Plan, gathered: Gathered) -> Groups | None:
    """None if the rows must be read again precisely."""
    by = planned.encoder.by
    assert by is not None
    whole, moments = planned.provenance(gathered), gathered.moments
    need_rows(moments.rows, whole)
    spellings = gathered.cleaning.spellings(by.name)
    ranks = declared_ranks(planned.dataset.table, by)
    lost = gathered.dropped.of_group
    keys = dict.fromkeys([*moments.groups, *lost])
    groups = in_order([Level(k, spellings.get(k, k), 0, ranks.get(k)) for k in keys])
    place = {key: index for index, key in enumerate(moments.groups)}
    notes = [*whole.notes, *whole.row_notes(moments.rows)]
    fits = Groups(by, planned.settled_design(), whole.options.of_cells(), notes)
    solver = _GroupSolver(planned, gathered, whole)
    ranges = gathered.sample and GroupRanges(gathered.sample, by)
    ranged = ranges and ranges.of
    for group in groups:
        if group.key not in place:
            rows = counted(lost[group.key], "row")
            words = f"It has {rows}, but none without a blank or a weight of zero."
            fits.failures[group.label] = Problem("no_rows", words)
            continue
        try:
            if (recipe := solver.recipe(place[group.key])) is None:
                return None
            # One object for each group: with thousands, Python's collector is much of the cost.
            call: tuple[Any, ...] = (ranged, group.key, *recipe) if ranged else recipe
            fits.makers[group.label] = partial(call[0], *call[1:])
        except LeastwiseError as error:
            fits.failures[group.label] = error.problem
    return fits


class _GroupSolver:
    """Solves small numeric models all at once, and others one by one, each with its own levels."""

    def __init__(self, planned: Plan, gathered: Gathered, whole: Provenance) -> None:
        self.design, self.by = planned.settled_design(), planned.encoder.by
        self.method = planned.estimator, planned.covariance
        self.moments, self.labels = gathered.moments, planned.labels(gathered)
        self.bare = replace(whole, dropped=DroppedRows(), notes=())
        self.rows, self.batch = self.moments.counts[0].tolist(), None
        simple = type(planned.estimator) is LeastSquares and not self.design.factors
        if simple and len(self.design.layout.monomials) <= _BATCH_TERMS:
            self.coding, _ = coded(self.design, self.moments, {}, False)
            self.batch = solve_groups(gram_of(self.coding, self.moments))
        else:  # A batch outlives the fit, and must not keep the data alive.
            self.evidence = partial(Evidence, final=gathered.final, passes=planned.passes)

    def recipe(self, index: int) -> tuple[Callable[..., Result], *tuple[object, ...]] | None:
        """A function that makes a group's fit, and its arguments."""
        estimator = self.method[0]
        if self.batch is not None:
            need_enough_rows(self.rows[index], self.coding, estimator, self.bare)
            return (_GroupSolver._from_batch, self, index) if self.batch.vouched[index] else None
        own = self.moments.group(index)
        coding, moments = coded(self.design, own, self.labels, estimator.is_penalised)
        need_enough_rows(moments.rows, coding, estimator, self.bare)
        fit = solved(self.evidence(coding, moments, self._provenance(index)), *self.method)
        return None if fit is None else (replace, fit)

    def _from_batch(self, index: int) -> Result:
        assert self.batch is not None
        moments, solution = self.moments.group(index), self.batch.group(index)
        return Result(self.coding, moments, solution, self._provenance(index), *self.method)

    def _provenance(self, index: int) -> Provenance:
        key = self.moments.groups[index]
        within = replace(self.bare.selection, group_column=self.by, group_key=key)
        return Provenance(self.bare.options, within, self.bare.dropped)


def _finished(fit: Result) -> Question[Result | Problem]:
    try:
        return (yield from with_errors((yield from refined(fit))))
    except LeastwiseError as error:
        return error.problem


def _dealt(question: Question[Answer], encoder: Encoder) -> Question[Answer]:
    """A question whose steps are each on one group, with each block split by group only once."""
    totals: Any = None
    while True:
        try:
            work = _ByGroup(encoder, question.send(totals))
        except StopIteration as done:
            answer: Answer = done.value
            return answer
        found = yield from Step(Request(encoder.columns, encoder.selection.keep), work, work.merge)
        totals = work.checked(found)


class _ByGroup:
    """By each step's position: its share of a block, and the tally of its group's rows."""

    def __init__(self, encoder: Encoder, steps: list[Step[Any]]) -> None:
        self.encoder, self.steps = encoder, steps
        self.scorers: dict[str, list[tuple[int, Scorer]]] = {}
        for at, step in enumerate(steps):
            assert isinstance(step.on, Result)
            key = step.on.provenance.selection.group_key
            self.scorers.setdefault(key, []).append((at, Scorer(step.on)))

    def __call__(self, block: Block) -> dict[int, Any]:
        assert self.encoder.by is not None
        rows, shares = self.encoder(block), {}
        for key, picked in members(rows.labels[self.encoder.by.name]):
            for at, scorer in self.scorers.get(key, ()):
                scored = scorer(rows.take(picked))
                shares[at] = self.steps[at].work(scored), scored.tally
        return shares

    def merge(self, a: dict[int, Any], b: dict[int, Any]) -> dict[int, Any]:
        both = a.keys() & b.keys()
        merged = {
            at: (self.steps[at].merge(a[at][0], b[at][0]), a[at][1] + b[at][1]) for at in both
        }
        return a | b | merged

    def checked(self, totals: dict[int, Any]) -> list[Any]:
        for at, scorer in (pair for pairs in self.scorers.values() for pair in pairs):
            need_same_rows(scorer.fit, totals[at][1] if at in totals else np.zeros(2))
        return [totals[at][0] for at in range(len(self.steps))]
