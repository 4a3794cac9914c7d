"""What each predictor goes with: differences in the estimate while the others stay put."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from leastwise.analysis.cases import Surface, mean_and_deviation, round_within
from leastwise.analysis.disclosure import Disclosure
from leastwise.core.distributions import defined
from leastwise.design.expressions import Variable
from leastwise.design.terms import Numeric, term_variables
from leastwise.model.result import Result


@dataclass(frozen=True)
class Difference:
    """From `start` to `end` of one predictor. With a log target the sizes are shares.

    `size` is None if the data cannot tell this predictor's part from the others'.
    """

    start: float
    end: float
    size: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class Effect:
    """`step` is set if the difference is the same all along. `partners` interact with it."""

    name: str
    differences: list[Difference]
    partners: list[str]
    step: float | None = None


def effects(shown: Disclosure, surface: Surface, most: int) -> Iterator[Effect]:
    """For the first `most` predictors, about the typical case."""
    fit, typical = shown.fit, shown.commonest
    for name in shown.predictors[:most]:
        # With no level to stand on, only what is the same at every level can be told.
        if shown.typical is None and {name, *partners(fit, name)} & shown.levels.keys():
            continue
        step = _step(fit, name) if _is_straight(fit, name) else None
        pairs = _pairs(shown, name, typical, step)
        if name not in shown.levels and shown.typical is not None:
            allowed = [
                pair for pair in pairs if shown.allows(typical | {name: np.array(pair)}).all()
            ]
            if pairs and not allowed:
                continue
            pairs = allowed
        differences = []
        if pairs:
            start, end = (typical | {name: ends} for ends in np.array(pairs, float).T)
            found = surface.differences(start, end).T
            differences = [
                Difference(*pair, *map(defined, row))
                for pair, row in zip(pairs, found, strict=True)
            ]
        yield Effect(name, _without_fixed(differences), partners(fit, name), step)


def _without_fixed(differences: list[Difference]) -> list[Difference]:
    """What the formula fixes has no interval: an offset's part, or zero along a step's flat."""
    loose = [replace(d, lower=None, upper=None) if d.lower == d.upper else d for d in differences]
    pairs = zip(loose, differences, strict=True)
    return [shown for shown, d in pairs if not d.lower == d.upper == 0] or loose


def partners(fit: Result, name: str) -> list[str]:
    """The predictors that share a term with this one."""
    shared = [names for names in map(term_variables, fit.design.terms) if name in names]
    return [other for other in dict.fromkeys(n for names in shared for n in names) if other != name]


def _is_straight(fit: Result, name: str) -> bool:
    plain = Numeric(Variable(name))
    factors = [factor for term in fit.design.terms for factor in term]
    factors += [] if fit.design.offset is None else [Numeric(fit.design.offset)]
    return all(f == plain for f in factors if name in term_variables((f,)))


def _step(fit: Result, name: str) -> float:
    """One unit where that is a sensible amount, otherwise a power of ten that is."""
    low, high = fit.ranges[name]
    column, span = fit.design.column[name], high - low
    if column.kind == "date":
        return 365.0 if span > 730 else 30.0 if span > 90 else 1.0
    unit = 0.01 if column.unit == "%" else 1.0
    if not span or unit <= span <= 300 * unit:
        return unit
    return float(10.0 ** np.floor(np.log10(span / 4)))


def _pairs(
    shown: Disclosure, name: str, typical: dict[str, float], step: float | None
) -> list[tuple[float, float]]:
    fit, middle = shown.fit, typical[name]
    if name in shown.levels:
        levels = np.array(shown.levels[name])
        allowed = levels[shown.allows(typical | {name: levels})].tolist()
        base = fit.coding.baselines[name]
        base = base if base in allowed else int(middle)
        return [(base, index) for index in allowed if index != base]
    low, high = fit.ranges[name]
    if step is not None:
        return [(middle, middle + step)] if low < high else []
    reach = mean_and_deviation(fit, name)[1]
    stops = {middle, *(round_within(fit, name, middle + side * reach) for side in (-1, 1))}
    return list(pairwise(sorted(stops)))
