"""KTH's raw video from other takes, through `gaitid enroll` and `gaitid identify`, counting every pass."""

import random
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from msgspec.structs import replace
from scipy.signal import find_peaks

from benchmarks.common import enrol, frames_of, records, require_data
from gaitid.service.analysis.offline import Analysis
from gaitid.service.lab.evaluation.door import CAMERA, Door
from gaitid.workers.bus.requests import Enroll, Enrolment, Refused, Teach
from gaitid.workers.identification.settings import ReviewSettings

FPS, TAUGHT_PASSES = 25, 2
TAKES = ("second", "indoors", "other-clothes")
Event = dict[str, Any]


def pass_times_s(video: Path) -> np.ndarray:
    """When somebody crosses the middle of the picture. It owes nothing to gaitid, which may miss a pass."""
    strips = np.array([cv2.blur(frame, (5, 5))[40:, 70:90] for frame in frames_of(video)], np.float32)
    stir = np.convolve(np.abs(np.diff(strips, axis=0)).mean(axis=(1, 2)), np.hanning(13), "same")
    return find_peaks(stir, height=0.4 * stir.max(), distance=1.8 * FPS)[0] / FPS


def passes_of(videos: list[Path], store: Path, *options: Any) -> list[tuple[Path, list[Event]]]:
    """Each pass, with the tracks that ended after it began and before the next one."""
    events, passes = records("identify", *videos, "--store", store, *options), []
    for video in videos:
        times_s = pass_times_s(video)
        own = [event for event in events if event["recording"] == str(video)]
        numbers = np.searchsorted(times_s, [event["time"] for event in own]).clip(1) - 1
        passes += [
            (video, [e for e, n in zip(own, numbers, strict=True) if n == each])
            for each in range(len(times_s))
        ]
    return passes


def tally(passes: list[tuple[Path, list[Event]]], enrolled: set[str]) -> Counter[str]:
    counts = Counter[str]()
    for video, events in passes:
        person, names = video.parent.name, {name for event in events for name in event["named"]}
        weighed = [event for event in events if event["evidence"]]
        if person not in enrolled:
            counts.update(strangers=1, strangers_named=len(names) > 0)
            continue
        longest = max(weighed, key=lambda event: event["evidence"]["silhouette"]["cycles"], default=None)
        counts.update(
            passes=1,
            with_evidence=len(weighed) > 0,
            ranked_first=longest is not None and longest["candidates"][0]["person"] == person,
            named=any(event["person"] == person for event in events),
            misnamed=len(names - {person}) > 0,
            tracks=len(events),
        )
    return counts


def after_teaching(kth: Path, folder: Path, take: str) -> Counter[str]:
    """Half are enrolled from `first`, and taught their first pass each way in another take. The rest are strangers."""
    videos, counts = sorted(kth.glob(f"*/{take}.mp4")), Counter[str]()
    walks = {video: Analysis(video, {"scene": CAMERA}).walks() for video in videos}
    for half in (0, 1):
        door, own = Door(folder / f"taught-{take}-{half}.db", ReviewSettings()), videos[half::2]
        firsts = [
            Enrolment(each.parent.name, Analysis(each.with_stem("first"), {"scene": "outdoors"}).walks())
            for each in own
        ]
        door.ask(Enroll("benchmark", firsts))
        for video in own:
            tracks = [door.walk(walk.cycles).track for walk in walks[video][:TAUGHT_PASSES]]
            lesson = Teach("benchmark", tracks, video.parent.name)
            counts.update(lessons=1, doubted=isinstance(door.ask(lesson), Refused))
            door.ask(replace(lesson, is_sure=True))
        for video in videos:
            taught, name = TAUGHT_PASSES if video in own else 0, video.parent.name
            ends, passes = (
                [door.walk(walk.cycles) for walk in walks[video][taught:]],
                len(pass_times_s(video)) - taught,
            )
            counts.update(misnamed=sum(bool(set(end.named) - {name}) for end in ends))
            if taught:
                counts.update(passes=passes, named=sum(end.person == name for end in ends))
            else:
                counts.update(strangers=passes)
    return counts


def at_another_camera(kth: Path, folder: Path, take: str) -> Counter[str]:
    """Everybody is enrolled outdoors. The other camera has seen only their passes, with no labels."""
    config, store = folder / "cameras.yaml", folder / f"cameras-{take}.db"
    config.write_text("cameras: {outdoors: {source: a.mp4}, other: {source: b.mp4}}")
    people = {path.name: [path / "first.mp4", path / "second.mp4"] for path in sorted(kth.iterdir())}
    enrol(store, people, "-c", config, "--camera", "outdoors", "--same-person")
    videos, options = sorted(kth.glob(f"*/{take}.mp4")), ("-c", config, "--camera", "other")
    records("learn", *videos, "--store", store, *options)
    return tally(passes_of(videos, store, *options), set(people))


def main(kth: Path, folder: Path) -> None:
    people = sorted(path.name for path in kth.iterdir())
    enrol(folder / "all.db", {person: [kth / person / "first.mp4"] for person in people})
    for take in TAKES:
        print(
            f"enrolled from first, {take}:",
            dict(tally(passes_of(sorted(kth.glob(f"*/{take}.mp4")), folder / "all.db"), set(people))),
        )
    for take in TAKES[1:]:
        videos = {path.parent.name: [path] for path in kth.glob(f"*/{take}.mp4")}
        print(f"can enrol from {take}: {len(enrol(folder / f'{take}.db', videos))} of {len(videos)}")
        print(f"at a camera that has learnt from them, {take}:", dict(at_another_camera(kth, folder, take)))
    counts = Counter[str]()
    for seed in range(2):
        order = random.Random(seed).sample(people, len(people))
        for half, others in ((order[:6], order[6:]), (order[6:], order[:6])):
            enrol(
                store := folder / f"{seed}-{half[0]}.db",
                {person: [kth / person / "indoors.mp4"] for person in half},
            )
            counts += tally(passes_of([kth / person / "indoors.mp4" for person in others], store), set(half))
    print("half enrolled from indoors, four ways:", dict(counts))
    for take in TAKES[1:]:
        print(f"after teaching, {take}:", dict(after_teaching(kth, folder, take)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(require_data() / "kth", Path(scratch))
