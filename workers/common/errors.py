"""The errors that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message is one line that names the cause."""


class AmbiguousWalker(InputError):
    """More than one person could be the one who is meant."""


class OtherWalker(InputError):
    """A walk does not seem to be of the person whom it was given for."""


class CameraLost(InputError):
    """A live camera cannot be opened, or has stopped. It may come back."""


class NoAnswer(InputError):
    """The running service did not answer in time."""
