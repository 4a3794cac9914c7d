"""Checks on a fit. Each is raised only if the fault is both large and unlikely to be chance.

Size matters because a million rows make any trifle significant; chance, because fifty rows show
large patterns that are not there.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from leastwise.analysis import patterns
from leastwise.analysis.coverage import held_by_group
from leastwise.analysis.inspection import Inspection
from leastwise.analysis.patterns import CHANCE
from leastwise.analysis.remedies import Remedy, setting
from leastwise.analysis.suspects import suspect
from leastwise.analysis.terms import inflation
from leastwise.analysis.verdicts import (
    Collinearity,
    Coverage,
    Curvature,
    HeavyTails,
    InfluentialRows,
    Reason,
    SerialCorrelation,
    Setting,
    TooFewRows,
    UnevenSpread,
    Verdict,
    Verdicts,
)
from leastwise.core.distributions import t_p_values
from leastwise.design.expressions import describe
from leastwise.design.terms import categories, quoted, term_name, term_variables
from leastwise.model.result import Result

_COOKS_DISTANCE = 1.0
_SHIFT_IN_ERRORS = 1.5
_INFLATION = 10.0
_ROWS_PER_TERM = 5
_COVERAGE_SHORTFALL = 0.025
_FEWEST_RESIDUALS = 8
# With more, the inflation factors cost as much as the fit.
_MOST_TERMS_UNASKED = 200


def judge(fit: Result, seen: Inspection, level: float) -> Verdicts:
    of_errors: dict[str, Callable[[], Verdict | Reason]] = {
        Curvature.name: lambda: patterns.curvature(fit, seen),
        UnevenSpread.name: lambda: patterns.uneven_spread(fit, seen),
        HeavyTails.name: lambda: patterns.heavy_tails(fit, seen),
        InfluentialRows.name: lambda: _influential_rows(fit, seen),
        SerialCorrelation.name: lambda: patterns.serial_correlation(fit, seen),
    }
    unfit = _why_errors_are_unfit(fit, seen)
    is_affordable = seen.whole or len(fit.coding.columns) <= _MOST_TERMS_UNASKED
    found = {name: unfit or check() for name, check in of_errors.items()} | {
        Collinearity.name: _collinearity(fit) if is_affordable else "costly",
        TooFewRows.name: _too_few_rows(fit),
        Coverage.name: unfit or _coverage(fit, seen, level),
    }
    return Verdicts(
        tuple(each for each in found.values() if isinstance(each, Verdict)),
        {name: each for name, each in found.items() if not isinstance(each, Verdict)},
        _setting(fit, seen),
    )


def _setting(fit: Result, seen: Inspection) -> Setting:
    has_errors = fit.covariance.scale(fit) is not None
    return Setting(
        target=describe(fit.design.target, quoted),
        ranges=fit.ranges_kind if _has_ranges(fit) else "none",
        errors=("robust" if fit.covariance.reads_rows else "classical") if has_errors else "none",
        penalised=fit.estimator.is_penalised,
        searchable=fit.is_least_squares and not fit.design.absorbed,
        judged=None if seen.whole else len(seen.sample["actual"]),
    )


def _has_ranges(fit: Result) -> bool:
    return fit.has_leverage and bool(fit.sigma or fit.ranging.calibration)


def _why_errors_are_unfit(fit: Result, seen: Inspection) -> Reason | None:
    if fit.estimator.estimand:
        return "quantile"
    if fit.descent is not None and not fit.descent.optimal:
        return "unfinished"
    free = fit.n if fit.estimator.is_penalised else fit.df_residual
    if min(free, int(np.sum(seen.sample["leverage"] != 1))) < _FEWEST_RESIDUALS:
        return "few_rows"
    return None if fit.rss else "perfect"


def _influential_rows(fit: Result, seen: Inspection) -> Verdict | Reason:
    """Cook's distance; or, since that shrinks with many terms, an outlier's DFFITS."""
    if not (fit.sigma and fit.has_leverage):
        return "no_leverage" if fit.sigma else "penalty"
    top = seen.influential
    t = np.nan_to_num(top["studentised"])
    shifts = np.abs(t) * np.sqrt(top["leverage"] / np.where(top["spare"] > 0, top["spare"], 1))
    outlying = t_p_values(t, fit.df_residual - 1) * fit.n < CHANCE
    strong = (top.priority > _COOKS_DISTANCE) | (outlying & (shifts > _SHIFT_IN_ERRORS))
    order = [at for at in np.argsort(-top.priority, kind="stable").tolist() if strong[at]]
    return InfluentialRows(
        raised=bool(order),
        size=float(np.nan_to_num(top.priority.max())),
        suspects=tuple(suspect(fit, top, at, float(t[at])) for at in order),
    )


def _collinearity(fit: Result) -> Verdict | Reason:
    """Among main effects: a power or an interaction overlaps its own column by design."""
    mains: dict[frozenset[str], tuple[str, list[int]]] = {}
    is_penalised, dropped = fit.estimator.is_penalised, False
    for term, columns in zip(fit.design.terms, fit.coding.term_columns(), strict=True):
        if len(term) > 1:
            continue
        kept = [index for index in columns if fit.solution.kept[index]]
        dropped |= len(kept) < len(columns)
        if fit.estimator.selects:
            kept = [index for index in kept if fit.solution.coefficients[index]]
        # A penalty may keep every level, and they add up to the intercept.
        has_all = is_penalised and len(kept) == len(columns) > 1 and categories(term)
        if kept := kept[1:] if has_all else kept:
            mains.setdefault(frozenset(term_variables(term)), (term_name(term), kept))
    if sum(len(columns) for _, columns in mains.values()) >= fit.n:
        return "wide"
    values = inflation(fit.gram, [columns for _, columns in mains.values()])
    sizes = {
        reads: np.inf if value is None else value ** (1 / len(columns))
        for (reads, (_, columns)), value in zip(mains.items(), values, strict=True)
        if value is not None or is_penalised
    }
    tangled = sorted(
        (reads for reads in sizes if sizes[reads] >= _INFLATION), key=sizes.__getitem__
    )
    remedies = [Remedy("drop", min(reads)) for reads in tangled[-1:] if len(reads) == 1]
    if tangled and not (is_penalised or fit.covariance.reads_rows or fit.design.absorbed):
        remedies.append(setting("ridge", "cv"))
    return Collinearity(
        raised=bool(tangled),
        size=max((size for size in sizes.values() if size < np.inf), default=1.0),
        remedies=tuple(remedies),
        terms=tuple(name for reads, (name, _) in mains.items() if reads in tangled),
        exact=np.inf in sizes.values() if tangled else dropped or fit.estimator.selects,
    )


def _too_few_rows(fit: Result) -> Verdict:
    size = fit.n / max(fit.parameters, 1)
    # Absorbed effects are many by design, so only what they leave must be enough for the rest.
    spare = (fit.df_residual + fit.rank) / max(fit.rank, 1)
    raised = spare < _ROWS_PER_TERM and not fit.estimator.is_penalised
    return TooFewRows(
        raised=raised, size=size, rows=fit.n, terms=fit.parameters, wanted=_ROWS_PER_TERM
    )


def _at_most(inside: int, rows: int, level: float) -> float:
    """The binomial's lower tail. SciPy has it, but takes longer to load than most fits take."""
    counts = np.arange(1, inside + 1)
    steps = np.log((rows - counts + 1) / counts * level / (1 - level))
    return float(np.exp(rows * np.log1p(-level) + np.cumsum(np.append(0.0, steps))).sum())


def _coverage(fit: Result, seen: Inspection, level: float) -> Verdict | Reason:
    """Of all the rows, or of the large group whose shortfall is least likely to be chance."""
    if not _has_ranges(fit):
        return "no_range"
    whole, *_ = groups = held_by_group(fit, seen.sample, level)
    worst, least = whole, 1.0
    if short := [each for each in groups if each.share < level - _COVERAGE_SHORTFALL]:
        chances = [
            _at_most(e.inside, e.rows, level) * (1 if e is whole else len(groups)) for e in short
        ]
        least = min(chances)
        worst = short[chances.index(least)] if least < CHANCE else whole
    raised = bool(least < CHANCE)
    remedies = (setting("ranges", "auto"),) * (raised and fit.ranging.grounds == "asked")
    return Coverage(
        raised=raised, size=worst.share, remedies=remedies, level=level, whole=whole, worst=worst
    )
