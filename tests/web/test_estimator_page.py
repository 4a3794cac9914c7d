import numpy as np
import pytest

import leastwise as lw

expect = pytest.importorskip("playwright.sync_api").expect
pytest.importorskip("fastapi")


@pytest.fixture(scope="module")
def staff():
    rng = np.random.default_rng(5)
    numbers = {name: rng.integers(1, 25, 60) for name in ("Years", "Size", "a", "b", "c", "Last")}
    pay = 40_000 + 2_000 * numbers["Years"] + 100 * numbers["Last"] + rng.normal(0, 900, 60)
    return numbers | {"Team": ["Sales", "Sales", "Support"] * 20, "Pay": pay}


@pytest.fixture
def serve(start):
    from leastwise.web import create_app

    return lambda fit, port=0: start(create_app(fit), port)


def headline(fit, **case):
    return f"{fit.predict({name: [value] for name, value in case.items()})['estimate'][0]:,.0f}"


def test_a_typed_value_gives_the_librarys_estimate_and_survives_a_reload(staff, serve, visit):
    fit = lw.fit(staff, "Pay ~ Years + Team")
    page = visit(serve(fit).address)
    page.get_by_label("Team", exact=True).select_option("Support")
    page.get_by_label("Years", exact=True).fill("40")
    for _ in range(2):
        expect(page.locator("#headline")).to_have_text(headline(fit, Years=40, Team="Support"))
        expect(page.locator("#caution")).to_contain_text("extrapolation")
        expect(page.get_by_label("Years", exact=True)).to_have_value("40")
        page.reload()


def test_a_phone_keeps_the_estimate_in_sight_and_marks_each_bad_field(staff, serve, visit, audit):
    page = visit(serve(lw.fit(staff)).address, phone=True)
    size, last = (page.get_by_label(name, exact=True) for name in ("Size", "Last"))
    last.fill("7")
    last.evaluate("field => field.scrollIntoView()")
    expect(page.locator("#sentence")).to_contain_text("Last = 7")
    for part in (page.locator("#headline"), last):
        expect(part).to_be_in_viewport(ratio=1)
    expect(last).to_have_attribute("inputmode", "decimal")
    size.fill("")
    last.fill("many")
    expect(last).to_have_accessible_description(
        'Last cannot be "many". Give a number, such as 12.5. The data runs from 1 to 24.'
    )
    expect(page.locator("[aria-invalid]")).to_have_count(2)
    expect(page.locator("#headline")).to_be_hidden()
    expect(last).to_be_focused()
    audit(page)


def test_no_estimate_shows_while_the_server_is_slow_and_a_late_one_never_does(staff, serve, visit):
    fit, held = lw.fit(staff, "Pay ~ Years"), []
    page = visit(serve(fit).address)
    page.route(
        "**/screen", lambda r: held.append(r) if '"1"' in r.request.post_data else r.continue_()
    )
    with page.expect_request("**/screen"):
        page.get_by_label("Years", exact=True).fill("1")
    assert not page.is_visible("#headline") and not page.is_visible(".marks .range")
    page.get_by_label("Years", exact=True).fill("19")
    expect(page.locator("#headline")).to_have_text(headline(fit, Years=19))
    held[0].continue_()
    page.wait_for_timeout(100)
    assert page.inner_text("#headline") == headline(fit, Years=19)


def test_a_server_that_is_gone_or_has_another_model_gives_no_estimate(staff, serve, visit):
    first, other = serve(lw.fit(staff, "Pay ~ Years + Team")), lw.fit(staff, "Size ~ Years")
    page = visit(first.address)
    first.stop()
    page.get_by_label("Years", exact=True).fill("3")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.locator("#headline")).to_be_hidden()
    serve(other, first.port)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("heading")).to_have_text("The model has changed")
    page.get_by_role("button", name="Use the new model").click()
    expect(page.locator("#sentence")).to_contain_text("the estimated Size")
    expect(page.get_by_label("Team")).to_have_count(0)


def test_names_appear_on_the_page_as_typed(serve, visit):
    rng, levels = np.random.default_rng(6), ["$\\a_$", "<i>k</i>", "it's", "東京"] * 10
    columns = {"__proto__": rng.normal(size=40), "[red]'": levels, "<b>x</b>": rng.normal(size=40)}
    page = visit(serve(lw.fit(columns)).address)
    page.get_by_label("[red]'", exact=True).select_option("<i>k</i>")
    page.get_by_label("__proto__", exact=True).fill("2")
    expect(page.locator("#sentence")).to_contain_text(
        "__proto__ = 2 and [red]' = <i>k</i>, the estimated <b>x</b> is"
    )
