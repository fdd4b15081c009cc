"""Intervals that are compared with frames' times."""

_MARGIN_S = 0.01


def just_over(interval_s: float) -> float:
    """A round interval is a whole number of frames at the usual rates, where rounding would decide a comparison."""
    return round(interval_s + _MARGIN_S, 6)
