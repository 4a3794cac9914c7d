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
    *["a,1,u,soon", "a,1,u,2,9", "Second table", "p,q,r,s"],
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


@settings(max_examples=120)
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
