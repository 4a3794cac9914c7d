"""Tables of one model and of several, and pointers for habits from other libraries."""

import pickle
import re

import pandas as pd
import polars as pl
import pytest
from oracles import R_ROWS, assert_close, codes, r_answer

import leastwise as lw

ROWS = pl.read_csv(R_ROWS)
SHORT, LONG = lw.fit(ROWS, "y ~ x"), lw.fit(ROWS, "y ~ x + z + g", se="HC3")


def test_a_fits_table_is_a_frame_of_the_kind_that_was_fitted():
    r = r_answer("y ~ x + z + g")["errors"]["classical"]
    for data, kind in ((ROWS, pl.DataFrame), (ROWS.to_pandas(), pd.DataFrame)):
        fit, groups = lw.fit(data, "y ~ x + z + g"), lw.fit_by(data, "y ~ x", by="h")
        tables = fit.table(), fit.update(data).table(), groups.table(), groups["no"].table()
        assert {type(table) for table in tables} == {kind}
        assert list(tables[0]["term"]) == list(fit.coefficients)
        for name in ("std_error", "t", "p_value", "lower", "upper"):
            assert_close(tables[0][name], r[name])


def test_models_side_by_side():
    r, rows = r_answer("y ~ x + z + g"), str(lw.table([SHORT, LONG])).splitlines()
    at = next(index for index, row in enumerate(rows) if row.startswith("z"))
    hc3 = r["errors"]["HC3"]
    stars = "*" * sum(hc3["p_value"][2] < below for below in (0.05, 0.01, 0.001))
    assert rows[at].split() == ["z", f"{r['coefficients'][2]:#.4g}{stars}"]
    assert rows[at + 1].split() == [f"({hc3['std_error'][2]:#.4g})"]
    assert ["Errors", "classical", "HC3"] in map(str.split, rows)


def test_terms_pick_and_order_the_rows():
    table = lw.table({"Short": SHORT, "Long": LONG}, terms=["g", "x"], stars=False)
    assert [term["name"] for term in table.to_dict()[1]["terms"]] == ["g[b]", "g[c]", "x"]
    assert "*" not in str(table)
    with pytest.raises(lw.LeastwiseError, match="No model has q"):
        lw.table([SHORT], terms=["q"])


def test_names_stay_text_in_every_form():
    name = r"<b>\input{x}&$_|%"
    table = lw.table({name: lw.fit(ROWS.rename({"x": name}), target="y", features=[name])})
    assert "<b>" not in table.to_html()
    latex = table.to_latex()
    assert r"\textless{}b\textgreater{}\textbackslash{}input\{x\}\&\$\_\textbar{}\%" in latex
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines()} == {0, 1}
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in table.to_markdown().splitlines()} == {
        0,
        3,
    }


def test_a_table_of_pay_withholds_a_lone_level():
    fit = lw.fit(
        ROWS.with_columns(Salary="y", g=pl.col("g").shift(fill_value="lone")), "Salary ~ g"
    )
    assert "lone" not in str(lw.table([fit]))
    assert "g[lone]" in str(lw.table([fit], reveal=True))


@pytest.mark.parametrize(
    ("habit", "pointer"),
    [
        ("summary", "print(fit)"),
        ("params", "fit.coefficients"),
        ("pvalues", "fit.p_values"),
        ("conf_int", "fit.table("),
        ("resid", "lw.residuals"),
    ],
)
def test_other_libraries_attributes_get_a_pointer(habit, pointer):
    with pytest.raises(AttributeError, match=re.escape(pointer)):
        getattr(SHORT, habit)


def test_other_libraries_calls_get_a_pointer():
    with pytest.raises(lw.LeastwiseError, match="data first"):
        lw.fit("y ~ x", data=ROWS)
    with pytest.raises(lw.LeastwiseError, match='impute="mean"'):
        lw.fit(ROWS, "y ~ x", missing="mean")
    with pytest.raises(lw.LeastwiseError, match='se="HC3"'):
        lw.fit(ROWS, "y ~ x", cov_type="HC3")
    assert "names_lost" in codes(lw.fit_arrays(ROWS["x", "z"].to_pandas(), ROWS["y"]))
    assert lw.fit(formula="y ~ x", data=ROWS, missing=["mean"]).coefficients == SHORT.coefficients


def test_a_fit_still_pickles():
    assert pickle.loads(pickle.dumps(LONG)).p_values == LONG.p_values
