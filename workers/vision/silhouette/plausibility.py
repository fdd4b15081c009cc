"""Whether something that repeats is one person walking."""

import numpy as np

MIN_FRAMES_PER_STRIDE = 6
MIN_TRAVEL = 0.08  # body heights per stride


def objection_to(spectrum: np.ndarray, frame_count: int, travel: float | None) -> str | None:
    """The reason to refuse a cycle, or None. `travel` is None for cropped silhouettes, which stay put."""
    if frame_count < MIN_FRAMES_PER_STRIDE:
        return "frame rate too low"
    if travel is not None and travel < MIN_TRAVEL:
        return "not walking"
    widths = spectrum[0].real.sum(axis=1)  # of the mean shape, in 64ths of its height
    head, trunk = widths[1:7].mean(), widths[10:40].max()
    if not (5 < trunk < 36 and head < 0.9 * trunk):
        return "not a person"
    motion = np.abs(spectrum[1:3]).sum(axis=(0, 2))
    if motion[40:].mean() < max(0.25, 0.5 * motion[:20].mean()):
        return "not walking"
    return None
