"""What a person may be called."""

import unicodedata

from workers.common.errors import InputError

MAX_NAME_LENGTH = 100
_JOINERS = "\u200c\u200d"  # part of ordinary spelling in Persian and Indic scripts


def checked_name(name: str) -> str:
    """The name as it is stored: the same whichever way its accents were typed."""
    name = unicodedata.normalize("NFC", name).strip(" ")
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"a name needs 1 to {MAX_NAME_LENGTH} characters")
    if not all(c.isprintable() or c in _JOINERS or unicodedata.category(c) == "Zs" for c in name):
        raise InputError(f"the name {name!r} holds a line break or another control character")
    return name


def folded(name: str) -> str:
    """Names that fold alike are one person."""
    return unicodedata.normalize("NFC", name).strip(" ").casefold()
