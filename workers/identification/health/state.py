"""The state of the whole service, from what cameras, store and clock have lately shown."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gaitid.workers.bus import loop
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.bus.messages import CameraHealth, CameraMessage, TrackEnd
from gaitid.workers.bus.requests import Report
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.store.errors import StoreError

SILENT_S = 4.0
GOOD_STATES = ("ok", "starting", "finished")
_STARTING_S = 15.0
_CLOCK_STEP_S, _CLOCK_DOUBT_S = 1.0, 600.0
_RECENT_WALKS, _EARLIER_WALKS = 30, 300
_JUDGED_WALKERS, _MIN_JUDGED_WALKERS, _LOW_USABLE_SHARE = 50, 8, 0.5


@dataclass
class Attempt:
    has_failed: bool = False


class UsableShare:
    """How many of a camera's walkers give evidence. It can send good frames all day and see nobody well."""

    def __init__(self) -> None:
        self.reasons: deque[str] = deque(maxlen=_JUDGED_WALKERS)  # why each gave none; "" if they gave some

    @property
    def share(self) -> float | None:
        return round(self.reasons.count("") / len(self.reasons), 2) if self.reasons else None

    def problem(self) -> str | None:
        usable, walkers = self.reasons.count(""), len(self.reasons)
        if walkers < _MIN_JUDGED_WALKERS or usable >= _LOW_USABLE_SHARE * walkers:
            return None
        ((cause, _),) = Counter(filter(None, self.reasons)).most_common(1)
        return f"most of its recent walkers gave no evidence; the main cause is: {cause}"


