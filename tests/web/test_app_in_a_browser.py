"""Each user's work from start to finish: by keyboard at a desk, and by touch on a phone."""

import re
from pathlib import Path

import openpyxl
import pytest

import leastwise as lw

expect = pytest.importorskip("playwright.sync_api").expect

EXAMPLES = Path(__file__).parents[2] / "examples"


class Touch:
    def __init__(self, page):
        self.page = page

    def settled(self):
        self.page.wait_for_selector("#page:not([data-stale], [data-busy]) main")

    def use(self, control, key):
        control.click()

    def press(self, name, role="button"):
        self.use(self.page.get_by_role(role, name=name, exact=True).first, "Space")
        self.settled()

    def unfold(self, name):
        summary = self.page.locator("summary", has_text=name)
        if not summary.evaluate("summary => summary.parentElement.open"):
            self.use(summary, "Enter")

    def type(self, label, text):
        self.use(self.page.get_by_label(label, exact=True), "Home")
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)
        self.settled()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label, exact=True).select_option(label=option)
        self.settled()

    def upload(self, label, path):
        with self.page.expect_file_chooser() as chooser:
            self.use_picker(label)
        with self.page.expect_response("**/screen"):
            chooser.value.set_files(path)
        self.settled()

    def use_picker(self, label):
        self.page.get_by_text(label, exact=True).click()

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(f"Download {name}")
        download.value.save_as(
            path := download.value.path().parent / download.value.suggested_filename
        )
        return path


class Keyboard(Touch):
    def reach(self, control):
        """With Tab alone, by the shorter way."""
        place = """(wanted) => wanted === document.activeElement ? 0 :
            document.activeElement.compareDocumentPosition(wanted) & 4 ? 1 : -1"""
        handle = control.element_handle()
        for _ in range(70):
            if not (way := handle.evaluate(place)):
                return
            self.page.keyboard.press("Tab" if way > 0 else "Shift+Tab")
        pytest.fail(f"Tab does not reach {control}")

    def use(self, control, key):
        self.reach(control)
        self.page.keyboard.press(key)

    def choose(self, label, option):
        self.reach(select := self.page.get_by_role("combobox", name=label, exact=True))
        wanted = select.locator("option").all_inner_texts().index(option)
        away = wanted - select.evaluate("select => select.selectedIndex")
        for _ in range(abs(away)):
            self.page.keyboard.press("ArrowDown" if away > 0 else "ArrowUp")
        self.settled()

    def use_picker(self, label):
        self.use(self.page.get_by_label(label, exact=True), "Space")


@pytest.fixture(scope="module")
def address(new_app, start):
    app = new_app()
    return f"{start(app.routes).address}{app.secret}/"


@pytest.fixture(params=[Keyboard, Touch])
def user(request, visit, address):
    hands = request.param(visit(address, phone=request.param is Touch))
    hands.settled()
    return hands


def statistic(page, name):
    return page.locator(f"dt:text-is('{name}') + dd").first


def test_an_analyst_mends_a_pay_sheet_makes_an_offer_and_reviews_pay(user, audit, command):
    page = user.page
    audit(page)
    user.upload("Choose a file", EXAMPLES / "pay.csv")
    expect(page.locator("#checks")).to_contain_text("Salary is $524,000")
    user.press("Leave out Employee ID 1058, line 61")
    user.press("Take the log of Salary")
    model = '-f "log(Salary) ~ Department + Level + Years" --exclude 1058'
    case = "--predict Department=Sales --predict Level=3 --predict Years=8"
    fitted = command(f"leastwise fit pay.csv {model} {case}")
    expect(statistic(page, "R²")).to_have_text(f"{fitted['r_squared']:.4f}")
    audit(page)

    user.press("Estimate")
    user.choose("Department", "Sales")
    user.type("Level", "3")
    user.type("Years", "8")
    (offer,) = fitted["predictions"]
    expect(page.locator("#headline")).to_have_text(f"${offer['estimate']:,.0f}")
    expect(page.locator("#span")).to_contain_text(
        f"${offer['lower']:,.0f} to ${offer['upper']:,.0f}"
    )

    user.press("Pay review")
    expect(page.locator("#confirm")).to_contain_text("Gender (women: F; men: M)")
    user.press("Yes, run the review")
    user.unfold("The columns' roles")
    user.press("Put back line 61")
    review = command("leastwise review pay.csv")
    expect(statistic(page, "Mean gap")).to_have_text(f"{review['gap']['mean_percent']:.1f}%")
    expect(statistic(page, "Cost of raises")).to_have_text(f"${review['cost']:,.0f}")
    audit(page)
    report = user.download("report").read_text("utf-8")
    assert f"${review['cost']:,.0f}" in report and "1058" not in report


