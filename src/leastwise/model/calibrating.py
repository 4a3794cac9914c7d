"""A fit's ranges, from the sample that came with its moments, or from the fits that it joins."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import sqrt

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.distributions import t_quantile
from leastwise.core.moments import Keys, Moments
from leastwise.core.threads import one_blas_thread
from leastwise.design.coding import Coding
from leastwise.design.keys import keys_of, members
from leastwise.design.pay_names import is_money
from leastwise.design.rows import Encoder, Rows
from leastwise.errors import LeastwiseError, Option
from leastwise.model.result import Result
from leastwise.passes.estimate import gram_of
from leastwise.passes.sample import SAMPLE_ROWS, Sample
from leastwise.passes.scored import Scored, Scorer
from leastwise.ranges.calibration import FEWEST_ROWS, Calibration, calibrate, flat
from leastwise.ranges.pooling import Share, pool
from leastwise.ranges.ranging import TEXTBOOK, Deferred, Ranging
from leastwise.ranges.ratios import PROBABILITIES
from leastwise.ranges.sizes import Cases
from leastwise.tables import Block, Column

#: With this many rows to a term, one row's leverage is not worth working out.
_AMPLE_ROWS = 200
#: An absorbed factor with more levels has too few sampled rows in each to give it a size.
_MOST_ABSORBED = 500


def calibrates(ranges: object) -> bool:
    """Whether the option asks for more than the textbook range."""
    if ranges not in ("auto", "textbook"):
        raise LeastwiseError(
            "Give ",
            Option("ranges", "auto"),
            " or ",
            Option("ranges", "textbook"),
            f", not {ranges!r}.",
        )
    return ranges == "auto"


def ranging_of(fit: Result, sample: Block) -> Ranging:
    """`sample` is of the fit's own rows."""
    floored = _is_floored(fit, fit.moments)
    if not (fit.estimator.estimates_the_mean and fit.has_leverage) or (
        fit.sigma is not None and fit.n < FEWEST_ROWS
    ):
        return Ranging("untested", None, floored)
    calibration, tested = _calibrated(fit, sample, fit.sigma)
    return Ranging("tested" if tested else "untested", calibration, floored)


def _is_floored(fit: Result, moments: Moments) -> bool:
    response = fit.design.response
    is_amount = response.unit not in ("", "%") and not response.unit.islower()
    as_it_is = not fit.design.logged and getattr(fit.design, "offset", None) is None
    return as_it_is and (is_amount or is_money(response.name)) and bool(moments.low[0, -1] >= 0)


def _calibrated(fit: Result, sample: Block, sigma: float | None) -> tuple[Calibration | None, bool]:
    """The calibration, and whether there were rows enough to test the textbook range.

    With no `sigma` there is no such range to keep.
    """
    with one_blas_thread():
        encoder = Encoder(fit.design)
        complete = None if fit.design.imputation else encoder.unchecked(sample)
        scored = Scorer(fit)(complete or encoder(sample))
        kept = np.maximum(1 - _leverage(fit, scored), 0)
        if not kept.all():
            scored, kept = scored.take(np.flatnonzero(kept)), kept[kept > 0]
        residuals = scored.residual * np.sqrt(scored.weights / kept)
        if len(residuals) < FEWEST_ROWS:
            return (_like_the_textbook(fit, residuals, kept) if sigma is None else None), False
        return calibrate(cases_of(scored), residuals, sigma), True


def cases_of(scored: Scored) -> Cases:
    numbers = scored.rows.columns.tile()[0][1:-1]
    return Cases(numbers, level_keys(scored.fit.coding, scored.rows), scored.fitted)


def _leverage(fit: Result, scored: Scored) -> Array:
    if fit.n < _AMPLE_ROWS * fit.parameters:
        return scored.leverage
    return np.full(len(scored.residual), _mean_leverage(fit))


def _mean_leverage(fit: Result) -> float:
    """Under a penalty this overstates it, so it is capped."""
    share = 1 - fit.df_residual / fit.n
    return share if fit.is_least_squares else min(share, 0.5)


def _like_the_textbook(fit: Result, residuals: Array, kept: Array) -> Calibration | None:
    """Student's t, on the degrees of freedom that the leverages leave."""
    if not residuals.any():
        return None
    ratios = np.sign(PROBABILITIES - 0.5) * [
        t_quantile(abs(2 * each - 1), max(kept.sum(), 1)) for each in PROBABILITIES
    ]
    return flat(sqrt(np.mean(residuals**2)), ratios, _width(fit), len(residuals))


