"""The checks that look for a pattern in the errors: a bend, a fan, long tails, or a drift."""

from __future__ import annotations

import numpy as np

from leastwise.analysis.inspection import Inspection, curve_names, standardised
from leastwise.analysis.remedies import Remedy, curve_in, log_of_target, setting
from leastwise.analysis.sample import Foremost
from leastwise.analysis.suspects import suspect
from leastwise.analysis.verdicts import (
    Curvature,
    HeavyTails,
    Reason,
    SerialCorrelation,
    UnevenSpread,
    Verdict,
)
from leastwise.core.dd import Array
from leastwise.core.distributions import f_p_value, t_p_values
from leastwise.model.result import Result

CHANCE = 0.01
_CURVE_SHARE = 0.03
_SPREAD_RATIO = 1.5
_KURTOSIS = 1.0
_GROSS_ERROR = 7.0
_CORRELATION, _CORRELATION_Z = 0.3, 2.6
# Beyond this the errors are like a random walk, which no standard error allows for.
_WANDERING = 0.85


def curvature(fit: Result, seen: Inspection) -> Verdict:
    """The share of the residual that one more square or cube would explain."""
    names = curve_names(fit)
    if seen.curves.size:
        curves, df = seen.curves, fit.df_residual - 1
        new = curves[1] - (curves[2:] ** 2).sum(axis=0)
        shares = curves[0] ** 2 / np.where(new > 1e-9 * curves[1], new, np.inf) / fit.rss
    else:
        shares, df = _sampled_shares(fit, seen.sample), len(seen.sample["actual"]) - 4
    squares, cubes = np.minimum(shares, 1).reshape(2, -1)
    # A square is the simpler remedy, and a predictor is easier to act on than the estimate.
    favour = np.append(np.ones(len(names)), 0.7)
    best = int(np.argmax(np.append(squares * favour, 0.5 * cubes * favour)))
    size, (power, index) = min(float(shares[best]), 1.0), divmod(best, len(favour))
    f = df * size / max(1 - size, 1e-300)
    if size < _CURVE_SHARE or f_p_value(f, 1, df) * len(shares) > CHANCE:
        return Curvature(raised=False, size=size)
    along = names[index] if index < len(names) else None
    curve = () if along is None else curve_in(fit.design, along, power + 2)
    return Curvature(raised=True, size=size, along=along, remedies=curve + log_of_target(fit))


def _sampled_shares(fit: Result, sample: Foremost) -> Array:
    """For a sample, or under a penalty, where residuals need not be clear of the model's columns.

    A power is cleared only of its own column and the estimate, so its share is if anything low.
    """
    roots = np.sqrt(sample["weights"])
    errors, estimate = sample["residual"] * roots, _unit(sample["fitted"])
    errors /= np.abs(errors).max() or 1
    shares = []
    for values in map(_unit, _axes(fit, sample).values()):
        lines = (np.array([np.ones_like(values), values, estimate]) * roots).T
        powers = (np.array([values**2, values**3]) * roots).T
        new = powers - lines @ np.linalg.lstsq(lines, powers)[0]
        squares = (new**2).sum(axis=0)
        is_new = squares > 1e-9 * (powers**2).sum(axis=0)
        shares.append((errors @ new) ** 2 / np.where(is_new, squares, np.inf))
    return np.asarray(np.array(shares).T.ravel() / (errors @ errors or 1))


def _unit(values: Array) -> Array:
    scaled: Array = (values - values.mean()) / (np.ptp(values) or 1)
    return scaled


def _axes(fit: Result, sample: Foremost) -> dict[str | None, Array]:
    """The predictors, and last the estimate."""
    raw = fit.design.layout.raw
    return {**{n: sample["numbers"][raw[n]] for n in curve_names(fit)}, None: sample["fitted"]}


def _errors(fit: Result, sample: Foremost) -> Array:
    return standardised(fit, sample["residual"], sample["weights"], 1 - sample["leverage"])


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


