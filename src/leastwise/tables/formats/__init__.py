"""Each kind of input as names, a sample and runs of cells."""
