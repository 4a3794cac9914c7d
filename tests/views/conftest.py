import shutil

import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def staff():
    """Pay that rises 2,000 a year. Archive, the first level in order, has a single row."""
    rng = np.random.default_rng(5)
    department = np.array(["Archive", *["Sales"] * 50, *["Support"] * 39])
    years, age = rng.integers(0, 25, 90).astype(float), rng.uniform(20, 60, 90)
    pay = 40_000 + 2_000 * years - 5_000 * (department == "Support") + rng.normal(0, 900, 90)
    site = np.where(np.arange(90) % 2, "North", "South")
    columns = {"Years": years, "Age": age, "Department": department, "Site": site, "Pay": pay}
    return pl.DataFrame(columns)


@pytest.fixture(scope="session")
def awkward():
    """Names that are markup to HTML, Rich or Matplotlib."""
    rng = np.random.default_rng(6)
    levels = ["$\\a_$", "<i>k</i>", "_x", "東京"] * 10
    return {"$a_b$": rng.normal(size=40), "[red]": levels, "<b>x</b>": rng.normal(size=40)}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on the PATH")
    quiet = ("background-networking", "component-update", "sync")
    flags = ["--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=flags)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens an address on a phone's screen. Errors and outside requests fail the test."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []

    def opened(address):
        inside = (address, "data:")
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(inside) or faults.append(sent.url))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield opened
    page.close()
    assert faults == []
