"""What a kernel can be given. Arrays are C-contiguous unless their layout says otherwise."""

from typing import Annotated, NamedTuple

import numpy as np

from leastwise.core.dd import Array


class ArrayKind(NamedTuple):
    dtype: type
    ndim: int
    contiguous: bool = True

    def words(self, array: Array) -> tuple[int, ...]:
        """The array's address, shape and strides. Compiled code takes them on trust."""
        fits = array.dtype == self.dtype and array.ndim == self.ndim
        if not fits or (self.contiguous and not array.flags.c_contiguous):
            raise TypeError(f"Expected {self}, not {array.dtype} with strides {array.strides}.")
        return array.ctypes.data, *array.shape, *array.strides


Floats = Annotated[Array, ArrayKind(np.float64, 1)]
Matrix = Annotated[Array, ArrayKind(np.float64, 2)]
Cube = Annotated[Array, ArrayKind(np.float64, 3)]
Indices = Annotated[Array, ArrayKind(np.intp, 1)]
Table = Annotated[Array, ArrayKind(np.intp, 2)]
Flags = Annotated[Array, ArrayKind(np.bool_, 1)]
StridedMatrix = Annotated[Array, ArrayKind(np.float64, 2, contiguous=False)]

#: A scalar is declared as `int` or `float`.
Kind = ArrayKind | type
