"""What subscribers are told. docs/events.md describes the fields."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

Verdict = Literal["identified", "unknown", "insufficient"]
Phase = Literal["new", "update", "end"]
Withheld = Literal["too weak", "too close", "in use", "corrected"]  # why a walker is unknown
TOO_WEAK: Withheld = "too weak"
TOO_CLOSE: Withheld = "too close"
IN_USE: Withheld = "in use"
CORRECTED: Withheld = "corrected"
LessonNews = Literal["is", "not", "undone"]
AlertChange = Literal["raised", "acknowledged", "withdrawn"]
LESSON_TOPIC, ALERT_PREFIX = "lesson", "alert."


class Numbered(Struct, kw_only=True):
    """The journal fills these in."""

    schema: int = 1
    epoch: str = ""
    seq: int = 0
    prev: int = 0


class Candidate(Struct):
    person: str
    score: float


def shown_candidates(candidates: list[Candidate], names: Mapping[str, str]) -> list[Candidate]:
    return [Candidate(names[each.person], each.score) for each in candidates if each.person in names]


class IdentityEvent(Numbered, kw_only=True):
    """Until it is `shown`, and in the journal, `person`, `named` and `candidates` hold ids."""

    time: float
    zone: str
    track: str
    cameras: list[str]
    phase: Phase
    verdict: Verdict
    person: str | None
    person_id: str | None = None
    named: list[str]
    score: float | None
    candidates: list[Candidate]
    evidence: dict[str, dict[str, Any]]
    reason: str | None
    withheld: Withheld | None = None
    visitor: str | None = None  # it may change until the end
    direction: str | None = None

    def people(self) -> set[str]:
        return {*self.named, *(each.person for each in self.candidates)}

    def shown(self, names: Mapping[str, str]) -> IdentityEvent:
        """A copy with each person's id replaced by their name. Whoever has none there is left out."""
        named = [names[each] for each in self.named if each in names]
        event = replace(self, named=named, candidates=shown_candidates(self.candidates, names))
        if self.person:
            event.person = names.get(self.person)
            if event.person is None:
                event.verdict, event.withheld, event.person_id, event.score = "unknown", TOO_WEAK, None, None
        return event

    def keeping(self, person_ids: Iterable[str]) -> IdentityEvent:
        """A copy that mentions nobody else."""
        return self.shown({each: each for each in person_ids})


class GalleryNotice(Numbered, kw_only=True):
    time: float
    change: Literal["removed", "renamed"]
    person_id: str
    person: str | None  # published, but never journalled


class Correction(Numbered, kw_only=True):
    """What was said of a past walk: it is that person, it is not, or that lesson has been taken back."""

    time: float
    change: LessonNews
    track: str
    zone: str
    person_id: str
    person: str | None
    by: str | None = None

    @staticmethod
    def now(change: LessonNews, track: str, zone: str, person_id: str, person: str, by: str) -> Correction:
        return Correction(
            time=time.time(), change=change, track=track, zone=zone, person_id=person_id, person=person, by=by
        )


class Alert(Numbered, kw_only=True):
    """A rule has selected a walker. Its later changes repeat it, with the same `id`."""

    id: str
    change: AlertChange = "raised"
    time: float  # when it was raised
    rule: str
    zone: str
    cameras: list[str]
    track: str
    visitor: str
    direction: str | None
    verdict: Verdict
    person_id: str | None
    person: str | None = None  # published, but never journalled
    by: str | None = None  # who made the change
    console_url: str | None = None
    recorder_url: str | None = None
    snapshot: str | None = None  # a JPEG in base64. It is kept with review's walks, and never journalled

    def changed(self, change: AlertChange, by: str) -> Alert:
        return replace(self, change=change, by=by)


Notice = GalleryNotice | Correction | Alert
Published = IdentityEvent | Notice


def topic_of(message: Published) -> str:
    if isinstance(message, IdentityEvent):
        return f"identity.{message.zone}"
    if isinstance(message, Alert):
        return ALERT_PREFIX + message.rule
    return LESSON_TOPIC if isinstance(message, Correction) else "gallery"
