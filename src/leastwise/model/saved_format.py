"""The saved model, format version 1. docs/saved-models.md describes it for other readers.

Once a version is released its structs must not change: add a new version and a migration.
"""

from typing import Annotated, Any, Literal

import msgspec

from leastwise.design.coding import Level
from leastwise.design.terms import Design
from leastwise.model.settings import Settings
from leastwise.tables import Column

FORMAT = "leastwise-model"
GROUPS_FORMAT = "leastwise-groups"
VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
Size = Annotated[float, msgspec.Meta(ge=0)]
#: An array in row-major order. Its shape follows from the design and the levels.
Flat = list[float]


class Header(msgspec.Struct):
    """All that every version has."""

    format: str
    version: int


class Description(msgspec.Struct):
    """The sections that are not arrays, just as the file has them, for the checksum."""

    design: Any
    levels: Any
    settings: Any
    reading: Any


class _Strict(msgspec.Struct, forbid_unknown_fields=True):
    pass


class SavedMoments(_Strict):
    """`low` and `high` stop short of the target, whose extremes are two people's values."""

    tables_hi: list[Flat]
    tables_lo: list[Flat]
    counts: list[list[Count]]
    log_weight: float
    roughness: list[Size]
    low: Flat
    high: Flat


class SavedSolution(_Strict):
    """`factor` is the upper triangle alone."""

    coefficients: Flat
    kept: list[bool]
    rss: Size
    tss: Size
    vouched: bool
    centre: Flat
    centre_value: float
    centre_row: Flat
    relations: Flat
    factor: Flat


class SavedSandwich(_Strict):
    meat: Flat
    blind: Flat | None
    clusters: Count | None


class SavedDescent(_Strict):
    learning_rate: float
    converged: bool
    optimal: bool
    distance: float
    optimum: Flat
    initial_gradient: Flat
    final_gradient: Flat
    steps: Annotated[list[Count], msgspec.Meta(min_length=1)]
    losses: Flat
    coefficients: Flat


class SavedNote(_Strict):
    code: str
    message: str


class SavedReading(_Strict):
    missing: tuple[str, ...]
    dash: Literal["zero", "missing"] | None
    incomplete: Count
    weightless: Count
    excluded: Count
    gaps: dict[str, Count]
    notes: tuple[SavedNote, ...]


class SavedModel(_Strict):
    """`formula` and `terms` are for people, and must agree with `design` and `levels`."""

    format: str
    version: int
    formula: str
    terms: list[str]
    checksum: int
    design: Design
    levels: dict[str, list[Level]]
    settings: Settings
    reading: SavedReading
    solution: SavedSolution
    sandwich: SavedSandwich | None
    descent: SavedDescent | None
    moments: SavedMoments


class Checksum(msgspec.Struct):
    checksum: int


class SavedGroups(_Strict):
    """`models` holds a whole `SavedModel` for each of `labels`."""

    format: str
    version: int
    checksum: int
    by: Column
    labels: list[str]
    failures: dict[str, str]
    notes: list[SavedNote]
    models: list[msgspec.Raw]
