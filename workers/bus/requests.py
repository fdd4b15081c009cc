"""What a command may ask of the store's one writer, and the replies."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from workers.bus.messages import Cycle, Message, Stride


class Walk(Struct):
    """One pass of one person before one sensor."""

    camera: str  # or the recording's file name
    cycles: list[Cycle] = []
    strides: list[Stride] = []

    @property
    def end_s(self) -> float:
        return self.cycles[-1].time_s if self.cycles else self.strides[-1].time_s


class Change(Message):
    actor: str  # who asks, for the audit trail
    person: str


class Enroll(Change):
    walks: list[Walk]
    template_key: str = ""
    templates: list[bytes] = []  # one for each walk, which saves the service the work
    basis: str | None = None
    expires_s: float | None = None


class Rename(Change):
    new_name: str


class Remove(Change):
    walk: int | None = None


class Question(Struct, forbid_unknown_fields=True):
    """All that a subscriber may ask: for events after a sequence number, or else for health."""

    since: Annotated[int, Meta(ge=0, le=2**62)] | None = None
    console: Literal["live", "gallery"] | None = None  # answered only on the private socket


class TakeWalks(Message):
    """Start, or go on, collecting a zone's walks for a live enrolment. It lapses unless repeated."""

    zone: str
    session: str


class Done(Message):
    pass


class Refused(Message):
    cause: str


class Enrolled(Message):
    person: str
    added: int  # fewer than were sent, if some were there already
    total: int


class Taken(Message):
    walks: list[Walk]  # finished since the last reply


Request = Enroll | Rename | Remove | TakeWalks
Reply = Done | Refused | Enrolled | Taken
