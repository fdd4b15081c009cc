"""Every score of a protocol, as a CSV file: a row for each probe and gallery, and a column for each person."""

import csv
import math
from pathlib import Path

import numpy as np

from gaitid.service.lab.evaluation.dataset import Sample
from gaitid.workers.common.spreadsheets import as_text


class ScoreMatrix:
    def __init__(self) -> None:
        self._rows: list[tuple[str, Sample, list[str], np.ndarray]] = []

    def add(self, gallery: str, probe: Sample, people: list[str], z_scores: np.ndarray) -> None:
        self._rows.append((gallery, probe, people, z_scores))

    def write(self, path: Path) -> None:
        """A cell is empty where that person is not in the gallery, or the probe gave nothing."""
        everybody = sorted({person for _, _, people, _ in self._rows for person in people})
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["gallery", "path", "person", "view", *map(as_text, everybody)])
            for gallery, probe, people, z_scores in self._rows:
                scores = {
                    person: f"{z:.3f}"
                    for person, z in zip(people, z_scores, strict=False)
                    if math.isfinite(z)
                }
                view = "" if math.isnan(probe.view_deg) else f"{probe.view_deg:g}"
                about = map(as_text, (gallery, str(probe.path), probe.person, view))
                writer.writerow([*about, *(scores.get(each, "") for each in everybody)])
