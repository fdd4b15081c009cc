"""When each camera could see. Absence means nothing while it could not."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gaitid.workers.store.database import value_of

EXTENDED_EVERY_S = 30.0
NOT_RUNNING = "the service was not running"
_SHORTEST_GAP_S = 5.0


class Gap(NamedTuple):
    camera: str
    from_s: float
    to_s: float
    cause: str


class Watches:
    """Its methods write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def begin(self, camera: str, time_s: float) -> int:
        return int(
            value_of(
                self._db, "INSERT INTO watches VALUES (NULL, ?1, ?2, ?2, NULL) RETURNING id", camera, time_s
            )
        )

    def extend(self, ids: Iterable[int], time_s: float, ended_by: str | None = None) -> None:
        query = "UPDATE watches SET to_s = ?, ended_by = ? WHERE id IN (SELECT value FROM json_each(?))"
        self._db.execute(query, (time_s, ended_by, json.dumps(list(ids))))

    def purge(self, before_s: float) -> None:
        self._db.execute("DELETE FROM watches WHERE to_s < ?", (before_s,))

    def first_s(self) -> float | None:
        first_s: float | None = value_of(self._db, "SELECT min(from_s) FROM watches")
        return first_s

    def gaps(self, cameras: Iterable[str], from_s: float, to_s: float, is_running: bool) -> Iterator[Gap]:
        """`is_running` says whether a watch that has no end goes on."""
        spans: dict[str, list[tuple[float, float, str | None]]] = {camera: [] for camera in cameras}
        for camera, *span in self._db.execute(
            "SELECT camera, from_s, to_s, ended_by FROM watches ORDER BY from_s"
        ):
            spans.get(camera, []).append(tuple(span))
        for camera, own in spans.items():
            if own and is_running and own[-1][2] is None and time.time() - own[-1][1] < 2 * EXTENDED_EVERY_S:
                own[-1] = own[-1][0], time.time(), None
            seen_s, cause = from_s, "it had not yet been seen working"
            for began_s, ended_s, ended_by in [*own, (to_s, to_s, None)]:
                if min(began_s, to_s) - seen_s >= _SHORTEST_GAP_S:
                    yield Gap(camera, seen_s, min(began_s, to_s), cause)
                seen_s, cause = max(seen_s, ended_s), ended_by or NOT_RUNNING
