"""The same fold on Dask. Workers read the rows; results are merged in a tree as they travel back.

Scheduling and retries are Dask's. A task's result depends only on its part of the data, so running
one again cannot count a row twice.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

from leastwise.core.threads import single_threaded, thread_count
from leastwise.engines.cluster import connect, explained, mention_absent_workers
from leastwise.engines.dataset import Dataset, Request, Result, merge_in_tree
from leastwise.errors import LeastwiseError
from leastwise.tables import Block, ReadOptions, Table, open_table
from leastwise.tables.block import empty_block
from leastwise.tables.formats.arrays import AnyTable, ArrayTable, array_blocks
from leastwise.tables.source import SAMPLE_ROWS

_FAN_IN = 8

Read = Callable[..., Iterator[Block]]
#: A function that gives a part's blocks, and the lazy arguments to call it with.
Part = tuple[Read, Sequence[Any]]


class _Work:
    """What a worker does with a part. It is a plain class so that Dask does not look inside."""

    def __init__(self, step: Callable[[Block], Any], merge: Callable[[Any, Any], Any]) -> None:
        self.step, self.merge = step, merge

    def each(self, read: Read, *arguments: Any) -> list[Any]:
        with single_threaded():
            return list(map(self.step, read(*arguments)))

    def folded(self, read: Read, *arguments: Any) -> Any:
        with single_threaded():
            return merge_in_tree(map(self.step, read(*arguments)), self.merge)

    def merged(self, *results: Any) -> Any:
        return merge_in_tree((result for result in results if result is not None), self.merge)


class DaskDataset(Dataset):
    """Files that the workers read. Subclasses supply other kinds of parts."""

    def __init__(self, table: AnyTable, client: Any) -> None:
        super().__init__(table)
        self.client = client

    def parts(self, request: Request) -> list[Part]:
        assert isinstance(self.table, Table)
        return [(read, ()) for read in self.table.parts(request.columns, keep=request.keep)]

    def fold(
        self,
        request: Request,
        step: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        work = _opaque(_Work(step, merge))
        tasks = [work.folded(_opaque(read), *given) for read, given in self.parts(request)]
        while len(tasks) > 1:
            tasks = [work.merged(*tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN)]
        merged: Result | None = _computed(self.client, tasks)[0] if tasks else None
        return step(empty_block(request.columns, request.keep)) if merged is None else merged

    def map(self, request: Request, step: Callable[[Block], Result]) -> Iterator[Result]:
        """A part for each worker thread at a time, which bounds what is held here."""
        work = _opaque(_Work(step, operator.add))
        tasks = [work.each(_opaque(read), *given) for read, given in self.parts(request)]
        width = max(sum(self.client.nthreads().values()), 1) if self.client else thread_count()
        for start in range(0, len(tasks), width):
            for results in _computed(self.client, tasks[start : start + width]):
                yield from results


class _FrameDataset(DaskDataset):
    """A Dask DataFrame. Its first rows stand in as the table, to settle how columns are read."""

    def __init__(self, frame: Any, options: ReadOptions, client: Any) -> None:
        from dask import delayed

        head, height = frame._meta, 0
        for partition in frame.to_delayed():
            ((head, height),) = _computed(client, [delayed(_head_and_height)(partition)])
            if height:
                break
        for name in _integers_made_text(frame, head, client):
            head = head.astype({name: "Float64"})
        self.sample, self.frame = open_table(head, options), frame
        super().__init__(self.sample, client)
        self.rows_estimate = height * frame.npartitions

    def _narrowed(self, request: Request) -> tuple[Any, Read]:
        names = {*(column.name for column in request.columns), *request.keep}
        places = sorted(self.sample.names.index(self.sample.resolve(name)) for name in names)
        read = self.sample.frame_reader(request.columns, keep=request.keep)
        return self.frame[list(self.frame.columns[places or [0]])], read

    def parts(self, request: Request) -> list[Part]:
        frame, read = self._narrowed(request)
        partitions = enumerate(frame.to_delayed())
        return [(partial(_partition_blocks, read, index), [lazy]) for index, lazy in partitions]

    def table_of(self, request: Request, step: Callable[[Block], Any]) -> Any:
        """A lazy Dask DataFrame with the input's index, so that no row comes back here."""
        frame, read = self._narrowed(request)
        convert = partial(_partition_table, read, step, empty_block(request.columns))
        return frame.map_partitions(convert, meta=convert(frame._meta), enforce_metadata=False)


