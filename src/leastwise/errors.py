"""Errors and notes as data. Each front door words the option that mends one in its own way."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Option:
    """An option by its keyword, with a value to suggest. A tuple is for a repeatable option.

    As text it is worded for the front door in use, so keep it as an object until it is shown.
    """

    name: str
    value: str | int | float | bool | tuple[str, ...] | None = None

    def __str__(self) -> str:
        return _spelling.get()(self)


def as_keyword(option: Option) -> str:
    """`se="HC3"`, `missing=["n/a"]`, `weights=`."""
    value = option.value
    shown = value if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
    return f"{option.name}={'' if value is None else shown}"


_spelling: ContextVar[Callable[[Option], str]] = ContextVar("spelling", default=as_keyword)


@contextmanager
def spelling(speller: Callable[[Option], str]) -> Iterator[None]:
    """Inside, options are worded by `speller`: as flags, say, or as the controls of a page."""
    token = _spelling.set(speller)
    try:
        yield
    finally:
        _spelling.reset(token)


@dataclass(frozen=True, init=False)
class Problem:
    """An error or a note: a stable code and its facts for programs, and its words for people.

    The words are text, options and other problems, run together. A fit's notes are saved with it
    and shown in reports, so they quote no id or path. A note of `gap` names a row, on request.
    """

    code: str
    words: tuple[str | Option, ...]
    column: str
    value: str
    line: int | None

    def __init__(
        self,
        code: str,
        *words: "str | Option | Problem",
        column: str = "",
        value: str = "",
        line: int | None = None,
    ) -> None:
        flat = tuple(w for each in words for w in getattr(each, "words", (each,)))
        vars(self).update(code=code, words=flat, column=column, value=value, line=line)

    @property
    def message(self) -> str:
        return "".join(map(str, self.words))

    @property
    def options(self) -> list[Option]:
        """Those that would mend it."""
        return [word for word in self.words if isinstance(word, Option)]

    def to_dict(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message}


class LeastwiseError(ValueError):
    """Bad input. The message names the cause and the remedy, and `problem` has them as data."""

    def __init__(
        self,
        *words: str | Option | Problem,
        code: str = "bad_input",
        column: str = "",
        value: str = "",
        line: int | None = None,
    ) -> None:
        self.problem = Problem(code, *words, column=column, value=value, line=line)
        super().__init__(self.problem.message)

    def __str__(self) -> str:
        return self.problem.message
