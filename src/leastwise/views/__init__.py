"""A result as terminal text, a figure or HTML. Nothing here computes a statistic."""
