"""That what the report says is true, agrees with its figures, and suits any names."""

import re

import numpy as np
import polars as pl
import pytest

import leastwise as lw
from leastwise.views.figures.labels import distinct, wrapped
from leastwise.wording import percentage

PAY, LOG_MODEL = "examples/pay.csv", "log(Salary) ~ Years + Department + C(Level)"
TITLES = [
    f"Senior Principal Engineering Manager, {area} Platform and Infrastructure"
    for area in ["Data", "Cloud", "Mobile", "Web", "Core", "Edge", "Risk", "Sales", "Search"]
]
OFFICES = [f"東京本社営業統括本部第{n}営業部法人担当グループ首都圏北部地域支援課" for n in "一二三"]


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_a_total_beside_its_parts_spoils_no_finding_or_chart(said):
    rng = np.random.default_rng(0)
    a, b, z = rng.uniform(0, 9, (3, 90))
    rows = {"A": a, "B": b, "Total": a + b, "Z": z, "G": list("uvw") * 30}
    rows["y"] = 3 * a + 2 * b + z + rng.normal(0, 1e-4, 90)
    fit = lw.fit(rows, "y ~ A + B + Total + Z + G")
    first, _, third, *_, last = said(fit)
    assert first.startswith("Each extra unit of A goes with y being 3 higher")
    assert "Total changes with it" in first and "cannot tell" not in third
    assert last.startswith("Total: the data cannot tell")
    axes = lw.plot(fit, rows, "effects").axes
    assert len(axes) == 4 and all(np.isfinite(ax.lines[0].get_xydata()).all() for ax in axes)


def test_the_pay_report_says_what_the_mistake_is_and_that_its_place_is_withheld(written):
    fit = lw.fit(PAY, LOG_MODEL)
    page = written(fit, PAY)
    assert "about 10 times too high, and halves the effect of Years" in page
    assert "place is withheld" in page and "line 61" not in page
    banner = re.findall(r'<a href="#(\w+)">([^<]+)</a>', page)
    assert [name for name, _ in banner] == ["heavy_tails", "influential_rows"]
    assert all(f'id="{n}"' in page and f"<h3>{text.capitalize()}<" in page for n, text in banner)
    median = np.median(np.abs(np.expm1(lw.residuals(fit, PAY)["residual"].drop_nulls())))
    assert f"off by about {median:.1%}" in page and "variation in the log of Salary" in page
    assert "Good:" not in page and "If all is well:" in page


def test_the_strongest_of_many_predictors_come_first_and_the_charts_are_counted(written, said):
    rng = np.random.default_rng(1)
    rows = {f"x{at}": rng.normal(size=300) * 10 ** (at % 3) for at in range(40)}
    unit = {name: values / values.std() for name, values in rows.items()}
    rows["y"] = unit["x37"] + 3 * unit["x38"] + 2 * unit["x39"] + rng.normal(size=300)
    fit = lw.fit(rows, target="y")
    assert [re.search(r"x\d+", each)[0] for each in said(fit)[:3]] == ["x38", "x39", "x37"]
    assert said(fit)[-1].startswith("28 more predictors")
    page = written(fit, rows)
    charts = re.findall(r'alt="Estimated y by (\w+)"', page)
    assert charts[:3] == ["x38", "x39", "x37"] and len(charts) == 6
    assert "strongest 6 of 40" in page and "12 of 40" not in page