def test_a_data_scientist_shapes_a_model_and_takes_it_away(user, audit, command, tmp_path):
    page = user.page
    user.upload("Choose a file", EXAMPLES / "wages.csv")
    user.unfold("The model")
    user.press("Town", "checkbox")
    user.press("Take its log", "checkbox")
    user.choose("How Experience is used", "Curve")
    user.press("+ Add a filter")
    user.choose("Column", "Union")
    user.choose("Value", "no")
    user.press("Write a formula instead")
    formula = "log(Wage) ~ Sector + Union + Education + poly(Experience, 2)"
    expect(page.get_by_label("Formula")).to_have_value(formula)
    user.type("Formula", "log(Wage) ~ Educaton")
    expect(page.locator(".problem")).to_contain_text('The nearest is "Education"')
    audit(page)
    user.type("Formula", formula := formula.replace("Union + ", ""))

    user.unfold("Repeat this")
    user.press("Copy Command line")
    copied = command(page.evaluate("navigator.clipboard.readText()"))
    typed = command(f"""leastwise fit wages.csv -f "{formula}" --where "Union == 'no'" """)
    assert copied["terms"] == typed["terms"]
    expect(statistic(page, "Rows")).to_have_text(str(typed["n"]))
    model = lw.load(user.download("model"))
    assert [*model.coefficients.values()] == [term["estimate"] for term in typed["terms"]]

    (cases := tmp_path / "new.csv").write_text("Sector,Education,Experience\nShop,12,5\nMine,9,1\n")
    user.press("Estimate")
    user.upload("Choose a list", cases)
    expect(page.locator("#listing")).to_contain_text("Estimated 1 case. 1 more cannot")
    audit(page)
    _, first, second = openpyxl.load_workbook(user.download("estimates")).active.values
    assert first[3] == pytest.approx(model.predict(cases, unseen="null")["estimate"][0])
    assert second[3] is None and "Mine" in second[-1]


def test_a_learner_steps_through_a_descent_and_makes_it_diverge(user, audit, command):
    page = user.page
    user.use(page.get_by_role("button", name="Watch a line learn"), "Enter")
    user.settled()
    user.unfold("The descent")
    user.type("Learning rate", "0.005")
    user.type("Starting slope", "2000")
    user.type("Steps", "3")
    for steps in (3, 2):
        options = f"--learning-rate 0.005 --iterations {steps} --start 0,2000"
        walked = command(f"leastwise fit salaries.csv {options}")
        intercept, slope, loss = page.locator(
            "#working tbody:visible td:nth-child(2)"
        ).all_inner_texts()
        assert slope == f"{walked['terms'][1]['estimate']:,.2f}"
        assert float(intercept.replace(",", "")) == pytest.approx(
            walked["terms"][0]["estimate"], 1e-5
        )
        assert float(loss.replace(",", "")) == pytest.approx(walked["descent"]["final_loss"])
        user.press("Step back")
    user.press("Play")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", "Step 3")
    user.type("Steps", "100")
    user.press("Too fast")
    expect(page.locator("#lesson")).to_contain_text(re.compile(r"It diverges.*0\.01954", re.S))
    audit(page)


def test_cells_are_pasted_or_dropped_and_the_reader_asks_with_buttons(visit, address, audit):
    user = Touch(page := visit(address))
    user.settled()
    cells = (
        "Day\tSales\n01/02/2021\t3\n02/03/2021\t5\n03/04/2021\tsoon\n04/05/2021\t8\n05/06/2021\t9"
    )
    page.evaluate("cells => navigator.clipboard.writeText(cells)", cells)
    page.get_by_label("Paste cells").press("ControlOrMeta+v")
    user.press("See the table")
    audit(page)
    user.press("Day first")
    user.press("Treat soon as missing")
    expect(page.locator("#table")).to_contain_text("2021-02-01 to 2021-06-05")
    drop = """(text) => { const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "<b>dropped.csv"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true })); }"""
    page.evaluate(drop, (EXAMPLES / "salaries.csv").read_text())
    expect(page.locator("#quality")).to_contain_text("Over 30 rows")
    expect(page.locator(".file span")).to_have_text("<b>dropped.csv")


def test_a_reload_loses_nothing_back_undoes_and_two_tabs_do_not_mix(visit, address):
    one, other = Touch(visit(address)), Touch(visit(address))
    for user, name in ((one, "scores.csv"), (other, "salaries.csv")):
        user.page.set_input_files("#open", EXAMPLES / name)
    one.page.bring_to_front()
    one.press("Maths", "checkbox")
    one.press("Estimate")
    one.type("Reading", "71")
    for user in (one, other):
        user.page.reload()
    expect(one.page.locator("#sentence")).to_contain_text("For Reading = 71, the estimated Writing")
    expect(other.page.get_by_role("heading", level=1)).to_have_text("What goes with Salary")
    one.page.go_back()
    expect(one.page.get_by_role("checkbox", name="Maths")).not_to_be_checked()


def test_no_answer_shows_beside_new_choices_if_the_server_is_slow_gone_or_restarted(
    new_app, start, visit
):
    app, held = new_app(str(EXAMPLES / "scores.csv")), []
    server = start(app.routes)
    page = visit(f"{server.address}{app.secret}/")
    answer, maths = page.locator("#found"), page.get_by_role("checkbox", name="Maths")
    expect(answer).to_contain_text("× Maths")
    page.route("**/screen", lambda route: held.append(route), times=1)
    with page.expect_request("**/screen"):
        maths.uncheck()
    assert not answer.is_visible() and not page.is_visible(".chart")
    held[0].continue_()
    expect(answer).to_be_visible()
    expect(answer).not_to_contain_text("Maths")
    server.stop()
    maths.check()
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    start(new_app().routes, server.port)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("no longer")
    expect(answer).to_be_hidden()
