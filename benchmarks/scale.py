"""Large galleries, a large journal and a long video, through the commands that users call."""

import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil

from benchmarks.common import GAITID, records
from benchmarks.load import copies
from benchmarks.site import CAMERA, RunningSite, enrolled_traffic
from service.analysis.offline import Analysis, stored_gallery
from service.analysis.video import VideoFile
from service.lab.simulation.footage import film
from service.lab.simulation.sensors import ThermalSensor
from workers.capture.recordings import open_recording
from workers.matching.head_matcher import HeadMatcher
from workers.matching.matcher import Probe
from workers.matching.settings import MatchSettings
from workers.matching.templater import Templater
from workers.matching.templates import EncoderTemplate, HeadTemplate, encoded
from workers.store.database import connect
from workers.store.writer import create_if_new

WALKS_EACH = 4
_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT ? UNION ALL SELECT i + 1 FROM n WHERE i < ?)"


def timed(folder: Path, *arguments: Any) -> str:
    started_s, peak_mb = time.monotonic(), 0.0
    with psutil.Popen([*GAITID, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, process.memory_info().rss / 1e6)
            time.sleep(0.005)
    return f"{time.monotonic() - started_s:.2f} s, {peak_mb:.0f} MB" + " FAILED" * (process.returncode > 1)


def grow_gallery(store: Path, first: int, last: int) -> None:
    """People made of random templates, who cost what real ones do to load and to match."""
    rng, key = np.random.default_rng(first), Templater(MatchSettings()).key
    with closing(connect(store)) as db, db:
        for number in range(first, last + 1):
            db.execute("INSERT INTO people VALUES (?, ?, ?, ?, 0, NULL, 0)", (number, *[f"p{number}"] * 3))
            own = rng.normal(size=512) / 25
            for walk in range(WALKS_EACH):
                row = (f"{number}-{walk}", number, f"{number}-{walk}")
                walk_id = db.execute(
                    "INSERT INTO walks VALUES (NULL, ?, ?, '', 0, '', NULL, ?)", row
                ).lastrowid
                numbers = own + rng.normal(size=512) / 60, rng.random(1800), 45 * walk, rng.normal(1.1, 0.06)
                db.execute(
                    "INSERT INTO templates VALUES (?, ?, ?)",
                    (
                        walk_id,
                        key,
                        encoded(EncoderTemplate(*(np.array([each], np.float16) for each in numbers))),
                    ),
                )


def median_ms(action: Any) -> float:
    times_s = []
    for _ in range(100):
        started_s = time.perf_counter()
        action()
        times_s.append(time.perf_counter() - started_s)
    return round(1000 * float(np.median(times_s)), 2)


def galleries(folder: Path, traffic: Path) -> None:
    cycles = Analysis(traffic, {}).walks()[0].cycles
    for first, last in ((2, 1000), (1002, 10_001)):
        grow_gallery(folder / "gaitid.db", first, last)
        gallery = stored_gallery(folder / "gaitid.db", Templater(MatchSettings()))
        described, rng = list(map(gallery.model.describe, cycles)), np.random.default_rng(0)
        walks = np.repeat(rng.normal(size=(last, 20)), WALKS_EACH, axis=0) * 3 + rng.normal(
            size=(WALKS_EACH * last, 20)
        )
        owned = [(n // WALKS_EACH, HeadTemplate(walk[:-2], 2, 0)) for n, walk in enumerate(walks)]
        heads = HeadMatcher(owned)
        print(
            f"{last} people: encoding a stored cycle {median_ms(lambda: gallery.model.describe(cycles[0]))} ms,",  # noqa: B023
            f"a decision {median_ms(lambda: gallery.match([Probe(described)]))} ms,",  # noqa: B023
            f"by head {median_ms(lambda: heads.evidence(Probe(head=owned[0][1])))} ms",  # noqa: B023
        )
        np.save(folder / "new.npy", np.load(traffic)[:170, :, :: 1 if first == 2 else -1])
        with RunningSite(folder, copies(1, source=traffic)) as site:
            print(
                f"  ready in {site.start_s:.1f} s;",
                f"one more enrolment {timed(folder, 'enroll', f'new{last}', 'new.npy')};",
            )
            print(
                f"  service {site.memory_mb():.0f} MB; people list {timed(folder, 'people', 'list')}",
                flush=True,
            )


def commands(folder: Path, traffic: Path) -> None:
    with RunningSite(folder, copies(1, source=traffic)) as site:
        print(
            f"ready in {site.start_s:.1f} s;",
            *(f"{c}: {timed(folder, *c.split())};" for c in ("--help", "status", "people list")),
        )


def journal(folder: Path) -> None:
    """Ten million events over thirty days."""
    create_if_new(folder / "journal.db")
    with closing(connect(folder / "journal.db")) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        body = str(records("events", "--last", 1, cwd=folder)[0])
        row = "i, 0, 'identity.z', 1.8e9 + i * 0.2592, 'z', '0123456789abcdef', 'end', 'identified', 'walker', 0.99, ?"
        db.execute(f"{_NUMBERS} INSERT INTO events SELECT {row} FROM n", (1, 10**7, body))
        db.commit()
    day = ("events", "--store", "journal.db", "--from", "2027-01-20", "--to", "2027-01-21")
    print(
        "a day of 333,000 events:",
        *(f"{form or 'text'} {timed(folder, *day, *form.split())};" for form in ("", "--json", "--csv")),
    )


def long_video(folder: Path, traffic: Path) -> None:
    """An hour of H.264 with a walker a quarter of the time."""
    empty = [frame for frame, _ in film(ThermalSensor(CAMERA), [], 30, 15)]
    with VideoFile(folder / "piece.mkv", 30) as video:
        for frame in [*np.load(traffic)[:150], *empty[:450]]:
            video.write(frame)
    ffmpeg = ["ffmpeg", "-v", "error"]
    subprocess.run(
        [*ffmpeg, "-i", "piece.mkv", "-vf", "noise=alls=3:allf=t", "-pix_fmt", "yuv420p", "piece.mp4"],
        cwd=folder,
        check=True,
    )
    subprocess.run(
        [*ffmpeg, "-stream_loop", "179", "-i", "piece.mp4", "-c", "copy", "hour.mp4"], cwd=folder, check=True
    )
    started_s = time.monotonic()
    count = sum(1 for _ in open_recording(folder / "hour.mp4").frames)
    print(
        f"decoding {count} frames {time.monotonic() - started_s:.1f} s;",
        f"identify {timed(folder, 'identify', 'hour.mp4')};",
        end=" ",
    )
    print(f"20 s of it {timed(folder, 'identify', 'piece.mp4')}", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        recording = enrolled_traffic(Path(scratch), 3)
        for step in (commands, long_video, galleries):
            step(Path(scratch), recording)
        journal(Path(scratch))
