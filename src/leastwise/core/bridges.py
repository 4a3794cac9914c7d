"""The cells of a two-way table whose totals follow from its row and column totals.

With rows and columns as the nodes of a graph and filled cells as its edges, they are the bridges.
"""

from collections import defaultdict

import numpy as np

from leastwise.core.dd import Array


def settled_cells(filled: Array, candidates: Array) -> Array:
    """Which of the `candidates` are so settled. Both are tables of truths."""
    from scipy.sparse import coo_array, csgraph

    height, size = len(filled), sum(filled.shape)
    rows, columns = np.nonzero(filled & ~candidates)
    others = coo_array((np.ones(len(rows)), (rows, height + columns)), (size, size))
    _, island = csgraph.connected_components(others, directed=False)
    rows, columns = np.nonzero(candidates)
    found = _bridges(
        list(zip(island[rows].tolist(), island[height + columns].tolist(), strict=True))
    )
    settled = np.zeros_like(filled)
    settled[rows[found], columns[found]] = True
    return settled


def _bridges(edges: list[tuple[int, int]]) -> list[int]:
    """Tarjan's search: an edge is a bridge if nothing below it leads back above it."""
    leaving = defaultdict(list)
    for index, (a, b) in enumerate(edges):
        leaving[a].append((b, index))
        leaving[b].append((a, index))
    order: dict[int, int] = {}
    highest: dict[int, int] = {}
    found = []
    for root in (node for node in list(leaving) if node not in order):
        path = [(root, -1)]
        while path:
            node, came_by = path[-1]
            highest.setdefault(node, order.setdefault(node, len(order)))
            if leaving[node]:
                other, index = leaving[node].pop()
                if other not in order:
                    path.append((other, index))
                elif index != came_by:
                    highest[node] = min(highest[node], order[other])
            elif path.pop() and path:
                parent = path[-1][0]
                highest[parent] = min(highest[parent], highest[node])
                found += [came_by] * (highest[node] > order[parent])
    return found
