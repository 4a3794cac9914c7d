"""A column of very many texts is read by Polars, and must mean what a column of few would."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import leastwise as lw
from leastwise.tables import Column, ReadOptions, source, texts
from leastwise.tables.block import Origin
from leastwise.tables.cells.conversion import Converter
from leastwise.tables.formats import delimited

ODD = [
    *(None, "", " ", "N/A", "#REF!", "NA", "gone", "GONE ", "W1", " w1", "w  2", "W 2", "w\t2"),
    *("Müller", "Mu\u0308ller", "STRASSE", "straße", "\uff571", "\u200b", "w3\n", "😀", "\uffff"),
    *("-9", "-9.0", "-9e0", "($9)", "USD -9", "'-9", "9", "inf"),
]


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("fold_case", [False, True])
@pytest.mark.parametrize("missing", [(), ("gone",), ("-9", "w7")])
def test_the_rules_are_those_for_a_few_texts(typed, fold_case, missing):
    cells = [*ODD, *(f"w{at}" for at in range(1200)), *ODD[::2]]
    column = Column("id", "text", fold_case=fold_case)
    converter = Converter(column, ReadOptions(missing=missing), typed)
    few, few_log = converter.levels(cells, Origin())
    many, many_log = converter.levels(pl.Series(cells), Origin())
    assert isinstance(few.keys, list) and isinstance(many.keys, texts.Texts)
    assert list(pickle.loads(pickle.dumps(many.keys))) == few.keys
    assert np.array_equal(many.codes, few.codes)
    assert many_log.spellings("id") == few_log.spellings("id")
    both = pickle.loads(pickle.dumps(few_log + many_log + many_log))
    assert dict(both.seen["id"]) == {pair: 3 * n for pair, n in few_log.seen["id"].items()}


def panel(workers=1500, rows=9000):
    rng = np.random.default_rng(5)
    worker, x = rng.integers(0, workers, rows), rng.normal(size=rows)
    y = x + rng.normal(size=workers)[worker] + rng.normal(size=rows)
    return pl.DataFrame({"worker": worker, "year": rng.integers(0, 5, rows), "x": x, "y": y})


@pytest.mark.filterwarnings("ignore:From the saved model")
@pytest.mark.parametrize("door", ["polars", "pandas", "pieces", "csv"])
def test_text_ids_fit_as_whole_numbers_do(door, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_CELLS", 12_000)
    monkeypatch.setattr(source, "MANY_PYTHON_TEXTS", 1000)
    monkeypatch.setattr(texts, "_UNSUMMED_ROWS", 0)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1 << 17)
    numbered = panel()
    named = numbered.with_columns(worker=pl.format("Employee number {}", "worker"))
    named.write_csv(tmp_path / "panel.csv")
    data = {
        "polars": named,
        "pandas": pd.DataFrame(named.to_dict(as_series=False)),
        "pieces": [named[:50], named[50:5000], named[5000:]],
        "csv": tmp_path / "panel.csv",
    }[door]
    formula = "y ~ x | worker + year"
    expected, fit = (lw.fit(each, formula, cluster="worker") for each in (numbered, data))
    assert fit.coefficients["x"] == pytest.approx(expected.coefficients["x"], rel=1e-11)
    assert fit.standard_errors["x"] == pytest.approx(expected.standard_errors["x"], rel=1e-10)
    fit.save(tmp_path / "model.json")
    cases = named.with_columns(worker=named["worker"].scatter([0, 1], ["A stranger", "Zoe"]))
    got = lw.load(tmp_path / "model.json").predict(cases, None, unseen="null")["estimate"]
    assert got.is_null().arg_true().to_list() == [0, 1]
    assert np.allclose(got[2:], expected.predict(numbered[2:], None)["estimate"])


def test_the_notes_count_spellings_and_markers(tmp_path):
    ids = [*(f"w{at % 4000}" for at in range(12_000)), "W7", "NA", "NA"]
    x = np.random.default_rng(0).normal(size=len(ids))
    pl.DataFrame({"x": x, "id": ids, "y": x**3}).write_csv(tmp_path / "ids.csv")
    notes = str(lw.fit(tmp_path / "ids.csv", "y ~ x", cluster="id").notes)
    assert "4,002 spellings, 4,001 levels" in notes
    assert "Kept NA as a level of id (2 rows)" in notes


def test_a_condition_finds_its_level_among_many():
    named = panel().with_columns(worker=pl.format("w{}", "worker"))
    fit = lw.fit(named, "y ~ x", where="worker != 'w7' and worker != 'nobody at all'")
    assert fit.n == (named["worker"] != "w7").sum() < named.height
    assert "where_absent_level" in [note.code for note in fit.notes]
    assert "where_absent" not in str(lw.fit(named, "y ~ x", where="worker != 'w7'").notes)
