import numpy as np
import polars as pl
import pytest
from oracles import assert_close, codes, exact_fit, linear_rows, staff

import leastwise as lw

FORMULA = "y ~ x + z + g + h"


def spoilt(count, times=(), plus=()):
    rows = staff(count, seed=1).with_columns(key=pl.int_range(count))
    y = rows["y"].to_numpy().copy()
    for row, factor in dict(times).items():
        y[row] *= factor
    for row, amount in dict(plus).items():
        y[row] += amount
    return rows.with_columns(y=y)


def found(data, formula=FORMULA, **options):
    result = lw.unusual(lw.fit(data, formula, **options), data, id="key")
    return {int(r.id): r.factor for r in result.typing_errors}, {int(r.id) for r in result.unusual}


def test_ordinary_rows_are_seldom_listed():
    tables = (staff(80, seed).with_columns(key=pl.int_range(80)) for seed in range(100))
    assert sum(found(rows) != ({}, set()) for rows in tables) <= 10


@pytest.mark.parametrize("count", [100, 30_000])
@pytest.mark.parametrize("factor", [10, 0.1, 1000, 1e9])
@pytest.mark.parametrize("logged", [False, True])
def test_a_typing_error_is_listed_apart_and_masks_nothing(count, factor, logged):
    rows, formula = spoilt(count, {40: factor}, {3: 12, 77: -11}), FORMULA
    if logged:
        rows = spoilt(count, plus={40: 20 * np.log(factor), 3: 12, 77: -11})
        rows, formula = rows.with_columns((pl.col("y") / 20).exp()), "log(y) ~ x + z + g + h"
    assert found(rows, formula) == ({40: pytest.approx(factor)}, {3, 77})


def test_equal_outliers_do_not_mask_each_other():
    assert found(spoilt(60, plus=dict.fromkeys(range(5), 12))) == ({}, set(range(5)))


def test_rows_are_told_apart_across_blocks_and_files(tmp_path):
    rows = spoilt(9000, {8000: 100}, {5: 9, 3005: -9})
    paths = [tmp_path / name / "rows.csv" for name in "abc"]
    for path, part in zip(paths, rows.iter_slices(3000), strict=True):
        path.parent.mkdir()
        part.write_csv(path)
    assert found(list(rows.iter_slices(300))) == found(paths) == ({8000: 100}, {5, 3005})


def test_the_expected_value_comes_from_the_other_rows():
    X, y = linear_rows(50)
    y[7] -= 30
    weights = np.linspace(0.5, 2, 50)
    (row,) = lw.unusual(lw.fit_arrays(X, y, weights=weights), (X, y, weights)).unusual
    others = np.arange(50) != 7
    expected = exact_fit(X[others], y[others], weights[others]).coefficients @ [1, *X[7]]
    assert row.line == 7
    assert_close([row.actual, row.expected, row.difference], [y[7], expected, y[7] - expected])


def test_one_slip_in_an_exact_table_is_found():
    x = np.arange(30.0)
    rows = {"key": np.arange(30), "x": x, "y": 5 + 0.1 * x + (x == 9)}
    assert found(rows, "y ~ x") == ({}, {9})


@pytest.mark.parametrize(
    "options", [{}, {"weights": "w"}, {"se": "HC3"}, {"cluster": "k"}], ids=str
)
@pytest.mark.parametrize("target", ["y", "log(y)"])
def test_each_step_of_a_gap_is_a_fit_of_its_own_on_the_same_rows(target, options):
    rows = staff(150).with_columns(k=pl.int_range(150) % 12, z=pl.when(pl.col("z") < 1.5).then("z"))
    fit = lw.fit(rows, f"{target} ~ x + h + poly(z, 2)", **options)
    steps = [step for step in lw.gap(fit, rows, "g", against="c").differences if step.group == "b"]
    terms = ["C(g, baseline='c')", "x", "h", "poly(z, 2)"]
    assert [step.added for step in steps] == [None, *terms[1:]]
    for count, step in enumerate(steps, 1):
        term = lw.fit(rows.drop_nulls(), f"{target} ~ {'+'.join(terms[:count])}", **options).terms[
            2
        ]
        expected = np.array([term.estimate, term.lower, term.upper])
        expected = expected if target == "y" else 100 * np.expm1(expected)
        assert_close([step.estimate, step.lower, step.upper], expected)


