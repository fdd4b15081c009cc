"""People's passes through a scene, and filming them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gaitid.service.lab.simulation.body import PART_FIELDS, dress
from gaitid.service.lab.simulation.gait import Joints, Path, walk
from gaitid.service.lab.simulation.people import Person
from gaitid.service.lab.simulation.sensors import StereoSensor, ThermalSensor

MOTION_FPS = 120.0


@dataclass
class Pass:
    """One person's way through the scene, sampled at `MOTION_FPS` from `start_s`."""

    name: str
    start_s: float
    joints: Joints
    parts: np.ndarray

    @staticmethod
    def along(path: Path, name: str, person: Person, start_s: float, rng: np.random.Generator) -> Pass:
        person = person.on_another_walk(rng)
        joints = walk(person, path, np.arange(0, path.duration_s(person), 1 / MOTION_FPS), rng)
        return Pass(name, start_s, joints, dress(person, joints))

    @property
    def end_s(self) -> float:
        return self.start_s + (len(self.parts) - 1) / MOTION_FPS

    def vertex_at(self, times_s: np.ndarray) -> np.ndarray:
        """(N, 3): the top of the cranium, which is a body's first part."""
        craniums = np.array([self.parts_at(time_s)[0] for time_s in times_s], float)
        return craniums[:, :3] + craniums[:, 6:7] * [0, 0, 1]

    def parts_at(self, time_s: float) -> np.ndarray:
        index, share = divmod((time_s - self.start_s) * MOTION_FPS, 1)
        before, after = self.parts[int(index)], self.parts[min(int(index) + 1, len(self.parts) - 1)]
        return before + np.float32(share) * (after - before)


def film(
    sensor: ThermalSensor | StereoSensor, passes: Sequence[Pass], fps: float, duration_s: float | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Frames and their true foregrounds, by default until just after the last pass."""
    duration_s = duration_s or max(each.end_s for each in passes) + 0.5
    for index in range(round(duration_s * fps)):
        time_s = index / fps
        present = [each.parts_at(time_s) for each in passes if each.start_s <= time_s < each.end_s]
        yield sensor.capture(np.concatenate([np.empty((0, PART_FIELDS), np.float32), *present]), time_s)
