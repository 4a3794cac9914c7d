"""`where=` keeps the rows that SQL would, in every pass."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import assert_close, assert_same_fit, codes, staff

import leastwise as lw

ROW = pl.int_range(pl.len())
STAFF = staff().with_columns(
    Status=pl.when(ROW % 11 > 0).then(pl.Series(["Active", "Left", "Active", "On leave"] * 30)),
    Years=pl.when(ROW % 13 > 0).then(ROW % 6),
    Hired=pl.Series([date(2020, 1, 1) + timedelta(9 * day) for day in range(120)]),
    Remote=pl.when(ROW % 17 > 0).then(ROW % 3 == 0),
    Share=(ROW % 3 / 10).cast(pl.Float32),
    Name=pl.format("Person {}", ROW),
)
ACTIVE = STAFF.filter(Status="Active")
col = pl.col
TESTS = {
    "Status == 'Active'": col("Status") == "Active",
    "Status = Active": col("Status") == "Active",
    "'Left' <> Status": col("Status") != "Left",
    "Status in ['Left', \"On leave\"]": col("Status").is_in(["Left", "On leave"]),
    "Status NOT IN ('Left')": col("Status") != "Left",
    "Years %in% c(0, 2, -1)": col("Years").is_in([0, 2]),
    "1 <= Years < 4": col("Years").is_between(1, 3),
    "x / w > 2 * (1 + z)": col("x") / col("w") > 2 * (1 + col("z")),
    "Hired >= '2021-06-01'": col("Hired") >= date(2021, 6, 1),
    "Remote": col("Remote"),
    "Remote == False": ~col("Remote"),
    "Share == 0.1": ROW % 3 == 1,
}
CONDITIONS = st.recursive(
    st.sampled_from(list(TESTS.items())),
    lambda inner: (
        st.builds(
            lambda a, word: (f"{word}({a[0]})", ~a[1]), inner, st.sampled_from(["not ", *"!~"])
        )
        | st.builds(lambda a, b: (f"({a[0]}) and ({b[0]})", a[1] & b[1]), inner, inner)
        | st.builds(lambda a, b: (f"({a[0]}) | ({b[0]})", a[1] | b[1]), inner, inner)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("text", TESTS)
def test_a_condition_equals_filtering_first(text):
    assert_same_fit(lw.fit(STAFF, "y ~ x", where=text), lw.fit(STAFF.filter(TESTS[text]), "y ~ x"))


@settings(max_examples=60)
@given(CONDITIONS, st.integers(10, 120))
def test_blanks_follow_the_logic_of_sql_in_any_chunks(condition, size):
    text, kept = condition[0], STAFF.filter(condition[1])
    if kept.is_empty():
        with pytest.raises(lw.LeastwiseError, match=r"no rows to fit.*120 rows that did not meet"):
            lw.fit(STAFF, "y ~ 1", where=text)
    else:
        fit = lw.fit(STAFF.iter_slices(size), "y ~ 1", where=text)
        assert_close([fit.n, fit.coefficients["Intercept"]], [kept.height, kept["y"].mean()])


def test_and_binds_more_tightly_than_or():
    fit = lw.fit(STAFF, "y ~ 1", where="not z > 0 or g == 'a' and h == 'no'")
    assert fit.n == STAFF.filter((col("z") <= 0) | ((col("g") == "a") & (col("h") == "no"))).height


def test_the_note_counts_what_was_left_out_and_quotes_no_value():
    fit = lw.fit(STAFF, "y ~ x", where="Status == 'Active'")
    assert [note.message for note in fit.notes if note.code == "rows_filtered"] == [
        f"Left out {120 - ACTIVE.height} rows that did not meet the condition on Status, "
        "11 of them for a blank there."
    ]
    assert fit.rows_dropped == 0


def test_values_are_read_as_the_files_cells_are(tmp_path):
    lines = [
        f"{13 + k}/01/2021;{k}0%;{k}.500,00 €;{'SALES' if k % 2 else 'hr'};{k}" for k in range(1, 9)
    ]
    (path := tmp_path / "pay.csv").write_text("\n".join(["Hired;Bonus;Base;Team;y", *lines]))
    for text, count in [
        ("Hired > '19/01/2021'", 2),
        ("Bonus >= 60%", 3),
        ("Bonus >= 0.6", 3),
        ("Base < '3.000,00 €'", 2),
        ("team == 'Sales '", 4),
    ]:
        assert lw.fit(path, "y ~ 1", where=text).n == count
    with pytest.raises(lw.LeastwiseError, match=r"Write 60%, or a share such as 0\.6"):
        lw.fit(path, "y ~ 1", where="Bonus < 60")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Status != 'Lefft'", 'No row has Status "Lefft". The nearest is "Left"'),
        ("Status == 'active'", 'nearest is "Active"'),
        ("Status == On leave", "Text goes in quotes"),
        ("Hired > 2021-06-01", "Give one in quotes"),
        ("Hired > 'June'", "Give a date"),
        ("Years == 'many'", "Give a number"),
        ("Years", "not true or false"),
        ("Yeers > 1", 'nearest is "Years"'),
        ("Status > 'A'", "holds text"),
        ("scale(x) < 2", "cannot learn"),
        ("1 > 0", "uses no column"),
        ("__import__('os').x", "cannot have"),
        (STAFF["x"] > 1, "as text"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "mask",
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(lw.LeastwiseError, match=message):
        lw.fit(STAFF, "y ~ x", where=text)


def test_a_level_that_no_row_has_gets_a_note():
    assert "where_absent_level" in codes(lw.fit(STAFF, "y ~ x", where="Status != 'Retired'"))


def test_rows_that_are_left_out_are_not_judged_or_learnt_from():
    fit = lw.fit(STAFF, "y ~ ns(log(z), 3)", where="z > 0")
    assert_same_fit(fit, lw.fit(STAFF.filter(col("z") > 0), "y ~ ns(log(z), 3)"))


def test_later_passes_see_the_same_rows():
    fit = lw.fit(STAFF, "y ~ x + g", where="Status == 'Active'")
    filtered = lw.fit(ACTIVE, "y ~ x + g")
    table = lw.residuals(fit, STAFF)
    assert table.height == 120
    assert_close(table["residual"].drop_nulls(), lw.residuals(filtered, ACTIVE)["residual"])
    assert lw.cross_validate(fit, STAFF).n == fit.n
    assert fit.predict(STAFF)["estimate"].null_count() == 0


def test_each_group_is_filtered():
    fits = lw.fit_by(STAFF, "y ~ x", by="g", where="Status == 'Active'", se="HC3")
    assert "rows_filtered" in codes(fits)
    for label, fit in fits.items():
        assert_same_fit(fit, lw.fit(ACTIVE.filter(g=label), "y ~ x", se="HC3"))


def test_update_filters_the_new_rows_too():
    fit = lw.fit(STAFF[:60], "y ~ x", where="Status == 'Active'").update(STAFF[60:])
    assert_same_fit(fit, lw.fit(ACTIVE, "y ~ x"))
    assert lw.residuals(fit, STAFF)["residual"].count() == ACTIVE.height


def test_a_saved_model_keeps_the_count_but_not_the_condition(tmp_path):
    text, path = "Name != 'Person 7' and Status == 'Active'", tmp_path / "model.json"
    fit = lw.fit(STAFF, "y ~ x", where=text)
    fit.save(path)
    assert "Person" not in path.read_text()
    assert "Active" not in path.read_text()
    loaded = lw.load(path)
    assert [note.message for note in loaded.notes] == [note.message for note in fit.notes]
    with pytest.raises(lw.LeastwiseError, match="condition on Name and Status"):
        lw.residuals(loaded, STAFF)
    with pytest.raises(lw.LeastwiseError, match="condition on Name and Status"):
        loaded.update(STAFF)
    assert lw.residuals(lw.load(path, where=text), STAFF)["residual"].count() == fit.n
    assert loaded.update(STAFF, where=text).n == 2 * fit.n
    assert loaded.update(STAFF, where="True").n == fit.n + 120


def test_fits_of_different_rows_merge_but_then_have_no_one_condition():
    merged = lw.merge(lw.fit(STAFF, "y ~ x", where=text) for text in ("z > 0", "z <= 0"))
    assert_same_fit(merged, lw.fit(STAFF, "y ~ x"))
    assert np.isfinite(lw.residuals(merged, STAFF)["residual"].to_numpy()).all()
    with pytest.raises(lw.LeastwiseError, match="condition on z"):
        merged.update(STAFF)


@pytest.mark.parametrize("cell", ["2025-03-01", "7", "gone", "TRUE"])
def test_rows_can_be_chosen_by_a_blank(cell, tmp_path):
    path = tmp_path / "staff.csv"
    rows = [f"{x},{x * x},{cell * (x % 3 == 0)}" for x in range(12)]
    path.write_text("\n".join(["x,y,Left on", *rows]))
    kept = lw.fit(path, "y ~ x", where="blank(`Left on`)")
    assert kept.n == 8 and kept.coefficients["x"] == pytest.approx(12)
    assert lw.fit(path, "y ~ x", where="not is.na(`Left on`) or x == 1").n == 5
    with pytest.raises(lw.LeastwiseError, match="blank cannot be used here"):
        lw.fit(path, "y ~ I(blank(`Left on`))")
