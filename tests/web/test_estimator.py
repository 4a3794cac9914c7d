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
DAYS = {"Day": ["2021-01-05", "2021-03-20", "2021-06-01", "2021-09-14"], "y": [1, 3, 2, 5]}


def client_of(fit, **options):
    from leastwise.web import create_app

    return TestClient(create_app(fit, **options), base_url="http://127.0.0.1:8000")


def screen(client, **case):
    model = re.search(r'"model": "(\w+)"', client.get("/").text)[1]
    return unescape(client.post("/screen", json={"model": model, "case": case}).text)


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
        assert "For Rise = 12%, the estimated y is 3." in screen(client, Rise=typed)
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


def test_the_endpoint_for_forms_differs_only_in_the_status_of_a_bad_value(client):
    for case in ({"Years": 4, "Team": "Sales"}, {"Years": "many", "Team": "Sales"}):
        lenient, strict = (client.post(path, json=case) for path in ("/answer", "/predict"))
        assert (lenient.status_code, lenient.json()) == (200, strict.json())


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
    assert "Day = 2021-02-20, Size = 2,2, Rate = 2,4% and Band = 1.5" in screen(client, Band="1.5")
    assert "reads two ways, day or month first" in screen(client_of(lw.fit(DAYS)), Day="03/04/2021")


def test_an_answer_from_a_file_with_decimal_commas_can_be_typed_back(tmp_path):
    rows = [f"{n}.000,50 €;{n}.000,50 €" for n in (50, 54, 58, 70)]
    (tmp_path / "d.csv").write_text("\n".join(["Old;New", *rows]), "utf-8")
    client = client_of(lw.fit(tmp_path / "d.csv"))
    first = client.post("/predict", json={"Old": "58000"}).json()
    again = client.post("/predict", json={"Old": first["headline"]}).json()
    assert again["estimate"] == first["estimate"] == pytest.approx(58_000)


def test_the_ends_that_a_hint_gives_are_inside_the_data():
    client = client_of(lw.fit({"x": [1 / 3, 0.5, 0.6, 2 / 3], "y": [1, 3, 2, 5]}))
    ends = re.search(r"runs from (\S+) to (\S+)\.", screen(client)).groups()
    assert ends == ("0.333334", "0.666666")
    assert not any("extrapolation" in screen(client, x=end) for end in ends)


def test_a_list_of_amounts_keeps_their_units():
    columns = {"Time": ["50%", "100%"] * 6, "Grant": ["$1,000"] * 6 + ["$2,500"] * 6}
    fit = lw.fit(columns | {"y": [*range(12)]}, "y ~ C(Time) + C(Grant)")
    page = screen(client_of(fit), Time="0.5", Grant="2500")
    assert re.findall(r">([^<]*)</option>", page)[:4] == ["50%", "100%", "$1,000", "$2,500"]
    assert "For Time = 50% and Grant = $2,500" in page


def test_a_predictor_that_the_fit_dropped_says_that_it_does_nothing():
    fit = lw.fit({"a": [1, 2, 3, 5], "b": [2, 4, 6, 10], "y": [1, 3, 2, 5]})
    hints = re.findall(r'-hint">([^<]*)', screen(client_of(fit)))
    assert ["does not change the estimate" in hint for hint in hints] == [False, True]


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
