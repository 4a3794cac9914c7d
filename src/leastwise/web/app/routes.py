"""The app's addresses, all of which begin with its secret, and starting it."""

from __future__ import annotations

import asyncio
import secrets
import sys
import webbrowser
from collections.abc import Callable
from hmac import compare_digest
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import TypeVar
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from leastwise.errors import LeastwiseError, spelling
from leastwise.views import html
from leastwise.views.app.controls import as_control
from leastwise.views.app.repeating import Speller
from leastwise.web import guards
from leastwise.web.app import downloads
from leastwise.web.app.asking import Asking
from leastwise.web.app.screens import Screens
from leastwise.web.app.state import State
from leastwise.web.app.uploads import EXAMPLES, MOST_BYTES, TOO_LARGE, Uploads
from leastwise.web.guards import Refused, as_json, as_text
from leastwise.web.server import listening, run_until_interrupted

Made = TypeVar("Made")

_MOST_STATE_BYTES = 1_000_000
_NOT_OURS = (
    "This address is not, or is no longer, the app's. "
    "Open the one that `leastwise app` printed when it last started."
)


class App:
    """`folder` must be private. `file` is opened in each new tab."""

    def __init__(self, folder: Path, as_flag: Speller, file: str | None = None) -> None:
        self.secret = secrets.token_urlsafe(24)
        #: Leads to the secret once. Other users of a machine can see what a browser was started on.
        self.ticket: str | None = secrets.token_urlsafe(24)
        self._uploads = Uploads(folder)
        self._screens = Screens(self._uploads, as_flag)
        self._start = {} if file is None else {"file": self._uploads.copy(file)}
        self._queue, self._library = asyncio.Lock(), Lock()
        self.routes = self._routes()

    def _routes(self) -> FastAPI:
        app, root = guards.guarded_app(self._admit), f"/{self.secret}/"
        page = html.render("page.html", title="Leastwise", start=self._start, screen="")
        style = html.asset("page.css") + html.asset("app/app.css")
        script = html.asset("page.js") + html.asset("app/app.js")
        app.add_api_route(f"/{self.ticket}", lambda: RedirectResponse(root, 303))
        app.add_api_route(root, lambda: as_text(page))
        app.add_api_route(root + "page.css", lambda: as_text(style, "text/css"))
        app.add_api_route(root + "page.js", lambda: as_text(script, "text/javascript"))
        app.add_api_route(root + "files", self._upload, methods=["POST"])
        app.add_api_route(root + "screen", self._screen, methods=["POST"])
        app.add_api_route(root + "download/{kind}", self._download, methods=["POST"])
        return app

    def _admit(self, request: Request) -> None:
        guards.need_host(request, guards.LOOPBACK)
        own = f"http://{request.headers['host']}"
        if request.headers.get("origin", own) != own:
            raise Refused(403, "The app answers only its own page.")
        key = request.scope["path"][1:].partition("/")[0].encode("utf-8", "replace")
        if self.ticket is not None and compare_digest(key, self.ticket.encode()):
            self.ticket = None
        elif not compare_digest(key, self.secret.encode()):
            raise Refused(403, _NOT_OURS)

    def _alone(self, job: Callable[[], Made]) -> Made:
        """Tables are shared between requests, and Matplotlib is not safe in threads."""
        with self._library, spelling(as_control):
            try:
                return job()
            except LeastwiseError as error:  # Worded here, where options are controls.
                raise Refused(422, str(error)) from None

    async def _in_turn(self, request: Request, job: Callable[[], Made]) -> Made:
        """A request that was given up while it waited, as most are during typing, costs nothing."""
        async with self._queue:
            if await request.is_disconnected():
                raise Refused(400, "The request was given up.")
            return await run_in_threadpool(self._alone, job)

    def warm_up(self) -> None:
        """Loads what an answer needs while the user is finding a file."""
        self._alone(lambda: self._screens(State(EXAMPLES[1])))

    async def _upload(self, request: Request, name: str = "") -> Response:
        with self._uploads.receiving(name) as (key, stream):
            async for chunk in guards.chunks(request, MOST_BYTES, TOO_LARGE):
                stream.write(chunk)
        return as_json({"file": key})

    async def _screen(self, request: Request) -> Response:
        state = await guards.page_state(request, State, _MOST_STATE_BYTES)
        return as_text(await self._in_turn(request, lambda: self._screens(state)))

    async def _download(self, request: Request, kind: str) -> Response:
        if kind != downloads.TABLE and kind not in downloads.WRITERS:
            raise Refused(404, "There is no such download.")
        state = await guards.page_state(request, State, _MOST_STATE_BYTES)
        asking = Asking(state, self._uploads[state.file])
        made = await self._in_turn(request, lambda: downloads.download(kind, asking, self._uploads))
        about = {"Leastwise-Name": made.name, "Leastwise-Note": made.note}
        headers = {name: quote(text, errors="replace") for name, text in about.items()}
        return Response(made.content, headers=headers, media_type="application/octet-stream")


def run_app(as_flag: Speller, file: str | None, port: int, browser: bool) -> None:
    """Serve this machine alone until Ctrl+C, and then delete every upload."""
    with (
        listening("127.0.0.1", port) as listener,
        TemporaryDirectory(prefix="leastwise-") as folder,
    ):
        app, site = (
            App(Path(folder), as_flag, file),
            f"http://127.0.0.1:{listener.getsockname()[1]}",
        )
        print(f"Leastwise is at {site}/{app.secret}/", file=sys.stderr)
        print("Keep that address to yourself. Ctrl+C stops it.", file=sys.stderr, flush=True)
        warming = Thread(target=app.warm_up)
        warming.start()
        if browser:
            Thread(target=webbrowser.open, args=[f"{site}/{app.ticket}"], daemon=True).start()
        try:
            run_until_interrupted(app.routes, listener)
        finally:
            warming.join()
