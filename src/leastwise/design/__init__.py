"""From a formula to terms, and from a block to named numeric columns."""
