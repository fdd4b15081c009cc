"""The modes that a V4L2 device offers. The layouts and numbers are those of linux/videodev2.h."""

import fcntl
import itertools
import struct
from collections.abc import Iterator
from typing import NamedTuple

_READ_WRITE_V4L2 = 0xC000_5600
_CAPTURE, _DISCRETE = 1, 1


class _Request(NamedTuple):
    number: int
    layout: str

    def ask(self, device: int, *fields: int | bytes) -> tuple | None:
        """The fields as the driver filled them in, or None if it refuses."""
        size = struct.calcsize(self.layout)
        blank = struct.unpack(self.layout, bytes(size))
        try:
            answer = fcntl.ioctl(
                device,
                _READ_WRITE_V4L2 | size << 16 | self.number,
                struct.pack(self.layout, *fields, *blank[len(fields) :]),
            )
        except OSError:
            return None
        return struct.unpack(self.layout, answer)

    def listed(self, device: int, *fields: int | bytes) -> Iterator[tuple]:
        answers = (self.ask(device, index, *fields) for index in itertools.count())
        return filter(None, itertools.takewhile(bool, answers))


_ENUM_FMT = _Request(2, "II4x32x4s16x")  # index, type; format
_ENUM_FRAMESIZES = _Request(74, "I4sIII24x")  # index, format; type, width, height
# Index, format, width, height; type, numerator, denominator.
_ENUM_FRAMEINTERVALS = _Request(75, "I4sIIIII24x")
_S_FMT = _Request(5, "I0PII4s188x")  # type; width, height, format
_S_PARM = _Request(22, "I8xII184x")  # type; numerator, denominator
_COMMON_FORMATS = b"YUYV", b"MJPG", b"Y16 ", b"GREY", b"YU12", b"NV12", b"UYVY", b"BGR3"
_COMMON_SIZES = [
    (80, 60),
    (80, 63),
    (160, 120),
    (160, 122),
    (256, 192),
    (256, 196),
    (256, 384),
    (320, 240),
    (320, 256),
]
_COMMON_SIZES += [
    (384, 292),
    (640, 240),
    (640, 480),
    (640, 512),
    (1280, 480),
    (1280, 720),
    (1920, 1080),
    (2560, 720),
]
_COMMON_SIZES += [(2560, 960), (8192, 8192)]


class Mode(NamedTuple):
    format: str
    size_px: tuple[int, int]
    fps: float  # its highest

    def __str__(self) -> str:
        return "{} {}x{} at {:g}".format(self.format.strip(), *self.size_px, self.fps)


def modes_of(device: int, wanted_px: tuple[int, int] | None) -> list[Mode]:
    return sorted(set(_enumerated(device)) or set(_tried(device, wanted_px)))


def _enumerated(device: int) -> Iterator[Mode]:
    for *_, form in _ENUM_FMT.listed(device, _CAPTURE):
        for *_, kind, width, height in _ENUM_FRAMESIZES.listed(device, form):
            if kind == _DISCRETE:
                rates = [
                    each[-1] / max(each[-2], 1)
                    for each in _ENUM_FRAMEINTERVALS.listed(device, form, width, height)
                ]
                yield Mode(form.decode("latin-1"), (width, height), round(max(rates, default=0), 1))


def _tried(device: int, wanted_px: tuple[int, int] | None) -> Iterator[Mode]:
    """A driver that lists no sizes, or only a range of them, answers each request with its nearest mode."""
    for form, size_px in itertools.product(_COMMON_FORMATS, filter(None, [wanted_px, *_COMMON_SIZES])):
        if given := _S_FMT.ask(device, _CAPTURE, *size_px, form):
            _, numerator, denominator = _S_PARM.ask(device, _CAPTURE, 1, 1000) or (0, 1, 0)
            yield Mode(given[3].decode("latin-1"), given[1:3], round(denominator / max(numerator, 1), 1))
