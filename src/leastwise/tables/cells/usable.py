"""Signs, in a sample, that a column is not a measurement or hides a code for missing."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.tables.block import Block, CleaningLog, Levels

_ID_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:id|uuid|guid|identifier|ssn)$|^id[^a-z])|[a-z](?:Id|ID)$"
    r"|(?i:^(?:emp|employee|customer|user|patient|student|order|record)id$)"
)
_NUMBER_NAME = re.compile(r"(?i)(?:^|[^a-z])(?:no|nr|num|number|code|key|ref|serial|phone|#)\.?$")
_ROW_NAME = re.compile(
    r"(?i)column \d+|unnamed: ?\d+|#|№|n[or°º]\.?|s\.? ?no\.?|index|idx|level_0|obs(?:ervation)?"
    r"|row[ _]?(?:n[or]\.?|num(?:ber)?|names?)?|case|record|__index_level_\d+__"
)
_CODES = (-1, -9, -99, -200, -999, -9999, -99999, -99.9, -999.9, 99, 999, 9999, 99999, 999999)


def unusable_numbers(name: str, values: NDArray[Any]) -> str | None:
    """Values alone cannot tell a row number from Years 1 to 10, so the name must agree."""
    present = values == values
    if 2 * np.count_nonzero(present) < len(values):
        return "mostly empty"
    if not may_be_id(name) or len(known := values[present]) < 2 or (known != np.floor(known)).any():
        return None
    distinct = len(np.unique(known)) == len(known)
    if _ROW_NAME.fullmatch(name):
        # An index of prices is distinct too, but neither starts at the start nor has no gaps.
        low, high = float(known.min()), float(known.max())
        counts = low <= 1 or high - low < len(known) or name.startswith(("column", "Unnamed", "__"))
        return "a row number" if distinct and counts else None
    return "an id" if distinct or _ID_NAME.search(name) else None


@lru_cache(maxsize=4096)
def may_be_id(name: str) -> bool:
    return bool(_ROW_NAME.fullmatch(name) or _ID_NAME.search(name) or _NUMBER_NAME.search(name))


def unusable_levels(name: str, levels: Levels) -> str | None:
    known, distinct = int(np.count_nonzero(levels.codes >= 0)), len(levels.keys)
    if 2 * known < len(levels.codes):
        return "mostly empty"
    nearly_all_differ = distinct == known > 3 or (distinct > 10 and distinct > 0.9 * known)
    crowded = distinct > 10 and 2 * distinct > known
    if nearly_all_differ or ((crowded or distinct > 20) and _ID_NAME.search(name)):
        wordy = 2 * sum(" " in key for key in levels.keys) > distinct
        return "free text" if wordy else "an id"
    return "too many levels" if crowded and (distinct > 20 or distinct > 0.75 * known) else None


def codes_at_edges(block: Block, names: Iterable[str]) -> CleaningLog:
    """For columns whose extremes nothing else records: those that are customary codes."""
    ends = (np.fmin, np.fmax) if block.height else ()
    edges = ((name, float(end.reduce(block.numbers[name]))) for name in names for end in ends)
    return CleaningLog({("edge", name, str(edge)): 1 for name, edge in edges if edge in _CODES})


def hidden_code(
    sample: NDArray[Any],
    extremes: Iterable[float],
    whole: Callable[[], Iterable[NDArray[Any]]] | None,
) -> float | None:
    """A code for missing, anywhere in a column. It is read again only if an extreme may be one."""
    edges = [edge for edge in extremes if edge in _CODES]
    if not edges:
        return suspected_code(sample)
    others = sample[np.isfinite(sample) & ~np.isin(sample, edges)]
    beside = (suspected_code(np.append(others, [edge, edge])) for edge in edges)
    if len(np.unique(others)) > 5 and not any(beside):
        return None
    found = np.concatenate([_outline(part, edges) for part in whole()]) if whole else sample
    # A stream or a Dask frame shows only its top here, and a series may well climb to 999.
    unseen = [edge for edge in edges if edge not in found and not 0 < edge <= 999]
    return suspected_code(np.append(found, 2 * unseen))


def _outline(values: NDArray[Any], edges: list[float]) -> NDArray[Any]:
    """A few values that `suspected_code` judges as it would all of them."""
    others = values[np.isfinite(values) & ~np.isin(values, edges)]
    if len(others) > 8:
        others = np.append(others[:6], [others.min(), others.max()])
    return np.concatenate([others, *(values[values == edge][:8] for edge in edges)])


def suspected_code(values: NDArray[Any]) -> float | None:
    """A customary code for missing that lies far outside the other values."""
    if len(values) < 8:
        return None
    for edge in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        if edge not in _CODES:
            continue
        others = values[np.isfinite(values) & (values != edge)].astype(float)
        repeated = np.count_nonzero(values == edge) > 1
        if len(others) < 5 or not (repeated or edge <= -999):
            continue
        low, high = others.min(), others.max()
        gap = low - edge if edge < low else edge - high
        if high > low and (gap > 2 * (high - low) or (edge < 0 <= low and gap > max(1, -edge - 1))):
            return edge
    return None
