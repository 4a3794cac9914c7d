"""Checks on a fit. Each is raised only if the fault is both large and unlikely to be chance.

Size matters because a million rows make any trifle significant; chance, because fifty rows show
large patterns that are not there.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.analysis.coverage import Held, held_by_group
from leastwise.analysis.inspection import Inspection, curve_names
from leastwise.analysis.sample import Foremost
from leastwise.analysis.terms import inflation
from leastwise.core.dd import Array
from leastwise.core.distributions import f_p_value, t_p_values
from leastwise.design.expressions import describe
from leastwise.design.terms import quoted, term_name, term_variables
from leastwise.errors import Option
from leastwise.model.result import Result
from leastwise.wording import counted, listing

_CHANCE = 0.01
_CURVE_SHARE = 0.03
_SPREAD_RATIO = 1.5
_KURTOSIS = 1.0
_COOKS_DISTANCE = 1.0
_SHIFT_IN_ERRORS = 1.5
_INFLATION = 10.0
_ROWS_PER_TERM = 5
_COVERAGE_SHORTFALL = 0.025
_FEWEST_RESIDUALS = 8


@dataclass(frozen=True)
class Check:
    """`size` is the figure that was judged. `where` names rows, so a report leaves it out."""

    name: str
    raised: bool
    size: float
    message: str
    remedy: str = ""
    where: str = ""


@dataclass(frozen=True)
class Checks:
    """Those that apply: a perfect fit, for instance, has no residuals to check."""

    checks: tuple[Check, ...]

    def __iter__(self) -> Iterator[Check]:
        return iter(self.checks)

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]

    @property
    def raised(self) -> list[Check]:
        return [check for check in self.checks if check.raised]

    def to_dict(self) -> list[dict[str, Any]]:
        return [dict(vars(check)) for check in self.checks]


def judge(fit: Result, seen: Inspection, level: float) -> Checks:
    checks = [_collinearity(fit), _too_few_rows(fit)]
    judged = int(np.count_nonzero(seen.sample["leverage"] < 1))
    has_residuals = min(fit.df_residual if fit.sigma else fit.n, judged) >= _FEWEST_RESIDUALS
    if fit.sigma and has_residuals:
        checks[:0] = [
            _curvature(fit, seen.curves),
            _uneven_spread(fit, seen.sample),
            _heavy_tails(seen.sample),
            _influential_rows(fit, seen.influential),
        ]
    if (fit.sigma or fit.ranging.calibration) and has_residuals:
        checks.append(_coverage(held_by_group(fit, seen.sample, level), level))
    return Checks(tuple(c if c.raised else replace(c, remedy="", where="") for c in checks))


def _curvature(fit: Result, curves: Array) -> Check:
    """The share of the residual that one more square or cube would explain."""
    names, df = curve_names(fit), fit.df_residual - 1
    new = curves[1] - (curves[2:] ** 2).sum(axis=0)
    shares = np.minimum(curves[0] ** 2 / np.where(new > 1e-9 * curves[1], new, np.inf) / fit.rss, 1)
    squares, cubes = shares.reshape(2, -1)
    # A square is the simpler remedy, and a predictor is easier to act on than the estimate.
    favour = np.append(np.ones(len(names)), 0.7)
    best = int(np.argmax(np.append(squares * favour, 0.5 * cubes * favour)))
    size, (power, index) = float(shares[best]), divmod(best, len(favour))
    chance = f_p_value(df * size / max(1 - size, 1e-300), 1, df) * len(shares)
    if size < _CURVE_SHARE or chance > _CHANCE:
        return Check("curvature", False, size, "The errors show no bend that the model misses.")
    along = names[index] if index < len(names) else "the estimate"
    remedy = "Try a log target, or an interaction between predictors, as in a * b."
    if index < len(names):
        remedy = f"Try poly({quoted(along)}, {power + 2}), or a log."
    message = f"The errors bend with {along}: a curve would explain {size:.0%} of what is left."
    return Check("curvature", True, size, message, remedy)


def _thirds(along: Array, sizes: Array) -> tuple[float, float]:
    """The mean size in the top third over that in the bottom third, and its z score."""
    low, high = np.quantile(along, [1 / 3, 2 / 3])
    ends = [along <= low, along >= high] if low < high else [along <= low, along > low]
    if not ends[1].any():
        ends = [along < low, along >= low]
    if min(end.sum() for end in ends) < 5:
        return 1.0, 0.0
    bottom, top = (max(float(sizes[end].mean()), 1e-12) for end in ends)
    error = np.sqrt((np.pi / 2 - 1) * sum(1 / end.sum() for end in ends))
    return top / bottom, float(abs(np.log(top / bottom)) / error)


def _uneven_spread(fit: Result, sample: Foremost) -> Check:
    known = np.isfinite(sample["studentised"])
    sizes, fitted = np.abs(sample["studentised"][known]), sample["fitted"][known]
    sizes = np.minimum(sizes, 4 * np.median(sizes))  # An outlier is another check's business.
    raw = fit.design.layout.raw
    axes = {"the estimate": fitted} | {
        n: sample["numbers"][raw[n], known] for n in curve_names(fit)
    }
    found = {name: _thirds(values, sizes) for name, values in axes.items()}
    along = max(found, key=lambda name: found[name][1] * (1.25 if name == "the estimate" else 1))
    ratio, z = found[along]
    size = max(ratio, 1 / ratio)
    if size < _SPREAD_RATIO or t_p_values(np.array(z), len(sizes)) * len(axes) > _CHANCE:
        return Check("uneven_spread", False, size, "The errors are about as large throughout.")
    side = "high as where it is low" if ratio > 1 else "low as where it is high"
    message = (
        f"The errors are {size:.1f} times as large where {along} is {side}, so the ranges are too "
        "narrow at one end and too wide at the other."
    )
    remedy = f"Use weights, or robust errors for the tests: {Option('se', 'HC3')}."
    if fit.covariance.reads_rows:
        remedy = "The robust errors allow for it; the range for one new case does not."
    if not fit.design.logged and min(fitted.min(), sample["actual"].min()) > 0:
        relative = np.abs(np.log(sample["actual"][known] / fitted))
        if abs(np.log(_thirds(axes[along], relative)[0])) < 0.6 * np.log(size):
            remedy = (
                f"In percent they are more even: fit log({describe(fit.design.target, quoted)})."
            )
    return Check("uneven_spread", True, size, message, remedy)


def _heavy_tails(sample: Foremost) -> Check:
    """Excess kurtosis, whose standard error under a bell curve is √(24/n)."""
    known = sample["leverage"] < 1
    scale = np.sqrt(sample["weights"][known] / (1 - sample["leverage"][known]))
    errors = sample["residual"][known] * scale
    errors /= np.abs(errors).max() or 1
    size = float(np.mean(errors**4) / max(np.mean(errors**2) ** 2, 1e-300) - 3)
    if size < max(_KURTOSIS, 4.5 * np.sqrt(24 / len(errors))):
        return Check("heavy_tails", False, size, "Large errors are as rare as the ranges assume.")
    message = "Some errors are far larger than a bell curve allows, which the ranges assume."
    remedy = "List those rows with `leastwise unusual` (in Python, lw.unusual)."
    return Check("heavy_tails", True, size, message, remedy)


def _influential_rows(fit: Result, top: Foremost) -> Check:
    """Cook's distance; or, since that shrinks with many terms, an outlier's DFFITS."""
    t, leverage = np.nan_to_num(top["studentised"]), top["leverage"]
    shifts = np.abs(t) * np.sqrt(leverage / np.maximum(1 - leverage, 1e-300))
    outlying = t_p_values(t, fit.df_residual - 1) * fit.n < _CHANCE
    strong = (top.priority > _COOKS_DISTANCE) | (outlying & (shifts > _SHIFT_IN_ERRORS))
    size, count = float(top.priority.max()), int(strong.sum())
    if not count:
        return Check("influential_rows", False, size, "No single row moves the fit much.")
    who = "One row moves" if count == 1 else f"{count} rows each move"
    message = f"{who} an estimate by up to {shifts[strong].max():.1f} standard errors."
    remedy = f"Check for a mistake there; {Option('exclude')} leaves a row out."
    where = f"See {listing(top['where'][strong].tolist())}."
    return Check("influential_rows", True, size, message, remedy, where)


def _collinearity(fit: Result) -> Check:
    """Among main effects: a power or an interaction overlaps its own column by design."""
    mains: dict[frozenset[str], tuple[str, list[int]]] = {}
    for term, columns in zip(fit.design.terms, fit.coding.term_columns(), strict=True):
        kept = [index for index in columns if fit.solution.kept[index]]
        if len(term) == 1 and kept:
            mains.setdefault(frozenset(term_variables(term)), (term_name(term), kept))
    values = inflation(fit.gram, [columns for _, columns in mains.values()])
    sizes = {
        name: value ** (1 / len(columns))
        for (name, columns), value in zip(mains.values(), values, strict=True)
        if value is not None
    }
    size = max(sizes.values(), default=1.0)
    if size < _INFLATION:
        return Check("collinearity", False, size, "Each predictor adds something of its own.")
    tangled = [name for name, value in sizes.items() if value >= _INFLATION]
    verb = "is" if len(tangled) == 1 else "are"
    message = (
        f"{listing(tangled)} {verb} nearly predictable from the other predictors (VIF up to "
        f"{size:,.0f}), so the separate coefficients are uncertain. The estimates are not harmed."
    )
    remedy = f"Drop one, or use {Option('ridge', 'cv')}."
    return Check("collinearity", True, size, message, remedy)


def _too_few_rows(fit: Result) -> Check:
    size = fit.n / max(fit.rank, 1)
    verb = "is" if fit.n == 1 else "are"
    message = f"There {verb} {counted(fit.n, 'row')} for {counted(fit.rank, 'term')}"
    if size >= _ROWS_PER_TERM or fit.estimator.is_penalised:
        return Check("too_few_rows", False, size, f"{message}.")
    remedy = f"Aim for {_ROWS_PER_TERM} or more rows a term: use fewer predictors, or more rows."
    return Check("too_few_rows", True, size, f"{message}, so R² flatters the model.", remedy)


def _coverage(groups: list[Held], level: float) -> Check:
    """Of all the rows, or of the large group whose shortfall is least likely to be chance."""
    from scipy.special import bdtr

    whole = groups[0]
    short = [each for each in groups if each.share < level - _COVERAGE_SHORTFALL]
    chances = [
        bdtr(each.inside, each.rows, level) * (len(groups) if each.group else 1) for each in short
    ]
    raised = bool(min(chances, default=1) < _CHANCE)
    worst = short[int(np.argmin(chances))] if raised else whole
    message = (
        f"With each row left out in turn, the {100 * level:g}% range held {whole.share:.0%} of them"
    )
    if not worst.group:
        return Check(
            "coverage", raised, whole.share, f"{message}.", "Read the ranges as too narrow."
        )
    message += f", but only {worst.share:.0%} of the {worst.rows:,} rows {worst.group}."
    return Check("coverage", True, worst.share, message, "Read their ranges as too narrow.")
