"""A page on which anyone can try a model, and the JSON endpoint behind it."""

from leastwise.errors import LeastwiseError

try:
    from leastwise.web.app import create_app
    from leastwise.web.server import serve
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] not in ("fastapi", "starlette", "uvicorn"):
        raise
    raise LeastwiseError(
        "The estimator page needs the `web` extra. Install it with: pip install fastapi uvicorn"
    ) from error

__all__ = ["create_app", "serve"]
