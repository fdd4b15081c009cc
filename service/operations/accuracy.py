"""How well a site does: from its journal, from what it has been told, and from its own impostor scores."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np

from gaitid.service.config import Config
from gaitid.service.operations.accuracy_report import Accuracy, Figures, PersonFigures, Share
from gaitid.service.runtime.client import reader
from gaitid.workers.bus.messages import camera_of, is_known
from gaitid.workers.common.durations import week_of
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.stored_gallery import fit_gallery
from gaitid.workers.matching.gallery import Gallery
from gaitid.workers.matching.impostors import ImpostorSums
from gaitid.workers.matching.site import ScoresKey
from gaitid.workers.matching.templater import Templater
from gaitid.workers.store.visits import Passes, passes

_ENOUGH_WALKS = 4
_MIN_LABELLED, _LOW_RIGHT_SHARE = 4, 0.5
_MAX_CROSS_WALKS = 1000
_LOOKALIKE_WITHIN_Z = 0.5  # of a name, for half of somebody's walks or more

Scores = list[tuple[ScoresKey, ImpostorSums]]


def accuracy(config: Config, templater: Templater, from_s: float | None, to_s: float | None) -> Accuracy:
    """By default over all that the journal keeps."""
    if from_s and to_s and from_s >= to_s:
        raise InputError("the period ends before it begins")
    with reader(config.store_path) as tables, ThreadPoolExecutor(1) as pool:
        gallery, names = fit_gallery(tables, templater).gallery, tables.people.names()
        confusing = pool.submit(_confusions, gallery)  # while SQLite counts, which takes about as long
        counted = list(passes(tables, from_s or 0, to_s or math.inf))
        walks = list(tables.walks.scenes_by_person())
    by_camera: dict[str, list[Passes]] = {name: [] for name in config.cameras}
    by_week, by_person = defaultdict(list), defaultdict(list)
    for each in counted:
        for camera in json.loads(each.cameras):
            by_camera.setdefault(camera, []).append(each)
        by_week[week_of(datetime.fromisoformat(each.day).timestamp())].append(each)
        by_person[each.taught_id or each.named_id].append(each)

    scenes = {name: each.scene or name for name, each in config.cameras.items()}
    first, last = week_of(from_s) if from_s else "", week_of(to_s) if to_s else "9999"
    scores = [
        (key, week, sums)
        for key, weeks in gallery.site.scores.items()
        for week, sums in weeks.items()
        if first <= week <= last and key.matcher in gallery.matchers
    ]
    cameras = {
        name: _figures(
            own, gallery, [(key, sums) for key, _, sums in scores if key.camera == scenes.get(name, name)]
        )
        for name, own in sorted(by_camera.items())
    }
    weeks = {
        name: _figures(own, gallery, [(key, sums) for key, week, sums in scores if week == name])
        for name, own in sorted(by_week.items())
    }
    seeing = {scenes.get(name, name) for name, each in cameras.items() if each.evidence.count}
    people = _people(gallery, names, by_person, walks, seeing, *confusing.result())
    site = _figures(counted, gallery, [(key, sums) for key, _, sums in scores])
    return Accuracy(config.matching.false_name_rate, site, cameras, weeks, people)


def stranger_rate(gallery: Gallery, scores: Scores) -> Share:
    """Each way of comparing counts by its passes. With no scores from cameras, it rests on the gallery's own."""
    pooled: dict[ScoresKey, ImpostorSums] = defaultdict(ImpostorSums)
    for key, sums in scores:
        pooled[key] += sums
    case = "whitened" if gallery.site.pools else "blind"
    pooled = pooled or {ScoresKey(matcher, "", case): ImpostorSums() for matcher in gallery.matchers}
    if not pooled:
        return Share()
    rates = [gallery.stranger_rates(key, sums) for key, sums in pooled.items()]
    rate, *interval = np.average(
        rates, axis=0, weights=[1 + each.passes for each in pooled.values()]
    ).tolist()
    return Share(share=round(rate, 5), interval=[round(each, 5) for each in interval])


