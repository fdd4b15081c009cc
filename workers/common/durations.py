"""Spans of time as people type them."""

import re
import time
from datetime import date, timedelta
from typing import Annotated

from msgspec import Meta

_PATTERN = r"(?i)^(\d{1,6}(?:\.\d+)?) ?([smhd])\Z"
DAY_S = 86_400
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": DAY_S}

Duration = Annotated[str, Meta(pattern=_PATTERN, description="a span of time, such as 90s, 30m, 24h or 7d")]
_CLOCK = r"([01]?\d|2[0-3]|24(?=[:.]00))[:.]([0-5]\d)"
_HOURS = rf"^{_CLOCK} ?[-\u2013] ?{_CLOCK}\Z"
Hours = Annotated[str, Meta(pattern=_HOURS, description="two times of day, as in 22:00-06:00")]
_MARGIN_S = 0.01
_DAY_MINUTES = 24 * 60


def just_over(interval_s: float) -> float:
    """A round interval is a whole number of frames at the usual rates, where rounding would decide a comparison."""
    return round(interval_s + _MARGIN_S, 6)


def is_duration(text: str) -> bool:
    return re.match(_PATTERN, text) is not None


def seconds_of(duration: Duration) -> float:
    return float(duration[:-1]) * _UNITS_S[duration[-1].lower()]


def in_words(span_s: float) -> str:
    """Rounded, in the largest unit of which it holds two."""
    unit = next((unit for unit in "dhm" if span_s >= 2 * _UNITS_S[unit]), "s")
    return f"{span_s / _UNITS_S[unit]:.0f} {'min' if unit == 'm' else unit}"


def minutes_of(hours: Hours) -> tuple[int, int]:
    """Its start and end, since midnight."""
    from_hour, from_minute, to_hour, to_minute = map(int, re.findall(r"\d+", hours))
    return 60 * from_hour + from_minute, 60 * to_hour + to_minute


def is_within_hours(hours: Hours, clock: time.struct_time) -> bool:
    """By what the clock reads, and so also on a day when it changes. Their end is not within them."""
    start, end = minutes_of(hours)
    length = (end - start) % _DAY_MINUTES or _DAY_MINUTES
    return (60 * clock.tm_hour + clock.tm_min - start) % _DAY_MINUTES < length


def week_of(time_s: float) -> str:
    """The local date of its Monday."""
    day = date.fromtimestamp(time_s)
    return (day - timedelta(day.weekday())).isoformat()
