"""What lies under a mask is never used."""

import numpy as np
import pytest

import leastwise as lw
from leastwise.sklearn import LinearRegression, Ridge

X, Y = np.arange(6.0)[:, None], np.array([1.0, 3, 5, 7, 9, 11])


def masked(values):
    return np.ma.masked_array(values, values == values.max())


@pytest.mark.parametrize(
    "call",
    [
        lambda: lw.mse(masked(Y), Y),
        lambda: lw.r_squared(Y, masked(Y)),
        lambda: lw.fit_arrays(masked(X), Y),
        lambda: LinearRegression().fit(masked(X), Y),
        lambda: Ridge().fit(X, masked(Y)),
        lambda: LinearRegression().fit(X, Y, sample_weight=masked(Y)),
        lambda: LinearRegression().fit(X, Y).predict(masked(X)),
        lambda: LinearRegression().fit(X, Y).score(X, masked(Y)),
    ],
)
def test_a_masked_value_is_refused(call):
    with pytest.raises(ValueError, match="NaN"):
        call()


def test_a_mask_that_hides_nothing_changes_nothing():
    assert LinearRegression().fit(np.ma.masked_array(X), Y).coef_ == pytest.approx([2])
    assert lw.mse(np.ma.masked_array(Y), Y + 2) == 4
