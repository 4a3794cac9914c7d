"""The cross-validated penalty is the one that refitting at each step of the search would find."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import leastwise as lw
from leastwise.core.folds import deal


@threadpool_limits.wrap(1)
def held_out_error(X, y, weights, penalty):
    folds, error = deal(0, len(y), 10, 0), 0.0
    for fold in range(10):
        rest, roots = folds != fold, np.sqrt(weights[folds != fold])
        means, mean = (np.average(each[rest], 0, weights[rest]) for each in (X, y))
        A, b = (X[rest] - means) * roots[:, None], (y[rest] - mean) * roots
        if len(A) < A.shape[1]:
            slopes = A.T @ np.linalg.solve(A @ A.T + penalty * np.eye(len(A)), b)
        else:
            norms = np.linalg.norm(A, axis=0)
            padded = np.vstack([A, penalty**0.5 * np.eye(len(norms))]) / norms
            slopes = np.linalg.lstsq(padded, np.append(b, 0 * norms))[0] / norms
        error += weights[~rest] @ ((X[~rest] - means) @ slopes + mean - y[~rest]) ** 2
    return error


@pytest.mark.parametrize(
    ("height", "width", "decades"), [(90, 30, 0), (90, 30, 14), (300, 110, 1), (40, 460, 1)]
)
def test_no_neighbouring_penalty_predicts_better(height, width, decades):
    rng = np.random.default_rng(width)
    X = rng.normal(size=(height, width)) + rng.normal(size=(height, 1))
    y, weights = X.mean(axis=1) + rng.normal(size=height), rng.uniform(0.5, 2, height)
    X = (X + 3) * 10 ** (decades * (np.arange(width) % 7 == 3) * rng.random(width))
    chosen = lw.fit_arrays(X, y, weights=weights, ridge="cv").ridge
    errors = [held_out_error(X, y, weights, chosen * 10**e) for e in (0, -1, -1 / 8, 1 / 8, 1)]
    assert np.argmin(errors) == 0
