"""Erasing people, walks and lessons, inside the writer's transaction."""

import time
from collections.abc import Iterable

from gaitid.workers.bus.events import Correction, GalleryNotice
from gaitid.workers.bus.requests import LessonChange, PersonChange
from gaitid.workers.store.audit import SERVICE
from gaitid.workers.store.ledger import Expiry, Ledger
from gaitid.workers.store.lessons import StoredLesson
from gaitid.workers.store.people import Person
from gaitid.workers.store.tables import NEEDS_WIPE, TO_DISCARD, Outcome, Tables


class Eraser:
    """Its `outcome` gathers all that it has erased, and what subscribers are to be told."""

    def __init__(self, tables: Tables, actor: str) -> None:
        self.outcome = Outcome()
        self._tables, self._actor = tables, actor
        self._lesson_uids: list[str] = []

    def erase_person(self, person: Person, action: str) -> None:
        """With their walks among other people's counter-examples. `Wiper` sees to their events, and to review."""
        tables = self._tables
        taught = {each.track for each in tables.lessons.about(person) if each.kind != "not"}
        named = {each.track for each in tables.lessons.denials_of_walks_named(person)}
        misnamed = {each.track for each in tables.lessons.on_tracks(named) if _denies(each, person)}
        self._erase_counter_examples(taught | (named - misnamed))
        tables.meta.set(TO_DISCARD, " ".join([tables.meta.get(TO_DISCARD) or "", *taught]))
        tables.people.delete(person)
        tables.audit.note(self._actor, action, person)
        tables.meta.set(NEEDS_WIPE, 1)

        notice = GalleryNotice(time=time.time(), change="removed", person_id=person.uid, person=person.name)
        self.outcome.notices += tables.journal.append([notice])
        self.outcome.changed.people.append(PersonChange(person.uid, None, person.name))
        self.outcome.changed.erased_ids.append(person.uid)

    def erase_own_walk(self, person: Person, number: int) -> None:
        """With its copies among other people's counter-examples."""
        if track := self._tables.walks.track_of(number):
            self._erase_counter_examples([track])
        self._erase_walks({number: self._tables.walks.uids_of(person)[number]}, person)

    def take_back(self, lesson: StoredLesson) -> None:
        """Its walks may be a stranger's, so they are erased as a removal would. What was linked to it goes too."""
        tables = self._tables
        if lesson.uid in self._lesson_uids:
            return
        person = tables.people.with_uid(lesson.person_id)
        self._erase_walks(tables.walks.uids_from(lesson.id), person)
        tables.lessons.delete(lesson)
        tables.audit.note(self._actor, "took a lesson back", person)
        self._lesson_uids.append(lesson.uid)
        self.outcome.changed.lessons.append(LessonChange(lesson.track, person.name, "undone", lesson.walks))
        if lesson.kind != "waiting":
            correction = Correction.now(
                "undone", lesson.track, lesson.zone, person.uid, person.name, self._actor
            )
            self.outcome.notices += tables.journal.append([correction])
        for linked in tables.lessons.said_of(lesson.track, lesson.person_id):
            self.take_back(linked)

    def catch_up_with(self, ledger: Ledger) -> None:
        """Does again what was done since a restored backup was made."""
        tables, removed = self._tables, ledger.removed_ids()
        for person, expiry in _later_expiries(tables, ledger):
            tables.people.set_expiry(person, expiry.expires_s, expiry.revision)
        for person in tables.people.with_uids(removed):
            self.erase_person(person, "erased: removed before a restore")
        for lesson in tables.lessons.with_uids(removed):
            self.take_back(lesson)
        walks = tables.walks.with_uids(removed)
        tracks = list(filter(None, map(tables.walks.track_of, walks)))
        self._erase_walks(walks, None)
        # The ledger of a format 2 store lists an undone lesson's walks, but not the lesson.
        for lesson in tables.lessons.on_tracks(tracks):
            if lesson.kind == "is" and not lesson.walks:
                self.take_back(lesson)

    def record_in(self, ledger: Ledger) -> None:
        """So that no restore brings them back. The ledger cannot be rolled back, so this comes last."""
        ledger.record_removals([*self.outcome.changed.erased_ids, *self._lesson_uids])

    def _erase_counter_examples(self, tracks: Iterable[str]) -> None:
        """The lessons stay, as it is still true that those walkers were not those people."""
        self._erase_walks(self._tables.walks.counter_examples_from(tracks), None)

    def _erase_walks(self, uids: dict[int, str], owner: Person | None) -> None:
        for number, uid in uids.items():
            self._tables.walks.delete(number)
            self._tables.audit.note(self._actor, f"removed walk {number}", owner)
            self._tables.meta.set(NEEDS_WIPE, 1)
            self.outcome.changed.erased_ids.append(uid)


def lags_behind(tables: Tables, ledger: Ledger) -> bool:
    """As a restored backup may."""
    removed = ledger.removed_ids()
    holds_removed = any(each.with_uids(removed) for each in (tables.people, tables.walks, tables.lessons))
    return holds_removed or bool(_later_expiries(tables, ledger))


def caught_up(tables: Tables, ledger: Ledger) -> Outcome:
    eraser = Eraser(tables, SERVICE)
    eraser.catch_up_with(ledger)
    return eraser.outcome


def _denies(lesson: StoredLesson, person: Person) -> bool:
    """Whether it says that its walker is not this person."""
    return lesson.kind == ("not" if lesson.person_id == person.uid else "is")


def _later_expiries(tables: Tables, ledger: Ledger) -> list[tuple[Person, Expiry]]:
    own = tables.people.expiries()
    later = {
        uid: each
        for uid, each in ledger.expiries().items()
        if uid not in own or each.revision > own[uid].revision
    }
    return [(person, later[person.uid]) for person in tables.people.with_uids(list(later))]
