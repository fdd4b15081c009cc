"""An HTTP stream or an HLS playlist, which gaitid fetches and FFmpeg only takes apart."""

import base64
import io
import re
import time
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse

import av
from av.container import InputContainer

from gaitid.workers.capture import causes
from gaitid.workers.capture.connections import KEY_FRAME_S
from gaitid.workers.capture.http_client import HttpClient, NotFound, resolved
from gaitid.workers.common.errors import CameraLost

_PLAYLIST_MARK = b"#EXTM3U"
# A line that is no tag, or a tag's URI attribute.
_REFERENCE = re.compile(r'^[^#\s][^\r\n]*|(?<=[:,]URI=")[^"]+', re.MULTILINE)
_ENCRYPTED_MARK = "crypto+"  # FFmpeg puts it before the address of an AES-128 segment
_MAX_FILE_BYTES = 128 << 20
_FETCH_NOTHING = {"protocol_whitelist": "none"}
# These would have FFmpeg take the files that it is handed for connections of its own.
_NO_CONNECTION_REUSE = {"http_persistent": "0", "http_multiple": "0"}


class HttpSource:
    """An exception cannot pass through FFmpeg, so the input ends instead, and `failure` says why."""

    def __init__(self, url: str, certificate: str | None) -> None:
        self.failure: CameraLost | None = None
        self._client = HttpClient(url, certificate)
        self._response = self._client.get(url)
        self._unread = b""
        self.expect_picture()
        try:
            self._unread = self._response.read(len(_PLAYLIST_MARK))
        except OSError, HTTPException:
            self.failure = CameraLost(causes.SILENT)
        self.is_playlist = self._unread == _PLAYLIST_MARK

    def open(self, options: dict[str, str]) -> InputContainer:
        if not self.is_playlist:
            return av.open(self, "r", container_options=options | _FETCH_NOTHING, timeout=KEY_FRAME_S)
        playlist = io.BytesIO(
            _with_whole_addresses(self._unread + _body_of(self._response), self._response.url)
        )
        playlist.name = self._response.url  # FFmpeg asks for it again by this name
        return av.open(
            playlist,
            "r",
            format="hls",
            container_options=options | _FETCH_NOTHING | _NO_CONNECTION_REUSE,
            timeout=KEY_FRAME_S,
            io_open=self._open_listed_file,
        )

    def expect_picture(self) -> None:
        """Starts the wait for the next one. FFmpeg's own time-out misses a stream that sends only other data."""
        self._deadline_s = time.monotonic() + KEY_FRAME_S

    def read(self, size: int) -> bytes:
        """For FFmpeg: whatever has arrived of a stream that is no playlist."""
        if time.monotonic() > self._deadline_s:
            self.failure = self.failure or CameraLost(causes.SILENT)
        if self.failure:
            return b""
        data, self._unread = self._unread[:size], self._unread[size:]
        try:
            return data or self._response.read1(size)
        except OSError, HTTPException:
            self.failure = CameraLost(causes.STOPPED)
            return b""

    def close(self) -> None:
        self._response.close()

    def _open_listed_file(self, url: str, _flags: int, options: dict[str, str]) -> io.BytesIO:
        """For FFmpeg: a playlist, a key or a segment."""
        try:
            return io.BytesIO(b"" if self.failure else self._fetch(url, options))
        except NotFound:
            pass  # a live playlist's oldest segment may be gone by now, and the next one will do
        except CameraLost as error:
            self.failure = error
        except ValueError, av.FFmpegError:
            self.failure = CameraLost("has a playlist with an address or a key that is not valid")
        return io.BytesIO()

    def _fetch(self, url: str, options: dict[str, str]) -> bytes:
        address = resolved(url.removeprefix(_ENCRYPTED_MARK), self._response.url)
        start, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        response = self._client.get(address, {"Range": f"bytes={start}-{end - 1}"} if end else None)
        data = _body_of(response)
        if end and response.status != HTTPStatus.PARTIAL_CONTENT:
            data = data[start:end]
        if url.startswith(_ENCRYPTED_MARK):
            return _decrypted(data, options["key"], options["iv"])
        return _with_whole_addresses(data, response.url) if data.startswith(_PLAYLIST_MARK) else data


def _body_of(response: HTTPResponse) -> bytes:
    try:
        with response:
            data = response.read(_MAX_FILE_BYTES + 1)
    except (OSError, HTTPException) as error:
        raise CameraLost(causes.STOPPED) from error
    if len(data) > _MAX_FILE_BYTES:
        raise CameraLost(f"has a playlist or a segment of over {_MAX_FILE_BYTES >> 20} MB")
    return data


def _with_whole_addresses(playlist: bytes, url: str) -> bytes:
    """FFmpeg does not learn of redirects, so it would resolve relative addresses against the wrong one."""
    text = playlist.decode(errors="replace")
    return _REFERENCE.sub(lambda reference: resolved(reference[0].strip(), url), text).encode()


def _decrypted(segment: bytes, key_hex: str, iv_hex: str) -> bytes:
    """By FFmpeg, as the standard library has no AES."""
    url = f"crypto:data:application/octet-stream;base64,{base64.b64encode(segment).decode()}"
    options = {"key": key_hex, "iv": iv_hex, "protocol_whitelist": "crypto,data"}
    with av.open(url, format="data", container_options=options) as container:
        return b"".join(bytes(packet) for packet in container.demux())
