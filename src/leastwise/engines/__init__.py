"""Folding a step over a source's blocks and merging the results: on threads, or on Dask."""
