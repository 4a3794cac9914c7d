"""Absorbed effects, once they are known.

With them, a model's column is the column less each factor's effect on it. Least squares on those
columns gives the slopes and the residuals of the model with every indicator written out (Frisch,
Waugh and Lovell), so all that works from the columns needs to know no more than this.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np

from leastwise.core.dd import DD, Array
from leastwise.core.gram import Gram
from leastwise.core.moments import Keys
from leastwise.design.keys import NumberLabels, label_values
from leastwise.design.levels import Matcher
from leastwise.design.rows import Rows
from leastwise.errors import LeastwiseError
from leastwise.tables import Column
from leastwise.tables.texts import Texts, series_of


class _Frozen(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True, dict=True):
    pass


class AbsorbedFactor(_Frozen, frozen=True):
    """Its levels are `numbers` or else `texts`, sorted; `spellings` are how some texts are shown.

    `effects` has a row for each level, and a column for each of the Gram matrix's.
    """

    column: Column
    numbers: Array | None
    texts: list[str]
    spellings: dict[str, str]
    rows: Array
    weights: Array
    effects: Array

    @property
    def labels(self) -> Sequence[str]:
        if self.numbers is not None:
            return NumberLabels(self.numbers)
        return [self.spellings.get(key, key) for key in self.texts]

    @cached_property
    def by_column(self) -> Array:
        return np.ascontiguousarray(self.effects.T)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: at for at, key in enumerate(self.texts)}

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.texts)

    def _place(self, key: str) -> int:
        """As for a category that is written out, case matters only where it tells levels apart."""
        found = self._places[key] if key in self._places else self._matcher(key)
        return -1 if found is None else found

    @cached_property
    def _many(self) -> Texts:
        return Texts(series_of(self.texts))

    def places(self, labels: Sequence[str]) -> Array:
        """Each label's level, or −1."""
        if self.numbers is None and isinstance(labels, Texts):
            return self._many.places(labels)
        if self.numbers is None:
            return np.array([self._place(key) for key in labels], np.intp)
        values = label_values(labels)
        values = values.astype(float) if values.dtype == object else values
        found = np.searchsorted(self.numbers, values).clip(max=len(self.numbers) - 1)
        return np.where(self.numbers[found] == values, found, -1)

    def levels_of(self, keys: Keys) -> Array:
        places = self.places(keys.labels)
        if places.min(initial=0) < 0:
            name, value = self.column.name, keys.labels[int(np.argmin(places))][:80]
            raise LeastwiseError(
                f'{name} has no level "{value}" in the fitted rows, so its effect is not known. '
                "Give one that it has.",
                code="unseen_level",
                column=name,
                value=value,
            )
        levels: Array = places[keys.codes]
        return levels


class Islands(_Frozen, frozen=True):
    """Of two factors' levels, the sets that no row links to each other: a number for each level."""

    factors: tuple[int, int]
    first: Array
    second: Array


class Effects(_Frozen, frozen=True):
    """`within` is the columns' products about their means, as highs and lows, and `noise` the norm
    of what is uncertain in each. `rank` counts the effects that are free, the constant among them.

    Robust errors leave out the `singletons`, which are rows alone in a level, and the
    `empty_clusters` that have no other row, by column and then by the cells of two. Clustered
    errors count `counted` effects as parameters.

    `basis` and `unnested` are tables by factor, whose rows add up to a row's place in an
    orthonormal basis: for what the other factors add to the largest, and for what they add to those
    nested in the clusters. Either is None if it would be too large.
    """

    factors: list[AbsorbedFactor]
    within: Array
    noise: Array
    rank: int
    islands: list[Islands]
    singletons: int
    empty_clusters: list[int]
    counted: int
    basis: list[Array] | None
    unnested: list[Array] | None = None

    def applied_to(self, gram: Gram) -> Gram:
        """The products of the columns less their effects, which leave the means as they were."""
        means, sums = gram.means, gram.matrix[..., 0, :]
        matrix = DD(*self.within) + means[..., :, None] * sums[..., None, :]
        norms = np.sqrt(np.maximum(matrix.hi[0].diagonal(), 0))
        rounding = self.noise / np.where(norms > 0, norms, np.inf)
        roughness, constant = np.zeros_like(gram.roughness), np.zeros_like(gram.constant)
        return replace(
            gram, matrix=matrix, rounding=rounding, roughness=roughness, constant=constant
        )

    def levels_of(self, rows: Rows) -> list[Array]:
        """For each factor, each row's level. A made-up case has none, and gets the mean effect."""
        if self.factors[0].column.name not in rows.labels:
            return []
        if "absorbed" not in rows.found:
            levels = [each.levels_of(rows.labels[each.column.name]) for each in self.factors]
            rows.found["absorbed"] = levels
        return rows.found["absorbed"]

    def leverage(self, rows: Rows) -> Array:
        """What the effects add to each row's leverage at weight 1; or NaN."""
        if not (levels := self.levels_of(rows)):
            return np.full(rows.columns.height, 1 / self.factors[0].weights.sum())
        if self.basis is None:
            return np.full(rows.columns.height, np.nan)
        largest = int(np.argmax([len(each.rows) for each in self.factors]))
        leverage: Array = 1 / self.factors[largest].weights[levels[largest]]
        step = max(256, (1 << 16) // max(1, self.basis[0].shape[1]))
        for start in range(0, len(leverage), step):
            z = summed(self.basis, levels, run := slice(start, start + step))
            leverage[run] += np.einsum("ij,ij->i", z, z)
        return leverage

    def unlinked(self, rows: Rows) -> Array:
        """The rows whose levels no fitted rows connect, so that their sum is not settled."""
        apart, levels = np.zeros(rows.columns.height, bool), self.levels_of(rows)
        for each in self.islands if levels else ():
            apart |= each.first[levels[each.factors[0]]] != each.second[levels[each.factors[1]]]
        return apart

    def on_the_target(self, coefficients: Array) -> list[Array]:
        """Each level's effect. The first factor carries the constant, and in each set of linked
        levels the first of every other factor has none."""
        direction = np.concatenate([[0.0], -coefficients[1:], [1.0]])
        found = [each.effects @ direction for each in self.factors]
        found[0] += coefficients[0]
        apart = {each.factors: (each.first, each.second) for each in self.islands}
        for at in range(1, len(found)):
            first, own = apart.get((0, at)) or (np.zeros(len(found[i]), np.intp) for i in (0, at))
            bases = found[at][np.unique(own, return_index=True)[1]]
            found[0], found[at] = found[0] + bases[first], found[at] - bases[own]
        return found


def summed(tables: Sequence[Array], levels: Sequence[Array], run: slice) -> Array:
    """For a run of rows, the sum over the factors of their levels' rows of `tables`."""
    total: Array = tables[0].take(levels[0][run], axis=0)
    for table, level in zip(tables[1:], levels[1:], strict=True):
        total += table.take(level[run], axis=0)
    return total
