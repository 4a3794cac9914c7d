"""Format version 2, the one that is written. docs/saved-models.md describes it for other readers.

A design, an estimator and a covariance are saved by their own fields. A test pins the schema that
results, so that a change to one of them cannot alter a released version unnoticed.
"""

import zlib
from collections.abc import Iterator
from functools import reduce
from math import isfinite
from operator import or_
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import numpy as np

from leastwise.covariances import COVARIANCES
from leastwise.design.coding import Level
from leastwise.design.terms import Design
from leastwise.errors import Option
from leastwise.estimators import ESTIMATORS
from leastwise.ranges.ranging import TEXTBOOK, Ranging
from leastwise.spec.reading import ReadOptions
from leastwise.store.version1 import Count, SavedMoments, SavedSolution, as_float64
from leastwise.tables import Column

if TYPE_CHECKING:
    from leastwise.covariances.base import Covariance as AnyCovariance
    from leastwise.estimators.base import Estimator as AnyEstimator
else:
    AnyCovariance, AnyEstimator = reduce(or_, COVARIANCES), reduce(or_, ESTIMATORS)

VERSION = 2
FORMAT = "leastwise-model"
GROUPS_FORMAT = "leastwise-groups"

Document = TypeVar("Document")

_ARRAY_KINDS = {"f": "float64", "i": "int64", "u": "int64", "b": "bool"}


class _Strict(msgspec.Struct, forbid_unknown_fields=True):
    pass


class SavedNote(_Strict):
    code: str
    words: tuple[str | Option, ...]


class SavedReading(_Strict):
    options: ReadOptions
    incomplete: Count
    weightless: Count
    excluded: Count
    gaps: dict[str, Count]
    notes: list[SavedNote]
    #: The columns of the condition that chose the rows. It may name a person, and is not saved.
    chosen_by: tuple[Column, ...] = ()
    unmatched: Count = 0
    undecided: Count = 0
    filled: dict[str, Count] = {}


class SavedModel(_Strict):
    """`formula` and `terms` are for people."""

    formula: str
    terms: list[str]
    design: Design
    levels: dict[str, list[Level]]
    estimator: AnyEstimator
    covariance: AnyCovariance
    reading: SavedReading
    solution: SavedSolution
    moments: SavedMoments
    ranges: Ranging = TEXTBOOK


class SavedGroups(_Strict):
    by: Column
    labels: list[str]
    failures: dict[str, SavedNote]
    notes: list[SavedNote]
    models: list[SavedModel]


def encode(document: SavedModel | SavedGroups) -> bytes:
    form = FORMAT if isinstance(document, SavedModel) else GROUPS_FORMAT
    content = msgspec.to_builtins(document, enc_hook=_from_array, str_keys=True)
    head = {"format": form, "version": VERSION, "checksum": _checksum(content)}
    return msgspec.json.encode(head | content)


def decode(text: str, kind: type[Document]) -> Document:
    content = msgspec.json.decode(text)
    del content["format"], content["version"]
    if content.pop("checksum") != _checksum(content):
        raise ValueError("it has changed since it was saved")
    return msgspec.convert(content, kind, dec_hook=_to_array, str_keys=True)


def _from_array(value: Any) -> Any:
    """JSON has no NaN or infinity, so those are spelt out."""
    if isinstance(value, np.generic):
        return value.item()
    values = value.ravel().tolist()
    if not np.isfinite(value).all():
        values = [each if isfinite(each) else str(each) for each in values]
    return {"type": _ARRAY_KINDS[value.dtype.kind], "shape": value.shape, "values": values}


def _to_array(_: type, saved: Any) -> Any:
    if saved["type"] not in _ARRAY_KINDS.values():
        raise ValueError("an array is of no known type")
    return np.array(saved["values"], saved["type"]).reshape(saved["shape"])


def _checksum(content: object) -> int:
    """CRC-32 of the values, not of their text, so that reformatting does not change it."""
    return reduce(lambda total, piece: zlib.crc32(piece, total), _pieces(content), 0)


def _pieces(value: object) -> Iterator[bytes]:
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        yield b"["
        if set(map(type, value)) <= {int, float, bool}:
            yield as_float64(value)
        else:
            for item in value:
                yield from _pieces(item)
        yield b"]"
    elif isinstance(value, int | float):
        yield as_float64(value)
    else:
        yield b"null" if value is None else str(value).encode() + b"\0"
