"""One source's chunks as typed blocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError
from leastwise.spec.reading import ReadOptions
from leastwise.tables.block import Block, CleaningLog, Levels
from leastwise.tables.cells.conversion import Converter, spelt
from leastwise.tables.cells.faults import CellError, Fault
from leastwise.tables.cells.kinds import Inference
from leastwise.tables.column import Column, normalised
from leastwise.tables.source import Chunk, Source, coded, quoted
from leastwise.wording import listing, nearest, printable


class Reader:
    """A source with its own spelling of names and its own conventions.

    Files that make one table may differ in both.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self._names = frozenset(source.names)
        self._inference = Inference(source, options)
        self._columns: dict[tuple[str, Column | None], Column] = {}

    @property
    def is_empty(self) -> bool:
        """An empty piece may well have lost its columns, or their types."""
        return self.source.rows_estimate == 0 and self.source.typed

    def resolve(self, name: str) -> str:
        names = self.source.names
        if name in self._names:
            return name
        wanted = normalised(str(name))
        matches = list(dict.fromkeys(each for each in names if normalised(each) == wanted))
        if len(matches) == 1:
            return matches[0]
        if matches:
            options = " or ".join(map(quoted, matches))
            raise LeastwiseError(
                f"{quoted(name)} could be {options}. Type it exactly.",
                code="ambiguous_column",
                value=str(name),
            )
        raise LeastwiseError(
            f"{self.source.file or 'The table'} has no column {quoted(name)}. "
            f"The nearest is {quoted(nearest(str(name), names))}.\n"
            f"Its columns are {printable(listing(names, most=12))}.",
            code="unknown_column",
            value=str(name),
        )

    def column(self, name: str, like: Column | None = None) -> Column:
        if (name, like) not in self._columns:
            found = self._inference.column(self.resolve(name), like)
            self._columns[name, like] = self._columns[found.name, found] = found
        return self._columns[name, like]

    def require_plain_levels(self, name: str) -> None:
        """Refuse, as levels taken unasked, what looks like measurements."""
        name = self.column(name).name
        if cell := self._inference.numbered.get(name):
            raise LeastwiseError(
                f"{printable(name)} holds numbers with text after them, such as {quoted(cell)}, "
                "and that text is not one unit throughout.\nRemove it to use them as numbers. "
                f"If they are categories, write C({printable(name)}) in a formula.",
                code="numbers_with_text",
                column=name,
                value=cell,
            )

    def is_blank(self, name: str) -> bool:
        """Whether a column has no value at all, and so says nothing about its kind."""
        name = self.resolve(name)
        sample = self.source.sample(name)
        if isinstance(sample, np.ndarray) and (sample == sample).any():
            return False
        runs = chain([coded(sample).values], self.source.rest(name))
        return not any(spelt(value).strip() for run in runs for value in run)

    def blocks(
        self, columns: Sequence[Column], keep: Sequence[str], whole: bool = False, start: int = 0
    ) -> Iterator[Block]:
        if self.is_empty:
            return
        own = {column.name: self.column(column.name, column) for column in columns}
        kept = {self.resolve(name): name for name in keep}
        converters = {
            like.name: Converter(own[like.name], self.options, self.source.typed, like)
            for like in columns
        }
        # A chunk without rows brings the last of the record, so each block waits for the next.
        waiting, spare = None, CleaningLog()
        chunks = self.source.chunks(list(own.values()), list(kept), whole)
        for chunk in chunks:
            if not chunk.height:
                spare += chunk.cleaning
                continue
            if waiting:
                yield waiting
            try:
                waiting = _block(chunk, start, converters, kept)
            except CellError as error:
                if error.fault is None:
                    raise
                later = chunks if self.source.rereadable else ()
                raise _first_fault(chunk, later, list(converters.values())).error() from None
            start += chunk.height
            if self.source.typed:  # These keep no record, so nothing is to come.
                yield waiting
                waiting = None
        if waiting:
            yield replace(waiting, cleaning=waiting.cleaning + spare) if spare.events else waiting


def _first_fault(chunk: Chunk, later: Iterable[Chunk], converters: list[Converter]) -> Fault:
    """The topmost bad cell, counted with all below it, so that blocks do not shape the message."""
    found = [(fault, each) for each in converters if (fault := _fault(each, chunk))]
    first, converter = min(found, key=lambda pair: pair[0].line)
    more = (_fault(converter, each) for each in later if each.height)
    return replace(first, count=first.count + sum(fault.count for fault in more if fault))


def _fault(converter: Converter, chunk: Chunk) -> Fault | None:
    is_numeric = converter.column.kind in ("number", "date")
    convert = converter.numbers if is_numeric else converter.levels
    try:
        convert(chunk.cells[converter.column.name], chunk.origin)
    except CellError as error:
        return error.fault
    return None


def _block(
    chunk: Chunk, start: int, converters: dict[str, Converter], kept: dict[str, str]
) -> Block:
    numbers: dict[str, NDArray[Any]] = {}
    levels: dict[str, Levels] = {}
    events, seen = dict(chunk.cleaning.events), {}
    for name, converter in converters.items():
        own = converter.column.name
        if converter.column.kind in ("number", "date"):
            numbers[name], cleaning = converter.numbers(chunk.cells[own], chunk.origin)
            events.update({(what, name, how): n for (what, _, how), n in cleaning.events.items()})
        else:
            levels[name], cleaning = converter.levels(chunk.cells[own], chunk.origin)
            seen[name] = cleaning.seen[own]
    cells = None if chunk.kept is None else chunk.kept.rename(kept)
    return Block(
        start, chunk.height, numbers, levels, cells, CleaningLog(events, seen), chunk.origin
    )
