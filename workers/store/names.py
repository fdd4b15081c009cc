"""What a person, their groups and their external id may be called."""

import re
import unicodedata

from gaitid.workers.common.errors import InputError

MAX_NAME_LENGTH, MAX_GROUPS = 100, 32
_JOINERS = "\u200c\u200d"  # part of ordinary spelling in Persian and Indic scripts
SPACES = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))  # Unicode's class Zs
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"  # Hangul's fillers and Braille's blank


def checked_name(name: str) -> str:
    """The name as it is stored: the same whichever way its accents were typed, and with no space at its ends."""
    name = unicodedata.normalize("NFC", name).strip(SPACES)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"a name needs 1 to {MAX_NAME_LENGTH} characters")
    if not all(c.isprintable() or c in _JOINERS + SPACES for c in name):
        raise InputError(f"the name {name!r} holds a line break or another control character")
    if not any(map(_is_visible, name)):
        raise InputError(f"the name {name!a} has no character that can be seen")
    return name


def folded(name: str) -> str:
    """Names that fold alike are one person."""
    return unicodedata.normalize("NFC", name).strip(" ").casefold()


def plain(text: str) -> str:
    """For searching: folded, and with no accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", folded(text)) if not unicodedata.combining(c))


def checked_groups(groups: list[str]) -> list[str]:
    """As they are stored: folded, and each once. Blank ones are left out."""
    names = sorted(set(filter(None, map(folded, groups))))
    if len(names) > MAX_GROUPS:
        raise InputError(f"a person may be in {MAX_GROUPS} groups at most")
    for name in names:
        if not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise InputError(f"the group {name[:70]!r} must be up to 64 letters, digits, - and _")
    return names


def checked_external_id(external_id: str) -> str:
    if len(external_id) > MAX_NAME_LENGTH or not external_id.isprintable():
        raise InputError(f"an external id takes up to {MAX_NAME_LENGTH} characters, on one line")
    return external_id.strip()


def _is_visible(character: str) -> bool:
    """By itself: an accent needs a letter."""
    return unicodedata.category(character)[0] in "LNPS" and character not in _BLANK_LETTERS
