"""A column's values as integer keys, for categories, groups and clusters."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from leastwise.core.dd import Array
from leastwise.core.groups import sorted_runs
from leastwise.core.moments import Keys
from leastwise.errors import LeastwiseError
from leastwise.tables import Block, Column
from leastwise.tables.texts import Texts, ranked, series_of, taken


class NumberLabels(Sequence[str]):
    """Labels that are numbers. There may be millions, so they are spelt out only if asked for."""

    def __init__(self, values: Array) -> None:
        self.values = values

    @cached_property
    def _spelt(self) -> list[str]:
        return [str(value + 0).removesuffix(".0") for value in self.values.tolist()]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self._spelt[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._spelt)


def label_values(labels: Sequence[str]) -> Array:
    """As numbers where they are such, and otherwise as an array of text."""
    return labels.values if isinstance(labels, NumberLabels) else np.array(labels, object)


def in_order(*runs: Sequence[str]) -> tuple[Array, Sequence[str]]:
    """Each label's place among the distinct ones, and those, sorted."""
    if any(isinstance(run, Texts) for run in runs):
        return ranked(*map(series_of, runs))
    places, values = distinct(np.concatenate([label_values(run) for run in runs]))
    return places, values.tolist() if values.dtype == object else NumberLabels(values)


def joined(mine: Sequence[str], theirs: Sequence[str]) -> tuple[Sequence[str], Array]:
    """Both lists of labels as one, ours first, and where theirs are in it."""
    are_numbers = isinstance(mine, NumberLabels) and isinstance(theirs, NumberLabels)
    if not (are_numbers or isinstance(mine, Texts) or isinstance(theirs, Texts)):
        place = dict(zip(mine, range(len(mine)), strict=True))
        places = np.array([place.setdefault(label, len(place)) for label in theirs], np.intp)
        return list(place), places
    codes, values = in_order(mine, theirs)
    position = np.full(len(values), -1)
    position[codes[: len(mine)]] = np.arange(len(mine))
    places = position[codes[len(mine) :]]
    new = np.flatnonzero(places < 0)
    places[new] = len(mine) + np.arange(len(new))
    order = np.append(codes[: len(mine)], codes[len(mine) + new])
    if isinstance(values, Texts):
        return Texts(values.series.gather(order)), places
    return NumberLabels(label_values(values)[order]), places


def keys_of(block: Block, column: Column, used: slice | Array) -> Keys:
    """The keys of the rows in use, none of which is missing. Every label occurs."""
    if (levels := block.levels.get(column.name)) is not None:
        codes, present = _renumbered(levels.codes[used], len(levels.keys))
        return Keys(codes, taken(levels.keys, present))
    codes, values = distinct(block.numbers[column.name][used])
    if column.kind == "date":
        return Keys(codes, [column.show(value) for value in values.tolist()])
    if values.dtype.kind == "f" and np.abs(values).max(initial=0) >= 2**53:
        raise LeastwiseError(
            f"{column.name} has numbers too long to tell apart. Save it as text to use its levels."
        )
    # A float32 is known by its own digits: 0.1, not 0.10000000149.
    narrow = values.dtype == np.float32
    return Keys(codes, NumberLabels(values.astype(str).astype(float) if narrow else values))


def subset(keys: Keys, rows: Array) -> Keys:
    """The keys of some of the rows, again with no label that does not occur."""
    codes, present = distinct(keys.codes[rows])
    if isinstance(keys.labels, NumberLabels):
        return Keys(codes, NumberLabels(keys.labels.values[present]))
    return Keys(codes, taken(keys.labels, present))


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


def distinct(values: Array) -> tuple[Array, Array]:
    """Codes and sorted values; small whole numbers need no sort."""
    if values.dtype == object:
        place = {key: at for at, key in enumerate(sorted(dict.fromkeys(values.tolist())))}
        return np.array([*map(place.get, values.tolist())], np.intp), np.array([*place], object)
    if len(values):
        low, high = float(values.min()), float(values.max())
        if max(-low, high) < 2**52 and high - low <= 4 * len(values):
            whole = values.astype(np.intp)
            if values.dtype.kind != "f" or (whole == values).all():
                codes, present = _renumbered(whole - int(low), int(high - low) + 1)
                return codes, present + int(low)
    ordered, codes = np.unique(values, return_inverse=True)
    return codes, ordered
