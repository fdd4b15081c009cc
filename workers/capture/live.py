"""A live camera, or a rig's two, as frames."""

from collections.abc import Generator
from contextlib import ExitStack, closing

from gaitid.workers.bus.messages import Frame
from gaitid.workers.capture.clock import CaptureClock
from gaitid.workers.capture.devices import Device
from gaitid.workers.capture.framing import frame_of, pair_of
from gaitid.workers.capture.pairs import paired_at_seen_rate
from gaitid.workers.capture.settings import CameraSettings, is_stream
from gaitid.workers.capture.streams import Stream


def live_frames(name: str, settings: CameraSettings) -> Generator[Frame]:
    """They end only with an InputError that says why. Close the iterator to let go of the camera."""
    with ExitStack() as opened:
        sources = filter(None, (settings.source, settings.right_source))
        left, *right = (
            opened.enter_context(closing((Stream if is_stream(each) else Device)(each, settings)))
            for each in sources
        )
        if right:
            pairs = paired_at_seen_rate(left.frames(), right[0].frames())
            frames = (pair_of(name, time_s, pair, skew_s, settings) for time_s, pair, skew_s in pairs)
        else:
            frames = (
                frame_of(name, time_s, pixels, settings, left.pixel_aspect)
                for time_s, pixels in left.frames()
            )
        # Devices are paired by the kernel's stamps, which is what makes their skew measurable.
        clock = None if is_stream(settings.source) else CaptureClock()
        for frame in frames:
            frame.time_s = (clock.time_of(frame.time_s) if clock else frame.time_s) - (settings.delay_s or 0)
            yield frame
