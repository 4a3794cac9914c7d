"""Options that several commands share, each declared once."""

import inspect
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from leastwise.errors import LeastwiseError

if TYPE_CHECKING:
    from leastwise.engines.dataset import Dataset


def option(*names: str, value: str | None = None, help: str) -> Any:
    return Option(*names, metavar=value, help=help, show_default=False)


Files = Annotated[
    list[str],
    Argument(metavar="FILE", help="CSV, Excel, Parquet or Arrow files; a folder; - for stdin."),
]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A file written by fit --save.")]
Cases = Annotated[
    list[str] | None,
    option("--predict", value="NAME=VALUE", help="A case to estimate; give one per predictor."),
]
Level = Annotated[float, Option("--level", metavar="SHARE", help="What the ranges should cover.")]
AsJson = Annotated[bool, option("--json", help="Print JSON, for programs.")]
AsMarkdown = Annotated[bool, option("--markdown", help="Print Markdown.")]
Reveal = Annotated[bool, option("--reveal", help="Show levels with fewer than three rows too.")]
Save = Annotated[str | None, option("--save", value="MODEL", help="Save the model as JSON.")]
Scheduler = Annotated[
    str | None,
    option("--scheduler", value="ADDRESS", help="Let Dask workers read the files; or 'local'."),
]


@dataclass
class Reading:
    """The fields are `ReadOptions`'."""

    missing: Annotated[
        list[str] | None, option(value="TEXT", help="Text or a code that means missing.")
    ] = None
    sheet: Annotated[str | None, option(value="NAME", help="The sheet of a workbook.")] = None
    header_line: Annotated[int | None, option(value="N", help="The line with the names.")] = None
    encoding: Annotated[str | None, option(value="NAME", help="Such as cp1251.")] = None
    delimiter: Annotated[str | None, option(value="CHAR", help="Such as ';' or tab.")] = None
    decimal: Annotated[str | None, option(value="MARK", help="The decimal mark: . or ,")] = None
    date_order: Annotated[str | None, option(value="ORDER", help="dmy, mdy or ymd.")] = None
    dash: Annotated[
        str | None, option(value="MEANING", help="A bare dash among numbers: zero or missing.")
    ] = None
    keep_case: Annotated[bool, option("--keep-case", help="Keep Sales and sales apart.")] = False

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, False)}


@dataclass
class Model:
    formula: Annotated[
        str | None, option("--formula", "-f", value="FORMULA", help='As in "Salary ~ Years".')
    ] = None
    target: Annotated[
        str | None, option("--target", "-y", value="COLUMN", help="Default: the last column.")
    ] = None
    features: Annotated[
        list[str] | None,
        option("--predictor", "-x", value="COLUMN", help="Default: all other usable columns."),
    ] = None
    weights: Annotated[str | None, option(value="COLUMN", help="Weight the rows.")] = None
    ridge: Annotated[
        str | None, option(value="ALPHA", help="A ridge penalty, or cv to choose one.")
    ] = None
    se: Annotated[str | None, option(value="KIND", help="Robust errors: HC0 to HC3.")] = None
    cluster: Annotated[str | None, option(value="COLUMN", help="Clustered errors.")] = None
    id: Annotated[str | None, option(value="COLUMN", help="The column that names rows.")] = None
    exclude: Annotated[
        list[str] | None, option(value="ID", help="Leave out a row, by id or as 'line 61'.")
    ] = None
    solver: Annotated[
        str | None, option(value="exact|gd", help="Solve exactly (default) or by descent.")
    ] = None
    learning_rate: Annotated[
        float | None, option(value="RATE", help="Take the textbook's steps at this rate.")
    ] = None
    iterations: Annotated[int | None, option(value="N", help="Steps of descent.")] = None
    start: Annotated[
        str | None, option(value="B0,B1,...", help="Where descent starts; default zeros.")
    ] = None
    loss: Annotated[str | None, option(value="mse|half-mse", help="Descent's loss.")] = None
    scheduler: Scheduler = None

    def keywords(self) -> dict[str, Any]:
        """As `lw.fit` takes them."""
        names = ("formula", "target", "weights", "se", "cluster", "id")
        ridge = self.ridge if self.ridge in (None, "cv") else _number("--ridge", self.ridge)
        return {name: getattr(self, name) for name in names} | {
            "features": self.features or None,
            "exclude": self.exclude or (),
            "ridge": ridge,
            "solver": self._solver(),
        }

    def _solver(self) -> Any:
        from leastwise.model.settings import GradientDescent

        start = self.start and [_number("--start", part) for part in self.start.split(",")]
        settings = {"learning_rate": self.learning_rate, "iterations": self.iterations}
        settings |= cast(Any, {"start": start, "loss": self.loss})
        given: dict[str, Any] = {k: value for k, value in settings.items() if value is not None}
        if given and self.solver == "exact":
            name = next(iter(given)).replace("_", "-")
            raise LeastwiseError(f"--{name} is for gradient descent. Use it with --solver gd.")
        if given and self.solver in (None, "gd"):
            return GradientDescent(**given)
        return self.solver or "exact"


def _number(name: str, text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        raise LeastwiseError(f'{name} needs a number such as 0.5, not "{text}".') from None


@contextmanager
def opened(files: list[str], reading: Reading, scheduler: str | None) -> Iterator["Dataset"]:
    """The files as one source, with a progress bar while it is in use."""
    from leastwise.cli.console import progress, quiet_workers
    from leastwise.engines.dataset import open_dataset
    from leastwise.tables import ReadOptions

    if scheduler is None:
        _refuse_strays(files[1:])
    with quiet_workers(scheduler):
        dataset = open_dataset(files, ReadOptions(**reading.given()), scheduler)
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


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no option groups, so each dataclass parameter becomes its fields."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in group.__annotations__})
        command(**given)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
