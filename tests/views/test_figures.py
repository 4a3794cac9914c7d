import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import leastwise as lw
from leastwise.analysis import paths
from leastwise.views.display import Section
from leastwise.views.figures import KINDS, save_tables, table_figure


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_labelled_and_fits_its_canvas(staff, kind):
    fit = lw.fit(staff, "Pay ~ Years + Age", lasso="cv" if kind == "path" else None)
    figure = lw.plot(fit, staff, kind)
    figure.draw_without_rendering()
    assert all(ax.get_xlabel() and ax.get_ylabel() and ax.get_title("left") for ax in figure.axes)
    drawn, page = figure.get_tightbbox(), figure.bbox_inches
    assert page.contains(*drawn.min) and page.contains(*drawn.max)


def test_the_line_bands_and_marked_case_are_the_librarys_predictions(staff):
    fit = lw.fit(staff, "log(Pay) ~ poly(Years, 2)")
    (ax,) = lw.plot(fit, staff, predict={"Years": 30}, level=0.8).axes
    x, y = ax.lines[0].get_data()
    expected = fit.predict({"Years": x}, level=0.8)
    assert y == pytest.approx(expected["estimate"].to_numpy())
    tops = [band.get_paths()[0].vertices[:, 1].max() for band in ax.collections[1:]]
    assert tops == pytest.approx([expected["mean_upper"].max(), expected["upper"].max()])
    assert ax.lines[-1].get_xydata()[0] == pytest.approx([30, expected["estimate"][-1]])
    assert ax.collections[0].get_offsets()[:, 1].data == pytest.approx(staff["Pay"].to_numpy())


def test_effects_share_one_scale_so_that_a_slight_one_looks_slight(staff):
    years, age = lw.plot(lw.fit(staff, "Pay ~ Years + Age"), staff, "effects").axes
    assert years.get_ylim() == age.get_ylim()


def test_axes_carry_the_columns_units():
    data = {"Bonus": ["1%", "2%", "4%", "8%"], "Pay": ["$10", "$20", "$35", "$90"]}
    (ax,) = lw.plot(lw.fit(data, "Pay ~ Bonus"), data).axes
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Bonus (%)", "Pay ($)")
    assert "4" in [label.get_text() for label in ax.get_xticklabels()]


def test_names_are_drawn_as_typed_on_the_users_axes(awkward, tmp_path):
    figure, settings = Figure(), dict.copy(matplotlib.rcParams)
    ax = figure.subplots(1, 2)
    drawn = lw.plot(lw.fit(awkward), awkward, "effects", ax=ax, path=tmp_path / "a.png")
    assert drawn is figure and dict.copy(matplotlib.rcParams) == settings
    assert {"$a_b$", "[red]", "<b>x</b>", "$\\a_$", "_x", "東京"} <= {*texts(figure)}
    assert not any(t.get_parse_math() for t in figure.findobj(Text) if "$" in t.get_text())


def test_a_single_axes_is_divided_among_the_panels(staff):
    figure = Figure()
    kept, given = figure.subplots(1, 2)
    lw.plot(lw.fit(staff, "Pay ~ Years"), staff, "diagnostics", ax=given)
    assert figure.axes[0] is kept and len(figure.axes) == 5


def test_a_large_input_is_drawn_as_the_same_sample_each_time():
    X = np.random.default_rng(1).normal(size=(20_000, 1))
    y = X[:, 0] ** 2
    first, second = (lw.plot(lw.fit_arrays(X, y), (X, y), "data") for _ in range(2))
    assert "A random 5,000 of 20,000 rows" in texts(first)
    assert (
        first.axes[0].collections[0].get_offsets() == second.axes[0].collections[0].get_offsets()
    ).all()


def test_a_contour_joins_coefficients_of_equal_loss(staff):
    fit = lw.fit(staff, "Pay ~ Years")
    ring = paths.loss_contours(fit._result, paths.tried(fit._result).run)[2]
    errors = staff["Pay"].to_numpy()[:, None] - ring[0] - np.outer(staff["Years"], ring[1])
    losses = (errors**2).mean(axis=0)
    assert losses == pytest.approx(losses[0]) and losses[0] > fit.mse


def test_descent_with_no_rate_draws_the_run_that_fit_makes(staff):
    steps = lw.fit(staff, "Pay ~ Years", solver="gd").descent.iterations
    figure = lw.plot(lw.fit(staff, "Pay ~ Years"), staff, "descent")
    assert f"{steps} steps, scaled automatically" in texts(figure)


def test_a_rate_that_fit_refuses_is_drawn_diverging(staff):
    fit, solver = lw.fit(staff, "Pay ~ Years"), lw.GradientDescent(0.01)
    X = np.column_stack([np.ones(90), staff["Years"]])
    beta, by_hand = np.zeros(2), []
    losses = lw.plot(fit, staff, "learning", solver=solver).axes[0].lines[0].get_ydata()
    for _ in losses:
        misses = X @ beta - staff["Pay"].to_numpy()
        by_hand.append(np.mean(misses**2))
        beta -= 0.01 * 2 * X.T @ misses / 90
    assert losses == pytest.approx(by_hand) and losses[-1] > 50 * losses[0]
    assert "diverging" in " ".join(texts(lw.plot(fit, staff, "descent", solver=solver)))
    with pytest.raises(lw.LeastwiseError, match="too fast to draw"):
        lw.plot(fit, staff, "descent", solver=lw.GradientDescent(1e200))


def test_descent_is_animated_as_a_gif(staff, tmp_path):
    fit = lw.fit(staff, "Pay ~ Years", solver=lw.GradientDescent(0.001, 3))
    figure = lw.plot(fit, staff, "descent", path=tmp_path / "d.gif")
    with Image.open(tmp_path / "d.gif") as gif:
        assert gif.n_frames == 4
    assert {"After 3 steps", "3 steps at a rate of 0.001; not converged"} <= {*texts(figure)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "plane"}, 'two numeric predictors.*"fit"'),
        ({"kind": "pie"}, "There are data, fit"),
        ({"path": "f.gif"}, 'Only the "descent"'),
        ({"ax": "left"}, "Matplotlib axes"),
        ({"level": 95}, "between 0 and 1"),
        ({"predict": {"Year": 1}}, "needs a value for Years"),
    ],
)
def test_a_request_that_cannot_be_met_says_what_can(staff, options, message):
    with pytest.raises(lw.LeastwiseError, match=message):
        lw.plot(lw.fit(staff, "Pay ~ Years"), staff, **options)


def test_a_wide_table_is_cut_into_strips_and_loses_no_column():
    names = [f"Column number {index}" for index in range(30)]
    figure = table_figure([names, ["$1_$"] * 30], "Wide")
    assert {*names, "Wide", "$1_$"} <= {*texts(figure)}
    assert figure.get_figwidth() < 13


@pytest.mark.parametrize(
    ("name", "mark"), [("t.png", b"PNG"), ("t.svg", b"xml"), ("t.pdf", b"PDF")]
)
def test_tables_are_saved_by_the_names_ending_and_never_over_an_input(tmp_path, name, mark):
    sections, path = [Section("T", cells=[["a"], ["1"]])], tmp_path / name
    save_tables(sections, path, [])
    assert mark in path.read_bytes()[:8]
    with pytest.raises(lw.LeastwiseError, match="is an input"):
        save_tables(sections, path, [path])


def test_the_coefficients_say_what_the_levels_are_measured_against(staff):
    (ax,) = lw.plot(lw.fit(staff, "Pay ~ Years + Site"), staff, "coefficients").axes
    assert any("against Site = North" in " ".join(text.get_text().split()) for text in ax.texts)
