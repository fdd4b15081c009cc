"""What subscribers are told. docs/events.md describes the fields."""

import time
from typing import Any, Literal

from msgspec import Struct

Verdict = Literal["identified", "unknown", "insufficient"]
Phase = Literal["new", "update", "end"]
Withheld = Literal["too weak", "too close", "in use", "corrected"]  # why a walker is unknown
TOO_WEAK: Withheld = "too weak"
TOO_CLOSE: Withheld = "too close"
IN_USE: Withheld = "in use"
CORRECTED: Withheld = "corrected"
LessonNews = Literal["is", "not", "undone"]
LESSON_TOPIC = "lesson"


class Numbered(Struct, kw_only=True):
    """The journal fills these in."""

    schema: int = 1
    epoch: str = ""
    seq: int = 0
    prev: int = 0


class Candidate(Struct):
    person: str
    score: float


class IdentityEvent(Numbered, kw_only=True):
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

    def names(self) -> set[str]:
        return {*self.named, *(each.person for each in self.candidates)}

    def rename(self, name: str, new_name: str | None) -> None:
        """With no new name, the event no longer mentions that person."""
        self.named = [kept for each in self.named if (kept := new_name if each == name else each)]
        self.candidates = [
            Candidate(kept, each.score)
            for each in self.candidates
            if (kept := new_name if each.person == name else each.person)
        ]
        if self.person == name:
            self.person = new_name
            if new_name is None:
                self.verdict, self.withheld, self.person_id, self.score = "unknown", TOO_WEAK, None, None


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

    @staticmethod
    def now(change: LessonNews, track: str, zone: str, person_id: str, person: str) -> "Correction":
        return Correction(
            time=time.time(), change=change, track=track, zone=zone, person_id=person_id, person=person
        )


Notice = GalleryNotice | Correction
Published = IdentityEvent | Notice


def topic_of(message: Published) -> str:
    if isinstance(message, IdentityEvent):
        return f"identity.{message.zone}"
    return LESSON_TOPIC if isinstance(message, Correction) else "gallery"
