"""Running a request, and the result as data."""
