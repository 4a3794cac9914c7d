"""A text file as runs of whole lines in UTF-8, whatever it is on disk."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import IO, cast

from leastwise.errors import LeastwiseError, Option
from leastwise.tables.locate.header import Row
from leastwise.tables.source import NoRows, first_line

LONGEST_LINE = 4_000_000
_DETECTED_BYTES = 1 << 20
# Given every code page to choose from, a detector takes a short Western file for Hebrew or Thai.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_END = "\0end\0"


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name = path, name
        with self._reading(), path.open("rb") as stream:
            self.zipped = stream.read(2) == b"\x1f\x8b"
        with self._reading(), self._open() as stream:
            head = stream.read(_DETECTED_BYTES)
        if not head:
            raise NoRows(f"{name} is empty. It needs a header and rows of data.")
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
            f"{self.name} is not a table that can be read. Give a CSV, Excel, Parquet or Arrow "
            "file; if it is text, name its encoding with ",
            Option("encoding"),
            ".",
            code="not_a_table",
        )

    def runs(self, first: int, size: int) -> Iterator[tuple[bytes, bool]]:
        """About `first` bytes, then `size` at a time, in whole lines; and whether each is last."""
        with self._reading(), self._open() as stream:
            read = self._raw if self._direct else self._translated
            for run, last in read(stream, chain([first], repeat(size))):
                yield run, last
                if last:
                    return

    def _raw(self, stream: IO[bytes], sizes: Iterator[int]) -> Iterator[tuple[bytes, bool]]:
        for size in sizes:
            # Finding the end first lets one read fetch the run, with no copy to join two pieces.
            start = stream.tell()
            stream.seek(start + size)
            extra = self._within_limit(len(stream.readline(LONGEST_LINE)))
            last = not stream.read(1)
            stream.seek(start)
            yield stream.read(size + extra), last

    def _translated(self, stream: IO[bytes], sizes: Iterator[int]) -> Iterator[tuple[bytes, bool]]:
        text, ahead = io.TextIOWrapper(stream, self.encoding), ""
        for size in sizes:
            pieces = [ahead, text.read(size), text.readline(LONGEST_LINE)]
            self._within_limit(len(pieces[-1]))
            ahead = text.read(1)
            yield "".join(pieces).encode(), not ahead

    def _within_limit(self, length: int) -> int:
        if length >= LONGEST_LINE:
            raise LeastwiseError(
                f"{self.name} has a line of more than {LONGEST_LINE:,} characters, which is the "
                "limit. Check that it is a table with one row to a line."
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
            other = "cp1252" if self.encoding.startswith("utf") else "utf-8"
            raise LeastwiseError(
                f"{self.name} is not {self.encoding} text throughout. If it is text, "
                "name its encoding, as in ",
                Option("encoding", other),
                ".",
                code="wrong_encoding",
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise LeastwiseError(
                f"{self.name} is damaged or cut short. Fetch or save it again."
            ) from None
        except OSError as error:
            reason = error.strerror or first_line(error)
            raise LeastwiseError(f"Cannot read {self.name}: {reason}.") from None


def sniff_delimiter(text: str) -> str:
    if declared := re.match(r'(?i)"?sep=([ -~\t])"?[,;\t]*\r?\n', text):
        return declared[1]
    present = [mark for mark in ",;\t|" if mark in text]
    if len(present) == 1 and present[0] in text.partition("\n")[0]:
        return present[0]  # There is nothing to choose, and the sniffer is slow to load.
    from clevercsv import Detector

    lines = [line[:1000] for line in text[:200_000].splitlines() if line.strip()][:40]
    dialect = Detector().detect("\n".join(lines), delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


class Splitter:
    """Splits runs of text into rows. A quoted cell may go on into the next run."""

    def __init__(
        self, name: str, delimiter: str, spaced: bool, line: int = 1, unfinished: str = ""
    ) -> None:
        self.name, self.delimiter, self.spaced = name, delimiter, spaced
        self.line, self.unfinished = line, unfinished

    def rows(self, text: str) -> Iterator[Row]:
        lines = io.StringIO(self.unfinished + text, newline="").readlines()
        # The mark comes back as a row of its own unless an open quote swallows it.
        reader = csv.reader([*lines, _END], delimiter=self.delimiter, skipinitialspace=self.spaced)
        first, done = self.line, 0
        try:
            for cells in reader:
                if reader.line_num > len(lines):
                    break
                yield self.line, cells
                done = reader.line_num
                self.line = first + done
        except csv.Error:
            raise LeastwiseError(
                f"Line {self.line} of {self.name} starts a cell of more than "
                f"{csv.field_size_limit():,} characters. Look there for an unclosed quote.",
                code="open_quote",
                line=self.line,
            ) from None
        self.unfinished = "".join(lines[done:])

    def finish(self) -> None:
        if self.unfinished:
            raise LeastwiseError(
                f"Line {self.line} of {self.name} opens a quote that is never closed. "
                "Close it; or, if the file was cut short, fetch or save it again.",
                code="open_quote",
                line=self.line,
            )
