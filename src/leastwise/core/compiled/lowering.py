"""The instructions for the names in `simd.py`."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from leastwise.core.compiled import simd
from leastwise.core.compiled.simd import LANES, WIDTH

_DOUBLE, _INT32 = ir.DoubleType(), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, LANES)


class _VectorType(types.Type):
    pass


vector = _VectorType("float64 vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _emits(name: Any, result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)`, which writes LLVM instructions, the meaning of `name`."""

    def define(emit: Callable[..., Any]) -> None:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.void else value

        def typer(context: Any) -> Any:
            def typed(*given: Any) -> Any:
                fits = len(given) == len(arguments)
                fits = fits and all(map(context.can_convert, given, arguments))
                return result(*arguments) if fits else None

            # Numba reads the number of arguments from this function's signature.
            by_arity = {
                1: lambda a: typed(a),
                2: lambda a, b: typed(a, b),
                3: lambda a, b, c: typed(a, b, c),
                5: lambda a, b, c, d, e: typed(a, b, c, d, e),
            }
            return by_arity[len(arguments)]

        type_callable(name)(typer)
        lower_builtin(name, *arguments)(generate)

    return define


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


def _define_loads(element: Any, *names: Any) -> None:
    """Loads of one float type, widened to float64."""

    @_emits(names[0], vector, types.intp)
    def adjacent(builder: Any, address: Any) -> Any:
        return builder.fpext(_read(builder, address, ir.VectorType(element, LANES)), _VECTOR)

    @_emits(names[1], vector, types.intp, types.intp)
    def spaced(builder: Any, address: Any, stride: Any) -> Any:
        offsets = [builder.mul(stride, stride.type(lane)) for lane in range(LANES)]
        lanes = [_read(builder, builder.add(address, offset), element) for offset in offsets]
        return _from_lanes(builder, lanes)

    @_emits(names[2], types.float64, types.intp)
    def single(builder: Any, address: Any) -> Any:
        return builder.fpext(_read(builder, address, element), _DOUBLE)

    @_emits(names[3], types.void, *[types.intp] * 5)
    def square(builder: Any, address: Any, stride: Any, rows: Any, out: Any, pitch: Any) -> None:
        lines = []
        for lane in range(LANES):
            number = _read(builder, builder.add(rows, rows.type(8 * lane)), rows.type)
            at = builder.add(address, builder.mul(number, stride))
            lines.append(builder.fpext(_read(builder, at, ir.VectorType(element, LANES)), _VECTOR))
        for lane, column in enumerate(_transposed(builder, lines)):
            _write(builder, builder.add(out, builder.mul(pitch, pitch.type(lane))), column)


def _transposed(builder: Any, lines: list[Any]) -> list[Any]:
    """A perfect shuffle of the two halves, done log₂(lanes) times, is a transpose."""
    half = LANES // 2
    masks = [_mask(start + k // 2 + k % 2 * LANES for k in range(LANES)) for start in (0, half)]
    for _ in range(half.bit_length()):
        pairs = zip(lines[:half], lines[half:], strict=True)
        lines = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in masks]
    return lines


_define_loads(_DOUBLE, simd.load, simd.load_spaced, simd.load_one, simd.copy_square)
_define_loads(ir.FloatType(), simd.load32, simd.load32_spaced, simd.load32_one, simd.copy32_square)
_emits(simd.store, types.void, types.intp, vector)(_write)
_emits(simd.store_one, types.void, types.intp, types.float64)(_write)


@_emits(simd.prefetch, types.void, types.intp)
def _prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(2), _INT32(1))


@_emits(simd.add_totals, types.void, types.intp, types.containers.UniTuple(vector, 16))
def _add_totals(builder: Any, address: Any, sums: Any) -> None:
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


@_emits(simd.splat, vector, types.float64)
def _splat(builder: Any, value: Any) -> Any:
    return _from_lanes(builder, [value] * LANES)


@_emits(simd.multiply_add, vector, vector, vector, vector)
def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f64", _VECTOR, a, b, c)


@_emits(simd.fused, types.float64, types.float64, types.float64, types.float64)
def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "llvm.fma.f64", _DOUBLE, a, b, c)


@_emits(simd.square_root, vector, vector)
def _square_root(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f64", _VECTOR, value)


@_emits(simd.least, vector, vector, vector)
def _least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_emits(simd.greatest, vector, vector, vector)
def _greatest(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_emits(simd.fused_vectors, vector, vector, vector, vector)
def _fused_vectors(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fma.v{LANES}f64", _VECTOR, a, b, c)


_emits(operator.add, vector, vector, vector)(ir.IRBuilder.fadd)
_emits(operator.sub, vector, vector, vector)(ir.IRBuilder.fsub)
_emits(operator.mul, vector, vector, vector)(ir.IRBuilder.fmul)
