"""The search for outliers, on the model's scale. The user's fit is not changed.

One gross error inflates σ and bends the fit, which hides lesser ones. So the worst row is set aside
and the rest judged again, as in Rosner's generalised ESD test. Each pass over the data keeps only
the farthest rows, and the search runs on those.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from leastwise.analysis.sample import Foremost, highest
from leastwise.core.dd import Array
from leastwise.core.distributions import t_p_values
from leastwise.design.selection import row_names
from leastwise.engines.dataset import Dataset
from leastwise.model.result import Result
from leastwise.passes.passes import Passes
from leastwise.passes.scored import LEVERAGE_ONE, Scored
from leastwise.passes.steps import Step

MOST_LISTED = 1_000
FEWEST_DF = 3
_CANDIDATES = 2 * MOST_LISTED
_MOST_PASSES = 5
# An RSS downdated to less than this share of itself has lost too many digits to go on with.
_CANCELLED = 1e-9


@dataclass(frozen=True)
class Outlier:
    """`expected`, and its `spread` for one case, come from the rows that were not set aside."""

    id: str | None
    line: int
    where: str
    actual: float
    expected: float
    spread: float
    t: float
    p_value: float


@dataclass(frozen=True)
class Untested:
    """A fitted row that the others cannot predict, such as the only one of its level."""

    id: str | None
    line: int
    where: str
    actual: float


def outliers(
    fit: Result, dataset: Dataset, id: str | None, chance: float
) -> tuple[list[Outlier], list[Untested]]:
    """`chance` bounds the probability of listing any row when all are ordinary."""
    search, size, keep = _Search(fit, chance), len(fit.solution.kept), [id] if id else []
    shift, inverse, aside = np.zeros(size), np.eye(size), frozenset[tuple[str, int]]()
    for _ in range(_MOST_PASSES):
        step = _Candidates(shift, aside, id)
        steps = Step(fit, step, step.merge, keep), Step(fit, partial(_untested, id), keep=keep)
        (rows, rss), untested = Passes(dataset).fold(*steps)
        if not fit.rss:
            return [], untested
        z, least = rows["z"], np.minimum(rows["spare"] / 2, 1 - LEVERAGE_ONE)
        spare = rows["spare"] - np.einsum("ij,ij->j", (inverse - np.eye(size)) @ z, z)
        start = _Refit(z, least, rows["aside"], rows["error"], spare, shift, inverse, rss)
        refit = search.from_start(start)
        saw_all = fit.n <= _CANDIDATES and refit.rss > _CANCELLED * rss
        if refit is start or saw_all:
            break
        shift, inverse = refit.shift, refit.inverse
        aside = frozenset(zip(rows["file"][refit.aside], rows["line"][refit.aside], strict=True))
    return list(search.confirmed(rows, refit, named=id is not None)), untested


def _untested(id: str | None, scored: Scored) -> list[Untested]:
    """There are no more of them than terms."""
    alone, block = np.flatnonzero(scored.spare == 0), scored.rows.block
    positions = scored.rows.positions[alone]
    ids = row_names(block, positions, id) if id else [None] * len(alone)
    places = [block.where(position) for position in positions[:, None]]
    lines, values = block.lines(positions).tolist(), scored.actual[alone].tolist()
    return list(map(Untested, ids, lines, places, values))


@dataclass(frozen=True)
class _Candidates:
    """The rows farthest from the fit moved by `shift`, and the RSS of those not `aside`."""

    shift: Array
    aside: frozenset[tuple[str, int]]
    id: str | None

    def __call__(self, scored: Scored) -> tuple[Foremost, float]:
        block, positions, roots = scored.rows.block, scored.rows.positions, np.sqrt(scored.weights)
        # A far row's residual is too small to have its digits by subtraction.
        exact = np.nan_to_num(scored.left_out_residual) * scored.spare
        residual = np.where(scored.leverage < 1, scored.residual, exact)
        errors = (residual - scored.along(self.shift)) * roots
        lines = block.lines(positions)
        aside = np.isin(lines, [line for file, line in self.aside if file == block.origin.file])
        spare = np.where(scored.spare > 0, scored.spare, np.inf)
        priority = np.where(aside, np.inf, np.abs(errors) / np.sqrt(spare))
        chosen = highest(priority, _CANDIDATES)
        basis = [np.empty((len(self.shift), 0)), *(z for _, z in scored.take(chosen).bases())]
        arrays = {
            "z": np.hstack(basis) * roots[chosen],
            "error": errors[chosen],
            "spare": scored.spare[chosen],
            "root": roots[chosen],
            "actual": scored.actual[chosen],
            "aside": aside[chosen],
            "line": lines[chosen],
            "file": np.full(len(chosen), block.origin.file, object),
            "noun": np.full(len(chosen), block.origin.noun, object),
            "id": np.array(row_names(block, positions[chosen], self.id), object),
        }
        rss = float(errors[~aside] @ errors[~aside])
        return Foremost(_CANDIDATES, priority[chosen], arrays), rss

    @staticmethod
    def merge(a: tuple[Foremost, float], b: tuple[Foremost, float]) -> tuple[Foremost, float]:
        return a[0] + b[0], a[1] + b[1]


@dataclass(frozen=True)
class _Refit:
    """The fit without the candidates marked `aside`, in the user's fit's orthonormal basis.

    `z`, `errors` and `spare` (1 − leverage) are the candidates', weighted; a row can be judged
    while its `spare` is over its `least`. `shift` is how far the coefficients have moved, and
    `inverse` is the inverse of the remaining rows' cross-products.
    """

    z: Array
    least: Array
    aside: Array
    errors: Array
    spare: Array
    shift: Array
    inverse: Array
    rss: float

    def gains(self) -> Array:
        """How much setting each row aside would lower the RSS; −1 where it cannot be."""
        free = ~self.aside & (self.least > 0) & (self.spare > self.least)
        return np.where(free, self.errors**2 / np.where(free, self.spare, 1), -1)

    def without(self, row: int) -> _Refit:
        """Sherman and Morrison's rank-one downdate."""
        pull, spare = self.inverse @ self.z[:, row], self.spare[row]
        step, reach = self.errors[row] / spare, pull @ self.z
        return _Refit(
            self.z,
            self.least,
            self.aside | (np.arange(len(self.aside)) == row),
            self.errors + step * reach,
            self.spare - reach**2 / spare,
            self.shift - step * pull,
            self.inverse + np.outer(pull, pull) / spare,
            self.rss - step * self.errors[row],
        )


