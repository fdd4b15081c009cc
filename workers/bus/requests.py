"""What a command may ask of the store's one writer, and the replies."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from gaitid.workers.bus.events import Candidate
from gaitid.workers.bus.messages import Cycle, Message, Stride
from gaitid.workers.common.errors import InputError, OtherWalker, Outdated, WouldRemovePerson


def strides_in(cycle_count: int, head_strides: int) -> float:
    """A cycle is one stride long, and each begins half a stride after the last."""
    return head_strides or ((cycle_count + 1) / 2 if cycle_count else 0)


class Walk(Struct):
    """One pass of one person before one sensor."""

    camera: str  # or the recording's file name
    cycles: list[Cycle] = []
    strides: list[Stride] = []

    @property
    def sensor(self) -> str:
        return "silhouette" if self.cycles else "head"

    @property
    def stride_count(self) -> float:
        return strides_in(len(self.cycles), len(self.strides))

    @property
    def end_s(self) -> float:
        return self.cycles[-1].time_s if self.cycles else self.strides[-1].time_s


class Origin(Struct):
    """Of a walk that was first stored at another site."""

    by: str
    basis: str | None
    added_s: float


class Enrolment(Struct):
    person: str
    walks: list[Walk]
    templates: list[bytes] = []  # one for each walk, which saves the service the work
    is_new: bool = False  # refuse it if somebody has that name
    origins: list[Origin] = []  # one for each walk, if they are imported
    groups: list[str] | None = None
    external_id: str | None = None


class Change(Message):
    actor: str  # who asks, for the audit trail


class Enroll(Change):
    enrolments: list[Enrolment]  # all of them are stored, or none
    template_key: str = ""
    basis: str | None = None
    expires_s: float | None = None  # None leaves an enrolled person's as it is...
    never_expires: bool = False  # ...unless this is set


class Rename(Change):
    person_id: str
    new_name: str


class Renew(Change):
    person_id: str
    expires_s: float | None  # None for never


class Classify(Change):
    """None leaves either as it is. An empty one clears it."""

    person_id: str
    groups: list[str] | None
    external_id: str | None


class Acknowledge(Change):
    alert: str  # its id, or the start of that


class Remove(Change):
    person_id: str
    walk: int | None = None
    keeps_people: bool = False  # refuse it if anybody would be left with no walk, and so be removed


class StoredPool(NamedTuple):
    matcher: str  # the digest of its model: under another, the numbers mean nothing
    scene: str
    view_deg: int
    walkers: float
    different: int
    mean: bytes
    spread: bytes


class StoredScores(NamedTuple):
    model: str
    matcher: str
    camera: str
    case: str
    week: str
    sums: str


class Learn(Change):
    """These replace those that have the same keys."""

    pools: list[StoredPool]
    scores: list[StoredScores]


class Forget(Change):
    scene: str | None  # a camera's; None for all that the site has learnt


LessonKind = Literal["is", "not", "waiting"]


class Teach(Change):
    """What a person says of past walks."""

    tracks: list[str]  # or the start of each one's id
    person: str
    is_not: bool = False
    is_new: bool = False
    is_sure: bool = False  # whatever the evidence says
    keeps_people: bool = False


class Sighting(Change):
    """What another system says: this person was in this zone at about this time."""

    person: str  # their name, or else their external id
    zone: str
    time_s: float
    within_s: float


class Lesson(Struct):
    track: str
    zone: str
    walks: list[Walk] = []
    templates: list[bytes] = []


class AddLessons(Change):
    """A `Teach` or a `Sighting`, once its walks have been found and weighed."""

    person_id: str | None
    kind: LessonKind
    lessons: list[Lesson]
    template_key: str
    new_name: str = ""  # where there is no id yet
    doubt: str | None = None  # why they wait
    redundant: list[int] = []  # the walks that make room for these
    keeps_people: bool = False
    origin: str | None = None  # the track of which it was really said, if these are only linked to that one


class Undo(Change):
    tracks: list[str]
    lesson_id: str | None = None  # only this lesson, and not all that was said of the track
    keeps_people: bool = False
    with_batch: bool = False  # and the lessons that were given in the same request


class Discard(Change):
    """Erase these walks from review."""

    tracks: list[str]


class ListGroups(Message):
    offset: int
    limit: int


class ShowWalker(Message):
    track: str


class Question(Struct, forbid_unknown_fields=True):
    """All that a subscriber may ask: for events after a sequence number, or else for health."""

    since: Annotated[int, Meta(ge=0, le=2**62)] | None = None
    walkers_of: str | None = None  # a camera; answered only on the private socket


class CheckStore(Message):
    """A command has met damage in the store."""


class Report(Message):
    """From a worker beside identification, for health."""

    worker: str
    problems: dict[str, str]
    places: dict[str, int]


class TakeWalks(Message):
    """Start, or go on, collecting a zone's walks for a live enrolment. It lapses unless repeated."""

    zone: str
    session: str


class Done(Message):
    pass


class Refused(Message):
    cause: str
    kind: str = InputError.__name__

    @staticmethod
    def of(error: InputError) -> Refused:
        return Refused(str(error), type(error).__name__)

    @property
    def error(self) -> InputError:
        """Of the same class, where whoever asked can act on that."""
        classes = {each.__name__: each for each in (OtherWalker, Outdated, WouldRemovePerson)}
        return classes.get(self.kind, InputError)(self.cause)


class PersonChange(Struct):
    person_id: str
    name: str | None  # None once they are erased
    former_name: str | None = None  # if they were renamed or erased
    added: int = 0  # walks; fewer than were sent, if some were there already
    total: int = 0


class LessonChange(Struct):
    track: str
    person: str
    kind: LessonKind | Literal["undone"]
    walks: int  # added, or taken away
    doubt: str | None = None
    repeated: bool = False  # it was known already. Otherwise, no walks means that the walk is no longer kept
    removed_person: bool = False  # it was undone, and they had no other walk


class Changed(Message):
    """All that one change to the store did."""

    people: list[PersonChange]
    erased_ids: list[str] = []  # of people and of walks
    is_wiped: bool = True  # or else their bytes stay in the file for now
    scenes: list[str] = []  # whose statistics were learnt or forgotten
    lessons: list[LessonChange] = []


class Taken(Message):
    walks: list[Walk]  # finished since the last reply
    reasons: list[str] = []  # why other walkers since then gave none


class Unmatched(Message):
    """A sighting that taught nothing."""

    outcome: Literal["nobody", "several", "unusable"]
    detail: str


class KeptWalker(Message):
    """All that is held of somebody who has walked by."""

    track: str
    zone: str
    started_s: float
    ended_s: float
    walks: list[Walk]
    snapshot: bytes | None = None


class GroupedWalk(Struct):
    track: str
    zone: str
    time: float


class Group(Struct):
    """Unnamed walks that seem to be one walker's."""

    walks: list[GroupedWalk]  # the latest first
    suggestions: list[Candidate]
    total: int  # of its walks, which may be more than one lesson can take


class Groups(Message):
    groups: list[Group]
    total: int


StoreChange = Enroll | Rename | Renew | Classify | Acknowledge | Remove | Learn | Forget | AddLessons | Undo
ReviewRequest = Discard | ListGroups | ShowWalker
Request = StoreChange | Teach | Sighting | ReviewRequest | TakeWalks | CheckStore | Report
Reply = Done | Refused | Changed | Taken | Unmatched | KeptWalker | Groups
Respond = Callable[[Reply], None]
