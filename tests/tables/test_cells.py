import contextlib
from datetime import date
from decimal import Decimal

import msgspec
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leastwise.errors import LeastwiseError
from leastwise.tables import Column, ReadOptions
from leastwise.tables.block import Origin
from leastwise.tables.cells.conversion import Converter
from leastwise.tables.cells.dates import date_value, readings
from leastwise.tables.cells.numerals import numeral


def day(year, month, number):
    return (date(year, month, number) - date(1970, 1, 1)).days


def column_of(*cells, delimiter=","):
    return f"k{delimiter}x\n" + "".join(f'a{delimiter}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cell", "number", "unit"),
    [
        ("$52,000", 52000, "$"),
        ("52\u202f000 €", 52000, "€"),
        ("52.000 €", 52000, "€"),
        ("1.234,5", 1234.5, ""),
        ("1'234.5", 1234.5, ""),
        ("12,34,567", 1234567, ""),
        ("(1,200)", -1200, ""),
        (" $(1,200.50)", -1200.5, "$"),
        ("-£3", -3, "£"),
        ("12-", -12, ""),
        ("12.3%", 0.123, "%"),
        ("−4", -4, ""),
        ("1,5E-3", 0.0015, ""),
        ("１２．５", 12.5, ""),
        ("CHF 20", 20, "CHF"),
        (" $ -   ", 0, "$"),
    ],
)
def test_a_dressed_number_is_read_and_keeps_its_unit(read, file, cell, number, unit):
    got = read(file(column_of(cell)))
    assert (got.values["x"], got.columns["x"].unit) == ([number], unit)


@pytest.mark.parametrize("cell", ["1,23,4", "1.2.3", "10²", "5 7", "--5", "(5", "1_000", "0x1F"])
def test_what_only_resembles_a_number_is_not_one(cell):
    assert numeral(cell) is None


@pytest.mark.parametrize("marker", ["NA", "n/a", "?", "-", "***", "#N/A", "#DIV/0!"])
def test_markers_among_numbers_are_missing_and_counted(read, file, marker):
    got = read(file(column_of(1, marker, 3, marker)))
    assert got.values["x"] == [1, None, 3, None]
    assert f"2 cells of x ({marker})" in got.notes["missing_markers"]


def test_other_text_among_numbers_is_an_error_with_line_column_and_cell(read, file):
    path = file(column_of(1, "about 7", 3, 4, "ten"))
    message = r'x has text in it: "about 7" on line 3 of pay.csv \(and 1 more line\)'
    with pytest.raises(LeastwiseError, match=message):
        read(path)
    assert read(path, missing=("about 7", "TEN")).values["x"] == [1, None, 3, 4, None]
    assert read(path, "k").values == {"k": ["a"] * 5}


def test_a_dash_among_money_needs_the_option(read, file):
    path = file(column_of("$5", "-"))
    with pytest.raises(LeastwiseError, match='dash="zero"'):
        read(path)
    assert read(path, dash="zero").values["x"] == [5, 0]
    assert read(path, dash="missing").values["x"] == [5, None]


@pytest.mark.parametrize("cells", [("$5", "€6"), ("5%", "6"), ("1.5", "2.5", "3,5")])
def test_a_column_has_one_convention(read, file, cells):
    with pytest.raises(LeastwiseError, match=f"line {len(cells) + 1}"):
        read(file(column_of(*cells)))


def test_a_number_that_reads_two_ways_is_settled_by_the_file_or_the_option(read, file):
    path = file("x;y\n1,250;1\n2,500;2\n")
    with pytest.raises(LeastwiseError, match="decimal="):
        read(path)
    assert read(path, decimal=",").values["x"] == [1.25, 2.5]
    assert read(file("x;y\n1,250;0,5\n2,500;2\n")).values["x"] == [1.25, 2.5]
    assert read(file("x;y\n1,250;0.5\n2,500;2\n")).values["x"] == [1250, 2500]


def test_thousands_in_money_are_not_taken_for_decimals(read, file):
    assert read(file("x;y\n$112,800;7,5\n$65,000;2\n")).values["x"] == [112_800, 65_000]
    assert read(file("x,y\n$112.800,7\n$65.000,2\n")).values["x"] == [112_800, 65_000]
    assert read(file("x,y\n$3.459,7\n$3.129,2\n")).values["x"] == [3.459, 3.129]
    with pytest.raises(LeastwiseError, match="decimal="):
        read(file("x;y\n€1,450;7,5\n€1,500;2\n"))


