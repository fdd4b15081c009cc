"""The store's one writer. The service holds one; so does a command, when no service is running."""

import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workers.bus.messages import GalleryNotice, Published
from workers.bus.requests import Done, Enroll, Refused, Remove, Rename, Reply, Request
from workers.errors import InputError
from workers.identification.erasure import due_for_erasure, record_erasure
from workers.identification.journal import Journal
from workers.identification.names import checked_name
from workers.identification.roster import Person, Roster
from workers.identification.store import is_damage, open_store, trouble_with

MAX_WAITING_EVENTS = 200_000
SERVICE = "gaitid"  # the actor of what nobody asked for


class Keeper:
    def __init__(self, store_path: Path, while_busy: Callable[[], None] = lambda: None) -> None:
        self._path = store_path
        self._db = open_store(store_path, write=True)
        self._db.set_progress_handler(while_busy, 20_000)
        self.roster, self.journal = Roster(self._db), Journal(self._db)
        self.trouble = ""  # why the last write failed
        self.is_damaged = False  # then nothing more is written
        self.journalled: list[Published] = []  # for the service to take and publish
        self.waiting: deque[Published] = deque(maxlen=MAX_WAITING_EVENTS)  # for room on the disk
        self.enforce()

    def handle(self, request: Request) -> Reply:
        if not isinstance(request, Enroll | Rename | Remove):
            return Refused("that needs the running service; start it with `gaitid run`")
        try:
            if isinstance(request, Enroll):
                with self._writing():
                    reply = self.roster.add(request)
                    self._audit(
                        request.actor, f"enrolled {reply.added} walks", self.roster.person(reply.person)
                    )
                return reply
            person = self.roster.person(request.person)
            self._rename(person, request) if isinstance(request, Rename) else self._remove(person, request)
            return Done()
        except (InputError, sqlite3.Error, OSError) as error:
            return Refused(trouble_with(error))

    def record(self, messages: list[Published]) -> None:
        """Journal these, after any that are waiting. If the store cannot be written, they wait too."""
        self.waiting.extend(messages)
        if self.waiting:
            with suppress(sqlite3.Error, InputError):
                with self._writing():
                    self.journal.append(self.waiting)
                self.journalled += self.waiting
                self.waiting.clear()

    def note(self, action: str, actor: str = SERVICE) -> None:
        with suppress(sqlite3.Error, InputError), self._writing():
            self._audit(actor, action, None)

    def cache(self, key: str, templates: dict[int, bytes]) -> None:
        with suppress(sqlite3.Error, InputError), self._writing():
            self.roster.cache(key, templates)

    def enforce(self, retention_s: float | None = None) -> bool:
        """Erase whoever has expired or came back with a backup, and old events. True if the gallery changed."""
        names: list[str] = []
        with suppress(sqlite3.Error, InputError, OSError):
            names, walks = due_for_erasure(self._db, self._path)
            for name in names:
                self._erase(self.roster.person(name), SERVICE, "erased: expired, or removed before a restore")
            for number in walks:
                self._erase_walk(number, SERVICE, None)
            if retention_s is not None:
                with self._writing():
                    self.journal.purge(time.time() - retention_s)
            self._scrub()
        return bool(names)

    def found_damaged(self, error: sqlite3.Error) -> None:
        self.trouble, self.is_damaged = trouble_with(error), self.is_damaged or is_damage(error)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self.is_damaged:
            raise InputError(self.trouble)
        changes = self._db.total_changes
        try:
            with self._db:
                yield
        except sqlite3.Error as error:
            self.found_damaged(error)
            raise
        self.trouble = self.trouble if self._db.total_changes == changes else ""

    def _rename(self, person: Person, request: Rename) -> None:
        new_name = checked_name(request.new_name)
        notice = GalleryNotice(time=time.time(), change="renamed", person_id=person.uid, person=new_name)
        with self._writing():
            self.roster.rename(person, new_name)
            self.journal.rewrite(person.id, person.name, new_name)
            self.journal.append([notice])
            self._audit(request.actor, "renamed", person)
        self.journalled.append(notice)

    def _remove(self, person: Person, request: Remove) -> None:
        numbers = [walk["walk"] for walk in self.roster.walks_of(person.name)]
        if request.walk is None or numbers == [request.walk]:
            self._erase(person, request.actor, "removed")
        elif request.walk in numbers:
            self._erase_walk(request.walk, request.actor, person)
        else:
            raise InputError(f"{person.name} has no walk {request.walk}")
        if not self._scrub():
            raise InputError(
                "removed, but another program is reading the store; its bytes are wiped once that ends"
            )

    def _erase(self, person: Person, actor: str, action: str) -> None:
        record_erasure(self._path, person.uid)
        notice = GalleryNotice(time=time.time(), change="removed", person_id=person.uid, person=person.name)
        with self._writing():
            self.journal.rewrite(person.id, person.name, None)
            self._db.execute("DELETE FROM people WHERE id = ?", (person.id,))
            self._db.execute("INSERT OR REPLACE INTO meta VALUES ('scrub', '1')")
            self.journal.append([notice])
            self._audit(actor, action, person)
        self.journalled.append(notice)

    def _erase_walk(self, number: int, actor: str, person: Person | None) -> None:
        for (uid,) in self._db.execute("SELECT uid FROM walks WHERE id = ?", (number,)).fetchall():
            record_erasure(self._path, uid)
            with self._writing():
                self._db.execute("DELETE FROM walks WHERE id = ?", (number,))
                self._db.execute("INSERT OR REPLACE INTO meta VALUES ('scrub', '1')")
                self._audit(actor, f"removed walk {number}", person)

    def _scrub(self) -> bool:
        """secure_delete misses the copies that rebalancing leaves in other pages, so the file is rebuilt."""
        row = self._db.execute("SELECT value FROM meta WHERE key = 'scrub'").fetchone()
        if row is None:
            return True
        with self._writing():
            if row[0] == "1":
                self._db.execute("VACUUM")
                self._db.execute("UPDATE meta SET value = 'log only' WHERE key = 'scrub'")
        is_busy = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        with self._writing():
            self._db.execute("DELETE FROM meta WHERE key = 'scrub' AND NOT ?", (is_busy,))
        return not is_busy

    def _audit(self, actor: str, action: str, person: Person | None) -> None:
        self._db.execute(
            "INSERT INTO audit VALUES (?, ?, ?, ?)", (time.time(), actor, action, person and person.uid)
        )
