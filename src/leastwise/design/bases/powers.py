"""Raw powers. They need no orthogonal form, since they are made and solved in double-double."""

import operator
from itertools import accumulate
from typing import Annotated, Any

import msgspec

from leastwise.design.bases.basis import Basis
from leastwise.design.limits import MOST_DEGREE


class Powers(Basis, frozen=True):
    """x, x², ... up to `degree`."""

    degree: Annotated[int, msgspec.Meta(ge=1, le=MOST_DEGREE)] = 1

    @property
    def size(self) -> int:
        return self.degree

    def spelt(self, argument: str) -> str:
        return argument if self.degree == 1 else f"poly({argument}, {self.degree})"

    def columns(self, values: Any) -> list[Any]:
        return list(accumulate([values] * self.degree, operator.mul))
