"""The few rows that the checks point at, kept from however many."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import log10

import numpy as np

from leastwise.analysis.sample import Foremost, highest
from leastwise.core.dd import Array
from leastwise.design.terms import categories, term_name
from leastwise.model.result import Result
from leastwise.passes.far_rows import far_rows
from leastwise.passes.scored import Scored

KEPT = 5
#: Names a block's row by its position, where the block's own lines mean nothing.
Places = Callable[[int], str] | None


@dataclass(frozen=True)
class Suspect:
    """`where` is as `exclude` takes it. `t` is its error in standard deviations, and `shift` how
    far it moves an estimate in standard errors; None where the other rows cannot tell.

    `factor` is the power of ten that it seems out by. `far` names a predictor in which it is far
    from all others. With it, the coefficient of `term` is `ratio` times what it is without.
    """

    where: str
    t: float | None
    shift: float | None = None
    factor: float | None = None
    far: str | None = None
    term: str | None = None
    ratio: float | None = None


def foremost(scored: Scored, priority: Array, places: Places) -> Foremost:
    """A block's rows of highest priority."""
    chosen, rows = highest(priority, KEPT), scored.rows
    where = [
        rows.block.where(rows.positions[at, None]) if places is None else places(rows.positions[at])
        for at in chosen.tolist()
    ]
    names = ("studentised", "leverage", "spare", "left_out_residual", "actual", "weights")
    arrays = {name: getattr(scored, name)[chosen] for name in names}
    few, size = scored.take(chosen), len(scored.fit.solution.kept)
    arrays["z"] = np.hstack([np.empty((size, 0)), *(z for _, z in few.bases())])
    arrays["numbers"] = few.rows.columns.tile()[0]
    return Foremost(KEPT, priority[chosen], arrays | {"where": np.array(where, str)})


def influence(scored: Scored) -> Array:
    """Cook's distance; infinite for a row too far out for even that, unless its level is lone."""
    distance: Array = np.nan_to_num(scored.cooks_distance)
    coding = scored.fit.coding
    for row in far_rows(scored.rows, scored.spare == 0) if coding.effects is None else ():
        levels = (
            coding.levels[name][coding.level_indices(name, keys.labels)[keys.codes[row]]]
            for name, keys in scored.rows.factors.items()
        )
        if all(level.rows > 1 for level in levels):
            distance[row] = np.inf
    return distance


def suspect(fit: Result, top: Foremost, at: int, t: float) -> Suspect:
    where, far = str(top["where"][at]), _far_column(fit, top["numbers"][:, at])
    if not np.isfinite(error := float(top["left_out_residual"][at])) or not t:
        return Suspect(where, None, far=far)
    actual, spread = float(top["actual"][at]), abs(error / t)
    factor = None if far else power_of_ten(actual, actual - error, spread, fit.design.logged)
    if not (fit.sigma and fit.has_leverage):
        return Suspect(where, t, None, factor, far)
    shift = abs(t) * float(np.sqrt(top["leverage"][at] / top["spare"][at]))
    sigma = spread * float(np.sqrt(top["weights"][at] * top["spare"][at]))
    pull = fit.solution.factor @ top["z"][:, at] * np.sqrt(top["weights"][at])
    moved = _most_moved(fit, pull, error * np.sqrt(top["weights"][at]), top["spare"][at], sigma)
    return Suspect(where, t, shift, factor, far, *moved)


def power_of_ten(actual: float, expected: float, spread: float, logged: bool) -> float | None:
    """The one, other than 1, that a value is out by. The arguments are on the model's scale."""
    if not logged and actual * expected <= 0:
        return None
    # Any value that is divided enough comes near an expectation that cannot be told from zero.
    if not logged and abs(expected) < min(spread, abs(actual)) / 2:
        return None
    tens = (actual - expected) / np.log(10) if logged else log10(actual / expected)
    if not 0 < abs(power := round(tens)) < 300 or abs(tens - power) >= 0.25:
        return None
    mended = actual - power * np.log(10) if logged else actual / 10.0**power
    return 10.0**power if abs(mended - expected) < 3 * spread else None


def _far_column(fit: Result, numbers: Array) -> str | None:
    """A predictor in which this row has more than nine tenths of the spread, and not all of it."""
    table = fit.moments.tables[0, 0][0]
    for name, at in fit.design.layout.raw.items():
        mean = table[0, at] / table[0, 0]
        variance = float((table[at, at] / table[0, 0] - mean * mean).hi)
        low, high = fit.ranges[name]
        is_flag = (low, high) == (0, 1)
        if not is_flag and (numbers[at] - float(mean.hi)) ** 2 > 0.9 * (fit.n - 1) * variance > 0:
            return name
    return None


def _most_moved(
    fit: Result, pull: Array, error: float, spare: float, sigma: float
) -> tuple[str | None, float | None]:
    """Of the slopes that are clear without the row, the one that it changes most in proportion."""
    slopes, factor = fit.solution.coefficients, fit.solution.factor
    without = slopes - pull * error
    errors = sigma * np.sqrt(np.einsum("ij,ij->i", factor, factor) + pull**2 / spare)
    ratios = {
        term_name(term): float(slopes[at] / without[at])
        for term, columns in zip(fit.design.terms, fit.coding.term_columns(), strict=True)
        if len(columns) == 1 and not categories(term)
        if abs(without[at := columns[0]]) > 2 * errors[at]
    }
    name = max(ratios, key=lambda name: abs(ratios[name] - 1), default=None)
    return (name, ratios[name]) if name and abs(ratios[name] - 1) >= 0.1 else (None, None)