def test_a_gap_gives_the_answer_without_the_row_that_moves_it():
    rows = spoilt(100, {40: 10})
    gap = lw.gap(lw.fit(rows, "y ~ x"), rows, "h", against="no", id="key")
    assert gap.moving_row == "40"
    without = lw.fit(rows.filter(pl.col("key") != 40), "y ~ h + x")
    assert_close(gap.differences[-1].without_row, without.coefficients["h[yes]"])


def test_a_gap_table_names_the_row_that_moves_it_only_if_asked():
    rows = spoilt(100, {40: 10}).with_columns(key=pl.format("staff{}", "key"))
    fit = lw.fit(rows, "y ~ x")
    assert "staff40" not in str(lw.gap(fit, rows, "h", id="key"))
    assert "staff40" in str(lw.gap(fit, rows, "h", id="key", reveal=True))


def test_a_group_of_three_is_not_shown_without_one_of_them():
    rows = spoilt(100, {40: 10}).with_columns(few=pl.col("key").is_in([40, 41, 42]))
    fit = lw.fit(rows, "y ~ x")
    guarded, revealed = (lw.gap(fit, rows, "few", reveal=each) for each in (False, True))
    assert [step.without_row for step in guarded.differences] == [None, None]
    assert None not in [step.without_row for step in revealed.differences]
    assert "last column" not in str(guarded) and "Without" not in str(guarded)


def test_a_gap_describes_the_rows_that_it_is_given():
    rows = staff(seed=2)
    raw = lw.gap(lw.fit(staff(), "y ~ x"), rows, "h", against="no").differences[0]
    assert_close(raw.estimate, rows.filter(h="yes")["y"].mean() - rows.filter(h="no")["y"].mean())


def test_rows_with_no_group_are_left_out_of_a_gap_and_counted():
    rows = staff().with_columns(h=pl.when(pl.int_range(120) >= 5).then("h"))
    gap = lw.gap(lw.fit(rows, "y ~ x"), rows, "h")
    assert sum(gap.sizes.values()) == 115
    assert "rows_dropped" in codes(gap)


def test_a_control_that_tells_the_groups_apart_leaves_the_gap_undefined():
    rows = staff().with_columns(team=pl.col("h") + pl.col("g"))
    gap = lw.gap(lw.fit(rows, "y ~ x + team"), rows, "h")
    assert [step.estimate is None for step in gap.differences] == [False, False, True]
    assert "no_overlap" in codes(gap)


def test_a_gap_says_when_its_rows_are_not_the_fitted_ones():
    fit = lw.fit(staff(), "y ~ x")
    assert "other_rows" in codes(lw.gap(fit, staff(seed=2), "h"))
    no_group = staff().with_columns(h=pl.when(pl.int_range(120) >= 5).then("h"))
    assert "other_rows" not in codes(lw.gap(fit, no_group, "h"))


def test_unusual_rows_that_are_all_high_suggest_a_log():
    rows = spoilt(100, {10: 2, 40: 2, 70: 2})
    assert "all_above" in codes(lw.unusual(lw.fit(rows, "y ~ x + z + g"), rows))
    assert "all_above" not in codes(lw.unusual(lw.fit(rows, "log(y) ~ x + z + g"), rows))


def test_the_warning_about_controls_names_a_column_and_not_an_interaction():
    gap = lw.gap(lw.fit(staff(), "y ~ x * z"), staff(), "h")
    assert any("if z differs by h" in note.message for note in gap.notes)
