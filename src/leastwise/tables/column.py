"""How one column is read, and how its values are shown."""

import math
import re
import unicodedata
from datetime import datetime, timedelta
from typing import Annotated, Literal

import msgspec

Kind = Literal["number", "text", "boolean", "date"]
Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

EPOCH = datetime(1970, 1, 1)
LONGEST_UNIT = 12
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|KRW|TRY"
CURRENCY = rf"(?:US|[ACRS]|CA|AU|NZ|HK|MX)?\$|[£¥¢\u20a0-\u20bf฿円元]|{_CODES}|kr\.?|zł|Kč|Ft|Rs\.?"
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# A space between thousands misleads nobody, even beside figures that have decimal points.
_DECIMAL_COMMA = str.maketrans(",.", "\u00a0,")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")


class Column(
    msgspec.Struct, frozen=True, cache_hash=True, omit_defaults=True, forbid_unknown_fields=True
):
    """How one column is read. Saved in model files, so it holds no cell text."""

    name: str
    kind: Kind = "number"
    float32: bool = False
    fold_case: bool = False
    #: None while nothing has settled it: only cells that read one way are then accepted.
    decimal: Mark | None = None
    #: A currency, "%", or a measure such as "km".
    unit: Annotated[str, msgspec.Meta(max_length=LONGEST_UNIT)] = ""
    unit_after: bool = False
    date_order: DateOrder | None = None
    #: The first year that two digits can mean. None is 1930, as in Excel.
    century_start: Annotated[int, msgspec.Meta(ge=1000, le=9000)] | None = None
    #: Letters multiply here, so that even `4B` is a number.
    multipliers: bool = False
    #: Days that a sheet shows as hours and minutes.
    duration: bool = False

    @property
    def is_money(self) -> bool:
        return re.fullmatch(CURRENCY, self.unit) is not None

    @property
    def needs_unit(self) -> bool:
        """Whether a cell without the unit is a mistake. Among money it is not."""
        return bool(self.unit) and not self.is_money

    def show(self, value: float) -> str:
        """A value for people, in the column's unit: `$68,274`, `12%`, `2021-08-13`."""
        return self._shown(value, {})

    def as_typed(self, value: float) -> str:
        """As `show`, with the column's own decimal mark, so that it can be typed back."""
        return self._shown(value, _DECIMAL_COMMA if self.decimal == "," else {})

    def _shown(self, value: float, marks: dict[int, int]) -> str:
        if not math.isfinite(value):
            return "–" if math.isnan(value) else str(value)
        if self.kind == "date":
            return _show_date(value)
        if self.duration:
            return _show_duration(value)
        if self.unit == "%":
            return f"{_show_number(value * 100).translate(marks)}%"
        if not self.unit:
            is_year = 1000 <= value < 2200 and value == int(value)
            return str(int(value)) if is_year else _show_number(value).translate(marks)
        amount = (_show_money if self.is_money else _show_number)(abs(value)).translate(marks)
        sign = "-" if value < 0 else ""
        if self.unit_after:
            return f"{sign}{amount} {self.unit}"
        return f"{sign}{self.unit}{' ' if self.unit.isalpha() else ''}{amount}"

    def key(self, spelling: str) -> str:
        """The identity of a level."""
        return normalised(spelling) if self.fold_case else spelling


class Forgiving(Column, frozen=True):
    """Asked for like this, a cell of stray text is a gap, and `Block.unread` says why."""


def trim(text: str) -> str:
    """Without outer spaces or invisible marks, and with accents in their composed form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return text.strip()


def normalised(text: str) -> str:
    """What is left when case and spacing are ignored."""
    return " ".join(trim(text).translate(_FULL_WIDTH).casefold().split())


def _show_number(value: float) -> str:
    return f"{value:,.0f}" if 10_000 <= abs(value) < 1e15 else f"{value + 0.0:,.6g}"


def _show_money(amount: float) -> str:
    if amount >= 1e15 or 0 < amount < 0.1:
        return f"{amount:.3g}"
    return f"{amount:,.0f}" if amount >= 1000 or amount == int(amount) else f"{amount:.2f}"


def _show_duration(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * 86400), 60)
    return f"{'-' * (days < 0)}{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)


def _show_date(days: float) -> str:
    try:
        moment = EPOCH + timedelta(seconds=round(days * 86400))
    except OverflowError:
        return f"day {days:.6g}"
    return moment.isoformat(" ").removesuffix(" 00:00:00")
