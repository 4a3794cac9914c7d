"""Leastwise beside its peers. Run `make benchmark`, or `python -m benchmarks [SUITE...]`."""
