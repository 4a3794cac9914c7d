"""Errors that allow each row its own spread, as R's `sandwich::vcovHC` defines them."""

from collections.abc import Iterator
from typing import Literal, Self, get_args

import numpy as np
from msgspec.structs import replace

from leastwise.core.dd import Array
from leastwise.covariances.sandwich import Sandwich, pulls
from leastwise.errors import Problem
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step
from leastwise.spec.request import Spec

Kind = Literal["HC0", "HC1", "HC2", "HC3"]

_LEVERAGE_POWER = {"HC2": 0.5, "HC3": 1.0}


class Heteroscedastic(Sandwich, frozen=True, tag="heteroscedastic"):
    kind: Kind

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        asked = str(spec.se).upper()
        return next((cls(kind) for kind in get_args(Kind) if kind == asked), None)

    @property
    def name(self) -> str:
        return self.kind

    def measured(self, fit: Estimate) -> Question[Self]:
        if fit.sigma is None:
            return self
        if self.kind in _LEVERAGE_POWER:
            fit.need_leverage(self.kind)
        meat, blind = yield from Step(fit, self._meat_and_blind)
        meat *= fit.counted_rows / fit.df_residual if self.kind == "HC1" else 1
        return replace(self, meat=meat, blind=blind if blind.any() else None)

    def _meat_and_blind(self, scored: Scored) -> Array:
        pull = pulls(scored)
        both = np.zeros((2, *scored.fit.solution.factor.shape))
        if self.kind not in _LEVERAGE_POWER:
            both[0] = scored.outer(pull)
            return both
        power, alone = _LEVERAGE_POWER[self.kind], np.zeros(len(pull), bool)

        def inflated(run: slice, leverage: Array) -> Array:
            alone[run] = leverage == 1
            return np.asarray(pull[run] / np.where(alone[run], np.inf, 1 - leverage) ** power)

        both[0] = scored.outer_by_leverage(inflated)
        if alone.any():
            lone = scored.take(np.flatnonzero(alone))
            both[1] = lone.outer(np.sqrt(lone.weights))
        return both

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        if self.meat is not None:
            yield Problem("robust_errors", f"Standard errors and tests are robust ({self.kind}).")
