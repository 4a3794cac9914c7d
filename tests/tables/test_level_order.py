"""A declared order of categories, from the source to the saved model."""

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest

import leastwise as lw

ORDER = ["never used", "low", "mid", "high"]
DOSE = ["high", "mid", "low"] * 4
FRAME = pd.DataFrame(
    {"dose": pd.Categorical(DOSE, ORDER), "site": [*"ab"] * 6, "y": [9.0, 4.0, 1.0] * 4}
)
EXPECTED = {"Intercept": 1, "dose[mid]": 3, "dose[high]": 8}


def check(fit):
    assert list(fit.coefficients) == list(EXPECTED)
    assert fit.coefficients == pytest.approx(EXPECTED)


def test_the_first_declared_level_is_the_baseline_through_every_door(tmp_path):
    FRAME.to_parquet(tmp_path / "t.parquet")
    enum = pl.DataFrame({"dose": pl.Series(DOSE, dtype=pl.Enum(ORDER)), "y": FRAME["y"].tolist()})
    for data in (FRAME, enum, enum.lazy(), tmp_path / "t.parquet", dd.from_pandas(FRAME, 2)):
        check(lw.fit(data, "y ~ dose"))
    check(lw.fit_by(FRAME, "y ~ dose", by="site")["a"])
    assert list(lw.fit_by(FRAME, "y ~ 1", by="dose")) == ORDER[1:]


def test_the_order_is_saved_but_not_the_levels_that_no_row_has(tmp_path):
    lw.fit(FRAME, "y ~ dose").save(tmp_path / "m.json")
    check(lw.load(tmp_path / "m.json"))
    assert "never used" not in (tmp_path / "m.json").read_text()


def test_a_level_that_comes_later_takes_its_declared_place():
    first, later = FRAME[FRAME["dose"] != "low"], FRAME[FRAME["dose"] == "low"]
    check(lw.fit(first, "y ~ dose").update(later))
    check(lw.merge(lw.fit(first, "y ~ dose"), lw.fit(later, "y ~ dose")))


def test_a_formula_has_the_last_word():
    assert lw.fit(FRAME, "y ~ C(dose, baseline='mid')").baselines == {"dose": "mid"}
    listed = lw.fit(FRAME, "y ~ C(dose, levels=['high', 'mid', 'low'])")
    assert listed.baselines == {"dose": "high"}


def test_sum_coding_leaves_out_the_last_declared_level():
    effects = list(lw.fit(FRAME, "y ~ C(dose, Sum)").coefficients.values())
    assert effects == pytest.approx([14 / 3, 1 - 14 / 3, 4 - 14 / 3])
