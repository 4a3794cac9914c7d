"""The estimator page for one model, and its JSON endpoint."""

import json
from collections.abc import Collection
from hashlib import sha256
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from leastwise.analysis.disclosure import Disclosure
from leastwise.api.fit import Fit, result_of
from leastwise.errors import LeastwiseError
from leastwise.spec.values import checked_level
from leastwise.views import html
from leastwise.views.answer import case_answer
from leastwise.views.page import EstimatorForm
from leastwise.web import guards
from leastwise.web.guards import LOOPBACK, Refused, as_json, as_text

MOST_BYTES = 64 * 1024

_FORMAT = 'Send a JSON object with one value for each predictor, such as {"Years": 12}.'


class _State(msgspec.Struct):
    """`model` tells which model the page was opened for."""

    model: str
    case: dict[str, str] = {}
    along: str = ""


def create_app(
    fit: Fit,
    *,
    level: float = 0.95,
    reveal: bool = False,
    hosts: Collection[str] | None = LOOPBACK,
    most_bytes: int = MOST_BYTES,
) -> FastAPI:
    """The page at `/` and the endpoint at `/predict`.

    Only requests addressed to one of `hosts` are answered (any, if None), so that another site
    cannot reach the model by pointing its own name at this machine.
    """
    shown, level = Disclosure(result_of(fit), reveal), checked_level(level)
    estimator = EstimatorForm(shown, level)

    def screen(state: _State, model: str) -> str:
        reply = estimator.reply(state.case, state.along) if state.model == model else None
        return html.render("served.html", estimator=estimator, reply=reply, model=model)

    # Made from what the page shows anyway, so that it gives nothing else away.
    first = screen(_State(""), "")
    model = sha256(first.encode("utf-8", "replace")).hexdigest()[:16]
    title = f"Estimate {estimator.response}"
    page = html.render("page.html", title=title, start={"model": model}, screen=first)

    app = guards.guarded_app(lambda sent: None if hosts is None else guards.need_host(sent, hosts))
    app.add_api_route("/", lambda: as_text(page))
    app.add_api_route("/page.css", lambda: as_text(html.asset("page.css"), "text/css"))
    app.add_api_route("/page.js", lambda: as_text(html.asset("page.js"), "text/javascript"))

    @app.post("/predict")
    async def predict(request: Request) -> Response:
        values = _values(await guards.body(request, most_bytes))
        case = await run_in_threadpool(shown.predict, values, level)
        return as_json(case.to_dict() | {"level": level} | case_answer(shown.fit, case))

    @app.post("/answer")
    async def answer(request: Request) -> Response:
        """For a form of one's own, where a half-typed value is no fault for a browser to log."""
        try:
            return await predict(request)
        except LeastwiseError as error:
            return as_json({"error": str(error)}, getattr(error, "status", 200))

    @app.post("/screen")
    async def redraw(request: Request) -> Response:
        state = await guards.page_state(request, _State, most_bytes)
        return as_text(await run_in_threadpool(screen, state, model))

    return app


def _values(body: bytes) -> dict[str, Any]:
    try:
        values = json.loads(body, parse_int=_whole)
        json.dumps(values, ensure_ascii=False).encode()  # Half a surrogate pair is not text.
    except (ValueError, RecursionError):
        raise Refused(400, f"The request is not valid JSON. {_FORMAT}") from None
    if not isinstance(values, dict) or any(isinstance(v, list | dict) for v in values.values()):
        raise Refused(400, _FORMAT)
    return values


def _whole(digits: str) -> int | float:
    return int(digits) if len(digits) < 19 else float(digits)
