"""Rows so far out in a number that 1 − leverage rounds away, though the others can predict them.

The hat matrix H is a projection, and takes the residuals e to zero. So over the other rows j,
h(1 − h) = Σ H_ij² and h·e_i = −Σ H_ij·e_j, and in those sums nothing cancels.
"""

from __future__ import annotations

import numpy as np

from leastwise.core.dd import Array
from leastwise.design.rows import Rows
from leastwise.passes.estimate import Estimate

# Below this, 1 − h by subtraction has fewer digits than a block's share of the sums gives.
_SUBTRACTION_HOLDS = 1e-12


def far_rows(rows: Rows, alone: Array) -> list[int]:
    """Of the rows that are `alone`, those far from all the others in a column where they vary."""
    found = set()
    for column in map(rows.columns.column, range(1, rows.columns.width - 1) if alone.any() else ()):
        for row in {int(column.argmin()), int(column.argmax())}:
            others = np.delete(column, row) if alone[row] else column[:0]
            if len(others) and 0 < 1000 * np.ptp(others) < abs(column[row] - others[0]):
                found.add(row)
    return sorted(found)


def left_out(fit: Estimate, row: int, hat: Array, errors: Array) -> tuple[float, float]:
    """1 − leverage and the left-out error, from a block's part of the row's column of H.

    Errors are weighted. The pair is 0 and NaN if the other rows cannot predict the row.
    """
    others = np.arange(len(hat)) != row
    squares = float(hat[others] @ hat[others])
    if squares <= _rounding(fit) ** 2:
        return 0.0, np.nan
    if len(hat) < fit.n and (spare := 1 - float(hat[row])) > _SUBTRACTION_HOLDS:
        return spare, float(errors[row]) / spare
    return squares * (fit.n - 1) / (len(hat) - 1), -float(hat[others] @ errors[others]) / squares


def _rounding(fit: Estimate) -> float:
    """How far the basis may be from orthonormal, which grows with the variance inflation."""
    scaled = fit.solution.factor[1:] * fit.gram.spread_norms[1:-1, None]
    return 1e-13 * float(np.einsum("ij,ij->i", scaled, scaled).max(initial=1))
