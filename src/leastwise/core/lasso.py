"""The lasso and the elastic net, from cross-products.

The loss is RSS/2n + penalty × (l1_ratio·|β|₁ + (1 − l1_ratio)·|β|²/2), where n is the total weight
and, if the columns are standardised, β is measured in their standard deviations.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leastwise.core import vouching
from leastwise.core.centred import Centred, pooled
from leastwise.core.compiled.active_set import follow_path
from leastwise.core.dd import Array
from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.core.solve import solution_at
from leastwise.core.threads import ordered_map

#: The most by which an answer may miss its optimality conditions, in correlations.
TOLERANCE = 1e-9
#: One fit of this many columns takes a few milliseconds, and need not wait for a compiler.
_INTERPRETED_SIZE = 20
_LEAST_L1_RATIO = 1e-3


@dataclass(frozen=True)
class Penalty:
    """The shape of a penalty, whose size is given to each method."""

    l1_ratio: float = 1.0
    standardize: bool = True
    positive: bool = False

    def grid(self, rows: Centred, count: int, span: float) -> Array:
        """From the least penalty that keeps nothing down to `span` times that, in equal ratios."""
        largest = _Problem(self, rows).largest / max(self.l1_ratio, _LEAST_L1_RATIO)
        return (largest or 1.0) * np.geomspace(1, span, count)

    def path(self, rows: Centred, penalties: Array) -> Array:
        """A row of slopes for each of the penalties, which fall."""
        problem = _Problem(self, rows)
        slopes: Array = problem.follow(penalties) * problem.units
        return slopes

    def held_out(self, splits: Sequence[tuple[Sequence[Centred], Centred]], grid: Array) -> Array:
        """The test rows' RSS by split and penalty. A split is (parts to fit, rows to test)."""

        def errors(split: tuple[Sequence[Centred], Centred]) -> Array:
            train = pooled(split[0])
            return split[1].squared_errors(self.path(train, grid), train)

        return np.array(list(ordered_map(errors, splits)))

    def solve(self, gram: Gram, penalty: float) -> tuple[Solution, float]:
        """The optimum, refined in double-double, and how far it misses its optimality conditions.

        A slope that is left out is a kept zero. The factor is that of the other slopes.
        """
        problem = _Problem(self, Centred.of(gram))
        slopes = problem.follow(np.array([penalty]))[0]
        active, root = problem.inverse_root()
        for steps_left in (2, 1, 0):
            rss, pulls = problem.pulls(gram, slopes, penalty)
            step = root @ (pulls[active] @ root)
            if not steps_left or (np.abs(step) <= 4e-16 * np.abs(slopes[active])).all():
                break
            moved = slopes[active] + step
            slopes[active] = np.where(moved * slopes[active] > 0, moved, 0)
        factor = np.zeros((gram.size, gram.size))
        factor[np.ix_(1 + active, 1 + active)] = root * problem.shrink[active, None]
        coefficients = with_intercept(problem.rows, slopes * problem.units)
        return _solution(gram, coefficients, factor, rss), float(np.abs(pulls).max(initial=0))


def _solution(gram: Gram, coefficients: Array, factor: Array, rss: float) -> Solution:
    if gram.intercept:
        factor[0] = -gram.means.hi[:-1] @ factor
        factor[0, 0] = 1 / gram.norms[0]
    kept = np.arange(gram.size) >= 1 - gram.intercept
    solution = solution_at(gram, coefficients, kept, factor, factor[:, :0], np.array(rss))
    if not (gram.roughness.any() and coefficients[1:].any()):
        return solution
    used = replace(solution, kept=coefficients != 0)
    with np.errstate(all="ignore"):
        vouched = vouching.vouches(gram, used, vouching.inverse_norm(gram, factor))
    return replace(solution, vouched=vouched)


def with_intercept(rows: Centred, slopes: Array) -> Array:
    """Slopes, or rows of them, after the intercept that goes with them."""
    means = rows.means.hi * rows.intercept
    intercepts = means[-1] - slopes @ means[:-1]
    return np.concatenate([intercepts[..., None], slopes + 0.0], axis=-1)


class _Problem:
    """Every column, and the target, scaled to a mean square of 1. `units` scales slopes back."""

    def __init__(self, penalty: Penalty, rows: Centred) -> None:
        self.penalty, self.rows, squares = penalty, rows, rows.squares
        live = rows.varies if rows.intercept else squares.diagonal() > 0
        norms = np.sqrt(np.where(live, squares.diagonal(), rows.weight))
        self.shrink = live / norms
        self.squares = squares * self.shrink
        self.squares *= self.shrink[:, None]
        self.units = norms[-1] / norms[:-1]
        self.target_size = norms[-1] / np.sqrt(rows.weight)
        measures = rows.deviations[:-1] if penalty.standardize else 1.0
        self.costs = measures * np.sqrt(rows.weight) / norms[:-1]

    @property
    def largest(self) -> float:
        """The least L1 penalty at which every slope is zero."""
        pulls = self.squares[-1, :-1] / self.costs
        pulls = pulls if self.penalty.positive else np.abs(pulls)
        return float(pulls.max(initial=0) * self.target_size)

    def _split(self, penalties: Array) -> Array:
        ratio = self.penalty.l1_ratio
        return np.outer(penalties, [ratio / self.target_size, 1 - ratio])

    def follow(self, penalties: Array) -> Array:
        """The scaled slopes. A first penalty that is small is approached from above, in steps."""
        wanted, size = self._split(penalties), len(self.costs)
        lead = self.largest / self.target_size * 0.25 ** np.arange(1, 12)
        lead = lead[lead > wanted[0, 0]]
        steps = np.vstack([np.column_stack([lead, np.full_like(lead, wanted[0, 1])]), wanted])
        factor, active = np.zeros((size, size)), np.zeros(size, np.intp)
        state, path = np.zeros((7, size)), np.zeros((len(steps), size))
        is_tiny = len(penalties) == 1 and size <= _INTERPRETED_SIZE
        run = follow_path.interpreted if is_tiny else follow_path
        positive = int(self.penalty.positive)
        count = run(self.squares, self.costs, steps, positive, factor, active, state, path)
        self.active, self._factor = active[:count], factor[:count, :count]
        return path[len(lead) :]

    def inverse_root(self) -> tuple[Array, Array]:
        """The active columns in order, and the upper triangular F with FFᵀ = their system⁻¹."""
        order = np.argsort(self.active)
        triangle = np.linalg.qr(np.tril(self._factor)[order].T, mode="r")
        return self.active[order], np.triu(np.linalg.inv(triangle))

    def pulls(self, gram: Gram, slopes: Array, penalty: float) -> tuple[float, Array]:
        """The RSS, and the part of each column's pull that its penalty does not hold."""
        rss, pull = gram.misfit(with_intercept(self.rows, slopes * self.units))
        if gram.intercept:
            # The intercept was rounded, which a column far from zero would feel.
            rss, pull = rss - pull[0] ** 2 / self.rows.weight, pull - gram.means.hi[:-1] * pull[0]
        l1, l2 = self._split(np.array([penalty]))[0]
        pulls = -pull[1:] * self.shrink[:-1] * self.shrink[-1] - l2 * self.costs**2 * slopes
        most = l1 * self.costs
        held = np.clip(pulls, -np.inf if self.penalty.positive else -most, most)
        return max(rss, 0.0), pulls - np.where(slopes == 0, held, most * np.sign(slopes))
