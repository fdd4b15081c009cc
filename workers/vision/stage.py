"""What the vision worker, and every offline run, needs of one camera's analysis."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from gaitid.workers.bus.messages import CameraMessage, Input
from gaitid.workers.vision.tracking.analyser import TrackedFrame

MAX_FRAME_GAP_S = 2.0  # after a longer silence the scene may be another

Watcher = Callable[[TrackedFrame], None]


class Condition(NamedTuple):
    """Of the camera, as its frames show it."""

    size_px: tuple[int, int] | None = None
    fault: str = ""  # what the operator must mend before it is of use
    is_saturated: bool = False
    unchanged_s: float = 0.0
    repeats: int = 0  # of the frame before, in all
    is_flickering: bool = False  # and corrected
    has_moved: bool = False
    landmarks: np.ndarray | None = None  # to give to its next stage, so that a move is noticed over a restart
    passed_over: int = 0  # things that moved but never counted as a walker


class Stage(Protocol):
    watchers: list[Watcher]  # each is shown every frame
    is_thorough: bool  # everybody is outlined in every frame, though that gives no more evidence

    @property
    def is_running(self) -> bool:
        """Whether frames are coming."""

    @property
    def wanted_interval_s(self) -> float:
        """It would pass over a frame that came sooner than this after the last."""

    def process(self, message: Input) -> list[CameraMessage]: ...

    def condition(self) -> Condition: ...