def _figures(counted: list[Passes], gallery: Gallery, scores: Scores) -> Figures:
    total = _count(counted)
    evidence = Share.of(_count(each for each in counted if each.verdict != "insufficient"), total)
    named = Share.of(_count(each for each in counted if each.named_id), total)
    return Figures(total, evidence, named, _right(counted), stranger_rate(gallery, scores))


def _right(counted: list[Passes]) -> Share:
    """Of the passes whose truth is known, those that were given the right name."""
    labelled = [each for each in counted if each.taught_id or each.is_denied]
    return Share.of(_count(each for each in labelled if each.named_id == each.taught_id), _count(labelled))


def _count(counted: Iterable[Passes]) -> int:
    return sum(each.number for each in counted)


def _people(
    gallery: Gallery,
    names: dict[str, str],
    by_person: dict[str | None, list[Passes]],
    walks: list[tuple[str, str, int]],
    seeing: set[str],
    mistaken: list[Share],
    lookalikes: dict[int, set[int]],
) -> list[PersonFigures]:
    """`seeing` are the cameras that have given evidence."""
    scenes: dict[str, Counter[str]] = defaultdict(Counter)
    for person_id, scene, count in walks:
        scenes[person_id][scene] += count
    people = []
    for number, person_id in enumerate(gallery.people):
        own = by_person[person_id]
        right, total = _right(own), _count(each for each in own if each.taught_id or not each.is_denied)
        named = Share.of(
            _count(each for each in own if each.named_id == person_id and not each.is_denied), total
        )
        likes = sorted(names[gallery.people[other]] for other in lookalikes[number])
        needs = _needs(scenes[person_id], right, seeing)
        people.append(
            PersonFigures(
                names[person_id],
                person_id,
                scenes[person_id].total(),
                total,
                named,
                right,
                mistaken[number],
                needs,
                likes,
            )
        )
    return sorted(people, key=lambda each: each.person.casefold())


def _needs(scenes: Counter[str], right: Share, seeing: set[str]) -> list[str]:
    """Why somebody needs more walks. One from a camera that is not known may be from any."""
    needs = [f"has fewer than {_ENOUGH_WALKS} walks"] * (scenes.total() < _ENOUGH_WALKS)
    if all(map(is_known, filter(None, scenes))) and any(scenes):
        needs += [f"has no walk at {camera}" for camera in sorted(seeing - set(map(camera_of, scenes)))]
    if right.of_all >= _MIN_LABELLED and (right.share or 0) < _LOW_RIGHT_SHARE:
        needs.append("is often missed")
    return needs


def _confusions(gallery: Gallery) -> tuple[list[Share], dict[int, set[int]]]:
    """By each person's number: how often other people's enrolled walks would get their name, and whom they are like."""
    count = len(gallery.people)
    hits, trials = np.zeros((2, count), int)
    near, probed = Counter[tuple[int, int]](), Counter[int]()
    for matcher in gallery.matchers:
        numbers = gallery.people_of(matcher)
        threshold = gallery.threshold(len(numbers))
        for number, evidence in gallery.cross_evidence(matcher, _MAX_CROSS_WALKS):
            z_scores = gallery.scale(ScoresKey(matcher, "", evidence.case)).applied(evidence.z_scores)
            hits[numbers] += z_scores >= threshold
            trials[numbers] += numbers != number
            probed[number] += 1
            near.update(
                (number, other) for other in numbers[z_scores >= threshold - _LOOKALIKE_WITHIN_Z].tolist()
            )
    lookalikes = defaultdict(set)
    for (number, other), walks in near.items():
        if 2 * walks >= probed[number]:
            lookalikes[number].add(other)
            lookalikes[other].add(number)
    return list(map(Share.of, hits.tolist(), trials.tolist(), strict=True)), lookalikes
