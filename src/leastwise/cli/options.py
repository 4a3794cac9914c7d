"""Options that several commands share, each declared once."""

import inspect
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast

from leastwise.cli.flags import flag, flags
from leastwise.cli.parser import Argument, option
from leastwise.errors import LeastwiseError
from leastwise.spec.declaring import Declaration, declarations
from leastwise.spec.descent import GradientDescent
from leastwise.spec.reading import ReadOptions
from leastwise.spec.request import ColumnRoles, Method, Spec

if TYPE_CHECKING:
    from leastwise.engines.dataset import Dataset


Files = Annotated[
    list[str],
    Argument(value="FILE", help="Tables, such as CSV, Excel or Parquet; a folder; - for stdin."),
]
ModelFile = Annotated[str, Argument(value="MODEL", help="A file written by fit --save.")]
Cases = Annotated[
    list[str] | None,
    option("--predict", value="NAME=VALUE", help="A case to estimate; give one per predictor."),
]
Level = Annotated[float, option("--level", value="SHARE", help="What the ranges should cover.")]
AsJson = Annotated[bool, option("--json", help="Print JSON, for programs.")]
AsMarkdown = Annotated[bool, option("--markdown", help="Print Markdown.")]
Reveal = Annotated[bool, option("--reveal", help="Show groups of fewer than three rows too.")]
RevealInModel = Annotated[
    bool, option("--reveal-in-model", help="Save a pay model even if it shows one person's pay.")
]
Save = Annotated[str | None, option("--save", value="MODEL", help="Save the model as JSON.")]
Scheduler = Annotated[
    str | None,
    option("--scheduler", value="ADDRESS", help="Let Dask workers read the files; or 'local'."),
]


@dataclass
class Declared:
    """A group of options that `spec/` declares. `given` has those that the user gave."""

    given: dict[str, Any]
    declared: ClassVar[list[Declaration]]


class Reading(Declared):
    declared = declarations(ReadOptions)


class Model(Declared):
    declared: ClassVar[list[Declaration]] = [
        *declarations(ColumnRoles),
        *declarations(Method),
        *declarations(GradientDescent),
        *(each for each in declarations(Spec) if each.name == "scheduler"),
    ]

    @property
    def scheduler(self) -> str | None:
        return self.given.get("scheduler")

    def spec(self, **changes: Any) -> Spec:
        """For data that is already open, so without the reading options and the scheduler."""
        given: dict[str, Any] = self.given | {"scheduler": None} | changes
        steps = {
            d.name: given.pop(d.name) for d in declarations(GradientDescent) if d.name in given
        }
        if steps and given.get("solver") == "exact":
            name = flag(next(iter(steps)))
            raise LeastwiseError(f"{name} is for gradient descent. Use it with --solver gd.")
        if steps and given.get("solver", "gd") == "gd":
            given["solver"] = GradientDescent(**steps)
        return Spec(**given)


def _parameter(one: Declaration) -> inspect.Parameter:
    names = flags(one.name)
    if one.entry == "switch" and one.default is not False:
        names = [f"{flag(one.name)}/{flag('no_' + one.name)}"]
    kind: Any = {"texts": list[str], "whole": int, "number": float, "switch": bool}.get(
        one.entry, str
    )
    annotation: Any = cast(Any, Annotated)[
        kind | None, option(*names, value=one.placeholder, help=one.help)
    ]
    return inspect.Parameter(
        one.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parsed(one: Declaration, typed: Any) -> Any:
    if one.entry == "numbers":
        return [_number(flag(one.name), part) for part in typed.split(",")]
    return _number(flag(one.name), typed) if one.entry == "penalty" and typed != "cv" else typed


def _number(name: str, text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        raise LeastwiseError(f'{name} needs a number such as 0.5, not "{text}".') from None


@contextmanager
def opened(files: list[str], reading: Reading, scheduler: str | None) -> Iterator["Dataset"]:
    """The files as one source, with a progress bar while it is in use."""
    from leastwise.cli.console import progress, quiet_workers
    from leastwise.engines.opening import open_dataset

    if scheduler is None:
        _refuse_strays(files[1:])
    with quiet_workers(scheduler):
        dataset = open_dataset(files, ReadOptions(**reading.given), scheduler)
    with progress(dataset):
        yield dataset


def _refuse_strays(arguments: list[str]) -> None:
    """A value that lacks its option arrives among the files, where "no such file" would mislead."""
    for text in arguments:
        if (
            text == "-"
            or os.path.lexists(text)
            or re.search(r"[/\\]|\.[A-Za-z]\w*$|^[^~]*[*?]", text)
        ):
            continue
        advice = f'If it is a predictor, give each its own -x, as in -x "{text}".'
        if "~" in text:
            advice = f'A formula goes after -f, in quotes: -f "{text}".'
        elif "=" in text:
            advice = f'Give each value its own --predict, as in --predict "{text}".'
        raise LeastwiseError(
            f"There is no file {text}. {advice}\nA name with spaces needs quotes around it."
        )


def _gathered(group: Any, given: dict[str, Any]) -> Any:
    """Takes the group's options out of `given`."""
    if not issubclass(group, Declared):
        return group(**{field: given.pop(field) for field in group.__annotations__})
    typed = [(one, given.pop(one.name)) for one in group.declared]
    return group({one.name: _parsed(one, each) for one, each in typed if each not in (None, [])})


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Click has no option groups, so each dataclass parameter becomes its fields."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if not is_dataclass(group := parameter.annotation):
            parameters.append(parameter)
        elif declared := getattr(group, "declared", None):
            groups[parameter.name] = group
            parameters += map(_parameter, declared)
        else:
            groups[parameter.name] = group
            parameters += inspect.signature(cast(type, group)).parameters.values()

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = _gathered(group, given)
        command(**given)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    return run
