"""An option as a dataclass field that says how a person gives it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from leastwise.errors import LeastwiseError
from leastwise.wording import listing

#: "penalty" is a number or "cv"; "texts" may be given several times; "numbers" is a list.
Entry = Literal["text", "texts", "whole", "number", "numbers", "penalty", "switch"]


@dataclass(frozen=True)
class Declaration:
    """`placeholder` stands for the value in help."""

    name: str
    default: Any
    help: str
    placeholder: str | None
    entry: Entry


def option(default: Any, help: str, placeholder: str | None = None, entry: Entry = "text") -> Any:
    return field(default=default, metadata={"option": (help, placeholder, entry)})


def need_known(keywords: Iterable[str], kind: Any, function: str) -> None:
    if unknown := sorted(name for name in keywords if name not in kind.__dataclass_fields__):
        raise LeastwiseError(f"There is no option called {listing(unknown)}. See help({function}).")


def declarations(kind: type) -> list[Declaration]:
    return [
        Declaration(each.name, each.default, *each.metadata["option"])
        for each in fields(kind)
        if each.metadata
    ]
