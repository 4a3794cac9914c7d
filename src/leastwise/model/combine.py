"""One fit from fits made apart, or from a fit and more rows. Moments simply add."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import msgspec

from leastwise.core.moments import Moments
from leastwise.design.rows import Encoder
from leastwise.design.specify import interned
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError
from leastwise.model.estimate import Labels, coded, estimate, need_enough_rows
from leastwise.model.fit import Fit
from leastwise.model.fitting import Plan
from leastwise.model.gather import gather
from leastwise.model.predict import open_new_rows
from leastwise.model.provenance import Provenance
from leastwise.tables import Column


def update(fit: Fit, data: Any, scheduler: Any, reading: Mapping[str, Any]) -> Fit:
    _need_additive(fit)
    dataset = open_new_rows(fit, data, reading, scheduler)
    found = [dataset.table.column(column.name, column) for column in fit.design.columns]
    design = _with_precision_of(fit.design, found)
    plan = Plan(dataset, Encoder(fit.design), fit.settings)

    def attempt(precise: bool) -> Fit | None:
        more = gather(dataset, plan.encoder, precise=precise)
        labels = {name: {**new, **_labels(fit)[name]} for name, new in plan.labels(more).items()}
        provenance = _joined(fit.provenance, plan.provenance(more))
        return _refit(fit, design, fit.moments + more.moments, labels, provenance, precise)

    updated = attempt(not dataset.table.rereadable) or attempt(True)
    assert updated is not None
    return updated


def merge(*fits: Fit | Iterable[Fit]) -> Fit:
    """The fit on all the rows of several fits of one model, given singly or as a list."""
    listed = [one for item in fits for one in (item if isinstance(item, Iterable) else [item])]
    if not listed or not all(isinstance(one, Fit) for one in listed):
        raise LeastwiseError("merge needs one or more fits. Open saved models with load first.")
    first = listed[0]
    for other in listed:
        _need_additive(other)
        if (mine := _identity(first)) != (theirs := _identity(other)):
            raise LeastwiseError(
                f"These fits are of different models, and cannot be merged: {mine}, and {theirs}."
            )
    design = reduce(_with_precision_of, (other.design.columns for other in listed), first.design)
    moments = reduce(add, (_keyed_as(design, other) for other in listed))
    provenance = reduce(_joined, (other.provenance for other in listed))
    merged = _refit(first, design, moments, _commonest_labels(design, listed), provenance, True)
    assert merged is not None
    return merged


def _refit(
    like: Fit, design: Design, moments: Moments, labels: Labels, provenance: Provenance, final: bool
) -> Fit | None:
    coding, moments = coded(design, moments, labels, bool(like.ridge))
    need_enough_rows(moments.rows, coding, like.settings, provenance)
    return estimate(coding, moments, like.settings, provenance, final)


def _need_additive(fit: Fit) -> None:
    if fit.se != "classical" or fit.settings.cross_validated:
        what = (
            "Robust errors depend" if fit.se != "classical" else "A cross-validated penalty depends"
        )
        raise LeastwiseError(
            f"{what} on every row, and a fit keeps none, so it cannot be updated or merged. "
            "Refit on all the rows."
        )


def _identity(fit: Fit) -> str:
    """All that must agree between two fits, in words."""
    design = fit.design
    dates = [f"{column.name} as dates" for column in design.columns if column.kind == "date"]
    options = {"weights": design.weights, "ridge": fit.ridge}
    return " with ".join([fit.formula, *dates, *(f"{k} {v}" for k, v in options.items() if v)])


def _with_precision_of(design: Design, others: Iterable[Column]) -> Design:
    """A column that was float32 in any part has only that precision in the whole."""
    columns = tuple(
        msgspec.structs.replace(mine, float32=mine.float32 or theirs.float32)
        for mine, theirs in zip(design.columns, others, strict=True)
    )
    return interned(msgspec.structs.replace(design, columns=columns))


def _labels(fit: Fit) -> dict[str, dict[str, str]]:
    return {name: {one.key: one.label for one in each} for name, each in fit.coding.levels.items()}


def _keyed_as(design: Design, fit: Fit) -> Moments:
    """A file's levels ignore case and a frame's do not; the first fit's rule holds."""
    levels = {}
    for name, labels in fit.levels.items():
        levels[name] = [design.column[name].key(label) for label in labels]
        if len(set(levels[name])) < len(labels):
            raise LeastwiseError(
                f"One fit tells levels of {name} apart by case, and another does not. "
                "Spell them alike, or fit the files with --keep-case."
            )
    return replace(fit.moments, levels=levels)


def _commonest_labels(design: Design, fits: list[Fit]) -> Labels:
    labels = {}
    for name in design.factors:
        rows: Counter[str] = Counter()
        for fit in fits:
            rows.update({level.label: level.rows for level in fit.coding.levels[name]})
        labels[name] = {
            design.column[name].key(label): label for label, _ in rows.most_common()[::-1]
        }
    return labels


def _joined(first: Provenance, second: Provenance) -> Provenance:
    notes = tuple(dict.fromkeys([*first.notes, *second.notes]))
    return replace(first, dropped=first.dropped + second.dropped, notes=notes)
