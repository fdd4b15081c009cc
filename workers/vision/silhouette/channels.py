"""The encoder's input: a spectrum's amplitudes, and its phases measured from the walker's own legs."""

import numpy as np

from gaitid.workers.common.kernels import kernel
from gaitid.workers.vision.silhouette.spectrum import HARMONICS
from gaitid.workers.vision.silhouette.volume import HEIGHT, WIDTH

CHANNELS = 11
_SHINS_ROW = 44


def channels_of(spectrum: np.ndarray) -> np.ndarray:
    """(11, 64, 44) float32, the same wherever in the stride the cycle began."""
    if spectrum.shape != (HARMONICS, HEIGHT, WIDTH) or spectrum.dtype != np.complex64:
        raise ValueError("expected a (5, 64, 44) complex64 spectrum")
    return _channels(spectrum)


@kernel(fastmath=True, error_model="numpy")
def _channels(spectrum: np.ndarray) -> np.ndarray:
    spread, squared = 1e-6 + 0j, 1e-6 + 0j
    for y in range(_SHINS_ROW, HEIGHT):
        for x in range(WIDTH):
            spread += spectrum[2, y, x] * abs(x - (WIDTH - 1) / 2)
            squared += spectrum[1, y, x] * spectrum[1, y, x]
    # Even harmonics count from the moment when the legs are widest apart. The first harmonic has no such
    # moment seen from the front, so it counts from its own strongest, with the right foot the lower.
    step_turn, stride_turn = np.conj(spread) / abs(spread), np.exp(-0.5j * np.angle(squared))
    lean = 0.0
    for y in range(HEIGHT - 8, HEIGHT):
        for x in range(WIDTH):
            lean += (spectrum[1, y, x] * stride_turn).real * (x - (WIDTH - 1) / 2)
    turns = (
        np.complex64(stride_turn if lean > 0 else -stride_turn),
        np.complex64(step_turn),
        np.complex64(step_turn**2),
    )
    out = np.empty((CHANNELS, HEIGHT * WIDTH), np.float32)
    parts = spectrum.reshape(HARMONICS, HEIGHT * WIDTH).view(np.float32)
    for k in range(HARMONICS):
        gain, wave, amplitudes = np.float32(1 + k), parts[k], out[k]  # higher harmonics are fainter
        for i in range(HEIGHT * WIDTH):
            amplitudes[i] = gain * np.sqrt(wave[2 * i] * wave[2 * i] + wave[2 * i + 1] * wave[2 * i + 1])
    for index in range(3):
        k = 1 << index
        cosine, sine = np.float32(1 + k) * turns[index].real, np.float32(1 + k) * turns[index].imag
        wave, real, imaginary = parts[k], out[HARMONICS + 2 * index], out[HARMONICS + 2 * index + 1]
        for i in range(HEIGHT * WIDTH):
            real[i] = wave[2 * i] * cosine - wave[2 * i + 1] * sine
            imaginary[i] = wave[2 * i] * sine + wave[2 * i + 1] * cosine
    return out.reshape(CHANNELS, HEIGHT, WIDTH)