def _width(fit: Result) -> int:
    return len(fit.design.layout.monomials) - 2


def level_keys(coding: Coding, rows: Rows) -> dict[str, Keys]:
    """The rows' levels, under the keys that the fit knows them by."""
    known = {}
    for name, keys in rows.factors.items():
        levels, indices = coding.levels[name], coding.level_indices(name, keys.labels)
        known[name] = Keys(keys.codes, [levels[index].key for index in indices.tolist()])
    absorbed = coding.effects.factors if coding.effects else ()
    few = [each.column.name for each in absorbed if len(each.rows) <= _MOST_ABSORBED]
    return known | {name: rows.labels[name] for name in few if name in rows.labels}


class GroupRanges:
    """Gives each group's fit the ranges from its own rows of a shared sample."""

    def __init__(self, sample: Sample, by: Column) -> None:
        self._sample, self._by = sample, by
        self._known: dict[str, Ranging] = {}

    def of(self, key: str, maker: Callable[..., Result], *given: object) -> Result:
        fit = maker(*given)
        return replace(fit, ranger=Deferred(partial(self._ranging, key, fit)))

    @cached_property
    def _members(self) -> dict[str, Array]:
        return dict(members(keys_of(self._sample.rows.block, self._by, slice(None))))

    def _ranging(self, key: str, fit: Result) -> Ranging:
        if key not in self._known:
            rows = self._sample.rows.take(self._members.get(key, np.empty(0, np.intp)))
            own = replace(self._sample, rows=rows).at_most(SAMPLE_ROWS)
            self._known[key] = ranging_of(fit, own.rows.block)
        return self._known[key]


def ranging_after_update(whole: Result, earlier: Result, more: Moments, sample: Block) -> Ranging:
    """`sample` is of the added rows, whose moments are `more`."""
    shares, tested = [_share(whole, earlier, earlier.moments)], False
    if more.rows:
        variance, calibration = _variance(whole, more), None
        if more.rows >= FEWEST_ROWS:
            calibration, tested = _calibrated(whole, sample, whole.sigma and sqrt(variance))
        shares.append(Share(calibration, more.rows, variance, variance, _level_rows(more)))
    tested |= earlier.ranging.grounds == "tested"
    floored = earlier.ranging.floored and _is_floored(whole, more)
    return Ranging("tested" if tested else "untested", pool(shares, _width(whole)), floored)


def ranging_after_merge(whole: Result, parts: Sequence[tuple[Result, Moments]]) -> Ranging:
    """Each part comes with its moments under the whole's keys."""
    rangings = [fit.ranging for fit, _ in parts]
    if all(ranging.grounds == "asked" for ranging in rangings):
        return TEXTBOOK
    return Ranging(
        "tested" if any(ranging.grounds == "tested" for ranging in rangings) else "untested",
        pool([_share(whole, *part) for part in parts], _width(whole)),
        all(ranging.floored for ranging in rangings),
    )


def _share(whole: Result, part: Result, moments: Moments) -> Share:
    calibration = part.ranging.calibration
    if calibration is not None:
        renamed = {
            name: dict(zip(keys, moments.levels[name], strict=True))
            for name, keys in part.moments.levels.items()
        }
        calibration = calibration.with_levels_renamed(renamed)
    own = _variance_of(part, part.rss, part.n)
    return Share(calibration, part.n, own, _variance(whole, moments), _level_rows(moments))


def _variance(whole: Result, moments: Moments) -> float:
    """Of some of the rows' residuals under the whole fit."""
    keys = {name: [level.key for level in each] for name, each in whole.coding.levels.items()}
    present = {name: list(rows) for name, rows in _level_rows(moments).items()}
    aligned = moments.at_levels(present)._widened([""], keys)
    rss, _ = gram_of(whole.coding, aligned).group(0).misfit(whole.solution.coefficients)
    return _variance_of(whole, rss, moments.rows)


def _variance_of(fit: Result, rss: float, rows: int) -> float:
    return rss / rows / max(1 - _mean_leverage(fit), 1 / fit.n)


def _level_rows(moments: Moments) -> Mapping[str, Mapping[str, int]]:
    return {
        name: {
            key: n for key, n in zip(keys, moments.level_counts(name).tolist(), strict=True) if n
        }
        for name, keys in moments.levels.items()
    }
