"""`bs(x)` and `ns(x)`: the same columns as R's splines package makes, also past the boundary."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from leastwise.core.dd import DD, Array
from leastwise.design.bases.basis import Basis, Learner, number_text
from leastwise.design.bases.quantiles import Histogram, QuantileSearch
from leastwise.design.limits import MOST_DEGREE, MOST_SPLINE_COLUMNS
from leastwise.errors import LeastwiseError


class Spline(Basis, frozen=True):
    """Knots that are not given go at quantiles, and the boundary at the least and greatest value.

    Past the boundary `bs` carries on its last polynomial, and `ns` is straight.
    """

    function: Literal["bs", "ns"]
    df: Annotated[int, msgspec.Meta(ge=1, le=MOST_SPLINE_COLUMNS)]
    degree: Annotated[int, msgspec.Meta(ge=1, le=MOST_DEGREE)] = 3
    knots: tuple[float, ...] | None = None
    boundary: tuple[float, float] | None = None
    #: The lower boundary, the knots and the upper boundary.
    learnt: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if (places := self.in_use) is not None and (
            len(places) != self.knot_count + 2 or not self._can_have(places)
        ):
            raise ValueError("a spline's knots must lie in order inside its boundary")

    @property
    def size(self) -> int:
        return self.df

    @property
    def knot_count(self) -> int:
        return self.df - (self.degree if self.function == "bs" else 1)

    @property
    def in_use(self) -> tuple[float, ...] | None:
        """Like `learnt`, whether learnt or given."""
        if self.boundary is None or (self.knots is None and self.knot_count):
            return self.learnt
        return (self.boundary[0], *(self.knots or ()), self.boundary[1])

    def _can_have(self, places: tuple[float, ...]) -> bool:
        """A knot may be repeated as long as the curve stays in one piece."""
        steps, inner = np.diff(places), np.array(places[1:-1])
        repeats_few = (inner[self.degree :] > inner[: -self.degree]).all()
        return bool((steps >= 0).all() and steps[0] > 0 and steps[-1] > 0 and repeats_few)

    def spelt(self, argument: str) -> str:
        settings = [str(self.df)] if self.knots is None else []
        for name, values in (("knots", self.knots), ("boundary", self.boundary)):
            if values is not None:
                settings.append(f"{name}=[{', '.join(map(number_text, values))}]")
        settings += [f"degree={self.degree}"] * (self.degree != 3)
        return f"{self.function}({argument}, {', '.join(settings)})"

    def spelt_in_full(self, argument: str) -> str:
        return f"{self.function}({argument}, knots=[30, 50], boundary=[18, 70])"

    def columns(self, values: Any) -> list[Any]:
        assert self.in_use is not None
        x = values.hi if isinstance(values, DD) else values
        curves = _curves(self.function, self.degree, self.in_use)
        if self.function == "bs":
            return list(curves(x).T)
        low, high = self.in_use[0], self.in_use[-1]
        found = curves(np.clip(x, low, high))
        for end, outside in ((low, x < low), (high, x > high)):
            found[outside] += np.multiply.outer(x[outside] - end, curves(end, nu=1))
        return list(found.T)

    def learner(self) -> Learner | None:
        if self.in_use is not None:
            return None
        count = self.knot_count if self.knots is None else 0
        return _Knots(self, QuantileSearch(np.linspace(0, 1, count + 2)))


@lru_cache(maxsize=64)
def _curves(function: str, degree: int, places: tuple[float, ...]) -> Any:
    """The B-splines but the first; for `ns`, their combinations that do not bend at the ends."""
    from scipy.interpolate import BSpline

    knots = np.pad(np.array(places), degree, mode="edge")
    mixture = np.eye(len(knots) - degree - 1)[:, 1:]
    if function == "ns":
        bending = BSpline(knots, mixture, degree)([places[0], places[-1]], nu=2)
        # Adding zero clears a negative one, whose sign would flip a reflection away from R's.
        mixture = mixture @ np.linalg.qr(bending.T + 0.0, mode="complete")[0][:, 2:]
    return BSpline(knots, mixture, degree)


@dataclass(frozen=True)
class _Knots:
    spline: Spline
    search: QuantileSearch

    def summary(self, values: Array) -> Histogram:
        if (boundary := self.spline.boundary) is not None:
            values = values[(values >= boundary[0]) & (values <= boundary[1])]
        return self.search.summary(values)

    def after(self, total: Histogram, name: str) -> Learner | Spline:
        spline = self.spline
        if not len(total.keys):
            raise LeastwiseError(f"No fitted row lies inside the boundary of {name}. Widen it.")
        if isinstance(found := self.search.after(total), QuantileSearch):
            return replace(self, search=found)
        low, *knots, high = found.tolist()
        low, high = spline.boundary or (low, high)
        try:
            return msgspec.structs.replace(spline, learnt=(low, *(spline.knots or knots), high))
        except ValueError:
            problem = (
                "do not all lie inside the fitted values. Move them, or give boundary=[...] too"
                if spline.knots
                else "would coincide, since so many rows have the same value. "
                "Ask for fewer columns, or place them with knots=[...]"
            )
            raise LeastwiseError(f"The knots of {name} {problem}.") from None
