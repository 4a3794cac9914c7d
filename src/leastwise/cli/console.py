"""Results go to standard output; progress and confirmations go to standard error."""

from __future__ import annotations

import json
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from leastwise.wording import printable

if TYPE_CHECKING:
    from leastwise.engines.source import Source
    from leastwise.model.display import Section

_QUIET_SECONDS = 1.0


def show(sections: Sequence[Section], markdown: bool = False) -> None:
    from leastwise.model.display import as_markdown, as_text

    if markdown:
        return print(as_markdown(sections))
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    return typer.echo(as_text(sections, width, lambda title: typer.style(title, bold=True)))


def show_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress(source: Source) -> Iterator[None]:
    """A bar for each pass over the source, on a terminal only, once the work has proved long."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Working", total=None)

    def watch(rows: int, total: int | None) -> None:
        # The total is an estimate, and a bar that reaches it would stop its clock.
        total = total and max(total, rows + 1)
        bar.update(task, description=f"Read {rows:,} rows", completed=rows, total=total)

    source.watch = watch
    timer = threading.Timer(_QUIET_SECONDS, bar.start)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        bar.stop()
