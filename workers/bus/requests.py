"""What a command may ask of the store's one writer, and the replies."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from workers.bus.messages import Cycle, Message, Stride
from workers.bus.pools import StoredPool


class Walk(Struct):
    """One pass of one person before one sensor."""

    camera: str  # or the recording's file name
    cycles: list[Cycle] = []
    strides: list[Stride] = []

    @property
    def sensor(self) -> str:
        return "silhouette" if self.cycles else "head"

    @property
    def end_s(self) -> float:
        return self.cycles[-1].time_s if self.cycles else self.strides[-1].time_s


class Enrolment(Struct):
    person: str
    walks: list[Walk]
    templates: list[bytes] = []  # one for each walk, which saves the service the work


class Change(Message):
    actor: str  # who asks, for the audit trail


class Enroll(Change):
    enrolments: list[Enrolment]  # all of them are stored, or none
    template_key: str = ""
    basis: str | None = None
    expires_s: float | None = None


class Rename(Change):
    person: str
    new_name: str


class Renew(Change):
    person: str
    expires_s: float | None  # None for never


class Remove(Change):
    person: str
    walk: int | None = None


class Learn(Change):
    """These pools replace those of their scenes and views."""

    pools: list[StoredPool]


class Forget(Change):
    scene: str | None  # a camera's; None for all that the site has learnt


class Question(Struct, forbid_unknown_fields=True):
    """All that a subscriber may ask: for events after a sequence number, or else for health."""

    since: Annotated[int, Meta(ge=0, le=2**62)] | None = None
    console: Literal["live", "gallery"] | None = None  # answered only on the private socket


class CheckStore(Message):
    """A command has met damage in the store."""


class TakeWalks(Message):
    """Start, or go on, collecting a zone's walks for a live enrolment. It lapses unless repeated."""

    zone: str
    session: str


class Done(Message):
    pass


class Refused(Message):
    cause: str


class PersonChange(Struct):
    person_id: str
    name: str | None  # None once they are erased
    former_name: str | None = None  # if they were renamed or erased
    added: int = 0  # walks; fewer than were sent, if some were there already
    total: int = 0


class Changed(Message):
    """All that one change to the store did."""

    people: list[PersonChange]
    erased_ids: list[str] = []  # of people and of walks
    is_wiped: bool = True  # or else their bytes stay in the file for now
    scenes: list[str] = []  # whose statistics were learnt or forgotten


class Taken(Message):
    walks: list[Walk]  # finished since the last reply


StoreChange = Enroll | Rename | Renew | Remove | Learn | Forget
Request = StoreChange | TakeWalks | CheckStore
Reply = Done | Refused | Changed | Taken
