"""What a cell means: numbers, dates, levels and gaps."""
