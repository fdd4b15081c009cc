"""Live enrolments that were begun through the API. Their walks stay in memory until they are saved, or lapse."""

import threading
import time
import uuid
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from gaitid.service.config import Config
from gaitid.workers.common.errors import InputError

if TYPE_CHECKING:
    from gaitid.service.operations.assessment import TakenWalks

MAX_OPEN = 4
_TIMEOUT_S = 300.0
_LAPSE_S = 300.0  # since anybody last asked
_MAX_GUIDANCE = 100


class Progress(Struct):
    id: str
    person: str
    zone: str
    state: Literal["walking", "ready", "failed"] = "walking"
    guidance: list[str] = []  # what to do, what each pass gave, and why it failed
    report: dict[str, Any] | None = None  # once ready: each walk's quality, and whom they resemble


class LiveEnrolment:
    def __init__(self, config: Config, person: str, zone: str, walks: int) -> None:
        self.progress, self.asked_s = Progress(uuid.uuid4().hex, person, zone), time.monotonic()
        self.taken: TakenWalks | None = None
        self.ended = threading.Event()
        threading.Thread(target=self._run, args=(config, walks), daemon=True).start()

    def _run(self, config: Config, walks: int) -> None:
        from gaitid.service.operations.enrolment import Enroller, LiveTake, take_live_walks

        progress = self.progress
        try:
            found = take_live_walks(
                config, LiveTake(progress.zone, walks, _TIMEOUT_S), self._tell, self._is_wanted
            )
            enroller = Enroller(config)
            self.taken = enroller.described(progress.person, found)
            progress.report, progress.state = enroller.preview(self.taken, is_vouched_for=True), "ready"
        except InputError as error:
            self._tell(str(error))
            progress.state = "failed"
        while self._is_wanted():
            self.ended.wait(1.0)
        self.taken = None
        self.ended.set()

    def _is_wanted(self) -> bool:
        return not self.ended.is_set() and time.monotonic() - self.asked_s < _LAPSE_S

    def _tell(self, line: str) -> None:
        self.progress.guidance = [*self.progress.guidance, line][-_MAX_GUIDANCE:]
