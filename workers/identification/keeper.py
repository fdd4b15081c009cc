"""The store's one writer. The service holds one; so does a command, when no service is running."""

import sqlite3
from pathlib import Path

from workers.bus.messages import IdentityEvent
from workers.bus.requests import Done, Enroll, Refused, Remove, Rename, Reply, Request
from workers.errors import InputError
from workers.identification.roster import Roster
from workers.identification.store import open_store


class Keeper:
    def __init__(self, store_path: Path) -> None:
        self._db = open_store(store_path, write=True)
        self.roster = Roster(self._db)
        (self._epoch,) = self._db.execute("SELECT value FROM meta WHERE key = 'epoch'").fetchone()
        self._last_seq: dict[str, int] = dict(self._db.execute("SELECT topic, last_seq FROM topics"))

    def handle(self, request: Request) -> Reply:
        try:
            match request:
                case Enroll():
                    return self.roster.add(request)
                case Rename():
                    self.roster.rename(request.person, request.new_name)
                case Remove():
                    self.roster.remove(request.person, request.walk)
                case _:
                    return Refused("that needs the running service; start it with `gaitid run`")
        except InputError as error:
            return Refused(str(error))
        except sqlite3.Error as error:
            return Refused(f"the store cannot be written: {error}")
        return Done()

    def number(self, topic: str, event: IdentityEvent) -> None:
        """Give an event its place in the sequence, which outlives a restart."""
        event.epoch, event.prev = self._epoch, self._last_seq.get(topic, 0)
        event.seq = self._last_seq[topic] = max(self._last_seq.values(), default=0) + 1
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO topics VALUES (?, ?)", (topic, event.seq))

    def close(self) -> None:
        self._db.close()
