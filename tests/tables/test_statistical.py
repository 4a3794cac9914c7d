"""Stata, SPSS and SAS files."""

import sys
from datetime import date

import pandas as pd
import pyreadstat
import pytest

from leastwise.errors import LeastwiseError
from leastwise.tables import open_table

FRAME = pd.DataFrame(
    {
        "dose": [3, 1, 2, None],
        "age": [30, 99, 41.5, 52],
        "town": ["Ely", "", "Rye", "Ely"],
        "day": [date(1970, 1, 2)] * 4,
    }
)
LABELS = {"dose": {1: "low", 2: "mid", 3: "high", 4: "unused"}, "age": {99: "Refused"}}


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_are_levels_in_the_order_of_their_codes(read, tmp_path, write):
    write(FRAME, tmp_path / "t", variable_value_labels=LABELS)
    got = read(tmp_path / "t")
    assert got.values == {
        "dose": ["high", "low", "mid", None],
        "age": [30, 99, 41.5, 52],
        "town": ["Ely", None, "Rye", "Ely"],
        "day": [1] * 4,
    }
    assert got.lines == [1, 2, 3, 4]
    assert open_table(tmp_path / "t").level_order("dose") == ("low", "mid", "high")
    assert "Only some values of age have labels" in got.notes["partly_labelled"]


def test_codes_that_share_a_label_stay_apart_and_declared_missing_codes_are_missing(read, tmp_path):
    labels = {"dose": {1: "some", 2: "some", 3: "all"}}
    pyreadstat.write_sav(
        FRAME, tmp_path / "t", variable_value_labels=labels, missing_ranges={"age": [99]}
    )
    assert read(tmp_path / "t", "dose", "age").values == {
        "dose": ["all", "some (1)", "some (2)", None],
        "age": [30, None, 41.5, 52],
    }


def test_old_stata_and_sas_transport_files_are_known_by_their_content(read, tmp_path):
    FRAME[["age"]].to_stata(tmp_path / "a", version=114, write_index=False)
    pyreadstat.write_xport(FRAME[["age"]], tmp_path / "b")
    assert read([tmp_path / "a", tmp_path / "b"]).values == {"age": [30, 99, 41.5, 52] * 2}


def test_damage_and_a_missing_library_are_named(file, monkeypatch):
    path = file(b"<stata_dta><header>", "t.dta")
    with pytest.raises(LeastwiseError, match=r"Cannot read t\.dta as a Stata file"):
        open_table(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(LeastwiseError, match="pip install"):
        open_table(path)
