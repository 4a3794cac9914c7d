"""What a kernel can be given. Arrays are C-contiguous unless their layout says otherwise."""

from typing import Annotated, NamedTuple

import numpy as np

from leastwise.core.dd import Array


class Layout(NamedTuple):
    dtype: type
    ndim: int
    contiguous: bool = True

    def words(self, array: Array) -> tuple[int, ...]:
        """The array's address, shape and strides. Compiled code takes them on trust."""
        fits = array.dtype == self.dtype and array.ndim == self.ndim
        if not fits or (self.contiguous and not array.flags.c_contiguous):
            raise TypeError(f"Expected {self}, not {array.dtype} with strides {array.strides}.")
        return array.ctypes.data, *array.shape, *array.strides


Floats = Annotated[Array, Layout(np.float64, 1)]
Matrix = Annotated[Array, Layout(np.float64, 2)]
Cube = Annotated[Array, Layout(np.float64, 3)]
Indices = Annotated[Array, Layout(np.intp, 1)]
Table = Annotated[Array, Layout(np.intp, 2)]
Flags = Annotated[Array, Layout(np.bool_, 1)]
StridedFloats = Annotated[Array, Layout(np.float64, 1, contiguous=False)]
StridedMatrix = Annotated[Array, Layout(np.float64, 2, contiguous=False)]

#: A scalar is declared as `int` or `float`.
Kind = Layout | type
