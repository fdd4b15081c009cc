"""Any form of recording, read one grey frame at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gaitid.workers.bus.validation import MIN_SIDE_PX
from gaitid.workers.capture import stills
from gaitid.workers.capture.arrays import array_frames, frames_in
from gaitid.workers.capture.folders import segments_in
from gaitid.workers.capture.grey import Greyer
from gaitid.workers.capture.pairs import Stamped
from gaitid.workers.common.errors import InputError

DEFAULT_FPS = 30.0
_BARE_STREAM_FPS = 25.0  # as players take it
_MISSING_END_S, _USUAL_SEGMENT_S = 0.5, 10.0
_STEPS_FOR_A_RATE = 9

Remark = Callable[[str], None]  # is told what was guessed or skipped


@dataclass
class Recording:
    fps: float
    frames: Iterator[Stamped]  # seconds since the first frame, and (H, W) pixels
    numbered_from_s: float = 0.0  # where its first frame stands, if its files are numbered
    pixel_aspect: float = 1.0
    seekable_s: float = 0.0  # its length, if it can be begun anywhere


def exact_time(time_s: float) -> float:
    """Round so that adding a Unix time loses nothing, and a replay decides exactly as `identify` does."""
    return round(time_s * 2**20) / 2**20


def open_recording(
    path: Path, fps: float | None = None, remark: Remark = lambda _: None, from_s: float = 0.0
) -> Recording:
    """`fps` overrides the file's own rate, or stands in for a missing one.

    One that has a `seekable_s` can begin at the key frame before `from_s`.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        segments = segments_in(path)
        recording = _open_segments(segments, fps, remark) if segments else _open_folder(path, fps, remark)
    elif path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")
    elif path.suffix.lower() in (".npy", ".npz", *stills.TIFF_SUFFIXES):
        pictures = array_frames(path) if path.suffix.lower().startswith(".np") else stills.pages_of(path)
        recording = _evenly_timed(pictures, fps, remark)
    else:
        recording = _open_video(path, fps, remark, from_s)
    return _begun(recording, path)


def open_array(frames: np.ndarray, name: Path, fps: float | None, remark: Remark) -> Recording:
    return _begun(_evenly_timed(frames_in(frames, name), fps, remark), name)


def _evenly_timed(pictures: Iterable[np.ndarray], fps: float | None, remark: Remark) -> Recording:
    rate = fps or _guessed(DEFAULT_FPS, remark)
    return Recording(rate, _greyed((index / rate, each) for index, each in enumerate(pictures)))


def _begun(recording: Recording, path: Path) -> Recording:
    first = next(recording.frames, None)  # fail now, not at first use
    if first is None:
        raise InputError(f"{path}: holds no frames that can be read")
    if min(first[1].shape) < MIN_SIDE_PX:
        raise InputError(
            f"{path}: frames are {first[1].shape[1]}x{len(first[1])}; each side must be {MIN_SIDE_PX} px or more"
        )
    recording.frames = ((exact_time(t), pixels) for t, pixels in itertools.chain([first], recording.frames))
    return recording


def _guessed(fps: float, remark: Remark) -> float:
    remark(f"states no frame rate, so {fps:g} a second was assumed")
    return fps


def _seen_fps(stamps_s: list[float]) -> float | None:
    steps_s = np.diff(stamps_s)
    rising_s = steps_s[steps_s > 0]
    return round(1 / float(np.median(rising_s)), 2) if rising_s.size else None


def _greyed(pictures: Iterable[Stamped]) -> Iterator[Stamped]:
    greyer = None
    for time_s, pixels in pictures:
        greyer = greyer or Greyer(pixels)
        yield time_s, greyer.grey(pixels)