def _integers_made_text(frame: Any, head: Any, client: Any) -> Iterator[str]:
    """Dask turns columns of objects into strings, and strings of digits would pass for codes."""
    from dask.dataframe.dask_expr import new_collection
    from pandas.api.types import infer_dtype

    for name, cells in head.select_dtypes("string").items():
        if not cells.str.fullmatch("[0-9]+").all():
            continue
        steps = {type(step).__name__: step for step in frame[name].simplify().expr.walk()}
        if "AsType" in steps:  # The user asked for text.
            continue
        if (step := steps.get("ArrowStringConversion")) is not None:
            first = new_collection(step.frame).head(SAMPLE_ROWS, compute=False)
            (before,) = _computed(client, [first])
        elif (step := steps.get("FromPandas")) is not None:
            before = step.frame.head(SAMPLE_ROWS)
        else:
            continue
        if infer_dtype(before if before.ndim == 1 else before.get(name, [])) == "integer":
            yield name


def _head_and_height(partition: Any) -> tuple[Any, int]:
    return partition.head(SAMPLE_ROWS), len(partition)


def _partition_blocks(read: Read, index: int, partition: Any) -> Iterator[Block]:
    try:
        for block in read(partition):
            yield replace(block, origin=replace(block.origin, file=f"partition {index}"))
    except LeastwiseError as error:
        code, column, value = error.problem.code, error.problem.column, error.problem.value
        where = f"In partition {index}: "
        raise LeastwiseError(where, error.problem, code=code, column=column, value=value) from None


def _partition_table(read: Read, step: Callable[[Block], Any], empty: Block, partition: Any) -> Any:
    import polars as pl

    with single_threaded():
        table = pl.concat([step(block) for block in read(partition)] or [step(empty)])
    # Every partition needs the same types, whether or not it has gaps.
    kinds = {name: "boolean" for name, kind in table.schema.items() if kind == pl.Boolean}
    return table.to_pandas().astype(kinds).set_axis(partition.index)


class _ArrayDataset(DaskDataset):
    def __init__(self, table: ArrayTable, client: Any) -> None:
        import dask.array as da

        super().__init__(table, client)
        matrix = da.asarray(table.matrix).rechunk({1: -1})
        self.arrays = [matrix, *(da.asarray(v).rechunk(matrix.chunks[:1]) for v in table.vectors)]

    def parts(self, request: Request) -> list[Part]:
        self.table.blocks(request.columns, keep=request.keep)  # refuses columns that it lacks
        starts = accumulate(self.arrays[0].chunks[0], initial=0)
        chunks = zip(*(array.to_delayed().ravel() for array in self.arrays), strict=True)
        return [
            (partial(_chunk_blocks, self.table.names, start, request.whole), lazy)
            for start, lazy in zip(starts, chunks, strict=False)
        ]


def _chunk_blocks(names: Sequence[str], start: int, whole: bool, *arrays: Any) -> Iterator[Block]:
    return array_blocks(names, arrays[0], arrays[1:], start, whole)


def _opaque(value: object) -> Any:
    from dask import delayed

    return delayed(value, traverse=False, pure=False)


def _computed(client: Any, tasks: list[Any]) -> list[Any]:
    """With no client of its own, it runs wherever Dask is set to."""
    from dask.base import compute

    with explained():
        mention_absent_workers(client)
        return list(compute(*tasks, scheduler=client))


def open_on_dask(data: Any, options: ReadOptions, scheduler: Any) -> Dataset:
    is_frame = hasattr(data, "npartitions") and hasattr(data, "columns")
    table = data if is_frame or isinstance(data, ArrayTable) else open_table(data, options)
    if isinstance(table, Table) and not table.paths:
        raise LeastwiseError("Workers can read only files. Give paths, or a Dask DataFrame.")
    client, close = connect(scheduler)
    try:
        if is_frame:
            dataset: Dataset = _FrameDataset(data, options, client)
        elif isinstance(table, ArrayTable):
            dataset = _ArrayDataset(table, client)
        else:
            dataset = DaskDataset(table, client)
    except BaseException:
        close()
        raise
    weakref.finalize(dataset, close)
    return dataset
