"""A short vector of float64, and loads from raw addresses, for kernels to call.

Left to itself, LLVM uses half the width of AVX-512 and does not keep sixteen sums in registers.
Raw addresses let one compiled kernel read any layout, so it is compiled only once. Vectors have
`+`, `-` and `*`. These are only names: `lowering.py` gives each its instructions.
"""

from collections.abc import Callable
from typing import Any

from leastwise.core.compiled.machine import FEATURES

LANES = 8 if "+avx512f" in FEATURES else 4 if "+avx" in FEATURES else 2
#: A vector's size in bytes.
WIDTH = 8 * LANES


def _primitive() -> Callable[..., Any]:
    def only_compiled(*values: Any) -> Any:
        raise NotImplementedError("A kernel that uses vectors cannot be interpreted.")

    return only_compiled


#: From (address), from (address, stride), and one scalar from (address).
load, load_spaced, load_one = _primitive(), _primitive(), _primitive()
#: The same for float32, which is widened.
load32, load32_spaced, load32_one = _primitive(), _primitive(), _primitive()
#: (address, stride, rows, out, pitch): copy a square of a row-major matrix, whose row numbers are
#: at the address `rows`, to columns.
copy_square, copy32_square = _primitive(), _primitive()
#: (address, value)
store, store_one = _primitive(), _primitive()
#: (address): start bringing a cache line into the second-level cache. Any address is harmless.
prefetch = _primitive()
#: (address, sixteen vectors): add each vector's total to one of sixteen adjacent values.
add_totals = _primitive()
#: (scalar): that value in every lane.
splat = _primitive()
#: (a, b, c): a × b + c on vectors, fused if the processor can.
multiply_add = _primitive()
#: (a, b, c): a × b + c with a single rounding, on scalars and on vectors.
fused, fused_vectors = _primitive(), _primitive()
square_root, least, greatest = _primitive(), _primitive(), _primitive()
