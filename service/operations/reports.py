"""The pages that `compare` and `search` write. Each is one HTML file that needs nothing else."""

import base64
import os
from collections.abc import Iterable, Sequence
from datetime import timedelta
from html import escape
from pathlib import Path

import cv2
import numpy as np

from gaitid.service.analysis.walks import RecordedWalk
from gaitid.service.operations.comparing import Comparison
from gaitid.service.operations.searching import Candidate

_STYLE = """body{font:15px/1.45 system-ui;max-width:54em;margin:2em auto;padding:0 1em;overflow-wrap:anywhere}
h2{font-size:1.1em;margin-bottom:.2em}img{height:96px;max-width:100%;object-fit:contain;border-radius:4px}
.row{display:flex;flex-wrap:wrap;gap:.5em 1em}figure{margin:0}figcaption,.soft{color:#555;font-size:.87em}
.hits figure{width:10em}.answer{font-size:1.3em}.doubt{background:#fff3d6;padding:.4em .8em}"""
_SHOWN_FRAMES = 8
_MOTION_GAIN = 3  # a step's amplitude is far fainter than the mean
_CAUTION = "This is evidence for a person to weigh, and no proof of identity. The page holds biometric data."


def write_comparison(path: Path, result: Comparison, a: RecordedWalk, b: RecordedWalk) -> None:
    low, high = result.interval
    ratio = f"Likelihood ratio {result.likelihood_ratio:g}, with a 95% interval of {low:g} to {high:g}."
    others = (
        "the reference people"
        if result.uses_reference
        else "people in general, with no reference from this place"
    )
    parts = [
        f"<p class=answer><b>{escape(result.conclusion.capitalize())}.</b> {ratio if result.can_tell else ''}</p>",
        *(f"<p class=doubt>{escape(each[0].upper() + each[1:])}.</p>" for each in result.doubts),
        _walk("A", a),
        _walk("B", b),
        "<p>The ratio says how many times likelier this much likeness is if the walks are one person's, than if they "
        f"are two of {others}. It is not the odds that they are one person: those also depend on how many people "
        "it could have been.</p>",
    ]
    _write_page(path, "Two walks compared", parts)


def write_search(
    path: Path, query: RecordedWalk, hits: Sequence[tuple[float, Candidate]], total: int
) -> None:
    def figure(rank: int, score: float, hit: Candidate) -> str:
        picture = _image(hit.snapshot, "jpeg") if hit.snapshot else ""
        where = _place(hit.recording, hit.track, hit.start_s, hit.end_s)
        return (
            f"<figure>{picture}<figcaption><b>{rank}.</b> score {score:.2f}<br>{where}</figcaption></figure>"
        )

    figures = "".join(figure(rank, *hit) for rank, hit in enumerate(hits, 1))
    parts = [
        _walk("Sought", query),
        f"<h2>The likest {len(hits)} of {total} walks</h2>",
        "<p>Somebody always comes first, also if the walker is not in the footage.</p>",
        f"<div class='row hits'>{figures}</div>",
    ]
    _write_page(path, "A search for one walker", parts)


def clock_of(time_s: float) -> str:
    return str(timedelta(seconds=round(time_s)))


def write_private(path: Path, data: bytes) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)


def _walk(title: str, walk: RecordedWalk) -> str:
    within_stride = np.searchsorted(
        walk.times_s, walk.times_s[0] + walk.period_s * np.arange(_SHOWN_FRAMES) / _SHOWN_FRAMES
    )
    frames = walk.silhouettes[within_stride.clip(max=len(walk.times_s) - 1)]
    amplitudes = np.abs(walk.spectrum).mean(axis=0)
    pictures = {
        "the walker": _image(walk.snapshot, "jpeg") if walk.snapshot else "",
        "one stride": _grey(np.hstack(list(frames))),
        "mean shape, and motion": _grey(np.hstack([amplitudes[0], _MOTION_GAIN * amplitudes[2]])),
    }
    figures = "".join(
        f"<figure>{each}<figcaption>{name}</figcaption></figure>" for name, each in pictures.items() if each
    )
    facts = f"{walk.strides:g} strides of {walk.period_s:.2f} s, seen from {walk.view_deg:.0f}°"
    where = _place(walk.recording, walk.track, walk.start_s, walk.end_s)
    return f"<h2>{title}</h2><p>{where}: {facts}</p><div class=row>{figures}</div>"


def _place(recording: Path, track: int | None, start_s: float, end_s: float) -> str:
    return f"{escape(str(recording))}{f', track {track}' if track else ''}, {clock_of(start_s)} to {clock_of(end_s)}"


def _grey(shares: np.ndarray) -> str:
    pixels = cv2.resize((255 * shares.clip(0, 1)).astype(np.uint8), None, fx=2, fy=2)
    return _image(cv2.imencode(".png", pixels)[1].tobytes(), "png")


def _image(data: bytes, form: str) -> str:
    return f"<img alt='' src='data:image/{form};base64,{base64.b64encode(data).decode()}'>"


def _write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    head = f"<!doctype html><html lang=en><meta charset=utf-8><title>{title}</title><style>{_STYLE}</style>"
    write_private(
        path, f"{head}<h1>{title}</h1>{''.join(parts)}<p class=soft>{_CAUTION}</p>".encode(errors="replace")
    )
