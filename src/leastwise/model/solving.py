"""From moments to a `Result`."""

from __future__ import annotations

from functools import lru_cache

from leastwise.core.moments import Moments
from leastwise.covariances.base import Covariance
from leastwise.design.coding import Coding
from leastwise.design.pooling import Labels, settle_levels
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError, Option
from leastwise.estimators.base import Estimator, Evidence
from leastwise.model.result import Result
from leastwise.passes.provenance import Provenance
from leastwise.wording import counted


@lru_cache(maxsize=32)
def coding_without_levels(design: Design) -> Coding:
    return Coding(design, {})


def coded(
    design: Design, moments: Moments, labels: Labels, every_level: bool
) -> tuple[Coding, Moments]:
    """The model's columns, and the moments with their levels in the same order."""
    if not design.factors:
        return coding_without_levels(design), moments
    design, levels, moments = settle_levels(design, moments, labels)
    for name in design.factors:
        if len(levels[name]) == moments.rows > 2:
            raise LeastwiseError(
                f"{name} gives each of the {moments.rows:,} rows its own level, so nothing could "
                "be learnt from it. If it is an id or free text, leave it out."
            )
    return Coding(design, levels, every_level), moments


def need_rows(rows: int, provenance: Provenance) -> None:
    if not rows:
        causes = " ".join(note.message for note in provenance.row_notes(rows))
        raise LeastwiseError(f"There are no rows to fit. {causes or 'The table is empty.'}")


def need_enough_rows(
    rows: int, coding: Coding, estimator: Estimator, provenance: Provenance
) -> None:
    if rows < len(coding.names) and not estimator.is_penalised:
        causes = "".join(f" {note.message}" for note in provenance.row_notes(rows))
        raise LeastwiseError(
            f"The model has {counted(len(coding.names), 'term')} but only {counted(rows, 'row')}, "
            f"so the data cannot settle it.{causes} Use fewer predictors, more rows, or ",
            Option("ridge", "cv"),
            ".",
            code="too_few_rows",
        )


def solved(evidence: Evidence, estimator: Estimator, covariance: Covariance) -> Result | None:
    """The fit; or None, unless the evidence is final, if it cannot vouch for the digits."""
    if (found := estimator.estimate(evidence)) is None:
        return None
    learnt, solution = found
    return Result(
        learnt.coded(evidence.coding),
        evidence.moments,
        solution,
        evidence.provenance,
        learnt,
        covariance,
    )
