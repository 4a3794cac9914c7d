"""What a result says about combinations of its coefficients, and about new rows."""
