"""The dense matrix of cross-products that a solver reads, assembled from moments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leastwise.core import precise
from leastwise.core.columns import COMPILED_FROM_CELLS
from leastwise.core.dd import DD, Array
from leastwise.core.moments import Moments, joint_factors

# How far a value may be from the truth, relative to its size, before the rank rule takes notice.
ROUNDING = 32 * 2.0**-52
FLOAT32_ROUNDING = 2.0**-23
_MANY_COLUMNS = 32


@dataclass(frozen=True, eq=False)
class Gram:
    """ZᵀWZ for Z = [1, the model's columns, the target], with what is known of each column.

    The ones come first even in a model with no intercept. `matrix`, `roughness` and `constant` may
    have a leading axis of groups. `plain` marks the columns that involve no factor.
    """

    matrix: DD
    intercept: bool
    rounding: Array
    roughness: Array
    constant: Array
    plain: Array

    @property
    def size(self) -> int:
        """The number of coefficients, counting the intercept's place."""
        return self.matrix.shape[-1] - 1

    @cached_property
    def norms(self) -> Array:
        norms: Array = np.sqrt(np.maximum(self.matrix.hi.diagonal(0, -2, -1), 0))
        return norms

    @property
    def noise(self) -> Array:
        """The norm of each column's own rounding, below which nothing about it is known."""
        noise: Array = self.rounding * self.norms
        return noise

    @cached_property
    def means(self) -> DD:
        return self.matrix[..., 0, :] / self.matrix[..., 0, :1]

    @cached_property
    def scales(self) -> Array:
        """Powers of two that bring each column's norm near 1, and so round nothing."""
        scales: Array = np.ldexp(1.0, -np.frexp(self.norms)[1])
        return scales

    def scaled(self) -> DD:
        both = self.scales[..., :, None] * self.scales[..., None, :]
        return self.matrix.apply(lambda half: half * both)

    @cached_property
    def spread(self) -> Array:
        """The products about the means (about zero, with no intercept), rounded to float64.

        Centring cancels the leading digits of a column that lies far from zero, so there it is done
        in double-double.
        """
        if not self.intercept:
            return self.matrix.hi
        sums, squares = self.matrix[0], self.matrix.hi.diagonal()
        far = 1 + (self.means.hi * sums.hi > 0.75 * squares)[1:].nonzero()[0]
        is_compiled = self.roughness.any() or self.matrix.hi.size >= COMPILED_FROM_CELLS
        if len(far) > _MANY_COLUMNS and is_compiled:
            from leastwise.core.fast import plus_outers

            plus_outers(centred := self.matrix.apply(np.array), -self.means[None], sums[None])
            spread, far = centred.hi, far[:0]
        else:
            spread = np.multiply.outer(-self.means.hi, sums.hi)
            spread += self.matrix.hi
        for start in range(0, len(far), step := max(1, 16_000 // self.size)):
            rows = far[start : start + step]
            exact, part = self.matrix[rows], self.means[rows, None] * sums
            spread[rows] = (exact.hi - part.hi) + (exact.lo - part.lo)
            spread[:, rows] = spread[rows].T
        spread[0] = spread[:, 0] = 0
        return spread

    @cached_property
    def spread_norms(self) -> Array:
        """The roots of `spread`'s diagonal, also where there is an axis of groups."""
        if len(self.matrix.shape) == 2:
            squares = self.spread.diagonal()
        else:
            diagonal = self.matrix.apply(lambda half: half.diagonal(0, -2, -1))
            about_means = diagonal - self.means * self.matrix[..., 0, :]
            squares = (about_means if self.intercept else diagonal).hi
        norms: Array = np.sqrt(np.maximum(squares, 0))
        return norms

    def select(self, columns: Sequence[int] | Array) -> Gram:
        """The products of a sub-model, which has these columns beside the ones and the target."""
        kept = np.array([0, *columns, self.size], np.intp)
        return Gram(
            matrix=self.matrix[np.ix_(kept, kept)],
            intercept=self.intercept,
            rounding=self.rounding[kept],
            roughness=self.roughness[kept],
            constant=self.constant[kept],
            plain=self.plain[kept],
        )

    def group(self, index: int) -> Gram:
        return Gram(
            matrix=self.matrix[index],
            intercept=self.intercept,
            rounding=self.rounding,
            roughness=self.roughness[index],
            constant=self.constant[index],
            plain=self.plain,
        )

    def penalised(self, penalty: float | Array) -> Gram:
        """The products whose least-squares solution is ridge's, the intercept unpenalised.

        The penalty may differ by slope.
        """
        if not np.count_nonzero(penalty):
            return self
        matrix, slopes = self.matrix.apply(np.copy), np.arange(1, self.size)
        matrix[..., slopes, slopes] = matrix[..., slopes, slopes] + DD(np.array(penalty))
        return replace(self, matrix=matrix, constant=np.zeros_like(self.constant))

    def misfit(self, coefficients: Array) -> tuple[float, Array]:
        """The residual sum of squares at `coefficients`, and ZᵀW(Zβ − y), half its gradient.

        Both are small differences of large products, so those are taken in double-double.
        """
        direction = np.concatenate([coefficients, [-1.0]])
        if self.matrix.hi.size >= COMPILED_FROM_CELLS:
            from leastwise.core.bulk import combination

            pull = combination(self.matrix, direction)
        else:
            pull = precise.product(self.scaled(), DD((direction / self.scales)[None])).hi[:, 0]
            pull /= self.scales
        return max(float(direction @ pull), 0.0), pull[:-1]


def assemble(moments: Moments, places: Sequence[Array], intercept: bool, rounding: Array) -> Gram:
    """Lay moments out as one matrix for each group.

    `places[i]`, shaped (*levels, columns) like part i, gives each column's place in the matrix, or
    −1 to leave it out, as a baseline is. `rounding` is given for the plain numeric columns.
    """
    size = 1 + int(places[0][-1])
    source, plain = np.zeros(size + 1, np.intp), np.zeros(size + 1, bool)
    for part, place in zip(moments.parts, places, strict=True):
        source[place], plain[place] = part.columns, not part.factors
    source, plain = source[:size], plain[:size]
    in_order = len(places) == 1 and places[0].tolist() == [*range(size)]
    matrix = moments.tables[0, 0] if in_order else _scattered(moments, places, size)
    unvarying = plain & (moments.low == moments.high)[:, source]
    roughness = moments.roughness[:, source] * plain
    return Gram(matrix, intercept, rounding[source], roughness, unvarying, plain)


def _scattered(moments: Moments, places: Sequence[Array], size: int) -> DD:
    # The spare last row and column take whatever is left out.
    matrix = DD(np.zeros((len(moments.groups), size + 1, size + 1)))
    for pair, table in moments.tables.items():
        factors = joint_factors(moments.parts, pair)
        left, right = (
            np.expand_dims(
                places[index],
                [axis for axis, name in enumerate(factors) if name not in moments.parts[index][0]],
            )
            for index in pair
        )
        matrix[:, left[..., :, None], right[..., None, :]] = table
        matrix[:, right[..., None, :], left[..., :, None]] = table
    return matrix[:, :size, :size]
