"""What a sheet says besides its values: hidden rows, merged cells, units, uncalculated formulas.

Calamine reads the values quickly, but tells none of this. Rows and columns count from 0.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO, StringIO
from struct import unpack_from
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from leastwise.tables.cells.numerals import numeral

#: A currency or %, and whether it follows the number.
Unit = tuple[str, bool]

_ROWS_FOR_UNITS = 120
_PERCENT: Unit = ("%", True)
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
# A locale's currency, quoted text, any other bracket, a space as wide as a sign, one character.
_FORMAT_PIECE = re.compile(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|\[[^\]]*\]|[_*].|\\?(.)')
# The kinds of record in an .xlsb file, and the flag of a hidden row.
_ROW, _FORMAT, _STYLE, _SHEET, _MERGE, _CELL_STYLES = 0, 44, 47, 156, 176, 617
_NUMBER_CELLS, _NO_HEIGHT = (2, 5, 9), 0x10
_RECORD_HEAD = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{0,3}[\0-\x7f])")


class Merge(NamedTuple):
    rows: range
    places: range


@dataclass
class Markup:
    hidden: set[int] = field(default_factory=set)
    merges: list[Merge] = field(default_factory=list)
    #: By column, the rows whose number has each unit, or none. The first rows may stand for all.
    units: defaultdict[int, defaultdict[Unit | None, list[int]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    #: By column, the rows of formulas that have no result.
    uncalculated: dict[int, list[int]] = field(default_factory=dict)
    #: Calamine leaves OpenDocument's durations of a day or more as text, such as PT36H00M00S.
    has_iso_durations: bool = False


def read_markup(content: bytes, sheet: str) -> Markup:
    if not content.startswith(b"PK"):  # An .xls file may have a zip file inside it.
        return _xls(content, sheet)
    with ZipFile(BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return _ods(archive.open("content.xml"), sheet)
        return _xlsx(archive, sheet)


def unit_of(code: str) -> Unit | None:
    """The unit that a number format such as `"£"#,##0` shows."""
    before, after, has_digits = "", "", False
    for piece in _FORMAT_PIECE.finditer(code):
        if piece[0] == ";":
            break
        if piece[0] == "%":
            return _PERCENT
        text = piece[1] or piece[2] or piece[3] or ""
        if piece[0] in "0#?":
            after, has_digits = "", True
        elif has_digits:
            after += text
        else:
            before += text
    for text, follows in ((before, False), (after, True)):
        # Only a currency can stand before a number.
        if (found := numeral(text.strip(" \xa0()-+.") + " 1")) and found.unit not in ("", "%"):
            return found.unit, follows
    return None


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attributes(element: Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.attrib.items()}


def _position(reference: str) -> tuple[int, int]:
    """B3 is row 2, column 1."""
    letters = reference.rstrip("0123456789")
    place = sum((ord(c) - 64) * 26**at for at, c in enumerate(reversed(letters.upper())))
    return int(reference[len(letters) :]) - 1, place - 1


def _xlsx(archive: ZipFile, name: str) -> Markup:
    book_part = next(p for kind, p in _links(archive, "").values() if kind == "officeDocument")
    if book_part.endswith(".bin"):
        return _xlsb(archive, book_part, name)
    book, links = fromstring(_part(archive, book_part)), _links(archive, book_part)
    link = next(_attributes(s)["id"] for s in book.iterfind(".//{*}sheet") if s.get("name") == name)
    styles = next((_part(archive, part) for kind, part in links.values() if kind == "styles"), b"")
    units = _style_units(fromstring(styles)) if styles else []
    # Programs that cannot calculate ask for it on opening, and leave 0 in the meantime.
    postponed = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    xml = _part(archive, links[link][1])
    markup = _xlsx_cells(xml, units, postponed)
    below_cells = xml[xml.rfind(b"sheetData>") :].decode(errors="replace")
    for corners in re.findall(r"mergeCell\s+ref=.([A-Z]+\d+):([A-Z]+\d+)", below_cells):
        (top, left), (bottom, right) = map(_position, corners)
        markup.merges.append(Merge(range(top, bottom + 1), range(left, right + 1)))
    return markup


def _part(archive: ZipFile, name: str) -> bytes:
    """Empty if it is absent. Writers differ in the case of names, and in their slashes."""
    names = {each.replace("\\", "/").lower(): each for each in archive.namelist()}
    return archive.read(names[name.lower()]) if name.lower() in names else b""


def _links(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """By id, the kind and the path of each part that this one refers to."""
    folder, name = posixpath.split(part)
    links = fromstring(_part(archive, posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        link.attrib["Id"]: (
            link.attrib["Type"].rpartition("/")[2],
            posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
        )
        for link in links
    }


def _style_units(styles: Element) -> list[Unit | None]:
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in formats}
    used = (int(each.get("numFmtId", 0)) for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return _units(codes, used)


def _units(codes: dict[int, str], used: Iterable[int]) -> list[Unit | None]:
    """Each style's, from the number of its format."""
    codes = {9: "0%", 10: "0.00%"} | codes
    return [unit_of(codes.get(each, "")) for each in used]


