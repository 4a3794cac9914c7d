"""`fit` and `fit_arrays`: read the rows once, and again only if the digits or errors need it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

from leastwise.design.rows import Encoder
from leastwise.design.selection import excluding
from leastwise.design.specify import array_design, column_name, specify
from leastwise.engines.dataset import Dataset, need_second_pass, open_dataset
from leastwise.errors import LeastwiseError, Problem
from leastwise.model.estimate import (
    Labels,
    coded,
    coding_without_levels,
    estimate,
    need_enough_rows,
    need_rows,
)
from leastwise.model.fit import Fit
from leastwise.model.gather import Folds, Gathered, gather
from leastwise.model.provenance import Provenance
from leastwise.model.sandwich import with_robust_errors
from leastwise.model.settings import (
    GradientDescent,
    ReadKeywords,
    Settings,
    need_read_keywords,
    settings_from,
)
from leastwise.spec.reading import DEFAULTS
from leastwise.tables import ReadOptions
from leastwise.tables.formats.arrays import ArrayTable
from leastwise.wording import listing

Solver = GradientDescent | Literal["exact", "gd"]
Ridge = float | Literal["cv"] | None


def fit(
    data: Any,
    formula: str | None = None,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    intercept: bool = True,
    weights: str | None = None,
    ridge: Ridge = None,
    se: str | None = None,
    cluster: str | None = None,
    solver: Solver = "exact",
    id: str | None = None,
    exclude: Iterable[object] = (),
    scheduler: Any = None,
    **reading: Unpack[ReadKeywords],
) -> Fit:
    """Fit a linear model to a file, several files, a frame, a dict of columns or an iterator.

    Give a formula such as `"Salary ~ Years + Department"`, or a `target` and `features`. By default
    the target is the last column and the predictors are the other usable ones.

    `weights` and `cluster` name columns. `ridge` is a penalty, or "cv" to choose one. `se` is "HC0"
    to "HC3" for robust errors. `exclude` lists rows to leave out, by their value in the `id` column
    or as "line 61". `scheduler` is a Dask address or client, whose workers then read the files.
    The other keywords say how to read a file, as `missing=["-200"]` does.
    """
    if "by" in reading:
        raise LeastwiseError("For one fit for each group, use lw.fit_by with the same arguments.")
    return plan(
        data,
        formula,
        target=target,
        features=features,
        intercept=intercept,
        weights=weights,
        ridge=ridge,
        se=se,
        cluster=cluster,
        solver=solver,
        id=id,
        exclude=exclude,
        scheduler=scheduler,
        **reading,
    ).run()


def fit_arrays(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    weights: Any = None,
    ridge: Ridge = None,
    se: str | None = None,
    solver: Solver = "exact",
) -> Fit:
    """Fit y on the columns of X, which are called x0, x1, ... The arrays are not copied."""
    settings = settings_from(ridge, se, None, solver)
    if y is None:
        raise LeastwiseError("y is None. Give the target as an array.")
    table = ArrayTable(X, y, weights)
    design = array_design(table.columns, bool(intercept), table.weights)
    if table.rows_estimate:  # Known now, and the products of very many columns take long.
        coding = coding_without_levels(design)
        need_enough_rows(table.rows_estimate, coding, settings, Provenance())
    return Plan(open_dataset(table, DEFAULTS), Encoder(design), settings).run()


def plan(
    data: Any,
    formula: str | None = None,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    intercept: bool = True,
    weights: str | None = None,
    ridge: Ridge = None,
    se: str | None = None,
    cluster: str | None = None,
    solver: Solver = "exact",
    id: str | None = None,
    exclude: Iterable[object] = (),
    scheduler: Any = None,
    by: str | None = None,
    **reading: Unpack[ReadKeywords],
) -> Plan:
    """Everything that can be settled from `fit`'s arguments before the rows are read."""
    settings = settings_from(ridge, se, cluster, solver)
    need_read_keywords(reading, "lw.fit")
    if isinstance(data, str) and "~" in data and not isinstance(formula, str | None):
        raise LeastwiseError('Give the data first and the formula second: lw.fit(data, "y ~ x").')
    id = None if id is None else column_name("id", id)
    if settings.se != "classical":
        need_second_pass(data, "A robust or clustered standard error")
    dataset = open_dataset(data, ReadOptions(**reading) if reading else DEFAULTS, scheduler)
    table = dataset.table
    design, notes = specify(
        table,
        formula,
        target,
        features,
        intercept=bool(intercept),
        weights=weights,
        cluster=cluster,
        reserved=[name for name in (id, by) if name is not None],
    )
    selection = excluding(table, id, exclude)
    encoder = Encoder(design, selection=selection, by=None if by is None else table.column(by))
    return Plan(dataset, encoder, settings, tuple(notes))


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    encoder: Encoder
    settings: Settings
    notes: tuple[Problem, ...] = ()

    def run(self) -> Fit:
        fitted = self._attempt(precise=False) or self._attempt(precise=True)
        assert fitted is not None
        return with_robust_errors(fitted, self.dataset)

    def _attempt(self, precise: bool) -> Fit | None:
        settings, design = self.settings, self.encoder.design
        folds = Folds() if settings.cross_validated else None
        gathered = gather(self.dataset, self.encoder, folds, precise)
        provenance = self.provenance(gathered)
        need_rows(gathered.moments.rows, provenance)
        every_level = bool(settings.ridge or folds)
        coding, moments = coded(design, gathered.moments, self.labels(gathered), every_level)
        if folds:
            from leastwise.model.crossfit import best_penalty

            settings = replace(settings, ridge=best_penalty(coding, moments))
            moments = moments.pooled()
        need_enough_rows(moments.rows, coding, settings, provenance)
        return estimate(coding, moments, settings, provenance, final=precise)

    def labels(self, gathered: Gathered) -> Labels:
        return {name: gathered.cleaning.spellings(name) for name in self.encoder.design.factors}

    def provenance(self, gathered: Gathered) -> Provenance:
        table, selection, dropped = self.dataset.table, self.encoder.selection, gathered.dropped
        if absent := sorted(selection.excluded - set(dropped.excluded)):
            problem = f"has {selection.id}" if selection.id else "is"
            hint = "Check the ids" if selection.id else "For an id, name its column with --id"
            raise LeastwiseError(
                f"No row {problem} {listing(absent)}, so it cannot be excluded. "
                f'{hint}; a line is written "line 61".'
            )
        notes = (*self.notes, *table.notes(gathered.cleaning, self.encoder.columns))
        anonymous = replace(dropped, excluded=+Counter({"": dropped.excluded.total()}))
        return Provenance(table.options, selection, anonymous, notes)
