"""Undoes a thermal camera's colour palette. In most of them, brightness does not rise with warmth."""

import functools

import cv2
import numpy as np

_OPENCV_PALETTES = (
    cv2.COLORMAP_JET,
    cv2.COLORMAP_TURBO,
    cv2.COLORMAP_RAINBOW,
    cv2.COLORMAP_HSV,
    cv2.COLORMAP_INFERNO,
    cv2.COLORMAP_MAGMA,
    cv2.COLORMAP_PLASMA,
    cv2.COLORMAP_HOT,
    cv2.COLORMAP_VIRIDIS,
)
# Camera makers' own, as evenly spaced colours from cold to warm: iron, rainbow, high-contrast rainbow, and arctic.
_MAKERS_PALETTES = (
    "000000 1e0080 7a009b b90d8d dd3b2f f1700a fca700 ffdc28 ffffff",
    "00004b 004ba0 0080dc 32aa6e bed214 ffd214 ff8c1e ff1e46 ff6e6e ffebc8",
    "000000 c800c8 0000a0 00e6e6 006400 e6e600 c80000 ffffff",
    "0000a0 0a1ef0 3cb4ff 50f0f0 5a6464 a0500a f07800 ffc800 fff5c8",
)
_SAMPLES_ACROSS = 40
_MIN_CHROMA = 40  # of the middling pixel: less is a grey picture, or an ordinary scene
_MAX_MISFIT = 26.0  # the distance in colour from a palette, of all but the pixels on edges
_FITTING_SHARE = 0.85
_REVIEW_FRAMES, _SWITCH_SHARE = 10, 0.6


class Palette:
    """The one that a source uses. An empty scene may fit several, so the choice is reviewed as more colours show."""

    def __init__(self, misfits: np.ndarray) -> None:
        self._misfits, self._chosen, self._frames = misfits, int(misfits.argmin()), 0

    @staticmethod
    def of(bgr: np.ndarray) -> Palette | None:
        samples = _samples(bgr)
        if np.median(np.ptp(samples, axis=1)) < _MIN_CHROMA:
            return None
        distances = _distances(samples)
        is_fitting = np.quantile(distances, _FITTING_SHARE, axis=1).min() < _MAX_MISFIT
        return Palette(distances.mean(axis=1)) if is_fitting else None

    def undone(self, bgr: np.ndarray) -> np.ndarray:
        self._frames += 1
        if self._frames % _REVIEW_FRAMES == 0:
            self._misfits += _distances(_samples(bgr)).mean(axis=1)
            if self._misfits.min() < _SWITCH_SHARE * self._misfits[self._chosen]:
                self._chosen = int(self._misfits.argmin())
        return _nearest(self._chosen).take(_codes(bgr))


def _samples(bgr: np.ndarray) -> np.ndarray:
    step = max(1, bgr.shape[1] // _SAMPLES_ACROSS)
    return bgr[::step, ::step].reshape(-1, 3)


def _codes(bgr: np.ndarray) -> np.ndarray:
    """Each colour as 16 bits."""
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2BGR565).view(np.uint16)[..., 0]


def _distances(samples: np.ndarray) -> np.ndarray:
    """(palettes, samples)."""
    return np.array([_to_palette(samples, colours[::3])[1] for colours in _palettes()])


def _to_palette(samples: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's nearest colour, and how far off that is."""
    squares = np.sum(colours**2, axis=1) - 2 * samples.astype(np.float32) @ colours.T
    nearest = squares.argmin(axis=1)
    return nearest.astype(np.uint8), np.linalg.norm(samples - colours[nearest], axis=1)


@functools.cache
def _nearest(number: int) -> np.ndarray:
    """For every 16-bit colour."""
    codes = np.arange(1 << 16, dtype=np.uint16).view(np.uint8).reshape(1, -1, 2)
    middles = cv2.cvtColor(codes, cv2.COLOR_BGR5652BGR)[0] + np.array([4, 2, 4])
    return _to_palette(middles, _palettes()[number])[0]


@functools.cache
def _palettes() -> list[np.ndarray]:
    """Each as 256 colours."""
    levels = np.arange(256, dtype=np.uint8)
    palettes = [cv2.applyColorMap(levels[None], each)[0] for each in _OPENCV_PALETTES]
    for text in _MAKERS_PALETTES:
        stops = np.frombuffer(bytes.fromhex(text), np.uint8).reshape(-1, 3)[:, ::-1]
        places = np.linspace(0, 255, len(stops))
        palettes.append(np.column_stack([np.interp(levels, places, channel) for channel in stops.T]))
    return [palette.astype(np.float32) for palette in palettes]
