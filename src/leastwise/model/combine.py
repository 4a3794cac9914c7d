"""One fit from fits made apart, or from a fit and more rows. Moments simply add."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import add

import msgspec

from leastwise.core.moments import Moments
from leastwise.design.pooling import Labels, settle_levels
from leastwise.design.rows import Encoder
from leastwise.design.selection import Selection
from leastwise.design.specify import interned
from leastwise.design.terms import Design
from leastwise.design.where import EVERY_ROW, Where, joined, where_from
from leastwise.engines.dataset import Dataset
from leastwise.errors import LeastwiseError, Option
from leastwise.estimators.base import Evidence
from leastwise.model.calibrating import ranging_after_merge, ranging_after_update
from leastwise.model.fitting import Plan
from leastwise.model.result import Result
from leastwise.model.solving import coded, need_enough_rows, solved
from leastwise.passes.gather import Gathered
from leastwise.passes.provenance import Provenance
from leastwise.tables import Column
from leastwise.tables.cells.agreement import require_one_unit


def update(fit: Result, dataset: Dataset, where: str | None = None) -> Result:
    """The fit on its own rows and those of these that meet `where`, or else its own condition."""
    need_additive(fit)
    found = [dataset.table.column(column.name, column) for column in fit.design.columns]
    design = _joined_with(fit.design, found)
    calibrates = fit.ranging.grounds != "asked"
    selection = Selection(where=_condition_for(fit, dataset, where))
    plan = Plan(
        dataset,
        Encoder(fit.design, selection=selection),
        fit.estimator,
        fit.covariance,
        (),
        calibrates,
    )

    def updated(more: Gathered) -> Result | None:
        labels = _with_new_levels(_labels(fit), plan.labels(more))
        provenance = _joined(fit.provenance, plan.provenance(more, part=True))
        whole = _refit(fit, design, fit.moments + more.moments, labels, provenance, more.final)
        if whole is None or more.sample is None:
            return whole
        *_, pooled = settle_levels(fit.design, more.moments, {})
        ranging = ranging_after_update(whole, fit, pooled, more.sample.rows.block)
        return replace(whole, ranger=ranging)

    return plan.from_moments(updated)


def with_condition(fit: Result, text: str) -> Result:
    """A loaded model that can choose its rows again. Each pass checks that they are the same."""
    if (own := fit.provenance.selection.where) is None:
        raise LeastwiseError(
            "No condition chose this model's rows. Leave out ", Option("where"), "."
        )
    selection = replace(fit.provenance.selection, where=where_from(own, text))
    return replace(fit, provenance=replace(fit.provenance, selection=selection))


def _condition_for(fit: Result, dataset: Dataset, given: str | None) -> Where | None:
    own = fit.provenance.selection.where
    if given is not None:
        return where_from(dataset.table, given)
    if own is not None and own.condition is None:
        raise LeastwiseError(
            f"{own.lost} Say which of the new rows to take with ",
            Option("where"),
            ", or take them all with ",
            Option("where", EVERY_ROW),
            ".",
        )
    return own


def merge(listed: list[Result]) -> Result:
    """The fit on all the rows of several fits of one model."""
    first = listed[0]
    for other in listed:
        need_additive(other)
        if (mine := _identity(first)) != (theirs := _identity(other)):
            raise LeastwiseError(
                f"These fits are of different models, and cannot be merged: {mine}, and {theirs}."
            )
        if other.design.learnt != first.design.learnt:
            raise LeastwiseError(
                "These fits learnt different knots, means or levels from their own rows, so their "
                "terms differ and they cannot be merged. Fit all the rows together, or update one "
                "fit with the other's rows."
            )
    for alike in zip(*(other.design.columns for other in listed), strict=True):
        require_one_unit(alike[0].name, [column.unit for column in alike])
    design = reduce(_joined_with, (other.design.columns for other in listed), first.design)
    parts = [(other, _keyed_as(design, other)) for other in listed]
    moments = reduce(add, (own for _, own in parts))
    provenance = reduce(_joined, (other.provenance for other in listed))
    merged = _refit(first, design, moments, _commonest_labels(design, listed), provenance, True)
    assert merged is not None
    return replace(merged, ranger=ranging_after_merge(merged, parts))


def _refit(
    like: Result,
    design: Design,
    moments: Moments,
    labels: Labels,
    provenance: Provenance,
    final: bool,
) -> Result | None:
    coding, moments = coded(design, moments, labels, like.estimator.is_penalised)
    need_enough_rows(moments.rows, coding, like.estimator, provenance)
    return solved(Evidence(coding, moments, provenance, final), like.estimator, like.covariance)


def need_additive(fit: Result) -> None:
    if fit.covariance.reads_rows or not fit.estimator.merges:
        what = "Robust errors depend" if fit.estimator.merges else f"{fit.estimator.name} depends"
        raise LeastwiseError(
            f"{what[0].upper()}{what[1:]} on every row, and a fit keeps none, so it cannot be "
            "updated or merged. Refit on all the rows."
        )


def _identity(fit: Result) -> str:
    """All that must agree between two fits, in words."""
    design = fit.design
    marks = [f"{column.name} as dates" for column in design.columns if column.kind == "date"]
    weights = design.weights and f"weights {design.weights}"
    marks += ["blanks filled"] * bool(design.imputation)
    marks += ["estimates on the log scale"] * design.stays_on_log_scale
    return " with ".join(filter(None, [fit.formula, *marks, weights, fit.estimator.objective]))


def _joined_with(design: Design, others: Iterable[Column]) -> Design:
    """A column that was float32 in any part has only that precision in the whole."""
    columns = tuple(
        msgspec.structs.replace(
            mine,
            float32=mine.float32 or theirs.float32,
            unit=(mine if mine.unit or not theirs.is_money else theirs).unit,
            unit_after=(mine if mine.unit else theirs).unit_after,
        )
        for mine, theirs in zip(design.columns, others, strict=True)
    )
    return interned(msgspec.structs.replace(design, columns=columns))


def _labels(fit: Result) -> Labels:
    levels = fit.coding.levels.items()
    return {name: {one.key: (one.label, one.rank) for one in each} for name, each in levels}


def _with_new_levels(known: Labels, found: Labels) -> Labels:
    """An order that only the new rows declare is not taken up: it would move the baseline."""
    labels = {}
    for name, own in known.items():
        is_ranked = any(rank is not None for _, rank in own.values())
        new = {k: (label, rank if is_ranked else None) for k, (label, rank) in found[name].items()}
        labels[name] = {**new, **own}
    return labels


def _keyed_as(design: Design, fit: Result) -> Moments:
    """A file's levels ignore case and a frame's do not; the first fit's rule holds."""
    levels = {}
    for name, labels in fit.levels.items():
        levels[name] = [design.column[name].key(label) for label in labels]
        if len(set(levels[name])) < len(labels):
            raise LeastwiseError(
                f"One fit tells levels of {name} apart by case, and another does not. "
                "Spell them alike, or fit the files with ",
                Option("keep_case", True),
                ".",
            )
    return replace(fit.moments, levels=levels)


def _commonest_labels(design: Design, fits: list[Result]) -> Labels:
    labels = {}
    for name in design.factors:
        rows: Counter[str] = Counter()
        key, ranks = design.column[name].key, dict[str, int]()
        for fit in fits:
            levels = fit.coding.levels[name]
            rows.update({level.label: level.rows for level in levels})
            ranks = {key(each.label): each.rank for each in levels if each.rank is not None} | ranks
        commonest = {key(label): label for label, _ in rows.most_common()[::-1]}
        labels[name] = {k: (label, ranks.get(k)) for k, label in commonest.items()}
    return labels


def _joined(first: Provenance, second: Provenance) -> Provenance:
    notes = tuple(dict.fromkeys([*first.notes, *second.notes]))
    selection = replace(
        first.selection, where=joined(first.selection.where, second.selection.where)
    )
    return replace(first, selection=selection, dropped=first.dropped + second.dropped, notes=notes)
