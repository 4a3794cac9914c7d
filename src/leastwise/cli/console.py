"""Results go to standard output; progress and confirmations go to standard error."""

from __future__ import annotations

import errno
import json
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from leastwise.wording import printable

if TYPE_CHECKING:
    from leastwise.engines.dataset import Dataset
    from leastwise.views.display import Section

_QUIET_SECONDS = 1.0


def show(sections: Sequence[Section], markdown: bool = False) -> None:
    from leastwise.views.display import as_markdown, as_text

    if markdown:
        return print(as_markdown(sections))
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    return click.echo(as_text(sections, width, lambda title: click.style(title, bold=True)))


def show_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def polars_output() -> Iterator[BinaryIO]:
    """Standard output. Click ends quietly on a closed pipe, but Polars' error lacks its number."""
    try:
        yield sys.stdout.buffer
    except OSError as error:
        if f"(os error {errno.EPIPE})" in str(error):
            raise BrokenPipeError(errno.EPIPE, str(error)) from None
        raise


@contextmanager
def quiet_workers(scheduler: str | None) -> Iterator[None]:
    """Workers started inside never see Ctrl-C, at which each would print a traceback.

    They inherit the blocked signal. This process still gets it, and stops them as it leaves.
    """
    if scheduler is not None:
        import logging

        # A client that is closed while it waits leaves tasks behind, which asyncio would report.
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    if scheduler != "local" or not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Started any later, it would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def progress(dataset: Dataset) -> Iterator[None]:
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

    dataset.watch = watch
    timer = threading.Timer(_QUIET_SECONDS, bar.start)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        bar.stop()
