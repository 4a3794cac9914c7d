"""Ridge's cross-validation, against refitting without each fold."""

import numpy as np

import leastwise as lw
from leastwise.core.folds import deal


def test_a_held_out_fold_is_judged_with_the_intercept_of_the_others():
    """With one or two rows in a fold, nearly all of its error is in its mean."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(12, 4))
    y = 5 + X @ [2.0, -1.0, 1.0, 0.5] + rng.normal(size=12)
    Z, folds = np.c_[np.ones(12), X], deal(0, 12, 10, 0)

    def held_out(penalty):
        total = 0.0
        for fold in range(10):
            A, b = Z[folds != fold], y[folds != fold]
            line = np.linalg.solve(A.T @ A + penalty * np.diag([0, 1, 1, 1, 1]), A.T @ b)
            total += np.square(y - Z @ line)[folds == fold].sum()
        return total

    least = min(map(held_out, np.geomspace(1e-4, 1e4, 200)))
    assert held_out(lw.fit_arrays(X, y, ridge="cv").ridge) <= 1.003 * least
