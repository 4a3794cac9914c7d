"""Neither a table's length, nor where an odd row falls, nor the block size changes the outcome."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leastwise.errors import LeastwiseError

HEADER = "g,x,h,y"
ODD_LINES = [
    *[
        "a,1,u,2",
        "B ,2.5,v,3",
        '"c,d",3,"u",4',
        '"e\nf",4,u,5',
        'g,5,"u\n\nv,",',
        '6" nail,6,5" x,7',
    ],
    *["", ",,,", '"","","",""', "a,n/a,u,", ",7,u,1", 'a,"1,200",u,1', "a,8", "a,,,", "# remark"],
    *["Total,0,,0", ",,Total,0", "Total,0,u,0", HEADER, 'a,1,u,"2\n"', "a, 3 ,u,NaN"],
    *["Average,1.5,u,2", ",67.5,,90", "Totals for May,67.5,u,90", ",Source: us,,", "a,soon,u,1"],
    *["a,1,u,soon", "a,1,u,2,9", "Second table", "p,q,r,s", "a,67.5,Total,90"],
]


@pytest.fixture
def outcome(read, file, in_runs_of):
    """What a text reads as, or its error, whole or in runs of `size` bytes."""

    def attempt(text, names, size=None):
        in_runs_of(size or 1 << 20)
        with pytest.MonkeyPatch.context() as patch:
            if size is None:
                patch.setattr("leastwise.tables.formats.delimited.HEAD_BYTES", 1 << 20)
            try:
                return read(file(text), *names)
            except LeastwiseError as error:
                return error.problem

    return attempt


@settings(max_examples=80)
@given(
    st.lists(st.sampled_from(ODD_LINES), max_size=8),
    st.sampled_from([[], ["z,1,u,2"]]),
    st.integers(1, 120),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([("x",), ("g", "x", "h", "y")]),
)
def test_the_size_of_blocks_changes_nothing(outcome, lines, last, size, end, names):
    text = end.join([HEADER, *["a,1.5,u,2"] * 45, *lines, *last, ""])
    assert outcome(text, names, size) == outcome(text, names)


#: A row, and what it gives wherever it is: the value of x, nothing, or an error with this code.
ODD_ROWS = {
    "a,2.5,u,1": [2.5],
    'a,"1,200",u,1': [1200],
    "a,1.2k,u,1": [1200],
    'a,"2,5",u,1': [2.5],
    'a,"1,250",u,1\na,"0,5",u,1': [1.25, 0.5],
    "a,4B,u,1\na,1.5B,u,1": [4e9, 1.5e9],
    "a,$7,u,1": [7],
    "a,n/a,u,1": [None],
    "a,,,": [None],
    '"e\nf",4,u,5': [4],
    "Average,3,u,900": [3],
    "Total Energies,3,u,900": [3],
    "": [],
    "# remark": [],
    HEADER: [],
    "North Total,3,,900": [],
    ",Total,,900": [],
    "a,pending,u,1": "text_in_numbers",
    "a,4B,u,1": "text_in_numbers",
    "a,7 km,u,1": "text_in_numbers",
    "a,1,u,2,9": "ragged_row",
    f"Second table\n{HEADER}": "several_tables",
}


@settings(max_examples=170)
@given(
    st.sampled_from(list(ODD_ROWS)),
    st.sampled_from([12, 40, 400]),
    st.floats(0, 1, exclude_max=True),
    st.none() | st.integers(100, 3000),
)
def test_length_and_the_place_of_an_odd_row_change_nothing(outcome, odd, length, share, size):
    xs = [11 + n * n % 17 for n in range(length)]
    lines, at = [f"{'ab'[x % 2]},{x},u,{x + 0.5}" for x in xs], int(share * length)
    got = outcome("\n".join([HEADER, *lines[:at], odd, *lines[at:], ""]), ("x",), size)
    if isinstance(expected := ODD_ROWS[odd], str):
        assert (got.code, got.line) == (expected, at + 2)
    else:
        assert got.values["x"] == [*xs[:at], *expected, *xs[at:]]


#: A column's usual cell, cells that come among those, and the values of all or the error's code.
LATE_CELLS = [
    ("7", ["2,5", "1.250"], [7, 2.5, 1250]),
    ("7", ["1.250", "2,5"], [7, 1250, 2.5]),
    ("1.250", ["2,5"], [1250, 2.5]),
    ("7", ["2,5", "2.5"], "mixed_decimal_marks"),
    ("7.5", ["2,5"], "mixed_decimal_marks"),
    ("1,250", ["0,5"], [1.25, 0.5]),
    ("1,250", ["0.5"], [1250, 0.5]),
    ("950", ["4B", "12k"], [950, 4e9, 12e3]),
    ("950", ["4B"], "text_in_numbers"),
    ("TRUE", ["false", "n/a"], ["True", "False", None]),
    ("TRUE", ["false", "unknown", "yes"], ["true", "false", "unknown", "yes"]),
    ("1970-01-02", ["03/02/1970", "13/01/1970"], [1, 33, 12]),
    ("15%", ["12"], "mixed_units"),
]


@settings(max_examples=120)
@given(
    st.sampled_from(LATE_CELLS),
    st.sampled_from([12, 40, 400]),
    st.lists(st.floats(0, 1), min_size=3, max_size=3).map(sorted),
    st.none() | st.integers(100, 3000),
    st.sampled_from(",;"),
)
def test_a_convention_is_the_same_wherever_it_shows(outcome, case, length, shares, size, mark):
    usual, late, expected = case
    order = [0] * length
    for which, share in zip(range(1, len(late) + 1), shares, strict=False):
        order.insert(int(share * length) + which - 1, which)
    rows = (f'a{mark}"{[usual, *late][which]}"{mark}1\n' for which in order)
    got = outcome(f"g{mark}x{mark}y\n" + "".join(rows), ("x",), size)
    if isinstance(expected, str):
        assert got.code == expected
    else:
        assert got.values["x"] == [expected[which] for which in order]


@settings(max_examples=30)
@given(st.sampled_from([30, 400]), st.integers(0, 99), st.none() | st.integers(100, 3000))
def test_a_total_of_mixed_signs_needs_no_label_at_any_length(outcome, length, seed, size):
    """The sum is 8 times the usual cell, but less than the first."""
    xs = [60, *((-1) ** n * (1 + (n // 2 + seed) % 3) for n in range(2 * length)), -20, -20]
    text = "g,x\n" + "".join(f"a,{x}\n" for x in xs) + "All staff,20\n"
    assert outcome(text, ("x",), size).values["x"] == xs
