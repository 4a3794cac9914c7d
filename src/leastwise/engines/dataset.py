"""A table together with the engine that will read it. This one uses the machine's threads."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from leastwise.core.threads import ordered_map
from leastwise.errors import LeastwiseError
from leastwise.tables import Block, Column
from leastwise.tables.block import empty_block
from leastwise.tables.cells.faults import started_again
from leastwise.tables.formats.arrays import AnyTable
from leastwise.tables.formats.frames import is_read_once

Result = TypeVar("Result")


@dataclass(frozen=True)
class Request:
    """What to read: typed columns, cells to keep as they are, and whether one block will do."""

    columns: Sequence[Column]
    keep: Sequence[str] = ()
    whole: bool = False


class Dataset:
    """Steps must be picklable and must not change shared state, since any engine may run them.

    `watch`, if set, is told the rows read so far in a pass, and about how many there are.
    """

    def __init__(self, table: AnyTable) -> None:
        self.table = table
        self.rows_estimate: int | None = table.rows_estimate
        self.watch: Callable[[int, int | None], None] | None = None

    def map(self, request: Request, step: Callable[[Block], Result]) -> Iterator[Result]:
        """Each block's result, in order. Parsing overlaps with the work on earlier blocks."""
        blocks = self.table.blocks(request.columns, keep=request.keep, whole=request.whole)
        return ordered_map(step, at_least_one(self._watched(blocks), request))

    def fold(
        self,
        request: Request,
        step: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        """All blocks' results, merged in order."""
        return cast(Result, started_again(lambda: merge_in_tree(self.map(request, step), merge)))

    def table_of(self, request: Request, step: Callable[[Block], Any]) -> Any:
        """One table from a Polars frame for each block, of the same kind as the input."""
        import polars as pl

        return self.table.like_input(pl.concat(started_again(lambda: [*self.map(request, step)])))

    def _watched(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if self.watch is not None:
                self.watch(block.start + block.height, self.rows_estimate)
            yield block


def need_second_pass(data: object, purpose: str) -> None:
    """Call this before opening the data, which would use up an iterator's first frame."""
    if not data.table.rereadable if isinstance(data, Dataset) else is_read_once(data):
        raise LeastwiseError(
            f"{purpose} needs a second pass over the rows, and an iterator or a cursor can be read "
            "only once. Pass a list of frames or of files, or a lazy frame.",
            code="read_once",
        )


def at_least_one(blocks: Iterable[Block], request: Request) -> Iterator[Block]:
    """A table with no rows gives an empty block, so that every pass has a result of its shape."""
    is_empty = True
    for block in blocks:
        is_empty = False
        yield block
    if is_empty:
        yield empty_block(request.columns, request.keep)


def merge_in_tree(
    results: Iterable[Result], merge: Callable[[Result, Result], Result]
) -> Result | None:
    """Merge neighbours of equal size, so that results which grow are not copied for every block."""
    stack: list[Result] = []
    for count, result in enumerate(results, 1):
        stack.append(result)
        while count % 2 == 0:
            count //= 2
            stack[-2:] = [merge(*stack[-2:])]
    while len(stack) > 1:
        stack[-2:] = [merge(*stack[-2:])]
    return stack[0] if stack else None
