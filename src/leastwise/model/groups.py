"""One fit for each group, from a single pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from leastwise.core.solve import solve_groups
from leastwise.design.coding import Level, in_order
from leastwise.design.keys import members
from leastwise.design.rows import DroppedRows
from leastwise.design.selection import Selection
from leastwise.design.specify import column_name
from leastwise.engines.dataset import Request
from leastwise.errors import LeastwiseError
from leastwise.model import sandwich
from leastwise.model.estimate import coded, estimate, gram_of, need_enough_rows, need_rows
from leastwise.model.fit import Fit
from leastwise.model.fitting import Plan, plan
from leastwise.model.gather import Gathered, gather
from leastwise.model.group_fits import GroupFits
from leastwise.model.provenance import Provenance
from leastwise.model.second_pass import Scorer
from leastwise.tables import Block

_BATCH_TERMS = 24


def fit_by(data: Any, formula: str | None = None, *, by: str, **options: Any) -> GroupFits:
    """One fit for each value of the column `by`. The other arguments are those of `fit`."""
    planned = plan(data, formula, by=column_name("by", by), **options)
    if planned.settings.cross_validated:
        raise LeastwiseError("A penalty cannot be cross-validated by group. Give it as a number.")
    solved = _solved(planned, precise=False) or _solved(planned, precise=True)
    assert solved is not None
    fits, keys = solved
    return fits if planned.settings.se == "classical" else _with_robust_errors(planned, fits, keys)


def _solved(planned: Plan, precise: bool) -> tuple[GroupFits, dict[str, str]] | None:
    """The fits and each group's label by key; None if the rows must be read again precisely."""
    by = planned.encoder.by
    assert by is not None
    gathered = gather(planned.dataset, planned.encoder, precise=precise)
    whole, moments = planned.provenance(gathered), gathered.moments
    need_rows(moments.rows, whole)
    spellings = gathered.cleaning.spellings(by.name)
    groups = in_order([Level(key, spellings.get(key, key), 0) for key in moments.groups])
    place = {key: index for index, key in enumerate(moments.groups)}
    notes = [*whole.notes, *whole.row_notes(moments.rows)]
    fits = GroupFits(by, planned.encoder.design, whole.cell_options, notes)
    solver = _GroupSolver(planned, gathered, whole, precise)
    for group in groups:
        try:
            if (maker := solver.maker(place[group.key])) is None:
                return None
            fits.makers[group.label] = maker
        except LeastwiseError as error:
            fits.failures[group.label] = str(error)
    return fits, {group.key: group.label for group in groups}


class _GroupSolver:
    """Solves small numeric models all at once, and others one by one, each with its own levels."""

    def __init__(self, planned: Plan, gathered: Gathered, whole: Provenance, final: bool) -> None:
        self.design, self.settings, self.final = planned.encoder.design, planned.settings, final
        self.moments, self.labels, self.by = (
            gathered.moments,
            planned.labels(gathered),
            planned.encoder.by,
        )
        self.bare = replace(whole, dropped=DroppedRows(), notes=())
        self.rows, self.batch = self.moments.counts[0].tolist(), None
        simple = not (self.design.factors or self.settings.ridge or self.settings.descent)
        if simple and len(self.design.layout.monomials) <= _BATCH_TERMS:
            self.coding, _ = coded(self.design, self.moments, {}, False)
            self.batch = solve_groups(gram_of(self.coding, self.moments))

    def maker(self, index: int) -> Callable[[], Fit] | None:
        if self.batch is not None:
            need_enough_rows(self.rows[index], self.coding, self.settings, self.bare)
            return partial(self._from_batch, index) if self.batch.vouched[index] else None
        ridge = bool(self.settings.ridge)
        coding, moments = coded(self.design, self.moments.group(index), self.labels, ridge)
        need_enough_rows(moments.rows, coding, self.settings, self.bare)
        fit = estimate(coding, moments, self.settings, self._provenance(index), self.final)
        return None if fit is None else partial(replace, fit)

    def _from_batch(self, index: int) -> Fit:
        assert self.batch is not None
        solution = self.batch.group(index)
        return Fit(
            self.coding, self.moments.group(index), solution, self.settings, self._provenance(index)
        )

    def _provenance(self, index: int) -> Provenance:
        selection = self.bare.selection
        within = Selection(selection.id, selection.excluded, self.by, self.moments.groups[index])
        return Provenance(self.bare.options, within, self.bare.dropped)


def _with_robust_errors(planned: Plan, fits: GroupFits, labels: dict[str, str]) -> GroupFits:
    encoder = planned.encoder
    scorers = {label: Scorer(fit) for label, fit in fits.items() if sandwich.needs_sandwich(fit)}

    def step(block: Block) -> dict[str, Any]:
        rows = encoder(block)
        return {
            labels[key]: sandwich.scores(scorers[labels[key]](rows.take(picked)))
            for key, picked in members(rows.labels[fits.by])
            if labels[key] in scorers
        }

    def merge(a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
        return a | {label: a[label] + share if label in a else share for label, share in b.items()}

    totals = planned.dataset.fold(Request(encoder.columns, encoder.selection.keep), step, merge)
    for label, total in totals.items():
        try:
            fits.put(label, sandwich.with_scores(scorers[label].fit, total))
        except LeastwiseError as error:
            fits.failures[label] = str(error)
            del fits.makers[label]
    return fits
