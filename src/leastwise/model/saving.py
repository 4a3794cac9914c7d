"""A fit as JSON, and back. Decoding only checks and reshapes numbers."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, cast

import msgspec
import numpy as np

from leastwise.core.dd import DD, Array
from leastwise.core.moments import Moments, joint_factors, part_pairs
from leastwise.core.solution import Solution
from leastwise.design.coding import Coding
from leastwise.design.limits import MOST_MOMENTS
from leastwise.design.rows import DroppedRows
from leastwise.design.specify import interned
from leastwise.errors import Problem
from leastwise.model import saved_format as saved
from leastwise.model.descent import Descent
from leastwise.model.fit import Fit
from leastwise.model.inference import Sandwich
from leastwise.model.provenance import Provenance
from leastwise.tables import ReadOptions

SAVED_STEPS = 1_000


def encode(fit: Fit) -> bytes:
    document = _document(fit)
    description = saved.Description(
        document.design, document.levels, document.settings, document.reading
    )
    document.checksum = _checksum(document, description)
    return msgspec.json.encode(document)


def decode(text: str | msgspec.Raw) -> Fit:
    """Raises a ValueError or a LookupError, or msgspec's own, if the model is not whole."""
    document = msgspec.json.decode(text, type=saved.SavedModel)
    checksum = _checksum(document, msgspec.json.decode(text, type=saved.Description))
    if (document.version, document.checksum) != (saved.VERSION, checksum):
        raise ValueError("it has changed since it was saved")
    return _fit(document)


def _flat(array: Array) -> list[Any]:
    return array.ravel().tolist()


def _document(fit: Fit) -> saved.SavedModel:
    one, options, dropped = fit.solution, fit.provenance.options, fit.provenance.dropped
    reading = saved.SavedReading(
        missing=tuple(options.missing),
        dash=cast(Any, options.dash),
        incomplete=dropped.incomplete,
        weightless=dropped.weightless,
        excluded=dropped.excluded.total(),
        gaps=dict(dropped.missing),
        notes=tuple(map(discreet, fit.provenance.notes)),
    )
    solution = saved.SavedSolution(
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
    sandwich = None
    if (robust := fit.sandwich) is not None:
        blind = None if robust.blind is None else _flat(robust.blind)
        sandwich = saved.SavedSandwich(_flat(robust.meat), blind, robust.clusters)
    levels = {name: list(each) for name, each in fit.coding.levels.items()}
    return saved.SavedModel(
        format=saved.FORMAT,
        version=saved.VERSION,
        formula=fit.formula,
        terms=fit.coding.names,
        checksum=0,
        design=fit.design,
        levels=levels,
        settings=fit.settings,
        reading=reading,
        solution=solution,
        sandwich=sandwich,
        descent=None if fit.descent is None else _saved_descent(fit.descent),
        moments=_saved_moments(fit.moments),
    )


def discreet(note: Problem) -> saved.SavedNote:
    """A suspected code is an extreme of its column, which may be the target, so it is not saved."""
    if note.code != "suspected_missing_code":
        return saved.SavedNote(note.code, note.message)
    return saved.SavedNote(
        note.code, "A column held what may be a code for missing. Refit to see which."
    )


def _saved_moments(moments: Moments) -> saved.SavedMoments:
    tables = [moments.tables[pair] for pair in part_pairs(moments.parts)]
    # Roughness is taken about one row's value. Rounded up to a power of two, it cannot reveal it.
    mantissas, exponents = np.frexp(moments.roughness)
    return saved.SavedMoments(
        tables_hi=[_flat(table.hi) for table in tables],
        tables_lo=[_flat(table.lo) for table in tables],
        counts=[_flat(count) for count in moments.counts],
        log_weight=float(moments.log_weight[0]),
        roughness=_flat(np.ldexp(np.ceil(2 * mantissas) / 2, exponents)),
        low=_flat(moments.low[:, :-1]),
        high=_flat(moments.high[:, :-1]),
    )


def _saved_descent(run: Descent) -> saved.SavedDescent:
    count = len(run.steps)
    picked = np.linspace(0, count - 1, min(count, SAVED_STEPS + 1)).round().astype(np.intp)
    history: dict[str, Any] = {
        name: _flat(vars(run)[name][picked]) for name in ("steps", "losses", "coefficients")
    }
    return saved.SavedDescent(**vars(run) | history)


def _checksum(document: saved.SavedModel, description: saved.Description) -> int:
    """CRC-32 of the values, not of their text, so that reformatting does not change it."""
    checksum = 0
    for piece in chain(_described(msgspec.to_builtins(description)), _numbers(document)):
        checksum = zlib.crc32(piece, checksum)
    return checksum


def _described(value: object) -> Iterator[bytes]:
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        yield b"["
        yield from chain.from_iterable(map(_described, value))
        yield b"]"
    elif isinstance(value, int | float):
        yield _as_float64(value)
    else:
        yield b"null" if value is None else str(value).encode() + b"\0"


def _numbers(document: saved.SavedModel) -> Iterator[bytes]:
    for section in (document.solution, document.sandwich, document.descent, document.moments):
        for value in msgspec.structs.astuple(section) if section else ():
            is_nested = isinstance(value, list) and value and isinstance(value[0], list)
            yield from map(_as_float64, value if is_nested else [] if value is None else [value])


def _as_float64(numbers: object) -> bytes:
    """Little-endian, and with −0 as 0, which some JSON tools do not tell apart."""
    return (np.array(numbers, np.float64) + 0.0).astype("<f8").tobytes()


def _fit(document: saved.SavedModel) -> Fit:
    design, reading = interned(document.design), document.reading
    needed = {*design.predictors, design.response.name if design.logged else None} - {None}
    if set(document.levels) != set(design.factors) or not needed <= set(design.column):
        raise ValueError("its columns do not match its terms")
    moments = _moments(document)
    levels = {name: document.levels[name] for name in design.factors}
    coding = Coding(design, levels, every_level=bool(document.settings.ridge))
    if coding.names != document.terms or design.formula != document.formula or not moments.rows:
        raise ValueError("its terms do not match its formula")
    size, sandwich = len(coding.columns), None
    if (robust := document.sandwich) is not None:
        blind = None if robust.blind is None else np.reshape(robust.blind, (size, size))
        sandwich = Sandwich(np.reshape(robust.meat, (size, size)), blind, robust.clusters)
    excluded = +Counter({"": reading.excluded})
    dropped = DroppedRows(reading.incomplete, reading.weightless, Counter(reading.gaps), excluded)
    options = ReadOptions(missing=reading.missing, dash=reading.dash)
    provenance = Provenance(
        options, dropped=dropped, notes=tuple(Problem(n.code, n.message) for n in reading.notes)
    )
    descent = None if document.descent is None else _descent(document.descent, len(coding.names))
    solution = _solution(document.solution, size)
    return Fit(coding, moments, solution, document.settings, provenance, sandwich, descent)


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


def _solution(stored: saved.SavedSolution, size: int) -> Solution:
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


def _descent(stored: saved.SavedDescent, terms: int) -> Descent:
    if {len(stored.optimum), len(stored.initial_gradient), len(stored.final_gradient)} != {terms}:
        raise ValueError("its descent does not match its terms")
    history: dict[str, Any] = {
        "steps": np.array(stored.steps),
        "losses": np.reshape(stored.losses, len(stored.steps)),
        "coefficients": np.reshape(stored.coefficients, (len(stored.steps), terms)),
    }
    return Descent(**msgspec.structs.asdict(stored) | history)
