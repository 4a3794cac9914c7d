"""Ranges for one new case that hold for each kind of case. Numbers only."""
