"""The templates of the report and the estimator page. Every value is escaped."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from leastwise.wording import printable


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("leastwise.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def asset(name: str) -> str:
    return (files("leastwise.views") / "templates" / name).read_text("utf-8")
