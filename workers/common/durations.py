"""Spans of time as people type them."""

import re
from datetime import date, timedelta
from typing import Annotated

from msgspec import Meta

_PATTERN = r"(?i)^(\d{1,6}(?:\.\d+)?) ?([smhd])\Z"
DAY_S = 86_400
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": DAY_S}

Duration = Annotated[str, Meta(pattern=_PATTERN, description="a span of time, such as 90s, 30m, 24h or 7d")]
_MARGIN_S = 0.01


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


def week_of(time_s: float) -> str:
    """The local date of its Monday."""
    day = date.fromtimestamp(time_s)
    return (day - timedelta(day.weekday())).isoformat()
