"""A walk's features: the paper's, from the straightened path, and the shape of its bob, sway and surge.

After Jia, Zou and Che, Human Identification Based on 3D Tracking Trajectory of Head Vertex (2011). With a phase p that
turns once a stride, the height is fitted as mu_H + alpha_H cos(2p + a), and the sway as mu_S + alpha_S cos(p + b).
"""

from dataclasses import dataclass

import numpy as np

from gaitid.workers.vision.head.steps import evened, find_troughs

MAX_SWING_ANGLE_DEG = 13.0
SWAY_TOLERANCE_M = 0.004


@dataclass(frozen=True)
class HeadFeatures:
    height_m: float  # the paper's mu_H
    bob_m: float  # alpha_H
    stride_m: float  # L
    cadence_hz: float  # f
    speed_m_s: float  # V
    sway_mean_m: float  # mu_S
    sway_m: float  # alpha_S
    swing_deg: float  # beta_S
    shape_m: np.ndarray  # (3, 4) complex: forward, leftward and upward motion, at 1 to 4 times a stride
    strides: float
    turn_deg: float  # mean change of heading per stride


def features_of(samples: np.ndarray) -> HeadFeatures | None:
    """From rows of (t, x, y, z). None if they do not hold a whole stride."""
    path = evened(samples - [samples[0, 0], 0, 0, 0])
    troughs = find_troughs(path)
    if len(troughs) < 3:
        return None
    steps, strides = np.diff(troughs, axis=0), troughs[2:] - troughs[:-2]
    path = path[(path[:, 0] > troughs[0, 0] - steps[0, 0]) & (path[:, 0] < troughs[-1, 0] + steps[-1, 0])]
    knots_s = np.r_[troughs[0, 0] - steps[0, 0], troughs[:, 0], troughs[-1, 0] + steps[-1, 0]]
    phase = np.pi * np.interp(path[:, 0], knots_s, np.arange(len(knots_s)) - 1)  # a whole turn per stride
    inside = (phase >= 0) & (phase < np.pi * len(steps))

    step_of = (phase[inside] // np.pi).astype(int)
    sideways_m = straightened(path[inside], troughs, step_of)
    swings_deg = np.abs(np.degrees(np.diff(np.unwrap(np.arctan2(steps[:, 2], steps[:, 1])))))
    typical = _typical_steps(sideways_m, step_of, swings_deg)[step_of]
    height_m, bob_m = _sinusoid(path[inside, 3], 2 * phase[inside])
    sway_mean_m, sway_m = _sinusoid(sideways_m[typical], phase[inside][typical])
    straight_swings_deg = swings_deg[swings_deg <= max(MAX_SWING_ANGLE_DEG, swings_deg.min())]

    stride_m, cadence_hz = np.hypot(strides[:, 1], strides[:, 2]).mean(), 1 / strides[:, 0].mean()
    headings = np.unwrap(np.arctan2(strides[:, 2], strides[:, 1]))
    turn_deg = 2 * np.degrees(np.abs(np.diff(headings)).mean()) if len(headings) > 1 else 0.0
    shape_m = _shape(path, phase, np.interp(path[:, 0], troughs[1:-1, 0], headings))
    return HeadFeatures(
        height_m=height_m,
        bob_m=bob_m,
        stride_m=stride_m,
        cadence_hz=cadence_hz,
        speed_m_s=stride_m * cadence_hz,
        sway_mean_m=sway_mean_m,
        sway_m=sway_m,
        swing_deg=straight_swings_deg.mean(),
        shape_m=shape_m,
        strides=len(steps) / 2,
        turn_deg=turn_deg,
    )


def straightened(path: np.ndarray, troughs: np.ndarray, step_of: np.ndarray) -> np.ndarray:
    """Each point's distance to the left of its own step's chord, which is the same whatever the route."""
    chords = np.diff(troughs[:, 1:3], axis=0)[step_of]
    offsets = path[:, 1:3] - troughs[step_of, 1:3]
    return (chords[:, 0] * offsets[:, 1] - chords[:, 1] * offsets[:, 0]) / np.hypot(*chords.T)


def _typical_steps(sideways_m: np.ndarray, step_of: np.ndarray, swings_deg: np.ndarray) -> np.ndarray:
    """Steps whose sway can be believed. All of them, if too few would be left for a stride."""
    count = len(swings_deg) + 1
    arches_m = np.abs(
        np.bincount(step_of, sideways_m, count) / np.maximum(np.bincount(step_of, minlength=count), 1)
    )
    turning = (
        np.minimum(np.r_[swings_deg[0], swings_deg], np.r_[swings_deg, swings_deg[-1]]) > MAX_SWING_ANGLE_DEG
    )
    typical = ~turning & (np.abs(arches_m - np.median(arches_m)) <= SWAY_TOLERANCE_M)
    return typical if typical[::2].any() and typical[1::2].any() else np.ones(count, bool)


def _sinusoid(values: np.ndarray, phase: np.ndarray) -> tuple[float, float]:
    """Mean and amplitude."""
    terms = np.stack([np.ones_like(phase), np.cos(phase), np.sin(phase)])
    mean, cosine, sine = np.linalg.solve(terms @ terms.T + 1e-9 * np.eye(3), terms @ values)
    return float(mean), float(np.hypot(cosine, sine))


def _shape(path: np.ndarray, phase: np.ndarray, headings: np.ndarray) -> np.ndarray:
    moves = np.diff(path[:, 1] + 1j * path[:, 2], prepend=path[0, 1] + 1j * path[0, 2])
    unbent = np.cumsum(moves * np.exp(-1j * headings))
    # Slow changes of speed, course and floor level go to a broken line with about one knot a stride.
    pieces, times_s = 1 + int((phase[-1] - phase[0]) / (2 * np.pi)), path[:, 0]
    knots_s, piece_s = np.linspace(times_s[0], times_s[-1], pieces + 1, retstep=True)
    trend = np.maximum(0, 1 - np.abs(times_s - knots_s[:, None]) / piece_s)
    waves = np.exp(1j * np.outer(np.arange(1, 5), phase))
    terms = np.concatenate([waves.real, waves.imag, trend])
    # Trackers are at their worst as a walker comes and goes.
    weighted = terms * np.clip(np.minimum(path[:, 0] - path[0, 0], path[-1, 0] - path[:, 0]) / 0.4, 0.02, 1)
    motion = np.stack([unbent.real, unbent.imag, path[:, 3]], axis=1)
    fit = np.linalg.solve(weighted @ terms.T + 1e-9 * np.eye(len(terms)), weighted @ motion)
    shape = (fit[:4] + 1j * fit[4:8]).T
    # Count from the step that sways left, so that a limp has the same sign in every walk.
    return shape if shape[1, 0].imag > 0 else shape * [-1, 1, -1, 1]
