"""A short vector type for Numba, and loads from raw addresses.

Left to itself, LLVM uses half the width of AVX-512 and does not keep sixteen sums in registers.
Raw addresses let one compiled kernel read any layout, so it is compiled only once.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = numba.config.CPU_FEATURES
_FEATURES = codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES
LANES = 8 if "+avx512f" in _FEATURES else 4 if "+avx" in _FEATURES else 2
#: A vector's size in bytes.
WIDTH = 8 * LANES

_DOUBLE, _INT32 = ir.DoubleType(), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, LANES)


class _VectorType(types.Type):
    pass


vector = _VectorType("float64 vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _primitive(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)`, which writes LLVM instructions, into a Numba function."""

    def wrap(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.void else value

        typed = result(*arguments), generate
        # Numba reads the number of arguments from this function's signature.
        by_arity = {
            1: lambda _, a: typed,
            2: lambda _, a, b: typed,
            3: lambda _, a, b, c: typed,
            5: lambda _, a, b, c, d, e: typed,
        }
        return intrinsic(by_arity[len(arguments)])

    return wrap


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def _mask(lanes: Iterable[int]) -> Any:
    return ir.Constant(ir.VectorType(_INT32, LANES), list(lanes))


def _from_lanes(builder: Any, lanes: list[Any]) -> Any:
    result = ir.Constant(ir.VectorType(lanes[0].type, LANES), ir.Undefined)
    for lane, value in enumerate(lanes):
        result = builder.insert_element(result, value, _INT32(lane))
    return builder.fpext(result, _VECTOR)


def _loads(element: Any) -> tuple[Any, Any, Any, Any]:
    """Loads of one float type, widened to float64."""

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

    @_primitive(types.void, *[types.intp] * 5)
    def square(builder: Any, address: Any, stride: Any, rows: Any, out: Any, pitch: Any) -> None:
        """Copy a square of a row-major matrix, whose row numbers are at `rows`, to columns."""
        lines = []
        for lane in range(LANES):
            number = _read(builder, builder.add(rows, rows.type(8 * lane)), rows.type)
            at = builder.add(address, builder.mul(number, stride))
            lines.append(builder.fpext(_read(builder, at, ir.VectorType(element, LANES)), _VECTOR))
        for lane, column in enumerate(_transposed(builder, lines)):
            _write(builder, builder.add(out, builder.mul(pitch, pitch.type(lane))), column)

    return adjacent, spaced, single, square


def _transposed(builder: Any, lines: list[Any]) -> list[Any]:
    """A perfect shuffle of the two halves, done log₂(lanes) times, is a transpose."""
    half = LANES // 2
    masks = [_mask(start + k // 2 + k % 2 * LANES for k in range(LANES)) for start in (0, half)]
    for _ in range(half.bit_length()):
        pairs = zip(lines[:half], lines[half:], strict=True)
        lines = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in masks]
    return lines


load, load_spaced, load_one, copy_square = _loads(_DOUBLE)
load32, load32_spaced, load32_one, copy32_square = _loads(ir.FloatType())


store = _primitive(types.void, types.intp, vector)(_write)
store_one = _primitive(types.void, types.intp, types.float64)(_write)


@_primitive(types.void, types.intp)
def prefetch(builder: Any, address: Any) -> None:
    """Start bringing a cache line into the second-level cache. Any address is harmless."""
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(2), _INT32(1))


@_primitive(types.void, types.intp, numba.types.UniTuple(vector, 16))
def add_totals(builder: Any, address: Any, sums: Any) -> None:
    """Add each vector's total to one of sixteen adjacent values."""
    vectors = cgutils.unpack_tuple(builder, sums)
    evens, odds = (_mask(range(start, 2 * LANES, 2)) for start in (0, 1))
    for _ in range(LANES.bit_length() - 1):
        vectors = [
            builder.fadd(builder.shuffle_vector(a, b, evens), builder.shuffle_vector(a, b, odds))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    for index, totals in enumerate(vectors):
        at = builder.add(address, address.type(WIDTH * index))
        _write(builder, at, builder.fadd(_read(builder, at, _VECTOR), totals))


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
