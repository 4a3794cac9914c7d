"""The grammar of one cell that holds a date."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache

from leastwise.tables.column import EPOCH, DateOrder, trim

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:n]: i for i, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, len(name))}
_CLOCK = re.compile(
    r"(?:t|,? )(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt|([-+])(\d\d):?(\d\d)?)?$"
)
_FIGURES = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_NAMED = [
    re.compile(pattern)
    for pattern in (
        r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<m>[a-z]{3,9})[-/ ,.]{0,2}(?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-z]{3,9})\.?[-/ ](?P<d>\d\d?)(?:st|nd|rd|th)?[-/ ,]{1,2}(?P<y>\d{4}|\d\d)",
        r"(?P<y>\d{4})[-/ ](?P<m>[a-z]{3,9})[-/ ](?P<d>\d\d?)",
        r"(?P<y>\d{4}) ?[年년] ?(?P<m>\d\d?) ?[月월] ?(?P<d>\d\d?) ?[日일]",
        r"(?P<m>[a-z]{3,9})\.?[- ](?P<y>\d{4})",
        r"(?P<m>[a-z]{3,9})(?:-| ?')(?P<y>\d\d)",
        r"(?P<y>(?:19|20)\d\d)-(?P<m>\d\d)",
    )
]
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_DATE_NAME = re.compile(
    r"(?i)(?<!\bto[- _])(?<![a-z])date(?![a-z])|(?-i:(?<!To)Date$|^Date[A-Z])|datum$|^fecha\b"
    r"|ed[- _](?:on|at)$|[- _]dt$|^(?:dob|born|birthday|hired|joined|started|created|timestamp)$"
)
EXCEL_CENTURY = 1930
#: Excel's numbers for 1 January 1970, and for the days from 1927 to 2119.
SERIAL_EPOCH, SERIALS = 25_569, (10_000, 80_000)

#: Days since 1970 under each order that makes sense of a cell; under None if order is no issue.
Readings = dict[DateOrder | None, float]


@lru_cache(maxsize=8192)
def readings(text: str, century_start: int = EXCEL_CENTURY) -> Readings:
    """Every way to read `text` as a date; empty if there is none."""
    if not 6 <= len(text) <= 60:
        return {}
    text = _WEEKDAY.sub("", " ".join(trim(text).lower().split()))
    time = 0.0
    if clock := _CLOCK.search(text):
        text, time = text[: clock.start()], _seconds(clock)
    days = {order: _day(*parts, century_start) for order, parts in _candidates(text).items()}
    return {
        order: (day * 86400 + time) / 86400
        for order, day in days.items()
        if day is not None and time == time
    }


def date_value(found: Readings, order: DateOrder | None) -> float | None:
    """None if the cell breaks the order, or needs one and there is none."""
    if None in found or order is not None:
        return found.get(None, found.get(order))
    values = {found[each] for each in possible_orders(found)}
    return values.pop() if len(values) == 1 else None


def possible_orders(found: Readings) -> set[DateOrder]:
    """A two-digit year is taken to come last, unless nothing else fits or the user says so."""
    orders = {order for order in found if order is not None}
    return orders - {"ymd"} or orders


def has_short_year(text: str) -> bool:
    return re.search(r"\d{4}", _CLOCK.sub("", text.lower())) is None


def is_called_date(name: str) -> bool:
    """`Date` and `Hire date`, but not `Sales to date`."""
    return _DATE_NAME.search(name) is not None


def days_of(moment: date) -> float:
    """Days since 1970, in UTC if the moment has a zone."""
    if not isinstance(moment, datetime):
        return float((moment - EPOCH.date()).days)
    return (
        moment - (EPOCH.replace(tzinfo=UTC) if moment.tzinfo else EPOCH)
    ).total_seconds() / 86400


def _candidates(text: str) -> dict[DateOrder | None, tuple[str, str, str]]:
    if found := _FIGURES.fullmatch(text):
        first, _, second, third = found.groups()
        if len(first) == 4:
            return {None: (first, second, third)}
        return {
            "dmy": (third, second, first),
            "mdy": (third, first, second),
            "ymd": (first, second, third),
        }
    for pattern in _NAMED:
        if found := pattern.fullmatch(text):
            return {None: (found["y"], found["m"], found.groupdict().get("d", "1"))}
    return {}


def _day(year: str, month: str, day: str, century_start: int) -> int | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    full = int(year) if len(year) == 4 else century_start + (int(year) - century_start) % 100
    try:
        found = date(full, _MONTH.get(month) or int(month), int(day))
    except ValueError:
        return None
    return (found - EPOCH.date()).days


def _seconds(clock: re.Match[str]) -> float:
    """Since midnight UTC; NaN for a time that does not exist."""
    hour, minute = int(clock[1]), int(clock[2])
    second = float((clock[3] or "0").replace(",", "."))
    if hour > (12 if clock[4] else 24) or minute > 59 or second >= 61:
        return float("nan")
    if clock[4]:
        hour = hour % 12 + 12 * (clock[4] == "pm")
    ahead = int(clock[6] or 0) * 60 + int(clock[7] or 0)
    return (hour * 60 + minute + (ahead if clock[5] == "-" else -ahead)) * 60 + second
