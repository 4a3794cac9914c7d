"""The Python front door: the names of `leastwise`, as thin faces over results."""
