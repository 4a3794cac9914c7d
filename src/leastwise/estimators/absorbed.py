"""Least squares with absorbed effects: `y ~ x | firm + year`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, Self

import msgspec
import numpy as np

from leastwise.core import precise
from leastwise.core.absorbing import Absorber, NotConverged, basis_beyond
from leastwise.core.columns import Columns
from leastwise.core.dd import DD, Array
from leastwise.core.gram import Gram
from leastwise.core.solution import Solution
from leastwise.core.solve import solve, solve_if_vouched
from leastwise.covariances import choose_covariance
from leastwise.covariances.base import Covariance
from leastwise.covariances.clustered import MANY_CLUSTERS
from leastwise.design.coding import Coding
from leastwise.design.effects import AbsorbedFactor, Effects, Islands
from leastwise.design.keys import NumberLabels
from leastwise.design.rows import Encoder
from leastwise.engines.dataset import Request
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.estimators.base import Estimator, Evidence
from leastwise.passes.estimate import Estimate, gram_of
from leastwise.passes.panel import LevelSums
from leastwise.passes.projection import Projection
from leastwise.passes.steps import Step
from leastwise.spec.request import Spec
from leastwise.tables import Block
from leastwise.wording import counted, listing

# A column goes if the effects leave less than this share of its spread: as found from the rows,
# and as found by subtracting products, which squares the error.
_EXPLAINED, _EXPLAINED_ROUGHLY = 1e-9, 1e-6
# The error of those subtracted products, in units of the fast kernel's.
_ROUGHNESS = 256


class Absorbed(Estimator, frozen=True, tag="absorbed"):
    effects: Effects | None = None
    #: Whether CR2 was asked for by name, so that many clusters may need the effects written out.
    for_cr2: bool = False

    name = "a model with absorbed effects"
    is_least_squares = is_linear = True

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        """Only the formula can ask, and it is read later."""
        return None

    @classmethod
    def in_place_of(cls, other: Estimator, spec: Spec) -> Self:
        if not other.is_least_squares:
            what = "gradient descent" if spec.descent else other.name
            raise LeastwiseError(
                f"Effects can be absorbed only by exact least squares, not by {what}. "
                "Leave that out, or write the factors before the | as C(firm)."
            )
        if spec.by is not None:
            raise LeastwiseError(
                "Effects cannot be absorbed with ",
                Option("by"),
                ". Fit each group with ",
                Option("where"),
                ", or write the factors before the | as C(firm).",
            )
        return cls(for_cr2=str(spec.se).upper() == "CR2")

    def alongside(self, encoder: Encoder) -> Step[Any]:
        return LevelSums.step(encoder)

    def covariance(self, spec: Spec) -> Covariance:
        return choose_covariance(spec)

    def coded(self, coding: Coding) -> Coding:
        assert self.effects is not None
        return coding.absorbing(self.effects)

    def estimate(self, evidence: Evidence) -> tuple[Self, Solution]:
        """From the moments where they vouch for the digits, and otherwise from one more pass."""
        try:
            effects = _effects(evidence, self.for_cr2)
        except NotConverged:
            raise LeastwiseError(
                f"The effects of {listing(evidence.coding.design.absorbed)} did not converge, "
                "because so few rows link their levels. Absorb fewer factors, or coarser ones."
            ) from None
        raw, passes = evidence.gram, evidence.passes
        spreads = raw.spread_norms
        gram = gram_of(evidence.coding.absorbing(effects), evidence.moments).group(0)
        rough = replace(
            gram, roughness=raw.roughness + spreads * (_ROUGHNESS * spreads + raw.norms)
        )
        if passes is None or not passes.dataset.table.rereadable:
            solution = solve(rough)
        elif (found := solve_if_vouched(rough) if raw.roughness.any() else None) is not None:
            solution = found
        else:
            noise = np.maximum(raw.noise, _EXPLAINED * spreads)
            effects = msgspec.structs.replace(
                effects, within=_reread(evidence, effects), noise=noise
            )
            solution = solve(gram_of(evidence.coding.absorbing(effects), evidence.moments).group(0))
        total = spreads[-1] ** 2 if spreads[-1] > 2 * raw.noise[-1] else 0.0
        return msgspec.structs.replace(self, effects=effects), _without_constant(solution, total)

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        effects = self.effects
        assert effects is not None
        each = [f"{f.column.name} ({counted(len(f.rows), 'level')})" for f in effects.factors]
        yield Problem(
            "absorbed",
            f"The effects of {listing(each)} are absorbed: they are in the model, in place of the "
            "intercept, and each coefficient compares rows at the same levels.",
        )
        if effects.singletons:
            yield Problem(
                "singletons",
                f"{counted(effects.singletons, 'row')} alone in a level can be fitted exactly. "
                "Such rows have no say in the coefficients, and robust errors do not count them.",
            )
        for apart in effects.islands:
            names = [effects.factors[at].column.name for at in apart.factors]
            yield Problem(
                "unlinked_effects",
                f"The levels of {listing(names)} fall into {apart.first.max() + 1:,} sets that "
                "no row links. Effects can be compared only within a set.",
            )
        if effects.basis is None:
            yield Problem(
                "no_leverage",
                "With this many levels in several factors, the uncertainty of each effect is not "
                "worked out, so ranges and leverage are undefined.",
            )

    def refit(self, gram: Gram) -> Solution:
        raise LeastwiseError(
            "Folds would split the levels of absorbed effects, so there is no k-fold error. "
            "Use lw.leave_one_out, or write those factors before the |, as in y ~ x + C(firm)."
        )

    def for_saving(self) -> Self:
        assert self.effects is not None
        return type(self)(msgspec.structs.replace(self.effects, unnested=None))


def _without_constant(solution: Solution, tss: float) -> Solution:
    """The constant is one of the effects, so it is no term, and no direction of the basis."""
    kept, factor, row = solution.kept.copy(), solution.factor.copy(), solution.centre_row.copy()
    kept[0] = factor[0] = row[0] = 0
    return replace(solution, kept=kept, factor=factor, centre_row=row, tss=np.array(tss))


def _effects(evidence: Evidence, for_cr2: bool) -> Effects:
    assert evidence.gathered is not None
    panel: LevelSums = evidence.gathered.alongside
    design, raw, network = evidence.coding.design, evidence.gram, panel.network
    absorbed, means = range(len(design.absorbed)), raw.means.hi
    sums = panel.coded_sums(evidence.coding)
    for table, totals in zip(sums, network.totals, strict=False):
        table -= np.multiply.outer(means, totals).T
        table[:, 0] = 0
    absorber = Absorber(network, absorbed)
    found = [np.ascontiguousarray(each) for each in absorber.solve(sums, raw.spread_norms)]
    explained = sum(table.T @ each for table, each in zip(sums, found, strict=True))
    within = raw.spread - (explained + np.transpose(explained)) / 2
    pairs = ((pair, network.islands(*pair)) for pair in combinations(absorbed, 2))
    islands = [Islands(pair, *apart) for pair, apart in pairs if apart is not None]
    rank = absorber.rank({each.factors: int(each.first.max()) + 1 for each in islands})
    clusters = [panel.names.index(name) for name in design.clusters]
    nested = [at for at in absorbed if any(network.is_nested(at, c) for c in clusters)]
    others = [at for at in absorbed if at not in nested]
    lone = panel.counts.singletons(len(absorbed))
    groupings = [[at] for at in clusters] + [clusters] * (len(clusters) == 2)
    empty = [panel.counts.emptied(lone, each) for each in groupings]
    free = 1 + sum(
        max(network.sizes[at] - panel.counts.emptied(lone, [at]) - 1, 0) for at in others
    )
    is_few = len(clusters) == 1 and (
        for_cr2 or network.sizes[clusters[0]] - empty[0] < MANY_CLUSTERS
    )
    return Effects(
        factors=[_factor(evidence, panel, at, found[at]) for at in absorbed],
        within=np.array([within, np.zeros_like(within)]),
        noise=np.maximum(raw.noise, _EXPLAINED_ROUGHLY * raw.spread_norms),
        rank=rank,
        islands=islands,
        singletons=lone.shape[1],
        empty_clusters=empty,
        counted=free if nested else rank - lone.shape[1],
        basis=absorber.basis(),
        unnested=basis_beyond(network, nested, others) if is_few else None,
    )


def _factor(evidence: Evidence, panel: LevelSums, at: int, effects: Array) -> AbsorbedFactor:
    column, keys = evidence.coding.design.column[panel.names[at]], panel.keys[at]
    assert evidence.gathered is not None
    spelt = evidence.gathered.cleaning.spellings(column.name) if column.fold_case else {}
    numbers = keys.values if isinstance(keys, NumberLabels) else None
    texts = list(keys) if numbers is None else []
    return AbsorbedFactor(
        column=column,
        numbers=numbers,
        texts=texts,
        spellings={key: spelt[key] for key in texts if spelt.get(key, key) != key},
        rows=panel.counts.totals[at].astype(np.int64),
        weights=panel.network.totals[at],
        effects=effects,
    )


def _reread(evidence: Evidence, effects: Effects) -> Array:
    """The products of the columns less their effects, from the rows. An error in the effects is at
    right angles to what they leave, so it shows here only as its square."""
    assert evidence.passes is not None
    coding, raw, size = evidence.coding.absorbing(effects), evidence.gram, evidence.gram.size
    encoder = Encoder(coding.design, selection=evidence.provenance.selection)
    centre = np.where(raw.plain, raw.means.hi, 0.0)
    last = np.arange(size) == size - 1
    image = Projection(coding, centre[:-1], np.eye(size, k=-1), np.zeros(size), last)

    def products(block: Block) -> DD:
        rows, total = encoder(block), DD(np.zeros((size + 1, size + 1)))
        for run, tile, columns in image.chunks(rows):
            columns[-1] = (tile[-1] - centre[-1]) - columns[-1]
            weights = None if rows.weights is None else rows.weights[run]
            total += precise.cross_products(Columns([columns.T], tile.shape[1]), weights)[0]
        return total

    total = evidence.passes.ask(Step(Request(encoder.columns, encoder.selection.keep), products))
    within = total - total[0, :, None] * (total[0] / total[0, :1])
    moved = np.abs(total.hi[0] / total.hi[0, 0] - (raw.means.hi - centre))[1:]
    slack = (1e-6 * raw.spread_norms + raw.noise)[1:] / raw.norms[0]
    if not np.isclose(total.hi[0, 0], raw.matrix.hi[0, 0], 1e-12, 0) or (moved > slack).any():
        raise LeastwiseError("The rows changed while they were being read. Fit them again.")
    within[0], within[:, 0] = DD(np.zeros(size + 1)), DD(np.zeros(size + 1))
    return np.array([within.hi, within.lo])
