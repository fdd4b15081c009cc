"""One connection's view of everything in the store."""

import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from gaitid.workers.bus.events import Published
from gaitid.workers.bus.requests import Changed
from gaitid.workers.store import database
from gaitid.workers.store.alerts import Alerts
from gaitid.workers.store.audit import Audit
from gaitid.workers.store.database import Meta
from gaitid.workers.store.grace import ClockMarks
from gaitid.workers.store.journal import Journal
from gaitid.workers.store.ledger import Ledger
from gaitid.workers.store.lessons import Lessons
from gaitid.workers.store.names import plain
from gaitid.workers.store.people import People
from gaitid.workers.store.pools import Pools
from gaitid.workers.store.review_files import ReviewFiles
from gaitid.workers.store.walks import Walks
from gaitid.workers.store.watches import Watches

IS_COPY = "copy"  # in meta: whoever next writes to this file starts another epoch
WAS_RESTORED = "restored"  # in meta: the logs and review may hold people and walks that the store lacks
NEEDS_WIPE = "scrub"  # in meta: something was erased, and its bytes may still be in the file
TO_DISCARD = "unshelve"  # in meta: an erased person's tracks, which review may still hold


@dataclass
class Outcome:
    """What a change to the store did."""

    changed: Changed = field(default_factory=lambda: Changed([]))
    notices: list[Published] = field(default_factory=list)  # journalled, and to be published


class Tables:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        connection.create_function("plain", 1, plain, deterministic=True)
        self.meta, self.people, self.walks = Meta(connection), People(connection), Walks(connection)
        self.pools, self.lessons = Pools(connection), Lessons(connection)
        self.watches = Watches(connection)
        self.alerts = Alerts(connection, ReviewFiles(path))
        self.journal = Journal(connection, self.alerts)
        self.audit, self.clock = Audit(connection), ClockMarks(connection)

    def check_integrity(self) -> None:
        database.check_integrity(self.connection, self.path)

    def record_expiries(self, ledger: Ledger) -> None:
        """Those that are later here than in the ledger."""
        known = ledger.expiries()
        own = self.people.expiries().items()
        ledger.record_expiries(
            {uid: each for uid, each in own if uid not in known or each.revision > known[uid].revision}
        )
