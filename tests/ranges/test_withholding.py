"""One person's pay stays out of all that is made to be handed on."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

import leastwise as lw
from leastwise.analysis.disclosure import Disclosure
from leastwise.core.bridges import settled_cells
from leastwise.inference.small_groups import small_groups

ROWS = pl.select(Years=pl.int_range(40) % 11, Team=pl.Series(["Desk", "Field"] * 20)).with_columns(
    Chief=(pl.int_range(40) == 7).cast(int),
    Female=((pl.int_range(40) % 4 == 0) | (pl.int_range(40) == 7)).cast(int),
    w=pl.when(pl.int_range(40) == 7).then(20).otherwise(1),
)
ROWS = ROWS.with_columns(
    Title=pl.when(Chief=1).then(pl.lit("Chief")).otherwise("Team"),
    Staff=1 - pl.col("Chief"),
    Salary=30_000 + 900 * pl.col("Years") + pl.int_range(40) * 37 % 500 + 700_000 * pl.col("Chief"),
)
MARKED = {
    "Salary ~ Years + Title": "Title = Chief",
    "Salary ~ Years + C(Title, min_rows=5)": "Title = (other)",
    "Salary ~ Years + Chief": "Chief = 1",
    "Salary ~ Years + Staff": "Staff = 0",
    "Salary ~ Chief": "Chief = 1",
    "Salary ~ Years + Team * Female": "Team = Field with Female = 1",
    'Salary ~ Years + I(Title == "Chief")': "Title = Chief",
}


@pytest.mark.parametrize(("formula", "group"), MARKED.items())
def test_a_pay_model_that_marks_one_person_is_not_saved(formula, group, tmp_path):
    fit, path = lw.fit(ROWS, formula), tmp_path / "model.json"
    with pytest.raises(lw.LeastwiseError, match="reveal=True") as raised:
        fit.save(path)
    assert f"{group} (1 row)" in str(raised.value)
    assert not path.exists()
    fit.save(path, reveal=True)
    assert lw.load(path).coefficients == fit.coefficients


@pytest.mark.parametrize("formula", MARKED)
def test_no_shown_term_or_case_is_of_that_person(formula):
    shown = Disclosure(lw.fit(ROWS, formula)._result)
    visible = [v for name, v in shown.fit.coefficients.items() if name not in shown.withheld_terms]
    assert all(abs(value or 0) < 100_000 for value in visible)
    assert "Withheld" in shown.notice
    with pytest.raises(lw.LeastwiseError):
        shown.predict(ROWS.drop("w").row(7, named=True), 0.95)


@pytest.mark.parametrize("kind", ["effects", "coefficients", "fit", "descent"])
def test_no_figure_reaches_that_persons_pay(kind):
    figure = lw.plot(lw.fit(ROWS, "Salary ~ Years + Chief"), ROWS, kind)
    assert max(np.abs(ax.dataLim.get_points()).max() for ax in figure.axes) < 100_000


def test_a_heavy_weight_does_not_hide_a_lone_row():
    (group,) = small_groups(lw.fit(ROWS, "Salary ~ Years + Chief", weights="w")._result)
    assert (str(group), group.rows) == ("Chief = 1", 1)


def test_a_small_group_of_fit_by_is_not_saved(tmp_path):
    with pytest.raises(lw.LeastwiseError, match="Title = Chief"):
        lw.fit_by(ROWS, "Salary ~ 1", by="Title").save(tmp_path / "groups.json")


def test_another_target_is_saved_with_a_word_on_what_it_shows(tmp_path):
    with pytest.warns(UserWarning, match="Years can be worked out for the rows of Title = Chief"):
        lw.fit(ROWS, "Years ~ Title").save(tmp_path / "model.json")
    assert lw.load(tmp_path / "model.json").n == 40


def test_a_row_that_two_categories_single_out_between_them_is_a_small_group():
    """Each team has titles of its own, and one manager."""
    teams = [team for team in "ABC" for _ in range(5)]
    titles = ["Manager" if row % 5 == 0 else f"{team} staff" for row, team in enumerate(teams)]
    rows = {"Team": teams, "Title": titles, "Salary": np.arange(15) ** 2}
    fit = lw.fit(rows, "Salary ~ Title + Team")._result
    assert [*map(str, small_groups(fit))] == [f"Team = {t} with Title = Manager" for t in "ABC"]
    assert Disclosure(fit).withheld_terms == set(fit.coefficients)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(bool, (4, 5)), arrays(bool, (4, 5)))
def test_a_cell_is_settled_by_the_totals_just_when_its_leverage_is_one(filled, asked):
    rows, columns = np.nonzero(filled)
    design = np.hstack([np.eye(4)[rows], np.eye(5)[columns]])
    expected = np.zeros_like(filled)
    expected[filled] = np.diag(design @ np.linalg.pinv(design)) > 0.99
    assert np.array_equal(settled_cells(filled, filled & asked), expected & asked)


def test_large_groups_are_no_cause():
    assert small_groups(lw.fit(ROWS, "Salary ~ Years + Team + Female")._result) == []
