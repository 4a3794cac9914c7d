"""Makes a Click command of a function whose parameters are annotated as options or arguments."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import UnionType
from typing import Any, get_args, get_origin

import click


@dataclass(frozen=True)
class Argument:
    value: str
    help: str


@dataclass(frozen=True)
class Option:
    """Without `names`, the flag is the parameter's name."""

    names: tuple[str, ...]
    value: str | None
    help: str
    within: tuple[int, int] | None


def option(
    *names: str, value: str | None = None, help: str, within: tuple[int, int] | None = None
) -> Option:
    return Option(names, value, help, within)


def _as_list(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> Any:
    return list(given) or None


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    kind, entry = get_args(parameter.annotation)
    if isinstance(kind, UnionType):
        kind, _none = get_args(kind)
    many = get_origin(kind) is list
    required = parameter.default is parameter.empty
    shared: dict[str, Any] = {"required": required, "callback": _as_list if many else None}
    if not (required or many):
        shared["default"] = parameter.default
    if isinstance(entry, Argument):
        shown = (entry.value if required else f"[{entry.value}]") + "..." * many
        return click.Argument(
            [parameter.name], metavar=shown, help=entry.help, nargs=-1 if many else 1, **shared
        )
    return click.Option(
        [parameter.name, *(entry.names or ["--" + parameter.name.replace("_", "-")])],
        type=click.IntRange(*entry.within) if entry.within else str if many else kind,
        is_flag=kind is bool or None,
        multiple=many,
        metavar=entry.value,
        help=entry.help,
        show_default=kind in (int, float),
        **shared,
    )


def command(function: Callable[..., None]) -> click.Command:
    parameters = [_parameter(each) for each in inspect.signature(function).parameters.values()]
    return click.Command(
        function.__name__, callback=function, params=parameters, help=inspect.getdoc(function)
    )
