"""Kernels: plain functions that are compiled when first called, once for each machine.

    @kernel
    def add_by_key(values: Floats, keys: Indices, sums: Floats) -> None:
        for row in range(len(keys)):
            sums[keys[row]] += values[row]

Arguments are annotated from `arguments.py`, or as `int` or `float`; the result is `None`, `int` or
`float`. A kernel allocates nothing, checks no index and runs without the GIL. Its helpers are
marked `@inlined`. They and its constants come from its own file or from this folder, whose source
names the object code.

Importing Numba takes ten times as long as loading its output with llvmlite, so the object code is
kept and later runs never import it.
"""

import ctypes
import os
import struct
import sys
import threading
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, get_args, get_type_hints

from leastwise.core.compiled.arguments import ArrayKind, Kind

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_Entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
_helpers: list[Callable[..., Any]] = []
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def inlined(function: Function) -> Function:
    """Mark a helper, to be compiled into the kernels that call it."""
    _helpers.append(function)
    return function


class Kernel(Generic[Arguments, Result]):
    """Calling it runs compiled code. `interpreted` is the function itself, for tiny jobs."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        update_wrapper(self, function)
        self.interpreted = function
        # Taken now, so that a later edit cannot lend its name to the code that was imported.
        self._source = _source_digest(function.__code__.co_filename)
        self._entry: Callable[..., int] | None = None

    def __call__(self, *values: Arguments.args, **named: Arguments.kwargs) -> Result:
        kinds, result, form = self._signature
        words: list[Any] = []
        for kind, value in zip(kinds, values, strict=True):
            words += kind.words(value) if isinstance(kind, ArrayKind) else (value,)  # type: ignore[arg-type]
        block = ctypes.create_string_buffer(form.size + 8)
        form.pack_into(block, 0, *words)
        if (self._entry or self._load())(block, block):
            raise RuntimeError(f"The kernel {self.interpreted.__name__} raised an exception.")
        answer: Result = struct.unpack_from(_code(result), block)[0] if result else None  # type: ignore[assignment]
        return answer

    def __reduce__(self) -> str:
        return self.interpreted.__name__

    @cached_property
    def _signature(self) -> tuple[list[Kind], type | None, struct.Struct]:
        hints = get_type_hints(self.interpreted, include_extras=True)
        result = hints.pop("return")
        kinds = [hint if hint in (int, float) else get_args(hint)[1] for hint in hints.values()]
        form = struct.Struct("".join(map(_code, kinds)))
        return kinds, result if result in (int, float) else None, form

    def _load(self) -> Callable[..., int]:
        from leastwise.core.compiled import kept, machine

        with _lock:
            if self._entry is None:
                key = sha256(self._source + machine.IDENTITY.encode()).hexdigest()
                name = f"{self.interpreted.__name__}-{key[:32]}.bin"
                if (code := kept.read(name)) is None:
                    _announce()
                    from leastwise.core.compiled.compiler import object_code

                    code = object_code(self.interpreted, *self._signature[:2], _helpers)
                    kept.write(name, code)
                self._entry = _Entry(machine.load(code))
            return self._entry


def kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    return Kernel(function)


def _code(kind: Kind) -> str:
    if isinstance(kind, ArrayKind):
        return "P" + "q" * 2 * kind.ndim
    return "d" if kind is float else "q"


@cache
def _source_digest(file: str) -> bytes:
    files = [Path(file), *sorted(Path(__file__).parent.glob("*.py"))]
    return sha256(b"\0".join(map(Path.read_bytes, files))).digest()


@cache
def _announce() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("Compiling Leastwise's kernels, once. This takes a few seconds.", file=sys.stderr)
