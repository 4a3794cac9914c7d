"""Linear regression that keeps its digits, reads your spreadsheet and explains itself."""

__version__ = "0.1.0"
