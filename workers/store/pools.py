"""The pooled statistics of a site's passers-by."""

import sqlite3
from collections.abc import Iterable

from gaitid.workers.bus.messages import cameras_in
from gaitid.workers.bus.requests import StoredPool, StoredScores


class Pools:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def of_matcher(self, key: str) -> list[StoredPool]:
        return list(map(StoredPool._make, self._db.execute("SELECT * FROM pools WHERE matcher = ?", (key,))))

    def scores_of(self, model: str) -> list[StoredScores]:
        rows = self._db.execute("SELECT * FROM impostor_scores WHERE model = ?", (model,))
        return list(map(StoredScores._make, rows))

    def put(self, pools: Iterable[StoredPool], scores: Iterable[StoredScores]) -> None:
        self._db.executemany("INSERT OR REPLACE INTO pools VALUES (?, ?, ?, ?, ?, ?, ?)", pools)
        self._db.executemany("INSERT OR REPLACE INTO impostor_scores VALUES (?, ?, ?, ?, ?, ?)", scores)

    def forget(self, camera: str | None) -> list[str]:
        """Every camera's, if none is given. Returns the scenes that had pools."""
        scenes = self._db.execute("SELECT DISTINCT scene FROM pools")
        own = [scene for (scene,) in scenes if camera in (None, *cameras_in(scene))]
        self._db.executemany("DELETE FROM pools WHERE scene = ?", ((scene,) for scene in own))
        names = self._db.execute("SELECT DISTINCT camera FROM impostor_scores").fetchall()
        scored = (row for row in names if camera in (None, *cameras_in(row[0])))
        self._db.executemany("DELETE FROM impostor_scores WHERE camera = ?", scored)
        return own
