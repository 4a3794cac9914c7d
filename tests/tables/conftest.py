from types import SimpleNamespace

import pytest

from leastwise.tables import CleaningLog, ReadOptions, open_table
from leastwise.tables.cells.faults import started_again
from leastwise.tables.formats import delimited


def _values(blocks, name):
    found = []
    for block in blocks:
        if name in block.numbers:
            found += [None if value != value else value for value in block.numbers[name].tolist()]
        else:
            keys = [*block.levels[name].keys, None]
            found += [keys[code] for code in block.levels[name].codes]
    return found


def _read(data, *names, like=None, **options):
    table = open_table(data, ReadOptions(**options))
    columns = [table.column(name, like) for name in names or table.names]
    blocks = started_again(lambda: list(table.blocks(columns)))
    cleaning = sum((block.cleaning for block in blocks), CleaningLog())
    return SimpleNamespace(
        values={column.name: _values(blocks, column.name) for column in columns},
        columns={column.name: column for column in columns},
        lines=[line for block in blocks for line in block.lines(range(block.height)).tolist()],
        notes={note.code: note.message for note in table.notes(cleaning, columns)},
        cleaning=cleaning,
    )


@pytest.fixture
def values():
    """One column of some blocks as a list, with None for missing."""
    return _values


@pytest.fixture
def read():
    """Everything that reading a table gives, in plain lists."""
    return _read


@pytest.fixture
def file(tmp_path):
    def write(content, name="pay.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def in_runs_of(monkeypatch):
    """Makes a short file go the way of a long one: a head, then runs parsed by Polars."""

    def shrink(size):
        monkeypatch.setattr(delimited, "HEAD_BYTES", 64)
        monkeypatch.setattr(delimited, "_FEWEST_LINES", 8)
        monkeypatch.setattr(delimited, "BLOCK_BYTES", size)
        monkeypatch.setattr(delimited, "_LEAST_PARTED", 60)
        monkeypatch.setattr(delimited, "_TAIL_ROWS", 2)

    return shrink
