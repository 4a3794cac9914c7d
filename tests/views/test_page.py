import socket
from threading import Thread

import pytest

import leastwise as lw

uvicorn = pytest.importorskip("uvicorn")
expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def served():
    from leastwise.web import create_app

    running = []

    def start(fit):
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(create_app(fit), log_level="warning"))
        running.append((server, Thread(target=server.run, args=([listener],))))
        running[-1][1].start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}/"

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()


def headline(fit, **case):
    return fit._result.design.response.show(
        fit.predict({k: [v] for k, v in case.items()})["estimate"][0]
    )


def test_a_typed_value_gives_the_librarys_estimate_and_a_bad_one_a_message(staff, served, visit):
    fit = lw.fit(staff, "Pay ~ Years + Department")
    page = visit(served(fit))
    expect(page.locator("#sentence")).to_contain_text("Department = Sales")
    page.get_by_label("Department").select_option("Support")
    page.get_by_label("Years").fill("40")
    expect(page.locator("#headline")).to_have_text(headline(fit, Years=40, Department="Support"))
    expect(page.locator("#caution")).to_contain_text("extrapolation")
    page.get_by_label("Years").fill("many")
    expect(page.locator("#error")).to_contain_text('Years cannot be "many". Give a number')
    expect(page.locator("#headline")).to_be_hidden()


def test_a_late_reply_does_not_replace_a_newer_one(staff, served, visit):
    fit, held = lw.fit(staff, "Pay ~ Years"), []
    page = visit(served(fit))
    expect(page.locator("#sentence")).to_contain_text("Years")
    page.route(
        "**/answer", lambda r: held.append(r) if '"1"' in r.request.post_data else r.continue_()
    )
    page.get_by_label("Years").fill("1")
    page.get_by_label("Years").fill("19")
    expect(page.locator("#headline")).to_have_text(headline(fit, Years=19))
    with page.expect_response("**/answer"):
        held[0].continue_()
    page.wait_for_timeout(100)
    assert page.inner_text("#headline") == headline(fit, Years=19)


def test_names_appear_on_the_page_as_typed(awkward, served, visit):
    page = visit(served(lw.fit(awkward)))
    page.get_by_label("[red]").select_option("<i>k</i>")
    expect(page.locator("#sentence")).to_contain_text("[red] = <i>k</i>, the estimated <b>x</b> is")
    assert page.locator("label").all_inner_texts() == ["$a_b$", "[red]"]
