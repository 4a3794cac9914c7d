"""What the user may say about a file when it cannot speak for itself."""

import codecs
from dataclasses import dataclass

from leastwise.errors import LeastwiseError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd"), "dash": ("zero", "missing")}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword of `fit` and a command-line option of the same name."""

    missing: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    dash: str | None = None
    keep_case: bool = False
    header_line: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", _codes(self.missing))
        if self.sheet is not None:
            object.__setattr__(self, "sheet", str(self.sheet))
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _delimiter(str(self.delimiter)))
        if self.encoding is not None:
            object.__setattr__(self, "encoding", _encoding(self.encoding))
        for field, choices in _CHOICES.items():
            value = getattr(self, field)
            if value is not None and value not in choices:
                allowed = " or ".join(f'"{choice}"' for choice in choices)
                raise LeastwiseError(f'--{field.replace("_", "-")} is {allowed}, not "{value}".')
        line = self.header_line
        if line is not None and (not isinstance(line, int) or line < 1):
            raise LeastwiseError(f"--header-line is a line number, 1 or more, not {line!r}.")


def _codes(given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    codes = given if isinstance(given, list | tuple | set | frozenset) else [given]
    return tuple(str(code) for code in codes)


def _delimiter(given: str) -> str:
    mark = _DELIMITER_NAMES.get(given.lower(), given)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise LeastwiseError(f'--delimiter is one character, such as ";", or "tab"; not {given!r}.')
    return mark


def _encoding(given: str) -> str:
    try:
        "a".encode(given)  # Unlike a look-up, this refuses codecs that are not for text.
        return codecs.lookup(given).name
    except (LookupError, TypeError, ValueError):
        raise LeastwiseError(
            f"--encoding {given!r} is not known. Common ones are utf-8, utf-16 and cp1252."
        ) from None


DEFAULTS = ReadOptions()