class Health:
    def __init__(self) -> None:
        self.verdicts: Counter[tuple[str, str]] = Counter()  # by zone and verdict
        self.snapshot: dict[str, Any] = {}
        self._usable: dict[str, UsableShare] = defaultdict(UsableShare)  # by camera
        self.rules: dict[str, list[str]] = {}  # of alerts, each with the cameras that can make it fire
        self.learning: dict[str, dict[str, Any]] = {}  # by camera
        self._cameras: dict[str, CameraSettings] = {}
        self._reports: dict[str, tuple[CameraHealth, float]] = {}  # and until when each holds
        self._companions: dict[str, tuple[Report, float]] = {}  # the same
        self._unknowns: dict[str, deque[bool]] = {}  # by zone
        self._clock_offset_s = time.time() - time.monotonic()
        self._clock_step: tuple[float, float] | None = None  # how far, and when
        self._logged: dict[str, str] = {}
        self._troubles: dict[str, str] = {}  # by task on the store: why it last failed
        self._notices: dict[str, dict[str, str]] = {}  # by source

    def expect(self, cameras: dict[str, CameraSettings], reporters: list[str]) -> None:
        """Each that is new, or has changed, has a while to start."""
        starting_s = time.monotonic() + _STARTING_S
        for name in {*cameras, *self._cameras}:
            if cameras.get(name) != self._cameras.get(name):
                self._reports[name] = CameraHealth(name, 0.0, "starting"), starting_s
                self._usable.pop(name, None)
        self._cameras = cameras
        self._companions = {
            name: self._companions.get(name, (Report(name, {}, {}), starting_s)) for name in reporters
        }
        walks = _RECENT_WALKS + _EARLIER_WALKS
        self._unknowns = {
            each.zone: self._unknowns.get(each.zone, deque(maxlen=walks)) for each in cameras.values()
        }

    @contextmanager
    def attempting(self, task: str) -> Iterator[Attempt]:
        """If the store fails the task, that is a problem until the task next succeeds."""
        attempt = Attempt()
        try:
            yield attempt
            self._troubles.pop(task, None)
        except StoreError as error:
            attempt.has_failed, self._troubles[task] = True, str(error)

    def fails(self, task: str) -> bool:
        return task in self._troubles

    def set_notices(self, source: str, notices: dict[str, str]) -> None:
        """Things that an operator should know, though nothing is wrong."""
        self._notices[source] = notices

    def hear(self, message: CameraMessage) -> None:
        if isinstance(message, CameraHealth):
            self._reports[message.camera] = message, time.monotonic() + SILENT_S
        elif isinstance(message, TrackEnd):
            self._usable[message.camera].reasons.append(message.reason)

    def hear_companion(self, report: Report) -> None:
        if report.worker in self._companions:
            self._companions[report.worker] = report, time.monotonic() + SILENT_S

    def count(self, event: IdentityEvent) -> None:
        if event.phase == "end":
            self.verdicts[event.zone, event.verdict] += 1
            if event.verdict != "insufficient" and event.zone in self._unknowns:
                self._unknowns[event.zone].append(event.verdict == "unknown")

    def blindness(self) -> dict[str, str | None]:
        """By camera: why it could miss a walker just now."""
        states = {name: self._camera(name)["state"] for name in self._cameras}
        return {
            name: self._usable[name].problem() if state == "ok" else state for name, state in states.items()
        }

    def update(self, seq: int, is_backlog_full: bool = False, **facts: Any) -> dict[str, Any]:
        """The message for the health topic. Each change of state is also logged."""
        self._watch_clock()
        cameras = {name: self._camera(name) for name in self._cameras}
        problems = {
            f"camera {name}": camera["state"] + (f": {camera['detail']}" if camera["detail"] else "")
            for name, camera in cameras.items()
            if camera["state"] not in GOOD_STATES
        } | dict(self._rising_unknowns())
        for name, own in self._usable.items():
            if problem := own.problem():
                problems.setdefault(f"camera {name}", problem)
        rules = {
            name: {"blind": [each for each in own if cameras[each]["state"] not in GOOD_STATES]}
            for name, own in self.rules.items()
        }
        for name, rule in rules.items():
            if rule["blind"]:
                problems[f"alert {name}"] = f"may miss walkers, as it is blind at {', '.join(rule['blind'])}"
        outputs: dict[str, dict[str, int]] = {}
        for name, (report, until_s) in self._companions.items():
            problems |= report.problems if time.monotonic() < until_s else {name: "its worker is silent"}
            outputs |= {output: {"behind": max(seq - place, 0)} for output, place in report.places.items()}
        if self._troubles:
            problems["store"] = "; ".join(dict.fromkeys(self._troubles.values()))
        if is_backlog_full:
            problems["events"] = "too many wait for the store, so no walker is judged until it takes them"
        if self._clock_step:
            problems["clock"] = (
                f"stepped {'back' if self._clock_step[0] < 0 else 'forward'} by {abs(self._clock_step[0]):.0f} s"
            )
        for part in problems.keys() | self._logged.keys():
            if part not in problems:
                loop.report("healthy again", part=part)
            elif problems[part] != self._logged.get(part):
                loop.report("health problem", "warning", part=part, problem=problems[part])
        self._logged = problems
        notices = {part: text for own in self._notices.values() for part, text in own.items()}
        for part in notices.keys() - self.snapshot.get("notices", {}).keys():
            loop.report("notice", part=part, notice=notices[part])
        state = "degraded" if problems else "ok"
        self.snapshot = {
            "schema": 1,
            "time": time.time(),
            "state": state,
            "problems": problems,
            "notices": notices,
            "cameras": cameras,
            "outputs": outputs,
            "alerts": rules,
            "seq": seq,
            **facts,
        }
        return self.snapshot

    def _camera(self, name: str) -> dict[str, Any]:
        report, until_s = self._reports[name]
        if time.monotonic() > until_s and report.state != "finished":
            report = CameraHealth(name, 0.0, "no frames", "its vision worker is silent")
        fields = ("state", "detail", "fps", "walkers", "dropped")
        reported = {field: getattr(report, field) for field in fields}
        return {
            "zone": self._cameras[name].zone,
            **reported,
            "usable": self._usable[name].share,
            **self.learning.get(name, {}),
        }

    def _watch_clock(self) -> None:
        now_s = time.monotonic()
        offset_s, before_s = time.time() - now_s, self._clock_offset_s
        self._clock_offset_s = offset_s
        if abs(offset_s - before_s) > _CLOCK_STEP_S:
            self._clock_step = offset_s - before_s, now_s
        elif self._clock_step and now_s - self._clock_step[1] > _CLOCK_DOUBT_S:
            self._clock_step = None

    def _rising_unknowns(self) -> Iterator[tuple[str, str]]:
        for zone, unknowns in self._unknowns.items():
            earlier, recent = list(unknowns)[:-_RECENT_WALKS], list(unknowns)[-_RECENT_WALKS:]
            # A rise of 0.4 is three standard errors at these counts.
            if (
                len(earlier) >= _RECENT_WALKS
                and sum(recent) / len(recent) - sum(earlier) / len(earlier) > 0.4
            ):
                yield f"zone {zone}", "the share of unknown walkers has risen"
