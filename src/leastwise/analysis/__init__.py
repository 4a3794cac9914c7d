"""Questions put to a fit: checks, validation, unusual rows, gaps."""
