"""A case that a person types, at the command line or in a form.

It is read as a table of one row, so the reader's messages speak of rows, cells and reading options.
Someone who typed a value has none of those, and is told about the value instead.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from leastwise.design.terms import Design
from leastwise.errors import LeastwiseError
from leastwise.model.fit import Fit
from leastwise.model.predict import Case, predict_case
from leastwise.tables import Column
from leastwise.tables.cells.conversion import CellError
from leastwise.tables.column import normalised

_INFINITE = re.compile(r"(.+) is infinite on row 0\.")
_UNDEFINED = re.compile(r"(.+) has no value on row 0: (that is [^.]+)\.")
_UNSEEN = re.compile(r'(.+?) has no level "(.*?)" (in the fitted rows\..*)')


def estimate_typed(fit: Fit, typed: Mapping[str, Any], level: float = 0.95) -> Case:
    with worded_as_typed(fit.design, typed):
        return predict_case(fit, typed, level)


@contextmanager
def worded_as_typed(design: Design, typed: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except LeastwiseError as error:
        if (message := _reworded(error, design, typed)) is None:
            raise
        raise LeastwiseError(message) from None


def _reworded(error: LeastwiseError, design: Design, typed: Mapping[str, Any]) -> str | None:
    def text(name: str) -> str:
        return next(
            (
                str(value)[:80]
                for key, value in typed.items()
                if normalised(key) == normalised(name)
            ),
            "",
        )

    if found := _UNSEEN.match(str(error)):
        return f'{found[1]} has no level "{text(found[1]) or found[2]}" {found[3]}'
    if found := _UNDEFINED.match(str(error)):
        return f"{found[1]} has no value for this case: {found[2]}. Give another value."
    infinite = _INFINITE.match(str(error))
    name = error.column if isinstance(error, CellError) else infinite[1] if infinite else None
    if name is None or name not in design.column:
        return None
    return f'{name} cannot be "{text(name)}". Give {_wanted(design.column[name])}.'


def _wanted(column: Column) -> str:
    if column.kind == "date":
        return "a date, such as 2021-08-13"
    if column.kind == "boolean":
        return "true or false"
    return f"a number, such as 12{column.decimal or '.'}5{'%' * (column.unit == '%')}"
