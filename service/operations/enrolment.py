"""The rules of enrolment: taking walks from recordings or live, checking them, and storing them."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gaitid.service.analysis.offline import Analysis
from gaitid.service.config import Config
from gaitid.service.operations.assessment import TakenWalks, assess, gallery_after
from gaitid.service.operations.moments import expiry_of
from gaitid.service.runtime.client import reader, writer
from gaitid.workers.bus.requests import Enroll, Enrolment, Origin, TakeWalks, Walk
from gaitid.workers.capture.folders import find_recordings, people_in
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.common.errors import InputError, OtherWalker
from gaitid.workers.identification.stored_gallery import templates_in
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.one_person import odd_walks
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import Templates, encoded
from gaitid.workers.store.changes import require_open_to_walks
from gaitid.workers.store.database import is_new
from gaitid.workers.store.names import checked_name

_POLL_S = 0.2
_OTHER_SENSORS_S = 3.0  # they may still be seeing the last walk
_MAX_CAUSES = 3


class Terms(NamedTuple):
    actor: str
    basis: str | None = None
    expires_s: float | None = None
    is_new: bool = False  # refuse a name that somebody has
    never_expires: bool = False  # without either, somebody who is enrolled keeps their expiry
    origins: Sequence[Origin] = ()  # these are for one person, who is imported
    groups: list[str] | None = None
    external_id: str | None = None

    def expiring(self, text: str | None) -> Terms:
        """At a date, after a span, or never."""
        expires_s = expiry_of(text) if text else None
        return self._replace(expires_s=expires_s, never_expires=bool(text) and expires_s is None)


class Reading(NamedTuple):
    walks: dict[str, list[Walk]]  # by person
    notes: list[str]  # what was guessed or skipped, and who gave no walk
    is_whole: bool  # every file could be read, and everybody gave a walk


def recordings_by_person(folder: Path) -> dict[str, list[Path]]:
    return {checked_name(path.name): find_recordings(path) for path in people_in(folder)}


def read_walks(
    owned: Iterable[tuple[str, Analysis]], people: Iterable[str], track: int | None = None
) -> Reading:
    """A file that fails gives none of its walks, and does not stop the others."""
    walks: dict[str, list[Walk]] = {}
    notes, failures = [], []
    for person, analysis in owned:
        try:
            found = analysis.walks(track)
        except InputError as error:
            failures.append(str(error))
            continue
        notes += analysis.notes() if found else [analysis.why_nothing()]
        if found:
            walks.setdefault(person, []).extend(found)
    if not walks:
        raise InputError("; ".join((failures + notes)[:_MAX_CAUSES]) or "the folders hold no recordings")
    failures += [f"not enrolled: {each} has no usable walk" for each in people if each not in walks]
    return Reading(walks, notes + failures, not failures)


class LiveTake(NamedTuple):
    zone: str
    wanted: int  # walks, from each of the zone's cameras that sees them
    timeout_s: float


def take_live_walks(
    config: Config, take: LiveTake, tell: Callable[[str], None], is_wanted: Callable[[], bool] = lambda: True
) -> Iterator[Walk]:
    """Each as it ends. `tell` is given guidance, and too few walks are an error after those that there were."""
    zone, wanted, timeout_s = take
    request, deadline_s = TakeWalks(zone, uuid.uuid4().hex), time.monotonic() + timeout_s
    counts = Counter[tuple[str, str]]()
    with writer(config, needs_service=True) as ask:
        ask(request)
        tell(f"Walk through {zone} alone, {wanted} times, leaving the picture each time.")
        while time.monotonic() < deadline_s and is_wanted():
            time.sleep(_POLL_S)
            taken = ask(request)
            for reason in taken.reasons:
                tell(f"that pass gave no walk: {reason}")
            for walk in taken.walks:
                if counts[walk.camera, walk.sensor] < wanted:
                    counts[walk.camera, walk.sensor] += 1
                    tell(f"walk {counts[walk.camera, walk.sensor]} of {wanted}: {walk.camera}, {walk.sensor}")
                    yield walk
            if wanted in counts.values():
                may_see_more = min(counts.values()) < wanted or wanted == 1
                deadline_s = min(deadline_s, time.monotonic() + (_OTHER_SENSORS_S if may_see_more else 0))
    if wanted not in counts.values() and is_wanted():
        most = max(counts.values(), default=0)
        raise InputError(f"only {most} of {wanted} walks in {timeout_s:g} s")


class Enroller:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._templater = Templater(msgspec.structs.replace(config.matching, matcher="default"))

    def require_enrollable(self, name: str, terms: Terms) -> None:
        """What the store would refuse, said before anybody has walked."""
        if not is_new(self._config.store_path):
            with reader(self._config.store_path) as tables:
                person = tables.people.find(name)
            if person:
                require_open_to_walks(person, name, bool(terms.expires_s or terms.never_expires))

    def described(self, person: str, walks: list[Walk], known: Sequence[Templates] = ()) -> TakenWalks:
        """`known` are the templates of the first walks, which need not be made again."""
        templates = [*known, *map(self._templater.templates_of, walks[len(known) :])]
        return TakenWalks(checked_name(person), walks, templates)

    def of_one_person(self, taken: TakenWalks) -> TakenWalks:
        """Refuses walks that are unlike the rest, or unlike those that the person has already.

        A walk of one cycle is too little to accuse anybody with, so an odd one is only left out.
        """
        odd = odd_walks(self._templater.model, self._enrolled_templates(taken.person), taken.templates)
        telling = [place for place in odd if len(taken.walks[place].cycles) != 1]
        if telling or len(odd) == len(taken.walks):
            places = [_where(taken.walks[place], place) for place in telling or odd]
            raise OtherWalker(
                f"{taken.person}: the walker in {', '.join(places[:_MAX_CAUSES])} does not look like "
                "their other walks, which other clothes or a bag may explain"
            )
        return taken.without(odd)

    def preview(self, taken: TakenWalks, is_vouched_for: bool) -> dict[str, Any]:
        """The report on walks that were taken live, where anybody may have walked by."""
        report = assess(self._present_gallery, taken)
        if report["likely_duplicate_of"] and not is_vouched_for:
            raise OtherWalker(
                f"these walks, given as {taken.person}'s, look like {report['likely_duplicate_of']}'s"
            )
        return report

    @cached_property
    def _present_gallery(self) -> Gallery:
        return gallery_after(self._config.store_path, self._templater, [])

    def _enrolled_templates(self, name: str) -> list[Templates]:
        if is_new(self._config.store_path):
            return []
        with reader(self._config.store_path) as tables:
            person = tables.people.find(name)
            rows = tables.walks.templates(self._templater.key, person.uid) if person else ()
            return [templates_in(row, tables.walks, self._templater) for row in rows]

    def store(self, everybody: list[TakenWalks], terms: Terms) -> list[dict[str, Any]]:
        """All of them or none. Returns a report on each."""
        enrolments = [
            Enrolment(
                each.person,
                each.walks,
                list(map(encoded, each.templates)),
                terms.is_new,
                [*terms.origins],
                terms.groups,
                terms.external_id,
            )
            for each in everybody
        ]
        request = Enroll(
            terms.actor, enrolments, self._templater.key, terms.basis, terms.expires_s, terms.never_expires
        )
        with ThreadPoolExecutor(1) as pool, writer(self._config) as ask:
            # A running service fits its own gallery before it answers, so the report's is fitted meanwhile.
            fitting = pool.submit(gallery_after, self._config.store_path, self._templater, everybody)
            changed = ask(request)
            gallery = fitting.result()  # before a writer closes the file, which drops that reader's locks
        return [
            {"person": change.name, "added": change.added, "total": change.total} | assess(gallery, taken)
            for taken, change in zip(everybody, changed.people, strict=True)
        ]


def _where(walk: Walk, place: int) -> str:
    """A recording's times count from its start, and a camera's from 1970."""
    return f"{walk.camera} at {walk.end_s:.0f} s" if walk.end_s < DAY_S else f"walk {place + 1}"
