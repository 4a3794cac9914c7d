"""The largest model that is attempted. Past these, a fit is refused before the work begins."""

MOST_TERMS = 10_000
MOST_LEVELS = 5_000
MOST_GROUPS = 1_000_000
MOST_MOMENTS = 120_000_000
MOST_DEGREE = 30
MOST_NESTING = 50
MOST_FORMULA_CHARACTERS = 500_000
