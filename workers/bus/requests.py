"""What a command may ask of the store's one writer, and the replies."""

from msgspec import Struct

from workers.bus.messages import Cycle, Message, Stride


class Walk(Struct):
    """One pass of one person before one sensor."""

    camera: str  # or the recording's file name
    cycles: list[Cycle] = []
    strides: list[Stride] = []

    @property
    def end_s(self) -> float:
        return self.cycles[-1].time_s if self.cycles else self.strides[-1].time_s


class Enroll(Message):
    person: str
    walks: list[Walk]
    template_key: str = ""
    templates: list[bytes] = []  # one for each walk, which saves the service the work


class Rename(Message):
    person: str
    new_name: str


class Remove(Message):
    person: str
    walk: int | None = None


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
