"""What a kind of model owns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np

from leastwise.core.centred import Centred
from leastwise.core.gram import Gram
from leastwise.core.moments import Moments
from leastwise.core.solution import Solution
from leastwise.covariances.base import Covariance
from leastwise.design.coding import Coding
from leastwise.design.rows import Encoder
from leastwise.errors import LeastwiseError, Problem
from leastwise.passes.estimate import Estimate, gram_of
from leastwise.passes.gather import Folds, Gathered
from leastwise.passes.passes import Passes
from leastwise.passes.provenance import Provenance
from leastwise.passes.steps import Question, Step, known
from leastwise.spec.request import Spec


@dataclass(frozen=True)
class Evidence:
    """What an estimator works from. `final` says that no more precise moments are to be had."""

    coding: Coding
    moments: Moments
    provenance: Provenance
    final: bool = True
    by_fold: Moments | None = None
    #: None where the rows are gone, as in a merge.
    passes: Passes | None = None
    #: All that the first pass found, with the total of the estimator's own step.
    gathered: Gathered | None = None

    @cached_property
    def gram(self) -> Gram:
        return gram_of(self.coding, self.moments).group(0)


class Estimator(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True, tag=True):
    """A kind of model, with what it has learnt beside the coefficients. The fields are saved.

    It supports nothing that it does not claim.
    """

    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        """The estimator, if the request is for it. Bad values are refused here."""
        raise NotImplementedError

    def estimate(self, evidence: Evidence) -> tuple[Self, Solution] | None:
        """None, unless the evidence is final, if its moments cannot vouch for the digits."""
        raise NotImplementedError

    def alongside(self, encoder: Encoder) -> Step[Any] | None:
        """What it needs of the first pass beside the moments."""
        return None

    def coded(self, coding: Coding) -> Coding:
        """The model's columns, if what it has learnt changes them."""
        return coding

    def refined(self, fit: Estimate) -> Question[tuple[Self, Solution]]:
        """If it `reads_rows`: the answer, from the start that `estimate` gave."""
        return known((self, fit.solution))

    @property
    def reads_rows(self) -> bool:
        return False

    @property
    def estimand(self) -> str:
        """What it estimates of the target, unless that is the average: "75th percentile"."""
        return ""

    @property
    def pseudo_r_squared(self) -> float | None:
        """What stands in for R², where there is an `estimand`."""
        return None

    @property
    def name(self) -> str:
        """As a sentence would have it: "ridge"."""
        raise NotImplementedError

    @property
    def objective(self) -> str:
        """What must agree between fits that are merged, in words."""
        return self.name

    @property
    def folds(self) -> Folds | None:
        """Those whose moments it needs."""
        return None

    @property
    def is_least_squares(self) -> bool:
        """Whether σ, the likelihood and the usual tests hold."""
        return False

    @property
    def is_linear(self) -> bool:
        """Whether estimates are linear in the target, so that leverage gives left-out errors."""
        return False

    @property
    def estimates_the_mean(self) -> bool:
        """Whether its residuals can calibrate a range for one new case."""
        return self.is_linear

    @property
    def is_penalised(self) -> bool:
        """If so it keeps every level, takes more terms than rows, and has no residual df."""
        return False

    @property
    def selects(self) -> bool:
        """Whether a coefficient of zero means that it left the term out."""
        return False

    @property
    def merges(self) -> bool:
        """Whether moments alone give the fit on more rows."""
        return False

    def covariance(self, spec: Spec) -> Covariance:
        if spec.cluster is not None or str(spec.se).lower() not in ("none", "classical"):
            raise LeastwiseError(
                f"Standard errors, robust or not, do not apply to {self.name}. "
                "Leave out one or the other."
            )
        return Covariance()

    def refit(self, gram: Gram) -> Solution:
        """The same model on other rows, for validation."""
        raise LeastwiseError(f"Moments alone cannot refit {self.name}, so it is not validated.")

    def notes(self, fit: Estimate) -> Iterator[Problem]:
        return iter(())

    def to_dict(self) -> dict[str, Any]:
        """Its part of a fit's JSON."""
        return {}

    def for_saving(self) -> Self:
        return self


def splits(coding: Coding, by_fold: Moments) -> Iterator[tuple[int, Gram, Gram]]:
    """For each fold with rows: its number, the Gram matrix of all other rows, and its own."""
    for fold in _filled(by_fold):
        # Adding the others, not subtracting from the total, keeps an absent level exactly zero.
        rest, own = by_fold.pooled(without=fold), by_fold.group(fold)
        yield fold, gram_of(coding, rest).group(0), gram_of(coding, own).group(0)


def centred_folds(coding: Coding, by_fold: Moments) -> list[Centred]:
    """The products of each fold that has rows."""
    return [Centred.of(gram_of(coding, by_fold.group(at)).group(0)) for at in _filled(by_fold)]


def _filled(by_fold: Moments) -> list[int]:
    filled: list[int] = np.flatnonzero(by_fold.counts[0]).tolist()
    if len(filled) < 2:
        raise LeastwiseError("There are too few rows to cross-validate. Use more rows.")
    return filled
