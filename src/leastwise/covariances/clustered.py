"""Errors that allow the rows of a cluster to move together, as `sandwich::vcovCL` defines them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from msgspec.structs import replace

from leastwise.core.dd import Array
from leastwise.covariances.sandwich import Sandwich, pulls
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.passes.estimate import Estimate
from leastwise.passes.scored import Scored
from leastwise.passes.steps import Question, Step
from leastwise.spec.request import Spec
from leastwise.wording import counted


class Clustered(Sandwich, frozen=True, tag="clustered"):
    kind: Literal["HC0", "HC1"]
    clusters: int = 0

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        if spec.cluster is None:
            return None
        if (kind := str(spec.se or "HC1").upper()) not in ("HC0", "HC1"):
            raise LeastwiseError(
                "Clustered errors are HC1 (the default) or HC0. Leave out ", Option("se"), "."
            )
        return cls("HC0" if kind == "HC0" else "HC1")

    @property
    def name(self) -> str:
        return self.kind

    def measured(self, fit: Estimate) -> Question[Self]:
        if fit.sigma is None:
            return self
        scores = yield from Step(fit, _scores)
        if (count := len(scores.labels)) < 2:
            raise LeastwiseError(
                f"{fit.design.cluster} puts every row in one cluster. Choose a column with several."
            )
        correction = count / (count - 1)
        correction *= (fit.n - 1) / fit.df_residual if self.kind == "HC1" else 1
        return replace(self, meat=correction * (scores.sums @ scores.sums.T), clusters=count)

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        if self.meat is not None:
            how = f"{fit.design.cluster} ({counted(self.clusters, 'cluster')}, {self.kind})"
            yield Problem("robust_errors", f"Standard errors and tests are clustered by {how}.")


@dataclass(frozen=True)
class _Scores:
    labels: Sequence[str]
    sums: Array

    def __add__(self, other: _Scores) -> _Scores:
        place = {label: index for index, label in enumerate(self.labels)}
        theirs = [place.setdefault(label, len(place)) for label in other.labels]
        sums = np.zeros((len(self.sums), len(place)))
        sums[:, : len(self.labels)] = self.sums
        sums[:, theirs] += other.sums
        return _Scores(list(place), sums)


def _scores(scored: Scored) -> _Scores:
    size, pull = len(scored.fit.solution.kept), pulls(scored)
    codes, labels = scored.rows.labels[str(scored.fit.design.cluster)]
    sums = np.zeros((size, len(labels)))
    for run, z in scored.bases():
        cells = np.add.outer(np.arange(size) * len(labels), codes[run])
        np.add.at(sums.reshape(-1), cells.ravel(), (z * pull[run]).ravel())
    return _Scores(labels, sums)
