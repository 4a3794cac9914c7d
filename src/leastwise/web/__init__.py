"""The browser: the app, and the estimator page for one model with its JSON endpoint."""

from leastwise.errors import LeastwiseError

try:
    from leastwise.web.estimator import create_app
    from leastwise.web.server import serve
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] not in ("fastapi", "starlette", "uvicorn"):
        raise
    raise LeastwiseError(
        "A page in the browser needs the `web` extra. Install it with: pip install fastapi uvicorn"
    ) from error

__all__ = ["create_app", "serve"]
