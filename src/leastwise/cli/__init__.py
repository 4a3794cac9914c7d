"""The command line: parse, call the library, show. The library is imported only when it runs."""

import atexit
import gc
import signal
import sys

import click

from leastwise import __version__
from leastwise.cli import browser, fitting, inference, models, process, questions, review
from leastwise.cli.flags import as_flag
from leastwise.cli.options import flattened
from leastwise.cli.parser import command
from leastwise.errors import LeastwiseError, spelling
from leastwise.wording import printable


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            # Shells expect this status of Ctrl-C, where Click would give 1.
            ctx.exit(128 + signal.SIGINT)


@click.group(
    cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="leastwise %(version)s", help="Show the version.")
def app() -> None:
    """Linear regression that keeps its digits, reads your spreadsheet and explains itself.

    \b
    Examples:
      leastwise app
      leastwise preview pay.xlsx
      leastwise fit pay.xlsx -y Salary -x Years --predict Years=12
      leastwise fit pay.xlsx -f "log(Salary) ~ Years + Department" --report pay.html
    """


for _command in (
    browser.app,
    fitting.fit,
    models.predict,
    questions.preview,
    questions.plot,
    questions.compare,
    questions.unusual,
    inference.test,
    inference.means,
    inference.slopes,
    inference.table,
    questions.gap,
    review.review,
    models.serve,
    models.update,
    models.merge,
):
    app.add_command(command(flattened(_command)))


def program() -> None:
    """`main`, as a process of its own."""
    # Start-up makes many objects and little garbage. Nor need any be collected on the way out.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main()


def main() -> None:
    process.spell_what_cannot_be_encoded()
    process.leave_tidily_on_signals()
    with spelling(as_flag):
        _run()


def _run() -> None:
    try:
        with process.checked_output():
            app(prog_name="leastwise")
    except (LeastwiseError, MemoryError) as error:
        out_of_memory = "There is not enough memory for this model. Use fewer terms or levels."
        message = out_of_memory if isinstance(error, MemoryError) else str(error)
        print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)
        sys.exit(2)
