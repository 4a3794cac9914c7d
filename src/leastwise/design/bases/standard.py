"""`center(x)` and `scale(x)`, as R's `scale` makes them."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from math import sqrt
from typing import Any, Literal

import msgspec
import numpy as np

from leastwise.core.dd import DD, Array
from leastwise.design.bases.basis import Basis, Learner, number_text
from leastwise.design.bases.sums import Sums, sums_of
from leastwise.errors import LeastwiseError


class Standard(Basis, frozen=True):
    """(x − centre) / spread. What is not given is learnt: the mean, or the standard deviation."""

    function: Literal["center", "scale"]
    centre: float | None = None
    spread: float | None = None
    learnt: tuple[float, float] | None = None

    @property
    def size(self) -> int:
        return 1

    @property
    def in_use(self) -> tuple[float, float] | None:
        """The centre and the spread; None until they are learnt."""
        spread = 1.0 if self.function == "center" else self.spread
        return self.learnt if self.centre is None or spread is None else (self.centre, spread)

    def spelt(self, argument: str) -> str:
        given = {"center": self.centre, "scale": self.spread}.items()
        settings = "".join(f", {k}={number_text(v)}" for k, v in given if v is not None)
        return f"{self.function}({argument}{settings})"

    def spelt_in_full(self, argument: str) -> str:
        spread = 10.0 if self.function == "scale" else None
        return Standard(self.function, 50.0, spread).spelt(argument)

    def columns(self, values: Any) -> list[Any]:
        assert self.in_use is not None
        centre, spread = self.in_use
        if isinstance(values, DD):
            return [(values - DD(np.array(centre))) / DD(np.array(spread))]
        return [(values - centre) / spread]

    def learner(self) -> Learner | None:
        return _MeanAndSpread(self) if self.in_use is None else None


@dataclass(frozen=True)
class _MeanAndSpread:
    basis: Standard

    def summary(self, values: Array) -> Sums:
        return sums_of(values, squares=self.basis.function == "scale")

    def after(self, total: Sums, name: str) -> Standard:
        basis = self.basis
        centre = total.mean if basis.centre is None else Fraction(basis.centre)
        spread = 1.0 if basis.function == "center" else basis.spread
        if spread is None:
            variance = total.variance(centre)
            if not 1e-300 < variance < 1e300:
                cause = "are too large or too small" if variance else "are all the same"
                raise LeastwiseError(f"{name} has no value: the fitted rows {cause} there.")
            spread = sqrt(variance)
        return msgspec.structs.replace(basis, learnt=(float(centre), spread))
