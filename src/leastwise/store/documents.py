"""A result as the structs of the current format, and back. Nothing here is ever run as code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from leastwise.core.dd import DD, Array
from leastwise.core.moments import Moments, joint_factors, part_pairs
from leastwise.core.solution import Solution
from leastwise.design.coding import Coding
from leastwise.design.limits import MOST_MOMENTS
from leastwise.design.rows import DroppedRows
from leastwise.design.selection import Selection
from leastwise.design.specify import interned
from leastwise.design.where import Where
from leastwise.errors import LeastwiseError, Problem
from leastwise.model.groups import Groups
from leastwise.model.result import Result
from leastwise.passes.provenance import Provenance
from leastwise.store import version2 as saved
from leastwise.store.version1 import SavedMoments, SavedSolution


def _flat(array: Array) -> list[Any]:
    return array.ravel().tolist()


def of_result(fit: Result) -> saved.SavedModel:
    one, options, dropped = fit.solution, fit.provenance.options, fit.provenance.dropped
    where = fit.provenance.selection.where
    reading = saved.SavedReading(
        options=options.of_cells(),
        incomplete=dropped.incomplete,
        weightless=dropped.weightless,
        excluded=dropped.excluded.total(),
        gaps=dict(dropped.missing),
        notes=list(map(_discreet, fit.provenance.notes)),
        chosen_by=() if where is None else where.columns,
        unmatched=dropped.unmatched,
        undecided=dropped.undecided,
        filled=dict(dropped.filled),
    )
    solution = SavedSolution(
        coefficients=_flat(one.coefficients),
        kept=_flat(one.kept),
        rss=fit.rss,
        tss=float(one.tss),
        vouched=bool(one.vouched),
        centre=_flat(one.centre),
        centre_value=float(one.centre_value),
        centre_row=_flat(one.centre_row),
        relations=_flat(one.relations),
        factor=_flat(one.factor[np.triu_indices(len(one.kept))]),
    )
    levels = {name: list(each) for name, each in fit.coding.levels.items()}
    return saved.SavedModel(
        formula=fit.formula,
        terms=fit.coding.names,
        design=fit.design,
        levels=levels,
        estimator=fit.estimator.for_saving(),
        covariance=fit.covariance,
        reading=reading,
        solution=solution,
        moments=_saved_moments(fit.moments),
        ranges=fit.ranging,
    )


def of_groups(fits: Groups) -> saved.SavedGroups:
    if not fits:
        raise LeastwiseError("No group could be fitted, so there is nothing to save.")
    return saved.SavedGroups(
        by=fits.column,
        labels=list(fits),
        failures={label: _discreet(why) for label, why in fits.failures.items()},
        notes=list(map(_discreet, fits.notes)),
        models=list(map(of_result, fits.values())),
    )


def _discreet(note: Problem) -> saved.SavedNote:
    """A suspected code is an extreme of its column, which may be the target, so it is not saved."""
    vague = ("A column held what may be a code for missing. Refit to see which.",)
    return saved.SavedNote(
        note.code, vague if note.code == "suspected_missing_code" else note.words
    )


def _saved_moments(moments: Moments) -> SavedMoments:
    tables = [moments.tables[pair] for pair in part_pairs(moments.parts)]
    # Roughness is taken about one row's value. Rounded up to a power of two, it cannot reveal it.
    mantissas, exponents = np.frexp(moments.roughness)
    return SavedMoments(
        tables_hi=[_flat(table.hi) for table in tables],
        tables_lo=[_flat(table.lo) for table in tables],
        counts=[_flat(count) for count in moments.counts],
        log_weight=float(moments.log_weight[0]),
        roughness=_flat(np.ldexp(np.ceil(2 * mantissas) / 2, exponents)),
        low=_flat(moments.low[:, :-1]),
        high=_flat(moments.high[:, :-1]),
    )


def to_result(document: saved.SavedModel) -> Result:
    """Raises a ValueError or a LookupError if the model is not whole."""
    design, reading = interned(document.design), document.reading
    if set(document.levels) != set(design.factors) or not {*design.predictors} <= {*design.column}:
        raise ValueError("its columns do not match its terms")
    moments = _moments(document)
    levels = {name: document.levels[name] for name in design.factors}
    coding = Coding(design, levels, every_level=document.estimator.is_penalised)
    if coding.names != document.terms or design.formula != document.formula or not moments.rows:
        raise ValueError("its terms do not match its formula")
    if design.has_to_learn:
        raise ValueError("it lacks what its terms learnt")
    provenance = _provenance(reading)
    coding = document.estimator.coded(coding)
    solution = _solution(document.solution, len(coding.columns))
    if (calibration := document.ranges.calibration) and not calibration.suits(
        len(design.layout.monomials) - 2, design.column
    ):
        raise ValueError("its ranges do not match its terms")
    method = document.estimator, document.covariance
    return Result(coding, moments, solution, provenance, *method, ranger=document.ranges)


def _provenance(reading: saved.SavedReading) -> Provenance:
    dropped = DroppedRows(
        incomplete=reading.incomplete,
        weightless=reading.weightless,
        missing=Counter(reading.gaps),
        excluded=+Counter({"": reading.excluded}),
        unmatched=reading.unmatched,
        undecided=reading.undecided,
        filled=Counter(reading.filled),
    )
    selection = Selection(where=Where(reading.chosen_by) if reading.chosen_by else None)
    return Provenance(reading.options, selection, dropped, (*map(_note, reading.notes),))


def to_groups(document: saved.SavedGroups) -> Groups:
    models = list(map(to_result, document.models))
    fits = Groups(
        document.by,
        models[0].design,
        models[0].provenance.options,
        list(map(_note, document.notes)),
        {label: _note(why) for label, why in document.failures.items()},
    )
    for label, fit in zip(document.labels, models, strict=True):
        fits.put(label, fit)
    return fits


def _note(note: saved.SavedNote) -> Problem:
    return Problem(note.code, *note.words)


def _moments(document: saved.SavedModel) -> Moments:
    parts, stored = document.design.layout.parts, document.moments
    levels = {name: [level.key for level in each] for name, each in document.levels.items()}
    width = len(parts[0].columns)
    if len(parts) * (len(parts) + 1) // 2 != len(stored.tables_hi) or width**2 > MOST_MOMENTS:
        raise ValueError("its moments do not match its terms")

    def shape(factors: Iterable[str]) -> tuple[int, ...]:
        return (1, *(len(levels[name]) for name in factors))

    tables = {}
    for pair, hi, lo in zip(part_pairs(parts), stored.tables_hi, stored.tables_lo, strict=True):
        full = (*shape(joint_factors(parts, pair)), *(len(parts[i].columns) for i in pair))
        tables[pair] = DD(np.reshape(hi, full), np.reshape(lo, full))
    counts = [
        np.reshape(n, shape(part.factors)) for part, n in zip(parts, stored.counts, strict=True)
    ]
    return Moments(
        parts=parts,
        groups=[""],
        levels=levels,
        tables=tables,
        counts=counts,
        log_weight=np.array([stored.log_weight]),
        roughness=np.reshape(stored.roughness, (1, width)),
        low=np.reshape([*stored.low, -np.inf], (1, width)),
        high=np.reshape([*stored.high, np.inf], (1, width)),
    )


def _solution(stored: SavedSolution, size: int) -> Solution:
    kept, factor = np.reshape(stored.kept, size), np.zeros((size, size))
    factor[np.triu_indices(size)] = np.reshape(stored.factor, size * (size + 1) // 2)
    return Solution(
        coefficients=np.reshape(stored.coefficients, size),
        kept=kept,
        factor=factor,
        relations=np.reshape(stored.relations, (size, np.count_nonzero(~kept[1:]))),
        centre=np.reshape(stored.centre, size),
        centre_value=np.array(stored.centre_value),
        centre_row=np.reshape(stored.centre_row, size),
        rss=np.array(stored.rss),
        tss=np.array(stored.tss),
        vouched=np.array(stored.vouched),
    )
