"""A column's values as integer keys, for categories, groups and clusters."""

from collections.abc import Iterator, Sequence

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.groups import sorted_runs
from leastwise.core.moments import Keys
from leastwise.errors import LeastwiseError
from leastwise.tables import Block, Column


def keys_of(block: Block, column: Column, used: slice | Array) -> Keys:
    """The keys of the rows in use, none of which is missing. Every label occurs."""
    if (levels := block.levels.get(column.name)) is not None:
        codes, present = _renumbered(levels.codes[used], len(levels.keys))
        return Keys(codes, [levels.keys[index] for index in present.tolist()])
    codes, values = _distinct(block.numbers[column.name][used])
    if column.kind == "date":
        return Keys(codes, [column.show(value) for value in values.tolist()])
    if values.dtype.kind == "f" and np.abs(values).max(initial=0) >= 2**53:
        raise LeastwiseError(
            f"{column.name} has numbers too long to tell apart. Save it as text to use its levels."
        )
    # NumPy prints a float32 by its own digits, and Python does the rest quicker.
    shown = values if values.dtype == np.float32 else values.tolist()
    return Keys(codes, [str(value + 0).removesuffix(".0") for value in shown])


def subset(keys: Keys, rows: Array) -> Keys:
    """The keys of some of the rows, again with no label that does not occur."""
    present, codes = np.unique(keys.codes[rows], return_inverse=True)
    return Keys(codes, [keys.labels[index] for index in present.tolist()])


def relabelled(keys: Keys, labels: Sequence[str]) -> Keys:
    """With a new label for each old one. Those that are given the same become one."""
    place = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    if len(place) == len(labels):
        return Keys(keys.codes, labels)
    return Keys(np.array([place[label] for label in labels])[keys.codes], list(place))


def members(keys: Keys) -> Iterator[tuple[str, Array]]:
    """Each label, with the positions of its rows."""
    order, starts = sorted_runs(keys.codes)
    return zip(keys.labels, np.split(order, starts[1:]), strict=False)


def _renumbered(codes: Array, size: int) -> tuple[Array, Array]:
    occurs = np.zeros(size, bool)
    occurs[codes] = True
    return codes if occurs.all() else (np.cumsum(occurs) - 1)[codes], np.flatnonzero(occurs)


def _distinct(values: Array) -> tuple[Array, Array]:
    """Codes and sorted values; small whole numbers need no sort."""
    if len(values):
        low, high = float(values.min()), float(values.max())
        if max(-low, high) < 2**52 and high - low <= 4 * len(values):
            whole = values.astype(np.intp)
            if values.dtype.kind != "f" or (whole == values).all():
                codes, present = _renumbered(whole - int(low), int(high - low) + 1)
                return codes, present + int(low)
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, distinct
