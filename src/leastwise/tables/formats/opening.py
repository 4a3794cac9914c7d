"""Recognising what the user handed over."""

import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.output import Collection
from leastwise.spec.reading import ReadOptions
from leastwise.tables.formats import frames
from leastwise.tables.formats.folders import (
    Partition,
    Partitioned,
    partitions,
    refuse_versioned_tables,
)
from leastwise.tables.source import NoRows, Source, first_line
from leastwise.wording import nearest, printable

_TABLE_FILE = re.compile(
    r"(?i)[^._~].*\.(?:(?:csv|tsv|tab)(?:\.gz)?|xls[xmb]?|ods|parquet|pq|arrows?|feather|ipc"
    r"|dta|z?sav|sas7bdat|xpt)"
)
_LITTER = re.compile(
    r"_(?:SUCCESS|temporary|delta_log|(?:common_|spark_)?metadata|(?:started|committed)_\w+)"
    r"|.*\.crc|~\$.*"
)
_SIGNATURES = {
    rb"PAR1": "parquet",
    rb"ARROW1": "arrow",
    rb"\xff\xff\xff\xff": "arrow stream",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "Stata",
    rb"\$FL[23]": "SPSS",
    rb"\x00{12}\xc2\xea\x81\x60": "SAS",
    rb"HEADER RECORD\*{7}LIB": "SAS transport",
}


@dataclass(frozen=True)
class File:
    path: Path
    #: What messages call it.
    name: str
    partitions: tuple[Partition, ...] = ()

    def form(self) -> str:
        """By content, since a name such as export.xls is often wrong and a pipe has none."""
        try:
            with self.path.open("rb") as stream:
                start = stream.read(32)
        except OSError as error:
            raise _unreadable(self.name, error) from None
        return next((form for mark, form in _SIGNATURES.items() if re.match(mark, start)), "text")

    def open(self, options: ReadOptions, rows: range | None = None) -> Source:
        """`rows` is a run of a file that has `divisible_rows`."""
        source = self._source(options)
        if rows is not None:
            source.restrict(rows.start, len(rows))  # type: ignore[attr-defined]
        return Partitioned(source, self.partitions) if self.partitions else source

    def open_part(self, options: ReadOptions, rows: range | None = None) -> Source:
        """As one of several files, of which some may have no rows."""
        try:
            return self.open(options, rows)
        except NoRows:
            return frames.from_rows([])

    def divisible_rows(self, options: ReadOptions) -> int:
        """Its rows, if runs of them can be read on their own; otherwise 0."""
        source = self._source(options) if self.form() == "parquet" else None
        return (source.rows_estimate or 0) if source and hasattr(source, "restrict") else 0

    def _source(self, options: ReadOptions) -> Source:
        form = self.form()
        if form == "text":
            from leastwise.tables.formats.delimited import Delimited

            return Delimited(self.path, self.name, options)
        if form == "workbook":
            from leastwise.tables.formats.workbook import Workbook

            return Workbook(self.path, self.name, options)
        if form in ("parquet", "arrow", "arrow stream"):
            from leastwise.tables.formats.streams import open_columnar

            return open_columnar(self.path, self.name, form)
        from leastwise.tables.formats.statistical import Statistical

        return Statistical(self.path, self.name, form)


def _unreadable(name: str, error: Exception) -> LeastwiseError:
    reason = getattr(error, "strerror", None) or first_line(error)
    return LeastwiseError(f"Cannot read {name}: {reason}.", code="unreadable_file")


def find_files(given: list[Any], scratch: list[Path]) -> list[File]:
    """The files meant. What can be read only once is copied, and the copy added to `scratch`."""
    files: list[File] = []
    for each in given:
        if hasattr(each, "read"):
            files.append(_spool(each, "the input", scratch))
        elif each == "-":
            files.append(_spool(getattr(sys.stdin, "buffer", sys.stdin), "standard input", scratch))
        else:
            try:
                files += [_file(path, scratch) for path in _expand(os.fsdecode(each))]
            except (OSError, RuntimeError) as error:
                raise _unreadable(printable(str(each)[:200]), error) from None
    if len({file.path for file in files}) < len(files):
        twice = next(a for at, a in enumerate(files) if a.path in {b.path for b in files[:at]})
        raise LeastwiseError(
            f"{twice.name} is given twice, so its rows would count twice.", code="file_twice"
        )
    if len({file.name for file in files}) < len(files):
        files = [File(file.path, printable(str(file.path))) for file in files]
    paths = [file.path for file in files]
    if len(files) > 1 or collections(given):
        refuse_versioned_tables([path for path in paths if path.suffix == ".parquet"])
    return [replace(f, partitions=own) for f, own in zip(files, partitions(paths), strict=True)]


