"""The grammar of one cell that holds a number, or says that it has none."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from leastwise.tables.column import CURRENCY, Mark, trim

#: Missing in any column. `NA` and `None` are not here: in text they are often levels.
NO_VALUE = frozenset(
    {"", "?", "n/a", "#n/a", "#na", "<na>", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
    | {"#null!", "#spill!", "#calc!", "#error!", "#nv", "#wert!", "#n/d", "#н/д", "\\n"}
)
_NO_NUMBER = NO_VALUE | {"na", "nan", "-nan", "nat", "n.a.", "n.a", "none", "null", "missing"}
_FILLER = re.compile(r"[-–—−.…*?:]{1,8}")
DASHES = frozenset("-–—−")

_UNIT = f"%|{CURRENCY}"
_CELL = re.compile(
    rf"(?P<before>[-+( ]*)(?:(?P<prefix>{_UNIT})(?P<between>[-+( ]*))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?|-)(?P<exponent>[eE][-+]?[0-9]{1,4})?"
    rf"(?P<inner>[-) ]*)(?:(?P<suffix>{_UNIT})(?P<after>[-) ]*))?"
)
_SIGNS = {"": False, "+": False, "-": True, "()": True}
_PLAIN = re.compile(r"[-+]?(?:[0-9]+|inf|infinity)", re.IGNORECASE)
_LOOKALIKES = str.maketrans("−–—‐‑’٫٬٪", "-----'.'%")
_LONGEST = 400


def _grouping(mark: str, groups: str) -> re.Pattern[str]:
    # Groups of three, or the Indian 12,34,567.
    whole = rf"[1-9][0-9]{{0,2}}([{groups}])(?:(?:[0-9]{{3}}\1)*|(?:[0-9]{{2}}\1)+)[0-9]{{3}}"
    return re.compile(rf"(?:[0-9]*|{whole})(?:[{mark}][0-9]*)?")


_WITH_POINT, _WITH_COMMA = _grouping(".", ", '"), _grouping(",", ". '")


class Numeral(NamedTuple):
    """A cell's value under each decimal mark; None where that mark makes no sense of it."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""
    unit_after: bool = False
    multiplied: bool = False

    def value(self, decimal: Mark | None) -> float | None:
        """None if the cell breaks the convention, or needs one and there is none."""
        decimal = decimal or self.proves
        if decimal is None and self.ambiguous:
            return None
        return self.with_comma if decimal == "," else self.with_point

    @property
    def proves(self) -> Mark | None:
        return "," if self.with_point is None else "." if self.with_comma is None else None

    @property
    def ambiguous(self) -> bool:
        return self.proves is None and self.with_point != self.with_comma


def means_no_number(text: str) -> bool:
    """Whether this is one of the usual ways to write that a number is missing."""
    text = trim(text).lower()
    return text in _NO_NUMBER or _FILLER.fullmatch(text) is not None


def all_bare(cells: Sequence[str], mark: str) -> bool:
    """Whether each cell is empty or a number with no unit, grouping or mark other than `mark`."""
    return _bare_cells(mark).fullmatch("\0".join(cells) + "\0") is not None


@lru_cache
def _bare_cells(mark: str) -> re.Pattern[str]:
    fraction = rf"(?:[{mark}][0-9]++)?+(?:[eE][-+]?[0-9]{{1,3}})?+" if mark else ""
    return re.compile(rf"(?:(?:-?[0-9]++{fraction})?+\0)*+")


@lru_cache(maxsize=8192)
def numeral(text: str, power: int = 0) -> Numeral | None:
    """Read `$52,000`, `1.234,5`, `(1,200)`, `12%` and their kin, times 10**power; or else None."""
    if len(text) > _LONGEST:
        return None
    text = _in_ascii(text)
    if text.isascii() and not power and _PLAIN.fullmatch(text):
        return Numeral(float(text), float(text))
    found = _CELL.fullmatch(text)
    if not found or (found["prefix"] and found["suffix"]):
        return None
    signs = "".join(found[part] or "" for part in ("before", "between", "inner", "after"))
    negative = _SIGNS.get(signs.replace(" ", ""))
    unit, digits = found["prefix"] or found["suffix"] or "", found["digits"]
    if negative is None:
        return None
    if digits == "-":  # Excel's accounting format saves zero as `$ -`.
        return Numeral(0.0, 0.0, unit, bool(found["suffix"])) if unit not in ("", "%") else None
    # Moving the exponent gives the nearest float to 0.123; dividing 12.3 by 100 does not.
    exponent = int((found["exponent"] or "e0")[1:]) + power - 2 * (unit == "%")
    point, comma = (_value(digits, mark, negative, exponent) for mark in ".,")
    if point is None and comma is None:
        return None
    if found["exponent"] and point is not None and comma is not None:  # Never grouped.
        point, comma = (None if "," in digits else point), (None if "." in digits else comma)
    return Numeral(point, comma, unit, bool(found["suffix"]), bool(power))


def _value(digits: str, mark: str, negative: bool, exponent: int) -> float | None:
    if not (_WITH_POINT if mark == "." else _WITH_COMMA).fullmatch(digits):
        return None
    bare = "".join(sign for sign in digits if sign == mark or sign.isdigit())
    return float(f"{'-' * negative}{bare.replace(',', '.')}e{exponent}")


def _in_ascii(text: str) -> str:
    """Other scripts' digits, spaces and signs as ASCII; spreadsheets' text guards removed."""
    text = trim(text)
    if not text.isascii():
        text = "".join(map(_ascii_sign, text.translate(_LOOKALIKES)))
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    return text.removeprefix("'")


def _ascii_sign(sign: str) -> str:
    if sign.isdecimal():
        return str(int(sign))
    # Only spaces and full-width forms: normalising everything would read 10² as 102.
    wide = sign.isspace() or "\uff00" < sign < "\uffef"
    return unicodedata.normalize("NFKC", sign) if wide else sign
