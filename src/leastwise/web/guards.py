"""What both servers do to every request and reply."""

import json
from collections.abc import AsyncIterator, Callable, Collection
from typing import Any, TypeVar

import msgspec
from fastapi import FastAPI, Request, Response
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leastwise.errors import LeastwiseError

LOOPBACK = ("127.0.0.1", "localhost", "::1")
Kind = TypeVar("Kind")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Refused(LeastwiseError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Guard:
    def __init__(self, app: ASGIApp, admit: Callable[[Request], None]) -> None:
        self._app, self._admit = app, admit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            if scope["type"] == "http":
                self._admit(Request(scope))
            await self._app(scope, receive, with_headers)
        except LeastwiseError as error:
            status = error.status if isinstance(error, Refused) else 422
            await as_json({"error": str(error)}, status)(scope, receive, with_headers)


def guarded_app(admit: Callable[[Request], None]) -> FastAPI:
    """`admit` sees each request first, and may raise `Refused`. Errors are replied as JSON."""
    app = FastAPI(openapi_url=None, docs_url=None, redoc_url=None)
    app.add_middleware(_Guard, admit=admit)
    fault = "Leastwise met a fault of its own. The terminal that started it has the details."
    app.add_exception_handler(Exception, lambda *_: as_json({"error": fault}, 500))
    return app


def need_host(request: Request, hosts: Collection[str]) -> None:
    """Or another site could reach this server by pointing its own name at this machine."""
    host = request.headers.get("host", "").lower()
    name, _, port = host.rpartition(":")
    name = (name if port.isdigit() else host).removeprefix("[").removesuffix("]")
    if name not in {each.lower() for each in hosts}:
        raise Refused(400, "Use the address that the server printed.")


def as_json(reply: dict[str, Any], status: int = 200) -> Response:
    return Response(json.dumps(reply), status, media_type="application/json")


def as_text(text: str, media_type: str = "text/html") -> Response:
    return Response(text.encode("utf-8", "replace"), media_type=media_type)


async def chunks(request: Request, most_bytes: int, too_long: str) -> AsyncIterator[bytes]:
    """Counted as they arrive too, since a chunked body declares no length."""
    declared, count = request.headers.get("content-length", ""), 0
    if declared.isdecimal() and int(declared) > most_bytes:
        raise Refused(413, too_long)
    try:
        async for chunk in request.stream():
            if (count := count + len(chunk)) > most_bytes:
                raise Refused(413, too_long)
            yield chunk
    except ClientDisconnect:
        raise Refused(400, "The request ended early.") from None


async def body(request: Request, most_bytes: int) -> bytes:
    too_long = f"The request is over the limit of {most_bytes:,} bytes."
    return b"".join([chunk async for chunk in chunks(request, most_bytes, too_long)])


async def page_state(request: Request, kind: type[Kind], most_bytes: int) -> Kind:
    content = await body(request, most_bytes)
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refused(400, f"The page sent something that cannot be read: {error}.") from None
