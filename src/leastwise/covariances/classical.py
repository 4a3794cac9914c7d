"""Errors that assume one spread for every row."""

from typing import Self

from leastwise.covariances.base import Covariance
from leastwise.passes.estimate import Estimate
from leastwise.spec.request import Spec


class Classical(Covariance, frozen=True, tag="classical"):
    @classmethod
    def asked_for(cls, spec: Spec) -> Self | None:
        return cls() if str(spec.se or "classical").lower() == "classical" else None

    @property
    def name(self) -> str:
        return "classical"

    def scale(self, fit: Estimate) -> float | None:
        return fit.sigma
