"""A text file as runs of whole lines in UTF-8, whatever it is on disk."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import IO, cast

import numpy as np

from leastwise.errors import LeastwiseError, Option
from leastwise.tables.source import NoRows, first_line

LONGEST_LINE = 4_000_000
_DETECTED_BYTES = 1 << 20
# Given any other code page to choose from, a detector misreads some short Western files.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_LINES_IN_A_CELL = 100
_ENDS_EMPTY = re.compile(rb"(?m)^[,;|\t\r]*\n\Z")
SLICE = 1 << 18
QUOTE = ord('"')

#: Reads that many bytes and on to the end of the line; and says whether the file has ended.
_Lines = tuple[Callable[[int], bytes], Callable[[], bool]]


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name, self.encoding = path, name, encoding or ""
        with self._reading(), path.open("rb") as stream:
            self.zipped = stream.read(2) == b"\x1f\x8b"
        with self._reading(), self._open() as stream:
            head = stream.read(_DETECTED_BYTES)
        if not head:
            raise NoRows(f"{name} is empty. It needs a header and rows of data.", code="no_rows")
        self.encoding = encoding or self._detect(head)
        # Lines that end in a bare carriage return need translating, as other encodings do.
        as_it_is = self.encoding in ("utf-8", "utf-8-sig") and not self.zipped
        self._direct = as_it_is and not re.search(rb"\r[^\n]", head[:65536])

    def _detect(self, head: bytes) -> str:
        import chardet

        found = chardet.detect(
            head, max_bytes=len(head), include_encodings=_ENCODINGS, compat_names=False
        )
        if found["encoding"] is None:
            raise self.not_text()
        return found["encoding"].replace("ascii", "utf-8")

    def not_text(self) -> LeastwiseError:
        return LeastwiseError(
            f"{self.name} is not a table that can be read: it is not text, or it has NUL "
            "characters in it. Give a CSV, Excel, Parquet or Arrow file; if it is text, remove "
            "those or name its encoding, as in ",
            *other_encodings(self.encoding),
            code="not_a_table",
        )

    def runs(self, first: int, size: int) -> Iterator[tuple[bytes, bool]]:
        """About `first` bytes, then `size` at a time, in whole rows; and whether each is last."""
        with self._reading(), self._open() as stream:
            read, is_done = self._raw(stream) if self._direct else self._translated(stream)
            for each in chain([first], repeat(size)):
                yield whole_rows(read, each), (last := is_done())
                if last:
                    return

    def _raw(self, stream: IO[bytes]) -> _Lines:
        def read(size: int) -> bytes:
            # Finding the end first lets one read fetch the run, with no copy to join two pieces.
            start = stream.tell()
            stream.seek(start + size)
            extra = self._within_limit(len(stream.readline(LONGEST_LINE)))
            stream.seek(start)
            return stream.read(size + extra)

        return read, lambda: stream.tell() >= os.fstat(stream.fileno()).st_size

    def _translated(self, stream: IO[bytes]) -> _Lines:
        text = io.TextIOWrapper(stream, self.encoding)
        ahead = text.read(1)

        def read(size: int) -> bytes:
            nonlocal ahead
            start = ahead + text.read(size)
            rest = "" if start.endswith("\n") else text.readline(LONGEST_LINE)
            self._within_limit(len(rest))
            ahead = text.read(1)
            return (start + rest).encode()

        return read, lambda: not ahead

    def _within_limit(self, length: int) -> int:
        if length >= LONGEST_LINE:
            raise LeastwiseError(
                f"{self.name} has a line of more than {LONGEST_LINE:,} characters, which is the "
                "limit. Check that it is a table with one row to a line.",
                code="line_too_long",
            )
        return length

    def decode(self, run: bytes) -> str:
        with self._reading():
            text = run.decode()
        if "\0" in text:
            raise self.not_text()
        return text.removeprefix("\ufeff").removesuffix("\x1a")

    def _open(self) -> IO[bytes]:
        return cast("IO[bytes]", gzip.open(self.path)) if self.zipped else self.path.open("rb")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise LeastwiseError(
                f"{self.name} is not {self.encoding} text throughout. If it is text, "
                "name its encoding, as in ",
                *other_encodings(self.encoding),
                code="wrong_encoding",
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise LeastwiseError(
                f"{self.name} is damaged or cut short. Fetch or save it again.", code="damaged_file"
            ) from None
        except OSError as error:
            reason = error.strerror or first_line(error)
            raise LeastwiseError(
                f"Cannot read {self.name}: {reason}.", code="unreadable_file"
            ) from None


def other_encodings(tried: str) -> list[str | Option]:
    """The end of a sentence that offers the usual code pages."""
    *some, last = (page for page in ("cp1252", "cp1251", "shift_jis", "gbk") if page != tried)
    listed = [word for page in some for word in (Option("encoding", page), ", ")]
    return [*listed[:-1], " or ", Option("encoding", last), "."]


def count_byte(run: bytes, byte: int) -> int:
    # Slices keep the comparison's result in cache: four times the speed of bytes.count.
    data, slices = np.frombuffer(run, np.uint8), range(0, len(run), SLICE)
    return sum(int(np.count_nonzero(data[at : at + SLICE] == byte)) for at in slices)


def whole_rows(read: Callable[[int], bytes], size: int) -> bytes:
    """About `size` bytes of whole lines, and a few more if those close a quote or end a gap."""
    pieces = [read(size)]
    is_open = QUOTE in pieces[0] and count_byte(pieces[0], QUOTE) % 2 == 1
    while (is_open or _ENDS_EMPTY.search(pieces[-1][-80:])) and len(pieces) <= _LINES_IN_A_CELL:
        if not (line := read(0)):
            break
        pieces.append(line)
        is_open ^= line.count(QUOTE) % 2 == 1
    return b"".join(pieces)
