"""The app in a real browser, beside the time that a script takes only to import its libraries."""

import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.timing import header, row, within

_IMPORTS = "import pandas, sklearn.linear_model"
# Nobody finds and drops a file sooner than this after the page has opened.
_CHOOSING_SECONDS = 2
# From the event to the frame after the one that has the answer, by the page's own clock.
_STOPWATCH = """() => { window.timed = new Promise((done) => {
  addEventListener("input", ({ timeStamp }) => {
    const stop = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    document.getElementById("page").addEventListener("shown", stop, { once: true });
  }, { once: true, capture: true });
}); }"""  # noqa: E501


def _staff(rng, rows):
    level, years = rng.integers(1, 7, rows), rng.uniform(0, 30, rows).round(1)
    team, site, rating = (
        rng.integers(0, 12, rows),
        rng.integers(0, 4, rows),
        rng.integers(1, 6, rows),
    )
    pay = 10.4 + 0.15 * level + 0.01 * years + 0.02 * team + rng.normal(0, 0.08, rows)
    columns = {"Employee ID": np.arange(rows) + 1001, "Gender": rng.choice(["F", "M"], rows)}
    columns |= {"Team": [f"Team {n}" for n in team], "Site": [f"Site {n}" for n in site]}
    columns |= {"Level": level, "Years": years, "Rating": rating, "Salary": np.exp(pay).round(-2)}
    return pl.DataFrame(columns)


def _importing():
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", _IMPORTS], check=True)
    return 1000 * (time.perf_counter() - started)


@contextmanager
def _new_app():
    command = [sys.executable, "-m", "leastwise", "app", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stderr.readline())[0]
        finally:
            process.terminate()


def _timed(page, act, *arguments):
    page.evaluate(_STOPWATCH)
    act(*arguments)
    taken = page.evaluate("window.timed")
    assert page.is_visible("#quality") and page.is_visible(".marks .rows")
    return taken


def _first_use(browser, path):
    """The first upload to a new process, and then a model that it has not seen."""
    with _new_app() as address, browser.new_page() as page:
        page.goto(address)
        time.sleep(_CHOOSING_SECONDS)
        upload = _timed(page, page.set_input_files, "#open", path)
        return upload, _timed(page, page.get_by_label("Rating", exact=True).uncheck)


def app(rng, rows=5_000, rounds=3):
    """A pay sheet of 5,000 rows and 8 columns in Chromium, to the drawn answer (ms, median of 3).

    Each upload is the first to a new process, two seconds after its page opened.
    """
    from playwright.sync_api import sync_playwright

    imports = min(_importing() for _ in range(rounds + 1))
    header("job", "the app", "a process that imports pandas and scikit-learn", "limit")
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for suffix, write in (("xlsx", pl.DataFrame.write_excel), ("csv", pl.DataFrame.write_csv)):
            write(_staff(rng, rows), path := Path(folder, f"staff.{suffix}"))
            runs = [_first_use(browser, path) for _ in range(rounds)]
            upload, change = map(median, zip(*runs, strict=True))
            row(f"upload to answer, {suffix}", upload, imports, within(upload, imports))
            row(f"a change of predictors, {suffix}", change, imports, within(change, imports / 2))
