"""Robust and clustered standard errors, as R's sandwich package defines them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.errors import LeastwiseError
from leastwise.model.fit import Fit
from leastwise.model.inference import Sandwich
from leastwise.model.second_pass import LEVERAGE_ONE, Scored, fold_rows

_LEVERAGE_POWER = {"HC2": 0.5, "HC3": 1.0}


@dataclass(frozen=True)
class _RowScores:
    meat: Array
    blind: Array

    def __add__(self, other: _RowScores) -> _RowScores:
        return _RowScores(self.meat + other.meat, self.blind + other.blind)


@dataclass(frozen=True)
class _ClusterScores:
    labels: Sequence[str]
    sums: Array

    def __add__(self, other: _ClusterScores) -> _ClusterScores:
        place = {label: index for index, label in enumerate(self.labels)}
        theirs = [place.setdefault(label, len(place)) for label in other.labels]
        sums = np.zeros((len(self.sums), len(place)))
        sums[:, : len(self.labels)] = self.sums
        sums[:, theirs] += other.sums
        return _ClusterScores(list(place), sums)


def scores(scored: Scored) -> Any:
    """A block's share of the meat, in units of σ². Shares add."""
    fit, size = scored.fit, len(scored.fit.solution.kept)
    pulls = scored.weights * scored.residual / (fit.sigma or 1.0)
    if fit.design.cluster is not None:
        codes, labels = scored.rows.labels[fit.design.cluster]
        sums = np.zeros((size, len(labels)))
        for run, z in scored.bases():
            cells = np.add.outer(np.arange(size) * len(labels), codes[run])
            np.add.at(sums.reshape(-1), cells.ravel(), (z * pulls[run]).ravel())
        return _ClusterScores(labels, sums)
    meat, blind = np.zeros((size, size)), np.zeros((size, size))
    for run, z in scored.bases():
        pull = pulls[run]
        if fit.se in _LEVERAGE_POWER:
            leverage = np.einsum("ij,ij->j", z, z) * scored.weights[run]
            if (alone := leverage > LEVERAGE_ONE).any():
                blind += z[:, alone] * scored.weights[run][alone] @ z[:, alone].T
            pull = pull / np.where(alone, np.inf, 1 - leverage) ** _LEVERAGE_POWER[fit.se]
        z *= pull
        meat += z @ z.T
    return _RowScores(meat, blind)


def with_scores(fit: Fit, total: _RowScores | _ClusterScores) -> Fit:
    """The fit with the robust errors that all its rows' scores give."""
    df = fit.n - fit.rank
    if isinstance(total, _RowScores):
        meat = total.meat * (fit.n / df if fit.se == "HC1" else 1)
        return replace(fit, sandwich=Sandwich(meat, total.blind if total.blind.any() else None))
    if (count := len(total.labels)) < 2:
        raise LeastwiseError(
            f"{fit.design.cluster} puts every row in one cluster. Choose a column with several."
        )
    correction = count / (count - 1) * ((fit.n - 1) / df if fit.se == "HC1" else 1)
    return replace(fit, sandwich=Sandwich(correction * (total.sums @ total.sums.T), None, count))


def needs_sandwich(fit: Fit) -> bool:
    return fit.se != "classical" and fit.sigma is not None


def with_robust_errors(fit: Fit, data: Any) -> Fit:
    return with_scores(fit, fold_rows(fit, data, scores)) if needs_sandwich(fit) else fit
