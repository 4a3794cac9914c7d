"""Format version 1, which is released. Nothing here may change, or import a live class."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
Size = Annotated[float, msgspec.Meta(ge=0)]
#: An array in row-major order. Its shape follows from the design and the levels.
Flat = list[float]


class Description(msgspec.Struct):
    """The sections that are not arrays, just as the file has them, for the checksum."""

    design: Any
    levels: Any
    settings: Any
    reading: Any


class _Strict(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Node(_Strict, tag=str.lower):
    pass


class Variable(_Node):
    column: str


class Number(_Node):
    value: float


class Call(_Node):
    function: Literal["I", "log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "negative"]
    argument: Expression


class Chain(_Node):
    first: Expression
    rest: list[tuple[Literal["+", "-", "*", "/", "^"], Expression]]


Expression = Variable | Number | Call | Chain


class Numeric(_Node):
    expression: Expression
    degree: Annotated[int, msgspec.Meta(ge=1, le=30)] = 1


class Category(_Node):
    column: str


class Column(_Strict):
    name: str
    kind: Literal["number", "text", "boolean", "date"] = "number"
    float32: bool = False
    fold_case: bool = False
    decimal: Literal[".", ","] | None = None
    unit: Annotated[str, msgspec.Meta(max_length=4)] = ""
    unit_after: bool = False
    date_order: Literal["dmy", "mdy", "ymd"] | None = None


class Design(_Strict):
    target: Expression
    terms: list[list[Numeric | Category]]
    intercept: bool
    columns: list[Column]
    baselines: list[tuple[str, str]] = []
    weights: str | None = None
    cluster: str | None = None


class Level(_Strict):
    key: str
    label: str
    rows: int


class Solver(_Strict):
    learning_rate: float | None = None
    iterations: int | None = None
    start: list[float] | None = None
    loss: Literal["mse", "half-mse"] = "mse"


class Settings(_Strict):
    ridge: float = 0.0
    cross_validated: bool = False
    se: Literal["classical", "HC0", "HC1", "HC2", "HC3"] = "classical"
    descent: Solver | None = None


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


def decode(text: str | msgspec.Raw) -> SavedModel:
    document = msgspec.json.decode(text, type=SavedModel)
    checksum = _checksum(document, msgspec.json.decode(text, type=Description))
    if (document.version, document.checksum) != (1, checksum):
        raise ValueError("it has changed since it was saved")
    return document


def decode_groups(text: str) -> tuple[SavedGroups, list[SavedModel]]:
    document = msgspec.json.decode(text, type=SavedGroups)
    models = list(map(decode, document.models))
    tied = [document.by.name, document.labels, [model.checksum for model in models]]
    if document.checksum != zlib.crc32(json.dumps(tied).encode()):
        raise ValueError("it has changed since it was saved")
    return document, models


def _checksum(document: SavedModel, description: Description) -> int:
    """CRC-32 of the values, not of their text, so that reformatting does not change it."""
    checksum = 0
    for piece in chain(_described(msgspec.to_builtins(description)), _numbers(document)):
        checksum = zlib.crc32(piece, checksum)
    return checksum


def _described(value: object) -> Iterator[bytes]:
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        yield b"["
        yield from chain.from_iterable(map(_described, value))
        yield b"]"
    elif isinstance(value, int | float):
        yield as_float64(value)
    else:
        yield b"null" if value is None else str(value).encode() + b"\0"


def _numbers(document: SavedModel) -> Iterator[bytes]:
    for section in (document.solution, document.sandwich, document.descent, document.moments):
        for value in msgspec.structs.astuple(section) if section else ():
            is_nested = isinstance(value, list) and value and isinstance(value[0], list)
            yield from map(as_float64, value if is_nested else [] if value is None else [value])


def as_float64(numbers: object) -> bytes:
    """Little-endian, and with −0 as 0, which some JSON tools do not tell apart."""
    return (np.array(numbers, np.float64) + 0.0).astype("<f8").tobytes()
