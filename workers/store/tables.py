"""One connection's view of everything in the store."""

import sqlite3
import time
from pathlib import Path

from workers.bus.events import GalleryNotice
from workers.store import database
from workers.store.audit import SERVICE, Audit
from workers.store.database import Meta
from workers.store.disguise import disguise
from workers.store.grace import ClockMarks
from workers.store.journal import Journal
from workers.store.ledger import Expiry, Ledger
from workers.store.lessons import Lessons
from workers.store.people import People, Person
from workers.store.pools import Pools
from workers.store.walks import Walks
from workers.store.watches import Watches

IS_COPY = "copy"  # in meta: whoever next writes to this file starts another epoch
NEEDS_WIPE = "scrub"  # in meta: something was erased, and its bytes may still be in the file
TO_UNSHELVE = "unshelve"  # in meta: an erased person's tracks, which review may still hold


class Tables:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        self.meta, self.people, self.walks = Meta(connection), People(connection), Walks(connection)
        self.pools, self.lessons = Pools(connection), Lessons(connection)
        self.watches = Watches(connection)
        self.journal, self.audit, self.clock = Journal(connection), Audit(connection), ClockMarks(connection)

    def check_integrity(self) -> None:
        database.check_integrity(self.connection, self.path)

    def erase(self, person: Person, actor: str, action: str) -> GalleryNotice:
        """Returns what subscribers are to be told."""
        notice = GalleryNotice(time=time.time(), change="removed", person_id=person.uid, person=person.name)
        taught = [each.track for each in self.lessons.about(person) if each.kind != "not"]
        tracks = [*(self.meta.get(TO_UNSHELVE) or "").split(), *taught, *disguise(self.journal, person)]
        self.meta.set(TO_UNSHELVE, " ".join(tracks))
        self.people.delete(person)
        self.journal.append([notice])
        self.audit.note(actor, action, person)
        self.meta.set(NEEDS_WIPE, 1)
        return notice

    def erase_walk(self, number: int, actor: str, person: Person | None) -> None:
        self.walks.delete(number)
        self.audit.note(actor, f"removed walk {number}", person)
        self.meta.set(NEEDS_WIPE, 1)

    def lags_behind(self, ledger: Ledger) -> bool:
        """As a restored backup may."""
        removed = ledger.removed_ids()
        return bool(
            self.people.with_uids(removed) or self.walks.with_uids(removed) or self._later_expiries(ledger)
        )

    def catch_up_with(self, ledger: Ledger) -> list[GalleryNotice]:
        for person, expiry in self._later_expiries(ledger):
            self.people.set_expiry(person, expiry.expires_s, expiry.revision)
        removed = ledger.removed_ids()
        for number in self.walks.with_uids(removed):
            self.erase_walk(number, SERVICE, None)
        return [
            self.erase(each, SERVICE, "erased: removed before a restore")
            for each in self.people.with_uids(removed)
        ]

    def record_expiries(self, ledger: Ledger) -> None:
        """Those that are later here than in the ledger."""
        known = ledger.expiries()
        own = self.people.expiries().items()
        ledger.record_expiries(
            {uid: each for uid, each in own if uid not in known or each.revision > known[uid].revision}
        )

    def _later_expiries(self, ledger: Ledger) -> list[tuple[Person, Expiry]]:
        own = self.people.expiries()
        later = {
            uid: each
            for uid, each in ledger.expiries().items()
            if uid not in own or each.revision > own[uid].revision
        }
        return [(person, later[person.uid]) for person in self.people.with_uids(list(later))]
