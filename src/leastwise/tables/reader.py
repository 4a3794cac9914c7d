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
        self._settled: dict[Column, Column] = {}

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
        if self.source.file:
            # Once it has freed a larger buffer, glibc reuses memory and maps no fresh pages.
            np.empty(24 << 20, np.uint8)
        # A chunk without rows brings the last of the record, so each block waits for the next.
        waiting = None
        for block in self._converted(columns, keep, whole, start):
            if not block.height:
                waiting = waiting and replace(waiting, cleaning=waiting.cleaning + block.cleaning)
            elif self.source.typed:  # These keep no record, so nothing is to come.
                yield block
            else:
                yield from filter(None, [waiting])
                waiting = block
        yield from filter(None, [waiting])

    def _converted(
        self, likes: Sequence[Column], keep: Sequence[str], whole: bool, start: int
    ) -> Iterator[Block]:
        """A cell that shows a new convention has its chunk, and all below, read again by that."""
        kept, line = {self.resolve(name): name for name in keep}, 0
        while True:
            own = {like: self.column(like.name, like) for like in likes}
            converters = {
                like.name: Converter(column, self.options, self.source.typed, like)
                for like, column in own.items()
            }
            chunks = _from_line(self.source.chunks([*own.values()], [*kept], whole), line)
            try:
                for chunk in chunks:
                    yield _block(chunk, start, converters, kept)
                    start += chunk.height
                return
            except CellError as error:
                if error.fault is None:
                    raise
                line, name = int(chunk.lines[0]), error.fault.name
                like = next(like for like, column in own.items() if column.name == name)
                is_revised, can_go_on = self._revise(like, error.fault, line)
                if not (is_revised and can_go_on):
                    later = chunks if self.source.rereadable else ()
                    refusal = _first_fault(chunk, later, [*converters.values()]).error()
                    refusal.is_settled = is_revised
                    raise refusal from None

    def _revise(self, like: Column, fault: Fault, line: int) -> tuple[bool, bool]:
        """Whether the column has a new convention, and the rows above `line` hold under it."""
        if like in self._settled or not self.source.rereadable:
            return False, False
        own = self.column(like.name, like)
        found, can_go_on = self._inference.revised(own, like, fault, line)
        settled = self._settled[like] = found if own == like else like
        self._columns[like.name, like] = self._columns[like.name, settled] = found
        return found != own, can_go_on

    def settled(self, column: Column) -> Column:
        return self._settled.get(column, column)


def _from_line(chunks: Iterator[Chunk], line: int) -> Iterator[Chunk]:
    return (chunk.only(chunk.lines >= line) for chunk in chunks) if line else chunks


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
    events, seen, unread = dict(chunk.cleaning.events), {}, dict[int, str]()
    for name, converter in converters.items() if chunk.height else ():
        own = converter.column.name
        if converter.column.kind in ("number", "date"):
            numbers[name], cleaning = converter.numbers(chunk.cells[own], chunk.origin)
            events.update({(what, name, how): n for (what, _, how), n in cleaning.events.items()})
        else:
            levels[name], cleaning = converter.levels(chunk.cells[own], chunk.origin)
            seen[name] = cleaning.seen[own]
        unread, converter.unread = converter.unread | unread, {}
    cells = None if chunk.kept is None else chunk.kept.rename(kept)
    return Block(
        start, chunk.height, numbers, levels, cells, CleaningLog(events, seen), chunk.origin, unread
    )
