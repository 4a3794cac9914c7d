import io
import re
import stat
import subprocess
import sys
from html import unescape
from importlib.resources import files
from pathlib import Path

import openpyxl
import pytest

import leastwise as lw

TestClient = pytest.importorskip("fastapi.testclient").TestClient
httpx = pytest.importorskip("httpx")

EXAMPLES = Path(__file__).parents[2] / "examples"
SITE = "http://127.0.0.1:8000"
STAFF = "Years,Title,Salary\n" + "".join(
    f"{n},{'Chief' if n == 9 else 'AB'[n % 2]},{40_000 + 900 * n + 700 * (n % 3)}\n"
    for n in range(14)
)


@pytest.fixture(scope="module")
def app(new_app):
    return new_app()


@pytest.fixture(scope="module")
def client(app):
    with TestClient(app.routes, base_url=f"{SITE}/{app.secret}/") as opened:
        yield opened


def upload(client, content, name="table.csv"):
    return client.post("files", params={"name": name}, content=content).json()["file"]


def screen(client, **state):
    reply = client.post("screen", json=state)
    assert reply.status_code == 200, reply.text
    return unescape(reply.text)


def code(page):
    return re.findall(r'(?s)<pre id="code-\d">(.*?)</pre>', page)


def test_only_its_own_page_at_its_own_address_is_answered(app, client):
    assert client.get("").status_code == 200
    for path in ("/", "/screen", f"/{app.secret[:-1]}/", f"/{app.secret}x/page.js", "/é/"):
        assert client.get(SITE + path).status_code == 403
    assert client.get("", headers={"Host": "other.example"}).status_code == 400
    for origin, status in ((SITE, 200), ("http://127.0.0.1:8001", 403), ("null", 403)):
        assert client.post("screen", json={}, headers={"Origin": origin}).status_code == status


def test_the_address_that_the_browser_is_started_on_works_once(app, client):
    ticket = f"{SITE}/{app.ticket}"
    assert client.get(ticket).url == f"{SITE}/{app.secret}/"
    assert client.get(ticket).status_code == 403


def test_a_request_cannot_name_a_path(client, tmp_path):
    (private := tmp_path / "private.csv").write_text("Hush,y\n1,2\n2,3\n4,4\n")
    assert "no longer here" in screen(client, file=str(private))
    assert client.post("download/table", json={"file": str(private)}).status_code == 422
    page = screen(client, file=upload(client, "a,b\n1,2\n2,3\n4,4\n", str(private)))
    assert "What goes with b" in page and private.read_text().startswith("Hush")


def test_an_option_with_no_control_is_never_passed_on(client):
    page = screen(client, file="salaries.csv", options={"scheduler": "local", "by": "Years"})
    assert code(page)[0] == 'leastwise fit salaries.csv -f "Salary ~ Years"'


def test_a_file_past_the_limit_is_refused_and_not_kept(app, client, monkeypatch):
    monkeypatch.setattr("leastwise.web.app.routes.MOST_BYTES", 1000)
    before = set(app._uploads.folder.iterdir())
    for content in (b"1" * 1001, iter([b"1" * 600] * 2)):
        reply = client.post("files", content=content)
        assert reply.status_code == 413 and "up to 100 MB" in reply.text
    assert set(app._uploads.folder.iterdir()) == before


@pytest.mark.parametrize(
    "content", [b"", b"PK\x03\x04cut", b'{"a": 1}', b"a,b\nx,y\nz,w\n", b"a\n"]
)
@pytest.mark.parametrize("view", ["answer", "estimate", "review", "learn"])
def test_a_file_that_gives_no_answer_says_why_without_our_paths(app, client, content, view):
    page = screen(client, file=upload(client, content), view=view)
    assert "card problem" in page and str(app._uploads.folder) not in page


def test_sheets_and_hidden_rows_are_asked_with_controls(client):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, 9), (book.create_sheet("Small"), 5)):
        for row in [("x", "y"), *((n, n * n) for n in range(rows))]:
            sheet.append(row)
    book.active.row_dimensions[4].hidden = True
    book.save(content := io.BytesIO())
    file = upload(client, content.getvalue(), "book.xlsx")
    page = screen(client, file=file)
    assert """'{"options": {"hidden": "skip"}}'>Skip hidden rows""" in page and ">Small<" in page
    assert "Over 8 rows" in screen(client, file=file, options={"hidden": "skip"})
    assert "Over 5 rows" in screen(client, file=file, options={"sheet": "Small"})


def test_the_defaults_are_the_librarys_and_say_what_they_leave_out(client):
    page = screen(client, file="pay.csv")
    assert lw.fit(EXAMPLES / "pay.csv").formula in code(page)[0]
    assert "Left out: a protected trait." in page and "Left out: an id." in page


