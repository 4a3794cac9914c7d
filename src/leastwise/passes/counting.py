"""Refusing too many groups before their moments have filled the memory."""

from functools import partial

from leastwise.design.limits import MOST_GROUPS
from leastwise.design.rows import Encoder
from leastwise.engines.dataset import Dataset, Request
from leastwise.errors import LeastwiseError
from leastwise.tables import Block


def need_few_groups(dataset: Dataset, encoder: Encoder) -> None:
    """Counts labels only while they come fast enough to pass the limit: usually for one block."""
    expected = dataset.rows_estimate or 0
    if encoder.by is None or not dataset.table.rereadable or 2 * expected <= MOST_GROUPS:
        return
    seen: set[int] = set()
    request = Request(encoder.columns, encoder.selection.keep)
    for rows, labels in dataset.map(request, partial(_labels, encoder, encoder.by.name)):
        seen.update(map(hash, labels))
        if len(seen) > MOST_GROUPS:
            raise LeastwiseError(
                f"{encoder.by.name} has more than {MOST_GROUPS:,} groups, which is the limit. "
                "If it is an id, group by another column; otherwise fit a part at a time.",
                code="too_many_groups",
                column=encoder.by.name,
            )
        # The number of rows is only an estimate.
        if 2 * len(seen) * expected <= MOST_GROUPS * rows:
            return


def _labels(encoder: Encoder, name: str, block: Block) -> tuple[int, list[str]]:
    return block.start + block.height, list(encoder(block).labels[name].labels)
