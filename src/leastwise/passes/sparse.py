"""A sparse matrix's rows as they are, so that a first pass costs only their non-zero pairs."""

from dataclasses import replace

import numpy as np

from leastwise.core.columns import Columns
from leastwise.design.rows import DroppedRows, Encoder, Rows
from leastwise.engines.dataset import Dataset
from leastwise.tables.block import empty_block
from leastwise.tables.formats.arrays import ArrayTable

# The dense kernels take this many products in the time that the sparse one takes for one.
_DENSE_GAIN = 100


def sparse_rows(dataset: Dataset, encoder: Encoder) -> Rows | None:
    """Every row, with no look at the values; or None if they are better made dense."""
    table = dataset.table
    if not (isinstance(table, ArrayTable) and hasattr(table.matrix, "tocsr") and encoder.plain):
        return None
    (height, width), (target, *weights) = table.matrix.shape, table.vectors
    columns = Columns([table.matrix, target], height)
    is_every_column = encoder.design.predictors == list(table.names[:width])
    if not is_every_column or height <= width or not isinstance(target, np.ndarray):
        return None
    # Making a cell dense costs about as much as a sparse product.
    if columns.sparse_pairs > height * width * (1 + width / 2 / _DENSE_GAIN):
        return None
    given = np.ascontiguousarray(weights[0], np.float64) if weights else None
    block = replace(empty_block([]), height=height)
    return Rows(block, slice(None), columns, {}, given, {}, DroppedRows())
