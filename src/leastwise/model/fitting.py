"""Running a `Spec`: read the rows once, and again only if the digits or the errors need it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from typing import Any

import msgspec
from msgspec import structs

from leastwise.core.moments import Moments
from leastwise.covariances.base import Covariance
from leastwise.design.learning import Summary
from leastwise.design.pooling import Labels, declared_ranks
from leastwise.design.rows import Encoder
from leastwise.design.selection import excluding
from leastwise.design.specify import array_design, column_name, interned, specify
from leastwise.design.terms import Design
from leastwise.engines.dataset import Dataset, need_second_pass
from leastwise.engines.opening import open_dataset
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.estimators import choose_estimator
from leastwise.estimators.absorbed import Absorbed
from leastwise.estimators.base import Estimator, Evidence
from leastwise.model.calibrating import calibrates, ranging_of
from leastwise.model.learning import learnt
from leastwise.model.result import Result
from leastwise.model.solving import (
    coded,
    coding_without_levels,
    need_enough_rows,
    need_rows,
    solved,
)
from leastwise.passes.gather import Gathered, plain_places, with_moments
from leastwise.passes.passes import Passes
from leastwise.passes.provenance import Provenance
from leastwise.passes.sample import Sample, Sampler, sampler_for
from leastwise.passes.steps import Answer, Question
from leastwise.spec.reading import DEFAULTS
from leastwise.spec.request import Spec
from leastwise.tables import Block
from leastwise.tables.formats.arrays import ArrayTable
from leastwise.wording import listing


def run(data: Any, spec: Spec) -> Result:
    return plan(data, spec).run()


def plan(data: Any, spec: Spec) -> Plan:
    """Everything that can be settled before the moments are taken."""
    estimator = choose_estimator(spec)
    covariance = estimator.covariance(spec)
    if isinstance(data, str) and "~" in data and not isinstance(spec.formula, str | None):
        raise LeastwiseError('Give the data first and the formula second: lw.fit(data, "y ~ x").')
    id = None if spec.id is None else column_name("id", spec.id)
    by = None if spec.by is None else column_name("by", spec.by)
    if estimator.reads_rows:
        need_second_pass(data, estimator.name.capitalize())
    if covariance.reads_rows:
        need_second_pass(data, "A robust or clustered standard error")
    dataset = open_dataset(data, spec.reading, spec.scheduler)
    table = dataset.table
    design, notes = specify(
        table,
        spec.formula,
        spec.target,
        spec.features,
        intercept=bool(spec.intercept),
        weights=spec.weights,
        cluster=spec.cluster,
        impute=spec.impute,
        reserved=[name for name in (id, by) if name is not None],
    )
    if design.absorbed:
        estimator = Absorbed.in_place_of(estimator, spec)
        design = interned(msgspec.structs.replace(design, intercept=True))  # The effects hold one.
    selection = excluding(table, id, spec.exclude, spec.where)
    encoder = Encoder(design, selection=selection, by=None if by is None else table.column(by))
    return Plan(
        dataset, encoder, estimator, covariance, tuple(notes), calibrates(spec.ranges)
    ).taught()


@lru_cache(maxsize=32)
def array_encoder(design: Design) -> Encoder:
    """Kept, with what it works out about each of perhaps thousands of columns."""
    return Encoder(design)


def plan_arrays(table: ArrayTable, spec: Spec) -> Plan:
    estimator = choose_estimator(spec)
    design = array_design(table.columns, bool(spec.intercept), table.weights)
    if table.rows_estimate:  # Known now, and the products of very many columns take long.
        coding = coding_without_levels(design)
        need_enough_rows(table.rows_estimate, coding, estimator, Provenance())
    dataset = open_dataset(table, DEFAULTS)
    covariance = estimator.covariance(spec)
    return Plan(dataset, array_encoder(design), estimator, covariance, (), calibrates(spec.ranges))


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    encoder: Encoder
    estimator: Estimator
    covariance: Covariance
    notes: tuple[Problem, ...] = ()
    calibrates: bool = False

    @property
    def passes(self) -> Passes:
        return Passes(self.dataset)

    def taught(self) -> Plan:
        """With what the design must learn from the rows. Most designs need no pass for that."""
        if not self.encoder.design.has_to_learn:
            return self
        design = learnt(self.dataset, self.encoder, lambda s: need_rows(s.rows, self.provenance(s)))
        return replace(self, encoder=replace(self.encoder, design=design))

    def run(self) -> Result:
        fit = self.solve()
        return self.passes.ask(with_errors(fit)) if fit.covariance.reads_rows else fit

    def solve(self) -> Result:
        """The fit, with its covariance not yet measured."""
        return self._refined(self.from_moments(self._solved))

    def solve_with_sample(self) -> tuple[Result, Sample]:
        """As `solve`, with a sample of the fitted rows and each column's extreme ones."""

        def with_sample(gathered: Gathered) -> tuple[Result, Sample] | None:
            assert gathered.sample is not None
            fit = self._solved(gathered)
            return None if fit is None else (fit, gathered.sample)

        sampler = sampler_for(self.dataset, self.encoder, extremes=True)
        fit, sample = self.from_moments(with_sample, sampler)
        return self._refined(fit), sample

    def _refined(self, fit: Result) -> Result:
        return self.passes.ask(refined(fit)) if self.estimator.reads_rows else fit

    def from_moments(
        self, use: Callable[[Gathered], Answer | None], sampler: Sampler | None = None
    ) -> Answer:
        if sampler is None and self.calibrates:
            sampler = sampler_for(self.dataset, self.encoder)
        folds, alongside = self.estimator.folds, self.estimator.alongside(self.encoder)
        return self.passes.ask(
            with_moments(
                self.dataset, self.encoder, use, folds, sampler=sampler, alongside=alongside
            )
        )

    def _solved(self, gathered: Gathered) -> Result | None:
        provenance, estimator = self.provenance(gathered), self.estimator
        need_rows(gathered.moments.rows, provenance)
        coding, moments = coded(
            self.settled_design(), gathered.moments, self.labels(gathered), estimator.is_penalised
        )
        by_fold, moments = (moments, moments.pooled()) if estimator.folds else (None, moments)
        need_enough_rows(moments.rows, coding, estimator, provenance)
        evidence = Evidence(
            coding, moments, provenance, gathered.final, by_fold, self.passes, gathered
        )
        fit = solved(evidence, estimator, self.covariance)
        if fit is None or gathered.sample is None or not self.calibrates:
            return fit
        sample = gathered.sample.rows.block
        return replace(fit, ranger=ranging_of(fit, sample), rows_at_high=_rows_at_high(fit, sample))

    def settled_design(self) -> Design:
        """With any convention that showed only once the rows were read."""
        design = self.encoder.design
        columns = tuple(map(self.dataset.table.settled, design.columns))
        return design if columns == design.columns else structs.replace(design, columns=columns)

    def labels(self, gathered: Gathered) -> Labels:
        design, labels = self.encoder.design, {}
        for name in design.factors:
            ranks = declared_ranks(self.dataset.table, design.column[name])
            spellings = gathered.cleaning.spellings(name).items()
            labels[name] = {key: (label, ranks.get(key)) for key, label in spellings}
        return labels

    def provenance(self, gathered: Gathered | Summary, part: bool = False) -> Provenance:
        """The rows of an update are only a `part`, and may well lack a level that is named."""
        table, selection, dropped = self.dataset.table, self.encoder.selection, gathered.dropped
        if absent := sorted(selection.excluded - set(dropped.excluded)):
            problem = f"has {selection.id}" if selection.id else "is"
            hint = "Check the ids" if selection.id else "For an id, name its column with "
            raise LeastwiseError(
                f"No row {problem} {listing(absent)}, so it cannot be excluded. ",
                hint,
                "" if selection.id else Option("id"),
                '; a line is written "line 61".',
            )
        design = self.encoder.design
        extremes = {}
        if not (isinstance(gathered, Summary) or isinstance(table, ArrayTable)):
            extremes = _extremes(design, gathered.moments)
        notes = (*self.notes, *table.notes(gathered.cleaning, self.encoder.columns, extremes))
        if selection.where is not None and not part:
            notes += (*selection.where.absent_levels(gathered.cleaning),)
        if dropped.excluded:  # A count, without the ids.
            dropped = replace(dropped, excluded=+Counter({"": dropped.excluded.total()}))
        return Provenance(table.options, selection, dropped, notes)


def _extremes(design: Design, moments: Moments) -> dict[str, tuple[float, float]]:
    """The least and greatest value of each column that the model takes as it is."""
    low, high = moments.low.min(0, initial=inf).tolist(), moments.high.max(0, initial=-inf).tolist()
    return {name: (low[at], high[at]) for name, at in plain_places(design).items()}


def refined(fit: Result) -> Question[Result]:
    estimator, solution = yield from fit.estimator.refined(fit)
    return replace(fit, estimator=estimator, solution=solution)


def _rows_at_high(fit: Result, sample: Block) -> dict[int, int]:
    if fit.design.weights is None or sample.height < fit.n:
        return {}
    numbers = Encoder(fit.design)(sample).columns.tile()[0]
    return dict(enumerate((numbers == numbers.max(axis=1, keepdims=True)).sum(axis=1).tolist()))


def with_errors(fit: Result) -> Question[Result]:
    return replace(fit, covariance=(yield from fit.covariance.measured(fit)))
