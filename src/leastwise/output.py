"""Writing a file whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from leastwise.errors import LeastwiseError

StrPath = str | os.PathLike[str]


def refuse_to_overwrite(path: StrPath, inputs: Iterable[StrPath]) -> None:
    """Raise if `path` is one of `inputs` under any name."""
    target = Path(path).expanduser()
    if target.exists() and any(Path(name).exists() and target.samefile(name) for name in inputs):
        raise LeastwiseError(f"{path} is an input, and would be lost. Choose another name.")


@contextmanager
def atomic(path: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[Path]:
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
            "Check that its folder exists, has room and may be written to."
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()
