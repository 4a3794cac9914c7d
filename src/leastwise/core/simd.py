"""A short vector type for Numba, and loads from raw addresses.

Left to itself, LLVM uses half the width of AVX-512 and does not keep sixteen sums in registers.
Raw addresses let one compiled kernel read any layout, so it is compiled only once.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic, models, overload, register_model

Function = TypeVar("Function", bound=Callable[..., Any])

_FEATURES = numba.config.CPU_FEATURES
_FEATURES = codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES
LANES = 8 if "+avx512f" in _FEATURES else 4 if "+avx" in _FEATURES else 2

_DOUBLE, _INT32 = ir.DoubleType(), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, LANES)


class _VectorType(types.Type):
    pass


vector = _VectorType("float64 vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def inlined(function: Function) -> Function:
    """Compile a helper into its callers."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def _primitive(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)`, which writes LLVM instructions, into a Numba function."""

    def wrap(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.void else value

        typed = result(*arguments), generate
        by_arity = [lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed]
        return intrinsic(by_arity[len(arguments) - 1])

    return wrap


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def _from_lanes(builder: Any, lanes: list[Any]) -> Any:
    result = ir.Constant(ir.VectorType(lanes[0].type, LANES), ir.Undefined)
    for lane, value in enumerate(lanes):
        result = builder.insert_element(result, value, _INT32(lane))
    return builder.fpext(result, _VECTOR)


def _loads(element: Any) -> tuple[Any, Any, Any]:
    """Loads of one float type, widened to float64: adjacent values, spaced ones, and just one."""

    @_primitive(vector, types.intp)
    def adjacent(builder: Any, address: Any) -> Any:
        return builder.fpext(_read(builder, address, ir.VectorType(element, LANES)), _VECTOR)

    @_primitive(vector, types.intp, types.intp)
    def spaced(builder: Any, address: Any, stride: Any) -> Any:
        offsets = [builder.mul(stride, stride.type(lane)) for lane in range(LANES)]
        lanes = [_read(builder, builder.add(address, offset), element) for offset in offsets]
        return _from_lanes(builder, lanes)

    @_primitive(types.float64, types.intp)
    def single(builder: Any, address: Any) -> Any:
        return builder.fpext(_read(builder, address, element), _DOUBLE)

    return adjacent, spaced, single


load, load_spaced, load_one = _loads(_DOUBLE)
load32, load32_spaced, load32_one = _loads(ir.FloatType())


@_primitive(types.void, types.intp, vector)
def store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, _VECTOR.as_pointer()), align=1)


@_primitive(types.void, types.intp, types.float64)
def store_one(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, _DOUBLE.as_pointer()), align=1)


@_primitive(types.void, types.intp)
def prefetch(builder: Any, address: Any) -> None:
    """Start bringing a cache line into the second-level cache. Any address is harmless."""
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(2), _INT32(1))


@_primitive(vector, types.float64)
def splat(builder: Any, value: Any) -> Any:
    return _from_lanes(builder, [value] * LANES)


@_primitive(vector, vector, vector, vector)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f64", _VECTOR, a, b, c)


@_primitive(types.float64, types.float64, types.float64, types.float64)
def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c with a single rounding, on scalars."""
    return _call(builder, "llvm.fma.f64", _DOUBLE, a, b, c)


@_primitive(vector, vector)
def square_root(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f64", _VECTOR, value)


@_primitive(vector, vector, vector)
def least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_primitive(vector, vector, vector)
def greatest(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _define_operator(symbol: Any, instruction: str) -> None:
    emit = _primitive(vector, vector, vector)(lambda out, a, b: getattr(out, instruction)(a, b))
    overload(symbol)(lambda a, b: (lambda a, b: emit(a, b)) if a == b == vector else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