class _Search:
    def __init__(self, fit: Result, chance: float) -> None:
        self.n, self.df, self.chance = fit.n, fit.df_residual, chance
        noise = fit.gram.rounding * fit.gram.norms
        #: An RSS this small is only rounding.
        self.floor = float(np.abs(np.append(fit.solution.coefficients, 1)) @ noise) ** 2

    def from_start(self, start: _Refit) -> _Refit:
        """Set rows aside, worst first, and return the refit after the last significant one."""
        # Look a little past that row: equal outliers mask each other.
        patience = look_ahead = min(max(self.n // 10, 1), 50)
        most = min(MOST_LISTED, self.n // 4, self.df - FEWEST_DF)
        accepted = trial = start
        while patience and trial.aside.sum() < most:
            gains = trial.gains()
            worst = int(np.argmax(gains))
            if gains[worst] < 0 or trial.rss <= max(self.floor, _CANCELLED * start.rss):
                break
            trial, patience = trial.without(worst), patience - 1
            if self._p_value(np.sqrt(gains[worst]) / self._sigma(trial), trial) < self.chance:
                accepted, patience = trial, look_ahead
        return accepted

    def confirmed(self, rows: Foremost, refit: _Refit, named: bool) -> Iterator[Outlier]:
        """The rows set aside that are still far out, now that the fit is free of them all."""
        sigma = self._sigma(refit)
        for at in np.flatnonzero(refit.aside):
            error = float(refit.errors[at] / rows["root"][at])
            spread = float(sigma * np.sqrt(2 - refit.spare[at]) / rows["root"][at])
            if (p_value := self._p_value(error / spread, refit)) < self.chance:
                line, file = int(rows["line"][at]), rows["file"][at]
                where = f"{rows['noun'][at]} {line}" + f" of {file}" * bool(file)
                id, actual = rows["id"][at] if named else None, float(rows["actual"][at])
                yield Outlier(
                    id, line, where, actual, actual - error, spread, error / spread, p_value
                )

    def _sigma(self, refit: _Refit) -> float:
        return float(np.sqrt(max(refit.rss, self.floor) / (self.df - refit.aside.sum())))

    def _p_value(self, t: float, refit: _Refit) -> float:
        """Bonferroni's bound on the chance that any row is this far out."""
        return min(float(t_p_values(np.array(t), self.df - int(refit.aside.sum()))) * self.n, 1.0)
