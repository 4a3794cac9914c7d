"""Quantile regression: the exact minimiser of the check loss, from rows that may come in blocks."""
