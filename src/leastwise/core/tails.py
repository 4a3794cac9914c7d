"""The t and F distributions with many residual degrees of freedom, without SciPy.

Importing SciPy's special functions takes as long as reading a million rows, and a large fit needs
only a few values, for which short expansions give 12 digits.
"""

from itertools import count
from math import exp, inf, isnan, lgamma, log, log1p, nan
from statistics import NormalDist

MANY_DF = 10_000


def t_quantile(tail: float, df: float) -> float:
    """The value with this area above it, by Fisher's expansion about the normal's."""
    z = -NormalDist().inv_cdf(tail)
    s = z * z
    first, second = (s + 1) / 4, ((5 * s + 16) * s + 3) / 96
    third = (((3 * s + 19) * s + 17) * s - 15) / 384
    fourth = ((((79 * s + 776) * s + 1482) * s - 1920) * s - 945) / 92160
    return z * (1 + (first + (second + (third + fourth / df) / df) / df) / df)


def f_tail(f: float, df: float, df_residual: float) -> float:
    """The area above f: the incomplete beta function of (a, b) at 1 / (1 + odds)."""
    a, b, odds = df_residual / 2, df / 2, f * df / df_residual
    if isnan(odds) or b <= 0:
        return nan
    if not 0 < odds < inf:
        return float(odds <= 0)
    x, y = 1 / (1 + odds), odds / (1 + odds)
    # Stirling's series for log Γ(a + b) − log Γ(a), whose two terms would cancel.
    growth = (a - 0.5) * log1p(b / a) - b + (1 / (a + b) - 1 / a) / 12
    growth -= ((a + b) ** -3 - a**-3) / 360
    power = exp(growth + b * log((a + b) * y) - a * log1p(odds) - lgamma(b))
    return power / _fraction(a, b, x, y) if f >= 1 else 1 - power / _fraction(b, a, y, x)


def _fraction(a: float, b: float, x: float, y: float) -> float:
    """DiDonato and Morris's continued fraction, by Lentz's method."""
    excess = a * y - b * x + 1
    value = upper = a * excess / (a + 1)
    lower = 0.0
    for m in count(1):
        part = m * (b - m) * x / (a + 2 * m - 1)
        numerator = part * x * (a + m - 1) * (a + b + m - 1) / (a + 2 * m - 1)
        denominator = m + part + (a + m) * (excess + m * (1 + y)) / (a + 2 * m + 1)
        lower, upper = 1 / (denominator + numerator * lower), denominator + numerator / upper
        value *= lower * upper
        if not abs(lower * upper - 1) > 4e-16:
            break
    return value
