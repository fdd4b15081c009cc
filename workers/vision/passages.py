"""Turns what is found in each track into messages: when a walker starts, where they are, their features, their end."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from gaitid.workers.bus.messages import CameraMessage, Interruption, Position, TimeMark, TrackEnd, TrackStart
from gaitid.workers.common.durations import just_over
from gaitid.workers.vision.segmentation.picture import scale_of
from gaitid.workers.vision.segmentation.segmenter import Polygon
from gaitid.workers.vision.silhouette.analyser import CUT
from gaitid.workers.vision.silhouette.cycles import MAX_GAP_S
from gaitid.workers.vision.tracking.analyser import (
    CameraAnalyser,
    Features,
    Finding,
    TrackAnalyser,
    TrackedFrame,
)
from gaitid.workers.vision.tracking.track import Track

MARK_INTERVAL_S = just_over(0.1)
_LEAVING_S = just_over(0.8)  # at the border for longer, what shows may be somebody who was behind the walker


@dataclass(slots=True)
class _Passage:
    """One track's way through the picture."""

    analyser: TrackAnalyser
    is_remainder: bool = False  # of a walker who left; only features announce it
    is_announced: bool = False
    has_features: bool = False
    cut_since_s: float | None = None
    clear_s: float | None = None  # when it last showed clearly
    is_clear: bool = True
    frames: Counter[str] = field(default_factory=Counter)  # by what spoilt them; "" for usable ones

    def has_left(self, finding: Finding, time_s: float) -> bool:
        self.cut_since_s = (self.cut_since_s or time_s) if finding.spoilt == CUT else None
        return self.has_features and time_s - (self.cut_since_s or time_s) > _LEAVING_S

    def interrupted_since_s(self, finding: Finding, time_s: float) -> float | None:
        """When it last showed clearly, if it does so again only now, or has jumped.

        Without a jump, nobody can take its place in a brief gap.
        """
        since_s, was_clear, self.is_clear = self.clear_s, self.is_clear, finding.is_clear
        if not finding.is_clear:
            return None
        self.clear_s = time_s
        if finding.jump:
            return finding.jump.since_s
        return since_s if not was_clear and since_s is not None and time_s - since_s > MAX_GAP_S else None

    def why_no_features(self) -> str:
        commonest = self.frames.most_common(1)[0][0] if self.frames else ""
        is_inconclusive = self.analyser.objection in ("too short", "no head found")
        return commonest if commonest and is_inconclusive else self.analyser.objection


class Passages:
    def __init__(self, camera: str, analyser: CameraAnalyser, area: Polygon | None) -> None:
        """Only walkers whose feet are in the area count."""
        self.passed_over = 0  # things that moved but never counted as a walker
        self._camera, self._analyser = camera, analyser
        self._area = np.array(area, np.float32) if area else None
        self._open: dict[int, _Passage] = {}
        self._marked_s = 0.0

    def look(self, seen: TrackedFrame) -> list[CameraMessage]:
        return [message for track in seen.tracks for message in self._look(seen, track)]

    def marked(self, seen: TrackedFrame, news: list[CameraMessage]) -> list[CameraMessage]:
        """A frame's news, with a mark of where everybody is if one is due."""
        time_s = seen.frame.time_s
        if not news and abs(time_s - self._marked_s) <= MARK_INTERVAL_S:
            return []
        self._marked_s = time_s
        places = [
            Position(
                track.number,
                track.box,
                bool(track.outline and not track.outline.is_refused),
                passage.analyser.floor_position_m(track),
            )
            for track in seen.tracks
            if (passage := self._open.get(track.number)) and passage.is_announced
        ]
        # A buffered cycle is older than this frame, so the mark goes before it to date what it decides.
        messages = [TimeMark(self._camera, time_s, places), *news]
        return sorted(messages, key=lambda message: not isinstance(message, TrackStart))

    def idle(self, time_s: float) -> list[CameraMessage]:
        """A mark for a frame that shows nothing, so that other cameras need not wait for this one."""
        if self._open or abs(time_s - self._marked_s) <= MARK_INTERVAL_S:
            return []
        self._marked_s = time_s
        return [TimeMark(self._camera, time_s, [])]

    def end(self, tracks: Iterable[Track], time_s: float) -> list[CameraMessage]:
        return [message for track in tracks for message in self._end(track, time_s)]

    def _look(self, seen: TrackedFrame, track: Track) -> list[CameraMessage]:
        passage, time_s = self._passage_of(track), seen.frame.time_s
        if self._area is not None:
            feet = np.multiply((track.centre[0], track.box[3] - 1), scale_of(seen.frame))
            if cv2.pointPolygonTest(self._area, tuple(feet), False) < 0:
                return []
        finding = passage.analyser.look(seen, track)
        if passage.has_left(finding, time_s):
            ending = self._end(track, time_s)
            self._passage_of(track).is_remainder = True
            return ending
        if finding.jump and finding.jump.is_certain:
            return self._end(track, time_s, finding.features)
        if seen.is_fresh and (track.outline or track.is_merged):
            passage.frames[finding.spoilt] += 1
        passage.has_features |= bool(finding.features)
        messages: list[CameraMessage] = [*finding.features]
        since_s = passage.interrupted_since_s(finding, time_s)
        if passage.is_announced and since_s is not None:
            messages.append(Interruption(self._camera, time_s, track.number, since_s))
        elif not passage.is_announced and (messages or (finding.is_walker and not passage.is_remainder)):
            passage.is_announced = True
            messages.insert(0, TrackStart(self._camera, time_s, track.number))
        if passage.is_announced:
            seen.walkers[track.number] = finding.spoilt
        return messages

    def _passage_of(self, track: Track) -> _Passage:
        if track.number not in self._open:
            self._open[track.number] = _Passage(self._analyser.new_track_analyser(track))
        return self._open[track.number]

    def _end(self, track: Track, time_s: float, unsent: Features = ()) -> list[CameraMessage]:
        passage, number = self._passage_of(track), track.number
        del self._open[number]
        features = [*unsent, *passage.analyser.flush()]
        if not (passage.is_announced or features):
            self.passed_over += 1
            return []
        start = [] if passage.is_announced else [TrackStart(self._camera, time_s, number)]
        return [
            *start,
            *features,
            TrackEnd(
                self._camera,
                time_s,
                number,
                "" if passage.has_features or features else passage.why_no_features(),
            ),
        ]
