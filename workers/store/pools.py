"""The pooled statistics of a site's passers-by."""

import sqlite3
from collections.abc import Iterable

from gaitid.workers.bus.requests import StoredPool


class Pools:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def of_matcher(self, key: str) -> list[StoredPool]:
        return list(map(StoredPool._make, self._db.execute("SELECT * FROM pools WHERE matcher = ?", (key,))))

    def scenes(self) -> list[str]:
        return [scene for (scene,) in self._db.execute("SELECT DISTINCT scene FROM pools")]

    def put(self, pools: Iterable[StoredPool]) -> None:
        self._db.executemany("INSERT OR REPLACE INTO pools VALUES (?, ?, ?, ?, ?, ?, ?)", pools)

    def forget(self, scenes: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM pools WHERE scene = ?", ((scene,) for scene in scenes))
