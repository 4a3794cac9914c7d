"""Running the page until it is interrupted."""

import socket
import sys
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from leastwise.api.fit import Fit
from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.spec.values import whole_number
from leastwise.web.estimator import create_app
from leastwise.web.guards import LOOPBACK


def serve(
    fit: Fit,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    level: float = 0.95,
    reveal: bool = False,
) -> None:
    """Serve the estimator page until Ctrl+C. Port 0 takes any free one."""
    with listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        private = ip_address(address).is_loopback
        # Others reach a shared page by names that cannot be known here.
        hosts = (*LOOPBACK, host, address) if private else None
        app = create_app(fit, level=level, reveal=reveal, hosts=hosts)
        shown = f"[{address}]" if ":" in address else address
        print(f"The estimator is at http://{shown}:{port}/ (Ctrl+C stops it).", file=sys.stderr)
        if not private:
            print("It has no password: anyone who can reach it can use it.", file=sys.stderr)
        sys.stderr.flush()
        run_until_interrupted(app, listener)


def run_until_interrupted(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_level="warning", server_header=False, lifespan="off")
    server = uvicorn.Server(config)
    with suppress(KeyboardInterrupt):
        _run(server, listener)


def _run(server: uvicorn.Server, listener: socket.socket) -> None:
    """A notebook's thread already has an event loop, so there the server gets its own thread."""
    import asyncio
    from threading import Thread

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        server.run([listener])
        return
    thread = Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        while thread.is_alive():
            thread.join(0.2)
    finally:
        server.should_exit = True
        thread.join()


def listening(host: str, port: int) -> socket.socket:
    """Bound here, since uvicorn would log a busy port and exit."""
    port = whole_number("The port", port, 0, 65535)
    if not isinstance(host, str) or not host.strip():
        raise LeastwiseError(
            "The host is blank. Leave out ", Option("host"), " to serve this machine alone."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
        # Otherwise a reply's body waits 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, ValueError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise LeastwiseError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another ",
            Option("port"),
            Problem("", " or ", Option("host")) if host not in LOOPBACK else "",
            ".",
        ) from error
