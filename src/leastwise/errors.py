"""The one exception that a user's input can cause."""


class LeastwiseError(ValueError):
    """Bad input. The message names the cause and the remedy."""
