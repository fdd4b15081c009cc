"""Whether two walks are one person's: a likelihood ratio, its interval, and what makes it doubtful."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from msgspec import Struct

from gaitid.service.analysis.offline import Analysis
from gaitid.service.analysis.walks import RecordedWalk
from gaitid.workers.capture.folders import find_recordings, recordings_at
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.clarity import clear_summary, is_well_outlined
from gaitid.workers.matching.comparison import (
    MAX_GAP_DEG,
    MIN_REFERENCE_PEOPLE,
    Population,
    log_ratio,
    view_gap_deg,
)
from gaitid.workers.matching.model import Description, Model, Summary, summary_of
from gaitid.workers.matching.site import Whitening

_RESAMPLINGS, _Z = 100, 1.96
# The weights' own doubt, in the log ratio: their standard deviation over refits to resampled people is about this.
_FIT_ERROR, _FIT_ERROR_SHARE = 0.2, 0.04
_FEW_STRIDES = 1.5
# ENFSI's verbal scale, by the ratio up to which each holds.
_STRENGTHS = {2: "no", 10: "weak", 100: "moderate", 1000: "moderately strong", math.inf: "strong"}


class Comparison(Struct):
    likelihood_ratio: float  # above 1 for one person, and below 1 for two. It is 1 if it cannot tell
    interval: tuple[float, float]  # 95%
    conclusion: str
    can_tell: bool
    doubts: list[str]
    uses_reference: bool


def compare(a: RecordedWalk, b: RecordedWalk, population: Population | None = None) -> Comparison:
    model = a.model
    if b.model.digest != model.digest:
        raise InputError("the two walks were read with different models")
    if obstacles := list(_obstacles(a, b)):
        return Comparison(1.0, (1.0, 1.0), "too poor to tell", False, obstacles, False)
    whitening = population.whitening_for(model, a.summary, b.summary) if population else None
    middle = log_ratio(model, a.summary, b.summary, whitening, a.is_from_video or b.is_from_video)
    reach = _Z * math.hypot(_spread(a, b, whitening), _FIT_ERROR, _FIT_ERROR_SHARE * middle)
    doubts = [f"{each.recording} shows only one stride" for each in (a, b) if each.strides < _FEW_STRIDES]
    if population and not whitening:
        doubts.append(
            f"the reference was not used: it needs {MIN_REFERENCE_PEOPLE} people from this view, in footage like theirs"
        )
    if model.is_custom:
        doubts.append(
            "the ratio's scale was fitted with the default model; check it with `gaitid evaluate comparison`"
        )
    interval = _rounded(middle - reach), _rounded(middle + reach)
    return Comparison(_rounded(middle), interval, _conclusion(middle), True, doubts, bool(whitening))


def most_comparable(
    first: list[RecordedWalk], second: list[RecordedWalk]
) -> tuple[RecordedWalk, RecordedWalk]:
    """By their clarity, views and lengths. Never by their likeness, which would inflate the ratio."""

    def fitness(pair: tuple[RecordedWalk, RecordedWalk]) -> tuple[bool, bool, float]:
        a, b = pair
        go_the_same_way = abs((a.view_deg - b.view_deg + 180) % 360 - 180) < MAX_GAP_DEG / 2
        return not any(_obstacles(a, b)), go_the_same_way, min(a.strides, b.strides)

    return max(((a, b) for a in first for b in second), key=fitness)


def recordings_of_others(folder: Path, compared: Iterable[Path]) -> dict[Path, Path]:
    """Each one's person: the folder that it is in, or else the file itself. Those who are compared are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder}: the reference must be a folder of other people's recordings")
    paths = recordings_at(folder) if find_recordings(folder) != [folder] else []
    people = {path: folder.joinpath(*path.relative_to(folder).parts[:1]) for path in paths}
    own = [each.resolve() for each in compared]
    return {
        path: person
        for path, person in people.items()
        if not any(each.is_relative_to(person.resolve()) for each in own)
    }


def population_of(model: Model, owned: Iterable[tuple[Path, Analysis]]) -> Population:
    people: dict[Path, list[Summary]] = {}
    for person, analysis in owned:
        summaries = (clear_summary(model.describe(each.walk.cycles)) for each in analysis.passes())
        people.setdefault(person, []).extend(filter(None, summaries))
    return Population(model, list(people.values()))


def _obstacles(a: RecordedWalk, b: RecordedWalk) -> Iterator[str]:
    if (gap_deg := view_gap_deg(a.summary, b.summary)) > MAX_GAP_DEG:
        yield f"the views are {gap_deg:.0f} degrees apart, and may be {MAX_GAP_DEG:.0f} at most"
    yield from (
        f"the outlines in {each.recording} are unclear"
        for each in (a, b)
        if not is_well_outlined(each.cycles)
    )


def _spread(a: RecordedWalk, b: RecordedWalk, whitening: Whitening | None) -> float:
    """Of the log ratio, when each walk's cycles are drawn again."""
    rng, is_video = np.random.default_rng(0), a.is_from_video or b.is_from_video

    def redrawn(cycles: list[Description]) -> Summary:
        return summary_of([cycles[place] for place in rng.integers(len(cycles), size=len(cycles))])

    draws = (
        log_ratio(a.model, redrawn(a.cycles), redrawn(b.cycles), whitening, is_video)
        for _ in range(_RESAMPLINGS)
    )
    return float(np.std(list(draws)))


def _conclusion(log: float) -> str:
    strength = next(words for most, words in _STRENGTHS.items() if math.exp(abs(log)) < most)
    return f"{strength} support for {'either' if strength == 'no' else 'one person' if log > 0 else 'two people'}"


def _rounded(log: float) -> float:
    return float(f"{math.exp(log):.3g}")
