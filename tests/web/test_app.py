import re
import socket
import subprocess
import sys
from html import unescape

import pytest

import leastwise as lw

TestClient = pytest.importorskip("fastapi.testclient").TestClient

STAFF = {
    "Years": [1, 3, 5, 7, 2, 4, 6, 9, 5],
    "Team": ["Sales"] * 4 + ["Support"] * 4 + ["Legal"],
    "Pay": [41, 47, 49, 55, 38, 44, 46, 54, 90],
}


def client_of(fit, **options):
    from leastwise.web import create_app

    return TestClient(create_app(fit, **options), base_url="http://127.0.0.1:8000")


@pytest.fixture(scope="module")
def client():
    return client_of(lw.fit(STAFF), level=0.8)


def test_the_endpoint_gives_what_predict_gives(client):
    reply = client.post("/predict", json={"years": "4", "Team": "support"}).json()
    (expected,) = lw.fit(STAFF).predict({"Years": [4], "Team": ["Support"]}, 0.8).to_dicts()
    assert {name: reply[name] for name in expected} == pytest.approx(expected)
    assert "80% of the time" in reply["ranges"][0]


def test_a_small_level_is_treated_as_one_never_seen(client):
    page = client.get("/").text
    assert "Legal" not in page and "reveal=True" in page
    exact, near = (
        client.post("/predict", json={"Years": 5, "Team": t}) for t in ("Legal", "Legak")
    )
    assert exact.status_code == near.status_code == 422
    assert exact.text.replace("Legal", "Legak") == near.text


def test_12_in_a_field_marked_percent_is_12_percent_but_the_endpoint_asks():
    client = client_of(lw.fit({"Rise": ["4%", "8%", "16%", "20%"], "y": [1, 2, 4, 5]}))
    for typed in ("12", "12%"):
        assert client.post("/answer", json={"Rise": typed}).json()["estimate"] == pytest.approx(3)
    assert "12% or 0.12" in client.post("/predict", json={"Rise": 12}).json()["error"]


def test_a_small_level_is_served_on_request():
    reply = client_of(lw.fit(STAFF), reveal=True).post(
        "/predict", json={"Years": 5, "Team": "Legal"}
    )
    assert reply.json()["estimate"] == pytest.approx(90)


@pytest.mark.parametrize("years", ['"many"', '""', "null", "1e999", "NaN", "9" * 400, '"1e308"'])
def test_a_bad_value_gives_a_message(client, years):
    reply = client.post("/predict", content=f'{{"Years": {years}, "Team": "Sales"}}')
    assert reply.status_code == 422 and re.search("Years|too large", reply.json()["error"])


@pytest.mark.parametrize(
    "body", [b"", b"[]", b'{"Years": [1]}', b"\xff", b"[" * 9999, b'{"\\ud800": 1}']
)
def test_a_malformed_body_is_told_the_format(client, body):
    reply = client.post("/predict", content=body)
    assert reply.status_code == 400 and "JSON object" in reply.json()["error"]


def test_a_long_body_is_refused_whether_or_not_it_declares_its_length(client):
    for content in (b" " * 70_000, iter([b" " * 10_000] * 7)):
        assert client.post("/predict", content=content).status_code == 413


def test_only_the_page_is_served_and_only_under_a_loopback_name(client):
    assert client.get("/", headers={"Host": "other.example"}).status_code == 400
    assert client.get("/", headers={"Host": "[::1]:8000"}).status_code == 200
    assert "default-src 'none'" in client.get("/").headers["Content-Security-Policy"]
    assert {client.get(path).status_code for path in ("/docs", "/openapi.json")} == {404}


def test_the_starting_values_are_read_back_in_the_files_own_conventions(tmp_path):
    rows = [
        f"{13 + i}/02/2021;{i * i % 7},25;{i % 5},5%;{i % 2},5;{i * 3 % 11},5 €" for i in range(14)
    ]
    (tmp_path / "d.csv").write_text("\n".join(["Day;Size;Rate;Band;Cost", *rows]), "utf-8")
    client = client_of(lw.fit(tmp_path / "d.csv", "Cost ~ Day + Size + Rate + C(Band)"))
    starts = dict(re.findall(r'data-name="(\w+)" value="([^"]*)"', unescape(client.get("/").text)))
    reply = client.post("/predict", json=starts | {"Band": "1.5"}).json()
    assert "Day = 2021-02-20, Size = 2.2, Rate = 2.4% and Band = 1.5" in reply["sentence"]


def test_a_busy_port_is_an_error_that_names_the_option():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(lw.LeastwiseError, match="port="),
    ):
        lw.serve(lw.fit(STAFF), port=taken.getsockname()[1])


def test_without_fastapi_the_error_says_what_to_install():
    code = "import sys; sys.modules['fastapi'] = None; import leastwise.web"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert re.search("LeastwiseError.*pip install fastapi uvicorn", failed.stderr)