def uneven_spread(fit: Result, seen: Inspection) -> Verdict:
    sample = seen.sample
    known = np.isfinite(errors := _errors(fit, sample))
    sizes = np.abs(errors[known]) / np.sqrt(fit.rss / fit.n)
    sizes = np.minimum(sizes, 4 * np.median(sizes))  # An outlier is another check's business.
    axes = {name: values[known] for name, values in _axes(fit, sample).items()}
    found = {name: _thirds(values, sizes) for name, values in axes.items()}
    along = max(found, key=lambda name: found[name][1] * (1.25 if name is None else 1))
    ratio, z = found[along]
    size = max(ratio, 1 / ratio)
    if size < _SPREAD_RATIO or t_p_values(np.array(z), len(sizes)) * len(axes) > CHANCE:
        return UnevenSpread(raised=False, size=size)
    remedies: tuple[Remedy, ...] = ()
    if (log := log_of_target(fit)) and axes[None].min() > 0:
        relative = np.abs(np.log(sample["actual"][known] / axes[None]))
        if abs(np.log(_thirds(axes[along], relative)[0])) < 0.6 * np.log(size):
            remedies = log
    if fit.sigma and not fit.covariance.reads_rows:
        remedies += (setting("se", "HC3" if fit.has_leverage else "HC1"),)
    return UnevenSpread(raised=True, size=size, remedies=remedies, along=along, rising=ratio > 1)


def heavy_tails(fit: Result, seen: Inspection) -> Verdict:
    """Excess kurtosis in the sample, or a gross error in any row, which a sample would miss."""
    errors = _errors(fit, seen.sample)
    errors = np.sort(np.abs(errors[np.isfinite(errors)]))
    worst, unit = seen.worst, errors[-1] or 1.0
    t = np.nan_to_num(worst["studentised"])
    if not (fit.sigma and fit.has_leverage):
        spread = unit * np.sqrt(np.mean((errors[:-1] / unit) ** 2)) or np.inf
        t = worst.priority / spread * np.where(worst["left_out_residual"] < 0, -1, 1)
    gross = [at for at in np.argsort(-worst.priority).tolist() if abs(t[at]) >= _GROSS_ERROR]
    df = max(len(errors) - 2 if fit.stated_df is None else fit.df_residual - 1, 1)
    gross = [at for at in gross if t_p_values(t[at], df) * fit.n < CHANCE]
    size, is_heavy = _kurtosis(errors)
    ordinary = errors[errors < min(worst.priority[gross], default=np.inf) * (1 - 1e-9)]
    return HeavyTails(
        raised=is_heavy or bool(gross),
        size=size,
        suspects=tuple(suspect(fit, worst, at, float(t[at])) for at in gross),
        widespread=len(gross) == len(t) or _kurtosis(ordinary)[1],
    )


def _kurtosis(sizes: Array) -> tuple[float, bool]:
    """The excess, and whether it is large. Its standard error under a bell curve is √(24/n)."""
    if not sizes.any():
        return 0.0, False
    squares = (sizes / sizes.max()) ** 2
    excess = float(np.mean(squares**2) / np.mean(squares) ** 2 - 3)
    return excess, bool(excess >= max(_KURTOSIS, 4.5 * np.sqrt(24 / len(sizes))))


def serial_correlation(fit: Result, seen: Inspection) -> Verdict | Reason:
    """Of each error with the one before. No file says that it is in time order, so any may be."""
    neighbours, design = seen.neighbours, fit.design
    size = neighbours.correlation
    if size < _CORRELATION or neighbours.z < _CORRELATION_Z:
        # Sampled rows are far apart, so they can show a drift but cannot rule one out.
        return SerialCorrelation(raised=False, size=size) if seen.whole else "sampled"
    if neighbours.sorted_by_target:
        return "sorted"
    wanders = size >= _WANDERING and not design.clusters
    if (design.clusters or fit.se == "HAC") and fit.sigma:
        return SerialCorrelation(raised=wanders, size=size, allowed_for=True, wanders=wanders)
    remedy = setting("cluster", design.absorbed[0]) if design.absorbed else setting("se", "HAC")
    remedies = (remedy,) * bool(fit.sigma)
    return SerialCorrelation(raised=True, size=size, remedies=remedies, wanders=wanders)
