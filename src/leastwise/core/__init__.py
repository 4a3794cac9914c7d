"""Numbers only: moments, the kernels that make them, and the solvers that read them."""
