"""Takes the picture of the app, on a generated example. It needs `chromium` on the path."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
COMMAND = [sys.executable, "-m", "leastwise", "app", "--no-browser"]

with (
    subprocess.Popen(COMMAND, stderr=subprocess.PIPE, text=True) as app,
    sync_playwright() as driver,
):
    try:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 720}, device_scale_factor=1.5)
        page.goto(re.search(r"http\S+", app.stderr.readline())[0])
        page.set_input_files("#open", HERE.parents[1] / "examples" / "pay.csv")
        for name in ("Leave out Employee ID 1058", "Take the log of Salary"):
            page.get_by_role("button", name=name).first.click()
        page.wait_for_selector("#page:not([data-stale])")
        page.mouse.move(0, 0)
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=HERE / "app.png")
    finally:
        app.terminate()
