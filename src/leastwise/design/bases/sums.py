"""Sums with no rounding at all, so that a mean has the same bits in any order of the rows."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from leastwise.core.dd import Array, two_product

# Halves of this many mantissas add up exactly in float64, and fit in cache.
_RUN = 1 << 15


@dataclass(frozen=True)
class Sums:
    count: int
    total: Fraction
    squares: Fraction = Fraction(0)

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            self.count + other.count, self.total + other.total, self.squares + other.squares
        )

    @property
    def mean(self) -> Fraction:
        return self.total / self.count

    def variance(self, centre: Fraction) -> Fraction:
        """About `centre`, with n − 1 as the divisor."""
        about_centre = self.squares - 2 * centre * self.total + self.count * centre**2
        return about_centre / max(self.count - 1, 1)


def sums_of(values: Array, squares: bool = False) -> Sums:
    sums = Sums(0, Fraction(0))
    for start in range(0, len(values), _RUN):
        mantissas, exponents = np.frexp(values[start : start + _RUN].astype(np.float64))
        squared = Fraction(0)
        if squares:  # Of the mantissas, which cannot overflow.
            square = two_product(mantissas, mantissas)
            for fractions, powers in map(np.frexp, (square.hi, square.lo)):
                squared += _exact_sum(fractions, powers + 2 * exponents)
        sums += Sums(len(mantissas), _exact_sum(mantissas, exponents), squared)
    return sums


def _exact_sum(mantissas: Array, exponents: Array) -> Fraction:
    """Mantissas are added by exponent, as two whole numbers each, and then in Python's integers."""
    whole = mantissas * 2.0**53
    high = np.trunc(whole * 2.0**-27) * 2.0**27
    least = int(exponents.min())
    places, total = (exponents - least).astype(np.intp), 0
    for half in (high, whole - high):
        by_exponent = np.bincount(places, half)
        total += sum(int(by_exponent[at]) << at for at in np.flatnonzero(by_exponent).tolist())
    return total * Fraction(2) ** (least - 53)
