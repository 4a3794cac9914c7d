"""Made-up cases as rows, for the grids behind curves and the pairs behind differences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.moments import Keys
from leastwise.design.coding import Coding
from leastwise.design.evaluation import Inputs
from leastwise.design.levels import MISSING, OTHER
from leastwise.design.rows import DroppedRows, Rows
from leastwise.design.terms import Design
from leastwise.tables import Block, Column
from leastwise.tables.column import normalised

#: For each predictor, one value or an array of them. A category's value is its level's index.
Cases = Mapping[str, Array | float]


def case_rows(coding: Coding, cases: Cases) -> Rows:
    """Where an expression has no value, its column is NaN or infinite, and there is no error."""
    design, height = coding.design, max(map(np.size, cases.values()), default=1)
    full = {name: np.broadcast_to(np.asarray(v, float), height) for name, v in cases.items()}
    factors = {
        name: Keys(full[name].astype(np.intp), [level.key for level in levels])
        for name, levels in coding.levels.items()
    }
    for name in factors.keys() & design.layout.raw.keys():
        full[name] = _level_values(coding, name)[factors[name].codes]
    inputs = Inputs(height, full.__getitem__, factors.__getitem__, design.column)
    columns = design.layout.columns(inputs, target=False)
    offset = 0.0 if design.offset is None else inputs.values(design.offset)
    return Rows(Block(0, 0, {}, {}), slice(None), columns, factors, None, {}, DroppedRows(), offset)


def typed_columns(
    design: Design, columns: Sequence[Column], typed: Mapping[str, object]
) -> list[Column]:
    """How to read a typed case. `OTHER` and `MISSING` are text, even among levels of numbers."""
    own = {normalised(name) for name, value in typed.items() if str(value) in (OTHER, MISSING)}
    levelled = set(design.factors) - design.layout.raw.keys()
    return [
        Column(each.name, "text")
        if each.name in levelled and normalised(each.name) in own
        else each
        for each in columns
    ]


def _level_values(coding: Coding, name: str) -> Array:
    """For a column that the formula uses both as a category and as a number."""
    design = coding.design
    means = dict(design.imputation.means or ()) if design.imputation else {}

    def value(key: str) -> float:
        if key in (MISSING, OTHER):
            return means[name] if key == MISSING else np.nan
        if design.column[name].kind == "date":
            return float(np.datetime64(key, "s").astype(float)) / 86400
        return key == "True" if design.column[name].kind == "boolean" else float(key)

    return np.array([value(level.key) for level in coding.levels[name]], float)