def _xlsx_cells(xml: bytes, units: list[Unit | None], postponed: bool) -> Markup:
    """Most sheets need only their first rows looked at, which a search of the bytes can tell."""
    markup, zeros, calculated = Markup(), defaultdict(list), set()
    body = xml[xml.find(b"sheetData") : xml.rfind(b"sheetData>")]
    no_result = rb"(?!<(?:\w+:)?v>%s)" % (rb"(?!0<)[^<]" if postponed else rb"[^<]")
    is_odd = (
        len({unit[0] for unit in units if unit and unit != _PERCENT}) > 1
        or re.search(rb"hidden=.[1t]", body)
        or re.search(rb"f(?:(?<=/f)|(?<=:f)| [^>]*/|/)>\s*+" + no_result, body)
    )
    for count, (row, element) in enumerate(_numbered_rows(xml)):
        if count > _ROWS_FOR_UNITS and not is_odd:
            break
        if element.get("hidden") in ("1", "true"):
            markup.hidden.add(row)
        place = -1
        for cell in element:
            place = _position(at)[1] if (at := cell.get("r")) else place + 1
            inside = {_local(child.tag): child.text for child in cell}
            value, is_number = inside.get("v"), cell.get("t", "n") == "n"
            if is_number and value and (style := int(cell.get("s", 0))) < len(units):
                markup.units[place][units[style]].append(row)
            if "f" not in inside:
                continue
            if not value and cell.get("t") != "str":
                markup.uncalculated.setdefault(place, []).append(row)
            elif postponed and is_number and value == "0":
                zeros[place].append(row)
            else:
                calculated.add(place)
    markup.uncalculated |= {at: rows for at, rows in zeros.items() if at not in calculated}
    return markup


def _numbered_rows(xml: bytes) -> Iterator[tuple[int, Element]]:
    row = -1
    for _, element in iterparse(BytesIO(xml)):
        if element.tag.endswith("}row"):
            row = int(element.get("r", row + 2)) - 1
            yield row, element
            element.clear()


def _xlsb(archive: ZipFile, book_part: str, name: str) -> Markup:
    links, markup = _links(archive, book_part), Markup()
    sheets = (_strings(data[8:]) for _, data in _records(_part(archive, book_part), {_SHEET}))
    link = next(link for link, title, *_ in sheets if title == name)
    styles = next((_part(archive, part) for kind, part in links.values() if kind == "styles"), b"")
    codes, used = {}, []
    for kind, data in _records(styles, {_FORMAT, _STYLE, _CELL_STYLES}):
        if kind == _FORMAT:
            codes[unpack_from("<H", data)[0]] = _strings(data[2:])[0]
        elif kind == _STYLE:
            used.append(unpack_from("<2xH", data)[0])
        else:  # Those so far were named styles.
            used.clear()
    units, row = dict(enumerate(_units(codes, used))), 0
    for kind, data in _records(_part(archive, links[link][1]), {_ROW, _MERGE, *_NUMBER_CELLS}):
        if kind == _ROW:
            row, flags = unpack_from("<I7xB", data)
            markup.hidden.update([row] if flags & _NO_HEIGHT else [])
        elif kind == _MERGE:
            top, bottom, left, right = unpack_from("<4I", data)
            markup.merges.append(Merge(range(top, bottom + 1), range(left, right + 1)))
        else:
            place, style = unpack_from("<IH", data)
            markup.units[place][units.get(style)].append(row)
    return markup


