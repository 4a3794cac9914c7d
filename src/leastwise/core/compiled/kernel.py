"""Compiling a function once per install, for one set of types."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

FLOATS = numba.types.Array(numba.float64, 1, "C", readonly=True)
INDICES = numba.types.Array(numba.intp, 1, "C", readonly=True)
NUMBERS, TABLE = numba.intp[::1], numba.intp[:, ::1]
MATRIX, CUBE = numba.float64[:, ::1], numba.float64[:, :, ::1]


def inlined(function: Function) -> Function:
    """Compile a helper into its callers."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def kernel(*arguments: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Compile now, for these types alone, or load what an earlier run compiled."""

    def compile_or_load(function: Callable[..., None]) -> Any:
        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        try:
            compiled = numba.njit(cache=True, **options)(function)
        except RuntimeError:
            # Neither the package's folder nor the user's cache may be written to.
            compiled = numba.njit(**options)(function)
        with numba.core.event.install_listener("numba:compile", _Announcer()):
            compiled.compile(arguments)
        compiled.disable_compile()
        return compiled

    return compile_or_load


class _Announcer(numba.core.event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, event: object) -> None:
        if not _Announcer.said and sys.stderr is not None and sys.stderr.isatty():
            print("Compiling Leastwise's kernels, once. This takes a few seconds.", file=sys.stderr)
        _Announcer.said = True

    def on_end(self, event: object) -> None:
        pass
