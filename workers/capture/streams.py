"""An RTSP, HTTP or HLS stream, as pictures with capture times."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from urllib.parse import quote

import av
import numpy as np
from av.container import InputContainer

from gaitid.workers.capture import causes
from gaitid.workers.capture.clock import CaptureClock
from gaitid.workers.capture.connections import KEY_FRAME_S
from gaitid.workers.capture.decoder import Decoder
from gaitid.workers.capture.http_source import HttpSource
from gaitid.workers.capture.pairs import Stamped
from gaitid.workers.capture.rtsp import prepare_rtsp
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.errors import CameraLost, InputError

_START_AT_ONCE = {"fpsprobesize": "0", "analyzeduration": "1"}


class Stream:
    def __init__(self, source: str, settings: CameraSettings) -> None:
        self._http: HttpSource | None = None
        with ExitStack() as opened:
            try:
                container = self._open(with_quoted_login(source), settings.certificate, opened)
                self._decoder = Decoder(opened.enter_context(container))
            except av.FFmpegError as error:
                raise self._lost(causes.of_ffmpeg_error(error)) from error
            except InputError as error:
                raise self._lost(str(error)) from error
            except ValueError as error:
                raise CameraLost("is not a valid address") from error
            self._opened = opened.pop_all()

    @property
    def pixel_aspect(self) -> float:
        return self._decoder.pixel_aspect

    def frames(self) -> Iterator[Stamped]:
        clock = CaptureClock()
        try:
            for stamp_s, pixels in self._pictures():
                time_s = clock.time_of(stamp_s)
                if self._http and self._http.is_playlist:
                    # Seconds of video arrive at once. Unless it is played out, its times outrun the clock.
                    time.sleep(max(time_s - time.time(), 0))
                yield time_s, pixels
        except av.FFmpegError as error:
            raise self._lost(causes.STOPPED) from error
        raise self._lost("hung up")

    def close(self) -> None:
        self._opened.close()

    def _open(self, url: str, certificate: str | None, opened: ExitStack) -> InputContainer:
        if url.startswith("http"):
            self._http = opened.enter_context(closing(HttpSource(url, certificate)))
            return self._http.open(_START_AT_ONCE)
        options = _START_AT_ONCE | prepare_rtsp(url, certificate)
        return av.open(url, container_options=options, timeout=KEY_FRAME_S)

    def _pictures(self) -> Iterator[tuple[float | None, np.ndarray]]:
        pictures = self._decoder.pictures()
        while True:
            if self._http:
                self._http.expect_picture()
            if (picture := next(pictures, None)) is None:
                return
            yield picture

    def _lost(self, cause: str) -> CameraLost:
        """A failure to fetch is the cause of whatever FFmpeg then complains of."""
        return (self._http and self._http.failure) or CameraLost(cause)


def with_quoted_login(source: str) -> str:
    """People type a password as it is, though # / and ? would end the host there, and send the rest elsewhere."""
    scheme, _, rest = source.partition("://")
    login, at, address = rest.rpartition("@")
    if not at or re.match(r"([^/?#@]*@)?[^:/?#@]*(:\d+)?/|\[", login):  # then the @ is in the path
        return f"{scheme.lower()}://{rest}"
    return f"{scheme.lower()}://{quote(re.sub(r'%(?![0-9A-Fa-f]{2})', '%25', login), safe=':%')}@{address}"
