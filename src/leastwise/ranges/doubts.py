"""Whether a sample speaks against one bell curve for every case.

Each sign is a normal score. Together they are set to raise a false doubt about once in twenty.
"""

from math import asinh, erfc, log, sqrt
from statistics import NormalDist

import numpy as np

from leastwise.core.dd import Array
from leastwise.ranges.sizes import Cases, SizeColumns

_ONE_SIDED, _TWO_SIDED = 2.3, 2.6
_BEYOND_CHANCE = 3.5
#: The residuals of a smaller level echo each other, which the test does not allow for.
_FEWEST_OF_A_LEVEL = 10
#: Beyond both, half the sample is enough for the costliest test.
_AMPLE_CELLS, _AMPLE_ROWS = 40_000, 2_000


def doubted(cases: Cases, residuals: Array, sigma: float) -> bool:
    """`sigma` is that of all the rows, so it shows a wild one that the sample missed."""
    count, mean = len(residuals), float(residuals.mean()) / sigma
    scaled = residuals / sigma - mean
    squares = scaled * scaled
    if not (variance := float(squares.mean())) > 1e-100:
        return True
    skewness = float(squares @ scaled) / count / variance**1.5
    kurtosis = float(squares @ squares) / count / variance**2
    return (
        abs(log(variance)) * sqrt(count / 2) > _BEYOND_CHANCE
        or abs(mean) * sqrt(count) > _BEYOND_CHANCE
        or abs(_skew_score(skewness, count)) > _TWO_SIDED
        or abs(_tails_score(kurtosis, count)) > _TWO_SIDED
        or max(_spread_scores(cases, np.sqrt(np.abs(scaled)))) > _ONE_SIDED
    )


def _spread_scores(cases: Cases, sizes: Array) -> list[float]:
    """Glejser's test against the estimate, against every input, and against the likeliest one.

    `sizes` are roots, which are about symmetric, so that a small level raises no false doubt.
    """
    if cases.numbers.size > _AMPLE_CELLS and len(sizes) > _AMPLE_ROWS:
        cases, sizes = cases.take(slice(None, None, 2)), sizes[::2]
    inputs = SizeColumns(cases, _FEWEST_OF_A_LEVEL)
    pulls, slack = inputs.matrix @ (sizes / (sizes.std() or 1.0)), 1e-9 * len(sizes)
    scores = []
    for used in (slice(2), slice(None)):
        # The slack lets inputs repeat each other, and the trace counts those that do not.
        squares = inputs.squares[used, used]
        inverse = np.linalg.inv(squares + slack * np.eye(len(squares)))
        explained, freedom = pulls[used] @ inverse @ pulls[used], (inverse * squares).sum()
        scores.append(chi_square_score(max(float(explained), 0.0), round(freedom)))
    strongest = np.abs(pulls / np.sqrt(inputs.squares.diagonal() + slack)).max()
    chance = len(pulls) * erfc(strongest / sqrt(2))
    return [*scores, -NormalDist().inv_cdf(min(max(chance, 1e-99), 0.5))]


def chi_square_score(statistic: float, freedom: int) -> float:
    """Wilson and Hilferty's cube root."""
    if not freedom:
        return 0.0
    variance = 2 / (9 * freedom)
    return float(((statistic / freedom) ** (1 / 3) - 1 + variance) / sqrt(variance))


def _skew_score(skewness: float, n: int) -> float:
    """D'Agostino's transformation."""
    scaled = skewness * sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    kurtosis = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3)
    kurtosis_ratio = kurtosis / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    width = sqrt(2 * (kurtosis_ratio - 1)) - 1
    return asinh(scaled * sqrt((width - 1) / 2)) / sqrt(log(width) / 2)


def _tails_score(kurtosis: float, n: int) -> float:
    """Anscombe and Glynn's transformation."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    scaled = (kurtosis - 3 * (n - 1) / (n + 1)) / sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    shape = 6 + 8 / skew * (2 / skew + sqrt(1 + 4 / skew**2))
    root = ((1 - 2 / shape) / max(1 + scaled * sqrt(2 / (shape - 4)), 1e-9)) ** (1 / 3)
    return float((1 - 2 / (9 * shape) - root) / sqrt(2 / (9 * shape)))
