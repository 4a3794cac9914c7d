"""`leastwise app`."""

from typing import Annotated

from leastwise.cli.flags import as_flag
from leastwise.cli.parser import Argument, option


def app(
    file: Annotated[str | None, Argument(value="FILE", help="A table to start with.")] = None,
    port: Annotated[
        int, option(value="N", within=(0, 65535), help="The port; 0 takes any free one.")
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
