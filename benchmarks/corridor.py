"""A simulated head-on corridor at shift change, and somebody who stands in view for twelve hours."""

import itertools
import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks.common import a_stage
from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.gait import Path
from gaitid.service.lab.simulation.optics import Camera
from gaitid.service.lab.simulation.people import Person, random_person
from gaitid.service.lab.simulation.sensors import ThermalSensor
from gaitid.workers.bus.messages import CameraMessage, Frame, SourceEnd, TimeMark
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.boxes import area_px, overlap_px
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.teaching.enrolment import WalkCollector
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.templater import Templater

CAMERA, FPS = Camera((320, 240), 400, (0, 0, 2.4), tilt_deg=10), 20
ENROLLED, STRANGERS = 60, 15


class ShinyFloor(ThermalSensor):
    def capture(self, parts: np.ndarray, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        mirrored = parts * np.array([1, 1, -1, 1, 1, -1, 1, 1, 1, 1, -1, 1, 1], np.float32)
        direct, mask = super().capture(parts, time_s)
        return np.where(mask, direct, 0.8 * direct + 0.2 * super().capture(mirrored, time_s)[0]).astype(
            np.uint8
        ), mask


def a_pass(name: str, person: Person, start_s: float, lane_m: float, rng: np.random.Generator) -> Pass:
    return Pass.along(Path((lane_m, 11), 270, 9), name, person, start_s, rng)


def with_trolley(each: Pass) -> Pass:
    x, y = each.joints["pelvis"][:, :2].T
    rows = np.stack(np.broadcast_arrays(x, y - 0.6, 0.5, x, y - 1.1, 0.5, 0.35, 0.35, 1, 0, 0, 1, 5), axis=1)
    return replace(each, parts=np.concatenate([each.parts, rows[:, None].astype(np.float32)], axis=1))


def messages_of(sensor: ThermalSensor, passes: list[Pass]) -> list[CameraMessage]:
    stage = a_stage()
    frames = (Frame("a", n / FPS, n, pixels) for n, (pixels, _) in enumerate(film(sensor, passes, FPS)))
    return [
        message for each in itertools.chain(frames, [SourceEnd("a", 0)]) for message in stage.process(each)
    ]


def is_on(box: tuple[int, int, int, int], each: Pass, time_s: float) -> bool:
    if not each.start_s <= time_s < each.end_s:
        return False
    ends = CAMERA.project(each.parts_at(time_s)[:, :6].reshape(-1, 3))[:, :2].clip(0, CAMERA.size_px)
    own = (*map(int, ends.min(axis=0) - 2), *map(int, ends.max(axis=0) + 2))
    return overlap_px(box, own) > 0.3 * min(area_px(box), area_px(own))


def shift_change() -> Gallery:
    rng, templater, sensor = np.random.default_rng(20_000_000), Templater(MatchSettings()), ShinyFloor(CAMERA)
    people, named = {f"p{n}": random_person(rng) for n in range(ENROLLED + STRANGERS)}, []
    for name in list(people)[:ENROLLED]:
        for lane_m in (-0.35, 0.35):
            collector = WalkCollector()
            messages = messages_of(sensor, [a_pass(name, people[name], 1, lane_m, rng)])
            named += [
                (name, templater.templates_of(walk)) for each in messages for walk in collector.process(each)
            ]
    gallery, passes, start_s = Gallery(templater, named), [], 2.0
    for index, name in enumerate(np.concatenate([rng.permutation(list(people)) for _ in range(2)])):
        each = a_pass(name, people[name], start_s, (-1) ** index * rng.uniform(0.1, 0.6), rng)
        passes.append(with_trolley(each) if index % 10 == 5 else each)
        start_s += rng.choice([0.05, 1.0, 2.5, 5.0])  # abreast, in file, following, apart

    identifier, counts, wrong = Identifier(gallery, {"a": CameraSettings(source="a")}), Counter[str](), set()
    for message in embedded(gallery.model, messages_of(sensor, passes)):
        counts.update(event.verdict for event in identifier.process(message) if event.phase == "end")
        boxes = (
            {place.track: place.box for place in message.positions if place.alone}
            if isinstance(message, TimeMark)
            else {}
        )
        for track, walker in identifier.walkers_of("a").items():
            own = (each for each in passes if each.name == walker.person)
            if (
                walker.person
                and track in boxes
                and not any(is_on(boxes[track], each, message.time_s) for each in own)
            ):
                wrong.add(walker.id)
    print(
        f"{len(passes)} passes, tracks {dict(counts)}; a name was at some moment on the wrong figure in {len(wrong)}",
        flush=True,
    )
    return gallery


def standing(gallery: Gallery, hours: int = 12, fps: int = 2) -> None:
    rng = np.random.default_rng(0)
    each = Pass.along(Path((0, 9), 270, 5, pause=(2, 60)), "", random_person(rng), 2, rng)
    frames = [pixels for pixels, _ in film(ThermalSensor(CAMERA), [each], fps, 60)]
    stage, identifier = (
        a_stage(),
        Identifier(gallery, {"a": CameraSettings(source="a")}),
    )
    tracemalloc.start()
    for n in range(hours * 3600 * fps):
        frame = Frame("a", n / fps, n, frames[n if n < 20 else 20 + n % 90])
        for message in embedded(gallery.model, stage.process(frame)):
            identifier.process(message)
        if n % (4 * 3600 * fps) == 3600 * fps:
            print(
                f"standing for {n / fps / 3600:.0f} h: {tracemalloc.get_traced_memory()[0] / 1e6:.2f} MB allocated"
            )


if __name__ == "__main__":
    standing(shift_change())
