"""The loops that Numba compiles. `kernel.py` says how to write one.

Importing a kernel does not import Numba: only `compiler.py` and `lowering.py` do, and only when
there is no object code from an earlier run. Addresses and strides are in bytes.
"""
