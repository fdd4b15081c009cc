"""Seeded malformed messages: real ones with their bytes, fields or parts damaged."""

import random

import msgpack
import numpy as np

from gaitid.workers.bus import messages as m
from gaitid.workers.bus.codec import encode
from gaitid.workers.bus.requests import Enroll, Enrolment, Remove, TakeWalks, Walk

_CYCLE = m.Cycle("a", 1.0, 1, 1.0, np.ones((9, 44), np.uint64), np.arange(-8, 1) / 9, (0.0, 0.0))
_STRIDE = m.Stride("a", 1.0, 1, np.c_[np.arange(-9, 1) / 9, np.ones((10, 3))])
_SEEDS = [
    m.Frame("a", 1.0, 1, np.arange(1024, dtype=np.uint16).reshape(32, 32)),
    m.HeadPoint("a", 1.0, 1, (0, 0, 1.7)),
    m.TrackStart("a", 1.0, 1),
    m.TimeMark("a", 1.0, [m.Position(1, (0, 0, 9, 9), True, (0, 0))]),
    m.TrackEnd("a", 1.0, 1, "lost"),
    _CYCLE,
    _STRIDE,
    Enroll("fuzzer", [Enrolment("", [Walk("a", [_CYCLE])])]),
    m.Interruption("a", 1.0, 1, 0.5),
    Remove("fuzzer", "nobody"),
    TakeWalks("default", "s"),
]
_ODD = [
    None,
    -1,
    2**63,
    1e308,
    float("nan"),
    float("inf"),
    "",
    "a" * 5000,
    b"\xff",
    [],
    [[[]]],
    {},
    ["|O", [1]],
]
_ODD += [["|u1", [-1]], ["<u2", [2, 16, 32]], ["<u2", [1024, 1]], ["<u8", [2**40, 2**40]], ["<f8", []]]


def malformed(count, seed=0):
    rng, seeds = random.Random(seed), [[bytes(part) for part in encode(each)] for each in _SEEDS]
    for _ in range(count):
        parts = list(rng.choice(seeds))
        index, damage = rng.randrange(len(parts)), rng.randrange(6)
        if damage == 0:
            parts[index] = parts[index][: rng.randrange(len(parts[index]))]
        elif damage == 1:
            data = bytearray(parts[index])
            for _ in range(rng.randint(1, 4)):
                data[rng.randrange(len(data))] = rng.randrange(256)
            parts[index] = bytes(data)
        elif damage == 2:
            parts[index:] = [rng.randbytes(rng.randrange(64)) for _ in range(rng.randint(1, 3))]
        elif damage == 3:
            parts[0] = rng.choice(
                [b"\x91" * 5000, b"\xdd\xff\xff\xff\xff", b"\xc6\xff\xff\xff\xff", b"\x81\xa1a" * 2000]
            )
        else:
            header = msgpack.unpackb(parts[0])
            header[rng.choice(list(header))] = rng.choice(_ODD)
            parts[0] = msgpack.packb(header)
        yield parts
