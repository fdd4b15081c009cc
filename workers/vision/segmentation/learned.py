"""The segmenter that has a network outline each person, among what background subtraction finds.

Whoever is being followed is outlined where they are expected. What stirs elsewhere is shown to the network from
time to time, to find newcomers. What it refuses there is a shadow if somebody is near, and otherwise a figure that is
no person.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from gaitid.workers.bus.messages import Frame
from gaitid.workers.common.networks import Network
from gaitid.workers.vision.segmentation.detections import Expected
from gaitid.workers.vision.segmentation.newcomers import Searches, is_near, place_of_whole
from gaitid.workers.vision.segmentation.outliner import Outliner
from gaitid.workers.vision.segmentation.outlines import Outline
from gaitid.workers.vision.segmentation.segmenter import (
    FAR_HEIGHT_PX,
    SURVEY_INTERVAL_S,
    Occupied,
    WatchedArea,
)
from gaitid.workers.vision.segmentation.spot_checks import SpotChecks
from gaitid.workers.vision.segmentation.subtraction import SubtractionSegmenter

# Fewer than 12 outlines a second cost accuracy, so a camera at 20 fps has every frame outlined, and a faster one half.
OUTLINE_INTERVAL_S, RIG_OUTLINE_INTERVAL_S = 0.045, 0.06


class LearnedSegmenter:
    def __init__(self, area: WatchedArea, network: Network, interval_s: float = OUTLINE_INTERVAL_S) -> None:
        self._usual_interval_s = interval_s
        self._area, self._network = area, network
        self._subtraction = SubtractionSegmenter(area)
        self._checks, self._searches = SpotChecks(), Searches(area.min_area_px)
        self._shadows: list[Outline] = []
        self._interval_s = interval_s

    @property
    def is_upset(self) -> bool:
        return self._subtraction.is_upset

    @property
    def background(self) -> np.ndarray | None:
        return self._subtraction.background

    def fits(self, frame: Frame) -> bool:
        return self._subtraction.fits(frame)

    @property
    def interval_s(self) -> float:
        return 0.0 if self.background is None else max(self._subtraction.interval_s, self._interval_s)

    def admit(self, frame: Frame | None) -> list[Frame]:
        return self._subtraction.admit(frame)

    def segment(self, picture: np.ndarray, time_s: float, expected: Expected) -> list[Outline]:
        self._shadows = []
        are_far = expected.bodies and all(each.height_px < FAR_HEIGHT_PX for each in expected.bodies)
        self._interval_s = SURVEY_INTERVAL_S if are_far else self._usual_interval_s
        figures = self._subtraction.segment(picture, time_s, expected)
        if self.is_upset or not (figures or expected.bodies):
            return []
        outliner = Outliner(self._network, self._area, picture, self._subtraction.levels)
        people, figures = self._followed(outliner, expected, figures, time_s)
        if not figures:
            return people
        people = [
            outliner.whole_of(each, place_of_whole(each, people, figures, picture.shape[1]))
            for each in people
        ]
        extents = [each.extent for each in people] + expected.places[:, :4].tolist()
        if places := self._searches.places(
            figures, people, extents, time_s, all(expected.is_due), self._checks.trusts_camera
        ):
            people += (newcomers := outliner.newcomers(places, people))
            extents += [each.extent for each in newcomers]
        for figure in figures:
            figure.is_refused = not any(is_near(figure.box, each) for each in extents)
        self._shadows = [each for each in figures if not each.is_refused]
        return people + [each for each in figures if each.is_refused]

    def learn(self, picture: np.ndarray, time_s: float, occupied: Iterable[Occupied], is_empty: bool) -> None:
        self._subtraction.learn(picture, time_s, self._with_shadows(occupied), is_empty)

    def _with_shadows(self, occupied: Iterable[Occupied]) -> Iterator[Occupied]:
        """A shadow is no more part of the empty scene than whoever casts it."""
        held = list(occupied)
        yield from held
        for shadow in self._shadows:
            if any(is_near(shadow.box, each.box) for each in held):
                yield Occupied(shadow.box, shadow)

    def _followed(
        self, outliner: Outliner, expected: Expected, figures: list[Outline], time_s: float
    ) -> tuple[list[Outline], list[Outline]]:
        """Those who are due, and the figures that have not stood in for any of them."""
        is_due, lone = expected.is_due.tolist(), self._checks.lone_figures(expected, figures, time_s)
        due = {row: each for row, each in lone.items() if is_due[row]}
        plain = self._checks.stand_ins(expected, due, outliner.picture, outliner.levels, time_s)
        outlined = outliner.followed(
            expected, [row for row, due in enumerate(is_due) if due and row not in plain]
        )
        for row in outlined.keys() & lone.keys():
            self._checks.compare(outlined[row], lone[row], outliner.picture, outliner.levels, time_s)
        used = {lone[row] for row in plain}
        return [*plain.values(), *outlined.values()], [each for each in figures if each not in used]
