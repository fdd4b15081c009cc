"""The one error that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message is one line that names the cause."""
