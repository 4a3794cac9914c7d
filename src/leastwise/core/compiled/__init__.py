"""The loops that Numba compiles. Loading them takes about half a second, so small jobs do not.

Addresses and strides are in bytes. Numba's cache notices only a change to the file that holds the
kernel, so after editing a helper in another file, delete this folder's `__pycache__`.
"""
