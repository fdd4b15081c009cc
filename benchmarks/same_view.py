"""Rank-1 and named strangers on KTH and CASIA-C, through `gaitid enroll` and `gaitid identify`."""

import random
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import enrol, records, require_data

MIN_FRAMES = 40
FPS = 25


def person_of(event: dict[str, Any]) -> str:
    return Path(event["recording"]).parent.name


def is_first(event: dict[str, Any]) -> bool:
    return bool(event["candidates"]) and event["candidates"][0]["person"] == person_of(event)


def kth_passes(data: Path, store: Path, enrolled: list[Path]) -> list[dict[str, Any]]:
    enrol(store, {person.name: [person / "first.mp4"] for person in enrolled})
    return records("identify", *sorted(data.glob("kth/*/second.mp4")), "--store", store)


def kth_open_set(data: Path, folder: Path, choices: int) -> Counter[str]:
    people, counts = sorted((data / "kth").iterdir()), Counter[str]()
    for seed in range(choices):
        enrolled = random.Random(seed).sample(people, len(people) // 2)
        for event in kth_passes(data, folder / f"half-{seed}.db", enrolled):
            if Path(event["recording"]).parent in enrolled:
                counts.update(enrolled=1, named_correctly=event["person"] == person_of(event))
            else:
                counts.update(strangers=1, strangers_named=bool(event["named"]))
    return counts


def casia_c(data: Path, store: Path, every: int = 1) -> dict[str, tuple[int, int]]:
    """Walks ranked first, and all walks, for each condition. A walk with no answer is an error.

    Only every so many of the probes' frames are kept.
    """
    walks = [
        path for path in sorted(data.glob("casia-c/*/*.npz")) if len(np.load(path)["frames"]) >= MIN_FRAMES
    ]
    gallery: dict[str, list[Path]] = {}
    for path in walks:
        if path.stem in ("fn00", "fn01"):
            gallery.setdefault(path.parent.name, []).append(path)
    enrol(store, gallery, "--kind", "silhouettes", "--fps", FPS, "--same-person")
    probes = [path for path in walks if path.parent.name in gallery and path.stem not in ("fn00", "fn01")]
    thinned = [store.with_suffix(".probes") / path.parent.name / path.name for path in probes]
    for path, copy in zip(probes, thinned, strict=True):
        copy.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(copy, frames=np.load(path)["frames"][::every])
    events = records("identify", *thinned, "--store", store, "--kind", "silhouettes", "--fps", FPS / every)
    right = {event["recording"] for event in events if is_first(event)}
    outcomes = {
        kind: [str(p) in right for p in thinned if p.stem[:2] == kind] for kind in ("fn", "fs", "fq", "fb")
    }
    return {kind: (sum(each), len(each)) for kind, each in outcomes.items()}


if __name__ == "__main__":
    data = require_data()
    with tempfile.TemporaryDirectory() as name:
        passes = kth_passes(data, Path(name, "kth.db"), sorted((data / "kth").iterdir()))
        print(f"KTH rank-1: {sum(map(is_first, passes))} of {len(passes)} passes")
        print("KTH, half enrolled, 10 choices:", dict(kth_open_set(data, Path(name), 10)))
        print("CASIA-C rank-1:", casia_c(data, Path(name, "casia-c.db")))
        print("CASIA-C rank-1, probes at 8.3 fps:", casia_c(data, Path(name, "thinned.db"), every=3))
