"""The routes, and the guards around them."""

import json
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from leastwise.analysis.disclosure import Disclosure
from leastwise.api.fit import Fit, result_of
from leastwise.errors import LeastwiseError
from leastwise.spec.values import checked_level
from leastwise.tables import Column
from leastwise.views import html
from leastwise.views.answer import case_answer
from leastwise.views.page import page

LOOPBACK = ("127.0.0.1", "localhost", "::1")
MOST_BYTES = 64 * 1024

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_FORMAT = 'Send a JSON object with one value for each predictor, such as {"Years": 12}.'


class _Refused(LeastwiseError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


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
    app = FastAPI(openapi_url=None, docs_url=None, redoc_url=None)
    _add_file(app, "/", page(shown), "text/html")
    _add_file(app, "/page.css", html.asset("base.css") + html.asset("page.css"), "text/css")
    _add_file(app, "/page.js", html.asset("page.js"), "text/javascript")

    async def reply_to(request: Request, from_page: bool = False) -> tuple[dict[str, Any], int]:
        try:
            values = _values(await _body(request, most_bytes))
            values = _as_labelled(values, shown.fit.design.columns) if from_page else values
            case = await run_in_threadpool(shown.predict, values, level)
        except LeastwiseError as error:
            return {"error": str(error)}, error.status if isinstance(error, _Refused) else 422
        return case.to_dict() | {"level": level} | case_answer(shown.fit, case), 200

    @app.post("/predict")
    async def predict(request: Request) -> Response:
        return _json(*await reply_to(request))

    @app.post("/answer")
    async def answer(request: Request) -> Response:
        """For the page, where a half-typed value is routine and no fault for a browser to log."""
        reply, status = await reply_to(request, from_page=True)
        return _json(reply, 200 if status == 422 else status)

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[..., Awaitable[Response]]) -> Response:
        if hosts is None or _host(request) in {host.lower() for host in hosts}:
            response = await proceed(request)
        else:
            response = _json({"error": "Use the address that the server printed."}, 400)
        response.headers.update(_HEADERS)
        return response

    return app


def _as_labelled(values: dict[str, Any], columns: Iterable[Column]) -> dict[str, Any]:
    """In a field marked %, 12 is 12%."""
    marked = {column.name for column in columns if column.unit == "%"}
    return {
        name: f"{value}%" if name in marked and str(value).strip()[-1:].isdigit() else value
        for name, value in values.items()
    }


def _add_file(app: FastAPI, path: str, text: str, media_type: str) -> None:
    content = text.encode("utf-8", "replace")
    app.add_api_route(path, lambda: Response(content, media_type=media_type))


def _json(reply: dict[str, Any], status: int) -> Response:
    return Response(json.dumps(reply), status, media_type="application/json")


def _host(request: Request) -> str:
    host = request.headers.get("host", "").lower()
    name, _, port = host.rpartition(":")
    return (name if port.isdigit() else host).removeprefix("[").removesuffix("]")


async def _body(request: Request, most_bytes: int) -> bytes:
    """Counted as it arrives, since a chunked body declares no length."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                raise _Refused(413, f"The request is over the limit of {most_bytes:,} bytes.")
    except ClientDisconnect:
        raise _Refused(400, "The request ended early.") from None
    return bytes(body)


def _values(body: bytes) -> dict[str, Any]:
    try:
        values = json.loads(body, parse_int=_whole)
        json.dumps(values, ensure_ascii=False).encode()  # Half a surrogate pair is not text.
    except (ValueError, RecursionError):
        raise _Refused(400, f"The request is not valid JSON. {_FORMAT}") from None
    if not isinstance(values, dict) or any(isinstance(v, list | dict) for v in values.values()):
        raise _Refused(400, _FORMAT)
    return values


def _whole(digits: str) -> int | float:
    return int(digits) if len(digits) < 19 else float(digits)