def _open_folder(folder: Path, fps: float | None, remark: Remark) -> Recording:
    files = stills.image_files(folder)
    times_s = stills.named_times_s(files)
    if times_s is not None:
        files, times_s = [files[index] for index in np.argsort(times_s)], np.sort(times_s)
        times_s = np.arange(len(files)) / fps if fps else times_s
        fps = fps or round((len(files) - 1) / np.ptp(times_s), 2)
    else:
        fps = fps or _guessed(DEFAULT_FPS, remark)
        times_s = stills.numbered_places(files) / fps

    def readable() -> Iterator[Stamped]:
        skipped, shape = [], None
        for time_s, file in zip((times_s - times_s[0]).tolist(), files, strict=True):
            try:
                pixels = stills.read_image(file)
            except InputError:
                pixels = None
            if pixels is None or pixels.shape[:2] != (shape := shape or pixels.shape[:2]):
                skipped.append(file.name)
            else:
                yield time_s, pixels
        if skipped:
            remark(
                f"skipped {len(skipped)} of its pictures, from {skipped[0]} on, as unreadable or of another size"
            )

    return Recording(fps, _greyed(readable()), float(times_s[0]))


def _open_segments(videos: list[Path], fps: float | None, remark: Remark) -> Recording:
    """Each begins a frame after the last one ends. One that cannot be read leaves a gap, so no track spans it."""

    def opened(video: Path) -> Recording | None:
        try:
            return _open_video(video, fps, lambda text: remark(f"holds {video.name}, which {text}"))
        except InputError as error:
            remark(f"skipped {error}")
            return None

    parts = map(opened, videos)
    if (first := next(filter(None, parts), None)) is None:
        raise InputError(f"{videos[0].parent}: holds no images, and no video that can be read")

    def frames() -> Iterator[Stamped]:
        start_s = time_s = 0.0
        for part in itertools.chain([first], parts):
            for time_s, pixels in part.frames if part else ():
                yield start_s + time_s, pixels
            start_s += time_s + 1 / part.fps if part else _USUAL_SEGMENT_S

    return Recording(first.fps, frames(), pixel_aspect=first.pixel_aspect)


def _open_video(path: Path, fps: float | None, remark: Remark, from_s: float = 0.0) -> Recording:
    import av  # it takes longer to load than a short array takes to read

    from gaitid.workers.capture.decoder import Decoder

    try:
        # Files alone: a playlist must not make it fetch anything.
        container = av.open(f"file:{path.absolute()}", container_options={"protocol_whitelist": "file"})
        decoder = Decoder(container)
        if from_s:
            decoder.seek(from_s)
        pictures = decoder.pictures()
        first = [next(pictures)]
        if not (fps or decoder.stated_fps) and decoder.has_times:
            first += itertools.islice(pictures, _STEPS_FOR_A_RATE)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (av.FFmpegError, StopIteration) as error:
        raise InputError(f"{path}: not a video, or truncated before its first picture") from error
    seen_fps = _seen_fps([stamp_s for stamp_s, _ in first if stamp_s is not None])
    rate = fps or decoder.stated_fps or seen_fps or _guessed(_BARE_STREAM_FPS, remark)

    def frames() -> Iterator[Stamped]:
        begins_s = (first[0][0] or 0.0) - decoder.start_s if from_s else 0.0
        time_s, last_stamp_s = begins_s - 1 / rate, None
        with container:
            try:
                for stamp_s, pixels in itertools.chain(first, pictures):
                    # Steps, not the stamps themselves: those start anywhere, and go back where files were joined.
                    step_s = 0 if fps or stamp_s is None or last_stamp_s is None else stamp_s - last_stamp_s
                    time_s, last_stamp_s = time_s + (step_s if step_s > 0 else 1 / rate), stamp_s
                    yield time_s, pixels
            except av.FFmpegError:
                remark(f"cannot be read beyond {time_s:.1f} s")
            if decoder.damaged:
                remark(f"has damaged frames: {decoder.damaged} were skipped or patched")
            if not fps and (stated_s := decoder.stated_length_s) > time_s + 1 / rate + _MISSING_END_S:
                remark(f"is truncated: it ends at {time_s:.1f} s of {stated_s:.1f}")

    seekable_s = decoder.stated_length_s if decoder.has_index and not fps else 0.0
    return Recording(rate, frames(), pixel_aspect=decoder.pixel_aspect, seekable_s=seekable_s)
