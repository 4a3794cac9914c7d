"""From moments to a `Fit`. No row is read here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from leastwise.core.gram import Gram, assemble
from leastwise.core.moments import Moments
from leastwise.core.solve import solve, solve_if_vouched
from leastwise.design.coding import Coding, Level, in_order
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError
from leastwise.model.descent import descend
from leastwise.model.fit import Fit
from leastwise.model.provenance import Provenance
from leastwise.model.settings import Settings
from leastwise.wording import counted

#: For each factor, how to show the keys that are not shown as they are.
Labels = Mapping[str, Mapping[str, str]]


@lru_cache(maxsize=32)
def coding_without_levels(design: Design) -> Coding:
    return Coding(design, {})


def coded(
    design: Design, moments: Moments, labels: Labels, every_level: bool
) -> tuple[Coding, Moments]:
    """The model's columns, and the moments with their levels in the same order."""
    if not design.factors:
        return coding_without_levels(design), moments
    levels = {}
    for name in design.factors:
        counts = zip(moments.levels[name], moments.level_counts(name).tolist(), strict=True)
        levels[name] = in_order([Level(k, labels[name].get(k, k), n) for k, n in counts if n])
        if len(levels[name]) == moments.rows > 2:
            raise LeastwiseError(
                f"{name} gives each of the {moments.rows:,} rows its own level, so nothing could "
                "be learnt from it. If it is an id or free text, leave it out."
            )
    keys = {name: [level.key for level in each] for name, each in levels.items()}
    return Coding(design, levels, every_level), moments.at_levels(keys)


def gram_of(coding: Coding, moments: Moments) -> Gram:
    """With a leading axis of groups."""
    design = coding.design
    return assemble(moments, coding.places, design.intercept, design.layout.rounding)


def need_rows(rows: int, provenance: Provenance) -> None:
    if not rows:
        causes = " ".join(note.message for note in provenance.row_notes(rows))
        raise LeastwiseError(f"There are no rows to fit. {causes or 'The table is empty.'}")


def need_enough_rows(rows: int, coding: Coding, settings: Settings, provenance: Provenance) -> None:
    if rows < len(coding.names) and not (settings.ridge or settings.cross_validated):
        causes = "".join(f" {note.message}" for note in provenance.row_notes(rows))
        raise LeastwiseError(
            f"The model has {counted(len(coding.names), 'term')} but only {counted(rows, 'row')}, "
            f"so the data cannot settle it.{causes} Use fewer predictors, more rows, or --ridge."
        )


def estimate(
    coding: Coding, moments: Moments, settings: Settings, provenance: Provenance, final: bool
) -> Fit | None:
    """The fit; or None, unless these moments are `final`, if they cannot vouch for its digits."""
    gram = gram_of(coding, moments).group(0)
    solution = (solve if final else solve_if_vouched)(gram, settings.ridge)
    if solution is None:
        return None
    fit = Fit(coding, moments, solution, settings, provenance)
    if settings.descent is None:
        return fit
    reached, descent = descend(settings.descent, fit, gram)
    return replace(fit, solution=reached, descent=descent)