def _records(part: bytes, wanted: set[int]) -> Iterator[tuple[int, bytes]]:
    """A binary part is a series of records: a kind and a size, in 7-bit bytes, and then data."""
    at = 0
    while head := _RECORD_HEAD.match(part, at):
        kind, size = (sum((b & 127) << 7 * n for n, b in enumerate(it)) for it in head.groups())
        at = head.end() + size
        if kind in wanted:
            yield kind, part[head.end() : at]


def _strings(data: bytes) -> list[str]:
    """Each has its length before it."""
    end = 4 + 2 * int.from_bytes(data[:4], "little")
    return [data[4:end].decode("utf-16-le"), *_strings(data[end:])] if data else [""]


def _ods(stream: IO[bytes], name: str) -> Markup:
    markup, row = Markup(), 0
    for _, element in iterparse(stream):
        if element.tag.endswith("}table"):
            if _attributes(element).get("name") == name:
                break
            markup, row = Markup(), 0
        elif element.tag.endswith("}table-row"):
            about = _attributes(element)
            rows = range(row, row + int(about.get("number-rows-repeated", 1)))
            if about.get("visibility", "visible") != "visible" and any(map(len, element)):
                markup.hidden.update(rows)
            _ods_cells(element, row, markup)
            row = rows.stop
            element.clear()
    return markup


def _ods_cells(cells: Element, row: int, markup: Markup) -> None:
    place = 0
    for cell in cells:
        about = _attributes(cell)
        tall, wide = (int(about.get(f"number-{way}-spanned", 1)) for way in ("rows", "columns"))
        if tall * wide > 1:
            markup.merges.append(Merge(range(row, row + tall), range(place, place + wide)))
        places = range(place, place + int(about.get("number-columns-repeated", 1)))
        for at in places if "value" in about else ():
            markup.units[at][_ods_unit(about, "".join(cell.itertext()))].append(row)
        markup.has_iso_durations |= "time-value" in about
        if "formula" in about and "value-type" not in about and not len(cell):
            markup.uncalculated.setdefault(place, []).append(row)
        place = places.stop


def _ods_unit(about: dict[str, str], shown: str) -> Unit | None:
    if about.get("value-type") == "percentage":
        return _PERCENT
    digits = re.search(r"[0-9](?:.*[0-9])?", shown)
    if digits and (unit := unit_of(f'"{shown[: digits.start()]}"0"{shown[digits.end() :]}"')):
        return unit
    code = about.get("currency", "")[:3]
    return (_SYMBOLS.get(code, code), False) if code else None


def _xls(content: bytes, name: str) -> Markup:
    import xlrd

    settings = {"formatting_info": True, "on_demand": True, "ignore_workbook_corruption": True}
    book = xlrd.open_workbook(file_contents=content, logfile=StringIO(), **settings)
    sheet, markup = book.sheet_by_name(name), Markup()
    markup.hidden = {row for row, about in sheet.rowinfo_map.items() if about.hidden}
    markup.merges = [Merge(range(a, b), range(c, d)) for a, b, c, d in sheet.merged_cells]
    codes = {key: each.format_str or "" for key, each in book.format_map.items()}
    units = _units(codes, (style.format_key for style in book.xf_list))
    for row, cells in enumerate(sheet.get_rows()):
        for place, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                markup.units[place][units[cell.xf_index]].append(row)
    return markup
