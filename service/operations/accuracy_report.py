"""What `gaitid accuracy` and its route say. This loads no model, so that the console can describe it."""

import math

from msgspec import Struct

_Z = 1.96


class Share(Struct, rename={"of_all": "of"}):
    """From 0 to 1, with a 95% interval. An estimate has no counts."""

    share: float | None = None
    interval: list[float] | None = None
    count: int = 0
    of_all: int = 0

    @staticmethod
    def of(count: int, of_all: int) -> Share:
        """By Wilson's interval."""
        if not of_all:
            return Share()
        middle = (count + _Z**2 / 2) / (of_all + _Z**2)
        half = _Z * math.sqrt(count * (of_all - count) / of_all + _Z**2 / 4) / (of_all + _Z**2)
        interval = [abs(round(middle - half, 5)), round(middle + half, 5)]
        return Share(round(count / of_all, 5), interval, count, of_all)


class Figures(Struct):
    passes: int
    evidence: Share  # of the passes, those that gave some
    named: Share  # and those that ended with a name
    right: Share  # of those whose truth a lesson or a sighting gave
    strangers: Share  # of strangers' walks, those that get a name: an estimate from impostor scores


class PersonFigures(Struct):
    person: str
    person_id: str
    walks: int
    passes: int  # that were named or taught as theirs
    named: Share
    right: Share
    strangers: Share  # of other people's enrolled walks, those that would get this name
    needs_walks: list[str]  # why
    looks_like: list[str]


class Accuracy(Struct):
    false_name_rate: float
    site: Figures
    cameras: dict[str, Figures]
    weeks: dict[str, Figures]  # by the date of each Monday
    people: list[PersonFigures]
