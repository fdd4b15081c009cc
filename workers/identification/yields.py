"""How many of a camera's walkers give evidence. A camera can send good frames all day and see nobody well."""

from collections import Counter, deque

_RECENT_WALKERS, _MIN_WALKERS = 50, 8
_LOW_SHARE = 0.5


class Yield:
    def __init__(self) -> None:
        self._reasons: deque[str] = deque(
            maxlen=_RECENT_WALKERS
        )  # why each gave none, or "" if they gave some

    def count(self, reason: str) -> None:
        self._reasons.append(reason)

    @property
    def share(self) -> float | None:
        return round(self._reasons.count("") / len(self._reasons), 2) if self._reasons else None

    def problem(self) -> str | None:
        usable, walkers = self._reasons.count(""), len(self._reasons)
        if walkers < _MIN_WALKERS or usable >= _LOW_SHARE * walkers:
            return None
        ((cause, _),) = Counter(filter(None, self._reasons)).most_common(1)
        return f"most of its recent walkers gave no evidence; the main cause is: {cause}"
