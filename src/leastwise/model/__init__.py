"""Fitting, the frozen `Fit`, inference, prediction and the saved file."""