def collections(given: list[Any]) -> list[Collection]:
    """The folders and patterns among `given`."""
    found = []
    for name in (os.fsdecode(each) for each in given if not hasattr(each, "read")):
        path = Path(name).expanduser()
        if path.is_dir():
            found.append(Collection(name, partial(_in_folder, folder=path.resolve())))
        elif re.search("[*?]", name) and not path.exists():
            found.append(Collection(name, partial(_fits_pattern, pattern=path.resolve().parts)))
    return found


def _fits_pattern(path: Path, pattern: tuple[str, ...]) -> bool:
    """From the last part back, with ** standing for any number of folders."""
    if not pattern or not path.name:
        return pattern == path.parts
    if pattern[-1] == "**":
        return _fits_pattern(path, pattern[:-1]) or _fits_pattern(path.parent, pattern)
    return fnmatch(path.name, pattern[-1]) and _fits_pattern(path.parent, pattern[:-1])


def _file(path: Path, scratch: list[Path]) -> File:
    if path.is_fifo():
        with path.open("rb") as stream:
            return _spool(stream, printable(str(path)), scratch)
    if not path.is_file():
        raise LeastwiseError(f"{printable(str(path))} is not a plain file.")
    return File(path.absolute(), printable(path.name))


def _expand(given: str) -> list[Path]:
    path = Path(given).expanduser()
    if given and path.is_dir():
        found = [each for each in path.rglob("*") if _in_folder(each, path) and each.is_file()]
        if not found:
            raise LeastwiseError(
                f"The folder {printable(given)} has no CSV, Excel or Parquet file.", code="no_file"
            )
    elif given and path.exists():
        return [path]
    else:
        # A bracket alone is far more often part of a name, as in pay[1].csv, than a pattern.
        pattern = glob.glob(str(path), recursive=True) if re.search("[*?]", given) else []  # noqa: PTH207
        found = [
            each for each in map(Path, pattern) if each.is_file() and not _is_litter(each, path)
        ]
        if not found:
            raise _absent(given, path)
    return sorted(found, key=_natural_order)


def _in_folder(path: Path, folder: Path) -> bool:
    """Whether reading the folder takes in a file of this name."""
    if not path.is_relative_to(folder) or not _TABLE_FILE.fullmatch(path.name):
        return False
    parts = path.relative_to(folder).parts
    return not any(part[0] == "." or (part[0] == "_" and "=" not in part) for part in parts)


def _is_litter(path: Path, pattern: Path) -> bool:
    """Whether a wildcard matched something that Spark or Excel leaves beside the data."""
    return any(_LITTER.fullmatch(part) for part in path.parts if part not in pattern.parts)


def _natural_order(path: Path) -> str:
    """So that part-2 comes before part-10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), str(path))


def _absent(given: str, path: Path) -> LeastwiseError:
    if re.match(r"[a-z0-9]+://", given):
        return LeastwiseError(f"{printable(given)} is an address. Download it and give the file.")
    beside = path.parent.iterdir() if path.parent.is_dir() else ()
    near = nearest(path.name, (each.name for each in beside if _TABLE_FILE.fullmatch(each.name)))
    hint = f"The nearest there is {printable(near)}." if near else "Check its name and folder."
    return LeastwiseError(f"There is no file {printable(given[:200])}. {hint}", code="no_file")


def _spool(stream: IO[Any] | None, name: str, scratch: list[Path]) -> File:
    if stream is None:
        raise LeastwiseError(f"There is nothing on {name}.")
    try:
        with tempfile.NamedTemporaryFile(prefix="leastwise-", delete=False) as copy:
            scratch.append(Path(copy.name))
            if isinstance(stream.read(0), str):
                copy.writelines(line.encode() for line in stream)
            else:
                shutil.copyfileobj(stream, copy)
    except (OSError, ValueError) as error:
        raise _unreadable(name, error) from None
    return File(scratch[-1], name)


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike) or (hasattr(data, "read") and hasattr(data, "seek"))


def frame_source(data: Any) -> Source | None:
    """The source for one table in memory; None if `data` is not one."""
    if isinstance(data, Mapping):
        return frames.from_columns(data)
    if isinstance(data, np.ndarray):
        return (
            frames.from_columns({n: data[n] for n in data.dtype.names})
            if data.dtype.names
            else None
        )
    if isinstance(data, list | tuple):
        rows = data and all(isinstance(row, Mapping) for row in data)
        if rows and not any(map(frames.is_many, data[0].values())):
            return frames.from_rows(data)
        return None
    package = frames.library(data)
    if package == "pandas":
        return frames.from_pandas(data) if hasattr(data, "columns") else None
    if package == "polars" and hasattr(data, "collect"):
        from leastwise.tables.formats.streams import Lazy

        return Lazy(data)
    if package == "polars":
        return frames.from_polars(data) if hasattr(data, "columns") else None
    if frames.offers_arrow(data) and not hasattr(data, "num_chunks"):  # That is one column.
        from leastwise.tables.formats.arrow import arrow_source

        return arrow_source(data, not frames.is_read_once(data))
    return None
