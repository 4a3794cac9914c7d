"""Errors for a time series: Newey and West's, with Bartlett's weights and no prewhitening.

With those weights the meat is the mean square of the scores' moving sums over `lags` + 1 rows. That
takes one product however many the lags, and cannot come out negative.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from msgspec.structs import replace

from leastwise.core.dd import Array
from leastwise.covariances.sandwich import Sandwich, pulls
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step
from leastwise.spec.request import Spec
from leastwise.spec.values import whole_number
from leastwise.wording import counted

MOST_LAGS = 10_000


class NeweyWest(Sandwich, frozen=True, tag="newey-west"):
    """`lags` is None until the number of rows settles it."""

    lags: int | None = None

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        if str(spec.se).upper() != "HAC":
            return None
        return cls(None if spec.lags is None else whole_number("The lags", spec.lags, 0, MOST_LAGS))

    @property
    def name(self) -> str:
        return "HAC"

    def measured(self, fit: Estimate) -> Question[Self]:
        if fit.sigma is None:
            return self
        lags = int(4 * (fit.n / 100) ** (2 / 9)) if self.lags is None else self.lags
        if lags >= fit.n:
            raise LeastwiseError(
                f"{counted(fit.n, 'row')} cannot have {counted(lags, 'lag')}. Give fewer with ",
                Option("lags"),
                ", or leave that out.",
            )
        series = yield from Step(fit, partial(_stretch, lags))
        ends = _Stretch.of(np.zeros((len(series.squares), lags)), lags)
        meat = (ends + series + ends).squares / (lags + 1)
        return replace(self, lags=lags, meat=meat * fit.n / fit.df_residual)

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        if self.meat is not None:
            lags = counted(self.lags or 0, "lag")
            yield Problem(
                "robust_errors",
                f"Standard errors and tests are Newey–West (HAC, {lags}), "
                "which takes the rows to be in time order and evenly spaced.",
            )


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Consecutive rows: the squares of the moving sums within them, and the scores at each end."""

    lags: int
    squares: Array
    head: Array
    tail: Array

    @classmethod
    def of(cls, scores: Array, lags: int) -> _Stretch:
        running = np.zeros((len(scores), scores.shape[1] + 1))
        np.cumsum(scores, axis=1, out=running[:, 1:])
        moving = running[:, lags + 1 :] - running[:, : -lags - 1]
        return cls(lags, moving @ moving.T, scores[:, :lags].copy(), _last(scores, lags))

    def __add__(self, later: _Stretch) -> _Stretch:
        lags = self.lags
        across = _Stretch.of(np.hstack([self.tail, later.head]), lags)
        head = np.hstack([self.head, later.head[:, : lags - self.head.shape[1]]])
        tail = _last(np.hstack([self.tail, later.tail]), lags)
        return _Stretch(lags, self.squares + across.squares + later.squares, head, tail)


def _last(scores: Array, count: int) -> Array:
    return scores[:, max(scores.shape[1] - count, 0) :].copy()


def _stretch(lags: int, scored: Scored) -> _Stretch:
    pull, nothing = pulls(scored), np.empty((len(scored.fit.solution.kept), 0))
    parts = (_Stretch.of(z * pull[run], lags) for run, z in scored.bases())
    return sum(parts, _Stretch.of(nothing, lags))
