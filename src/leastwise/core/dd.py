"""Arrays of double-double numbers: about 32 digits, held as the sum of two float64 arrays.

The error-free sum and product are Knuth's and Dekker's. NumPy has no fused multiply-add, so a
product splits its factors into halves whose products are exact.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SPLITTER = 2.0**27 + 1


def _halves(value: Array) -> tuple[Array, Array]:
    spread = _SPLITTER * value
    high = spread - (spread - value)
    return high, value - high


def _normalised(high: Array, low: Array) -> DD:
    total = high + low
    return DD(total, low - (total - high))


def two_sum(a: Array, b: Array) -> DD:
    """a + b, exactly."""
    total = a + b
    from_b = total - a
    return DD(total, (a - (total - from_b)) + (b - from_b))


def two_product(a: Array, b: Array) -> DD:
    """a × b, exactly."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    error = a_high * b_high - product
    error += a_high * b_low
    error += a_low * b_high
    error += a_low * b_low
    return DD(product, error)


class DD:
    """`hi` is the nearest float64 and `lo` what is left. Operators broadcast as NumPy's do."""

    __slots__ = ("hi", "lo")

    def __init__(self, hi: Array, lo: Array | None = None) -> None:
        self.hi = hi
        self.lo = np.zeros(hi.shape) if lo is None else lo

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.hi.shape)

    def apply(self, exact: Callable[[Array], Array]) -> DD:
        """The result of a linear map that does not round: a reshape, a power of two."""
        return DD(exact(self.hi), exact(self.lo))

    def __getitem__(self, index: Any) -> DD:
        return DD(self.hi[index], self.lo[index])

    def __setitem__(self, index: Any, value: DD) -> None:
        self.hi[index], self.lo[index] = value.hi, value.lo

    def __neg__(self) -> DD:
        return DD(-self.hi, -self.lo)

    def __add__(self, other: DD) -> DD:
        total = two_sum(self.hi, other.hi)
        return _normalised(total.hi, total.lo + (self.lo + other.lo))

    def __sub__(self, other: DD) -> DD:
        return self + -other

    def __mul__(self, other: DD | Array) -> DD:
        if not isinstance(other, DD):
            product = two_product(self.hi, other)
            return _normalised(product.hi, product.lo + self.lo * other)
        product = two_product(self.hi, other.hi)
        return _normalised(product.hi, product.lo + (self.hi * other.lo + self.lo * other.hi))

    def __truediv__(self, other: DD) -> DD:
        quotient = self.hi / other.hi
        back = two_product(quotient, other.hi)
        left_over = ((self.hi - back.hi) - back.lo) + (self.lo - quotient * other.lo)
        return _normalised(quotient, left_over / other.hi)

    def sum(self) -> DD:
        """The pairwise sum along the first axis."""
        rest = self
        while (count := len(rest.hi)) > 1:
            half = count // 2
            pairs = rest[:half] + rest[half : 2 * half]
            if count % 2:
                pairs[:1] = pairs[:1] + rest[-1:]
            rest = pairs
        return rest[0]