def test_a_date_that_reads_two_ways_is_settled_by_the_file_or_the_option(read, file, in_runs_of):
    in_runs_of(200)
    cells = ["03/04/2021"] * 60
    with pytest.raises(LeastwiseError, match='date_order="dmy"'):
        read(file(column_of(*cells)))
    assert read(file(column_of(*cells)), date_order="mdy").values["x"][0] == day(2021, 3, 4)
    assert read(file(column_of(*cells, "25/04/2021"))).values["x"][0] == day(2021, 4, 3)


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        ("2021-08-13", 0),
        ("13.08.21", 0),
        ("8/13/2021 6:00 PM", 18),
        ("13-Aug-21", 0),
        ("Friday, August 13th, 2021", 0),
        ("2021-08-13T14:00:00+02:00", 12),
        ("2021年8月13日", 0),
    ],
)
def test_a_date_is_days_since_1970(read, file, cell, hours):
    assert read(file(column_of(cell))).values["x"] == [day(2021, 8, 13) + hours / 24]


def test_a_missing_code_is_suspected_and_then_matched_as_a_number(read, file):
    path = file(column_of("2,6", "-200", "3,1", "-200,0", 1, 2, 4, 5, delimiter=";"))
    assert 'missing=["-200"]' in read(path).notes["suspected_missing_code"]
    got = read(path, missing=("-200",))
    assert got.values["x"] == [2.6, None, 3.1, None, 1, 2, 4, 5]
    assert "suspected_missing_code" not in got.notes


def test_na_and_none_are_levels_but_blanks_and_errors_are_not(read, file):
    got = read(file(column_of("NA", "None", "EU", "", "?", "n/a", "#REF!")))
    assert got.values["x"] == ["na", "none", "eu", None, None, None, None]


def test_spellings_merge_under_the_commonest_unless_case_is_kept(read, file):
    path = file(column_of("sales", "Sales", "SALES ", "Sales ", "HR"))
    got = read(path)
    assert got.cleaning.spellings("x") == {"sales": "Sales", "hr": "HR"}
    assert "ales" not in got.notes["merged_spellings"]
    assert read(path, keep_case=True).values["x"] == ["sales", "Sales", "SALES", "Sales", "HR"]


def test_typed_values_are_read_like_the_fitted_column(read):
    pay = Column("x", decimal=".", unit="$")
    assert read({"X ": "52,000"}, "x", like=pay).values == {"X": [52000]}
    assert read({"x": "1.250"}, like=Column("x", decimal=",")).values["x"] == [1250]
    assert read({"x": [1.0, 2.5]}, like=Column("x", "text")).values["x"] == ["1", "2.5"]
    assert read({"x": "SALES "}, like=Column("x", "text", fold_case=True)).values["x"] == ["sales"]
    hired = Column("x", "date", date_order="dmy")
    assert read({"x": "03/04/2021"}, like=hired).values["x"] == [day(2021, 4, 3)]
    for cell, like in [("€5", pay), ("ten", pay), (2021, hired)]:
        with pytest.raises(LeastwiseError):
            read({"x": cell}, like=like)


@pytest.mark.parametrize(
    ("column", "value", "shown"),
    [
        (Column("x", unit="$"), 68274.3, "$68,274"),
        (Column("x", unit="€", unit_after=True), -2.5, "-2.50 €"),
        (Column("x", unit="%"), 0.12, "12%"),
        (Column("x"), 139191.7, "139,192"),
        (Column("x"), 1.1, "1.1"),
        (Column("x"), 2020.0, "2020"),
        (Column("x", "date"), day(2021, 8, 13), "2021-08-13"),
    ],
)
def test_a_value_is_shown_in_its_unit_also_after_saving(column, value, shown):
    assert msgspec.json.decode(msgspec.json.encode(column), type=Column).show(value) == shown


@pytest.mark.parametrize(
    "option", [{"decimal": ";"}, {"encoding": "rot13"}, {"delimiter": "ab"}, {"header_line": -1}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(LeastwiseError, match=f"{next(iter(option))}="):
        ReadOptions(**option)


@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from(["{}", "${}", "{} €"]))
def test_a_formatted_amount_reads_back(amount, form):
    text = form.format(f"{amount:,.2f}")
    assert numeral(text).value(".") == float(Decimal(amount))
    assert numeral(text.translate(str.maketrans(".,", ",."))).value(",") == float(amount)


@given(st.dates(date(1000, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y"]))
def test_a_formatted_date_reads_back(when, form):
    assert date_value(readings(when.strftime(form)), "dmy") == day(*when.timetuple()[:3])


CELLS = st.text("0123456789" * 2 + ".,-+()$€%eE/: '−²٣Tmar", max_size=12) | st.text(max_size=8)


@settings(max_examples=300)
@given(CELLS, st.sampled_from([None, ".", ","]), st.sampled_from(["", "$", "%"]))
def test_any_cell_gives_one_result_by_either_route_or_our_error(cell, decimal, unit):
    for column in (Column("x", decimal=decimal, unit=unit), Column("x", "date")):
        results = []
        for cells in ([cell], pl.Series([cell])):
            with contextlib.suppress(LeastwiseError):
                converter = Converter(column, ReadOptions(), typed=False)
                results.append(float(converter.numbers(cells, Origin())[0][0]) + 0.0)
        assert results == [] or repr(results[0]) == repr(results[1])
