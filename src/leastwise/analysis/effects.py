"""What each predictor goes with: differences in the estimate while the others stay put."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import Any

import numpy as np

from leastwise.analysis.cases import Surface, mean_and_deviation, round_within
from leastwise.analysis.disclosure import Disclosure
from leastwise.core.dd import Array
from leastwise.core.distributions import defined
from leastwise.design.cases import case_rows
from leastwise.design.expressions import Variable, variables
from leastwise.design.terms import Numeric, term_variables
from leastwise.model.result import Result
from leastwise.passes.projection import Span

_MOST_TOLD, _AT_EACH_END = 10, 3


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
    """`step` is set if the difference is the same all along. `partners` interact with it.

    `followers` were dropped as repeats of it and others, so they change when it does.
    """

    name: str
    differences: list[Difference]
    partners: list[str]
    step: float | None = None
    followers: list[str] = field(default_factory=list)

    @property
    def known(self) -> list[Difference]:
        return [one for one in self.differences if one.size is not None]

    @property
    def told(self) -> list[Difference]:
        """Those to put in words: of many, the highest and the lowest."""
        if len(self.known) <= _MOST_TOLD:
            return self.known
        ordered = sorted(self.known, key=lambda one: -(one.size or 0))
        return ordered[:_AT_EACH_END] + ordered[-_AT_EACH_END:]


def effects(shown: Disclosure, surface: Surface, most: int) -> list[Effect]:
    """For the `most` strongest predictors, about the typical case."""
    found = (effect_of(shown, surface, name) for name in by_strength(shown))
    return list(islice(filter(None, found), most))


def effect_of(shown: Disclosure, surface: Surface, name: str) -> Effect | None:
    """None if it is withheld."""
    fit, typical = shown.fit, shown.commonest
    # With no level to stand on, only what is the same at every level can be told.
    if shown.typical is None and {name, *partners(fit, name)} & shown.levels.keys():
        return None
    step = _step(fit, name) if _is_straight(fit, name) else None
    pairs = _pairs(shown, surface, name, step)
    if pairs and name not in shown.levels and shown.typical is not None:
        pairs = [pair for pair in pairs if shown.allows(typical | {name: np.array(pair)}).all()]
        if not pairs:
            return None
    if not pairs:
        return Effect(name, [], partners(fit, name), step)
    start, end = (varied(shown, name, ends) for ends in np.array(pairs, float).T)
    found = zip(pairs, surface.differences(start, end).T, strict=True)
    differences = [Difference(*pair, *map(defined, row)) for pair, row in found]
    followers = [
        other
        for other in repeats(fit)
        if other != name
        and np.abs(end[other] - start[other]).max() > 1e-7 * np.ptp(fit.ranges[other]) > 0
    ]
    return Effect(name, _without_fixed(differences), partners(fit, name), step, followers)


def by_strength(shown: Disclosure) -> list[str]:
    """The predictors that may be shown, by how much each adds to the rest, beyond chance.

    That is the sum of squares of all its terms, less σ² for each. Withheld levels do not count.
    """
    fit, strengths = shown.fit, dict.fromkeys(shown.predictors, 0.0)
    coding, solution = fit.coding, fit.solution
    columns: dict[str, list[int]] = {name: [] for name in strengths}
    for term, own in zip(fit.design.terms, coding.term_columns(), strict=True):
        for at in own:
            rows = (coding.levels[n][index].rows for n, index in coding.columns[at].levels)
            if solution.coefficients[at] and min(rows, default=fit.n) >= shown.fewest:
                for name in columns.keys() & term_variables(term):
                    columns[name].append(at)
    for name, own in columns.items():
        norms = np.linalg.norm(solution.factor[own], axis=1)
        if len(own) and norms.all():
            unit = solution.factor[own] / norms[:, None]
            parts = np.linalg.lstsq(unit, solution.coefficients[own] / norms)[0]
            strengths[name] = float(parts @ parts) - len(own) * (fit.sigma or 0) ** 2
        else:
            strengths[name] = -np.inf
    return sorted(strengths, key=lambda name: -strengths[name])


def left_out(shown: Disclosure) -> list[str]:
    """The predictors whose every coefficient a penalty set to zero."""
    fit = shown.fit
    if not fit.estimator.selects:
        return []
    terms = zip(fit.design.terms, fit.coding.term_columns(), strict=True)
    used = {
        n for t, own in terms if fit.solution.coefficients[own].any() for n in term_variables(t)
    }
    used.update(variables(fit.design.offset) if fit.design.offset else ())
    return [name for name in shown.predictors if name not in used]


def repeats(fit: Result) -> dict[str, int]:
    """The numeric predictors that were dropped as repeats of others, each with its relation."""
    dropped = 1 + np.flatnonzero(~fit.solution.kept[1:])
    found: dict[str, int] = {}
    for relation, at in enumerate(dropped[: fit.solution.relations.shape[1]].tolist()):
        name, *others = term_variables(term := fit.design.terms[fit.coding.columns[at].term])
        if term == (Numeric(Variable(name)),) and _is_straight(fit, name):
            found |= {} if others or partners(fit, name) else {name: relation}
    return found


def varied(shown: Disclosure, name: str, values: Array) -> dict[str, Any]:
    """The typical case at these values of one predictor. A total follows its parts."""
    fit = shown.fit
    cases: dict[str, Any] = {**shown.commonest, name: values}
    if followers := {other: at for other, at in repeats(fit).items() if other != name}:
        with np.errstate(all="ignore"):
            gaps = Span(fit.coding, fit.solution, fit.gram).image.of(case_rows(fit.coding, cases))
        cases |= {other: cases[other] - gaps[at] for other, at in followers.items()}
    return cases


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
    shown: Disclosure, surface: Surface, name: str, step: float | None
) -> list[tuple[float, float]]:
    fit, typical = shown.fit, shown.commonest
    middle = typical[name]
    if name in shown.levels:
        levels = np.array(shown.levels[name])
        allowed = levels[shown.allows(typical | {name: levels})].tolist()
        base = fit.coding.baselines[name]
        is_usable = (
            base in allowed and surface.supported(varied(shown, name, np.array([base]))).all()
        )
        base = base if is_usable else int(middle)
        return [(base, index) for index in allowed if index != base]
    low, high = fit.ranges[name]
    if step is not None:
        return [(middle, middle + step)] if low < high else []
    reach = mean_and_deviation(fit, name)[1]
    stops = {middle, *(round_within(fit, name, middle + side * reach) for side in (-1, 1))}
    return list(pairwise(sorted(stops)))
