"""From moments at every level to the model's own levels.

Rare levels are pooled by adding their moments, which is exact and needs no other pass.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from leastwise.core.dd import DD, Array
from leastwise.core.moments import Moments, joint_factors
from leastwise.design.coding import Level, known_levels, ordered
from leastwise.design.levels import MISSING, OTHER, LevelRule
from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError
from leastwise.tables import Column
from leastwise.tables.formats.arrays import AnyTable

#: For each factor, the label and the rank of the keys that have their own.
Labels = Mapping[str, Mapping[str, tuple[str, int | None]]]


def declared_ranks(table: AnyTable, column: Column) -> dict[str, int]:
    """By key, each level's place in the order that the table declares for it, if any."""
    order = table.level_order(column.name) if column.kind == "text" else ()
    return {column.key(label): rank for rank, label in enumerate(order)}


def settle_levels(
    design: Design, moments: Moments, labels: Labels
) -> tuple[Design, dict[str, list[Level]], Moments]:
    """The design with what it learns of its levels, the levels, and the moments in their order."""
    levels, rules = {}, dict(design.rule)
    for name in design.factors:
        if (rule := rules.get(name)) is not None:
            found = _levels(moments, name, labels)
            if rule.known is None or not rule.is_frozen:
                rule = rules[name] = changed(rule, known=known_levels(design, name, found))
            moments = _pooled(moments, rule, found)
            if OTHER in moments.levels[name] and OTHER not in (known := rule.known or ()):
                rules[name] = changed(rule, known=(*known, OTHER))  # An update began the pool.
        levels[name] = ordered(design, name, _levels(moments, name, labels))
    keys = {name: [level.key for level in each] for name, each in levels.items()}
    if (fills := design.imputation) is not None:
        pools = [name for name, rule in rules.items() if rule.min_rows]
        open_to_blanks = [
            n for n in keys if MISSING in keys[n] or (n in pools and OTHER in keys[n])
        ]
        fills = changed(fills, never_blank=tuple(n for n in keys if n not in open_to_blanks))
    if rules or fills:
        design = changed(design, rules=tuple(rules.values()), imputation=fills)
    return design, levels, moments.at_levels(keys)


def _levels(moments: Moments, name: str, labels: Labels) -> list[Level]:
    counts = zip(moments.levels[name], moments.level_counts(name).tolist(), strict=True)
    shown = {**labels.get(name, {}), OTHER: (OTHER, None), MISSING: (MISSING, None)}
    named = ((key, rows, *shown.get(key, (key, None))) for key, rows in counts if rows)
    return [Level(key, label, rows, rank) for key, rows, label, rank in named]


def _pooled(moments: Moments, rule: LevelRule, found: Sequence[Level]) -> Moments:
    name, known = rule.column, set(rule.known or ())
    if not (strays := [level for level in found if level.key not in known]):
        return moments
    if rule.summed and not (rule.min_rows and OTHER in known):
        raise LeastwiseError(
            f"{name} has a new level, and sum coding depends on them all. Refit on all the rows.",
            column=name,
        )
    in_pool = {OTHER, *(level.key for level in strays)}
    rare = np.array([key in in_pool for key in moments.levels[name]])
    kept = [key for key in moments.levels[name] if key not in in_pool]

    def added(table: DD, factors: Sequence[str]) -> DD:
        if name not in factors:
            return table
        axis = 1 + factors.index(name)
        by_level = table.apply(lambda half: np.moveaxis(half, axis, 0))
        pooled = by_level[np.append(np.flatnonzero(~rare), 0)]
        pooled[-1] = by_level[rare].sum()
        return pooled.apply(lambda half: np.moveaxis(half, 0, axis))

    def counted(counts: Array, factors: Sequence[str]) -> Array:
        return added(DD(counts.astype(np.float64)), factors).hi.astype(counts.dtype)

    parts = moments.parts
    return replace(
        moments,
        levels={**moments.levels, name: [*kept, OTHER]},
        tables={p: added(table, joint_factors(parts, p)) for p, table in moments.tables.items()},
        counts=[counted(n, part.factors) for part, n in zip(parts, moments.counts, strict=True)],
    )
