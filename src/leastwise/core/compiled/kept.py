"""Object code kept between runs. Whatever goes wrong here only means compiling again."""

import os
import stat
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from leastwise.errors import LeastwiseError
from leastwise.output import atomic

_DIGEST_BYTES = 32


def read(name: str) -> bytes | None:
    """The code kept under this name, if it is whole and nobody else could have written it."""
    for folder in _folders():
        with suppress(OSError):
            if not _is_private(folder, folder.stat()):
                continue
            with (folder / name).open("rb") as file:
                private = _is_private(folder, os.fstat(file.fileno()))
                digest, code = file.read(_DIGEST_BYTES), file.read()
            if private and digest == _digest(name, code):
                return code
    return None


def write(name: str, code: bytes) -> None:
    """Keep the code in the first folder that will have it."""
    for folder in _folders():
        with suppress(OSError, LeastwiseError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not _is_private(folder, folder.stat()):
                continue
            with atomic(folder / name) as draft:
                draft.chmod(0o644)
                draft.write_bytes(_digest(name, code) + code)
            return


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    from platformdirs import user_cache_path

    # The second serves accounts with no home, as in many containers.
    folders = user_cache_path("leastwise", False), Path(__file__).parent / "__pycache__" / "kernels"
    return [folder for folder in folders if folder.is_absolute()]


def _is_private(folder: Path, status: os.stat_result) -> bool:
    if not hasattr(os, "geteuid"):
        # Windows gives no owner or mode, but keeps other users out of a profile.
        return folder.resolve().is_relative_to(Path("~").expanduser().resolve())
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid in (0, os.geteuid()) and not shared


def _digest(name: str, code: bytes) -> bytes:
    return sha256(name.encode() + code).digest()
