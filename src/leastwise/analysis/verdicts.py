"""What the checks find, as data. Their sentences are in `views/checks.py`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from leastwise.analysis.coverage import Held
from leastwise.analysis.remedies import Remedy
from leastwise.analysis.suspects import Suspect

#: Why a check was not run.
Reason = Literal[
    "few_rows",
    "perfect",
    "unfinished",
    "quantile",
    "penalty",
    "no_leverage",
    "no_range",
    "sampled",
    "sorted",
    "wide",
    "costly",
]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """`size` is the figure that was judged. Only a raised one has remedies or suspects."""

    name: ClassVar[str]
    raised: bool
    size: float
    remedies: tuple[Remedy, ...] = ()
    suspects: tuple[Suspect, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Curvature(Verdict):
    """`along` is a predictor, or None for the estimate."""

    name = "curvature"
    along: str | None = None


@dataclass(frozen=True, kw_only=True)
class UnevenSpread(Verdict):
    name = "uneven_spread"
    along: str | None = None
    rising: bool = True


@dataclass(frozen=True, kw_only=True)
class HeavyTails(Verdict):
    """`widespread` says that it is not the suspects alone."""

    name = "heavy_tails"
    widespread: bool = False


@dataclass(frozen=True, kw_only=True)
class InfluentialRows(Verdict):
    name = "influential_rows"


@dataclass(frozen=True, kw_only=True)
class SerialCorrelation(Verdict):
    """`allowed_for` says that they are alike, and that the standard errors allow for it."""

    name = "serial_correlation"
    allowed_for: bool = False
    wanders: bool = False


@dataclass(frozen=True, kw_only=True)
class Collinearity(Verdict):
    """`exact` says that some predictors repeat others exactly."""

    name = "collinearity"
    terms: tuple[str, ...] = ()
    exact: bool = False


@dataclass(frozen=True, kw_only=True)
class TooFewRows(Verdict):
    name = "too_few_rows"
    rows: int
    terms: int
    wanted: int


@dataclass(frozen=True, kw_only=True)
class Coverage(Verdict):
    name = "coverage"
    level: float
    whole: Held
    worst: Held


@dataclass(frozen=True)
class Setting:
    """What the wording depends on. `judged` is the rows seen, if they were only a sample."""

    target: str
    ranges: Literal["textbook", "calibrated", "none"]
    errors: Literal["classical", "robust", "none"]
    penalised: bool
    #: Whether `unusual` takes this model.
    searchable: bool
    judged: int | None


@dataclass(frozen=True)
class Verdicts:
    """Every check is in one of the two."""

    run: tuple[Verdict, ...]
    not_run: dict[str, Reason]
    setting: Setting
