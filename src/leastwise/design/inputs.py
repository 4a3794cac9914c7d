"""A block's columns as expressions read them: as they are, or with a design's blanks filled."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.moments import Keys
from leastwise.design.evaluation import Inputs
from leastwise.design.keys import keys_of, relabelled
from leastwise.design.levels import MISSING
from leastwise.design.terms import Design
from leastwise.tables import Block, Column

Used = slice | Array


def raw_inputs(block: Block, used: Used, columns: Sequence[Column]) -> Inputs:
    def keys(name: str) -> Keys:
        return Keys(block.levels[name].codes[used], block.levels[name].keys)

    by_name = {column.name: column for column in columns}
    return Inputs(_height(block, used), partial(_number, block, used), keys, by_name)


def design_inputs(design: Design, block: Block, used: Used, fitting: bool) -> Inputs:
    """For rows whose only gaps are those that the design fills."""
    fills = design.imputation
    means, made = dict(fills.means or ()) if fills else {}, dict[str, Keys]()

    def number(name: str) -> Array:
        values = _number(block, used, name)
        if name in means and (gap := np.isnan(values)).any():
            return np.where(gap, np.float64(means[name]), values)
        return values

    def keys(name: str) -> Keys:
        if name not in made:
            made[name] = level_keys(design, block, used, name)
            if (rule := design.rule.get(name)) is not None:
                labels = [rule.level_of(key, fitting) for key in made[name].labels]
                made[name] = relabelled(made[name], labels)
        return made[name]

    return Inputs(_height(block, used), number, keys, design.column)


def _height(block: Block, used: Used) -> int:
    return len(range(block.height)[used]) if isinstance(used, slice) else len(used)


def _number(block: Block, used: Used, name: str) -> Array:
    if (truths := block.levels.get(name)) is None:
        return block.numbers[name][used]
    values: Array = np.array([*(key == "True" for key in truths.keys), np.nan])[truths.codes[used]]
    return values


def level_keys(design: Design, block: Block, used: Used, name: str) -> Keys:
    """A column's own levels, and one more if the design fills its blanks."""
    column = design.column[name]
    if design.imputation is None or name not in design.imputation.columns:
        return keys_of(block, column, used)
    levels = block.levels.get(column.name)
    gap = levels.codes[used] < 0 if levels else np.isnan(block.numbers[column.name][used])
    present, labels = keys_of(block, column, np.arange(block.height)[used][~gap])
    codes = np.full(len(gap), len(labels))
    codes[~gap] = present
    return relabelled(Keys(codes, []), [*labels, *[MISSING] * bool(gap.any())])
