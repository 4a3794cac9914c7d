"""The t and F distributions at many degrees of freedom, against 40-digit quadrature."""

import mpmath
import numpy as np
import pytest
from scipy import special

from leastwise.core.tails import MANY_DF, f_tail, t_quantile


def exact_t_tail(t, df):
    with mpmath.workdps(30):
        t, df = mpmath.mpf(t), mpmath.mpf(df)
        height = (1 + t * t / df) ** (-(df + 1) / 2) / mpmath.sqrt(df) / mpmath.beta(df / 2, 0.5)
        falling = lambda u: ((df + (t + u) ** 2) / (df + t * t)) ** (-(df + 1) / 2)  # noqa: E731
        return float(height * mpmath.quad(falling, [0, 1, 12]))


@pytest.mark.parametrize("df", [MANY_DF, 2_999_970.5, 1e10])
@pytest.mark.parametrize("t", [1e-3, 0.99, 1, 2.5, 30])
def test_t_has_twelve_digits(t, df):
    tail = exact_t_tail(t, df)
    assert f_tail(t * t, 1, df) == pytest.approx(2 * tail, rel=1e-12, abs=0)
    if t < 8:
        assert t_quantile(tail, df) == pytest.approx(t, rel=1e-12)


@pytest.mark.parametrize("df_residual", [MANY_DF, 1e6])
@pytest.mark.parametrize("df", [2, 3, 29, 220, 9_999])
def test_f_agrees_with_scipy(df, df_residual):
    for f in (0, 1e-9, 0.5, 0.97, 1, 1.03, 1.3, 3, 40, 1e300, np.inf, np.nan):
        expected = special.fdtrc(df, df_residual, f)
        assert f_tail(f, df, df_residual) == pytest.approx(expected, 1e-9, 1e-300, nan_ok=True)
