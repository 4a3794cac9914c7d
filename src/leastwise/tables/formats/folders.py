"""What a file's folders say about it: partition columns, and whether a log governs the files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from leastwise.errors import LeastwiseError, Problem
from leastwise.tables.column import Column, normalised
from leastwise.tables.source import SAMPLE_ROWS, Cells, Chunk, Coded, Source
from leastwise.wording import printable

#: A column that folder names give: its name, its type, and one file's value.
Partition = tuple[str, Any, Any]

_KEY_VALUE = re.compile(r"([^=]+)=(.*)")
_NULLS = ("", "__HIVE_DEFAULT_PARTITION__", "NULL")
_LOGS = {
    "_delta_log": ("a Delta Lake", "polars.scan_delta(folder)"),
    "metadata/*.metadata.json": ("an Iceberg", "polars.scan_iceberg(table)"),
    ".hoodie": ("a Hudi", "the table as a data frame"),
}


def refuse_versioned_tables(paths: Sequence[Path]) -> None:
    """Such a table keeps the files of its old versions beside the current ones."""
    for folder in sorted({folder for path in paths for folder in path.parents}):
        for log, (kind, reader) in _LOGS.items():
            with suppress(OSError):
                if any(folder.glob(log)):
                    raise LeastwiseError(
                        f"{printable(str(folder))} is {kind} table, whose files can hold rows that "
                        "were since replaced or deleted.\nExport its current rows to Parquet, or, "
                        f"in Python, pass {reader}.",
                        code="versioned_table",
                    )


def partitions(paths: Sequence[Path]) -> list[tuple[Partition, ...]]:
    """For each file, the columns that folders such as year=2024 directly above it give."""
    given = [_folder_values(path) for path in paths]
    columns = {}
    for key in dict.fromkeys(key for values in given for key in values):
        columns[key] = _typed([values.get(key, "") for values in given])
    return [
        tuple((key, kind, values[at]) for key, (kind, values) in columns.items())
        for at in range(len(paths))
    ]


def _folder_values(path: Path) -> dict[str, str]:
    matches = takewhile(bool, map(_KEY_VALUE.fullmatch, reversed(path.parent.parts)))
    return {unquote(each[1]): unquote(each[2]) for each in reversed(list(matches)) if each}


def _typed(texts: list[str]) -> tuple[type, list[Any]]:
    """One type for all the files, so that no file's value decides for the others."""
    cells = [None if text in _NULLS else text for text in texts]
    for kind, shape, read in (
        (int, r"-?[0-9]{1,18}", int),
        (float, r"-?[0-9]+(?:\.[0-9]+)?", float),
        (date, r"[0-9]{4}-[0-9]{2}-[0-9]{2}", date.fromisoformat),
    ):
        if all(re.fullmatch(shape, cell) for cell in cells if cell):
            with suppress(ValueError):
                return kind, [cell and read(cell) for cell in cells]
    return str, cells


class Partitioned(Source):
    """A file with its folders' columns in front. A column of its own by that name wins."""

    def __init__(self, source: Source, given: Sequence[Partition]) -> None:
        own = set(map(normalised, source.names))
        self.source = source
        self.given = {key: each for key, *each in given if normalised(key) not in own}
        self.names = (*self.given, *source.names)
        self.rows_estimate, self.file = source.rows_estimate, source.file
        self.typed, self.delimiter = source.typed, source.delimiter

    def _repeated(self, name: str, height: int) -> Cells:
        kind, value = self.given[name]
        return Coded(np.zeros(height, np.int8), [value], categorical=kind is str)

    def sample(self, name: str) -> Cells:
        if name not in self.given:
            return self.source.sample(name)
        return self._repeated(name, min(self.rows_estimate or SAMPLE_ROWS, SAMPLE_ROWS))

    def rest(self, name: str) -> Iterator[list[Any]]:
        return iter(()) if name in self.given else self.source.rest(name)

    def unit(self, name: str) -> tuple[str, bool] | None:
        return None if name in self.given else self.source.unit(name)

    def level_order(self, name: str) -> tuple[str, ...]:
        return () if name in self.given else self.source.level_order(name)

    def unreadable(self, name: str) -> str | None:
        return None if name in self.given else self.source.unreadable(name)

    def notes(self, names: Sequence[str]) -> list[Problem]:
        return self.source.notes([name for name in names if name not in self.given])

    def chunks(
        self, columns: Sequence[Column], keep: Sequence[str] = (), whole: bool = False
    ) -> Iterator[Chunk]:
        own = [column for column in columns if column.name not in self.given]
        added = [column.name for column in columns if column.name in self.given]
        for chunk in self.source.chunks(own, [name for name in keep if name not in self.given]):
            cells = chunk.cells | {name: self._repeated(name, chunk.height) for name in added}
            kept = self._kept(chunk, keep) if keep and chunk.height else None
            yield replace(chunk, cells=cells, kept=kept)

    def _kept(self, chunk: Chunk, keep: Sequence[str]) -> Any:
        import polars as pl

        series = {} if chunk.kept is None else chunk.kept.to_dict()
        for name, (kind, value) in self.given.items():
            series[name] = pl.Series(name, [value], kind).new_from_index(0, chunk.height)
        return pl.DataFrame([series[name] for name in keep])
