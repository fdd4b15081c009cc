"""The errors that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message is one line that names the cause."""


class AmbiguousWalker(InputError):
    """More than one person could be the one who is meant."""
