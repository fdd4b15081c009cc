"""Finds out whether a camera that shows no walker is lying on its side, or upside down."""

from msgspec.structs import replace

from gaitid.workers.bus.messages import Cycle, Frame, Input
from gaitid.workers.capture.framing import turned
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.vision.stages import stage_for

_TURNS_DEG = (0, 90, 180, 270)
_LEAD = 2.0  # a turn must give so many times the cycles of any other


class TurnTrial:
    """Analyses the frames in all four ways, with no masks."""

    def __init__(self, settings: CameraSettings) -> None:
        plain = replace(settings, area=None, ignore=[], floor=None)
        self._settings, self._stages = settings, {turn: stage_for("", plain) for turn in _TURNS_DEG}
        self._cycles = dict.fromkeys(_TURNS_DEG, 0.0)  # each counts by its quality

    def process(self, message: Input) -> None:
        for turn_deg, stage in self._stages.items():
            results = stage.process(turned(message, turn_deg) if isinstance(message, Frame) else message)
            self._cycles[turn_deg] += sum(each.quality for each in results if isinstance(each, Cycle))

    def rotation_deg(self) -> int | None:
        """The value of `rotate` with which people walk. None if it is right already, or if no turn helps."""
        *_, second, best = sorted(_TURNS_DEG, key=self._cycles.__getitem__)
        if not best or self._cycles[best] <= _LEAD * self._cycles[second]:
            return None
        return (self._settings.rotate + (-best if self._settings.mirror else best)) % 360
