"""The process's surroundings: signals, and standard streams that are narrow or full."""

import codecs
import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper

from leastwise.errors import LeastwiseError

_LOOKALIKES = str.maketrans(
    dict(zip("−–—×·²³‘’“”─≈", "---x*23''\"\"-~", strict=True))
    | {"≤": "<=", "≥": ">=", "±": "+/-", "…": "...", "→": "->", "√": "sqrt", "∞": "inf"}
    | {"α": "alpha", "β": "beta", "σ": "sigma", "χ": "chi", "‖": "||", "ᵀ": "'"}
)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_LOOKALIKES)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def spell_what_cannot_be_encoded() -> None:
    """Redirected output on Windows is in a code page that has no minus sign, for one."""
    codecs.register_error("leastwise", _spelt_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="leastwise")


def leave_tidily_on_signals() -> None:
    """Leaving by an exception lets half-written files be removed. `nohup` is respected."""
    for name in ("SIGTERM", "SIGHUP"):
        if (stop := getattr(signal, name, None)) and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))


@contextmanager
def checked_output() -> Iterator[None]:
    """Files report a full disk where they are written, so one met here is standard output's."""
    try:
        try:
            yield
        finally:
            if sys.stdout is not None:
                sys.stdout.flush()
    except OSError as error:
        # Polars gives the number only in its text.
        full = [n for n in _NO_ROOM if n == error.errno or f"(os error {n})" in str(error)]
        if not full and error.errno != errno.EPIPE:
            raise
        # Python would try again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not full:
            sys.exit(1)
        raise LeastwiseError(
            f"Cannot write the output: {os.strerror(full[0])}. Make room, or send it elsewhere.",
            code="cannot_write",
        ) from None
