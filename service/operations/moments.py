"""Moments as people and programs give them."""

import re
import time
from datetime import date, datetime, timedelta

from gaitid.workers.common.durations import DAY_S, is_duration, seconds_of
from gaitid.workers.common.errors import InputError

_MAX_EXPIRY_YEARS = 90
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}


def moment_of(text: str, direction: int = -1) -> float:
    """Unix time. A span like 90d counts back (-1) or forward (1) from now, and a day begins at local midnight."""
    word = text.strip().lower()
    if is_duration(word):
        return time.time() + direction * seconds_of(word)
    if word in _DAYS_AHEAD:
        return datetime.combine(date.today() + timedelta(_DAYS_AHEAD[word]), datetime.min.time()).timestamp()
    if re.fullmatch(r"\d{9,10}(\.\d+)?", word):
        return float(word)
    try:
        return time.time() if word == "now" else datetime.fromisoformat(word.upper()).timestamp()
    except ValueError, OverflowError:
        raise InputError(
            f"{text[:40]!r} is not a time like 2027-03-31, 2027-03-31T17:00, yesterday or 90d"
        ) from None


def expiry_of(text: str) -> float | None:
    if text.lower() == "never":
        return None
    expires_s = moment_of(text, 1)
    if not 0 < expires_s - time.time() < _MAX_EXPIRY_YEARS * 365 * DAY_S:
        raise InputError(f"an expiry must be in the future, and within {_MAX_EXPIRY_YEARS} years")
    return expires_s
