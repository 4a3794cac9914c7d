"""One calibration from those of several sets of rows, none of which is at hand."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp, log, sqrt

import numpy as np
from msgspec.structs import replace

from leastwise.core.dd import Array
from leastwise.ranges.calibration import FEWEST_ROWS, Calibration, flat
from leastwise.ranges.doubts import chi_square_score
from leastwise.ranges.ratios import SCORES, mixture
from leastwise.ranges.sizes import FEWEST_OF_A_LEVEL, KNOTS, Sizes, floats

_UNLIKE = 3.5


@dataclass(frozen=True)
class Share:
    """One set of rows. With no calibration, the textbook range did for them.

    `own_variance` is their residuals' when that was settled, and `variance` under the new fit.
    """

    calibration: Calibration | None
    rows: int
    own_variance: float
    variance: float
    level_rows: Mapping[str, Mapping[str, int]]


def pool(shares: Sequence[Share], width: int) -> Calibration | None:
    """None where the textbook range still does. `width` is the number of numeric columns."""
    large = [s for s in shares if s.rows >= FEWEST_ROWS and s.variance > 0]
    large = large or [share for share in shares if share.calibration]
    if not large or not (any(s.calibration for s in shares) or _spreads_differ(shares)):
        return None
    parts = [_rescaled(share, width) for share in large]
    counts = np.array([share.rows for share in large])
    weights = counts / counts.sum()
    sizes, leftovers = _pooled_sizes([part.sizes for part in parts], large, weights)
    grids = [np.array(part.ratios) * exp(by) for part, by in zip(parts, leftovers, strict=True)]
    spread = sqrt(weights @ [part.spread**2 for part in parts])
    ratios = tuple(mixture(grids, weights.tolist()).tolist())
    pooled = Calibration(sizes, ratios, spread, sum(part.sampled for part in parts))
    small = [share for share in shares if not any(share is other for other in large)]
    return _stretched(pooled, _stretch_for(small, spread, int(counts.sum())))


def _spreads_differ(shares: Sequence[Share]) -> bool:
    """Bartlett's test."""
    rows = np.array([share.rows for share in shares])
    variances = np.array([share.variance for share in shares])
    common = rows @ variances / rows.sum()
    statistic = -float(rows @ np.log(np.maximum(variances / common, 1e-3)))
    return chi_square_score(max(statistic, 0.0), len(shares) - 1) > _UNLIKE


def _stretch_for(small: Sequence[Share], spread: float, rows: int) -> float:
    """A few rows say only how far the spread has moved, and a typing error in them little."""
    moved = [s.rows * min(s.variance / spread**2, 1 + 8 / sqrt(s.rows)) for s in small if s.rows]
    return sqrt((rows + sum(moved)) / (rows + sum(share.rows for share in small)))


def _rescaled(share: Share, width: int) -> Calibration:
    if (own := share.calibration) is None:
        return flat(sqrt(share.variance), SCORES, width, share.rows)
    added = (share.variance - share.own_variance) / own.spread**2
    return _stretched(own, sqrt(max(1 + added, 0.8)))


def _stretched(calibration: Calibration, factor: float) -> Calibration:
    sizes, by = calibration.sizes, log(factor)
    low, high = sizes.limits
    moved = replace(sizes, curve=tuple(v + by for v in sizes.curve), limits=(low + by, high + by))
    return replace(calibration, sizes=moved, spread=calibration.spread * factor)


def _pooled_sizes(
    parts: Sequence[Sizes], shares: Sequence[Share], weights: Array
) -> tuple[Sizes, list[float]]:
    """Each piece is averaged over the parts that know it, and keeps each part's typical size
    as far as it can. What it cannot keep is returned, in logs, for the ratios to carry."""
    slopes = weights @ np.array([part.slopes for part in parts])
    sloped = weights * [any(part.slopes) for part in parts]
    centres = sloped @ np.array([part.centres for part in parts]) / (sloped.sum() or 1.0)
    effects = _pooled_effects(parts, shares, weights)
    curves = [
        np.array(part.curve)
        + _mean_effect(part.effects, share)
        - _mean_effect(effects, share)
        - any(part.slopes) * (slopes @ (np.array(part.centres) - centres))
        for part, share in zip(parts, shares, strict=True)
    ]
    knots, curve = _pooled_curve([part.knots for part in parts], curves, weights)
    leftovers = [
        float(np.mean(own - np.interp(part.knots if len(own) > 1 else knots, knots, curve)))
        for part, own in zip(parts, curves, strict=True)
    ]
    limits = min(part.limits[0] for part in parts), max(part.limits[1] for part in parts)
    sizes = Sizes(floats(knots), floats(curve), floats(centres), floats(slopes), effects, limits)
    return sizes, leftovers


def _mean_effect(effects: Mapping[str, Mapping[str, float]], share: Share) -> float:
    return sum(
        effect * share.level_rows[name].get(key, 0) / share.rows
        for name, by_key in effects.items()
        for key, effect in by_key.items()
    )


def _pooled_effects(
    parts: Sequence[Sizes], shares: Sequence[Share], weights: Array
) -> dict[str, dict[str, float]]:
    """A level that is mostly in one part takes on that part's difference from the rest."""
    pairs = list(zip(parts, shares, strict=True))
    apart = np.array([np.mean(part.curve) + _mean_effect(part.effects, s) for part, s in pairs])
    apart -= weights @ apart
    pooled: dict[str, dict[str, float]] = {}
    for name in shares[0].level_rows:
        owns = [{name: part.effects.get(name, {})} for part in parts]
        apart -= [_mean_effect(own, share) for own, share in zip(owns, shares, strict=True)]
        totals, rows = defaultdict[str, float](float), Counter[str]()
        for own, share, offset in zip(owns, shares, apart.tolist(), strict=True):
            rows.update(share.level_rows[name])
            for key, count in share.level_rows[name].items():
                totals[key] += count * (own[name].get(key, 0.0) + offset)
        pooled[name] = {key: totals[key] / n for key, n in rows.items() if n >= FEWEST_OF_A_LEVEL}
        apart += [
            _mean_effect(own, share) - _mean_effect({name: pooled[name]}, share)
            for own, share in zip(owns, shares, strict=True)
        ]
    return pooled


def _pooled_curve(
    knots: Sequence[Sequence[float]], curves: Sequence[Array], weights: Array
) -> tuple[Array, Array]:
    """A part has almost no say at estimates beyond its own. A flat one has a say everywhere."""
    ends = [end for own in knots if len(own) > 1 for end in (own[0], own[-1])]
    grid = np.linspace(min(ends), max(ends), KNOTS) if ends else np.zeros(1)
    values = np.array([np.interp(grid, *own) for own in zip(knots, curves, strict=True)])
    knows = [(len(own) == 1) | ((own[0] <= grid) & (grid <= own[-1])) for own in knots]
    says = weights[:, None] * np.where(knows, 1.0, 0.01)
    return grid, (says * values).sum(axis=0) / says.sum(axis=0)
