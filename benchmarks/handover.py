"""Simulated scenes in which a track could pass from one walker to another: `python -m benchmarks.handover [N]`."""

import itertools
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.optics import Camera
from gaitid.service.lab.simulation.people import Person, random_person
from gaitid.service.lab.simulation.sensors import ThermalSensor
from gaitid.workers.bus.messages import CameraMessage, Frame, SourceEnd, TimeMark
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.boxes import Box, area_px, overlap_px
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.teaching.enrolment import WalkCollector
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.templater import Templater
from gaitid.workers.vision.stages import stage_for

CAMERA = Camera((320, 240), 330, (0, -7.5, 2.0), tilt_deg=8)
CAMERAS = {"a": CameraSettings(source="a")}
EDGE_M = 4.2  # just out of sight
KINDS = ("turn back", "leave and enter", "pillar")
RATES = (8, 12, 30)
_FIRST_SEED = 30_000_000  # apart from the people that the models are trained on
_LEAD_IN_S = 2.0


@dataclass
class Scene:
    passes: list[Pass]
    pillar_px: int = 0  # its half-width, in the middle of the picture

    def messages(self, fps: float) -> Iterator[CameraMessage]:
        stage, middle = stage_for("a", CAMERAS["a"]), CAMERA.size_px[0] // 2
        pillar = np.s_[:, middle - self.pillar_px : middle + self.pillar_px]
        for index, (pixels, _) in enumerate(film(ThermalSensor(CAMERA), self.passes, fps)):
            pixels[pillar] = 90 + pixels[pillar] % 3
            yield from stage.process(Frame("a", index / fps, index, pixels))
        yield from stage.process(SourceEnd("a", 0))

    def person_in(self, box: Box, time_s: float) -> str | None:
        present = [each for each in self.passes if each.start_s <= time_s < each.end_s]
        overlaps = {each.name: _overlap_share(box, _box_of(each, time_s)) for each in present}
        return max(overlaps, key=overlaps.__getitem__, default=None)


def people_and_gallery(
    enrolled: int, strangers: int, false_name_rate: float = 0.01
) -> tuple[dict[str, Person], Gallery]:
    rng, templater, named = (
        np.random.default_rng(_FIRST_SEED),
        Templater(MatchSettings(false_name_rate=false_name_rate)),
        [],
    )
    people = {f"p{number}": random_person(rng) for number in range(enrolled + strangers)}
    for name, way in itertools.product(list(people)[:enrolled], (1, -1)):
        scene, collector = (
            Scene([along(name, people, (-way * EDGE_M, way * EDGE_M), 0, _LEAD_IN_S, rng)]),
            WalkCollector(),
        )
        walks = [walk for message in scene.messages(15) for walk in collector.process(message)]
        named += [(name, templater.templates_of(walk)) for walk in walks]
    return people, Gallery(templater, named)


def composed(kind: str, names: tuple[str, str], people: dict[str, Person], rng: np.random.Generator) -> Scene:
    first, second = names
    lane_m = rng.uniform(-0.5, 0.5)
    if kind == "leave and enter":
        leaving = along(first, people, (-1.5, EDGE_M), 0, _LEAD_IN_S, rng)
        start_s = leaving.end_s - rng.uniform(0.2, 1.2)
        return Scene([leaving, along(second, people, (EDGE_M, -1.5), lane_m, start_s, rng)])
    arriving = along(first, people, (-EDGE_M, 0), 0, _LEAD_IN_S + 1.5, rng)
    met_s = arriving.end_s
    if kind == "pillar":
        emerging = along(
            second, people, (0, rng.choice([-1, 1]) * EDGE_M), lane_m, met_s + rng.uniform(-0.5, 0.2), rng
        )
        return Scene([arriving, emerging], pillar_px=int(rng.uniform(14, 26)))
    other = along(second, people, (EDGE_M, 0), lane_m, 0, rng)
    other.start_s = met_s - other.end_s
    back = [
        along(first, people, (0, -EDGE_M), 0, met_s, rng),
        along(second, people, (0, EDGE_M), lane_m, met_s, rng),
    ]
    return Scene([arriving, other, *back])


def judged(scene: Scene, gallery: Gallery, fps: float) -> Counter[str]:
    """Each `end` is held against whoever its track showed at that event's time."""
    identifier, counts = Identifier(gallery, CAMERAS), Counter[str]()
    marks: list[TimeMark] = []
    numbers: dict[str, int] = {}  # each walker's track in vision
    for message in embedded(gallery.model, scene.messages(fps)):
        marks += [message] if isinstance(message, TimeMark) else []
        for event in identifier.process(message):
            if event.phase == "end" and event.person:
                number = numbers.get(event.track, getattr(message, "track", None))
                seen = [
                    (place.box, mark.time_s)
                    for mark in marks
                    for place in mark.positions
                    if place.track == number and place.alone and mark.time_s <= event.time
                ]
                # Its last few sights, as a sliver at the border may be anybody's.
                is_right = any(scene.person_in(*sight) == event.person for sight in seen[-6:])
                counts["right" if is_right else "wrong"] += 1
            counts["ends"] += event.phase == "end"
        numbers |= {walker.id: track for track, walker in identifier.walkers_of("a").items()}
    return counts


def along(
    name: str,
    people: dict[str, Person],
    span_m: tuple[float, float],
    lane_m: float,
    start_s: float,
    rng: np.random.Generator,
) -> Pass:
    path = Path((span_m[0], lane_m), 0 if span_m[1] > span_m[0] else 180, abs(span_m[1] - span_m[0]))
    return Pass.along(path, name, people[name], start_s, rng)


def _box_of(each: Pass, time_s: float) -> Box:
    ends = CAMERA.project(each.parts_at(time_s)[:, :6].reshape(-1, 3))[:, :2].clip(0, CAMERA.size_px)
    (left, top), (right, bottom) = (ends.min(axis=0) - 3).astype(int), (ends.max(axis=0) + 3).astype(int)
    return left, top, right, bottom


def _overlap_share(a: Box, b: Box) -> float:
    return overlap_px(a, b) / (area_px(a) + area_px(b) - overlap_px(a, b))


def main(count: int) -> None:
    """The first walker is enrolled, and so is the second in half of the scenes."""
    people, gallery = people_and_gallery(enrolled=10, strangers=20)
    totals: dict[tuple[str, int], Counter[str]] = {}
    for seed, (kind, fps) in zip(range(count), itertools.cycle(itertools.product(KINDS, RATES))):
        rng = np.random.default_rng(seed)
        first, second = rng.choice(10, 2, replace=False)
        names = f"p{first}", f"p{second if seed % 2 else rng.integers(10, 30)}"
        counts = judged(composed(kind, names, people, rng), gallery, fps)
        totals.setdefault((kind, fps), Counter()).update(counts, scenes=1, enrolled_walkers=1 + seed % 2)
        if counts["wrong"]:
            print(f"a wrong name in scene {seed}: {kind}, {fps} fps, {names}", flush=True)
    for (kind, fps), counts in totals.items():
        print(f"{kind}, {fps} fps: {dict(sorted(counts.items()))}")
    print("in all:", dict(sum(totals.values(), Counter())))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
