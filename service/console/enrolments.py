"""Enrolments that were begun through the API. Their walks stay in memory until they are saved, cancelled or lapse."""

import threading
import time
import uuid
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from gaitid.service.config import Config
from gaitid.workers.bus.requests import Walk
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.common.errors import InputError
from gaitid.workers.store.walks import MAX_WALKS_PER_PERSON

if TYPE_CHECKING:
    from gaitid.service.operations.enrolment import Enroller, Terms
    from gaitid.workers.matching.templates import Templates

MAX_OPEN = 32
_WALKING_S = 300.0
_WALKS_KEPT_S = DAY_S
_EMPTY_KEPT_S = 600.0  # and the report of one that was saved, for whoever missed the answer
_MAX_GUIDANCE = 100


class Progress(Struct):
    id: str
    person: str
    zone: str | None  # None if its walks are uploaded
    new: bool
    state: Literal["walking", "uploading", "ready", "failed", "saved"]
    guidance: list[str] = []  # what to do, what each pass gave, and why it stopped
    report: dict[str, Any] | None = (
        None  # on the walks so far: their directions and quality, and whom they resemble
    )


class OpenEnrolment:
    def __init__(self, person: str, zone: str | None, is_new: bool) -> None:
        self.progress = Progress(uuid.uuid4().hex, person, zone, is_new, "walking" if zone else "uploading")
        self.walks: list[Walk] = []
        self._templates: list[Templates] = []  # one for each walk
        self._changed_s, self.is_cancelled = time.monotonic(), False
        self._lock = threading.Lock()

    @property
    def has_lapsed(self) -> bool:
        kept_s = _WALKS_KEPT_S if self.walks else _EMPTY_KEPT_S
        return self.is_cancelled or time.monotonic() - self._changed_s > kept_s

    def watch_zone(self, config: Config, wanted: int) -> None:
        """Returns when the walks are taken, or can no longer be. Those that it has by then are kept."""
        from gaitid.service.operations.enrolment import Enroller, LiveTake, take_live_walks

        take = LiveTake(self.progress.zone or "", wanted, _WALKING_S)
        try:
            enroller = Enroller(config)
            for walk in take_live_walks(config, take, self.tell, self._is_walking):
                self.add(enroller, [walk])
        except InputError as error:
            self.tell(str(error))
        with self._lock:
            if self._is_walking():
                self.progress.state = "ready" if self.walks else "failed"

    def add(self, enroller: Enroller, walks: list[Walk]) -> None:
        with self._lock:
            if self.progress.state == "saved":
                raise InputError("this enrolment has been saved; begin another")
            if len(self.walks) + len(walks) > MAX_WALKS_PER_PERSON:
                raise InputError(f"a person may have {MAX_WALKS_PER_PERSON} walks at most")
            taken = enroller.described(self.progress.person, self.walks + walks, self._templates)
            self.progress.report = enroller.preview(taken, is_vouched_for=True)
            self.walks, self._templates, self._changed_s = taken.walks, taken.templates, time.monotonic()
            if not self.progress.zone:
                self.progress.state = "ready"

    def save(self, enroller: Enroller, person: str, terms: Terms, is_vouched_for: bool) -> dict[str, Any]:
        """A second time stores nothing, and gives the same report."""
        with self._lock:
            if self.progress.state != "saved":
                if not self.walks:
                    raise InputError("its walks have not been taken yet")
                taken = enroller.described(person, self.walks, self._templates)
                if not is_vouched_for:
                    taken = enroller.of_one_person(taken)
                    enroller.preview(taken, is_vouched_for=False)
                (self.progress.report,) = enroller.store([taken], terms)
                self.progress.state, self._changed_s = "saved", time.monotonic()
                self.walks, self._templates = [], []
            return self.progress.report or {}

    def tell(self, line: str) -> None:
        self.progress.guidance = [*self.progress.guidance, line][-_MAX_GUIDANCE:]

    def _is_walking(self) -> bool:
        return self.progress.state == "walking" and not self.is_cancelled


class Enrolments:
    def __init__(self) -> None:
        self._open: list[OpenEnrolment] = []
        self._lock = threading.Lock()

    def current(self) -> list[OpenEnrolment]:
        """The oldest first."""
        with self._lock:
            return [each for each in self._open if not each.has_lapsed]

    def forget_lapsed(self) -> None:
        with self._lock:
            self._open = [each for each in self._open if not each.has_lapsed]

    def admit(self, enrolment: OpenEnrolment) -> bool:
        """At the limit, the oldest that has no walks makes room. False if all have some."""
        if len(others := self.current()) >= MAX_OPEN:
            if not (empty := next((each for each in others if not each.walks), None)):
                return False
            empty.is_cancelled = True
        with self._lock:
            self._open.append(enrolment)
        return True
