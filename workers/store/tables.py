"""One connection's view of everything in the store."""

import sqlite3
from pathlib import Path

from workers.store import database
from workers.store.audit import Audit
from workers.store.database import Meta
from workers.store.grace import ClockMarks
from workers.store.journal import Journal
from workers.store.ledger import Ledger
from workers.store.lessons import Lessons
from workers.store.people import People
from workers.store.pools import Pools
from workers.store.walks import Walks
from workers.store.watches import Watches

IS_COPY = "copy"  # in meta: whoever next writes to this file starts another epoch
WAS_RESTORED = "restored"  # in meta: the logs and review may hold people and walks that the store lacks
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

    def record_expiries(self, ledger: Ledger) -> None:
        """Those that are later here than in the ledger."""
        known = ledger.expiries()
        own = self.people.expiries().items()
        ledger.record_expiries(
            {uid: each for uid, each in own if uid not in known or each.revision > known[uid].revision}
        )
