"""A solved model: all that a row needs to be given its residual and leverage."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from leastwise.core.gram import Gram, assemble
from leastwise.core.moments import Moments
from leastwise.core.solution import Solution
from leastwise.design.coding import Coding
from leastwise.design.expressions import variables
from leastwise.design.rows import Encoder
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError, Problem
from leastwise.passes.provenance import Provenance


def gram_of(coding: Coding, moments: Moments) -> Gram:
    """With a leading axis of groups."""
    design = coding.design
    gram = assemble(moments, coding.places, design.intercept, design.layout.rounding)
    return gram if coding.effects is None else coding.effects.applied_to(gram)


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    coding: Coding
    moments: Moments
    solution: Solution
    provenance: Provenance

    @property
    def design(self) -> Design:
        return self.coding.design

    @cached_property
    def gram(self) -> Gram:
        return gram_of(self.coding, self.moments).group(0)

    @property
    def encoder(self) -> Encoder:
        """Finds the fitted rows in a block."""
        return Encoder(self.design, selection=self.provenance.selection)

    @cached_property
    def n(self) -> int:
        """Rows fitted."""
        return self.moments.rows

    @cached_property
    def rank(self) -> int:
        """Terms that were not dropped."""
        return int(np.count_nonzero(self.solution.kept))

    @property
    def parameters(self) -> int:
        """Terms that were not dropped, and absorbed effects that are free."""
        return self.rank + (self.coding.effects.rank if self.coding.effects else 0)

    @property
    def df_residual(self) -> int:
        return self.n - self.parameters

    @property
    def counted_rows(self) -> int:
        """Those that robust errors count: all but absorbed singletons."""
        return self.n - (self.coding.effects.singletons if self.coding.effects else 0)

    @property
    def has_leverage(self) -> bool:
        return self.coding.effects is None or self.coding.effects.basis is not None

    def need_leverage(self, purpose: str) -> None:
        if not self.has_leverage:
            raise LeastwiseError(
                f"{purpose} needs each row's leverage, which is not worked out for so many "
                "absorbed levels in several factors. Leave it out, or absorb fewer levels."
            )

    def need_written_out(self, purpose: str) -> None:
        if self.design.absorbed:
            raise LeastwiseError(
                f"{purpose} cannot be had with absorbed effects. "
                "Write those factors before the |, as in y ~ x + C(firm)."
            )

    @property
    def row_notes(self) -> list[Problem]:
        return self.provenance.row_notes(self.n, variables(self.design.target))

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares."""
        return float(self.solution.rss)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest fitted value of each numeric predictor."""
        low, high = self.moments.low[0].tolist(), self.moments.high[0].tolist()
        return {name: (low[at], high[at]) for name, at in self.design.layout.raw.items()}

    @property
    def is_least_squares(self) -> bool:
        """Whether the usual theory holds. Only an estimator can say that it does."""
        return False

    @property
    def sigma(self) -> float | None:
        """√(RSS / df)."""
        df = self.df_residual
        return sqrt(self.rss / df) if self.is_least_squares and df > 0 else None
