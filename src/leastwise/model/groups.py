"""One fit for each group, from a single pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.core.groups import sorted_runs
from leastwise.core.solve import solve_groups
from leastwise.design.coding import Level, in_order
from leastwise.design.rows import Losses
from leastwise.design.selection import Selection
from leastwise.design.specify import column_name
from leastwise.engines.source import Request
from leastwise.errors import LeastwiseError
from leastwise.model import sandwich
from leastwise.model.display import Displayed, Section
from leastwise.model.estimate import coded, estimate, need_enough_rows, need_rows, products_of
from leastwise.model.fit import Fit
from leastwise.model.fitting import Plan, plan
from leastwise.model.gather import Gathered, gather
from leastwise.model.provenance import Provenance
from leastwise.model.second_pass import Scorer
from leastwise.model.text import share
from leastwise.tables import Block
from leastwise.wording import Note, counted, figure

if TYPE_CHECKING:
    import polars as pl

_BATCH_TERMS = 24
_SHOWN_GROUPS = 20


@dataclass(frozen=True, eq=False, repr=False)
class GroupFits(Displayed, Mapping[str, Fit]):
    """The fit of each group, by its label. `failures` gives the reason for each that has none."""

    by: str
    formula: str
    failures: dict[str, str]
    notes: list[Note]
    # A Fit costs more to make than to solve, so each is made when it is asked for.
    _makers: dict[str, Callable[[], Fit]] = field(default_factory=dict)

    def __getitem__(self, label: object) -> Fit:
        if str(label) in self.failures:
            raise KeyError(f"{label} has no fit. {self.failures[str(label)]}")
        return self._makers[str(label)]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def table(self) -> pl.DataFrame:
        """A row for each group and term: estimate and standard error, with the group's n and R²."""
        import polars as pl

        rows = [
            (label, name, value, error, fit.n, fit.r_squared)
            for label, fit in self.items()
            for (name, value), error in zip(
                fit.coefficients.items(), fit.standard_errors.values(), strict=True
            )
        ]
        schema = {"group": str, "term": str, "estimate": float, "std_error": float}
        return pl.DataFrame(rows, schema | {"n": int, "r_squared": float}, orient="row")

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        return {
            "by": self.by,
            "formula": self.formula,
            "groups": [{"group": label, **fit.to_dict(level)} for label, fit in self.items()],
            "failures": [{"group": label, "reason": why} for label, why in self.failures.items()],
            "notes": [dict(vars(note)) for note in self.notes],
        }

    def sections(self, most: int | None = _SHOWN_GROUPS) -> list[Section]:
        fits = {label: self[label] for label in list(self)[:most]}
        names = list(dict.fromkeys(name for fit in fits.values() for name in fit.coding.names))
        cells = [[self.by, "Rows", "R²", *names]] + [
            [
                label,
                f"{fit.n:,}",
                share(fit.r_squared),
                *map(figure, map(fit.coefficients.get, names)),
            ]
            for label, fit in fits.items()
        ]
        remarks = [f"{label} has no fit. {why}" for label, why in self.failures.items()][:most]
        title = f"{self.formula}, for {counted(len(self), 'group')} of {self.by}"
        return [Section(title, cells=cells, remarks=remarks + [n.message for n in self.notes])]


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
    gathered = gather(planned.source, planned.encoder, precise=precise)
    whole, moments = planned.provenance(gathered), gathered.moments
    need_rows(moments.rows, whole)
    spellings = gathered.record.spellings(by.name)
    groups = in_order([Level(key, spellings.get(key, key), 0) for key in moments.groups])
    place = {key: index for index, key in enumerate(moments.groups)}
    notes = [*whole.notes, *whole.row_notes(moments.rows)]
    fits = GroupFits(by.name, planned.encoder.design.formula, {}, notes)
    solver = _GroupSolver(planned, gathered, whole, precise)
    for group in groups:
        try:
            if (maker := solver.maker(place[group.key])) is None:
                return None
            fits._makers[group.label] = maker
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
        self.bare = replace(whole, losses=Losses(), notes=())
        self.rows, self.batch = self.moments.counts[0].tolist(), None
        simple = not (self.design.factors or self.settings.ridge or self.settings.descent)
        if simple and len(self.design.layout.monomials) <= _BATCH_TERMS:
            self.coding, _ = coded(self.design, self.moments, {}, False)
            self.batch = solve_groups(products_of(self.coding, self.moments))

    def maker(self, index: int) -> Callable[[], Fit] | None:
        if self.batch is not None:
            need_enough_rows(self.rows[index], self.coding, self.settings, self.bare)
            return partial(self._from_batch, index) if self.batch.vouched[index] else None
        ridge = bool(self.settings.ridge)
        coding, moments = coded(self.design, self.moments.group(index), self.labels, ridge)
        need_enough_rows(moments.rows, coding, self.settings, self.bare)
        fit = estimate(coding, moments, self.settings, self._provenance(index), self.final)
        return None if fit is None else partial(_itself, fit)

    def _from_batch(self, index: int) -> Fit:
        assert self.batch is not None
        solution = self.batch.group(index)
        return Fit(
            self.coding, self.moments.group(index), solution, self.settings, self._provenance(index)
        )

    def _provenance(self, index: int) -> Provenance:
        selection = self.bare.selection
        within = Selection(selection.id, selection.excluded, self.by, self.moments.groups[index])
        return Provenance(self.bare.options, within, self.bare.losses)


def _itself(fit: Fit) -> Fit:
    return fit


def _with_robust_errors(planned: Plan, fits: GroupFits, labels: dict[str, str]) -> GroupFits:
    encoder = planned.encoder
    scorers = {label: Scorer(fit) for label, fit in fits.items() if sandwich.needs_sandwich(fit)}

    def step(block: Block) -> dict[str, Any]:
        rows = encoder(block)
        codes, keys = rows.labels[fits.by]
        order, starts = sorted_runs(codes)
        members = zip((labels[key] for key in keys), np.split(order, starts[1:]), strict=False)
        return {
            label: sandwich.scores(scorers[label](rows.take(picked)))
            for label, picked in members
            if label in scorers
        }

    def merge(a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
        return a | {label: a[label] + share if label in a else share for label, share in b.items()}

    totals = planned.source.fold(Request(encoder.columns, encoder.selection.keep), step, merge)
    for label, total in totals.items():
        try:
            fits._makers[label] = partial(_itself, sandwich.with_scores(scorers[label].fit, total))
        except LeastwiseError as error:
            fits.failures[label] = str(error)
            del fits._makers[label]
    return fits
