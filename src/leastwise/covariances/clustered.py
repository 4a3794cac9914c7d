"""Errors that allow the rows of a cluster to move together.

HC0 and HC1 are those of `sandwich::vcovCL`, on G − 1 degrees of freedom for G clusters. They are
too small when clusters are few, so the default is then CR2, on Satterthwaite's.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Literal, Self, get_args

import numpy as np
from msgspec.structs import replace

from leastwise.core.dd import Array
from leastwise.covariances import few_clusters
from leastwise.covariances.confined import confined
from leastwise.covariances.sandwich import NEGLIGIBLE, Sandwich
from leastwise.covariances.scores import Scores, basis_size
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.passes.estimate import Estimate
from leastwise.passes.steps import Question, Step
from leastwise.spec.request import Spec
from leastwise.wording import counted

Kind = Literal["HC0", "HC1", "CR2"]

MANY_CLUSTERS = 50


class Clustered(Sandwich, frozen=True, tag="clustered"):
    """`kind` is None until the number of clusters settles it.

    `clusters` counts those of each column. Only CR2 has `roots`, which give its degrees of freedom.
    They describe each cluster, so it also keeps the number of rows in the `smallest`.
    """

    kind: Kind | None = None
    clusters: tuple[int, ...] = ()
    roots: Array | None = None
    smallest: int = 0

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        asked = None if spec.se is None else str(spec.se).upper()
        has_none = spec.cluster is None or (
            type(spec.cluster) in (list, tuple) and not spec.cluster
        )
        if has_none and asked == "CR2":
            raise LeastwiseError(
                "CR2 is for clustered rows. Name their column with ",
                Option("cluster"),
                ", or for independent rows use ",
                Option("se", "HC2"),
                ".",
            )
        if has_none:
            return None
        if asked not in (None, *get_args(Kind)):
            raise LeastwiseError(
                f"Clustered errors are CR2, HC1 or HC0, not {spec.se}. Leave out ",
                Option("se"),
                " to let the number of clusters choose.",
            )
        return cls(next((kind for kind in get_args(Kind) if kind == asked), None))

    @property
    def name(self) -> str:
        return self.kind or "HC1"

    def measured(self, fit: Estimate) -> Question[Self]:
        if fit.sigma is None:
            return self
        scores = yield from Step(fit, partial(Scores.of, most=self._most_moments(fit)))
        effects, size = fit.coding.effects, len(fit.solution.kept)
        empty = effects.empty_clusters if effects else [0] * len(scores.counts)
        live = [count - none for count, none in zip(scores.counts, empty, strict=True)]
        counts = tuple(live[: len(scores.labels)])
        for name, count in zip(fit.design.clusters, counts, strict=True):
            if count < 2:
                raise LeastwiseError(
                    f"{name} puts every row in one cluster. Choose a column with several."
                )
        if scores.moments is not None:
            moments, sums = scores.moments[:, :-1, :-1], scores.moments[:, -1, :-1]
            meat, blind, roots = few_clusters.corrected(moments, sums)
            meat, blind, smallest = meat[:size, :size], blind[:size, :size], int(scores.rows.min())
            return type(self)("CR2", counts, roots, smallest, meat=meat, blind=_if_any(blind))
        if self.kind == "CR2":
            raise _too_large(fit)
        meats = [
            count / (count - 1) * meat for count, meat in zip(live, scores.meats(fit), strict=True)
        ]
        blind = yield from confined(fit, scores, meats)
        meat = meats[0] if len(meats) == 1 else meats[0] + meats[1] - meats[2]
        if self.kind != "HC0":
            meat *= (fit.counted_rows - 1) / (fit.counted_rows - _parameters(fit))
        return type(self)(self.kind or "HC1", counts, meat=meat, blind=_if_any(blind))

    def _most_moments(self, fit: Estimate) -> int:
        """With more clusters than this, CR2 is not to be had, so their moments are not gathered."""
        room, effects = few_clusters.MOST_CELLS // basis_size(fit) ** 2, fit.coding.effects
        if effects and effects.unnested is None:
            room = 0
        if len(fit.design.clusters) == 1 and self.kind in (None, "CR2"):
            empty = effects.empty_clusters[0] if effects else 0
            return room if self.kind else min(room, MANY_CLUSTERS - 1 + empty)
        if self.kind == "CR2":
            raise LeastwiseError(
                "CR2 is for one column of clusters. For two, leave out ", Option("se"), "."
            )
        return 0

    def variances(self, directions: Array) -> Array:
        """Scores that cancel are no evidence of a small error, and two-way ones can go below 0."""
        variances = super().variances(directions)
        variances[variances < NEGLIGIBLE * np.einsum("ij,ij->j", directions, directions)] = np.nan
        return variances

    def df(self, fit: Estimate, directions: Array) -> Array | float:
        if self.roots is None:
            return min(self.clusters, default=2) - 1
        return few_clusters.satterthwaite(self.roots, directions)

    def joint(self, fit: Estimate, directions: Array, wald: float) -> tuple[float, float]:
        if self.roots is None:
            return wald, min(self.clusters) - 1
        if np.isnan(wald):
            return wald, np.nan
        eta = few_clusters.hotelling(self.roots, np.linalg.qr(directions)[0])
        df = eta - directions.shape[1] + 1
        return (wald * df / eta, df) if df > 0 else (np.nan, np.nan)

    def turned(self, turn: Array) -> Self:
        roots = None if self.roots is None else self.roots @ turn.T
        return replace(super().turned(turn), roots=roots)

    def why_undefined(self, fit: Estimate, terms: str) -> Problem:
        names = " and ".join(fit.design.clusters)
        return Problem(
            "single_cluster",
            f"Clustered by {names}, there is no error or test for {terms}. Errors come from how "
            "clusters differ, so they are undefined for an effect that rests on a single cluster",
            ", or whose two-way variance is not above zero." if len(self.clusters) > 1 else ".",
        )

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        if self.meat is None:
            return
        each = zip(fit.design.clusters, self.clusters, strict=True)
        how = " and ".join(f"{name} ({counted(count, 'cluster')})" for name, count in each)
        fewest = min(self.clusters)
        df = counted(fewest - 1, "degree") if self.roots is None else "Satterthwaite's degrees"
        yield Problem(
            "robust_errors",
            f"Standard errors and tests are clustered by {how}: {self.kind}, on {df} of freedom.",
        )
        if self.roots is None and fewest < MANY_CLUSTERS:
            yield Problem(
                "few_clusters",
                f"With only {fewest} clusters, {self.kind} errors tend to be too small.",
            )


def _parameters(fit: Estimate) -> int:
    """K, in HC1's correction (n − 1)/(n − K)."""
    return fit.rank + (fit.coding.effects.counted if fit.coding.effects else 0)


def _if_any(blind: Array) -> Array | None:
    return blind if blind.any() else None


def _too_large(fit: Estimate) -> LeastwiseError:
    if fit.coding.effects and fit.coding.effects.unnested is None:
        return LeastwiseError(
            "CR2 must write out the absorbed effects that cross the clusters, and they have too "
            "many levels. Use ",
            Option("se", "HC1"),
            ".",
        )
    size = basis_size(fit)
    return LeastwiseError(
        f"With {counted(size, 'term')}, CR2 can take {few_clusters.MOST_CELLS // size**2:,} "
        f"clusters, and {fit.design.clusters[0]} has more. Use fewer terms, or ",
        Option("se", "HC1"),
        ".",
    )
