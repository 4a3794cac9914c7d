"""Writing a file whole or not at all, and never over an input."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from leastwise.errors import LeastwiseError

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Collection:
    """A folder or pattern that is read as one table."""

    name: str
    takes_in: Callable[[Path], bool]


Input = StrPath | Collection


def need_report_name(path: StrPath) -> None:
    if not str(path).lower().endswith((".html", ".htm")):
        raise LeastwiseError(
            f"The report is a web page. Give {path} the ending .html; a browser prints it as PDF."
        )


def refuse_to_overwrite(path: StrPath, inputs: Iterable[Input]) -> None:
    """Raise if `path` is one of `inputs` under any name, or would be read as part of one."""
    target = Path(path).expanduser()
    for each in inputs:
        if isinstance(each, Collection):
            if each.takes_in(target.parent.resolve() / target.name):
                raise LeastwiseError(
                    f"{path} would become part of the input {each.name}, and its rows would be "
                    "read with the others next time. Write it somewhere else.",
                    code="output_is_input",
                )
        elif target.exists() and Path(each).exists() and target.samefile(each):
            raise LeastwiseError(
                f"{path} is an input, and would be lost. Choose another name.",
                code="output_is_input",
            )


@contextmanager
def atomic(path: StrPath, inputs: Iterable[Input] = ()) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends without error."""
    refuse_to_overwrite(path, inputs)
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise LeastwiseError(f"{path} is not a plain file. Give the name of a file to write.")
    scratch = target.with_name(f".leastwise-{os.urandom(6).hex()}{target.suffix}")
    try:
        # A file that was private stays private when it is replaced.
        scratch.touch(mode=target.stat().st_mode & 0o777 | 0o200 if target.exists() else 0o666)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise LeastwiseError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, has room and may be written to.",
            code="cannot_write",
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()
