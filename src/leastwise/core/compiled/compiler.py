"""From a kernel's Python to object code that needs neither Numba nor the interpreter."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.extending import intrinsic, register_jitable

from leastwise.core.compiled import lowering, machine  # noqa: F401
from leastwise.core.compiled.arguments import ArrayKind, Kind

# With no runtime, an array is only an address and a shape, and allocating one does not compile.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_RUNTIME_PREFIXES = ("NRT_", "numba_", "Py", "_Py")


def object_code(
    function: Callable[..., Any],
    kinds: Sequence[Kind],
    result: type | None,
    helpers: Sequence[Callable[..., Any]],
) -> bytes:
    """A C function of two addresses, its arguments' and its result's, that is nonzero on error."""
    callback = _callback(function, kinds, result, helpers)
    module = llvm.parse_assembly(callback.inspect_llvm(), llvm.create_context())
    module.get_function(callback.native_name).name = machine.ENTRY
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != machine.ENTRY:
            value.linkage = "internal"
    target = machine.target()
    _drop_unused(module, target)
    needed = [value.name for value in (*module.functions, *module.global_variables)]
    if foreign := [name for name in needed if name.startswith(_RUNTIME_PREFIXES)]:
        raise TypeError(f"The kernel {function.__name__} needs Numba or Python to run: {foreign}.")
    return bytes(target.emit_object(module))


def _callback(
    function: Callable[..., Any],
    kinds: Sequence[Kind],
    result: type | None,
    helpers: Sequence[Callable[..., Any]],
) -> Any:
    for helper in (*helpers, function):
        _register(helper)
    unpacked, returns = _unpacker(kinds), result is not None

    def entry(words: Any, out: Any) -> int:
        # An exception that escaped would be reported through Python's own functions.
        try:
            answer = function(*unpacked(words))
        except Exception:
            return 1
        if returns:
            out[0] = answer
        return 0

    pointers = numba.types.CPointer(numba.int64), numba.types.CPointer(_type(result or int))
    return numba.cfunc(numba.int32(*pointers), **_OPTIONS)(entry)


@cache
def _register(helper: Callable[..., Any]) -> None:
    register_jitable(forceinline=True, **_OPTIONS, **_NO_WRAPPERS)(helper)


def _type(kind: Kind) -> Any:
    if isinstance(kind, ArrayKind):
        layout = "C" if kind.contiguous else "A"
        return numba.types.Array(numba.from_dtype(kind.dtype), kind.ndim, layout)
    return numba.float64 if kind is float else numba.int64


def _unpacker(kinds: Sequence[Kind]) -> Any:
    """A Numba function from the words that a call packed to the tuple of its arguments."""
    types = numba.types.Tuple([_type(kind) for kind in kinds])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = (builder.gep(values[0], [context.get_constant(numba.intp, k)]) for k in count())
        words = map(builder.load, places)

        def argument(kind: Any) -> Any:
            if not isinstance(kind, numba.types.Array):
                return builder.bitcast(next(words), context.get_value_type(kind))
            array = context.make_array(kind)(context, builder)
            data = builder.inttoptr(next(words), array.data.type)
            shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
            size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
            context.populate_array(
                array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
            )
            return array._getvalue()

        return context.make_tuple(builder, types, [argument(kind) for kind in types])

    return intrinsic(lambda _, words: (types(words), generate))


def _drop_unused(module: Any, target: Any) -> None:
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_dead_prototype_pass()
    passes.run(module, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options()))
