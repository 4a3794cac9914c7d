"""The files that the app was given, in a private folder. A request knows them only by key."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import IO

from leastwise.errors import LeastwiseError
from leastwise.tables import ReadOptions
from leastwise.tables.formats.opening import File
from leastwise.tables.table import Table
from leastwise.wording import printable

MOST_BYTES = 100_000_000
TOO_LARGE = (
    f"The app takes files of up to {MOST_BYTES // 10**6} MB. "
    "The command line and the library read any size."
)
EXAMPLES = ("salaries.csv", "pay.csv", "wages.csv")


@dataclass(frozen=True)
class Upload(File):
    """Its `name` is only shown. Its `path` is ours, and a form is told by content."""

    def table(self, options: ReadOptions) -> Table:
        return Table(self.open(options), options, files=[self])


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._by_key: dict[str, Upload] = {}
        for name in EXAMPLES:
            with self.receiving(name, key=name) as (_, stream):
                stream.write((files("leastwise.web.app") / "examples" / name).read_bytes())

    def __getitem__(self, key: str) -> Upload:
        if key not in self._by_key:
            raise LeastwiseError("That file is no longer here. Open it again.")
        return self._by_key[key]

    @contextmanager
    def receiving(self, name: str, key: str = "") -> Iterator[tuple[str, IO[bytes]]]:
        """A new upload's key and where to write it. Nothing is kept of one that fails."""
        path = self.folder / secrets.token_hex(12)
        try:
            with path.open("xb") as stream:
                yield key or path.name, stream
            self._by_key[key or path.name] = Upload(path, printable(name[:200]) or "table")
        except OSError as error:
            raise LeastwiseError(f"Cannot take {printable(name)}: {error.strerror}.") from None
        finally:
            if (key or path.name) not in self._by_key:
                path.unlink(missing_ok=True)

    def copy(self, name: str) -> str:
        """The key of a copy of a file, so that an answer cannot fall behind an edit to it."""
        with self.receiving(name) as (key, stream), Path(name).open("rb") as source:
            if stream.write(source.read(MOST_BYTES + 1)) > MOST_BYTES:
                raise LeastwiseError(TOO_LARGE)
        return key

    @contextmanager
    def scratch(self, ending: str) -> Iterator[Path]:
        """A name for a file that lasts as long as the block."""
        path = self.folder / (secrets.token_hex(12) + ending)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)
