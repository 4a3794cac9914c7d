"""Reading the rows: once into moments, and again for what needs residuals."""
