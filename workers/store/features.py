"""A walk's cycles and strides, as rows."""

import hashlib
import sqlite3
import zlib

import numpy as np

from gaitid.workers.bus.messages import Cycle, Stride
from gaitid.workers.bus.requests import Walk


def digest_of(walk: Walk) -> bytes:
    sources = [cycle.silhouettes for cycle in walk.cycles] + [stride.samples for stride in walk.strides]
    return hashlib.sha256(b"".join(source.tobytes() for source in sources)).digest()


def write_features(connection: sqlite3.Connection, number: int, walk: Walk) -> None:
    for cycle in walk.cycles:
        offsets = cycle.offsets_s.astype("<f8").tobytes()
        silhouettes = zlib.compress(cycle.silhouettes.astype("<u8").tobytes())
        row = (number, cycle.time_s, cycle.period_s, *cycle.travel, offsets, silhouettes, cycle.quality)
        connection.execute("INSERT INTO cycles VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    for stride in walk.strides:
        samples = stride.samples.astype("<f8").tobytes()
        connection.execute("INSERT INTO strides VALUES (?, ?, ?)", (number, stride.time_s, samples))


def read_walk(connection: sqlite3.Connection, number: int) -> Walk:
    camera, scene = connection.execute("SELECT camera, scene FROM walks WHERE id = ?", (number,)).fetchone()
    walk = Walk(camera)
    cycles = connection.execute("SELECT * FROM cycles WHERE walk_id = ? ORDER BY rowid", (number,))
    for _, time_s, period_s, rightward, growth, offsets, packed, quality in cycles:
        offsets_s = np.frombuffer(offsets, "<f8").copy()
        silhouettes = np.frombuffer(_unpacked(packed), "<u8").reshape(len(offsets_s), -1).copy()
        travel = rightward, growth
        walk.cycles.append(
            Cycle(camera, time_s, number, period_s, silhouettes, offsets_s, travel, None, quality, scene)
        )
    strides = connection.execute("SELECT * FROM strides WHERE walk_id = ? ORDER BY rowid", (number,))
    for _, time_s, samples in strides:
        walk.strides.append(Stride(walk.camera, time_s, number, np.frombuffer(samples, "<f8").reshape(-1, 4)))
    return walk


def _unpacked(packed: bytes) -> bytes:
    try:
        return zlib.decompress(packed)
    except zlib.error as error:  # SQLite's own checks do not look inside a value
        damage = sqlite3.DatabaseError("a walk's silhouettes are unreadable")
        damage.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise damage from error