def test_the_chart_of_many_levels_has_those_that_the_text_names(said):
    rng = np.random.default_rng(2)
    site = np.repeat(np.arange(60), np.where(np.arange(60) // 20 == 1, 9, 3))
    rows = {"Site": [f"s{at:02}" for at in site], "y": site + rng.normal(0, 0.1, len(site))}
    named = set(re.findall(r"s\d\d", said(fit := lw.fit(rows))[0]))
    assert len(named) == 7 and named <= set(labels(lw.plot(fit, rows, "effects").axes[0]))


def test_under_a_penalty_the_table_and_the_text_measure_from_the_same_level(said):
    fit = lw.fit(PAY, LOG_MODEL, ridge=5.0)
    slopes = fit.coefficients
    effect = 100 * np.expm1(slopes["Department[Sales]"] - slopes["Department[Engineering]"])
    assert f"{-effect:.1f}% lower for Department = Sales" in " ".join(said(fit))
    assert f"{effect:.1f}% vs Department[Engineering]" in repr(fit)


def test_what_a_lasso_leaves_out_is_said_once(said, staff):
    found = said(lw.fit(staff, "Pay ~ Age + Site + Years", lasso=3_000.0))
    assert len(found) == 2 and "Years" in found[0]
    assert found[1].startswith("Age and Site: the penalty left them out")


def test_a_report_has_nothing_that_only_a_programmer_could_read(tmp_path):
    rng = np.random.default_rng(3)
    x, team = rng.uniform(1, 9, 200), ["NA", "sales", "Sales", "Desk"] * 49 + ["Desk"] * 3 + ["Own"]
    rows = {"Years served": x, "Near copy": x + rng.normal(0, 0.1, 200), "Team": team}
    rows["Base pay"] = np.exp(0.1 * x**2 + 3 * np.isin(team, ["NA"]) + 0.1 * rng.standard_t(2, 200))
    fit = lw.fit(rows, "log(`Base pay`) ~ `Years served` + `Near copy` + Team")
    lw.report(fit, rows, tmp_path / "r.html")
    text = re.sub(r"<[^>]*>", " ", (tmp_path / "r.html").read_text("utf-8").partition("<body>")[2])
    assert "Add a curve in" in text and "“reveal” option" in text
    assert not re.search(r"`|--[a-z]|Python|\w=|lw\.|e\+\d+%", text)


def test_no_percentage_has_an_exponent():
    shown = [percentage(value) for value in (1500, 2.5e6, 0.0042, 0, -12.34, np.inf)]
    assert shown == ["1,500.0%", "2,500,000.0%", "0.0042%", "0.0%", "-12.3%", "over 1,000,000,000%"]
    rows = {"g": list("ab") * 9, "y": np.exp(np.arange(18) % 2 * 2.8 + np.arange(18) / 1e3)}
    texts = lw.plot(lw.fit(rows, "log(y) ~ g"), rows, "coefficients").axes[0].texts
    assert any("(+1,546.1%)" in text.get_text() for text in texts)


def test_a_report_is_not_written_under_the_name_of_a_pdf(staff, tmp_path):
    with pytest.raises(lw.LeastwiseError, match=r"ending \.html"):
        lw.report(lw.fit(staff, "Pay ~ Years"), staff, tmp_path / "r.pdf")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("lines", [1, 2])
def test_long_names_keep_the_part_that_tells_them_apart(lines):
    assert len(set(distinct(TITLES + OFFICES + [" a", " a"], 24, lines))) == 14
    assert "Cloud" in distinct(TITLES, 24, lines)[1] and "第二" in distinct(OFFICES, 24, lines)[1]


def test_a_figure_holds_a_right_to_left_name_apart_from_the_numbers_beside_it():
    assert wrapped("القسم = 15", 30) == "\u200eالقسم\u200e = 15"


@pytest.fixture(scope="module")
def worldwide():
    rng, count = np.random.default_rng(4), 180
    rows = {
        "Job title as written in the contract of employment": TITLES * 20,
        "所属部署の正式な名称と勤務地の所在する都道府県": rng.choice(OFFICES, count),
        "القسم": rng.choice(["المبيعات", "المستوى 3"], count),
        "سنوات": (years := rng.uniform(0, 30, count)),
        "الراتب": 40_000 + 700 * years + rng.normal(0, 900, count),
    }
    return pl.DataFrame(rows)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_no_heading_runs_off_a_figure(worldwide):
    figure = lw.plot(lw.fit(worldwide), worldwide, "effects")
    figure.draw_without_rendering()
    for index, ax in enumerate(figure.axes):
        edge = figure.bbox.width * (index % 2 + 1) / 2
        headings = [ax._left_title, *ax.texts]
        assert all(each.get_window_extent().x1 <= edge for each in headings)


def test_a_browser_keeps_the_report_in_order_and_on_the_page(worldwide, visit, tmp_path):
    lw.report(lw.fit(worldwide), worldwide, tmp_path / "r.html")
    page = visit((tmp_path / "r.html").as_uri())
    page.set_viewport_size({"width": 1600, "height": 900})
    places = page.locator(".findings li li", has_text="المستوى").evaluate(
        """item => [...item.childNodes].map(node => {
            item.style.whiteSpace = "nowrap";  // Where a line breaks depends on the fonts.
            const range = document.createRange();
            range.selectNode(node);
            return range.getBoundingClientRect().left;
        })"""
    )
    assert len(places) == 5 and places == sorted(places)
    page.reload()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 673, "height": 900})  # A4, less the margins.
    assert page.evaluate("document.documentElement.scrollWidth") <= 673
