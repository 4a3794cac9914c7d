"""An .xlsb file, written here record by record, since no library writes one."""

from struct import pack
from zipfile import ZipFile

import pytest

from leastwise.errors import LeastwiseError

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"


def record(kind, data=b""):
    numbers = ([n] if n < 128 else [n & 127 | 128, n >> 7] for n in (kind, len(data)))
    return b"".join(map(bytes, numbers)) + data


def group(kind, *records, head=b""):
    return record(kind, head) + b"".join(records) + record(kind + 1)


def text(string):
    return pack("<I", len(string)) + string.encode("utf-16-le")


def links(**parts):
    each = (f'<Relationship Id="{k}" Type="{OFFICE}/{k}" Target="{v}"/>' for k, v in parts.items())
    return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(each)}</Relationships>'


def row(at, cells, hidden):
    """The last cell has the second style."""
    records = [record(0, pack("<IIHBBBI", at, 0, 300, 0, 0x10 * hidden, 0, 0))]
    for place, cell in enumerate(cells):
        where = pack("<II", place, place == len(cells) - 1)
        if isinstance(cell, str):
            records.append(record(6, where + text(cell)))
        elif cell is not None:
            records.append(record(5, where + pack("<d", cell)))
    return b"".join(records)


def write(path):
    """Row 4 is hidden, A2:A3 are merged, and Pay is in pounds."""
    rows = [("Team", "Years", "Pay"), ("a", 1, 10), (None, 2, 20), ("b", 3, 99), ("b", 4, 40)]
    one, two = pack("<I", 1), pack("<I", 2)
    sheet = group(
        129,
        record(148, pack("<4I", 0, 4, 0, 2)),
        group(145, *(row(at, cells, hidden=at == 3) for at, cells in enumerate(rows))),
        group(177, record(176, pack("<4I", 1, 2, 0, 0)), head=one),
    )
    plain, pounds = (record(47, pack("<HH12x", 0, number)) for number in (0, 164))
    styles = group(
        278,
        group(615, record(44, pack("<H", 164) + text('"£"#,##0')), head=one),
        group(626, plain, head=one),
        group(617, plain, pounds, head=two),
    )
    entry = record(156, pack("<II", 0, 1) + text("worksheet") + text("Staff"))
    types = '<Default Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/>'  # noqa: E501
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">{types}</Types>',
        "_rels/.rels": links(officeDocument="xl/workbook.bin"),
        "xl/workbook.bin": group(131, group(143, entry), record(157, bytes(26))),
        "xl/_rels/workbook.bin.rels": links(worksheet="worksheets/sheet1.bin", styles="styles.bin"),
        "xl/styles.bin": styles,
        "xl/worksheets/sheet1.bin": sheet,
    }
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_hidden_rows_merged_cells_and_units_are_seen(read, tmp_path):
    path = write(tmp_path / "pay.xlsb")
    with pytest.raises(LeastwiseError) as caught:
        read(path)
    assert (caught.value.problem.code, caught.value.problem.line) == ("hidden_rows", 4)
    got = read(path, hidden="skip")
    assert got.values == {"Team": ["a", "a", "b"], "Years": [1, 2, 4], "Pay": [10, 20, 40]}
    assert [column.unit for column in got.columns.values()] == ["", "", "£"]