def test_a_likely_code_for_missing_is_among_the_things_to_check(client):
    rows = [f"{-999 if n % 10 == 0 else n % 7},{n % 7 + n % 3}\n" for n in range(40)]
    file = upload(client, "x,y\n" + "".join(rows))
    doubts = re.search(r'(?s)class="doubts">(.*?)</ul>', screen(client, file=file))[1]
    assert ">Treat -999 as missing</button>" in doubts
    assert "Over 36 rows" in screen(client, file=file, lists={"missing": {"-999": True}})


def test_the_estimator_warns_of_a_typing_error_until_it_is_left_out(client):
    state = {"file": "pay.csv", "view": "estimate"}
    assert "1 likely typing error" in screen(client, **state)
    assert "typing error" not in screen(client, **state, lists={"exclude": {"line 61": True}})


def test_the_command_and_the_python_repeat_awkward_choices(client, command, tmp_path):
    rows = [
        f"{n};{'O’Neil' if n % 3 else 'it' + chr(39) + 's'};{n * n % 17},5" for n in range(1, 20)
    ]
    text = "\n".join(["Years `in` $HOME;Team;Net pay!", *rows, "20;x;tbc"])
    (tmp_path / (name := "-my sheet's.csv")).write_text(text, "utf-8")
    page = screen(
        client,
        file=upload(client, text, name),
        use={"Team": False},
        forms={"Years `in` $HOME": "log({})"},
        filters={1: {"column": "Team", "test": "!=", "value": "it's"}},
        options={"se": "HC3", "intercept": "False"},
        lists={"missing": {"tbc": True}, "exclude": {"line 2": True}},
    )
    line, python = code(page)
    printed, names = command(line, tmp_path), {}
    exec(python, names)
    assert printed["terms"] == names["fit"].to_dict()["terms"]
    assert (printed["n"], printed["se"], len(printed["terms"])) == (12, "HC3", 1)
    assert f"{printed['terms'][0]['estimate']:.6g}" in page


def test_the_reviews_command_repeats_it(client, command):
    state = {
        "view": "review",
        "confirmed": True,
        "options": {"below": "5"},
        "fair": {"Years": False},
    }
    page = screen(client, file="pay.csv", **state)
    review = command(code(page)[0])
    assert (review["roles"]["features"], review["below_percent"]) == (["Department"], 5)
    assert f"${review['cost']:,.0f}" in page
    assert (
        client.post("download/review.xlsx", json={"file": "pay.csv"} | state).content[:2] == b"PK"
    )


@pytest.mark.parametrize(
    ("state", "change"),
    [
        ({}, '{"forms": {"x": "poly({}, 2)"}}'),
        ({"formula": "y ~ x"}, '{"formula": "y ~ poly(x, 2)"}'),
    ],
)
def test_a_remedy_changes_the_lists_or_else_the_formula(client, state, change):
    file = upload(client, "x,y\n" + "".join(f"{n},{(n - 20) ** 2 + n % 3}\n" for n in range(50)))
    assert change in screen(client, file=file, **state)


def test_downloads_withhold_one_persons_pay_unless_asked(client):
    state = {"file": upload(client, STAFF)}
    assert "Chief" in screen(client, **state)
    assert "Chief" not in client.post("download/report.html", json=state).text
    refused = client.post("download/model.json", json=state)
    assert refused.status_code == 422
    assert "“Include groups of one or two rows”" in refused.json()["error"]
    assert "Chief" in client.post("download/model.json", json=state | {"reveal": True}).text


def test_the_workbook_has_each_rows_fitted_value(client):
    content = client.post("download/rows.xlsx", json={"file": "salaries.csv"}).content
    _, *rows = openpyxl.load_workbook(io.BytesIO(content)).active.values
    fitted = lw.fit(data := EXAMPLES / "salaries.csv").predict(data)["estimate"]
    assert [row[2] for row in rows] == pytest.approx(list(fitted))


@pytest.mark.parametrize(
    "choices",
    [
        *({"options": {name: value}} for name, value in [("quantile", "0.5"), ("lasso", "cv")]),
        *(
            {"formula": f"Salary ~ {terms}"}
            for terms in ("1", "Gender", "Years | Level", "1 | Level")
        ),
    ],
    ids=str,
)
def test_other_kinds_of_model_are_answered(client, choices):
    assert "What goes with Salary" in screen(client, file="pay.csv", **choices)
    wanted = "absorbed effects" if "|" in str(choices) else 'id="headline"'
    assert wanted in screen(client, file="pay.csv", view="estimate", **choices)


def test_the_packaged_examples_are_the_generated_ones():
    packaged = list((files("leastwise.web.app") / "examples").iterdir())
    assert len(packaged) == 3
    assert all(each.read_bytes() == (EXAMPLES / each.name).read_bytes() for each in packaged)


def test_uploads_are_private_and_go_when_the_command_stops(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    line = [sys.executable, "-m", "leastwise", "app", EXAMPLES / "scores.csv", "--no-browser"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/\S{32}/", process.stderr.readline())[0]
            assert '{"file": ' in httpx.get(address, timeout=60, trust_env=False).text
            (folder,) = scratch.glob("leastwise-*")
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        finally:
            process.terminate()
    assert not folder.exists()
