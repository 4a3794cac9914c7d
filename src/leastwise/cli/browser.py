"""`leastwise app`."""

from typing import Annotated

from typer import Argument, Option

from leastwise.cli.flags import as_flag
from leastwise.cli.options import option


def app(
    file: Annotated[str | None, Argument(metavar="FILE", help="A table to start with.")] = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="The port; 0 takes any free one.")
    ] = 0,
    no_browser: Annotated[bool, option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Work in the browser: drop a spreadsheet, and get an answer.

    \b
    Examples:
      leastwise app
      leastwise app pay.xlsx
    """
    from leastwise.web.app.routes import run_app

    run_app(as_flag, file, port, browser=not no_browser)
