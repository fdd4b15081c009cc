"""The errors that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message is one line that names the cause."""


class AmbiguousWalker(InputError):
    """More than one person could be the one who is meant."""


class OtherWalker(InputError):
    """A walk does not seem to be of the person whom it was given for."""


class Outdated(InputError):
    """What a request was about has changed since whoever asks looked at it."""


class WouldRemovePerson(InputError):
    """A change would take away somebody's last walk, and so them, and whoever asks wants to be told first."""


class CameraLost(InputError):
    """A live camera cannot be opened, or has stopped. It may come back."""


class NoAnswer(InputError):
    """The running service did not answer in time."""
