"""These files were written by the release that introduced format 1. Never regenerate them."""

import polars as pl
import pytest
from oracles import (
    FIXTURES,
    R_NEW_ROWS,
    R_ROWS,
    assert_close,
    errors,
    estimates,
    exact_fit,
    r_answer,
)

import leastwise as lw

MODELS = FIXTURES / "models"


def test_clustered_errors_are_those_of_r():
    fit, r = lw.load(MODELS / "version-1-clustered.json"), r_answer("y ~ x + z + g")
    assert_close(errors(fit), r["errors"]["clustered"]["std_error"])
    expected = r["errors"]["clustered"]["predictions"]["estimate"]
    assert_close(fit.predict(R_NEW_ROWS)["estimate"], expected)


def test_ridge_keeps_its_penalty_and_takes_more_rows():
    fit, new = lw.load(MODELS / "version-1-ridge.json"), pl.read_csv(R_NEW_ROWS)
    rows = pl.concat([pl.read_csv(R_ROWS), new])
    exact = exact_fit(rows["x", "z"].to_numpy(), rows["y"].to_numpy(), ridge=3)
    assert fit.ridge == 3
    assert_close(estimates(fit.update(new)), exact.coefficients)


@pytest.mark.parametrize("path", sorted(MODELS.glob("version-1-*")), ids=lambda path: path.stem)
def test_saving_again_changes_nothing(path, tmp_path):
    fit = lw.load(path)
    fit.save(tmp_path / "again.json")
    again = lw.load(tmp_path / "again.json")
    assert again.to_dict() == fit.to_dict()
    assert again.predict(R_NEW_ROWS).equals(fit.predict(R_NEW_ROWS))


def test_an_edited_file_is_refused(tmp_path):
    text = (MODELS / "version-1-ridge.json").read_text()
    (tmp_path / "edited.json").write_text(text.replace('"ridge":3.0', '"ridge":4.0'))
    with pytest.raises(lw.LeastwiseError, match="damaged"):
        lw.load(tmp_path / "edited.json")
