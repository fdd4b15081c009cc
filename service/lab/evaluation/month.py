"""The month protocol: a simulated month in which an operator confirms ten groups of unnamed walks a day.

Twenty residents and twenty strangers each pass one camera four times a day, in one of their five outfits. The
residents are enrolled in the first. When asked to think again, the operator repeats one mistake in twenty.
"""

import multiprocessing
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gaitid.service.lab.evaluation.door import CAMERA, Door
from gaitid.service.lab.simulation.people import random_outfit, with_bag, with_coat
from gaitid.service.lab.training.simulated import Look, cycle_of, usual_person
from gaitid.workers.bus.messages import Cycle
from gaitid.workers.bus.requests import (
    Discard,
    Enroll,
    Enrolment,
    Group,
    Groups,
    ListGroups,
    Refused,
    Teach,
    Walk,
)
from gaitid.workers.identification.settings import ReviewSettings
from gaitid.workers.matching.settings import MatchSettings

_RESIDENTS, _STRANGERS, _PASSES, _LESSONS = 20, 20, 4, 10
_WRONG_SHARE = 0.05
_OPERATORS_COUNTS = ("groups", "mixed_groups", "lessons", "wrong_lessons", "doubted")
_FIRST_SEED = 60_000_000
_CYCLES = 2
_LOOK = Look.random(np.random.default_rng(_FIRST_SEED))._replace(size=1.0, loss_share=0.0)

Mistakes = Literal["none", "random", "suggested"]  # the last teaches a stranger as the top suggestion
Month = list[list[list[Cycle]]]  # of one person: by day, then by pass. Day 0 is the enrolment


def _month_of(days: int, number: int) -> Month:
    rng = np.random.default_rng(_FIRST_SEED + number)
    person = usual_person(rng)
    outfits = [
        person.outfit,
        random_outfit(rng),
        with_bag(random_outfit(rng), rng),
        with_coat(random_outfit(rng), rng),
    ]
    outfits.append(with_bag(with_coat(random_outfit(rng), rng), rng))
    month = []
    for day in range(days + 1):
        dressed = person.wearing(outfits[rng.integers(len(outfits)) if day else 0])
        walks = [
            (dressed.on_another_walk(rng), 90 + 180 * (n % 2) + rng.normal(0, 3)) for n in range(_PASSES)
        ]
        month.append(
            [[cycle_of(walker, view_deg, _LOOK, rng) for _ in range(_CYCLES)] for walker, view_deg in walks]
        )
    for cycle in (cycle for day in month for walk in day for cycle in walk):
        cycle.scene = f"{CAMERA} 320x240"
    return month


class Operator:
    def __init__(self, door: Door, mistakes: Mistakes, rng: np.random.Generator) -> None:
        self.counts = Counter[str]()
        self._door, self._mistakes, self._rng = door, mistakes, rng

    def review(self, truth: dict[str, int]) -> None:
        found = self._door.ask(ListGroups(0, 100))
        assert isinstance(found, Groups)
        owners = [Counter(truth[each.track] for each in group.walks) for group in found.groups]
        self.counts.update(groups=len(owners), mixed_groups=sum(len(each) > 1 for each in owners))
        labelled = [
            (group, each.most_common(1)[0][0]) for group, each in zip(found.groups, owners, strict=True)
        ]
        strangers = [group for group, owner in labelled if owner >= _RESIDENTS]
        for group, owner in [each for each in labelled if each[1] < _RESIDENTS][:_LESSONS]:
            if self._mistakes == "none" or self._rng.random() > _WRONG_SHARE:
                self._teach(group, str(owner), is_right=True)
                continue
            stranger = strangers.pop(self._rng.integers(len(strangers)))
            if self._mistakes == "random":
                other = (owner + self._rng.integers(1, _RESIDENTS)) % _RESIDENTS
                self._teach(group if self._rng.random() < 0.5 else stranger, str(other), is_right=False)
            else:
                self._teach(stranger, stranger.suggestions[0].person, is_right=False)
        tracks = list(truth)  # as review.keep would
        for first in range(0, len(tracks), 50):
            self._door.ask(Discard("operator", tracks[first : first + 50]))

    def _teach(self, group: Group, name: str, is_right: bool) -> None:
        request = Teach("operator", [each.track for each in group.walks], name)
        self.counts.update(lessons=1, wrong_lessons=int(not is_right))
        if isinstance(self._door.ask(request), Refused):
            self.counts.update(doubted=1)
            request.is_sure = True
            if is_right or self._rng.random() < _WRONG_SHARE:
                self._door.ask(request)


def evaluate(matching: MatchSettings, mistakes: Mistakes, days: int) -> Iterator[dict[str, Any]]:
    """A row for each day. A stranger counts if named at any moment."""
    with multiprocessing.get_context("spawn").Pool() as pool:
        months = pool.map(partial(_month_of, days), range(_RESIDENTS + _STRANGERS))
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Door(Path(folder, "gaitid.db"), ReviewSettings(keep="24h"), matching)) as door,
    ):
        enrolments = [
            Enrolment(str(n), [Walk(CAMERA, each) for each in months[n][0]]) for n in range(_RESIDENTS)
        ]
        door.ask(Enroll("operator", enrolments))
        for day in range(1, days + 1):
            ends = [
                (n, door.walk(month[day][each])) for each in range(_PASSES) for n, month in enumerate(months)
            ]
            own = [(str(n), end) for n, end in ends if n < _RESIDENTS]
            operator = Operator(door, mistakes, np.random.default_rng([1, day]))
            operator.review({end.track: n for n, end in ends})
            yield {
                "day": day,
                "passes": len(own),  # and as many by strangers
                "named": sum(end.person == name for name, end in own),
                "misnamed": sum(bool(set(end.named) - {name}) for name, end in own),
                "strangers_named": sum(bool(end.named) for n, end in ends if n >= _RESIDENTS),
            } | {name: operator.counts[name] for name in _OPERATORS_COUNTS}
