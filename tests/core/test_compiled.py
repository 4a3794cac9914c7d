"""The compiled kernels on other processors."""

import os
import subprocess
import sys

import numpy as np
import pytest

import leastwise as lw
from leastwise.core.compiled.machine import FEATURES

# Whole numbers, whose products float64 holds exactly.
PROGRAM = """
import numpy as np, leastwise as lw
from leastwise.core.compiled.simd import LANES
X = np.random.default_rng(0).integers(-9, 10, (50_001, 38)).astype(float)
fit = lw.fit_arrays(X[:, :-1], X[:, -1])
assert fit._result.moments.roughness.any()
assert (fit._result.gram.matrix.hi[1:, 1:] == X.T @ X).all()
intercept, *slopes = fit.coefficients.values()
assert np.allclose(fit.predict(X[:, :-1])["estimate"], intercept + X[:, :-1] @ slopes)
frame = {f"x{j}": X[:, j] for j in range(5)} | {"g": X[:, 5]}
precise = lw.fit(frame, "x4 ~ x0 + x1 + x2 + x3 + C(g)")._result
z = np.column_stack([X[:, :4], X[:, 5:6] == np.arange(-8, 10), X[:, 4]])
assert not precise.moments.roughness.any()
assert (precise.gram.matrix.hi[1:, 1:] == z.T @ z).all()
print(LANES)
"""


def run(**environment):
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return int(done.stdout)


@pytest.mark.skipif("+avx2" not in FEATURES, reason="this processor has no AVX2")
def test_the_kernels_are_right_with_avx2():
    processor = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    assert run(**processor) == 4


def test_the_kernels_are_right_on_any_processor():
    assert run(NUMBA_CPU_NAME="generic") == 2


@pytest.mark.parametrize("width", [127, 130, 701])
def test_wide_products_are_right_across_bands_and_tiles(width):
    X = np.random.default_rng(width).integers(0, 20, (9_001, width + 1)).astype(float)
    fit = lw.fit_arrays(X[:, :-1], X[:, -1])
    np.testing.assert_array_equal(fit._result.gram.matrix.hi[1:, 1:], X.T @ X)
    assert fit._result.moments.roughness.any()
